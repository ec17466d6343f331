"""Fit an encoder on a source's own questions, and keep it in the database."""

from __future__ import annotations

from datetime import timedelta

from django.utils import timezone

from tagger.encoders.trained import MAX_QUESTIONS, TRAINED, TrainedEncoder
from tagger.models import EncoderRecord, Item, ModelVersion
from tagger.models.store import dump_arrays
from tagger.pipeline.encoding.embedding import Embedder, cleaned
from tagger.pipeline.encoding.encoders import Recipe, configured_recipe, load_encoder
from tagger.pipeline.items import items_of
from tagger.pipeline.queue import outbox
from tagger.pipeline.slices import slices
from tagger.sources import Source, read_texts

GROWTH_THAT_REFITS = 1.25
#: A large site no longer grows by that much, but its words change.
AGE_THAT_REFITS = timedelta(days=90)
QUESTIONS_PER_STEP = 500


def refit(source: Source, live: ModelVersion | None) -> Embedder | None:
    """A newly fitted encoder, where the source uses such a one and has none or has outgrown it."""
    recipe = configured_recipe(source)
    if recipe.kind not in TRAINED:
        return None
    newest = list(source.questions().order_by("-pk").values_list("pk", flat=True)[:MAX_QUESTIONS])
    if live and _still_serves(source, live.encoder, recipe, len(newest)):
        return None
    texts = [
        "\n".join(cleaned(text))
        for part in slices(map(str, newest), QUESTIONS_PER_STEP)
        for _, text in sorted(read_texts(source, part).found.items())
    ]
    encoder = TRAINED[recipe.kind].fit(texts, recipe.language, recipe.model)
    embedder = Embedder.open(source.db, encoder, recipe, keep=True)
    records = EncoderRecord.objects.using(source.db).filter(pk=embedder.record_id or 0)
    records.update(arrays=dump_arrays(encoder.arrays), created_at=timezone.now())
    return embedder


def retag_unread(source: Source) -> None:
    """Once a refitted encoder is live, queue what the last one couldn't read, or may be reading now."""
    queued = set(outbox.entries_of(source).values_list("key", flat=True))
    unread = items_of(source).filter(problem=Item.Problem.UNREADABLE).values_list("key", flat=True)
    outbox.enqueue([source], queued.union(unread), background=True, rescore=True)


def _still_serves(source: Source, record: EncoderRecord, recipe: Recipe, questions: int) -> bool:
    if Recipe.of(record) != recipe or record.created_at < timezone.now() - AGE_THAT_REFITS:
        return False
    encoder = load_encoder(source, recipe, record.revision)
    assert isinstance(encoder, TrainedEncoder)
    return (
        record.identity.startswith(encoder.identity) and questions <= GROWTH_THAT_REFITS * encoder.questions
    )
