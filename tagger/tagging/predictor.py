"""A source's live encoder, model and vocabulary, and what they predict."""

from __future__ import annotations

import logging
import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.conf import AUTOMATIC, get_settings
from tagger.embeddings.embedder import Embedder, as_questions, identity_of
from tagger.embeddings.loading import EncoderConfig, configured_encoder, load_encoder, unload_all_but
from tagger.embeddings.remote import RemoteEncoder
from tagger.embeddings.store import Embedding, load_arrays
from tagger.ledger.rules import APPLIED, NONE, SUGGESTED, Proposal, QuestionState, retag
from tagger.ledger.vocabulary import Vocabulary, VocabularyTag, get_vocabulary
from tagger.ml import scoring
from tagger.ml.encoders import EncoderError, NotCompiled
from tagger.ml.encoders.base import Vectors
from tagger.models import ModelVersion, QuestionRecord, TagProfile
from tagger.sources import Source, Text
from tagger.tagging.answers import Answer, for_scorer, read_answers

logger = logging.getLogger(__name__)

LABELS_THAT_CALIBRATE = 100
_STATES = np.array([NONE, SUGGESTED, APPLIED], dtype=object)


class TagScore(NamedTuple):
    tag: VocabularyTag
    #: What the machine would do by itself: none, suggested or applied.
    state: str
    #: Confidence, similarity confidence, cosine, word share and neighbour vote.
    figures: Sequence[float]


class Prediction(NamedTuple):
    #: Best first.
    scores: list[TagScore]
    problem: str = ""
    priority: float = 0

    def as_saved(self, max_tags: int | None, question: QuestionState | None = None) -> list[TagScore]:
        """The scores with the states that the ledger's rules would give them. `question` is changed."""
        question = question or QuestionState("")
        # A tag has no id until its profile is stored, and a draft stores nothing.
        scores = {score.tag.id or -place: score for place, score in enumerate(self.scores, 1)}
        proposals = [
            Proposal(tag, state, figures) for tag, (_, state, figures) in scores.items() if state != NONE
        ]
        retag(question, proposals, 0, max_tags=max_tags)
        return [score._replace(state=question.assignment(tag).state) for tag, score in scores.items()]


def scoring_tags(tags: Sequence[VocabularyTag]) -> list[scoring.Tag]:
    return [
        scoring.Tag(t.key, t.name, t.description, (*t.names[1:], *t.keywords), t.negative_keywords)
        for t in tags
    ]


def live_thresholds(source: Source) -> scoring.Thresholds:
    stored = ModelVersion.objects.of(source).filter(live=True).values_list("thresholds", flat=True).first()
    return scoring.Thresholds(np.array(stored[0]), stored[1]) if stored else scoring.Thresholds()


def thresholds(site: scoring.Thresholds, tag: VocabularyTag | None = None) -> tuple[float, float]:
    """The confidences at which the tag is suggested and applied, or without a tag the site's."""
    options, tag = get_settings(), tag or VocabularyTag(0, None, "")
    apply = tag.apply_threshold or options.APPLY_THRESHOLD or site.apply_at(options.PRECISION)
    suggest = tag.suggest_threshold or min(options.SUGGEST_THRESHOLD or site.suggest_at, apply)
    return suggest, max(suggest, apply)


class _PhrasesOnDemand(dict[str, Vectors]):
    """The model holds what it needs of the tags that it was fitted on, so usually nothing is read."""

    def __init__(self, embedder: Embedder, tags: Sequence[scoring.Tag]) -> None:
        self._embedder, self._tags = embedder, tags

    def __missing__(self, phrase: str) -> Vectors:
        self.update(self._embedder.embed_phrases([phrase, *scoring.all_phrases(self._tags)], persist=False))
        return self[phrase]


