"""Read questions' text, the same in every process."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from django.conf import settings
from django.db import OperationalError, transaction
from django.db.models import Model
from django.db.models.constants import LOOKUP_SEP
from django.utils import translation

from tagger.ml.text.cleanup import MAX_RAW_CHARACTERS
from tagger.sources.base import Source


class Text(NamedTuple):
    title: str
    body: str
    #: Names the text in the vector store, and tells when it has changed.
    digest: int
    #: The host's own vector, as float32 bytes.
    vector: bytes | None = None

    @classmethod
    def of(cls, title: object, body: object = "", vector: bytes | None = None) -> Text:
        head, rest = str(title or "")[:MAX_RAW_CHARACTERS], str(body or "")[:MAX_RAW_CHARACTERS]
        return cls(head, rest, digest_of(f"{head}\0{rest}", vector or b""), vector)


class Texts(NamedTuple):
    """A key in none of these is not one of the source's questions."""

    found: dict[str, Text]
    failed: dict[str, Exception]
    #: The host has not filled in their vectors yet.
    waiting: set[str]


def digest_of(text: str, extra: bytes = b"") -> int:
    digest = hashlib.sha256(text.encode("utf-8", "surrogatepass") + extra).digest()
    return int.from_bytes(digest[:8], signed=True)


def site_language() -> AbstractContextManager[Any]:
    """Translated fields follow the request's language, and a worker has no request."""
    return translation.override(settings.LANGUAGE_CODE)


def read_texts(source: Source, keys: Sequence[str]) -> Texts:
    texts = Texts({}, {}, set())
    pks = source.pks(keys)
    with site_language():
        if source.overrides("get_text"):
            parts = _from_hook(source, pks, texts.failed)
        else:
            parts = _from_fields(source, pks)
    vectors = _host_vectors(source, pks)
    for key, (title, body) in parts.items():
        if source.vector_field and key not in vectors:
            texts.waiting.add(key)
            continue
        try:
            texts.found[key] = Text.of(title, body, _as_bytes(vectors[key]) if vectors else None)
        except Exception as error:
            texts.failed[key] = error
    return texts


def relations_in(model: type[Model], path: str) -> list[tuple[str, Any]]:
    """Each relation that a lookup path crosses, with the path up to it."""
    crossed, steps = [], path.split(LOOKUP_SEP)
    for depth, step in enumerate(steps, 1):
        field: Any = model._meta.get_field(step)
        if not field.is_relation:
            break
        crossed.append((LOOKUP_SEP.join(steps[:depth]), field))
        model = field.related_model
    return crossed


def _from_fields(source: Source, pks: list[Any]) -> dict[str, tuple[Any, Any]]:
    questions = source.questions().filter(pk__in=pks).order_by()
    # A path to many rows is read by itself, since joining two of them would multiply their rows.
    many: dict[str, dict[Any, list[str]]] = {}
    for path in source.text_fields:
        crossed = relations_in(source.model, path)
        if any(field.one_to_many or field.many_to_many for _, field in crossed):
            many[path] = defaultdict(list)
            for pk, value in questions.order_by(f"{crossed[-1][0]}__pk").values_list("pk", path):
                many[path][pk].append(str(value or ""))
    single = [path for path in source.text_fields if path not in many]
    parts = {}
    for pk, *values in questions.values_list("pk", *single):
        if many:
            rest = iter(values)
            values = [
                "\n".join(many[path][pk]) if path in many else next(rest) for path in source.text_fields
            ]
        parts[str(pk)] = values[0], "\n".join([str(value) for value in values[1:] if value])
    return parts


def _from_hook(source: Source, pks: list[Any], failed: dict[str, Exception]) -> dict[str, tuple[Any, Any]]:
    parts = {}
    questions = list(source.questions().filter(pk__in=pks))
    while questions:
        # One savepoint serves until a question fails, in case its failure was a query.
        try:
            with transaction.atomic(using=source.db):
                while questions:
                    question = questions.pop()
                    text: Any = source.get_text(question)
                    title, body = (text, "") if isinstance(text, str) else text
                    parts[str(question.pk)] = title, body
        except OperationalError:
            raise
        except Exception as error:
            failed[str(question.pk)] = error
    return parts


def _host_vectors(source: Source, pks: list[Any]) -> dict[str, Any]:
    if not source.vector_field:
        return {}
    rows = source.questions().filter(pk__in=pks).values_list("pk", source.vector_field)
    return {str(pk): vector for pk, vector in rows if vector is not None}


def _as_bytes(vector: Any) -> bytes:
    import numpy as np

    return np.asarray(vector.to_numpy() if hasattr(vector, "to_numpy") else vector, np.float32).tobytes()
