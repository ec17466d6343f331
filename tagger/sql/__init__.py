"""Run the statements of queries.sql, where the ORM has no form for one or would cost more than the query."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from django.db import OperationalError, connections, transaction
from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

_STATEMENTS = {
    name: re.sub(r"(?m)^--.*", "", text).strip()
    for name, text in re.findall(
        r"-- name: (\w+)\n(.*?)(?=-- name:|\Z)",
        Path(__file__).with_name("queries.sql").read_text("utf-8"),
        re.DOTALL,
    )
}


def statement(name: str, /, **parts: object) -> str:
    return _STATEMENTS[name].format(**parts)


def run(db: str, name: str, params: Sequence[Any] = (), /, **parts: object) -> list[tuple[Any, ...]]:
    with connections[db].cursor() as cursor:
        cursor.execute(statement(name, **parts), params)
        return list(cursor.fetchall()) if cursor.description else []


def array(values: Iterable[Any]) -> str:
    """An array literal of numbers, times or text without control characters.

    The server parses it ten times as fast as the ARRAY[...] that psycopg2 makes of a list.
    """
    return "{" + json.dumps(list(values), ensure_ascii=False, default=str)[1:-1] + "}"


def among(ids: Sequence[int]) -> Q:
    """`pk__in`, for more ids than a query may have parameters."""
    return Q(pk__in=RawSQL(statement("unnest_ids"), [array(ids)]))


def subquery(queryset: QuerySet[Any], db: str) -> tuple[str, list[Any]]:
    text, params = queryset.query.get_compiler(using=db, elide_empty=False).as_sql()
    return text, list(params)


def hash_rows(db: str, querysets: Iterable[QuerySet[Any]]) -> tuple[Any, ...]:
    """A number for each queryset, which changes with its rows. One query, which sends none of them."""
    queries = [subquery(queryset, db) for queryset in querysets]
    columns = ", ".join(statement("hash_rows", rows=text) for text, _ in queries)
    return run(db, "select", [param for _, params in queries for param in params], columns=columns)[0]


@contextmanager
def atomic_with(db: str, settings: Mapping[str, str]) -> Iterator[None]:
    """An atomic block with PostgreSQL settings of its own, which never outlive it."""

    def swap(values: Mapping[str, str]) -> dict[str, str]:
        return {name: old for name, old, _ in run(db, "swap_settings", [list(values), list(values.values())])}

    is_nested = not connections[db].get_autocommit()
    with transaction.atomic(using=db):
        before = swap(settings)
        yield
        if is_nested:  # a released savepoint keeps its settings, and one that is rolled back drops them
            swap(before)


def short_timeouts(db: str, *, may_idle: bool = False) -> AbstractContextManager[None]:
    """An atomic block that yields to other transactions.

    It stops waiting for a lock before PostgreSQL would pick the victim of a deadlock. Where it is the
    whole transaction, it also loses its locks if its process freezes, unless it `may_idle`.
    """
    is_guarded = connections[db].get_autocommit() and not may_idle
    frozen = {"idle_in_transaction_session_timeout": "5s"} if is_guarded else {}
    return atomic_with(db, {"lock_timeout": "700ms", **frozen})


def is_lock_error(error: BaseException) -> bool:
    """A lock was not to be had, or would have deadlocked."""
    return isinstance(error, OperationalError) and state_of(error) in ("55P03", "40P01")


def state_of(error: BaseException) -> str | None:
    """PostgreSQL's code for the error, from either driver."""
    return getattr(error.__cause__, "sqlstate", None) or getattr(error.__cause__, "pgcode", None)


@contextmanager
def unless_locked(db: str, *, may_idle: bool = False) -> Iterator[None]:
    """`short_timeouts` for work that comes round again, and so is dropped when it meets a lock."""
    try:
        with short_timeouts(db, may_idle=may_idle):
            yield
    except OperationalError as error:
        if not is_lock_error(error):
            raise


def lock_name(db: str, name: str) -> None:
    """Until the transaction ends."""
    run(db, "lock_name", [f"tagger {name}"])
