"""Delete what nothing needs any more."""

from __future__ import annotations

from datetime import timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone

from tagger import scoring
from tagger.conf import get_settings
from tagger.models import EncoderRecord, EncodingRequest, Item, QuestionVector, Reservation, Run, TagVector
from tagger.models.sql import array, execute, subquery
from tagger.models.tags import DELETED_KEY
from tagger.pipeline.bulk import runs
from tagger.pipeline.catalog import get_catalog, profiles_of
from tagger.pipeline.decisions import decisions_of
from tagger.pipeline.encoding.encoders import Recipe, configured_recipe
from tagger.pipeline.engine import scoring_tags
from tagger.pipeline.items import forget_deleted
from tagger.pipeline.moderation import indexing
from tagger.pipeline.slices import slices
from tagger.sources import Source, all_sources
from tagger.sources.texts import digest_of

# A vector is stored a moment before its question points to it, or by a dry run long before.
UNUSED_VECTOR_AGE = timedelta(days=1)


def tidy(source: Source) -> None:
    now = timezone.now()
    expiry = now - timedelta(days=get_settings().RETENTION_DAYS)
    decisions_of(source).filter(decided_at__lt=expiry).delete()
    old_runs = runs.runs_of(source).filter(created_at__lt=expiry).exclude(status__in=Run.ACTIVE)
    old_runs.exclude(undone_by__status__in=Run.ACTIVE).delete()
    EncodingRequest.objects.using(source.db).filter(created_at__lt=now - timedelta(minutes=1)).delete()
    Reservation.objects.using(source.db).filter(until__lt=now).delete()
    _forget_deleted_questions(source)
    _forget_deleted_tags(source)
    drop_old_encoders(source.db)
    unused = QuestionVector.objects.using(source.db).filter(created_at__lt=now - UNUSED_VECTOR_AGE)
    unused.filter(~Exists(Item.objects.filter(digest=OuterRef("digest")))).delete()
    _drop_old_phrases(source.db)
    indexing.request_if_due(source)


def drop_old_encoders(db: str) -> None:
    """With their vectors and model versions, once no source uses them or is about to."""
    wanted = {configured_recipe(source) for source in all_sources() if source.db == db}
    records = EncoderRecord.objects.using(db).defer("arrays")
    newest = {Recipe.of(record): record.pk for record in records.order_by("pk")}
    for record in records.exclude(versions__live=True):
        if Recipe.of(record) not in wanted or record.pk != newest[Recipe.of(record)]:
            record.delete(using=db)


def _forget_deleted_questions(source: Source) -> None:
    pks, params = subquery(source.model._base_manager.order_by().values("pk"), source.db)
    orphans = execute(
        source.db,
        f"SELECT key FROM tagger_item WHERE source = %s"
        f" AND NOT EXISTS (SELECT FROM ({pks}) AS question (pk) WHERE pk::text = key)",
        [source.name, *params],
    )
    for part in slices(orphans, 1_000):
        forget_deleted(source, [key for (key,) in part])


def _forget_deleted_tags(source: Source) -> None:
    outside = list(
        profiles_of(source)
        .exclude(pk__in=get_catalog(source).by_id)
        .exclude(key__startswith=DELETED_KEY)
        .values_list("key", flat=True)
    )
    rows = source.relation.tag_model._base_manager.using(source.db).filter(pk__in=source.tag_pks(outside))
    profiles_of(source).filter(
        key__in=set(outside) - set(map(str, rows.values_list("pk", flat=True)))
    ).delete()


def _drop_old_phrases(db: str) -> None:
    tags = [tag for source in all_sources() if source.db == db for tag in get_catalog(source).tags]
    digests = map(digest_of, scoring.all_phrases(scoring_tags(tags)))
    execute(db, f"DELETE FROM {TagVector._meta.db_table} WHERE digest <> ALL(%s::bigint[])", [array(digests)])
