"""Keep one `Item` for each of the host's questions."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from tagger.models import Item, SourceState
from tagger.models.sql import execute, subquery
from tagger.sources import Source

KEYS_PER_PAGE = 10_000


def items_of(source: Source) -> QuerySet[Item]:
    return Item.objects.using(source.db).filter(source=source.name)


def has_tags(source: Source) -> Exists:
    """A filter for the host's questions: linked to any tag of the vocabulary."""
    relation = source.relation
    links = relation.links(source.db).filter(**{relation.question_column: OuterRef("pk")})
    if source.tag_filter:
        links = links.filter(**{f"{relation.tag_column}__in": source.tags().values("pk")})
    return Exists(links)


def get_state(source: Source) -> SourceState:
    """The first call marks the questions that exist as the archive, which no sweep will tag unasked."""
    with transaction.atomic(using=source.db):
        state, created = SourceState.objects.using(source.db).get_or_create(source=source.name)
        if created:
            add_missing(source, archived=True)
    return state


def add_missing(source: Source, *, archived: bool = False) -> None:
    questions, params = subquery(source.questions().order_by().values("pk"), source.db)
    execute(
        source.db,
        f"""INSERT INTO tagger_item (source, key, archived)
        SELECT %s, pk::text, %s FROM ({questions}) AS question (pk)
        WHERE NOT EXISTS (SELECT FROM tagger_item WHERE source = %s AND key = pk::text)
        ORDER BY pk ON CONFLICT DO NOTHING""",
        [source.name, archived, *params, source.name],
    )


def add_archived(sources: Sequence[Source], pk: Any) -> None:
    """The sources share a model."""
    items = [Item(source=source.name, key=source.key(pk), archived=True) for source in sources]
    Item.objects.using(sources[0].db).bulk_create(items, ignore_conflicts=True)


def forget_deleted(source: Source, keys: Collection[str]) -> None:
    """A question that has only left the source's queryset keeps its ledger, since it may come back."""
    if keys:
        rows = source.model._base_manager.using(source.db).filter(pk__in=source.pks(keys))
        items_of(source).filter(key__in=set(keys) - set(map(str, rows.values_list("pk", flat=True)))).delete()


def question_keys(source: Source) -> Iterator[str]:
    """Every question's key in order, read a page at a time."""
    pks = source.questions().order_by("pk").values_list("pk", flat=True)
    page = list(pks[:KEYS_PER_PAGE])
    while page:
        yield from map(str, dict.fromkeys(page))
        page = list(pks.filter(pk__gt=page[-1])[:KEYS_PER_PAGE])
