"""The jobs that the sweep asks for by itself: training, and deleting what nothing needs any more."""

from __future__ import annotations

from datetime import timedelta

from django.db.models import Exists, OuterRef, TextField
from django.db.models.functions import Cast
from django.utils import timezone
from more_itertools import chunked

from tagger.advisor import saves
from tagger.batching import QUESTIONS_PER_STEP
from tagger.conf import get_settings
from tagger.embeddings import index
from tagger.embeddings.loading import EncoderConfig, configured_encoder
from tagger.ledger.ledger import open_ledger
from tagger.ledger.questions import forget_deleted
from tagger.ledger.vocabulary import get_vocabulary
from tagger.ml import scoring
from tagger.ml.structure import IMPLIED
from tagger.models import (
    Assignment,
    Decision,
    EncoderRecord,
    EncodingRequest,
    QuestionRecord,
    QuestionVector,
    Reservation,
    Run,
    TagProfile,
    TagVector,
)
from tagger.models.tags import DELETED_KEY
from tagger.runs.preparing import prepare
from tagger.sources import Source, all_sources
from tagger.sources.texts import digest_of
from tagger.tagging.predictor import get_predictor, scoring_tags
from tagger.training.schedule import training_due
from tagger.training.trainer import train

# A vector is stored a moment before its question points to it, or by a dry run long before.
UNUSED_VECTOR_AGE = timedelta(days=1)


def train_if_due(source: Source, force: bool = False) -> None:
    # A model's folder can be overwritten, which shows only once it is loaded.
    if force or training_due(source) or not get_predictor(source).version:
        train(source)
        drop_old_encoders(source.db)
    prepare(source, Run.objects.of(source))


def clean_up(source: Source) -> None:
    now = timezone.now()
    expiry = now - timedelta(days=get_settings().RETENTION_DAYS)
    Decision.objects.of(source).filter(decided_at__lt=expiry).delete()
    old_runs = Run.objects.of(source).filter(created_at__lt=expiry).exclude(status__in=Run.ACTIVE)
    old_runs.exclude(undone_by__status__in=Run.ACTIVE).delete()
    EncodingRequest.objects.using(source.db).filter(created_at__lt=now - timedelta(minutes=1)).delete()
    Reservation.objects.using(source.db).filter(until__lt=now).delete()
    _forget_deleted_questions(source)
    _forget_deleted_tags(source)
    saves.clean_up(source)
    drop_old_encoders(source.db)
    unused = QuestionVector.objects.using(source.db).filter(created_at__lt=now - UNUSED_VECTOR_AGE)
    unused.filter(~Exists(QuestionRecord.objects.filter(digest=OuterRef("digest")))).delete()
    _drop_old_phrases(source.db)
    index.request_if_due(source)


def drop_old_encoders(db: str) -> None:
    """With their vectors and model versions, once no source uses them or is about to."""
    wanted = {configured_encoder(source) for source in all_sources() if source.db == db}
    records = EncoderRecord.objects.using(db).defer("arrays")
    newest = {EncoderConfig.of(record): record.pk for record in records.order_by("pk")}
    for record in records.exclude(versions__live=True):
        if EncoderConfig.of(record) not in wanted or record.pk != newest[EncoderConfig.of(record)]:
            record.delete(using=db)


def _forget_deleted_questions(source: Source) -> None:
    rows = source.model._base_manager.alias(tagger_key=Cast("pk", TextField())).filter(
        tagger_key=OuterRef("key")
    )
    orphans = QuestionRecord.objects.of(source).filter(~Exists(rows)).values_list("key", flat=True)
    for keys in chunked(orphans, QUESTIONS_PER_STEP):
        forget_deleted(source, keys)


def _forget_deleted_tags(source: Source) -> None:
    outside = list(
        TagProfile.objects.of(source)
        .exclude(pk__in=get_vocabulary(source).by_id)
        .exclude(key__startswith=DELETED_KEY)
        .values_list("key", flat=True)
    )
    rows = source.relation.tag_model._base_manager.using(source.db).filter(pk__in=source.tag_pks(outside))
    present = set(map(str, rows.values_list("pk", flat=True)))
    deleted = TagProfile.objects.of(source).filter(key__in=set(outside) - present)
    implied = Assignment.objects.of(source).filter(reason=IMPLIED, question__assignments__tag__in=deleted)
    for keys in chunked(implied.values_list("question__key", flat=True).distinct(), QUESTIONS_PER_STEP):
        with open_ledger(source, keys) as ledger:
            for question in ledger.questions.values():
                ledger.settle(question)
    deleted.delete()


def _drop_old_phrases(db: str) -> None:
    tags = [tag for source in all_sources() if source.db == db for tag in get_vocabulary(source).tags]
    digests = map(digest_of, scoring.all_phrases(scoring_tags(tags)))
    stored = TagVector.objects.using(db)
    stored.filter(digest__in=set(stored.values_list("digest", flat=True)).difference(digests)).delete()
