"""Questions with their tags, as a moderator sees them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from tagger.models import State
from tagger.pipeline.catalog import Tag
from tagger.pipeline.ledger import Ledger, Pair
from tagger.pipeline.rules import APPLIED, CONFLICT, LINKED, NONE, PEOPLES, REJECTED, SUGGESTED, Entry
from tagger.pipeline.visibility import Viewer


class Row(NamedTuple):
    tag: Tag
    entry: Entry
    #: Why the tag is waiting for this moderator: the state asked for, a spot check, or a kind of finding.
    asked: str = ""

    @property
    def label(self) -> str:
        return str(State(self.entry.state).label)

    @property
    def is_linked(self) -> bool:
        return self.entry.state in LINKED

    @property
    def is_decided(self) -> bool:
        return self.entry.state in PEOPLES


class Card(NamedTuple):
    key: str
    title: str
    body: str
    rows: list[Row]


def cards_of(
    viewer: Viewer, keys: Iterable[str], asked: Mapping[Pair, str], *, only: Collection[int] | None = None
) -> list[Card]:
    """A card for each visible question, in order, with the rows that wait for a decision first."""
    texts = viewer.texts(keys)
    ledger = Ledger(viewer.source, texts, lock=False)
    cards = []
    for key, sheet in ledger.sheets.items():
        known = (tag for tag, entry in sheet.entries.items() if entry.state != NONE or entry.lost)
        tags = {*known, *(tag for question, tag in asked if question == key)} if only is None else only
        rows = [
            Row(ledger.catalog.by_id[tag], sheet.entry(tag), asked.get((key, tag), ""))
            for tag in tags
            if tag in ledger.catalog.by_id
        ]
        cards.append(Card(key, *texts[key], sorted(rows, key=_place)))
    return cards


def question_card(viewer: Viewer, key: str) -> Card | None:
    """One question, where all that the machine did waits for a decision."""
    for card in cards_of(viewer, [key], {}):
        waiting = (SUGGESTED, APPLIED, CONFLICT)
        rows = [row._replace(asked=row.entry.state * (row.entry.state in waiting)) for row in card.rows]
        return card._replace(rows=sorted(rows, key=_place))
    return None


def rows_of(viewer: Viewer, key: str, tags: Iterable[int]) -> list[Row]:
    ledger = Ledger(viewer.source, [key], lock=False)
    known = ledger.catalog.by_id
    return [Row(known[tag], ledger.sheets[key].entry(tag)) for tag in tags if tag in known]


def _place(row: Row) -> tuple[bool, bool, float, str]:
    return not row.asked, row.entry.state in (REJECTED, NONE), -(row.entry.confidence or 0), row.tag.name
