"""Long work, such as training: asked for in the database, and done by one worker at a time."""

from __future__ import annotations

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from typing import Any

from django.db import connections, transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from tagger.models import Job
from tagger.models.sql import describe
from tagger.pipeline.queue.nudge import JOBS, nudge
from tagger.sources import Source

logger = logging.getLogger(__name__)

TRAIN, TIDY = "train", "tidy"
LEASE = timedelta(seconds=30)
WAIT_AFTER_FAILURE = timedelta(seconds=60)
# A job that has lost this many workers in a row is probably what kills them.
MOST_ATTEMPTS, WAIT_AFTER_DEATHS = 3, timedelta(days=1)
SERVE_EVERY_SECONDS = 0.1


def jobs_of(source: Source) -> QuerySet[Job]:
    return Job.objects.using(source.db).filter(source=source.name)


def request(source: Source, kind: str, *, if_idle: bool = False, **options: Any) -> None:
    """With `if_idle`, a job that is already waiting or running counts as this one."""
    job, _ = jobs_of(source).get_or_create(source=source.name, kind=kind)
    if not (if_idle and job.requested_at):
        jobs_of(source).filter(pk=job.pk).update(requested_at=timezone.now(), options=options)
        jobs_of(source).filter(pk=job.pk, attempts=0).update(busy_until=Now())
        nudge(JOBS, source.db)


def ready(source: Source) -> QuerySet[Job]:
    return jobs_of(source).filter(requested_at__isnull=False, busy_until__lte=Now())


def claim(source: Source) -> Job | None:
    with transaction.atomic(using=source.db):
        job = ready(source).order_by("requested_at").select_for_update(skip_locked=True).first()
        if job is None:
            return None
        row = jobs_of(source).filter(pk=job.pk)
        if job.attempts:
            logger.error("A worker died during the job %r.", str(job))
            row.update(error="Its worker died, perhaps for lack of memory or at a time limit.")
        if job.attempts >= MOST_ATTEMPTS:
            error = f"{job.attempts} workers died on it, perhaps for lack of memory. It is now tried daily."
            row.update(error=error, attempts=0, busy_until=Now() + WAIT_AFTER_DEATHS)
            return claim(source)
        row.update(busy_until=Now() + LEASE, attempts=job.attempts + 1)
    return job


def perform(source: Source, job: Job, task: Callable[..., object], serve: Callable[[], object]) -> None:
    """Run `task` on a thread while this one calls `serve`, so that a lone worker keeps tagging saves."""
    row = jobs_of(source).filter(pk=job.pk)
    try:
        if connections[source.db].in_atomic_block:  # another thread would not see this transaction
            task(source, **job.options)
        else:
            with ThreadPoolExecutor(1) as pool:
                future = pool.submit(on_own_connections, lambda: task(source, **job.options))
                renewed = timezone.now()
                while not wait([future], SERVE_EVERY_SECONDS).done:
                    serve()
                    if timezone.now() - renewed > LEASE / 6:
                        renewed = timezone.now()
                        row.update(busy_until=Now() + LEASE)
                future.result()
    except Exception as error:
        logger.exception("The job %r failed.", str(job))
        row.update(error=describe(error), attempts=0, busy_until=Now() + WAIT_AFTER_FAILURE)
    else:
        # A request that came in meanwhile stands.
        row.filter(requested_at=job.requested_at).update(requested_at=None)
        row.update(error="", attempts=0, busy_until=Now(), finished_at=timezone.now())


def on_own_connections(task: Callable[[], object]) -> None:
    """For a short-lived thread, whose connections nothing else would close."""
    try:
        task()
    finally:
        connections.close_all()
