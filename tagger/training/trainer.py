"""Fit a model, and put it live if it holds up."""

from __future__ import annotations

import logging
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from more_itertools import consume
from numpy.typing import NDArray

from tagger.batching import Progress, ProgressCounter
from tagger.conf import get_settings
from tagger.embeddings.embedder import text_handling
from tagger.embeddings.loading import EncoderConfig, configured_encoder
from tagger.embeddings.store import dump_arrays
from tagger.ledger.questions import question_keys
from tagger.ledger.vocabulary import get_vocabulary
from tagger.ml import scoring
from tagger.ml.encoders.base import Vectors
from tagger.models import Advice, Assignment, Decision, ModelVersion
from tagger.queue import outbox
from tagger.sources import Source, SourceRef, get_source
from tagger.tagging.predictor import configured_embedder, load_model, scoring_tags
from tagger.training import dataset, site_encoders, versions
from tagger.training.dataset import Dataset

logger = logging.getLogger(__name__)

GROWTH_THAT_RETRAINS = 1.5
# Past the size of the sample, more questions teach nothing new.
MOST_COUNTED = 2 * scoring.MAX_UNLABELLED
WAIT_FOR_MORE_TAGS = timedelta(minutes=10)
FEWEST_HELD_OUT, MOST_HELD_OUT = 8, 1_000
# A fit on half of a site's first few labels says little about a fit on all of them.
FEWEST_TO_COMPARE = 50
# Allowed rises in loss. Sites drift, so a good model may fit the older labels somewhat worse.
TOLERANCE_ON_NEW_LABELS, TOLERANCE_ON_OLD_LABELS = 1.05, 1.25
SHARE_THAT_CAN_HARM = 0.1
BOILERPLATE_SAMPLE = 3_000
FEWEST_NEW_ANSWERS, NOTABLE_CHANGE_OF_TRUST = 5, 0.25


