"""A throwaway copy of the demo site, with its own services and workers."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "platform"))

from localservices import Services, attach  # noqa: E402


class Process(NamedTuple):
    seconds: float
    peak_megabytes: float
    output: str


@contextmanager
def scratch_site() -> Iterator[Services]:
    """Sets Django up in this process too, so import models only inside it."""
    import django

    with tempfile.TemporaryDirectory() as folder, attach(Path(folder)) as services:
        os.environ.update(
            DJANGO_SETTINGS_MODULE="config.settings",
            PLATFORM_DATA_DIR=folder,
            DATABASE_URL=services.database_url,
            CELERY_BROKER_URL=services.broker_url,
        )
        manage("migrate", "--verbosity", "0")
        django.setup()
        yield services


def run(*command: object) -> Process:
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen([str(part) for part in command], stdout=output, stderr=errors, cwd=ROOT)
        peak = 0.0
        while process.poll() is None:
            peak = max(peak, peak_megabytes(process.pid))
            time.sleep(0.02)
        seconds = time.perf_counter() - started
        for stream in (output, errors):
            stream.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed:\n{errors.read()}")
        return Process(seconds, peak, output.read())


def manage(*args: object) -> Process:
    return run(sys.executable, "manage.py", *args)


def peak_megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM")), 0)


@contextmanager
def celery_worker(concurrency: int) -> Iterator[Callable[[], float]]:
    """A prefork worker without the schedule. Yields a function that gives its largest child's peak memory."""
    command = [sys.executable, "manage.py", "celery", "worker", "-c", str(concurrency), "--without-mingle"]
    worker = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL, start_new_session=True)

    def family(pid: int) -> list[int]:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return [pid, *(member for child in children for member in family(int(child)))]

    try:
        yield lambda: max(map(peak_megabytes, family(worker.pid)))
    finally:
        os.killpg(worker.pid, signal.SIGKILL)
        worker.wait()


def wait_for(condition: Callable[[], object], pause: float = 0.02) -> None:
    deadline = time.monotonic() + 1800
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("Gave up waiting.")
        time.sleep(pause)


def seconds_of(task: Callable[[], object]) -> float:
    started = time.perf_counter()
    task()
    return time.perf_counter() - started


def read_rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def show(label: str, figure: str) -> None:
    print(f"{label:<66}{figure}", flush=True)
