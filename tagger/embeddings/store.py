"""Move vectors and arrays between NumPy and PostgreSQL."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from django.db import transaction
from numpy.typing import NDArray

from tagger import sql
from tagger.models import EncoderRecord, QuestionVector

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
    # In one order everywhere, so that two writers can't deadlock.
    if digests := sorted(embeddings):
        vectors, terms, readable, sentences, _ = zip(*map(embeddings.__getitem__, digests), strict=True)
        columns: list[Any] = [digests, _as_text(vectors), _as_hex(terms), readable, _as_hex(sentences)]
        sql.run(db, "write_question_vectors", [encoder_id, *map(sql.array, columns)])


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
    texts = _as_text(map(vectors.__getitem__, digests := sorted(vectors)))
    sql.run(db, "write_tag_vectors", [encoder_id, sql.array(digests), sql.array(texts)])


def _as_text(vectors: Iterable[bytes]) -> list[str]:
    """COPY would take them as they are, but psycopg2 can't do that under eventlet or gevent."""
    numbers = _half_to_text()
    return [f"[{','.join(numbers.take(np.frombuffer(v, np.uint16, offset=4)).tolist())}]" for v in vectors]


@cache
def _half_to_text() -> NDArray[Any]:
    """Five digits tell every half-precision number from its neighbours."""
    return np.array([f"{number:.5g}" for number in _HALF_TO_SINGLE.tolist()], dtype=object)


def _as_hex(values: Iterable[bytes]) -> list[str]:
    return [f"\\x{value.hex()}" for value in values]


def dump_arrays(arrays: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def load_arrays(data: bytes | memoryview) -> dict[str, NDArray[Any]]:
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        return dict(arrays)
