"""Which fitted model is live."""

from __future__ import annotations

from django.db import transaction
from django.db.models import QuerySet

from tagger.models import ModelVersion
from tagger.models.sql import execute
from tagger.sources import Source

KEPT_VERSIONS = 10


def versions_of(source: Source) -> QuerySet[ModelVersion]:
    """Newest first, without their arrays."""
    versions = ModelVersion.objects.using(source.db).filter(source=source.name).order_by("-pk")
    return versions.select_related("encoder").defer("arrays", "encoder__arrays")


def live_version(source: Source) -> ModelVersion | None:
    return versions_of(source).filter(live=True).first()


def activate(source: Source, version_id: int) -> ModelVersion:
    with transaction.atomic(using=source.db):
        execute(source.db, "SELECT pg_advisory_xact_lock(hashtext(%s))", [f"tagger version {source.name}"])
        versions = versions_of(source)
        version = versions.filter(pk=version_id).first()
        if version is None:
            raise LookupError(f"{source.name} has no model version {version_id}.")
        versions.filter(live=True).update(live=False)
        versions.filter(pk=version_id).update(live=True, went_live=True)
    return version


def roll_back(source: Source) -> ModelVersion:
    """Return to the last version that was live before this one."""
    live = live_version(source)
    previous = live and versions_of(source).filter(pk__lt=live.pk, went_live=True).first()
    if not previous:
        raise LookupError(f"{source.name} has no earlier model version.")
    return activate(source, previous.pk)


def prune(source: Source) -> None:
    old = list(versions_of(source).filter(live=False).values_list("pk", flat=True)[KEPT_VERSIONS - 1 :])
    ModelVersion.objects.using(source.db).filter(pk__in=old, live=False).delete()
