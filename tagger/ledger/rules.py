"""Whose tag is it: how a question's ledger answers its links, the machine and people. No I/O."""

from __future__ import annotations

import math
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from tagger.ml.structure import GUESS, IMPLIED, PERSONS_TAG
from tagger.models import Assignment, Decision, State, TagProfile

if TYPE_CHECKING:
    from tagger.ledger.vocabulary import Vocabulary
    from tagger.ml.scoring import Figures

NONE, SUGGESTED, APPLIED = State.NONE.value, State.SUGGESTED.value, State.APPLIED.value
GIVEN, ACCEPTED, REJECTED = State.GIVEN.value, State.ACCEPTED.value, State.REJECTED.value
CONFLICT = State.CONFLICT.value
LINKED = frozenset({APPLIED, GIVEN, ACCEPTED, CONFLICT})
HUMAN_STATES = frozenset({GIVEN, ACCEPTED, REJECTED})
#: What a person last said, by state. The machine changes none of these states.
VERDICTS = {GIVEN: ACCEPTED, ACCEPTED: ACCEPTED, REJECTED: REJECTED, CONFLICT: REJECTED}

SPOT_CHECK_ONE_IN = 10
# A stored confidence stands, with its model version, until a new one differs by this much.
CONFIDENCE_TOLERANCE = 0.02


