import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import redis
from django.db import connections

ROOT = Path(__file__).parents[2]


@pytest.fixture
def broker(services, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", services.broker_url)
    services.start_broker()
    client = redis.Redis(unix_socket_path=services.broker_url.removeprefix("redis+socket://"))
    client.flushall()
    yield client
    client.close()


@pytest.fixture
def start_worker(transactional_db, broker, settings, tmp_path):
    """Starts prefork workers on the real broker and encoder. This process nudges them for real too."""
    settings.TAGGER = {"SWEEP_SECONDS": 1}
    started = []

    def start(*command, concurrency=1, beat=True, **options):
        settings.TAGGER = {"SWEEP_SECONDS": 1, **options}
        keys = ("ENGINE", "NAME", "USER", "PASSWORD", "HOST", "PORT", "OPTIONS")
        databases = {db.alias: {key: db.settings_dict[key] for key in keys} for db in connections.all()}
        environment = {
            **os.environ,
            "DJANGO_SETTINGS_MODULE": "tests.settings",
            "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "platform")]),
            "PLATFORM_DATA_DIR": str(tmp_path),
            "TEST_DATABASES": json.dumps(databases),
            "TEST_TAGGER": json.dumps(settings.TAGGER),
        }
        celery = ["celery", "-A", "config.celery", "worker", "--pool", "prefork", "-c", str(concurrency)]
        celery += ["-n", f"worker{len(started)}", "--without-mingle", "--without-gossip", *["--beat"] * beat]
        worker = subprocess.Popen(
            [sys.executable, "-m", *(command or celery)], env=environment, start_new_session=True
        )
        worker.kill_all = lambda: kill_all(worker)
        started.append(worker)
        return worker

    yield start
    for worker in started:
        if worker.returncode is None:
            kill_all(worker)


def kill_all(worker):
    with suppress(ProcessLookupError):
        os.killpg(worker.pid, signal.SIGKILL)
    worker.wait()
