"""Celery's side: one task, and the sweep's place in the schedule."""

from __future__ import annotations

import os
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
        seconds = options.SWEEP_SECONDS
        entry = {"task": work.name, "args": [SWEEP], "schedule": seconds, "options": {"expires": seconds}}
        sender.scheduler.update_from_dict({"tagger.sweep": entry})


@signals.worker_init.connect  # type: ignore[untyped-decorator]
def share_cores(sender: Any, **kwargs: Any) -> None:
    from tagger.embeddings import loading

    loading.processes = sender.concurrency or os.cpu_count() or 1


@signals.worker_ready.connect  # type: ignore[untyped-decorator]
def catch_up(**kwargs: Any) -> None:
    if not get_settings().DISPATCH:
        work.delay(SWEEP)
