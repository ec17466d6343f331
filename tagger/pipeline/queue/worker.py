"""What a worker does when it is nudged, whatever the queue."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

from threadpoolctl import threadpool_limits

from tagger.pipeline.bulk import batches, runs
from tagger.pipeline.encoding.encoders import thread_count
from tagger.pipeline.engine import get_engine
from tagger.pipeline.learning.training import train, why_due
from tagger.pipeline.moderation import indexing
from tagger.pipeline.queue import jobs
from tagger.pipeline.queue.draining import drain
from tagger.pipeline.queue.nudge import DRAIN, JOBS, RUN, SWEEP, nudge
from tagger.pipeline.queue.sweeping import sweep
from tagger.pipeline.queue.tidying import drop_old_encoders, tidy
from tagger.pipeline.vocabulary import records
from tagger.sources import Source, all_sources

TASK_SECONDS = 1

_serve_saves = partial(drain, TASK_SECONDS, background=False)


def work(name: str) -> None:
    """Do about a second of the named work. Calling it twice, late, or for nothing is harmless."""
    if name not in _WORK:
        raise ValueError(f"There is no work called {name!r}. There is: {', '.join(_WORK)}.")
    _limit_threads(thread_count())
    _WORK[name]()


@cache
def _limit_threads(count: int) -> None:
    threadpool_limits(count)


def _work_on_runs() -> None:
    _serve_saves()
    for source in all_sources():
        batches.work_on_next(source, _serve_saves)


def _work_on_jobs() -> None:
    for source in all_sources():
        if job := jobs.claim(source):
            jobs.perform(source, job, _JOBS[job.kind], _serve_saves)
            nudge(JOBS, source.db)
            return


def _train(source: Source, force: bool = False) -> None:
    # A model's folder can be overwritten, which shows only once it is loaded.
    if force or why_due(source) or not get_engine(source).version:
        train(source)
        drop_old_encoders(source.db)
    runs.release_prepared(source)


_JOBS: dict[str, Callable[..., object]] = {
    jobs.TRAIN: _train,
    jobs.TIDY: tidy,
    indexing.INDEX: indexing.update_indexes,
    **records.JOBS,
}
_WORK: dict[str, Callable[[], object]] = {
    DRAIN: partial(drain, TASK_SECONDS),
    RUN: _work_on_runs,
    JOBS: _work_on_jobs,
    SWEEP: sweep,
}
