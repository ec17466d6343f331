"""Which assignments a moderator is looking at, and reading them a page at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import Model, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from tagger.ledger.rules import ACCEPTED, APPLIED, GIVEN, SUGGESTED
from tagger.ledger.visibility import Viewer
from tagger.ledger.vocabulary import get_vocabulary
from tagger.ml.structure import GUESS
from tagger.models import Assignment, Finding, State
from tagger.sources import SourceRef, get_source

SPOT_CHECK, DOUBTED, BY_PEOPLE = "spot_check", "doubted", "people"
STATES = {
    SUGGESTED: _("Suggested"),
    APPLIED: State.APPLIED.label,
    SPOT_CHECK: _("Spot checks"),
    GUESS: _("Best guesses"),
    **{state.value: state.label for state in (State.ACCEPTED, State.REJECTED, State.GIVEN)},
    BY_PEOPLE: _("Given or accepted"),
    State.CONFLICT.value: _("Conflicts"),
}
_SPECIAL = {
    GUESS: Q(state=APPLIED, reason=GUESS),
    SPOT_CHECK: Q(state=APPLIED, spot_check=True),
    BY_PEOPLE: Q(state__in=[GIVEN, ACCEPTED]),
}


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
        return self.state in (SUGGESTED, APPLIED, SPOT_CHECK, GUESS)

    @property
    def tag_and_confidence(self) -> Q:
        """Pages round a confidence down, so "to 44%" reaches to just under 45%."""
        below = None if self.most is None else (math.floor(100 * self.most + 1e-6) + 1) / 100 - 1e-8
        return _given(tag=self.tag, confidence__gte=self.least and self.least - 1e-8, confidence__lt=below)

    @property
    def condition(self) -> Q:
        state = _SPECIAL.get(self.state, Q(state=self.state))
        when = "created_at" if self.is_undecided else "decided_at"
        days = {f"{when}__gte": moment(self.since, time.min), f"{when}__lte": moment(self.until, time.max)}
        return state & self.tag_and_confidence & _given(**days)

    def findings(self, viewer: Viewer) -> QuerySet[Finding]:
        return viewer.findings().filter(self.tag_and_confidence)

    def assignments(self, viewer: Viewer) -> QuerySet[Assignment]:
        return viewer.assignments().filter(self.condition)


def moment(day: date | None, at: time) -> datetime | None:
    zone = timezone.get_current_timezone() if settings.USE_TZ else None
    return datetime.combine(day, at, zone) if day else None


def _given(**lookups: object) -> Q:
    return Q(*((lookup, value) for lookup, value in lookups.items() if value is not None))


PAGE = 200


class ListedAssignment(NamedTuple):
    #: Rises through the list, so it serves as a cursor.
    id: int
    question_pk: Any
    title: str
    tag_pk: Any
    name: str
    state: str
    confidence: float | None
    decided_by: str
    decided_at: datetime | None


def list_suggestions(
    question: Model | None = None,
    *,
    tag: object = None,
    state: str = SUGGESTED,
    user: Any = None,
    source: SourceRef = None,
) -> Iterator[ListedAssignment]:
    """What waits for review, or is in another `state`. With `user`, only what they may see."""
    if state not in STATES:
        raise ValueError(f"There is no state {state!r}. There are: {', '.join(STATES)}.")
    viewer = Viewer(get_source(source or question), user)
    wanted = Filter(state, None if tag is None else get_vocabulary(viewer.source).find(tag).id)
    return read_all(viewer, matching(viewer, wanted, str(question.pk) if question else None))


def matching(viewer: Viewer, wanted: Filter, key: str | None = None) -> QuerySet[Assignment]:
    assignments = wanted.assignments(viewer)
    return assignments.filter(question__source=viewer.source.name, question__key=key) if key else assignments


def read_all(viewer: Viewer, assignments: QuerySet[Assignment]) -> Iterator[ListedAssignment]:
    after: int | None = 0
    while after is not None:
        page, after = read_page(viewer, assignments, after)
        yield from page


def read_page(
    viewer: Viewer, assignments: QuerySet[Assignment], after: int
) -> tuple[list[ListedAssignment], int | None]:
    """A page, and the cursor of the next if there may be one."""
    columns = ("pk", "question__key", "tag", "state", "confidence", "decided_by", "decided_at")
    rows = list(assignments.filter(pk__gt=after).order_by("pk").values_list(*columns)[:PAGE])
    titles, tags = viewer.titles(row[1] for row in rows), viewer.vocabulary.by_id
    page = [
        ListedAssignment(pk, viewer.source.pks([key])[0], titles[key], tags[tag].pk, tags[tag].label, *rest)
        for pk, key, tag, *rest in rows
        if key in titles and tag in tags
    ]
    return page, rows[-1][0] if len(rows) == PAGE else None
