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
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils.translation import gettext as _
from threadpoolctl import threadpool_limits

from tagger import sql
from tagger.batching import Progress, halves
from tagger.ledger.decisions import Refused
from tagger.ml.encoders import EncoderError
from tagger.models import Run, RunBatch
from tagger.queue import leases, outbox
from tagger.queue.jobs import on_own_connections
from tagger.queue.wake import RUN, wake_worker
from tagger.runs import lifecycle
from tagger.runs.preparing import prepare
from tagger.runs.reports import progress_of
from tagger.runs.steps import perform
from tagger.sources import Source, get_source

logger = logging.getLogger(__name__)

WAIT_FOR_A_LOCK, PATIENCE_SECONDS = timedelta(seconds=1), 2
#: A run over this many questions that needs no scoring finishes within the request, with no worker.
INLINE_QUESTIONS = 500
#: While one thread waits for the database, another scores. Each takes a connection, so a pooled site has
#: none, and more would only wait for Python's lock. The encoder has its own threads.
HELPERS = 2


class _Abandoned(Exception):
    """The run was stopped, or another worker finished the batch."""


def open_batches(source: Source) -> QuerySet[RunBatch]:
    running = Run.objects.of(source).filter(status=Run.Status.RUNNING)
    return RunBatch.objects.using(source.db).filter(run__in=running, finished_at=None).order_by("run", "pk")


def work_on_next(source: Source, between: Callable[[], object]) -> bool:
    """Do one batch of the oldest run, if any is free, calling `between` several times a second."""
    for batch in leases.claim(open_batches(source).select_related("run")):
        wake_worker(RUN, source.db)
        try:
            _work(source, batch, between)
        except EncoderError as error:
            logger.exception("Run %s waits for the encoder.", batch.run_id)
            leases.release(batch, wait=leases.LEASE, error=leases.describe(error))
        return True
    return False


def finish_if_small(run: Run) -> Run:
    if run.total <= INLINE_QUESTIONS:
        run_inline(run)
    return run


def run_inline(
    run: Run,
    progress: Progress | None = None,
    embedding: Progress | None = None,
    asking: Progress | None = None,
) -> None:
    """Do a run in this process, on all of its cores. An interrupted run is cancelled, and can be resumed."""
    source = get_source(run.source)

    def work() -> None:
        try:
            while claimed := leases.claim(open_batches(source).filter(run=run).select_related("run")):
                _work(source, claimed[0], lambda: None)
                if progress:
                    progress(progress_of(run).done, run.total)
        except BaseException:
            lifecycle.cancel(run)
            raise

    try:
        if run.status == Run.Status.PREPARING:
            prepare(
                source,
                Run.objects.of(source).filter(pk=run.pk),
                wake=False,
                embedding=embedding,
                asking=asking,
            )
        if progress:
            progress(0, run.total)
        connection = connections[source.db]
        is_alone = connection.in_atomic_block or connection.settings_dict["OPTIONS"].get("pool")
        helpers = 0 if is_alone else HELPERS
        running = Run.objects.of(source).filter(pk=run.pk, status=Run.Status.RUNNING)
        waiting_since = None
        while running.exists():
            with threadpool_limits(1), ThreadPoolExecutor(helpers or 1) as pool:
                others = [pool.submit(on_own_connections, work) for _helper in range(helpers)]
                work()
            for other in others:
                other.result()
            lifecycle.finish_done(source)
            if running.exists():
                # Someone else holds what is left. Inside a transaction they may be waiting for our locks.
                waiting_since = waiting_since or time.monotonic()
                if connection.in_atomic_block and time.monotonic() - waiting_since > PATIENCE_SECONDS:
                    raise Refused(_("Another transaction holds some of the questions. Try again."))
                time.sleep(0.2)
    except BaseException:
        lifecycle.cancel(run)
        raise
    run.reload()


def _row(batch: RunBatch) -> QuerySet[RunBatch]:
    """The batch, unless another worker has finished or halved it."""
    return batch.run.all_batches.filter(pk=batch.pk, size=batch.size, finished_at=None)


def _work(source: Source, batch: RunBatch, between: Callable[[], object]) -> None:
    def tick(count: int) -> None:
        leases.renew(batch)
        between()

    try:
        try:
            if leases.is_suspect(batch):
                raise RuntimeError(f"A worker died on this batch {batch.attempts} times.")
            perform(source, batch, partial(_finish, source, batch), tick)
        except (_Abandoned, EncoderError):
            raise
        except Exception as error:
            _narrow_down(source, batch, error)
    except _Abandoned:
        return
    lifecycle.finish_done(source)


def _finish(source: Source, batch: RunBatch, changes: dict[str, Any], tally: dict[str, Any]) -> None:
    """Runs in the transaction that writes the batch's tags."""
    _ensure_running(source, batch)
    if not _row(batch).update(finished_at=Now(), changes=changes, tally=tally):
        raise _Abandoned


def _ensure_running(source: Source, batch: RunBatch) -> None:
    """Holds the run's row until the commit, so that cancelling waits for batches in flight."""
    if not sql.run(source.db, "hold_running_run", [batch.run_id]):
        raise _Abandoned


def _narrow_down(source: Source, batch: RunBatch, error: Exception) -> None:
    """Halve a batch that failed until the question at fault stands alone, then leave that to the outbox."""
    if not sql.is_lock_error(error):
        logger.warning("A batch of run %s failed.", batch.run_id, exc_info=error)
    with transaction.atomic(using=source.db):
        if batch.size == 1 and isinstance(error, OperationalError):  # someone holds its lock for now
            leases.release(batch, wait=WAIT_FOR_A_LOCK, error=leases.describe(error))
            return
        if batch.size == 1:
            _finish(source, batch, {}, {"skipped": {"failed": 1}})
            if batch.run.kind == Run.Kind.RETAG:
                outbox.enqueue([source], batch.keys, background=True, rescore=True)
            return
        _ensure_running(source, batch)
        first, second = halves(batch.keys)
        if _row(batch).update(keys=first, size=len(first)):
            leases.release(batch)
            shared = {name: getattr(batch, name) for name in ("run_id", "source", "pairs", "reverts")}
            batch.run.all_batches.create(keys=second, size=len(second), **shared)
