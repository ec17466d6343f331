#!/usr/bin/env python
"""The demo site's management commands, with PostgreSQL and Valkey brought up when none are given."""

import atexit
import os
import signal
import sys
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "platform"))

from config.datadir import data_dir
from localservices import ServiceError, attach


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    # Leave through the exit handlers, so that the services are stopped.
    for name in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(name) == signal.SIG_DFL:  # under nohup, a hang-up stays ignored
            signal.signal(name, lambda number, frame: sys.exit(128 + number))
    database, broker = (not os.environ.get(name) for name in ("DATABASE_URL", "CELERY_BROKER_URL"))
    if database or broker:
        stack = ExitStack()
        # Registered before the tagger's own handler, so it runs after that has sent its last message.
        atexit.register(stack.close)
        services = stack.enter_context(attach(data_dir(), database=database, broker=broker))
        if database:
            os.environ["DATABASE_URL"] = services.database_url
        if broker:
            os.environ["CELERY_BROKER_URL"] = services.broker_url

    from django.core.management import execute_from_command_line

    execute_from_command_line(sys.argv)


if __name__ == "__main__":
    try:
        main()
    except ServiceError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
