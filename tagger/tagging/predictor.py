"""A source's live encoder, model and vocabulary, and what they predict."""

from __future__ import annotations

import logging
import threading
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tagger.conf import AUTOMATIC, get_settings
from tagger.embeddings.embedder import Embedder, as_questions, identity_of
from tagger.embeddings.loading import EncoderConfig, configured_encoder, load_encoder, unload_all_but
from tagger.embeddings.remote import RemoteEncoder
from tagger.embeddings.store import Embedding, load_arrays
from tagger.ledger.rules import APPLIED, LINKED, NONE, REJECTED, SUGGESTED, QuestionState
from tagger.ledger.vocabulary import Vocabulary, VocabularyTag, get_vocabulary
from tagger.ml import scoring
from tagger.ml.encoders import EncoderError, NotCompiled
from tagger.ml.encoders.base import Vectors
from tagger.ml.scoring import decision
from tagger.ml.structure import GUESS, IMPLIED
from tagger.ml.text.cleanup import clean_title
from tagger.ml.text.phrases import PhraseFinder
from tagger.models import ModelVersion, QuestionRecord, TagProfile
from tagger.sources import Source, Text
from tagger.tagging.answers import Answer, for_scorer, read_answers

logger = logging.getLogger(__name__)

LABELS_THAT_CALIBRATE = 100
_STATES = {decision.IGNORE: NONE, decision.SUGGEST: SUGGESTED, decision.APPLY: APPLIED}


class TagScore(NamedTuple):
    tag: VocabularyTag
    #: What the machine does with it: none, suggested or applied.
    state: str
    figures: scoring.Figures
    reason: str = ""
    own_confidence: float | None = None


class Prediction(NamedTuple):
    #: Best first.
    candidates: list[scoring.Candidate]
    problem: str = ""
    priority: float = 0
    #: Indexes of the tags whose phrases the title holds.
    phrased: Sequence[int] = ()
    is_partial: bool = False


def scoring_tags(tags: Sequence[VocabularyTag]) -> list[scoring.Tag]:
    return [
        scoring.Tag(t.key, t.name, t.description, t.keywords, t.negative_keywords, tuple(t.names[1:]))
        for t in tags
    ]


def live_thresholds(source: Source) -> scoring.Thresholds:
    live = ModelVersion.objects.of(source).filter(live=True, format=scoring.MODEL_VERSION)
    stored = live.values_list("precisions", flat=True).first()
    return site_thresholds(scoring.PrecisionCurve(np.array(stored)) if stored else scoring.PrecisionCurve())


def site_thresholds(curve: scoring.PrecisionCurve) -> scoring.Thresholds:
    options = get_settings()
    chosen = _overridden(curve.thresholds(options.PRECISION), options.APPLY_THRESHOLD)
    return chosen._replace(suggest_at=min(options.SUGGEST_THRESHOLD or chosen.suggest_at, chosen.apply_at))


def tag_thresholds(site: scoring.Thresholds, tag: VocabularyTag) -> scoring.Thresholds:
    own = _overridden(site, tag.apply_threshold)
    suggest_at = tag.suggest_threshold or min(own.suggest_at, own.apply_at)
    return scoring.Thresholds(suggest_at, max(own.best_at, suggest_at), max(own.apply_at, suggest_at))


