"""Which ledger entries a moderator is looking at."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, datetime, time

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from tagger.models import Assignment, State
from tagger.pipeline.rules import ACCEPTED, APPLIED, GIVEN, SUGGESTED
from tagger.pipeline.visibility import Viewer

SPOT_CHECK, DOUBTED, BY_PEOPLE = "spot_check", "doubted", "people"
STATES = {
    SUGGESTED: _("Suggested"),
    APPLIED: State.APPLIED.label,
    SPOT_CHECK: _("Spot checks"),
    **{state.value: state.label for state in (State.ACCEPTED, State.REJECTED, State.GIVEN)},
    BY_PEOPLE: _("Given or accepted"),
    State.CONFLICT.value: _("Conflicts"),
}
_SPECIAL = {SPOT_CHECK: Q(state=APPLIED, spot_check=True), BY_PEOPLE: Q(state__in=[GIVEN, ACCEPTED])}


@dataclass(frozen=True)
class Filter:
    #: One of `STATES`, or `DOUBTED` for the findings of the label audit.
    state: str = SUGGESTED
    tag: int | None = None
    least: float | None = None
    most: float | None = None
    #: The days on which the tag was proposed, or for a person's tag, decided.
    since: date | None = None
    until: date | None = None

    @property
    def is_undecided(self) -> bool:
        return self.state in (SUGGESTED, APPLIED, SPOT_CHECK)

    @property
    def tag_and_confidence(self) -> Q:
        return _given(tag=self.tag, confidence__gte=self.least, confidence__lte=self.most)

    @property
    def condition(self) -> Q:
        state = _SPECIAL.get(self.state, Q(state=self.state))
        when = "created_at" if self.is_undecided else "decided_at"
        days = {f"{when}__gte": moment(self.since, time.min), f"{when}__lte": moment(self.until, time.max)}
        return state & self.tag_and_confidence & _given(**days)

    def entries(self, viewer: Viewer) -> QuerySet[Assignment]:
        return viewer.entries().filter(self.condition)


def moment(day: date | None, at: time) -> datetime | None:
    zone = timezone.get_current_timezone() if settings.USE_TZ else None
    return datetime.combine(day, at, zone) if day else None


def _given(**lookups: object) -> Q:
    return Q(*((lookup, value) for lookup, value in lookups.items() if value is not None))
