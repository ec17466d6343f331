"""What the advisor costs, and how it is doing."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Sum
from django.utils.translation import gettext as _

from tagger.advisor import saves, usage
from tagger.conf import get_settings
from tagger.ledger.visibility import Viewer
from tagger.models import Advice, ModelVersion

DAYS = 30
FAILURES_SHOWN = 10


@dataclass(frozen=True)
class AdvisorStatus:
    name: str
    calls_today: int
    cap: int
    #: Of the last `DAYS`, over all sources.
    calls: int
    failures: int
    prompt_tokens: int
    answer_tokens: int
    is_paused: bool
    answers: int
    waiting: int
    #: The saved questions whose last try failed.
    failed: list[Advice]
    #: As the live model measured them. The first two are None until it has.
    trust: float | None = None
    agreement: float | None = None
    checked: int = 0
    taught: int = 0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.answer_tokens


def advisor_halt() -> str:
    """Why no call is made just now, if that is so."""
    if not get_settings().ADVISOR:
        return ""
    if paused := usage.pause():
        return _("The advisor is paused, and will be tried again. %(error)s") % {"error": paused.error}
    return "" if usage.calls_left() else str(usage.CapReached())


def advisor_status(viewer: Viewer, version: ModelVersion | None) -> AdvisorStatus | None:
    options, source = get_settings(), viewer.source
    if not options.ADVISOR:
        return None
    recent = usage.days().filter(day__gt=usage.today() - timedelta(days=DAYS))
    sums = {name: Sum(name, default=0) for name in ("calls", "failures", "prompt_tokens", "answer_tokens")}
    rows = viewer.narrow(Advice.objects.current(source), "")
    measured = version.trust if version and version.advisor == options.advisor_name else None
    return AdvisorStatus(
        name=options.advisor_name,
        calls_today=recent.filter(day=usage.today()).values_list("calls", flat=True).first() or 0,
        cap=options.ADVISOR_CALLS_PER_DAY,
        is_paused=usage.pause() is not None,
        answers=rows.filter(state=Advice.State.ANSWERED).count(),
        waiting=viewer.narrow(saves.waiting(source), "").count(),
        failed=list(rows.filter(on_save=True).exclude(error="").order_by("-pk")[:FAILURES_SHOWN]),
        **recent.aggregate(**sums),
        **measured or {},
    )