def _overridden(chosen: scoring.Thresholds, apply_at: float | None) -> scoring.Thresholds:
    """A threshold that a person has set holds for a question's best tag too."""
    return chosen._replace(best_at=apply_at, apply_at=apply_at) if apply_at else chosen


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
    is_calibrated: bool
    #: The live version, where an upgrade has left it unusable.
    outdated_version: int = 0
    #: False in a source's other modes than automatic.
    may_apply: bool = True

    @cached_property
    def tags(self) -> list[VocabularyTag]:
        return [tag for tag in self.vocabulary.tags if tag.mode != TagProfile.Mode.OFF]

    @cached_property
    def scorer(self) -> scoring.Scorer:
        tags = scoring_tags(self.tags)
        return scoring.Scorer(self.model, tags, _PhrasesOnDemand(self.embedder, tags))

    @cached_property
    def thresholds(self) -> scoring.Thresholds:
        return site_thresholds(self.model.precision)

    @cached_property
    def policy(self) -> scoring.Policy:
        source, ids = self.source, self.vocabulary.ids
        tags = [
            scoring.TagPolicy(
                ids[tag.key], tag_thresholds(self.thresholds, tag), self.may_apply and tag.is_automatic
            )
            for tag in self.tags
        ]
        limits = source.min_tags, source.max_tags, self.model.gives_one_tag
        return scoring.Policy(tags, *limits, self.is_calibrated, self.vocabulary.ancestors)

    @cached_property
    def phrases(self) -> PhraseFinder:
        return PhraseFinder((tag.phrases for tag in self.tags), self.embedder.language)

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
        texts: Collection[Text] = (),
    ) -> list[Prediction]:
        """Score the tags that reach a threshold, and the `top` best in any case.

        `only` holds tag keys. Tags' phrases are looked for in the `texts`.
        """
        heeded = {row: answer for row, answer in enumerate(answers) if answer and self.model.trust.level}
        predictions = [Prediction([], _problem(embedding)) for embedding in embeddings]
        chosen = None if only is None else [i for i, tag in enumerate(self.tags) if tag.key in only]
        for is_advised in (False, True):
            rows = [r for r, each in enumerate(embeddings) if each.vector and (r in heeded) == is_advised]
            if rows and self.tags and chosen != []:
                said = for_scorer([heeded[row] for row in rows], self.tags) if is_advised else None
                found = self._predict([embeddings[row] for row in rows], chosen, top, said)
                for row, prediction in zip(rows, found, strict=True):
                    predictions[row] = prediction if only is None else prediction._replace(is_partial=True)
        for row, text in enumerate(texts) if self.phrases else ():
            phrased = self.phrases.tags_in(clean_title(text.title))
            wanted = [tag for tag in phrased if only is None or self.tags[tag].key in only]
            predictions[row] = predictions[row]._replace(phrased=wanted)
        return predictions

    def decide(
        self, prediction: Prediction, question: QuestionState | None = None, stale: Collection[int] = ()
    ) -> list[TagScore]:
        """What to do with each candidate. Of the question's tags, the `stale` ones may be replaced."""
        existing = _existing(question, stale) if question and question.assignments else decision.NOTHING
        choices = self.policy.decide(
            prediction.candidates, existing, prediction.phrased, is_partial=prediction.is_partial
        )
        return [TagScore(self.tags[each.tag], _STATES[each.action], *each[2:]) for each in choices]

    def _predict(
        self, embeddings: list[Embedding], chosen: list[int] | None, top: int, answers: scoring.Answers | None
    ) -> Iterator[Prediction]:
        scores = self.scorer.score(as_questions(embeddings), chosen, answers)
        readable = np.array([embedding.readable for embedding in embeddings])
        priorities = (scoring.teaching_value(scores) * readable).astype(float).round(3).tolist()
        candidates = self.policy.candidates(scores, readable, top, answers)
        return map(Prediction, candidates, map(_problem, embeddings), priorities)


def _existing(question: QuestionState, stale: Collection[int]) -> scoring.Existing:
    applied, fixed, removed, guesses = {}, {}, [], []
    for tag, assignment in question.assignments.items():
        if assignment.state == REJECTED or assignment.state_before_unlink:
            removed.append(tag)
        elif assignment.state not in LINKED or assignment.reason == IMPLIED:
            continue
        elif assignment.state != APPLIED or tag not in stale:
            fixed[tag] = assignment.passed_on
        elif assignment.reason == GUESS:
            guesses.append(tag)
        elif not assignment.reason:
            applied[tag] = assignment.confidence or 0
    return scoring.Existing(applied, fixed, removed, guesses)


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
    outdated = 0
    if version and (version.encoder_id, version.format) != (embedder.record_id, scoring.MODEL_VERSION):
        outdated, version = version.pk, None
    calibrated = is_calibrated(embedder, version.labelled if version else 0)
    may_apply = source.effective_mode == AUTOMATIC
    # Ids restart with a test's database, so the time and the encoder's identity are part of the key.
    fitted = (version.pk, version.created_at) if version else (embedder.encoder.identity, vocabulary)
    model_key = fitted, get_settings().advisor_name
    key = (
        model_key,
        outdated,
        vocabulary,
        embedder.record_id,
        type(embedder.encoder),
        (calibrated, may_apply, source.min_tags, source.max_tags),
        get_settings(),
    )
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
                source,
                vocabulary,
                embedder,
                model,
                version.pk if version else 0,
                calibrated,
                outdated,
                may_apply,
            )
            _predictors[source.name] = key, predictor
    return predictor


def is_calibrated(embedder: Embedder, labelled: int) -> bool:
    """Whether confidences mean enough for a tag to be applied."""
    return embedder.encoder.calibrated or labelled >= LABELS_THAT_CALIBRATE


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
