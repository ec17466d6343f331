"""Train a source's next model, and put it live if it holds up."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from datetime import datetime
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from django.db import transaction
from django.utils import timezone
from more_itertools import consume

from tagger.batching import Progress, ProgressCounter
from tagger.conf import get_settings
from tagger.embeddings.embedder import Embedder, as_questions
from tagger.embeddings.loading import HOST, EncoderConfig, configured_encoder
from tagger.embeddings.store import Embedding, dump_arrays
from tagger.ledger.questions import question_keys
from tagger.ledger.rules import APPLIED
from tagger.ledger.vocabulary import Vocabulary, get_vocabulary
from tagger.ml import scoring
from tagger.models import Advice, ModelVersion
from tagger.queue import outbox
from tagger.sources import Source, SourceRef, get_source
from tagger.tagging.predictor import (
    Predictor,
    configured_embedder,
    is_calibrated,
    load_model,
    scoring_tags,
    serving_embedder,
)
from tagger.training import dataset, site_encoders, versions
from tagger.training.fitting import FEWEST_TO_COMPARE, Trainer
from tagger.training.schedule import is_pinned, is_switch_due, is_usable, question_count, undone_since

logger = logging.getLogger(__name__)

BOILERPLATE_SAMPLE, FORECAST_SAMPLE = 3_000, 500
NOTABLE_CHANGE_OF_TRUST = 0.2


class _Inputs(NamedTuple):
    read_at: datetime
    embedder: Embedder
    vocabulary: Vocabulary
    trainer: Trainer
    #: Of the unlabelled questions, by key.
    sample: dict[str, Embedding]
    answers: int
    #: Embeds the questions that the model does not need, as it is read.
    others: Iterator[object]


def train(
    source: SourceRef = None, *, everything: bool = False, progress: Progress | None = None
) -> ModelVersion:
    """Fit on people's labels, however few. With `everything`, embed all other questions too."""
    source, began = get_source(source), timezone.now()
    live = ModelVersion.objects.live(source)
    is_other = live is not None and EncoderConfig.of(live.encoder) != configured_encoder(source)
    if live and is_other and is_usable(live) and not is_switch_due(source, live):
        refitted, embedder = None, serving_embedder(source, live, persist=True)
    else:
        refitted = site_encoders.refit(source, live)
        embedder = refitted or configured_embedder(source, live, persist=True)
    is_switching = live is not None and live.encoder_id != embedder.record_id

    dataset.catch_up(source, question_keys(source) if everything else None)
    inputs = _read(source, embedder, everything or is_switching, progress)
    # The other vectors come first while the old model serves, and last if an upgrade has ended that.
    if live is None or is_usable(live):
        consume(inputs.others)
    if live and is_switching and is_other:
        holds_up, verdict = _challenge_encoder(source, live, inputs.trainer)
    else:
        holds_up, verdict = _challenge(source, None if is_switching else live, inputs.trainer)
    model = inputs.trainer.fit(np.arange(len(inputs.trainer.labelled.keys)))
    version = _publish(source, _as_version(source, model, inputs, verdict), holds_up=holds_up)
    if version.live:
        _reweigh_answers(source, live, model.trust)
        versions.retag_awaiting(source)
        if refitted:
            site_encoders.retag_unread(source)
    consume(inputs.others)

    seconds = (timezone.now() - began).total_seconds()
    details = version.pk, source.name, version.live, version.labelled, version.answers, seconds
    logger.info("Trained version %d: source=%s live=%s labelled=%d answers=%d seconds=%.1f", *details)
    return version


def _read(source: Source, embedder: Embedder, embeds_all: bool, progress: Progress | None) -> _Inputs:
    read_at, vocabulary = timezone.now(), get_vocabulary(source)
    labelled_keys, sample_keys = dataset.labelled_keys(source), dataset.unlabelled_keys(source)
    used = {*labelled_keys, *sample_keys}
    other_keys = [key for key in question_keys(source) if key not in used] if embeds_all else []
    examined = [*labelled_keys[-BOILERPLATE_SAMPLE:], *sample_keys[:BOILERPLATE_SAMPLE]]
    embedder = dataset.learn_boilerplate(source, embedder, examined)
    tick = ProgressCounter(progress, len(used) + len(other_keys))
    tick(0)

    def read(keys: list[str]) -> Iterator[tuple[str, Embedding]]:
        return dataset.read_vectors(source, embedder, keys, tick)

    labelled = dataset.read_labelled(source, vocabulary, read(labelled_keys))
    sample = {key: embedding for key, embedding in read(sample_keys) if embedding.readable}
    tags, answers = scoring_tags(vocabulary.tags), dataset.answers_by_key(source)
    trainer = Trainer(
        tags=tags,
        tag_vectors=embedder.embed_phrases(scoring.all_phrases(tags)),
        labelled=labelled,
        unlabelled=as_questions(list(sample.values())),
        language=embedder.language,
        advised=dataset.read_advised(source, embedder, vocabulary, labelled.keys, answers),
    )
    return _Inputs(read_at, embedder, vocabulary, trainer, sample, len(answers), read(other_keys))


