"""Wake a worker. The caller never waits for the broker, and a lost message only waits for the sweep."""

from __future__ import annotations

import atexit
import logging
import os
import threading
from collections import deque
from contextlib import suppress
from functools import partial
from typing import Any

from django.db import close_old_connections, transaction
from django.utils.module_loading import import_string

from tagger.conf import get_settings

logger = logging.getLogger(__name__)

SAVES, RUN, JOBS, SWEEP = "drain", "run", "jobs", "sweep"
BROKER_TIMEOUT_SECONDS = 2
EXIT_WAIT_SECONDS = 0.9


def wake_worker(work: str, db: str) -> None:
    """Once the current transaction has committed, ask a worker to call `tagger.work(work)`."""
    transaction.on_commit(partial(_publisher.add, work), using=db)


class _Publisher:
    def __init__(self) -> None:
        self._pending: deque[str] = deque(maxlen=100)
        self._changed = threading.Condition()
        self._busy = self._failing = False
        self._thread: threading.Thread | None = None
        self._connection: Any = None

    def add(self, work: str) -> None:
        try:
            eager = not get_settings().DISPATCH and _celery().conf.task_always_eager
            with self._changed:
                if work == RUN or work not in self._pending:
                    self._pending.append(work)
                self._changed.notify_all()
                if not eager and self._thread is None:
                    thread = threading.Thread(target=self._serve, name="tagger-wake", daemon=True)
                    thread.start()
                    self._thread = thread
            # Eager tasks belong in the caller's thread, where a test's transaction is visible.
            while eager and self._pending and not self._busy:
                self._send_next()
        except Exception:
            logger.exception("Could not wake a worker. The sweep will catch up.")

    def flush(self, timeout: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._pending and not self._busy, timeout)

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._pending and not self._busy)
            self._send_next()
            close_old_connections()  # a host's queue may live in its database

    def _send_next(self) -> None:
        with self._changed:
            if self._busy or not self._pending:
                return
            work, self._busy = self._pending.popleft(), True
        try:
            path = get_settings().DISPATCH
            (import_string(path) if path else self._send_to_celery)(work)
            self._failing = False
        except Exception as error:
            if not self._failing:  # one line for an outage, not one for each save
                logger.warning("Could not wake a worker (%s). The sweep will catch up.", error)
            self._failing = True
        finally:
            with self._changed:
                self._busy = False
                self._changed.notify_all()

    def _send_to_celery(self, work: str) -> None:
        # The task's module sits above this one, and is loaded only by sites that use Celery.
        app, task = _celery(), import_string("tagger.tasks.work")
        if app.conf.task_always_eager:
            task.apply((work,))
            return
        # A connection of our own has short timeouts whatever the host's settings are.
        timeouts = dict.fromkeys(["socket_timeout", "socket_connect_timeout"], BROKER_TIMEOUT_SECONDS)
        self._connection = self._connection or app.connection_for_write(
            connect_timeout=BROKER_TIMEOUT_SECONDS, transport_options={**timeouts, "max_retries": 0}
        )
        try:
            task.apply_async(
                (work,), connection=self._connection, retry_policy={"max_retries": 1, "interval_start": 0}
            )
        except Exception:
            connection, self._connection = self._connection, None
            with suppress(Exception):
                connection.collect()
            raise


def _celery() -> Any:
    from celery import current_app

    return current_app


def _start_afresh() -> None:
    """A forked child has neither its parent's thread nor a right to its socket."""
    global _publisher
    _publisher = _Publisher()


_publisher = _Publisher()
if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_start_afresh)
atexit.register(lambda: _publisher.flush(EXIT_WAIT_SECONDS))
