"""Whose tag is it: how a question's ledger answers its links, the machine and people. No I/O."""

from __future__ import annotations

import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from tagger.models import State

NONE, SUGGESTED, APPLIED = State.NONE.value, State.SUGGESTED.value, State.APPLIED.value
GIVEN, ACCEPTED, REJECTED = State.GIVEN.value, State.ACCEPTED.value, State.REJECTED.value
CONFLICT = State.CONFLICT.value
LINKED = frozenset({APPLIED, GIVEN, ACCEPTED, CONFLICT})
PEOPLES = frozenset({GIVEN, ACCEPTED, REJECTED})
#: What a person last said, by state. The machine changes none of these states.
VERDICTS = {GIVEN: ACCEPTED, ACCEPTED: ACCEPTED, REJECTED: REJECTED, CONFLICT: REJECTED}

SPOT_CHECK_ONE_IN = 10
# A stored confidence stands, with its model version, until a new one differs by this much.
CONFIDENCE_TOLERANCE = 0.02


class Entry(NamedTuple):
    """An `Assignment` row, without its keys."""

    state: str = NONE
    lost: str = ""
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

    def to_json(self) -> dict[str, Any]:
        return {**self._asdict(), "decided_at": self.decided_at and self.decided_at.isoformat()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Entry:
        return cls(
            **{**data, "decided_at": data["decided_at"] and datetime.fromisoformat(data["decided_at"])}
        )


BLANK = Entry()
#: How many of an entry's fields, from the first, the machine's scores set.
SCORED_FIELDS = Entry._fields.index("decided_by")


class Person(NamedTuple):
    #: Empty where the host named nobody.
    name: str = ""
    is_moderator: bool = False


class Proposal(NamedTuple):
    tag: int
    #: Applied or suggested.
    state: str
    #: The confidence and the four figures behind it, in the order of `Entry`.
    figures: Sequence[float]


@dataclass(slots=True)
class Sheet:
    """One question's ledger. The fields after `key` are those of its `Item`."""

    key: str
    id: int = 0
    digest: int | None = None
    scored_digest: int | None = None
    archived: bool = False
    seen: bool = False
    complete_through: int | None = None
    left_to_tagger: bool = False
    problem: str = ""
    priority: float = 0
    entries: dict[int, Entry] = field(default_factory=dict)

    def entry(self, tag: int) -> Entry:
        return self.entries.get(tag, BLANK)

    def linked(self) -> set[int]:
        return {tag for tag, entry in self.entries.items() if entry.state in LINKED}

    def put(self, tag: int, entry: Entry) -> None:
        if entry.state in (NONE, SUGGESTED) and not entry.lost and self.entry(tag).state == APPLIED:
            entry = entry._replace(withdrawn=True, merged=False)
        if entry.state == NONE and not entry.lost and not entry.withdrawn:
            self.entries.pop(tag, None)
        else:
            self.entries[tag] = entry

    def note_text(self, digest: int) -> None:
        if self.digest not in (None, digest):
            self.archived = False
        self.digest = digest

    @property
    def needs_tagging(self) -> bool:
        return self.scored_digest != self.digest and not (self.archived and self.scored_digest is None)


def reconcile(sheet: Sheet, links: set[int], newest_tag: int, now: datetime, *, applying: bool) -> None:
    """Account for links that came or went without the tagger. `applying`: the source is in automatic mode."""
    linked = sheet.linked()
    for tag in links - linked:
        sheet.put(tag, appeared(sheet.entry(tag), now, is_first=not sheet.seen))
    for tag in linked - links:
        sheet.put(tag, vanished(sheet.entries[tag]))
    if not sheet.seen:
        sheet.seen = True
        if links:
            sheet.complete_through, sheet.left_to_tagger = newest_tag, applying and not sheet.archived


def appeared(entry: Entry, now: datetime, *, is_first: bool = False) -> Entry:
    """The tag was linked with no person named. A stale page does that too, so it overrules nothing."""
    if entry.state in LINKED:
        return entry
    if entry.state == REJECTED:
        return entry._replace(state=CONFLICT)
    if entry.lost or entry.withdrawn:
        return entry._replace(state=entry.lost or APPLIED, lost="")
    return decided(entry, GIVEN if is_first else ACCEPTED, Person(), now)


def vanished(entry: Entry) -> Entry:
    """The tag was unlinked with no sign that a person saw it."""
    if entry.state == CONFLICT:
        return entry._replace(state=REJECTED)
    return entry._replace(state=NONE, lost=entry.state) if entry.state in LINKED else entry


def decided(entry: Entry, state: str, by: Person, now: datetime, *, in_review: bool = False) -> Entry:
    """An agreement keeps the first person's name, unless it has none or a moderator backs a removal."""
    if entry.state in PEOPLES and VERDICTS[entry.state] == state:
        is_unnamed = entry.state == ACCEPTED and not entry.decided_by
        if not (is_unnamed or (state == REJECTED and by.is_moderator and not entry.by_moderator)):
            return entry
    return entry._replace(
        state=state,
        lost="",
        # Elsewhere people act on the tags they dislike, which would skew the sample.
        spot_check=entry.spot_check and in_review,
        decided_by=by.name,
        decided_at=now,
        by_moderator=by.is_moderator,
        merged=False,
    )


def is_barred(entry: Entry, person: Person) -> bool:
    """Only a moderator overrules a moderator's rejection."""
    may_overrule = person.is_moderator or (person.name and person.name == entry.decided_by)
    return VERDICTS.get(entry.state) == REJECTED and entry.by_moderator and not may_overrule


def merged(ours: Entry, theirs: Entry) -> Entry:
    """A tag's entry once it also stands for another tag, whose entry is `theirs`.

    The merged tag covers both subjects, so a yes to the other counts for it, and a no does not.
    """
    theirs = theirs._replace(spot_check=False)  # it was drawn to measure the other tag
    if VERDICTS.get(theirs.state) == ACCEPTED:
        return ours if VERDICTS.get(ours.state) == ACCEPTED else theirs
    if ours.state in VERDICTS:
        return ours
    if theirs.state in LINKED:
        scores = theirs if ours.confidence is None else ours
        return Entry._make((APPLIED, "", *scores[2:SCORED_FIELDS], *BLANK[SCORED_FIELDS:]))._replace(
            merged=True
        )
    if theirs.state == SUGGESTED and ours.state == NONE:
        return Entry._make((SUGGESTED, ours.lost, *theirs[2:SCORED_FIELDS], *ours[SCORED_FIELDS:]))
    return ours


def retag(
    sheet: Sheet,
    proposals: Sequence[Proposal],
    model_version: int,
    *,
    max_tags: int | None = None,
    only: Collection[int] | None = None,
    frozen: Collection[str] = VERDICTS,
) -> None:
    """Replace the machine's entries with `proposals`, best first. Entries in a `frozen` state stand."""
    entries = sheet.entries
    stale = {
        tag
        for tag, entry in entries.items()
        if entry.state not in frozen and not entry.merged and (only is None or tag in only)
    }
    room = len(proposals) if max_tags is None else max_tags - len(sheet.linked() - stale)
    for tag, state, figures in proposals:
        old = entries.get(tag, BLANK)
        if old.state in frozen or old.merged:
            continue
        stale.discard(tag)
        if state == APPLIED:
            if old.lost or room <= 0:
                state = SUGGESTED
            else:
                room -= 1
        if state != old.state or abs(figures[0] - (old.confidence or 0)) >= CONFIDENCE_TOLERANCE:
            spot_check = (
                state == APPLIED and zlib.crc32(f"{sheet.key} {tag}".encode()) % SPOT_CHECK_ONE_IN == 0
            )
            scored = (state, old.lost, *figures, model_version, spot_check)
            sheet.put(tag, Entry._make(scored + old[SCORED_FIELDS:]))
    for tag in stale:
        old = entries[tag]
        sheet.put(tag, Entry._make((NONE, old.lost, *BLANK[2:SCORED_FIELDS], *old[SCORED_FIELDS:])))


def make_room(sheet: Sheet, max_tags: int) -> None:
    """People's tags count first, so past the limit the machine's weakest become suggestions."""
    applied = sorted((e.confidence or 0, tag) for tag, e in sheet.entries.items() if e.state == APPLIED)
    for _, tag in applied[: max(0, len(sheet.linked()) - max_tags)]:
        sheet.put(tag, sheet.entries[tag]._replace(state=SUGGESTED, spot_check=False))
