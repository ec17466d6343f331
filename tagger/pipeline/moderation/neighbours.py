"""The stored questions that are nearest to a vector, found by pgvector."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any, NamedTuple

from django.db.models import QuerySet

from tagger.models import EncoderRecord, Item
from tagger.models.sql import atomic_with, execute, subquery
from tagger.pipeline.learning.versions import live_version
from tagger.pipeline.moderation.indexing import indexed_expression
from tagger.pipeline.visibility import Viewer
from tagger.sources import Source

#: The index compares one bit a dimension, so it finds this many, and their vectors decide.
CANDIDATES = 200


class Near(NamedTuple):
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
    from tagger.pipeline.encoding.encoders import configured_recipe

    if version := live_version(source):
        return version.encoder_id
    records = EncoderRecord.objects.using(source.db).filter(**configured_recipe(source)._asdict())
    return records.values_list("pk", flat=True).last()


def nearest(items: QuerySet[Item], encoder_id: int, vector: Iterable[float], count: int) -> list[Near]:
    """Nearest first. It is exact for a slice of items, and for a site too small to have an index."""
    db, target = items.db, f"[{','.join(f'{value:.5f}' for value in vector)}]"
    among, params = subquery(items.values_list("key", "digest"), db)
    # A partial index is used only where the query names its encoder outright.
    vectors = f"SELECT digest, vector FROM tagger_questionvector v WHERE encoder_id = {encoder_id:d}"
    vector_params: list[Any] = []
    bits = None if items.query.is_sliced else indexed_expression(db, encoder_id)
    search = {"hnsw.ef_search": str(CANDIDATES), "hnsw.iterative_scan": "relaxed_order"}
    with atomic_with(db, search) if bits else nullcontext():
        if bits:
            candidates = max(CANDIDATES, count)
            vectors += f"""
                AND EXISTS (SELECT FROM ({among}) AS i (key, digest) WHERE i.digest = v.digest)
                ORDER BY {bits} <~> (SELECT {bits} FROM (SELECT %s::halfvec AS vector) AS target)
                LIMIT {candidates:d}"""
            vector_params = [*params, target]
        rows = execute(
            db,
            f"""SELECT key, halfvec_send(vector) FROM (
                SELECT key, vector FROM ({vectors}) AS v JOIN ({among}) AS i (key, digest) USING (digest)
                ORDER BY vector <#> %s::halfvec LIMIT %s) AS nearest""",
            [*vector_params, *params, target, count],
        )
    return [Near(key, bytes(found)) for key, found in rows]


def describe(viewer: Viewer, keys: Iterable[str]) -> list[Neighbour]:
    source, titles = viewer.source, viewer.titles(keys)
    urls = {}
    if titles and hasattr(source.model, "get_absolute_url"):
        urls = {str(q.pk): q.get_absolute_url() for q in source.questions().filter(pk__in=source.pks(titles))}
    return [
        Neighbour(pk, title, urls.get(key, ""))
        for pk, (key, title) in zip(source.pks(titles), titles.items(), strict=True)
    ]
