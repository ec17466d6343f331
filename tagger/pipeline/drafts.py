"""Tags for text that is not stored."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tagger.pipeline.encoding import web
from tagger.pipeline.engine import Engine, Verdict, get_engine
from tagger.pipeline.rules import APPLIED, NONE, REJECTED, SUGGESTED, VERDICTS, Proposal, Sheet, retag
from tagger.sources import Source, SourceRef, Text, get_source

ACTIONS = {APPLIED: "apply", SUGGESTED: "suggest", NONE: "none"}


@dataclass(frozen=True)
class Suggestion:
    #: The primary key of the host's tag.
    tag_pk: Any
    name: str
    confidence: float
    #: What a save would do: "apply", "suggest" or "none".
    action: str


def suggest(title: str, body: str = "", *, source: SourceRef = None, top: int = 0) -> list[Suggestion]:
    """The tags that this text would get, best first, and others up to `top`. Stores nothing."""
    return suggest_many([Text.of(title, body)], source=source, top=top)[0]


def suggest_many(texts: Sequence[Text], *, source: SourceRef = None, top: int = 0) -> list[list[Suggestion]]:
    engine = reading_engine(get_source(source))
    verdicts = engine.judge(engine.embedder.read(texts, keep=False), top=top)
    return [suggestions_in(verdict, engine.source) for verdict in verdicts]


def reading_engine(source: Source) -> Engine:
    """An engine that stores nothing, and in a web process never downloads, compiles or imports torch."""
    return get_engine(source, keep=False, wait=not web.in_request())


def suggestions_in(verdict: Verdict, source: Source, sheet: Sheet | None = None) -> list[Suggestion]:
    """What a save would do, by the ledger's own rules. `sheet` is the question's, and is never saved."""
    sheet, ratings = sheet or Sheet(""), verdict.ratings
    # A tag has no id until its profile is stored, and a draft stores nothing.
    ids = [rating.tag.id or -place for place, rating in enumerate(ratings, 1)]
    offers = [
        Proposal(tag, r.state, r.figures) for tag, r in zip(ids, ratings, strict=True) if r.state != NONE
    ]
    retag(sheet, offers, 0, max_tags=source.max_tags)
    return [
        Suggestion(tag.pk, tag.name, figures[0], ACTIONS.get(state, ACTIONS[proposed]))
        for tag_id, (tag, proposed, figures) in zip(ids, ratings, strict=True)
        if VERDICTS.get(state := sheet.entry(tag_id).state) != REJECTED
    ]
