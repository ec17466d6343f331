"""Whose tag is it: how a question's ledger answers its links, the machine and people. No I/O."""

from __future__ import annotations

import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from tagger.models import State

NONE, SUGGESTED, APPLIED = State.NONE.value, State.SUGGESTED.value, State.APPLIED.value
GIVEN, ACCEPTED, REJECTED = State.GIVEN.value, State.ACCEPTED.value, State.REJECTED.value
LINKED = frozenset({APPLIED, GIVEN, ACCEPTED})
PEOPLES = frozenset({GIVEN, ACCEPTED, REJECTED})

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


BLANK = Entry()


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
    problem: str = ""
    priority: float = 0
    entries: dict[int, Entry] = field(default_factory=dict)

    def entry(self, tag: int) -> Entry:
        return self.entries.get(tag, BLANK)

    def linked(self) -> set[int]:
        return {tag for tag, entry in self.entries.items() if entry.state in LINKED}

    def put(self, tag: int, entry: Entry) -> None:
        if entry.state == NONE and not entry.lost:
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


def reconcile(sheet: Sheet, links: set[int], newest_tag: int, now: datetime) -> None:
    """Account for links that came or went without the tagger."""
    linked = sheet.linked()
    for tag in links - linked:
        entry = sheet.entry(tag)
        if entry.lost:
            # Clearing a question's tags and adding them back is nobody's judgement.
            sheet.put(tag, entry._replace(state=entry.lost, lost=""))
        else:
            sheet.put(tag, decided(entry, ACCEPTED if sheet.seen else GIVEN, "", now))
    for tag in linked - links:
        entry = sheet.entries[tag]
        sheet.put(tag, entry._replace(state=NONE, lost=entry.state))
    if not sheet.seen:
        sheet.seen = True
        if links:
            sheet.complete_through = newest_tag


def decided(entry: Entry, state: str, by: str, now: datetime, *, in_review: bool = False) -> Entry:
    # Elsewhere people act on the tags they dislike, which would skew the sample.
    spot_check = entry.spot_check and in_review
    return entry._replace(state=state, lost="", spot_check=spot_check, decided_by=by, decided_at=now)


def retag(
    sheet: Sheet,
    proposals: Sequence[Proposal],
    model_version: int,
    *,
    max_tags: int | None = None,
    only: Collection[int] | None = None,
    frozen: Collection[str] = PEOPLES,
) -> None:
    """Replace the machine's entries with `proposals`, best first. Entries in a `frozen` state stand."""
    entries = sheet.entries
    stale = {tag for tag, e in entries.items() if e.state not in frozen and (only is None or tag in only)}
    room = len(proposals) if max_tags is None else max_tags - len(sheet.linked() - stale)
    for tag, state, figures in proposals:
        old = entries.get(tag, BLANK)
        if old.state in frozen:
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
            confidence, similarity, cosine, words, vote = figures
            who = old.decided_by, old.decided_at  # for a person's link that has vanished, and may return
            entries[tag] = Entry(
                state, old.lost, confidence, similarity, cosine, words, vote, model_version, spot_check, *who
            )
    for tag in stale:
        old = entries[tag]
        sheet.put(tag, Entry(lost=old.lost, decided_by=old.decided_by, decided_at=old.decided_at))


def make_room(sheet: Sheet, max_tags: int) -> None:
    """People's tags count first, so past the limit the machine's weakest become suggestions."""
    applied = sorted((e.confidence or 0, tag) for tag, e in sheet.entries.items() if e.state == APPLIED)
    for _, tag in applied[: max(0, len(sheet.linked()) - max_tags)]:
        sheet.put(tag, sheet.entries[tag]._replace(state=SUGGESTED, spot_check=False))
