"""A source's live encoder, model and vocabulary, and the verdicts that they give."""

from __future__ import annotations

import logging
import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger import scoring
from tagger.conf import AUTOMATIC, get_settings
from tagger.encoders import EncoderError, NotCompiled
from tagger.encoders.base import Vectors
from tagger.models import Item, ModelVersion, TagProfile
from tagger.models.store import Reading, load_arrays
from tagger.pipeline.catalog import Catalog, Tag, get_catalog
from tagger.pipeline.encoding.embedding import Embedder, as_questions, identity_of
from tagger.pipeline.encoding.encoders import Recipe, configured_recipe, load_encoder, unload_all_but
from tagger.pipeline.encoding.remote import RemoteEncoder
from tagger.pipeline.learning.versions import live_version
from tagger.pipeline.rules import APPLIED, NONE, SUGGESTED
from tagger.sources import Source

logger = logging.getLogger(__name__)

LABELS_THAT_CALIBRATE = 100
_STATES = np.array([NONE, SUGGESTED, APPLIED], dtype=object)


class Rating(NamedTuple):
    tag: Tag
    #: What the machine would do by itself: none, suggested or applied.
    state: str
    #: Confidence, similarity confidence, cosine, word share and neighbour vote.
    figures: Sequence[float]


class Verdict(NamedTuple):
    #: Best first.
    ratings: list[Rating]
    problem: str = ""
    priority: float = 0


def scoring_tags(tags: Sequence[Tag]) -> list[scoring.Tag]:
    return [scoring.Tag(t.key, t.name, t.description, t.keywords, t.negative_keywords) for t in tags]


def thresholds(tag: Tag | TagProfile) -> tuple[float, float]:
    """The confidences at which the tag is suggested and applied."""
    options = get_settings()
    apply = tag.apply_threshold or options.APPLY_THRESHOLD or scoring.APPLY_THRESHOLD
    suggest = tag.suggest_threshold or min(options.SUGGEST_THRESHOLD or scoring.SUGGEST_THRESHOLD, apply)
    return suggest, max(suggest, apply)


class _PhrasesOnDemand(dict[str, Vectors]):
    """The model holds what it needs of the tags that it was fitted on, so usually nothing is read."""

    def __init__(self, embedder: Embedder, tags: Sequence[scoring.Tag]) -> None:
        self._embedder, self._tags = embedder, tags

    def __missing__(self, phrase: str) -> Vectors:
        self.update(self._embedder.phrases([phrase, *scoring.all_phrases(self._tags)], keep=False))
        return self[phrase]


