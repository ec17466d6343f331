"""Notice the tags that the code which created a question sets on it a moment later.

A worker may have applied one of them in between. Django then skips that tag and sends no signal for it,
so only the manager's own arguments tell what the author chose.
"""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from django.db.models import Model

from tagger.ledger.edits import Edit, keys_of, queue_edit
from tagger.sources import Source, sources_of

MOMENT_SECONDS = 60
_EXPECTED = "_tagger_first_tags"


def expect(question: Model, sources: Sequence[Source]) -> None:
    """The note is kept on this instance, which only the code that created it holds."""
    vars(question)[_EXPECTED] = {
        source.tags_field: (time.time(), _text_hash(source, question)) for source in sources
    }


def stop_expecting(question: Model, field: str) -> bool:
    """Returns whether the first tags were still to come."""
    is_expected = _is_expected(question, field)
    vars(question).get(_EXPECTED, {}).pop(field, None)
    return is_expected


@cache
def manager_mixin(field: str) -> type:
    """For the manager of the relation that is called `field`."""
    base: Any = object

    class NoticesFirstTags(base):  # type: ignore[misc]
        def add(self, *tags: Any, **kwargs: Any) -> None:
            super().add(*tags, **kwargs)
            if tags and _is_expected(self.instance, field):
                _queue(self.instance, field, tags)

        def set(self, objs: Iterable[Any] = (), **kwargs: Any) -> None:
            # django-taggit calls the argument `tags`.
            tags, is_first = tuple(kwargs.pop("tags", objs)), stop_expecting(self.instance, field)
            super().set(tags, **kwargs)
            if is_first:
                _queue(self.instance, field, tags, is_replacing=True)

        def remove(self, *tags: Any) -> None:
            stop_expecting(self.instance, field)
            super().remove(*tags)

        def clear(self) -> None:
            stop_expecting(self.instance, field)
            super().clear()

    for method in ("add", "set", "remove", "clear"):
        getattr(NoticesFirstTags, method).alters_data = True  # so that no template calls it
    return NoticesFirstTags


def _sources(question: Model, field: str) -> list[Source]:
    return [source for source in sources_of(question) if source.tags_field == field]


def _text_hash(source: Source, question: Model) -> int:
    return hash(tuple(str(vars(question).get(name)) for name in source.text_fields))


def _is_expected(question: Model, field: str) -> bool:
    if field not in vars(question).get(_EXPECTED, ()):
        return False
    created_at, text_hash = vars(question)[_EXPECTED][field]
    is_unedited = any(_text_hash(source, question) == text_hash for source in _sources(question, field))
    return is_unedited and time.time() - created_at < MOMENT_SECONDS


def _queue(question: Model, field: str, tags: Sequence[Any], *, is_replacing: bool = False) -> None:
    sources = _sources(question, field)
    keys = keys_of(sources[0].relation.tags_from(sources[0].db, tags))
    queue_edit(sources, question, Edit(keys, [], is_first=True, is_replacing=is_replacing))
