"""The two server processes, which any process can find, start and stop."""

import fcntl
import os
import shutil
import signal
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import IO

from localservices.programs import (
    ServiceError,
    as_server_account,
    hand_to_server_account,
    program,
    unprivileged_account,
)

POLL_SECONDS = 0.002
# Long enough to replay the log after a crash in the middle of a large import.
PATIENCE_SECONDS = 300

POSTGRES_SETTINGS = {
    "listen_addresses": "",
    "shared_buffers": "512MB",
    "work_mem": "32MB",
    "maintenance_work_mem": "512MB",
    "max_wal_size": "4GB",
    "random_page_cost": "1.1",
    "jit": "off",
    "timezone": "UTC",
}


def try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Server(ABC):
    """A server inherits a lock on its pid file.

    So it runs exactly while that lock is held, and the pid that a crash or a reboot left
    behind is never taken for a live one.
    """

    name: str
    socket_name: str
    stop_signal: signal.Signals

    def __init__(self, folder: Path, sockets: Path) -> None:
        self.folder = folder
        self.socket = sockets / self.socket_name
        self.pid_file = folder / f"{self.name}.pid"
        self.log = folder / f"{self.name}.log"
        self._child: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def prepare(self) -> tuple[list[str], Path]:
        """Make what the server needs on disk, and return its command and working folder."""

    @property
    def pid(self) -> int | None:
        with self.pid_file.open("a+") as file:
            return None if try_lock(file) else int(self.pid_file.read_text())

    def is_ready(self) -> bool:
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(1)
            return client.connect_ex(str(self.socket)) == 0

    def launch(self) -> bool:
        """Start the server without waiting for it. False if it was running."""
        with self.pid_file.open("a") as lock:
            if not try_lock(lock):
                return False
            command, folder = self.prepare()
            with self.log.open("w") as log:
                # Its own session, so that Ctrl-C on one command leaves the others their servers.
                self._child = subprocess.Popen(
                    command,
                    cwd=folder,
                    stdout=log,
                    stderr=log,
                    pass_fds=[lock.fileno()],
                    start_new_session=True,
                    **as_server_account(),
                )
            self.pid_file.write_text(str(self._child.pid))
        return True

    def start(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        launched = False
        while not self.is_ready():
            if (launched and self.pid is None) or time.monotonic() > deadline:
                raise ServiceError(f"{self.name} did not start. {self.log} ends:\n{self._log_tail()}")
            launched = self.launch() or launched
            time.sleep(POLL_SECONDS)

    def stop(self) -> None:
        if pid := self.pid:
            with suppress(ProcessLookupError):
                os.kill(pid, self.stop_signal)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.pid:
            if time.monotonic() > deadline:
                raise ServiceError(f"{self.name} (process {pid}) did not stop. See {self.log}.")
            time.sleep(POLL_SECONDS)
        if self._child:
            self._child.wait()

    def _log_tail(self) -> str:
        return "\n".join(self.log.read_text(errors="replace").splitlines()[-5:])


class Postgres(Server):
    name = "postgres"
    socket_name = ".s.PGSQL.5432"
    stop_signal = signal.SIGINT  # "fast" shutdown: ends sessions, then writes a checkpoint

    @property
    def cluster(self) -> Path:
        return self.folder / "postgres"

    def is_ready(self) -> bool:
        # The socket opens before recovery ends; the last line of this file says when it has.
        try:
            state = (self.cluster / "postmaster.pid").read_bytes()
        except FileNotFoundError:
            return False
        return state.rstrip().endswith(b"ready") and super().is_ready()

    def prepare(self) -> tuple[list[str], Path]:
        if not self.cluster.exists():
            self._create_cluster()
        # No process of an earlier run is left, whatever now has the pid in these files.
        (self.cluster / "postmaster.pid").unlink(missing_ok=True)
        Path(f"{self.socket}.lock").unlink(missing_ok=True)
        command = [str(program("postgres")), "-D", _working_folder(), "-k", str(self.socket.parent)]
        return command + [f"--{name}={value}" for name, value in POSTGRES_SETTINGS.items()], self.cluster

    def _create_cluster(self) -> None:
        draft = self.cluster.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        hand_to_server_account(draft)
        # Trust is safe: the only way in is a socket in a private folder.
        command = [str(program("initdb")), "-D", _working_folder(), "--username=postgres", "--auth=trust"]
        command += ["--encoding=UTF8", "--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
        done = subprocess.run(command, cwd=draft, capture_output=True, text=True, **as_server_account())
        if done.returncode:
            raise ServiceError(f"Could not create the database in {self.cluster}:\n{done.stderr.strip()}")
        draft.rename(self.cluster)


def _working_folder() -> str:
    """A server's name for the folder that it was started in.

    PostgreSQL turns "." into a full path, which the unprivileged account may not be allowed to
    walk. Linux's link leads straight there, so the folders above keep their permissions.
    """
    return "/proc/self/cwd" if unprivileged_account() else "."


class Valkey(Server):
    name = "valkey"
    socket_name = "valkey.sock"
    stop_signal = signal.SIGKILL  # it keeps nothing on disk: the work to be done is in PostgreSQL

    def prepare(self) -> tuple[list[str], Path]:
        command = [str(program("valkey-server")), "--port", "0", "--unixsocket", str(self.socket)]
        return [*command, "--save", ""], self.socket.parent
