"""The folder that holds everything the site writes."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def data_dir() -> Path:
    folder = Path(os.environ.get("PLATFORM_DATA_DIR") or CHECKOUT / ".data").resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def stored_secret(name: str, entropy_bytes: int) -> str:
    """A random string, made on first use and kept in a file that only this user can read."""
    path = data_dir() / name
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(entropy_bytes))
            draft.flush()
            with suppress(FileExistsError):  # of two processes that start together, one wins
                path.hardlink_to(draft.name)
    return path.read_text().strip()
