"""Shares one pair of servers among all the processes that use a data folder."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from localservices.programs import hand_to_server_account
from localservices.servers import Postgres, Server, Valkey, try_lock


class Services:
    """The servers of one data folder. Their addresses hold for as long as anyone is attached."""

    def __init__(self, folder: Path, sockets: Path) -> None:
        self.folder = folder
        self.database = Postgres(folder, sockets)
        self.broker = Valkey(folder, sockets)
        self.database_url = f"postgresql://postgres@{quote(str(sockets), safe='')}/postgres"
        self.broker_url = f"redis+socket://{self.broker.socket}"

    @property
    def broker_pid(self) -> int | None:
        with _turn(self.folder):
            return self.broker.pid

    def stop_broker(self) -> None:
        with _turn(self.folder):
            self.broker.stop()

    def start_broker(self) -> None:
        with _turn(self.folder):
            self.broker.start()

    def restart_database(self) -> None:
        with _turn(self.folder):
            self.database.stop()
            self.database.start()


@contextmanager
def attach(data_dir: Path, *, broker: bool = True, database: bool = True) -> Iterator[Services]:
    """Start the servers that aren't running. The last process to leave stops them.

    Each user holds a shared lock, which the system releases however the process ends. Servers
    whose users were all killed are taken over, and then stopped, by the next one.
    """
    folder = data_dir.resolve() / "services"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    owner = os.getpid()
    with (folder / "users.lock").open("a") as users:
        with _turn(folder):
            fcntl.flock(users, fcntl.LOCK_SH)
            sockets = _socket_folder(folder)
        services = Services(folder, sockets)
        wanted: list[Server] = [services.database] if database else []
        wanted += [services.broker] if broker else []
        try:
            with _turn(folder):
                for server in wanted:
                    server.launch()
                for server in wanted:
                    server.start()
            yield services
        finally:
            if os.getpid() == owner:  # a forked child shares its parent's place
                with _turn(folder):
                    fcntl.flock(users, fcntl.LOCK_UN)
                    if try_lock(users):
                        _stop(services)
                        shutil.rmtree(sockets, ignore_errors=True)


@contextmanager
def _turn(folder: Path) -> Iterator[None]:
    """One process at a time starts, stops or inspects the servers."""
    with (folder / "turn.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _stop(services: Services) -> None:
    services.broker.stop()
    services.database.stop()


def _socket_folder(folder: Path) -> Path:
    """A private folder with a short path, since a socket's may have only about 100 bytes."""
    link = folder / "sockets"
    if link.is_symlink():
        sockets = link.readlink()
        # The link back tells this data folder from a copy of it, which must get its own servers.
        back = sockets / "data"
        if back.exists() and back.samefile(folder):
            return sockets
        _stop(Services(folder, sockets))  # nobody can reach them any more
        link.unlink()
    sockets = Path(tempfile.mkdtemp(prefix="tagger-", dir="/tmp"))
    (sockets / "data").symlink_to(folder)
    hand_to_server_account(sockets)
    link.symlink_to(sockets)
    return sockets
