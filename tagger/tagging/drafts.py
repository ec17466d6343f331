"""For text that is not stored: its tags, and the questions that it resembles."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tagger.embeddings import remote
from tagger.embeddings.search import Neighbour, describe, nearest
from tagger.embeddings.store import Embedding, unpack
from tagger.ledger import rules
from tagger.ledger.ledger import Ledger
from tagger.ledger.rules import APPLIED, GIVEN, NONE, REJECTED, SUGGESTED, AssignmentState, QuestionState
from tagger.ledger.visibility import Viewer
from tagger.ledger.vocabulary import VocabularyTag
from tagger.sources import Source, SourceRef, Text, get_source
from tagger.tagging.predictor import Predictor, get_predictor
from tagger.tagging.tag_questions import apply_prediction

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
    return [
        [_suggestion(s.tag, s.state, s.figures.confidence, s.reason) for s in predictor.decide(prediction)]
        for prediction in predictions
    ]


def read_only_predictor(source: Source) -> Predictor:
    """A predictor that stores nothing, and in a web process never downloads, compiles or imports torch."""
    return get_predictor(source, persist=False, allow_compile=not remote.in_request())


def _suggestion(tag: VocabularyTag, state: str, confidence: float | None, reason: str) -> Suggestion:
    return Suggestion(tag.pk, tag.label, confidence or 0, ACTIONS[state], reason)


SIMILAR_SHOWN = 5
# A cosine once the site's mean is taken off, which puts all encoders on about one scale.
LEAST_RESEMBLANCE = 0.35


class Similar(Neighbour):
    #: From `LEAST_RESEMBLANCE` to 1, for the same text.
    score: float


class DraftHelp(NamedTuple):
    tags: list[Suggestion]
    similar: list[Similar]
    #: The tagger's tags that are on the question now.
    machine: list[VocabularyTag]


def advise(
    viewer: Viewer,
    title: str,
    body: str,
    *,
    key: str = "",
    chosen: Collection[str] | None = None,
    declined: Collection[str] = (),
) -> DraftHelp:
    """What saving a form would do, by the save's own code.

    `key` names the question that is being edited, whose decisions count if the viewer may see it. `chosen`
    and `declined` hold the keys of the person's own tags in the form, and of those that they said no to.
    """
    predictor, text = read_only_predictor(viewer.source), Text.of(title, body)
    (embedding,) = predictor.embedder.embed([text], persist=False)
    (prediction,) = predictor.predict([embedding], answers=predictor.stored_answers([text]), texts=[text])
    vocabulary, stored = predictor.vocabulary, QuestionState("")
    if viewer.visible([key]):
        stored = Ledger(viewer.source, [key], lock=False).questions[key]
    tags = vocabulary.by_id

    def after_saving(verdicts: Mapping[int, str]) -> dict[int, AssignmentState]:
        question = replace(
            stored, assignments=stored.assignments | {t: AssignmentState(v) for t, v in verdicts.items()}
        )
        if question.words_digest != text.words_digest:
            apply_prediction(predictor, question, prediction)
        if verdicts:
            rules.make_room(question, viewer.source.min_tags, viewer.source.max_tags)
            rules.imply(question, vocabulary, viewer.source.max_tags, applying=predictor.may_apply)
        return question.assignments

    verdicts = {} if chosen is None else dict.fromkeys(stored.linked() - stored.applied(), REJECTED)
    for keys, verdict in ((declined, REJECTED), (chosen or (), GIVEN)):
        verdicts |= {vocabulary.ids[each]: verdict for each in keys if each in vocabulary.ids}
    # A tag that the person has picked or declined stays on offer, so that they can change their mind.
    offered = after_saving(verdicts)
    if verdicts:
        offered |= {tag: own for tag, own in after_saving({}).items() if tag in verdicts}
    found = [
        _suggestion(tags[t], a.state, a.confidence, a.reason)
        for t, a in offered.items()
        if a.state in (APPLIED, SUGGESTED)
    ]
    return DraftHelp(
        sorted(found, key=lambda each: -each.confidence),
        _resembling(viewer, predictor, embedding, SIMILAR_SHOWN, key),
        [tags[tag] for tag in stored.applied() if tag in tags],
    )


def similar_questions(
    title: str, body: str = "", *, user: Any, source: SourceRef = None, count: int = SIMILAR_SHOWN
) -> list[Similar]:
    """The questions that resemble this text and that `user` may see, nearest first."""
    viewer = Viewer(get_source(source), user)
    predictor = read_only_predictor(viewer.source)
    (embedding,) = predictor.embedder.embed([Text.of(title, body)], persist=False)
    return _resembling(viewer, predictor, embedding, count, "")


def _resembling(
    viewer: Viewer, predictor: Predictor, embedding: Embedding, count: int, exclude: str
) -> list[Similar]:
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
    scores = dict(zip((near.key for near in found), (centred[1:] @ centred[0]).tolist(), strict=True))
    alike = sorted((key for key in scores if scores[key] >= LEAST_RESEMBLANCE), key=lambda key: -scores[key])
    similar = [Similar(*each) for each in describe(viewer, alike)]
    for each in similar:
        each.score = round(min(scores[str(each.pk)], 1), 3)
    return similar
