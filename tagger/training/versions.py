"""Which fitted model is live."""

from __future__ import annotations

from django.db import transaction
from django.db.models import Subquery
from django.db.models.functions import Now

from tagger.models import ModelVersion, QuestionRecord
from tagger.queue import jobs, outbox
from tagger.sources import Source
from tagger.sql import lock_name

KEPT_VERSIONS = 10


def activate(source: Source, version_id: int, by: str = "") -> ModelVersion:
    """A person's choice, which holds until `release`."""
    with transaction.atomic(using=source.db):
        lock(source)
        version = ModelVersion.objects.of(source).filter(pk=version_id).first()
        if version is None:
            raise LookupError(f"{source.name} has no model version {version_id}.")
        put_live(source, version_id, pinned=True, pinned_by=by)
    return version


def release(source: Source) -> bool:
    """Let training choose again. Returns whether a person's choice was holding."""
    released = ModelVersion.objects.of(source).filter(pinned=True).update(pinned=False, pinned_by="")
    if released:
        jobs.request(source, jobs.TRAIN, force=True)
    return bool(released)


def lock(source: Source) -> None:
    """Which version is live stays as it is until the transaction ends."""
    lock_name(source.db, f"version {source.name}")


def put_live(source: Source, version_id: int, **fields: object) -> None:
    ModelVersion.objects.of(source).filter(live=True).update(live=False, pinned=False, pinned_by="")
    ModelVersion.objects.of(source).filter(pk=version_id).update(
        live=True, went_live=True, live_since=Now(), **fields
    )


def retag_awaiting(source: Source) -> None:
    """Queue the questions that were tagged without a model, once there is one."""
    live = ModelVersion.objects.of(source).filter(live=True).values("pk")[:1]
    awaiting = QuestionRecord.objects.of(source).filter(awaits_version_after__lt=Subquery(live))
    with transaction.atomic(using=source.db):
        keys = list(awaiting.select_for_update(skip_locked=True).values_list("key", flat=True))
        if keys:
            awaiting.filter(key__in=keys).update(awaits_version_after=None)
            outbox.enqueue([source], keys, background=True, rescore=True)


def roll_back(source: Source) -> ModelVersion:
    """Return to the last version that was live before this one."""
    live = ModelVersion.objects.live(source)
    previous = live and ModelVersion.objects.of(source).filter(pk__lt=live.pk, went_live=True).first()
    if not previous:
        raise LookupError(f"{source.name} has no earlier model version.")
    return activate(source, previous.pk)


def prune(source: Source) -> None:
    old = list(
        ModelVersion.objects.of(source).filter(live=False).values_list("pk", flat=True)[KEPT_VERSIONS - 1 :]
    )
    ModelVersion.objects.using(source.db).filter(pk__in=old, live=False).delete()