def _challenge(source: Source, live: ModelVersion | None, trainer: Trainer) -> tuple[bool, str]:
    if live is None or live.format != scoring.MODEL_VERSION:
        return True, "The first model for this encoder."
    is_outdated = undone_since(source, live).exists()
    return trainer.challenge(None if is_outdated else load_model(live), live.created_at)


def _challenge_encoder(source: Source, live: ModelVersion, trainer: Trainer) -> tuple[bool, str]:
    """A change of the site's languages or its own vectors leaves no choice, so only ENCODER is compared."""
    is_chosen = get_settings().ENCODER and not (source.vector_field or live.encoder.model.startswith(HOST))
    if is_chosen and is_usable(live) and len(trainer.labelled.keys) >= FEWEST_TO_COMPARE:
        old = serving_embedder(source, live, persist=True)
        if old.record_id == live.encoder_id:
            return trainer.challenge_encoder(_read(source, old, False, None).trainer)
    return True, "The first model for this encoder."


def _as_version(source: Source, model: scoring.Model, inputs: _Inputs, verdict: str) -> ModelVersion:
    return ModelVersion(
        source=source.name,
        encoder_id=inputs.embedder.record_id or 0,
        arrays=dump_arrays(model.to_arrays()),
        format=scoring.MODEL_VERSION,
        precisions=model.precision.precisions.tolist(),
        gives_one_tag=model.gives_one_tag,
        forecast=_forecast(source, model, inputs),
        verdict=verdict,
        questions=question_count(source),
        labelled=len(inputs.trainer.labelled.keys),
        newest_tag=inputs.vocabulary.newest_id,
        advisor=get_settings().advisor_name,
        answers=inputs.answers,
        trust=_in_figures(model.trust) if inputs.answers else None,
        created_at=inputs.read_at,
    )


def _forecast(source: Source, model: scoring.Model, inputs: _Inputs) -> dict[str, Any]:
    calibrated = is_calibrated(inputs.embedder, len(inputs.trainer.labelled.keys))
    predictor = Predictor(source, inputs.vocabulary, inputs.embedder, model, 0, calibrated)
    keys = list(inputs.sample)[:FORECAST_SAMPLE]
    predictions = predictor.predict([inputs.sample[key] for key in keys])
    tagged = [any(score.state == APPLIED for score in predictor.decide(each)) for each in predictions]
    return {
        "unlabelled": dataset.count_unlabelled(source),
        "size": len(keys),
        "keys": [*compress(keys, tagged)],
    }


def _publish(source: Source, version: ModelVersion, *, holds_up: bool) -> ModelVersion:
    with transaction.atomic(using=source.db):
        versions.lock(source)
        if pinned := is_pinned(ModelVersion.objects.live(source)):
            version.verdict += " A person's choice of version was in force."
        version.save(using=source.db)
        if holds_up and not pinned:
            versions.put_live(source, version.pk)
        versions.prune(source)
        return ModelVersion.objects.of(source).get(pk=version.pk)


def _in_figures(trust: scoring.Trust) -> dict[str, float | None]:
    agreement = round(trust.agreement, 3) if trust.checked else None
    return {
        "trust": round(trust.level * trust.reach, 2),
        "agreement": agreement,
        "checked": trust.checked,
        "taught": trust.taught,
    }


def _reweigh_answers(source: Source, old: ModelVersion | None, trust: scoring.Trust) -> None:
    """Where the advisor proves much better or worse than was thought, tag again the saves that it changed."""
    measured = old.trust if old and old.advisor == get_settings().advisor_name else None
    before = (measured or _in_figures(scoring.Trust()))["trust"] or 0
    if abs(trust.level * trust.reach - before) >= NOTABLE_CHANGE_OF_TRUST:
        saved = Advice.objects.answered(source).filter(on_save=True)
        outbox.enqueue([source], saved.values_list("key", flat=True), background=True, rescore=True)
