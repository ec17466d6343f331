"""The stored questions that are nearest to a vector, found by pgvector."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from tagger import sql
from tagger.embeddings.index import indexed_expression
from tagger.embeddings.loading import configured_encoder
from tagger.ledger.visibility import Viewer
from tagger.models import EncoderRecord, ModelVersion, QuestionRecord, QuestionVector
from tagger.sources import Source

#: The index compares one bit a dimension, so it finds this many, and their vectors decide.
CANDIDATES = 200


class Nearest(NamedTuple):
    key: str
    #: As `store.unpack` takes it.
    vector: bytes


class Neighbour(NamedTuple):
    #: The primary key of the host's question.
    pk: Any
    title: str
    #: From the host's `get_absolute_url`, or empty.
    url: str


def serving_encoder_id(source: Source) -> int | None:
    """Whose vectors to read, found without loading the encoder."""
    if version := ModelVersion.objects.live(source):
        return version.encoder_id
    records = EncoderRecord.objects.using(source.db).filter(**configured_encoder(source)._asdict())
    return records.values_list("pk", flat=True).last()


def with_vectors(records: QuerySet[QuestionRecord], encoder_id: int) -> QuerySet[QuestionRecord]:
    """Those whose text is stored as a readable vector, and so needs no encoding."""
    stored = QuestionVector.objects.filter(encoder=encoder_id, digest=OuterRef("digest"), readable=True)
    return records.filter(Exists(stored))


def nearest(
    records: QuerySet[QuestionRecord],
    encoder_id: int,
    vector: Iterable[float],
    count: int,
    *,
    exact: bool = False,
) -> list[Nearest]:
    """Nearest first. The search is always exact on a site that is too small to have an index."""
    db, target = records.db, f"[{','.join(f'{value:.5f}' for value in vector)}]"
    among, params = sql.subquery(records.values_list("key", "digest"), db)
    bits = None if exact else indexed_expression(db, encoder_id)
    by_index, values = "", [*params, target, count]
    if bits:
        by_index = sql.statement("nearest_by_index", among=among, bits=bits, count=max(CANDIDATES, count))
        values = [*params, target, *values]
    search = {"hnsw.ef_search": str(CANDIDATES), "hnsw.iterative_scan": "relaxed_order"}
    with sql.atomic_with(db, search) if bits else nullcontext():
        # The encoder's id is written out, since a partial index is used only where a query names it.
        rows = sql.run(db, "nearest", values, encoder=encoder_id, by_index=by_index, among=among)
    return [Nearest(key, bytes(found)) for key, found in rows]


def describe(viewer: Viewer, keys: Iterable[str]) -> list[Neighbour]:
    source, titles = viewer.source, viewer.titles(keys)
    urls = {}
    if titles and hasattr(source.model, "get_absolute_url"):
        urls = {str(q.pk): q.get_absolute_url() for q in source.questions().filter(pk__in=source.pks(titles))}
    return [
        Neighbour(pk, title, urls.get(key, ""))
        for pk, (key, title) in zip(source.pks(titles), titles.items(), strict=True)
    ]
