"""How a worker takes a row of work: an outbox entry, a job, a run's batch or a sweep.

Claiming moves the row's `due_at` ahead, so the row comes back by itself if its worker dies. No transaction
stays open meanwhile, and no session lock is held.
"""

from __future__ import annotations

from datetime import timedelta
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import DurationField, ExpressionWrapper, F, QuerySet, Value
from django.db.models.functions import Least, Now

from tagger.models.queue import Leased

Row = TypeVar("Row", bound=Leased)

LEASE = timedelta(seconds=15)
LONGEST_WAIT = timedelta(minutes=15)
#: A row that was claimed this often, and never released, may be what kills its workers.
SUSPECT_ATTEMPTS = 3


def due(rows: QuerySet[Row]) -> QuerySet[Row]:
    return rows.filter(due_at__lte=Now())


def claim(rows: QuerySet[Row], limit: int = 1, lease: timedelta = LEASE) -> list[Row]:
    """The first that are due and free. Each one's `attempts` is that from before this claim."""
    with transaction.atomic(using=rows.db):
        claimed = list(due(rows).select_for_update(skip_locked=True, of=["self"])[:limit])
        if claimed:
            # A lease grows with each try, so that a row which kills its workers does so ever more rarely.
            length = ExpressionWrapper(
                Least(F("attempts") + 1, max(LONGEST_WAIT // lease, 1)) * Value(lease), DurationField()
            )
            _update(claimed, due_at=Now() + length, attempts=F("attempts") + 1)
    return claimed


def is_suspect(row: Leased) -> bool:
    return row.attempts >= SUSPECT_ATTEMPTS


def renew(row: Leased) -> None:
    _update([row], due_at=Now() + LEASE)


def release(row: Leased, *, wait: timedelta = timedelta(0), error: str = "", **fields: Any) -> None:
    """The try has ended, well or badly, and the worker lives."""
    _update([row], **{"due_at": Now() + wait, "attempts": 0, "error": error, **fields})


def describe(error: BaseException) -> str:
    return storable(f"{type(error).__name__}: {error}")


def storable(text: str) -> str:
    """An error's text as a column can hold it."""
    return text[:1000].replace("\0", "").encode(errors="replace").decode().strip()


def _update(rows: list[Row], **fields: Any) -> None:
    model, db = type(rows[0]), rows[0]._state.db
    model._base_manager.using(db).filter(pk__in=[row.pk for row in rows]).update(**fields)
