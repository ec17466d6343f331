"""Plain SQL for the paths where the ORM would cost more than the query."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Sequence
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connections
from django.db.models import QuerySet


def execute(db: str, statement: str, params: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
    with connections[db].cursor() as cursor:
        cursor.execute(statement, params)
        return list(cursor.fetchall()) if cursor.description else []


def array(values: Iterable[Any]) -> str:
    """An array literal of numbers, times or text without control characters.

    The server parses it ten times as fast as the ARRAY[...] that psycopg2 makes of a list.
    """
    return "{" + json.dumps(list(values), ensure_ascii=False, default=str)[1:-1] + "}"


def subquery(queryset: QuerySet[Any], db: str) -> tuple[str, list[Any]]:
    try:
        statement, params = queryset.query.get_compiler(using=db).as_sql()
    except EmptyResultSet:
        statement, params = queryset.query.get_compiler(using=db, elide_empty=False).as_sql()
    return statement, list(params)


def copy_in(db: str, target: str, rows: Iterable[bytes]) -> None:
    """Send rows that are already in PostgreSQL's binary format."""
    data = b"".join([b"PGCOPY\n\xff\r\n\0", bytes(8), *rows, b"\xff\xff"])
    statement = f"COPY {target} FROM STDIN (FORMAT binary)"
    with connections[db].cursor() as cursor, connections[db].wrap_database_errors:
        if hasattr(cursor.cursor, "copy_expert"):
            cursor.cursor.copy_expert(statement, io.BytesIO(data), 1 << 20)
        else:
            with cursor.cursor.copy(statement) as copy:
                copy.write(data)


def give_way(db: str) -> None:
    """Make the current transaction the one that yields to the host's.

    It stops waiting for a lock before PostgreSQL would pick the victim of a deadlock, and loses its
    own locks if its process freezes.
    """
    execute(
        db,
        "SELECT set_config('lock_timeout', '700ms', true),"
        " set_config('idle_in_transaction_session_timeout', '30s', true)",
    )


def describe(error: BaseException) -> str:
    """An error as text that a column can hold."""
    return (
        f"{type(error).__name__}: {error}"[:1000].replace("\0", "").encode(errors="replace").decode().strip()
    )
