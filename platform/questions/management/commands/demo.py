"""What `make demo` runs: the site and its worker, with the demo loaded on first use."""

import os
import signal
import socket
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError
from django.db import transaction

from config.datadir import CHECKOUT, data_dir, stored_secret
from questions.models import Question, Tag

DEMO = Path(__file__).resolve().parents[2] / "demo"
MANAGE = [sys.executable, str(CHECKOUT / "manage.py")]
GUNICORN = [sys.executable, "-m", "gunicorn", "config.wsgi", "--chdir", str(CHECKOUT / "platform")]
DEFAULT_PORT = 8000
SHUTDOWN_SECONDS = 10


class Command(BaseCommand):
    help = "Load the demo, then run the site and a worker until Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, help=f"default: {DEFAULT_PORT}, or any free one")
        parser.add_argument("--load-only", action="store_true", help="load the demo, and start nothing")

    def handle(self, port: int | None, load_only: bool, **options: Any) -> None:
        if load_only:
            self.stdout.write(_prepare())
            return
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a script's background job ignores it
        with _listen(port) as listener:
            account = _prepare()
            web = [*GUNICORN, f"--bind=fd://{listener.fileno()}", "--threads=8", "--log-level=warning"]
            web += ["--graceful-timeout=1", "--no-control-socket", "--pythonpath", str(CHECKOUT)]
            worker = [*MANAGE, "celery", "--quiet", "worker", "--beat", "--concurrency=2"]
            worker += ["--without-mingle", "--without-gossip"]
            with _running(worker) as worker_process, _running(web, listener.fileno()) as web_process:
                url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
                self.stdout.write(
                    f"\nSite:   {url}\nAdmin:  {url}admin/\n{account}\nCtrl-C stops everything."
                )
                self.stdout.flush()
                with suppress(KeyboardInterrupt):
                    while worker_process.poll() is None and web_process.poll() is None:
                        time.sleep(0.2)
                    raise CommandError("The site or the worker stopped. Its last words are above.")


def _prepare() -> str:
    """Bring the database up to date, and say how to sign in."""
    call_command("migrate", verbosity=0)
    loaded = data_dir() / "demo-loaded"
    unfinished = data_dir() / "demo-loading"
    if not (loaded.exists() or Question.objects.exists() or Tag.objects.exists()):  # never into a site's own
        unfinished.touch()
        with transaction.atomic():
            call_command("import_tags", DEMO / "tags.csv")
            call_command("import_questions", DEMO / "questions.csv")
    if unfinished.exists():
        print("Tagging the demo. The first run downloads and compiles the model ...", file=sys.stderr)
        # Processes of their own, so that the model's memory is given back.
        for step in (["tagger_train"], ["tagger_retag", "--inline"]):
            if subprocess.run([*MANAGE, *step], stdout=subprocess.DEVNULL).returncode:
                raise CommandError(f"{step[0]} failed.")
        unfinished.rename(loaded)
    password = stored_secret("admin-password", 12)
    admin = User.objects.filter(username="admin").first() or User.objects.create_superuser(
        "admin", password=password
    )
    if admin.check_password(password):
        return f"Sign in as admin, with the password {password}"
    return "The admin password was changed. `manage.py changepassword admin` sets a new one."


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", DEFAULT_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is not None:
            raise CommandError(f"Can't listen on port {port}: {error}") from None
    return socket.create_server(("127.0.0.1", 0))


@contextmanager
def _running(command: list[str], *descriptors: int) -> Iterator[subprocess.Popen[bytes]]:
    """A process group that hears of Ctrl-C from here alone, so that it ends before the database does."""
    process = subprocess.Popen(
        command, pass_fds=descriptors, start_new_session=True, stdin=subprocess.DEVNULL
    )
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            process.wait(SHUTDOWN_SECONDS)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
