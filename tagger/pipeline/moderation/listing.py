"""The ledger as a list, for other front ends."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Model, QuerySet

from tagger.models import Assignment
from tagger.pipeline.catalog import get_catalog
from tagger.pipeline.moderation.filters import STATES, Filter
from tagger.pipeline.rules import SUGGESTED
from tagger.pipeline.visibility import Viewer
from tagger.sources import SourceRef, get_source

PAGE = 200


class Listed(NamedTuple):
    #: Rises through the list, so it serves as a cursor.
    id: int
    question_pk: Any
    title: str
    tag_pk: Any
    name: str
    state: str
    confidence: float | None
    decided_by: str
    decided_at: datetime | None


def list_suggestions(
    question: Model | None = None,
    *,
    tag: object = None,
    state: str = SUGGESTED,
    user: Any = None,
    source: SourceRef = None,
) -> Iterator[Listed]:
    """What waits for review, or is in another `state`. With `user`, only what they may see."""
    if state not in STATES:
        raise ValueError(f"There is no state {state!r}. There are: {', '.join(STATES)}.")
    viewer = Viewer(get_source(source or question), user)
    wanted = Filter(state, None if tag is None else get_catalog(viewer.source).find(tag).id)
    return read_all(viewer, matching(viewer, wanted, str(question.pk) if question else None))


def matching(viewer: Viewer, wanted: Filter, key: str | None = None) -> QuerySet[Assignment]:
    entries = wanted.entries(viewer)
    return entries.filter(item__source=viewer.source.name, item__key=key) if key else entries


def read_all(viewer: Viewer, entries: QuerySet[Assignment]) -> Iterator[Listed]:
    after: int | None = 0
    while after is not None:
        page, after = read_page(viewer, entries, after)
        yield from page


def read_page(viewer: Viewer, entries: QuerySet[Assignment], after: int) -> tuple[list[Listed], int | None]:
    """A page, and the cursor of the next if there may be one."""
    columns = ("pk", "item__key", "tag", "state", "confidence", "decided_by", "decided_at")
    rows = list(entries.filter(pk__gt=after).order_by("pk").values_list(*columns)[:PAGE])
    titles, tags = viewer.titles(row[1] for row in rows), viewer.catalog.by_id
    page = [
        Listed(pk, viewer.source.pks([key])[0], titles[key], tags[tag].pk, tags[tag].name, *rest)
        for pk, key, tag, *rest in rows
        if key in titles and tag in tags
    ]
    return page, rows[-1][0] if len(rows) == PAGE else None
