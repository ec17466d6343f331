"""For text that is not stored: its tags, and the questions that it resembles."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tagger.embeddings import remote
from tagger.embeddings.search import Neighbour, describe, nearest
from tagger.embeddings.store import Embedding, unpack
from tagger.ledger.ledger import Ledger
from tagger.ledger.rules import APPLIED, NONE, REJECTED, SUGGESTED, VERDICTS, QuestionState, replaceable
from tagger.ledger.visibility import Viewer
from tagger.sources import Source, SourceRef, Text, get_source
from tagger.tagging.predictor import Prediction, Predictor, get_predictor

ACTIONS = {APPLIED: "apply", SUGGESTED: "suggest", NONE: "none"}


@dataclass(frozen=True)
class Suggestion:
    #: The primary key of the host's tag.
    tag_pk: Any
    name: str
    confidence: float
    #: What a save would do: "apply", "suggest" or "none".
    action: str
    #: Where the score is not why: "implied", "phrase" or "guess".
    reason: str = ""


def suggest(title: str, body: str = "", *, source: SourceRef = None, top: int = 0) -> list[Suggestion]:
    """The tags that this text would get, best first, and others up to `top`. Stores nothing."""
    return suggest_many([Text.of(title, body)], source=source, top=top)[0]


def suggest_many(texts: Sequence[Text], *, source: SourceRef = None, top: int = 0) -> list[list[Suggestion]]:
    predictor = read_only_predictor(get_source(source))
    embeddings = predictor.embedder.embed(texts, persist=False)
    predictions = predictor.predict(embeddings, top=top, answers=predictor.stored_answers(texts), texts=texts)
    return [suggestions_in(predictor, prediction) for prediction in predictions]


def read_only_predictor(source: Source) -> Predictor:
    """A predictor that stores nothing, and in a web process never downloads, compiles or imports torch."""
    return get_predictor(source, persist=False, allow_compile=not remote.in_request())


def suggestions_in(
    predictor: Predictor, prediction: Prediction, question: QuestionState | None = None
) -> list[Suggestion]:
    """What a save would do, without the tags that were rejected on `question`."""
    question = question or QuestionState("")
    return [
        Suggestion(tag.pk, tag.label, figures.confidence, ACTIONS[state], reason)
        for tag, state, figures, reason, _ in predictor.decide(
            prediction, question, replaceable(question, None, VERDICTS)
        )
        if VERDICTS.get(question.assignment(tag.id).state) != REJECTED
    ]


SIMILAR_SHOWN = 5
# A cosine once the site's mean is taken off, which puts all encoders on about one scale.
LEAST_RESEMBLANCE = 0.35


class DraftHelp(NamedTuple):
    tags: list[Suggestion]
    similar: list[Neighbour]


def advise(viewer: Viewer, title: str, body: str, *, key: str = "") -> DraftHelp:
    """`key` names the question that is being edited, whose decisions count if the viewer may see it."""
    predictor = read_only_predictor(viewer.source)
    (embedding,) = predictor.embedder.embed(texts := [Text.of(title, body)], persist=False)
    (prediction,) = predictor.predict([embedding], answers=predictor.stored_answers(texts), texts=texts)
    similar = _resembling(viewer, predictor, embedding, SIMILAR_SHOWN, key)
    question = Ledger(viewer.source, [key], lock=False).questions[key] if viewer.visible([key]) else None
    return DraftHelp(suggestions_in(predictor, prediction, question), similar)


def similar_questions(
    title: str, body: str = "", *, user: Any, source: SourceRef = None, count: int = SIMILAR_SHOWN
) -> list[Neighbour]:
    """The questions that resemble this text and that `user` may see, nearest first."""
    viewer = Viewer(get_source(source), user)
    predictor = read_only_predictor(viewer.source)
    (embedding,) = predictor.embedder.embed([Text.of(title, body)], persist=False)
    return _resembling(viewer, predictor, embedding, count, "")


def _resembling(
    viewer: Viewer, predictor: Predictor, embedding: Embedding, count: int, exclude: str
) -> list[Neighbour]:
    if not embedding.readable or not predictor.embedder.record_id:
        return []
    (vector,) = unpack([embedding.vector])
    found = nearest(
        viewer.records().exclude(key__in=viewer.visible([exclude])),
        predictor.embedder.record_id,
        vector,
        count,
    )
    if not found:
        return []
    centred = predictor.model.corpus.centre(unpack([embedding.vector, *(near.vector for near in found)]))
    alike = centred[1:] @ centred[0] >= LEAST_RESEMBLANCE
    return describe(viewer, [near.key for near, is_alike in zip(found, alike, strict=True) if is_alike])
