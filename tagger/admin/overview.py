"""The dashboard."""

from __future__ import annotations

from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from tagger.admin.chart import acceptance_chart
from tagger.admin.pages import Page, route
from tagger.models import Overview
from tagger.pipeline.learning import trust
from tagger.pipeline.moderation import statistics
from tagger.pipeline.queue import outbox
from tagger.pipeline.rules import APPLIED, CONFLICT, SUGGESTED


@route(Overview, "", "view_assignment", tab=_("Overview"), order=10)
def overview(page: Page) -> HttpResponse:
    from tagger.pipeline.status import status_of

    viewer = page.viewer
    status = status_of(page.source, viewer.user)
    checks = trust.measured_precision(page.source, viewer.entries()).values()
    right, checked = sum(check.right for check in checks), sum(check.checked for check in checks)
    titles = viewer.titles(failure.key for failure in status.failures)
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
        chart=acceptance_chart(statistics.acceptance(viewer)),
        failures=[(failure, titles.get(failure.key)) for failure in status.failures],
        paused=[tag for tag in page.catalog.tags if tag.paused],
    )


@route(Overview, "retry/", "change_assignment", methods=("POST",))
def retry(page: Page) -> HttpResponse:
    failed = page.viewer.queued().exclude(error="").values_list("key", flat=True)
    if (key := page.request.POST.get("key", "")) and key.isprintable():
        failed = failed.filter(key=key)
    count = outbox.retry(page.source, list(failed))
    message = ngettext("%(count)d question is queued again.", "%(count)d questions are queued again.", count)
    return page.redirect("overview", message=message % {"count": count})
