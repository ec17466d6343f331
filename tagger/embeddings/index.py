"""An HNSW index for each encoder's question vectors, built once an exact scan would be slow.

It holds one bit a dimension: whether the vector lies above the site's mean there. That is small and quick
to build, and works at any dimension. Without the mean, most of an encoder's bits would never vary.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import DatabaseError, connections

from tagger import sql
from tagger.ledger.decisions import Refused
from tagger.models import EncoderRecord, QuestionVector, Run
from tagger.queue import jobs
from tagger.sources import Source

INDEX_FROM = 10_000
# The mean is part of the index's definition, which must fit one row of PostgreSQL's catalog.
MOST_BITS = 768
_PREFIX = "tagger_similar_"
_NOT_OWNER, _TIMED_OUT = "42501", "57014"


def indexed_expression(db: str, encoder_id: int) -> str | None:
    """The SQL, over the column `vector`, that the encoder's index is ordered by."""
    rows = sql.run(db, "index_expression", [f"{_PREFIX}{encoder_id}"])
    return rows[0][0] if rows else None


def request_if_due(source: Source) -> None:
    if any(_work_left(source.db)):
        jobs.request(source, jobs.INDEX, if_idle=True)


def update_indexes(source: Source) -> None:
    """Drop the indexes of encoders that are gone, and build those that are missing. Saves never wait."""
    try:
        with _without_timeout(source.db):
            _update(source.db)
    except DatabaseError as error:
        if sql.state_of(error) not in (_NOT_OWNER, _TIMED_OUT):
            raise
        raise Refused(
            f"The index of similar questions can't be built ({str(error).splitlines()[0]}), so searches are "
            "slower. Run `manage.py tagger_index` as the role that migrates, on a direct connection."
        ) from error


@contextmanager
def _without_timeout(db: str) -> Iterator[None]:
    """A build can't be in a transaction. Behind a pooler, a session's setting would reach others."""
    if connections[db].in_atomic_block or connections[db].settings_dict.get("DISABLE_SERVER_SIDE_CURSORS"):
        yield
        return
    [(usual, _)] = sql.run(db, "set_statement_timeout", ["0"])
    try:
        yield
    finally:
        sql.run(db, "set_statement_timeout", [usual])


def _update(db: str) -> None:
    how = "" if connections[db].in_atomic_block else "CONCURRENTLY"
    stale, missing = _work_left(db)
    for name in stale:
        sql.run(db, "drop_index", concurrently=how, index=name)
    for encoder in missing:
        [(mean, bits)] = sql.run(db, "mean_vector", [MOST_BITS, encoder, INDEX_FROM])
        name = f"{_PREFIX}{encoder}"
        sql.run(db, "create_index", concurrently=how, index=name, bits=bits, mean=mean, encoder=encoder)


def _work_left(db: str) -> tuple[list[str], list[int]]:
    """The indexes to drop, and the encoders to build one for."""
    if sql.run(db, "index_being_built"):
        return [], []
    is_valid = dict(sql.run(db, "list_indexes", [_PREFIX]))
    encoders = {f"{_PREFIX}{pk}": pk for pk in EncoderRecord.objects.using(db).values_list("pk", flat=True)}
    # A build that was interrupted leaves an invalid index.
    stale = [name for name, valid in is_valid.items() if not valid or name not in encoders]
    # The index slows inserts, so it waits for a run that may be storing vectors in bulk.
    if Run.objects.using(db).filter(status__in=Run.ACTIVE).exists():
        return stale, []
    vectors = QuestionVector.objects.using(db)
    return stale, [
        pk
        for name, pk in encoders.items()
        if not is_valid.get(name) and vectors.filter(encoder=pk)[:INDEX_FROM].count() == INDEX_FROM
    ]