class AssignmentState(NamedTuple):
    """An `Assignment` row, without its keys."""

    state: str = NONE
    state_before_unlink: str = ""
    confidence: float | None = None
    similarity_confidence: float | None = None
    cosine: float | None = None
    word_share: float | None = None
    neighbour_vote: float | None = None
    model_version: int | None = None
    spot_check: bool = False
    decided_by: str = ""
    decided_at: datetime | None = None
    by_moderator: bool = False
    withdrawn: bool = False
    merged: bool = False
    review: str = ""
    reason: str = ""
    own_confidence: float | None = None

    @property
    def passed_on(self) -> float:
        """The confidence that its ancestors get from it."""
        return self.confidence if self.state == APPLIED and self.confidence is not None else PERSONS_TAG

    def scored_like(self, other: AssignmentState) -> AssignmentState:
        """With the other's `SCORED_FIELDS`."""
        return self._replace(**{name: getattr(other, name) for name in SCORED_FIELDS})

    def to_json(self) -> dict[str, Any]:
        return {**self._asdict(), "decided_at": self.decided_at and self.decided_at.isoformat()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> AssignmentState:
        return cls(
            **{**data, "decided_at": data["decided_at"] and datetime.fromisoformat(data["decided_at"])}
        )


BLANK = AssignmentState()
#: What tagging sets. Runs store these in this order, for their undo.
SCORED_FIELDS = (
    "state",
    "state_before_unlink",
    "confidence",
    "similarity_confidence",
    "cosine",
    "word_share",
    "neighbour_vote",
    "model_version",
    "spot_check",
    "reason",
    "own_confidence",
)


class Person(NamedTuple):
    #: Empty where the host named nobody.
    name: str = ""
    is_moderator: bool = False


class Proposal(NamedTuple):
    tag: int
    #: Applied or suggested.
    state: str
    figures: Figures
    reason: str = ""
    own_confidence: float | None = None


@dataclass(slots=True)
class QuestionState:
    """One question's ledger. The fields after `key` are those of its `QuestionRecord`."""

    key: str
    id: int = 0
    digest: int | None = None
    scored_digest: int | None = None
    archived: bool = False
    seen: bool = False
    newest_tag_when_completed: int | None = None
    left_to_tagger: bool = False
    problem: str = ""
    priority: float = 0
    words_digest: int | None = None
    awaits_version_after: int | None = None
    confirmed: bool = False
    assignments: dict[int, AssignmentState] = field(default_factory=dict)

    def assignment(self, tag: int) -> AssignmentState:
        return self.assignments.get(tag, BLANK)

    def linked(self) -> set[int]:
        return {tag for tag, assignment in self.assignments.items() if assignment.state in LINKED}

    def applied(self) -> set[int]:
        return {tag for tag, assignment in self.assignments.items() if assignment.state == APPLIED}

    def put(self, tag: int, assignment: AssignmentState) -> None:
        if (
            assignment.state in (NONE, SUGGESTED)
            and not assignment.state_before_unlink
            and self.assignment(tag).state == APPLIED
        ):
            assignment = assignment._replace(withdrawn=True, merged=False)
        if assignment.state == NONE and not assignment.state_before_unlink and not assignment.withdrawn:
            self.assignments.pop(tag, None)
        else:
            self.assignments[tag] = assignment

    def note_text(self, digest: int) -> None:
        if self.digest not in (None, digest):
            self.archived = False
        self.digest = digest

    @property
    def needs_tagging(self) -> bool:
        return self.scored_digest != self.digest and not (self.archived and self.scored_digest is None)


def reconcile(
    question: QuestionState, links: set[int], newest_tag: int, now: datetime, *, applying: bool
) -> None:
    """Account for links that came or went without the tagger. `applying`: the source is in automatic mode."""
    linked = question.linked()
    for tag in links - linked:
        question.put(tag, appeared(question.assignment(tag), now, is_first=not question.seen))
        question.confirmed &= question.assignments[tag].decided_at != now
    for tag in linked - links:
        question.put(tag, vanished(question.assignments[tag]))
    if not question.seen:
        question.seen = True
        if links:
            question.newest_tag_when_completed, question.left_to_tagger = (
                newest_tag,
                applying and not question.archived,
            )


def appeared(assignment: AssignmentState, now: datetime, *, is_first: bool = False) -> AssignmentState:
    """The tag was linked with no person named. A stale page does that too, so it overrules nothing."""
    if assignment.state in LINKED:
        return assignment
    if assignment.state == REJECTED:
        return assignment._replace(state=CONFLICT)
    if assignment.state_before_unlink or assignment.withdrawn:
        return assignment._replace(state=assignment.state_before_unlink or APPLIED, state_before_unlink="")
    return decided(assignment, GIVEN if is_first else ACCEPTED, Person(), now)


def vanished(assignment: AssignmentState) -> AssignmentState:
    """The tag was unlinked with no sign that a person saw it."""
    if assignment.state == CONFLICT:
        return assignment._replace(state=REJECTED)
    return (
        assignment._replace(state=NONE, state_before_unlink=assignment.state)
        if assignment.state in LINKED
        else assignment
    )


def decided(
    assignment: AssignmentState, state: str, by: Person, now: datetime, *, via: str = ""
) -> AssignmentState:
    """An agreement keeps the first person's name, unless it has none or a moderator backs a removal."""
    if assignment.state == CONFLICT and state == REJECTED:
        assignment = assignment._replace(state=REJECTED)
    if assignment.state in HUMAN_STATES and VERDICTS[assignment.state] == state:
        is_unnamed = assignment.state == ACCEPTED and not assignment.decided_by
        if not (is_unnamed or (state == REJECTED and by.is_moderator and not assignment.by_moderator)):
            is_backed = by.is_moderator and via != ""  # so that it teaches as a moderator's word
            return assignment._replace(by_moderator=True) if is_backed else assignment
    return assignment._replace(
        state=state,
        state_before_unlink="",
        # Elsewhere people act on the tags they dislike, which would skew the sample.
        spot_check=assignment.spot_check and by.is_moderator and via == Decision.Via.REVIEW,
        decided_by=by.name,
        decided_at=now,
        by_moderator=by.is_moderator,
        merged=False,
        reason="",
        own_confidence=None,
        review=_review(assignment, state) if by.is_moderator and via not in ("", Decision.Via.BULK) else "",
    )


def _review(assignment: AssignmentState, state: str) -> str:
    """What a moderator's decision on one tag made of the machine's choice."""
    if assignment.state in VERDICTS:
        return assignment.review
    if assignment.reason not in ("", GUESS):  # it says nothing about the scores
        return ""
    is_confirmed = (assignment.state == APPLIED) == (state != REJECTED)
    return (Assignment.Review.CONFIRMED if is_confirmed else Assignment.Review.CORRECTED).value


def is_barred(assignment: AssignmentState, person: Person) -> bool:
    """Only a moderator overrules a moderator's rejection."""
    may_overrule = person.is_moderator or (person.name and person.name == assignment.decided_by)
    return VERDICTS.get(assignment.state) == REJECTED and assignment.by_moderator and not may_overrule


def merged(ours: AssignmentState, theirs: AssignmentState) -> AssignmentState:
    """A tag's assignment once it also stands for another tag, whose own is `theirs`.

    The merged tag covers both subjects, so a yes to the other counts for it, and a no does not. A moderator's
    rejection of the merged tag stands.
    """
    theirs = theirs._replace(spot_check=False, review="")  # those measured the other tag
    if takes_over(ours, theirs):
        return theirs
    if ours.state in VERDICTS or theirs.reason == IMPLIED:  # whatever implied the other now implies this one
        return ours
    if theirs.state in LINKED:
        scored = BLANK.scored_like(theirs if ours.confidence is None else ours)
        return scored._replace(
            state=APPLIED, state_before_unlink="", merged=True, reason="", own_confidence=None
        )
    if theirs.state == SUGGESTED and ours.state == NONE:
        return ours.scored_like(theirs)._replace(state_before_unlink=ours.state_before_unlink)
    return ours


def takes_over(ours: AssignmentState, theirs: AssignmentState) -> bool:
    """Whether, in a merge, a person's yes to the other tag becomes this one's."""
    is_open = VERDICTS.get(ours.state) != ACCEPTED and not is_barred(ours, Person())
    return VERDICTS.get(theirs.state) == ACCEPTED and is_open


def replaceable(question: QuestionState, only: Collection[int] | None, frozen: Collection[str]) -> set[int]:
    """The tags that the machine may decide again: all but merged ones and those in a `frozen` state."""
    return {
        tag
        for tag, assignment in question.assignments.items()
        if assignment.state not in frozen and not assignment.merged and (only is None or tag in only)
    }


def retag(
    question: QuestionState, proposals: Sequence[Proposal], model_version: int, stale: set[int]
) -> None:
    """Replace the `stale` assignments with `proposals`. Every other assignment stands."""
    assignments = question.assignments
    for tag, state, figures, reason, own in proposals:
        old = assignments.get(tag, BLANK)
        if old is not BLANK and tag not in stale:
            continue
        is_alike = (state, reason, own is None) == (old.state, old.reason, old.own_confidence is None)
        if not is_alike or abs(figures.confidence - (old.confidence or 0)) >= CONFIDENCE_TOLERANCE:
            is_drawn = zlib.crc32(f"{question.key} {tag}".encode()) % SPOT_CHECK_ONE_IN == 0
            scored = old._replace(
                state=state,
                model_version=model_version,
                spot_check=is_drawn and state == APPLIED and not reason,
                reason=reason,
                own_confidence=own,
                **figures._asdict(),
            )
            question.put(tag, scored)
    for tag in stale.difference([proposal.tag for proposal in proposals]):
        old = assignments[tag]
        question.put(tag, old.scored_like(BLANK._replace(state_before_unlink=old.state_before_unlink)))


def room(question: QuestionState, max_tags: int | None, giving_way: Collection[int] = ()) -> float:
    """How many more tags the question may get, once those in `giving_way` are off. It may be negative."""
    return math.inf if max_tags is None else max_tags - len(question.linked().difference(giving_way))


def make_room(question: QuestionState, min_tags: int, max_tags: int | None) -> None:
    """People's tags count first, so the machine's weakest become suggestions, and so do needless guesses."""
    if not min_tags and max_tags is None:
        return
    own = {tag: each for tag, each in question.assignments.items() if each.reason != IMPLIED}
    count = sum(each.state in LINKED for each in own.values())
    applied = [
        (each.reason != GUESS, each.confidence or 0, tag)
        for tag, each in own.items()
        if each.state == APPLIED
    ]
    for is_sure, _confidence, tag in sorted(applied):
        if count > ((max_tags or math.inf) if is_sure else min_tags):
            question.put(tag, own[tag]._replace(state=SUGGESTED, spot_check=False, reason=""))
            count -= 1


def imply(question: QuestionState, vocabulary: Vocabulary, max_tags: int | None, *, applying: bool) -> None:
    """Give the question its tags' ancestors, and take back those that nothing implies any more."""
    assignments, ancestors, tags = question.assignments, vocabulary.ancestors, vocabulary.by_id
    standing = {
        t: each.passed_on
        for t, each in assignments.items()
        if each.state in LINKED and each.reason != IMPLIED
    }

    def is_open(tag: int) -> bool:
        own = question.assignment(tag)
        is_on = tag in tags and tags[tag].mode != TagProfile.Mode.OFF
        return is_on and tag not in standing and own.state not in VERDICTS and not own.state_before_unlink

    implied = {tag: confidence for tag, confidence in ancestors.inherited(standing).items() if is_open(tag)}
    applied = ancestors.to_apply(
        standing, lambda tag: applying and tag in implied and tags[tag].is_automatic, max_tags
    )
    for tag, confidence in implied.items():
        own, state = question.assignment(tag), APPLIED if tag in applied else SUGGESTED
        if own.reason != IMPLIED:
            surest = max(confidence, own.confidence or 0)
            own = own._replace(reason=IMPLIED, confidence=surest, own_confidence=own.confidence)
        question.put(tag, own._replace(state=state))
    for tag, own in list(assignments.items()):
        if own.reason == IMPLIED and tag not in implied and not own.state_before_unlink:
            alone = own._replace(
                state=SUGGESTED, reason="", confidence=own.own_confidence, own_confidence=None
            )
            question.put(tag, own.scored_like(BLANK) if alone.confidence is None else alone)
