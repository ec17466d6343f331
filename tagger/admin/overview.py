"""The overview."""

from __future__ import annotations

from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from tagger.admin.pages import Page, route
from tagger.ledger import auto_pause
from tagger.ledger.rules import APPLIED, CONFLICT, SUGGESTED
from tagger.models import Overview
from tagger.queue import outbox
from tagger.review import statistics


@route(Overview, "", "view_assignment", tab=_("Overview"), order=10)
def overview(page: Page) -> HttpResponse:
    from tagger.worker.status import status_of

    viewer = page.viewer
    status = status_of(page.source, viewer.user)
    checks = auto_pause.measured_precision(page.source, viewer.assignments()).values()
    right, checked = sum(check.right for check in checks), sum(check.checked for check in checks)
    titles = viewer.titles(failure.key for failure in status.failures)
    days = statistics.acceptance(viewer)
    judged = sum(day.total for day in days)
    return page.render(
        "overview.html",
        _("Overview"),
        status=status,
        waiting=status.states.get(SUGGESTED, 0),
        applied=status.states.get(APPLIED, 0),
        conflicts=status.states.get(CONFLICT, 0),
        # Rounded down, so that 100% means every question.
        coverage=100 * status.tagged // status.questions / 100 if status.questions else None,
        precision=statistics.precision(right, checked),
        checked=checked,
        days=days,
        judged=judged,
        acceptance=sum(day.accepted for day in days) / judged if judged else None,
        busiest=max(day.total for day in days),
        failures=[(failure, titles.get(failure.key)) for failure in status.failures],
        paused=[tag for tag in page.vocabulary.tags if tag.paused],
    )


@route(Overview, "retry/", "change_assignment", methods=("POST",))
def retry(page: Page) -> HttpResponse:
    failed = page.viewer.queued().exclude(error="").values_list("key", flat=True)
    if (key := page.request.POST.get("key", "")) and key.isprintable():
        failed = failed.filter(key=key)
    count = outbox.retry(page.source, list(failed))
    message = ngettext("%(count)d question is queued again.", "%(count)d questions are queued again.", count)
    return page.redirect("overview", message=message % {"count": count})
