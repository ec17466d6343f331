"""The overview."""

from __future__ import annotations

from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from tagger.admin import start
from tagger.admin.pages import Page, route
from tagger.conf import get_settings
from tagger.ledger.rules import APPLIED, CONFLICT, SUGGESTED
from tagger.models import Lesson, Overview
from tagger.queue import outbox
from tagger.review import statistics

#: The guided start is offered until about this share of its questions have been checked.
FEW_LABELS = 0.8


@route(Overview, "", "view_assignment", tab=_("Overview"), order=10)
def overview(page: Page) -> HttpResponse:
    from tagger.ml.evaluation.metrics import wilson_interval
    from tagger.review import guided_start, lessons
    from tagger.tagging.predictor import live_thresholds
    from tagger.worker.status import status_of

    viewer = page.viewer
    status = status_of(page.source, viewer.user)
    right, checked = status.checks
    unanswered = status.advisor.failed if status.advisor else []
    titles = viewer.titles([*(row.key for row in status.failures), *(row.key for row in unanswered)])
    days = statistics.acceptance(viewer)
    judged = sum(day.total for day in days)
    labelled = status.version.labelled if status.version else 0
    is_new = status.tags and labelled < guided_start.QUESTIONS * FEW_LABELS <= status.questions - labelled
    return page.render(
        "overview.html",
        _("Overview"),
        status=status,
        waiting=status.states.get(SUGGESTED, 0),
        applied=status.states.get(APPLIED, 0),
        conflicts=status.states.get(CONFLICT, 0),
        # Rounded down, so that 100% means every question.
        coverage=100 * status.tagged // status.questions / 100 if status.questions else None,
        precision=status.precision,
        checked=checked,
        interval=wilson_interval(right, checked),
        aim=None if get_settings().APPLY_THRESHOLD else get_settings().PRECISION,
        thresholds=live_thresholds(page.source),
        untagged=page.may("add_run") and statistics.worth_a_run(viewer, status.version, status.questions),
        guided_questions=page.may_decide and is_new and guided_start.QUESTIONS,
        guided=page.may_decide and start.under_way(page),
        days=days,
        judged=judged,
        acceptance=sum(day.accepted for day in days) / judged if judged else None,
        busiest=max(day.total for day in days),
        failures=[(failure, titles.get(failure.key)) for failure in status.failures],
        advisor_failures=[(row, titles[row.key]) for row in unanswered if row.key in titles],
        lesson=status.advisor and Lesson.objects.of(page.source).first(),
        lesson_size=lessons.ANSWERS,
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
