"""Move vectors and arrays between NumPy and PostgreSQL in binary."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np
from django.db import IntegrityError, transaction
from django.db.models import Model
from numpy.typing import NDArray

from tagger import sql
from tagger.models import EncoderRecord, QuestionVector, TagVector

MAX_BOILERPLATE = 50_000


class Embedding(NamedTuple):
    """What is kept of a text. Stored or not, the vector is a binary halfvec, so both score alike."""

    vector: bytes
    terms: bytes
    readable: bool
    sentences: bytes = b""
    #: Why this text could not be read. Such an embedding is empty, and is never stored.
    error: Exception | None = None


def pack(vectors: NDArray[Any]) -> list[bytes]:
    header = struct.pack(">HH", vectors.shape[-1], 0)
    return [header + row.tobytes() for row in vectors.astype(">f2")]


_HALF_TO_SINGLE = np.arange(1 << 16, dtype=np.uint16).view(">f2").astype(np.float32)


def unpack(vectors: Sequence[bytes]) -> NDArray[np.float32]:
    if not vectors:
        return np.zeros((0, 0), dtype=np.float32)
    # A table lookup swaps the bytes and widens the number faster than NumPy's own conversion.
    halves = np.frombuffer(b"".join(vectors), dtype=np.uint16).reshape(len(vectors), -1)
    return _HALF_TO_SINGLE.take(halves[:, 2:])


def read_questions(db: str, encoder_id: int, digests: Iterable[int]) -> dict[int, Embedding]:
    rows = sql.run(db, "read_question_vectors", [encoder_id, sql.array(digests)])
    return {
        digest: Embedding(bytes(vector), bytes(terms), readable, bytes(sentences))
        for digest, vector, terms, readable, sentences in rows
    }


def write_questions(db: str, encoder_id: int, embeddings: Mapping[int, Embedding]) -> None:
    rows = {digest: (r.vector, r.terms, bytes([r.readable]), r.sentences) for digest, r in embeddings.items()}
    _insert_missing(db, QuestionVector, "vector, terms, readable, sentences", encoder_id, rows)


def delete_questions(db: str, encoder_id: int, digests: Iterable[int]) -> None:
    QuestionVector.objects.using(db).filter(encoder=encoder_id, digest__in=digests).delete()


def read_boilerplate(db: str, encoder_id: int | None) -> frozenset[int]:
    stored = EncoderRecord.objects.using(db).filter(pk=encoder_id or 0).values_list("boilerplate", flat=True)
    return frozenset(np.frombuffer(stored.first() or b"", "<u4").tolist())


def add_boilerplate(db: str, encoder_id: int, digests: Set[int]) -> None:
    with transaction.atomic(using=db):
        record = EncoderRecord.objects.using(db).filter(pk=encoder_id)
        list(record.select_for_update().values("pk"))
        known = read_boilerplate(db, encoder_id)
        if new := sorted(digests - known)[: MAX_BOILERPLATE - len(known)]:
            record.update(boilerplate=np.array([*known, *new], "<u4").tobytes())


def read_tags(db: str, encoder_id: int, digests: Iterable[int]) -> dict[int, bytes]:
    rows = sql.run(db, "read_tag_vectors", [encoder_id, sql.array(digests)])
    return {digest: bytes(vector) for digest, vector in rows}


def write_tags(db: str, encoder_id: int, vectors: Mapping[int, bytes]) -> None:
    _insert_missing(db, TagVector, "vector", encoder_id, {d: (v,) for d, v in vectors.items()})


def _insert_missing(
    db: str, model: type[Model], columns: str, encoder_id: int, rows: Mapping[int, tuple[bytes, ...]]
) -> None:
    """COPY knows no ON CONFLICT, so after a clash with another worker send what is still missing."""
    missing = set(rows)
    while missing:
        try:
            with transaction.atomic(using=db):
                # In one order everywhere, so that two writers can't deadlock.
                packed = (_row(encoder_id, digest, rows[digest]) for digest in sorted(missing))
                sql.copy_in(db, model._meta.db_table, f"encoder_id, digest, {columns}", packed)
            return
        except IntegrityError:
            clashing = model._default_manager.using(db).filter(encoder=encoder_id, digest__in=missing)
            stored = set(clashing.values_list("digest", flat=True))
            if not stored:
                raise
            missing -= stored


def _row(encoder_id: int, digest: int, values: tuple[bytes, ...]) -> bytes:
    head = struct.pack(">hiiiq", 2 + len(values), 4, encoder_id, 8, digest)
    return head + b"".join(struct.pack(">i", len(value)) + value for value in values)


def dump_arrays(arrays: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def load_arrays(data: bytes | memoryview) -> dict[str, NDArray[Any]]:
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        return dict(arrays)