@dataclass(frozen=True, eq=False)
class Predictor:
    """`dataclasses.replace(predictor, vocabulary=...)` previews another vocabulary."""

    source: Source
    vocabulary: Vocabulary
    embedder: Embedder
    model: scoring.Model
    #: 0 before the first training.
    version: int
    may_apply: bool

    @cached_property
    def tags(self) -> list[VocabularyTag]:
        return [tag for tag in self.vocabulary.tags if tag.mode != TagProfile.Mode.OFF]

    @cached_property
    def scorer(self) -> scoring.Scorer:
        tags = scoring_tags(self.tags)
        return scoring.Scorer(self.model, tags, _PhrasesOnDemand(self.embedder, tags))

    def stored_answers(self, texts: Collection[Text]) -> list[Answer | None]:
        found = read_answers(self.source, [text.digest for text in texts]) if get_settings().ADVISOR else {}
        return [found.get(text.digest) for text in texts]

    def predict(
        self,
        embeddings: Sequence[Embedding],
        *,
        only: Collection[str] | None = None,
        top: int = 0,
        answers: Sequence[Answer | None] = (),
    ) -> list[Prediction]:
        """Score the tags that reach a threshold, and the `top` best in any case. `only` holds tag keys."""
        heeded = {row: answer for row, answer in enumerate(answers) if answer and self.model.trust.level}
        predictions = [Prediction([], _problem(embedding)) for embedding in embeddings]
        chosen = None if only is None else [i for i, tag in enumerate(self.tags) if tag.key in only]
        for is_advised in (False, True):
            rows = [r for r, each in enumerate(embeddings) if each.vector and (r in heeded) == is_advised]
            if rows and self.tags and chosen != []:
                said = for_scorer([heeded[row] for row in rows], self.tags) if is_advised else None
                found = self._predict([embeddings[row] for row in rows], chosen, top, said)
                for row, prediction in zip(rows, found, strict=True):
                    predictions[row] = prediction
        return predictions

    def _predict(
        self, embeddings: list[Embedding], chosen: list[int] | None, top: int, answers: scoring.Answers | None
    ) -> list[Prediction]:
        scores = self.scorer.score(as_questions(embeddings), chosen, answers)
        readable = np.array([embedding.readable for embedding in embeddings])
        confidence, level = self._decide(scores, readable, answers)
        shown = np.nonzero((level > 0) | (np.arange(level.shape[1]) < top))
        evidence = (scores.similarity_confidence, scores.cosine, scores.word_share, scores.neighbour_vote)
        figures = (
            np.column_stack([column[shown] for column in (confidence, *evidence)]).astype(float).round(4)
        )
        priorities = (scoring.teaching_value(scores) * readable).astype(float).round(3).tolist()
        predictions = [Prediction([], _problem(e), p) for e, p in zip(embeddings, priorities, strict=True)]
        tags = self.tags
        columns = (shown[0], scores.tags[shown], _STATES[level[shown]], figures)
        for row, tag, state, numbers in zip(*(column.tolist() for column in columns), strict=True):
            predictions[row].scores.append(TagScore(tags[tag], state, numbers))
        for row in np.flatnonzero(~readable).tolist():
            predictions[row].scores.sort(key=lambda score: -score.figures[0])
        return predictions

    def _decide(
        self, scores: scoring.Scores, readable: NDArray[np.bool_], answers: scoring.Answers | None
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each pair's confidence, and how many of its two thresholds that reaches."""
        by_tag = self._answered_thresholds if answers else self._thresholds
        suggest_at, apply_at, automatic = (column[scores.tags] for column in by_tag)
        confidence = scores.confidence.astype(float).round(4)
        if not readable.all():
            # The encoder can't read these texts, so only a tag that they name may be suggested.
            ceiling = np.where(scores.word_share >= 1, apply_at, suggest_at) - 0.01
            is_read = readable[:, None] | (answers.look_up(scores.tags) > 0 if answers else False)
            confidence = np.where(is_read, confidence, np.minimum(confidence, ceiling))
        return confidence, (confidence >= suggest_at).astype(np.int8) + ((confidence >= apply_at) & automatic)

    @cached_property
    def _thresholds(self) -> tuple[NDArray[Any], ...]:
        return self._by_tag(self.model.thresholds)

    @cached_property
    def _answered_thresholds(self) -> tuple[NDArray[Any], ...]:
        return self._by_tag(self.model.trust.thresholds)

    def _by_tag(self, site: scoring.Thresholds) -> tuple[NDArray[Any], ...]:
        suggest_at, apply_at = np.array([thresholds(site, tag) for tag in self.tags]).T
        automatic = [
            self.may_apply and t.mode == TagProfile.Mode.AUTOMATIC and not t.paused for t in self.tags
        ]
        return suggest_at, apply_at, np.array(automatic)


def _problem(embedding: Embedding) -> str:
    return (
        ""
        if embedding.readable
        else (QuestionRecord.Problem.UNREADABLE if embedding.vector else QuestionRecord.Problem.EMPTY).value
    )


_predictors: dict[str, tuple[tuple[Any, ...], Predictor]] = {}
_building = threading.RLock()


def get_predictor(source: Source, *, persist: bool = True, allow_compile: bool = True) -> Predictor:
    """Without `allow_compile`, a worker encodes unless the model is compiled on this machine."""
    vocabulary = get_vocabulary(source, store=persist)
    version = ModelVersion.objects.live(source)
    embedder = serving_embedder(source, version, persist=persist, allow_compile=allow_compile)
    if version and (version.encoder_id, version.format) != (embedder.record_id, scoring.MODEL_VERSION):
        version = None
    calibrated = embedder.encoder.calibrated or (
        version is not None and version.labelled >= LABELS_THAT_CALIBRATE
    )
    may_apply = calibrated and source.effective_mode == AUTOMATIC
    # Ids restart with a test's database, so the time and the encoder's identity are part of the key.
    fitted = (version.pk, version.created_at) if version else (embedder.encoder.identity, vocabulary)
    model_key = fitted, get_settings().advisor_name
    key = (model_key, vocabulary, embedder.record_id, type(embedder.encoder), may_apply, get_settings())
    with _building:
        old_key, predictor = _predictors.get(source.name, ((None,), None))
        if predictor is None or old_key != key:
            if predictor is not None and old_key[0] == model_key:
                model = predictor.model
            elif version:
                model = load_model(version)
            else:
                model = _untrained(vocabulary, embedder, persist)
            if predictor is not None and predictor.embedder.record_id != embedder.record_id:
                unload_all_but(embedder.encoder)
            predictor = Predictor(
                source, vocabulary, embedder, model, version.pk if version else 0, may_apply
            )
            _predictors[source.name] = key, predictor
    return predictor


def serving_embedder(
    source: Source, version: ModelVersion | None, *, persist: bool, allow_compile: bool = True
) -> Embedder:
    """The live version's encoder, which serves on while its successor is prepared."""
    config = configured_encoder(source)
    if version is not None:
        record = version.encoder
        try:
            encoder = load_encoder(
                source, EncoderConfig.of(record), record.revision or None, allow_compile=allow_compile
            )
        except NotCompiled:
            return Embedder(source.db, RemoteEncoder(source), record.language, record.pk)
        except EncoderError:
            if EncoderConfig.of(record) == config:
                raise
            logger.exception("The previous encoder is gone, so the new one serves before it is trained.")
        else:
            if identity_of(encoder, record.language) == record.identity:
                return Embedder(source.db, encoder, record.language, record.pk)
    return configured_embedder(source, version, persist=persist, allow_compile=allow_compile)


def configured_embedder(
    source: Source, version: ModelVersion | None, *, persist: bool, allow_compile: bool = True
) -> Embedder:
    config = configured_encoder(source)
    # Keeping the revision in use stops two machines that downloaded on different days from disagreeing.
    revision = version.encoder.revision if version and version.encoder.model == config.model else None
    try:
        encoder = load_encoder(source, config, revision or None, allow_compile=allow_compile)
    except NotCompiled:
        return Embedder(source.db, RemoteEncoder(source), config.language, None)
    return Embedder.open(source.db, encoder, config, persist=persist)


def load_model(version: ModelVersion) -> scoring.Model:
    stored = ModelVersion.objects.using(version._state.db).values_list("arrays", flat=True)
    model = scoring.Model.from_arrays(load_arrays(stored.get(pk=version.pk)))
    # What it measured of one advisor says nothing about another.
    return model if version.advisor == get_settings().advisor_name else replace(model, trust=scoring.Trust())


def _untrained(vocabulary: Vocabulary, embedder: Embedder, persist: bool) -> scoring.Model:
    tags = scoring_tags(vocabulary.tags)
    vectors = embedder.embed_phrases(scoring.all_phrases(tags), persist=persist)
    nothing = as_questions([])
    return scoring.fit(tags, vectors, nothing, scoring.Labels.empty(len(tags)), nothing, embedder.language)
