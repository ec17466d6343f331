"""Long work, such as training: asked for in the database, and done by one worker at a time."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from typing import Any

from django.db import connections
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from tagger.models import Job
from tagger.queue import leases
from tagger.queue.wake import JOBS, wake_worker
from tagger.sources import Source

logger = logging.getLogger(__name__)

TRAIN, CLEANUP, INDEX = "train", "tidy", "index"
TOPICS, MAP, KEYWORDS, AUDIT = "topics", "map", "keywords", "audit"
NAMES, SETUP = "names", "setup"
ASK, TEACH, DRAFT, NAME_TOPICS = "advisor", "teaching", "drafts", "topic-names"
#: A moderator asks for these, and their pages show a failure. Tagging doesn't depend on them.
ON_REQUEST = (TOPICS, MAP, KEYWORDS, AUDIT, DRAFT, NAME_TOPICS, NAMES, SETUP)
#: A job that fails waits as long again as it has waited so far, between these two.
SHORTEST_WAIT, LONGEST_WAIT = timedelta(seconds=60), timedelta(hours=6)
WAIT_AFTER_DEATHS = timedelta(days=1)
SERVE_EVERY_SECONDS, RENEW_EVERY_SECONDS = 0.1, 2


def request(source: Source, kind: str, *, if_idle: bool = False, **options: Any) -> None:
    """With `if_idle`, a job that is already waiting or running counts as this one."""
    job, _ = Job.objects.of(source).get_or_create(source=source.name, kind=kind)
    if not (if_idle and job.requested_at):
        row = Job.objects.of(source).filter(pk=job.pk)
        row.update(requested_at=timezone.now(), options=options)
        row.filter(attempts=0).update(due_at=Now())  # it is not running, so it need not wait out a failure
        wake_worker(JOBS, source.db)


def requested(source: Source) -> QuerySet[Job]:
    """Those that wait or run, oldest first."""
    return Job.objects.of(source).filter(requested_at__isnull=False).order_by("requested_at")


def pending(source: Source, kind: str) -> Job | None:
    return requested(source).filter(kind=kind).first()


def retry(source: Source) -> None:
    """Try the failed ones again now."""
    if requested(source).filter(attempts=0).exclude(error="").update(due_at=Now()):
        wake_worker(JOBS, source.db)


def claim(source: Source) -> Job | None:
    for job in leases.claim(requested(source)):
        if leases.is_suspect(job):
            error = f"{job.attempts} workers died on it, perhaps for lack of memory. It is now tried daily."
            leases.release(job, wait=WAIT_AFTER_DEATHS, error=error)
            return claim(source)
        if job.attempts:
            logger.error("A worker died during the job %r.", str(job))
            error = "Its worker died, perhaps for lack of memory or at a time limit."
            Job.objects.of(source).filter(pk=job.pk).update(error=error)
        return job
    return None


def perform(source: Source, job: Job, task: Callable[..., object], serve: Callable[[], object]) -> None:
    """Run `task` on a thread while this one calls `serve`, so that a lone worker keeps tagging saves."""
    try:
        if connections[source.db].in_atomic_block:  # another thread would not see this transaction
            task(source, **job.options)
        else:
            with ThreadPoolExecutor(1) as pool:
                future = pool.submit(on_own_connections, lambda: task(source, **job.options))
                renewed = time.monotonic()
                while not wait([future], SERVE_EVERY_SECONDS).done:
                    serve()
                    if time.monotonic() - renewed > RENEW_EVERY_SECONDS:
                        renewed = time.monotonic()
                        leases.renew(job)
                future.result()
    except Exception as error:
        logger.exception("The job %r failed.", str(job))
        waited = timezone.now() - (job.requested_at or timezone.now())
        leases.release(job, wait=min(max(waited, SHORTEST_WAIT), LONGEST_WAIT), error=leases.describe(error))
    else:
        # A request that came in meanwhile stands.
        Job.objects.of(source).filter(pk=job.pk, requested_at=job.requested_at).update(requested_at=None)
        leases.release(job, finished_at=timezone.now())


def on_own_connections(task: Callable[[], object]) -> None:
    """For a short-lived thread, whose connections nothing else would close."""
    try:
        task()
    finally:
        connections.close_all()
