import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import redis

from localservices import ServiceError, attach, programs

try:
    import psycopg
except ImportError:
    import psycopg2 as psycopg

HOLD = """
import pathlib, sys, localservices
with localservices.attach(pathlib.Path(sys.argv[1])) as services:
    print(services.database_url, flush=True)
    sys.stdin.read()
"""


def query(services, statement):
    with closing(psycopg.connect(services.database_url)) as connection, connection.cursor() as cursor:
        cursor.execute(statement)
        connection.commit()
        return cursor.fetchone()[0] if cursor.description else None


def ping(services):
    with redis.Redis(unix_socket_path=str(services.broker.socket)) as client:
        return client.ping()


def is_stopped(services):
    return services.database.pid is None and services.broker_pid is None


def hold(folder):
    """Another process that stays attached until its input is closed."""
    environment = {**os.environ, "PYTHONPATH": str(Path(programs.__file__).parents[1])}
    command = [sys.executable, "-c", HOLD, folder]
    return subprocess.Popen(
        command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Too long for a socket, awkward for a shell, and closed to other accounts."""
    private = tmp_path_factory.mktemp("private")
    yield private / "it's a $long path, é" / ("x" * 120)
    assert private.stat().st_mode & 0o777 == 0o700
    shutil.rmtree(private)


def test_data_outlives_the_servers(folder):
    with attach(folder) as services:
        query(services, "CREATE EXTENSION vector; CREATE TABLE kept AS SELECT lower('É') AS letter")
        assert ping(services)
        assert services.broker.socket.parent.stat().st_mode & 0o077 == 0
        assert query(services, "SHOW listen_addresses") == ""
    assert is_stopped(services)
    assert not services.broker.socket.parent.exists()
    with attach(folder, broker=False) as services:
        assert query(services, "SELECT letter FROM kept") == "é"
        assert services.broker_pid is None


def test_the_last_one_out_stops_them(folder):
    with hold(folder) as first, hold(folder) as second:
        assert first.stdout.readline() == second.stdout.readline() != ""
        with attach(folder) as services:
            first.communicate()
        assert query(services, "SELECT 1") == 1
        second.communicate()
    assert (first.returncode, second.returncode) == (0, 0)
    assert is_stopped(services)


@pytest.mark.parametrize("servers_too", [False, True])
def test_recovery_after_a_kill(folder, servers_too):
    with hold(folder) as holder:
        holder.stdout.readline()
        with attach(folder) as services:
            servers = [services.database.pid, services.broker_pid]
        for pid in [holder.pid, *(servers if servers_too else [])]:
            os.kill(pid, signal.SIGKILL)
    while servers_too and not is_stopped(services):
        pass
    with attach(folder) as services:
        assert query(services, "SELECT 1") == 1
        assert ping(services)
    assert is_stopped(services)


def test_a_stale_pid_is_not_taken_for_a_server(folder):
    with attach(folder) as services:
        pass
    services.database.pid_file.write_text(str(os.getpid()))
    (services.database.cluster / "postmaster.pid").write_text(f"{os.getpid()}\nready\n")
    with attach(folder) as services:
        assert services.database.pid != os.getpid()
        assert query(services, "SELECT 1") == 1


def test_two_folders_and_faults(folder, tmp_path):
    with attach(folder) as one, attach(tmp_path) as other:
        query(other, "CREATE TABLE only_there ()")
        assert query(one, "SELECT to_regclass('only_there')") is None
        one.stop_broker()
        assert one.broker_pid is None
        assert ping(other)
        one.start_broker()
        assert ping(one)
        before = one.database.pid
        one.restart_database()
        assert one.database.pid != before
        assert query(one, "SELECT 1") == 1
        os.kill(one.broker_pid, signal.SIGSTOP)
    assert is_stopped(one)


def test_missing_programs_say_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "prefix", lambda: tmp_path / "nothing")
    with pytest.raises(ServiceError, match="make setup"), attach(tmp_path):
        pass
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ServiceError, match="micromamba is missing: install it"):
        programs.install()