@dataclass(frozen=True, eq=False)
class Engine:
    """`dataclasses.replace(engine, catalog=...)` previews another vocabulary."""

    source: Source
    catalog: Catalog
    embedder: Embedder
    model: scoring.Model
    #: 0 before the first training.
    version: int
    may_apply: bool

    @cached_property
    def tags(self) -> list[Tag]:
        return [tag for tag in self.catalog.tags if tag.mode != TagProfile.Mode.OFF]

    @cached_property
    def scorer(self) -> scoring.Scorer:
        tags = scoring_tags(self.tags)
        return scoring.Scorer(self.model, tags, _PhrasesOnDemand(self.embedder, tags))

    def judge(
        self, readings: Sequence[Reading], *, only: Collection[str] | None = None, top: int = 0
    ) -> list[Verdict]:
        """Rate the tags that reach a threshold, and the `top` best in any case. `only` holds tag keys."""
        verdicts = [Verdict([], _problem(reading)) for reading in readings]
        rows = [row for row, reading in enumerate(readings) if reading.vector]
        chosen = None if only is None else [i for i, tag in enumerate(self.tags) if tag.key in only]
        if not rows or not self.tags or chosen == []:
            return verdicts
        scores = self.scorer.score(as_questions([readings[row] for row in rows]), chosen)
        readable = np.array([readings[row].readable for row in rows])
        confidence, level = self._decide(scores, readable)
        shown = np.nonzero((level > 0) | (np.arange(level.shape[1]) < top))
        evidence = (scores.similarity_confidence, scores.cosine, scores.word_share, scores.neighbour_vote)
        figures = (
            np.column_stack([column[shown] for column in (confidence, *evidence)]).astype(float).round(4)
        )
        priorities = (scoring.teaching_value(scores) * readable).astype(float).round(3).tolist()
        for row, priority in zip(rows, priorities, strict=True):
            verdicts[row] = Verdict([], verdicts[row].problem, priority)
        tags = self.tags
        columns = (shown[0], scores.tags[shown], _STATES[level[shown]], figures)
        for row, tag, state, numbers in zip(*(column.tolist() for column in columns), strict=True):
            verdicts[rows[row]].ratings.append(Rating(tags[tag], state, numbers))
        for row in np.flatnonzero(~readable).tolist():
            verdicts[rows[row]].ratings.sort(key=lambda rating: -rating.figures[0])
        return verdicts

    def _decide(
        self, scores: scoring.Scores, readable: NDArray[np.bool_]
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each pair's confidence, and how many of its two thresholds that reaches."""
        suggest_at, apply_at, automatic = (column[scores.tags] for column in self._thresholds)
        confidence = scores.confidence.astype(float).round(4)
        if not readable.all():
            # The encoder's word counts for nothing here. A tag that is named outright may be suggested.
            ceiling = np.where(scores.word_share >= 1, apply_at, suggest_at) - 0.01
            confidence = np.where(readable[:, None], confidence, np.minimum(confidence, ceiling))
        return confidence, (confidence >= suggest_at).astype(np.int8) + ((confidence >= apply_at) & automatic)

    @cached_property
    def _thresholds(self) -> tuple[NDArray[Any], ...]:
        suggest_at, apply_at = np.array([thresholds(tag) for tag in self.tags]).T
        automatic = [
            self.may_apply and t.mode == TagProfile.Mode.AUTOMATIC and not t.paused for t in self.tags
        ]
        return suggest_at, apply_at, np.array(automatic)


def _problem(reading: Reading) -> str:
    return (
        "" if reading.readable else (Item.Problem.UNREADABLE if reading.vector else Item.Problem.EMPTY).value
    )


_engines: dict[str, tuple[tuple[Any, ...], Engine]] = {}
_building = threading.RLock()


def get_engine(source: Source, *, keep: bool = True, wait: bool = True) -> Engine:
    """Without `keep` nothing is stored. Without `wait` a worker encodes, unless the model is ready here."""
    catalog = get_catalog(source, store=keep)
    version = live_version(source)
    embedder = serving_embedder(source, version, keep=keep, wait=wait)
    if version and (version.encoder_id, version.format) != (embedder.record_id, scoring.MODEL_VERSION):
        version = None
    calibrated = embedder.encoder.calibrated or (
        version is not None and version.labelled >= LABELS_THAT_CALIBRATE
    )
    may_apply = calibrated and source.effective_mode == AUTOMATIC
    # Ids restart with a test's database, so the time and the encoder's identity are part of the key.
    model_key = (version.pk, version.created_at) if version else (embedder.encoder.identity, catalog)
    key = (model_key, catalog, embedder.record_id, type(embedder.encoder), may_apply, get_settings())
    with _building:
        old_key, engine = _engines.get(source.name, ((None,), None))
        if engine is None or old_key != key:
            if engine is not None and old_key[0] == model_key:
                model = engine.model
            elif version:
                model = load_model(version)
            else:
                model = _untrained(catalog, embedder, keep)
            if engine is not None and engine.embedder.record_id != embedder.record_id:
                unload_all_but(embedder.encoder)
            engine = Engine(source, catalog, embedder, model, version.pk if version else 0, may_apply)
            _engines[source.name] = key, engine
    return engine


def serving_embedder(
    source: Source, version: ModelVersion | None, *, keep: bool, wait: bool = True
) -> Embedder:
    """The live version's encoder, which serves on while its successor is prepared."""
    recipe = configured_recipe(source)
    if version is not None:
        record = version.encoder
        try:
            encoder = load_encoder(source, Recipe.of(record), record.revision or None, wait=wait)
        except NotCompiled:
            return Embedder(source.db, RemoteEncoder(source), record.language, record.pk)
        except EncoderError:
            if Recipe.of(record) == recipe:
                raise
            logger.exception("The previous encoder is gone, so the new one serves before it is trained.")
        else:
            if identity_of(encoder, record.language) == record.identity:
                return Embedder(source.db, encoder, record.language, record.pk)
    return configured_embedder(source, version, keep=keep, wait=wait)


def configured_embedder(
    source: Source, version: ModelVersion | None, *, keep: bool, wait: bool = True
) -> Embedder:
    recipe = configured_recipe(source)
    # Keeping the revision in use stops two machines that downloaded on different days from disagreeing.
    revision = version.encoder.revision if version and version.encoder.model == recipe.model else None
    try:
        encoder = load_encoder(source, recipe, revision or None, wait=wait)
    except NotCompiled:
        return Embedder(source.db, RemoteEncoder(source), recipe.language, None)
    return Embedder.open(source.db, encoder, recipe, keep=keep)


def load_model(version: ModelVersion) -> scoring.Model:
    stored = ModelVersion.objects.using(version._state.db).values_list("arrays", flat=True)
    return scoring.Model.from_arrays(load_arrays(stored.get(pk=version.pk)))


def _untrained(catalog: Catalog, embedder: Embedder, keep: bool) -> scoring.Model:
    tags = scoring_tags(catalog.tags)
    vectors = embedder.phrases(scoring.all_phrases(tags), keep=keep)
    nothing = as_questions([])
    return scoring.fit(tags, vectors, nothing, scoring.Labels.empty(len(tags)), nothing, embedder.language)
