"""Questions with their tags, as a moderator sees them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from tagger.ledger.decisions import undoable_decisions
from tagger.ledger.ledger import Ledger, Pair
from tagger.ledger.rules import (
    APPLIED,
    CONFLICT,
    HUMAN_STATES,
    LINKED,
    NONE,
    REJECTED,
    SUGGESTED,
    AssignmentState,
)
from tagger.ledger.visibility import Viewer
from tagger.ledger.vocabulary import VocabularyTag
from tagger.models import Decision, Finding, State


class Row(NamedTuple):
    tag: VocabularyTag
    assignment: AssignmentState
    #: Why the tag is waiting for this moderator: the state asked for, a spot check, or a kind of finding.
    asked: str = ""
    #: The decisions that stand on it, oldest first.
    decisions: Sequence[Decision] = ()
    #: The audit's confidence, where it doubts the tag. The live model has learnt that very label.
    audited: float | None = None

    @property
    def confidence(self) -> float | None:
        return self.assignment.confidence if self.audited is None else self.audited

    @property
    def decided_at(self) -> datetime | None:
        return self.decisions[-1].decided_at if self.decisions else self.assignment.decided_at

    @property
    def deciders(self) -> str:
        names = [self.assignment.decided_by, *(decision.decided_by for decision in self.decisions)]
        return ", ".join(filter(None, dict.fromkeys(names)))

    @property
    def label(self) -> str:
        return str(State(self.assignment.state).label)

    @property
    def is_linked(self) -> bool:
        return self.assignment.state in LINKED

    @property
    def is_decided(self) -> bool:
        return self.assignment.state in HUMAN_STATES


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
    cards, row = [], _row_maker(ledger)
    for key, question in ledger.questions.items():
        known = (
            tag
            for tag, assignment in question.assignments.items()
            if assignment.state != NONE or assignment.state_before_unlink
        )
        tags = {*known, *(tag for question, tag in asked if question == key)} if only is None else only
        rows = [
            row(key, tag)._replace(asked=asked.get((key, tag), ""))
            for tag in tags
            if tag in ledger.vocabulary.by_id
        ]
        cards.append(Card(key, *texts[key], sorted(rows, key=_place)))
    return cards


def question_cards(viewer: Viewer, keys: Iterable[str]) -> list[Card]:
    """Cards on which all that the machine did waits for a decision."""

    def asked(row: Row) -> Row:
        return row._replace(
            asked=row.assignment.state * (row.assignment.state in (SUGGESTED, APPLIED, CONFLICT))
        )

    return [
        card._replace(rows=sorted(map(asked, card.rows), key=_place)) for card in cards_of(viewer, keys, {})
    ]


def question_card(viewer: Viewer, key: str) -> Card | None:
    return next(iter(question_cards(viewer, [key])), None)


def rows_of(viewer: Viewer, key: str, tags: Iterable[int]) -> list[Row]:
    ledger = Ledger(viewer.source, [key], lock=False)
    row = _row_maker(ledger)
    return [row(key, tag) for tag in tags if tag in ledger.vocabulary.by_id]


def _row_maker(ledger: Ledger) -> Callable[[str, int], Row]:
    chains, ids = undoable_decisions(ledger), [question.id for question in ledger.questions.values()]
    findings = Finding.objects.open(ledger.source).filter(question__in=ids)
    audited = {
        (record, tag): chance for record, tag, chance in findings.values_list("question", "tag", "confidence")
    }

    def row(key: str, tag: int) -> Row:
        question = ledger.questions[key]
        return Row(
            ledger.vocabulary.by_id[tag],
            question.assignment(tag),
            "",
            chains[key, tag],
            audited.get((question.id, tag)),
        )

    return row


def _place(row: Row) -> tuple[bool, bool, float, str]:
    return (
        not row.asked,
        row.assignment.state in (REJECTED, NONE),
        -(row.assignment.confidence or 0),
        row.tag.name,
    )
