"""Fit an encoder on a source's own questions, and keep it in the database."""

from __future__ import annotations

from datetime import timedelta

from django.utils import timezone
from more_itertools import chunked

from tagger.batching import QUESTIONS_PER_STEP
from tagger.embeddings.embedder import Embedder
from tagger.embeddings.loading import EncoderConfig, configured_encoder, load_encoder
from tagger.embeddings.store import dump_arrays
from tagger.ml.encoders.trained import MAX_QUESTIONS, TRAINED, TrainedEncoder
from tagger.ml.text.questions import own_text
from tagger.models import EncoderRecord, ModelVersion, OutboxEntry, QuestionRecord
from tagger.queue import outbox
from tagger.sources import Source, read_texts

GROWTH_THAT_REFITS = 1.25
#: A large site no longer grows by that much, but its words change.
AGE_THAT_REFITS = timedelta(days=90)


def refit(source: Source, live: ModelVersion | None) -> Embedder | None:
    """A newly fitted encoder, where the source uses such a one and has none or has outgrown it."""
    config = configured_encoder(source)
    if config.kind not in TRAINED:
        return None
    newest = list(source.questions().order_by("-pk").values_list("pk", flat=True)[:MAX_QUESTIONS])
    if live and _still_serves(source, live.encoder, config, len(newest)):
        return None
    texts = [
        own_text(text.title, text.body, config.language).joined
        for part in chunked(map(str, newest), QUESTIONS_PER_STEP)
        for _, text in sorted(read_texts(source, part).found.items())
    ]
    encoder = TRAINED[config.kind].fit(texts, config.language, config.model)
    embedder = Embedder.open(source.db, encoder, config, persist=True)
    records = EncoderRecord.objects.using(source.db).filter(pk=embedder.record_id or 0)
    records.update(arrays=dump_arrays(encoder.arrays), created_at=timezone.now())
    return embedder


def retag_unread(source: Source) -> None:
    """Once a refitted encoder is live, queue what the last one couldn't read, or may be reading now."""
    queued = set(OutboxEntry.objects.of(source).values_list("key", flat=True))
    unread = (
        QuestionRecord.objects.of(source)
        .filter(problem=QuestionRecord.Problem.UNREADABLE)
        .values_list("key", flat=True)
    )
    outbox.enqueue([source], queued.union(unread), background=True, rescore=True)


def _still_serves(source: Source, record: EncoderRecord, config: EncoderConfig, questions: int) -> bool:
    if EncoderConfig.of(record) != config or record.created_at < timezone.now() - AGE_THAT_REFITS:
        return False
    encoder = load_encoder(source, config, record.revision)
    assert isinstance(encoder, TrainedEncoder)
    return (
        record.identity.startswith(encoder.identity) and questions <= GROWTH_THAT_REFITS * encoder.questions
    )
