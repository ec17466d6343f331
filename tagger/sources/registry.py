"""The registered sources."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias, TypeVar

from django.core.exceptions import ImproperlyConfigured
from django.db.models import Model
from django.dispatch import Signal

from tagger.sources.base import Source

#: A source, its name, its class, its model or one of its questions. None stands for the only source.
SourceRef: TypeAlias = Source | type[Source] | str | type[Model] | Model | None
S = TypeVar("S", bound=type[Source])

registered = Signal()
_sources: dict[str, Source] = {}


def register(*models: type[Model]) -> Callable[[S], S]:
    """Class decorator: tag these models as the class describes."""
    if not models or not all(isinstance(model, type) and issubclass(model, Model) for model in models):
        raise ImproperlyConfigured("Name the model to tag, as in @tagger.register(Question).")

    def add(source_class: S) -> S:
        if not issubclass(source_class, Source):
            raise ImproperlyConfigured(f"{source_class.__name__} must subclass tagger.Source.")
        for model in models:
            source = source_class(model)
            if source.name in _sources:
                raise ImproperlyConfigured(
                    f"Two sources are named {source.name!r}. Give {source_class.__name__} its own `name`."
                )
            _sources[source.name] = source
            registered.send(source_class, source=source)
        return source_class

    return add


def all_sources() -> list[Source]:
    return list(_sources.values())


def sources_of(ref: SourceRef) -> list[Source]:
    if isinstance(ref, Source):
        return [ref]
    if ref is None or isinstance(ref, str):
        return [source for name, source in _sources.items() if ref in (None, name)]
    kind = ref if isinstance(ref, type) else type(ref)
    return [source for source in _sources.values() if type(source) is kind or issubclass(kind, source.model)]


def get_source(ref: SourceRef = None) -> Source:
    found = sources_of(ref)
    if len(found) == 1:
        return found[0]
    if not _sources:
        raise LookupError("No model is registered. Add a tagging.py with @tagger.register(YourModel).")
    names = ", ".join(source.name for source in found or all_sources())
    raise LookupError(
        f"Name one source: {names}." if found else f"No source for {ref!r}. There are: {names}."
    )
