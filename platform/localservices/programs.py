"""Where the servers' programs are installed, and the account that runs them."""

import os
import pwd
import shutil
import subprocess
from pathlib import Path
from typing import Any

PACKAGES = ["postgresql=18", "pgvector=0.8", "valkey-server=9"]
IN_CHECKOUT = Path(__file__).resolve().parents[2] / ".services"
# For root, when the checkout lies in a folder that only root may enter.
SYSTEM_WIDE = Path("/var/lib/tagger-platform/services")
STAMP = "installed.txt"


class ServiceError(Exception):
    """A local service can't be installed, started or stopped."""


def unprivileged_account() -> pwd.struct_passwd | None:
    """The account that runs the servers for root, whom PostgreSQL refuses. None for anyone else."""
    if os.geteuid() != 0:
        return None
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")


def as_server_account() -> dict[str, Any]:
    """The `subprocess` arguments that run a program the way the servers run."""
    options: dict[str, Any] = {"env": {"PATH": os.defpath, "LC_ALL": "C"}, "stdin": subprocess.DEVNULL}
    if account := unprivileged_account():
        options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    return options


def hand_to_server_account(folder: Path) -> None:
    """Only for folders that this package made."""
    if account := unprivileged_account():
        os.chown(folder, account.pw_uid, account.pw_gid)


def prefix() -> Path:
    reachable = all(folder.stat().st_mode & 0o001 for folder in IN_CHECKOUT.parents)
    return IN_CHECKOUT if reachable or unprivileged_account() is None else SYSTEM_WIDE


def is_installed() -> bool:
    stamp = prefix() / STAMP
    return stamp.exists() and stamp.read_text() == _stamp_text()


def _stamp_text() -> str:
    # The programs have their folder compiled in, so a moved checkout needs them installed again.
    return "\n".join([str(prefix()), *PACKAGES, ""])


def program(name: str) -> Path:
    if not is_installed():
        raise ServiceError(
            "PostgreSQL and Valkey are not installed. "
            "Run `make setup`, or set DATABASE_URL and CELERY_BROKER_URL to servers of your own."
        )
    return prefix() / "bin" / name


def install() -> None:
    if is_installed():
        return
    installer = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
    if installer is None:
        raise ServiceError(
            "micromamba is missing: install it (`brew install micromamba`, or see "
            "https://mamba.readthedocs.io), or mamba or conda, then run this again."
        )
    target = prefix()
    shutil.rmtree(target, ignore_errors=True)
    command = [installer, "create", "--yes", "--quiet", "--prefix", str(target)]
    command += ["--override-channels", "--channel", "conda-forge", *PACKAGES]
    if subprocess.run(command, umask=0o022).returncode:
        raise ServiceError(f"{installer} could not install {', '.join(PACKAGES)}.")
    (target / STAMP).write_text(_stamp_text())
