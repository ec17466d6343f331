"""Hand a run's batches to workers, so that each is written exactly once."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import OperationalError, connections, transaction
from django.db.models import F, QuerySet, Sum
from django.db.models.functions import Now
from threadpoolctl import threadpool_limits

from tagger.encoders import EncoderError
from tagger.models import Run, RunBatch
from tagger.models.sql import describe, execute, is_lock_error
from tagger.pipeline.bulk import runs
from tagger.pipeline.bulk.batch_work import perform
from tagger.pipeline.encoding.encoders import thread_count
from tagger.pipeline.learning.training import Progress, train
from tagger.pipeline.queue import outbox
from tagger.pipeline.queue.jobs import on_own_connections
from tagger.pipeline.queue.nudge import RUN, nudge
from tagger.sources import Source, get_source

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=15)
WAIT_FOR_A_LOCK = timedelta(seconds=1)
# A batch that was claimed this often may be what kills its worker.
MOST_ATTEMPTS = 3


class _Abandoned(Exception):
    """The run was stopped, or another worker finished the batch."""


def open_batches(source: Source) -> QuerySet[RunBatch]:
    running = runs.runs_of(source).filter(status=Run.Status.RUNNING)
    return RunBatch.objects.using(source.db).filter(run__in=running, finished_at=None)


def work_on_next(source: Source, between: Callable[[], object]) -> bool:
    """Do one batch of the oldest run, if any is free, calling `between` several times a second."""
    batch = _claim(source)
    if batch is None:
        return False
    nudge(RUN, source.db)
    try:
        _work(source, batch, between)
    except EncoderError as error:
        logger.exception("Run %s waits for the encoder.", batch.run_id)
        _row(source, batch).update(error=describe(error), attempts=0)
    return True


def run_inline(run: Run, progress: Progress | None = None, preparing: Progress | None = None) -> None:
    """Do a run in this process, on all of its cores. An interrupted run is cancelled, and can be resumed."""
    source = get_source(run.source)

    def work() -> None:
        try:
            while batch := _claim(source, run):
                _work(source, batch, lambda: None)
                if progress:
                    done = run.all_batches.filter(finished_at__isnull=False).aggregate(done=Sum("size"))[
                        "done"
                    ]
                    progress(done or 0, run.total)
        except BaseException:
            runs.cancel(run)
            raise

    try:
        if run.status == Run.Status.PREPARING:
            train(source, progress=preparing)
            runs.release_prepared(source, wake=False)
        if progress:
            progress(0, run.total)
        # While one thread waits for the database, another encodes or scores.
        helpers = 0 if connections[source.db].in_atomic_block else thread_count()
        running = runs.runs_of(source).filter(pk=run.pk, status=Run.Status.RUNNING)
        while running.exists():
            with threadpool_limits(1), ThreadPoolExecutor(helpers or 1) as pool:
                others = [pool.submit(on_own_connections, work) for _ in range(helpers)]
                work()
            for other in others:
                other.result()
            runs.finish_done(source)
            if running.exists():
                time.sleep(0.2)  # someone else holds what is left
    except BaseException:
        runs.cancel(run)
        raise
    run.reload()


def _row(source: Source, batch: RunBatch) -> QuerySet[RunBatch]:
    return RunBatch.objects.using(source.db).filter(pk=batch.pk, finished_at=None)


def _claim(source: Source, run: Run | None = None) -> RunBatch | None:
    free = open_batches(source).filter(due_at__lte=Now()).order_by("run", "pk").select_related("run")
    with transaction.atomic(using=source.db):
        batch = (
            (free.filter(run=run) if run else free).select_for_update(skip_locked=True, of=["self"]).first()
        )
        if batch:
            _row(source, batch).update(due_at=Now() + LEASE, attempts=F("attempts") + 1)
    return batch


def _work(source: Source, batch: RunBatch, between: Callable[[], object]) -> None:
    def tick(count: int) -> None:
        _row(source, batch).update(due_at=Now() + LEASE)
        between()

    try:
        try:
            if batch.attempts >= MOST_ATTEMPTS:
                raise RuntimeError(f"A worker died on this batch {batch.attempts} times.")
            perform(source, batch, partial(_finish, source, batch), tick)
        except (_Abandoned, EncoderError):
            raise
        except Exception as error:
            _narrow_down(source, batch, error)
    except _Abandoned:
        return
    runs.finish_done(source)


def _finish(source: Source, batch: RunBatch, changes: dict[str, Any], tally: dict[str, Any]) -> None:
    """Runs in the transaction that writes the batch's tags."""
    _ensure_running(source, batch)
    if (
        not _row(source, batch)
        .filter(size=batch.size)
        .update(finished_at=Now(), changes=changes, tally=tally)
    ):
        raise _Abandoned


def _ensure_running(source: Source, batch: RunBatch) -> None:
    """Holds the run's row until the commit, so that cancelling waits for batches in flight."""
    query = "SELECT 1 FROM tagger_run WHERE id = %s AND status = %s FOR SHARE"
    if not execute(source.db, query, [batch.run_id, Run.Status.RUNNING.value]):
        raise _Abandoned


def _narrow_down(source: Source, batch: RunBatch, error: Exception) -> None:
    """Halve a batch that failed until the question at fault stands alone, then leave that to the outbox."""
    if not is_lock_error(error):
        logger.warning("A batch of run %s failed.", batch.run_id, exc_info=error)
    with transaction.atomic(using=source.db):
        if batch.size == 1 and isinstance(error, OperationalError):  # someone holds its lock for now
            _row(source, batch).update(due_at=Now() + WAIT_FOR_A_LOCK, attempts=0, error=describe(error))
            return
        if batch.size == 1:
            _finish(source, batch, {}, {"skipped": {"failed": 1}})
            if batch.run.kind == Run.Kind.RETAG:
                outbox.enqueue([source], batch.keys, background=True, rescore=True)
            return
        _ensure_running(source, batch)
        first, second = batch.keys[: batch.size // 2], batch.keys[batch.size // 2 :]
        if (
            _row(source, batch)
            .filter(size=batch.size)
            .update(keys=first, size=len(first), due_at=Now(), attempts=0)
        ):
            batch.run.all_batches.create(
                run_id=batch.run_id,
                source=batch.source,
                keys=second,
                size=len(second),
                pairs=batch.pairs,
                reverts=batch.reverts,
            )