def training_due(source: Source, *, patient: bool = False) -> str:
    """The reason to train now, or an empty string. `patient`: new tags, which work at once, may gather."""
    live, latest = ModelVersion.objects.live(source), ModelVersion.objects.of(source).first()
    if live is None or latest is None or live.format != scoring.MODEL_VERSION:
        return "there is no model yet"
    if is_pinned(live):
        return ""
    if EncoderConfig.of(live.encoder) != configured_encoder(source) or not _is_usable(live):
        return "the encoder has changed"
    waiting = patient and timezone.now() - latest.created_at < WAIT_FOR_MORE_TAGS
    if not waiting and get_vocabulary(source).newest_id > latest.newest_tag:
        return "there are new tags"
    grown = GROWTH_THAT_RETRAINS * latest.questions
    if grown < MOST_COUNTED and _question_count(source) > grown:
        return "the site has grown"
    if latest.answers and latest.advisor != get_settings().advisor_name:
        return "the advisor has changed"
    answers = Advice.objects.answered(source).filter(asked_at__gt=latest.created_at)
    if answers[max(FEWEST_NEW_ANSWERS, latest.answers // 4) - 1 :].exists():
        return "the advisor has answered"
    # A large site's model moves little with each decision, and costs more to fit.
    enough = max(get_settings().RETRAIN_AFTER, latest.labelled // 100)
    if _undone_since(source, latest)[:enough].count() >= (enough if waiting else 1):
        return "decisions have been undone"
    decided = Assignment.objects.using(source.db).filter(source=source.name, decided_at__gt=latest.created_at)
    return "there are new decisions" if decided[:enough].count() >= enough else ""


def is_pinned(live: ModelVersion | None) -> bool:
    """A person's choice ends by itself only where an upgrade can no longer use that version."""
    return live is not None and live.pinned and _is_usable(live)


def _is_usable(version: ModelVersion) -> bool:
    reads_alike = version.encoder.identity.endswith(text_handling(version.encoder.language))
    return reads_alike and version.format == scoring.MODEL_VERSION


def _undone_since(source: Source, version: ModelVersion) -> QuerySet[Decision]:
    """The decisions that the version learnt from, and that no longer stand."""
    return Decision.objects.using(source.db).filter(
        question__source=source.name, decided_at__lte=version.created_at, undone_at__gt=version.created_at
    )


def train(
    source: SourceRef = None, *, everything: bool = False, progress: Progress | None = None
) -> ModelVersion:
    """Fit on people's labels, however few. With `everything`, embed all other questions too."""
    source, began = get_source(source), timezone.now()
    live = ModelVersion.objects.live(source)
    refitted = site_encoders.refit(source, live)
    embedder = refitted or configured_embedder(source, live, persist=True)
    switching = live is not None and live.encoder_id != embedder.record_id
    dataset.catch_up(source, question_keys(source) if everything else None)
    started, vocabulary = timezone.now(), get_vocabulary(source)

    labelled_keys, sample_keys = dataset.labelled_keys(source), dataset.unlabelled_keys(source)
    used = {*labelled_keys, *sample_keys}
    other_keys = [key for key in question_keys(source) if key not in used] if everything or switching else []
    examined = [*labelled_keys[-BOILERPLATE_SAMPLE:], *sample_keys[:BOILERPLATE_SAMPLE]]
    embedder = dataset.learn_boilerplate(source, embedder, examined)
    tick = ProgressCounter(progress, len(used) + len(other_keys))
    tick(0)
    labelled = dataset.read_labelled(
        source, vocabulary, dataset.read_vectors(source, embedder, labelled_keys, tick)
    )
    unlabelled = dataset.read_unlabelled(dataset.read_vectors(source, embedder, sample_keys, tick))
    # The other vectors come first while the old model serves, and last if an upgrade has ended that.
    others = dataset.read_vectors(source, embedder, other_keys, tick)
    if live is None or _is_usable(live):
        consume(others)
    tags = scoring_tags(vocabulary.tags)
    answers, vectors = dataset.answers_by_key(source), embedder.embed_phrases(scoring.all_phrases(tags))
    advised = dataset.read_advised(source, embedder, vocabulary, labelled.keys, answers)
    trainer = Trainer(tags, vectors, labelled, unlabelled, embedder.language, advised)
    if live is None or switching or live.format != scoring.MODEL_VERSION:
        holds_up, verdict = True, "The first model for this encoder."
    else:
        is_outdated = _undone_since(source, live).exists()
        holds_up, verdict = trainer.challenge(None if is_outdated else load_model(live), live.created_at)
    model = trainer.fit(np.arange(len(labelled.keys)))
    arrays = dump_arrays(model.to_arrays())

    with transaction.atomic(using=source.db):
        versions.lock(source)
        if pinned := is_pinned(ModelVersion.objects.live(source)):
            verdict += " A person's choice of version was in force."
        version = ModelVersion.objects.using(source.db).create(
            source=source.name,
            encoder_id=embedder.record_id or 0,
            arrays=arrays,
            format=scoring.MODEL_VERSION,
            thresholds=[model.thresholds.precisions.tolist(), model.thresholds.suggest_at],
            verdict=verdict,
            questions=_question_count(source),
            labelled=len(labelled.keys),
            newest_tag=vocabulary.newest_id,
            advisor=get_settings().advisor_name,
            answers=len(answers),
            trust=_in_figures(model.trust) if answers else None,
            created_at=started,
        )
        if holds_up and not pinned:
            versions.put_live(source, version.pk)
            _reweigh_answers(source, live, model.trust)
        versions.prune(source)
    consume(others)
    if refitted and not pinned:
        site_encoders.retag_unread(source)
    version = ModelVersion.objects.of(source).get(pk=version.pk)
    details = (
        source.name,
        version.live,
        version.labelled,
        version.answers,
        (timezone.now() - began).total_seconds(),
    )
    logger.info(
        "Trained version %d: source=%s live=%s labelled=%d answers=%d seconds=%.1f", version.pk, *details
    )
    return version


def _in_figures(trust: scoring.Trust) -> dict[str, float | None]:
    agreement = round(trust.agreement, 3) if trust.checked else None
    return {
        "trust": round(trust.level, 2),
        "agreement": agreement,
        "checked": trust.checked,
        "taught": trust.taught,
    }


def _reweigh_answers(source: Source, old: ModelVersion | None, trust: scoring.Trust) -> None:
    """Where the advisor proves much better or worse than was thought, tag again the saves that it changed."""
    measured = old.trust if old and old.advisor == get_settings().advisor_name else None
    if (
        abs(trust.level - (measured["trust"] if measured else scoring.Trust().level))
        >= NOTABLE_CHANGE_OF_TRUST
    ):
        saved = Advice.objects.answered(source).filter(on_save=True)
        outbox.enqueue([source], saved.values_list("key", flat=True), background=True, rescore=True)


class Trainer(NamedTuple):
    tags: list[scoring.Tag]
    tag_vectors: dict[str, Vectors]
    labelled: Dataset
    unlabelled: scoring.Questions
    language: str
    advised: scoring.Advised

    def fit(self, rows: NDArray[np.intp]) -> scoring.Model:
        questions, labels = self.labelled.questions[rows], self.labelled.labels[rows]
        arguments = self.tags, self.tag_vectors, questions, labels, self.unlabelled
        return scoring.add_advisor(
            scoring.fit(*arguments, self.language), *arguments, self.advised.among(rows)
        )

    def loss(self, model: scoring.Model, rows: NDArray[np.intp]) -> float:
        scores = scoring.Scorer(model, self.tags, self.tag_vectors).score(self.labelled.questions[rows])
        return scoring.held_out_loss(scores, self.labelled.labels[rows])

    def challenge(self, live: scoring.Model | None, trained_at: datetime) -> tuple[bool, str]:
        """Whether learning from the new labels holds up, on labels that neither side has seen.

        A live model that learnt from undone decisions is None, and a fit on the rest stands in for it.
        """
        is_new = np.array([when > trained_at for when in self.labelled.labelled_at], dtype=bool)
        new, old = np.flatnonzero(is_new), np.flatnonzero(~is_new)
        held_new, held_old = new[::2][-MOST_HELD_OUT:], old[::5][-MOST_HELD_OUT:]
        if len(held_new) < FEWEST_HELD_OUT or len(is_new) < FEWEST_TO_COMPARE:
            return True, "Too few new labels for a comparison."
        if len(new) < SHARE_THAT_CAN_HARM * len(old) or len(held_old) < FEWEST_HELD_OUT:
            held_old = held_old[:0]
        candidate = self.fit(np.setdiff1d(np.arange(len(is_new)), [*held_new, *held_old]))
        ours, theirs = self.loss(candidate, held_new), self.loss(live or self.fit(old), held_new)
        holds_up = ours <= TOLERANCE_ON_NEW_LABELS * theirs
        verdict = (
            f"Loss {ours:.3f} against the live model's {theirs:.3f} on {len(held_new)} held-out new questions"
        )
        if len(held_old):
            # Wrong labels agree with one another, so the older ones get a say. The live model has seen
            # those, and a fit without the new labels stands in for it.
            ours, theirs = (
                self.loss(candidate, held_old),
                self.loss(self.fit(np.setdiff1d(old, held_old)), held_old),
            )
            holds_up = holds_up and ours <= TOLERANCE_ON_OLD_LABELS * theirs
            verdict += f", and {ours:.3f} against {theirs:.3f} on {len(held_old)} older ones"
        return holds_up, f"{verdict}."


def _question_count(source: Source) -> int:
    return source.questions().order_by()[:MOST_COUNTED].count()
