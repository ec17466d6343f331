"""Celery's side: one task, and the sweep's place in the schedule."""

from __future__ import annotations

from typing import Any

from celery import shared_task, signals

import tagger
from tagger.conf import get_settings
from tagger.queue.wake import SWEEP


@shared_task(name="tagger.work", ignore_result=True)  # type: ignore[untyped-decorator]
def work(name: str) -> None:
    tagger.work(name)


@signals.beat_init.connect  # type: ignore[untyped-decorator]
def schedule_sweep(sender: Any, **kwargs: Any) -> None:
    options = get_settings()
    if not options.DISPATCH:
        # With an expiry, none would ever run behind a busy queue.
        entry = {"task": work.name, "args": [SWEEP], "schedule": options.SWEEP_SECONDS}
        sender.scheduler.update_from_dict({"tagger.sweep": entry})


@signals.celeryd_after_setup.connect  # type: ignore[untyped-decorator]
def share_cores(instance: Any, **kwargs: Any) -> None:
    """By now "auto" is a number. Every pool but prefork runs its tasks in one process."""
    from celery.concurrency import prefork

    from tagger.embeddings import loading

    most = getattr(instance, "max_concurrency", None) or instance.concurrency
    loading.processes = most if issubclass(instance.pool_cls, prefork.TaskPool) else 1


@signals.worker_ready.connect  # type: ignore[untyped-decorator]
def catch_up(**kwargs: Any) -> None:
    if not get_settings().DISPATCH:
        work.delay(SWEEP)
