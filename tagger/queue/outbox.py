"""The queue of questions to look at."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from datetime import timedelta
from operator import attrgetter
from typing import Any

from django.db.models import Q
from django.db.models.functions import Now
from more_itertools import map_reduce

from tagger import sql
from tagger.models import OutboxEntry
from tagger.queue import leases
from tagger.queue.wake import SAVES, wake_worker
from tagger.sources import Source, all_sources

#: In seconds. Stored counts go by a bound's place, so only add to the end.
LATENCY_BOUNDS = (0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0, 300.0)


def enqueue(
    sources: Sequence[Source],
    keys: Iterable[Any],
    *,
    background: bool = False,
    rescore: bool = False,
    edit: dict[str, Any] | None = None,
) -> None:
    """One INSERT, in the caller's transaction. The sources share a model."""
    if keys := [sources[0].key(key) for key in keys]:
        db, names = sources[0].db, [source.name for source in sources]
        sql.run(db, "enqueue", [background, rescore, edit and json.dumps(edit), names, keys])
        wake_worker(SAVES, db)


def with_work(*, background: bool) -> list[Source]:
    """The sources that have entries due, or, in the foreground, texts to encode for a web process."""
    found = []
    for db, sources in map_reduce(all_sources(), attrgetter("db")).items():
        rows = sql.run(db, "sources_with_work", [[source.name for source in sources], background, background])
        found += [source for source in sources if (source.name,) in rows]
    return found


def complete(source: Source, entries: Sequence[OutboxEntry]) -> None:
    """Delete exactly these rows, since a row with a lower id may have committed late."""
    sql.run(source.db, "complete", [[entry.pk for entry in entries], source.name, sql.array(LATENCY_BOUNDS)])
    # Their earlier failures are probably cured too.
    retry(source, [entry.key for entry in entries])


def postpone(source: Source, entries: Sequence[OutboxEntry], error: BaseException) -> None:
    """Keep one row for a question that failed, and try it again ever more rarely."""
    kept = max(entries, key=lambda entry: entry.pk)
    same = OutboxEntry.objects.of(source).filter(key=kept.key, edit__isnull=True).exclude(pk=kept.pk)
    dropped = same.filter(~Q(error="") | Q(pk__in=[entry.pk for entry in entries]))
    attempts = kept.attempts + 1
    leases.release(
        kept,
        wait=min(timedelta(seconds=2 ** min(attempts, 20)), leases.LONGEST_WAIT),
        error=leases.describe(error),
        attempts=attempts,
        rescore=kept.rescore or dropped.filter(rescore=True).exists(),
    )
    dropped.delete()


def retry(source: Source, keys: Sequence[str] | None = None) -> int:
    """Try failed questions again now."""
    failed = OutboxEntry.objects.of(source).exclude(error="")
    count = (failed if keys is None else failed.filter(key__in=keys)).update(due_at=Now())
    if count:
        wake_worker(SAVES, source.db)
    return count
