"""Keep one `QuestionRecord` for each of the host's questions."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef

from tagger import sql
from tagger.models import Advice, QuestionRecord, SourceState
from tagger.sources import Source

KEYS_PER_PAGE = 10_000


def has_tags(source: Source) -> Exists:
    """A filter for the host's questions: linked to any tag of the vocabulary."""
    relation = source.relation
    links = relation.links(source.db).filter(**{relation.question_column: OuterRef("pk")})
    if source.tag_filter:
        links = links.filter(**{f"{relation.tag_column}__in": source.tags().values("pk")})
    return Exists(links)


def mark_archive(source: Source) -> None:
    """The first call marks the questions that exist as the archive, which no sweep will tag unasked."""
    with transaction.atomic(using=source.db):
        if SourceState.objects.of(source).get_or_create(source=source.name)[1]:
            add_missing(source, archived=True)


def add_missing(source: Source, *, archived: bool = False) -> None:
    questions, params = sql.subquery(source.questions().order_by().values("pk"), source.db)
    sql.run(
        source.db, "add_missing_records", [source.name, archived, *params, source.name], questions=questions
    )


def add_archived(sources: Sequence[Source], pk: Any) -> None:
    """The sources share a model."""
    records = [QuestionRecord(source=source.name, key=source.key(pk), archived=True) for source in sources]
    QuestionRecord.objects.using(sources[0].db).bulk_create(records, ignore_conflicts=True)


def forget_deleted(source: Source, keys: Collection[str]) -> None:
    """A question that has only left the source's queryset keeps its ledger, since it may come back."""
    if keys:
        rows = source.model._base_manager.using(source.db).filter(pk__in=source.pks(keys))
        deleted = set(keys) - set(map(str, rows.values_list("pk", flat=True)))
        Advice.objects.erase_quotes(source, deleted)
        QuestionRecord.objects.of(source).filter(key__in=deleted).delete()


def question_keys(source: Source) -> Iterator[str]:
    """Every question's key in order, read a page at a time."""
    pks = source.questions().order_by("pk").values_list("pk", flat=True)
    page = list(pks[:KEYS_PER_PAGE])
    while page:
        yield from map(str, dict.fromkeys(page))
        page = list(pks.filter(pk__gt=page[-1])[:KEYS_PER_PAGE])
