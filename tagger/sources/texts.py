"""Read questions' text, the same in every process."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from django.conf import global_settings, settings
from django.db import OperationalError, transaction
from django.db.models import Func, IntegerField, Model, Q, TextField
from django.db.models.constants import LOOKUP_SEP
from django.db.models.lookups import GreaterThan
from django.utils import translation
from more_itertools import chunked

from tagger.ml.text.cleanup import MAX_RAW_CHARACTERS
from tagger.sources.base import Source

HUGE_TEXTS_PER_READ = 4
_WORD_OR_SIGN = re.compile(r"\w+|\S")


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

    @property
    def words_digest(self) -> int:
        """Stays the same through an edit of white space, unless that joins or splits a word."""
        return digest_of(" ".join(_WORD_OR_SIGN.findall(f"{self.title}\0{self.body}")), self.vector or b"")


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


def site_languages() -> list[str]:
    """`LANGUAGE_CODE`, and then the others of a site that lists its own `LANGUAGES`."""
    listed = [] if settings.LANGUAGES == global_settings.LANGUAGES else settings.LANGUAGES
    return list(dict.fromkeys(code.lower() for code in [settings.LANGUAGE_CODE, *dict(listed)]))


def read_texts(source: Source, keys: Sequence[str]) -> Texts:
    texts, pks = Texts({}, {}, set()), source.pks(keys)
    huge = _huge(source, pks)
    for part in filter(None, [[pk for pk in pks if pk not in huge], *chunked(huge, HUGE_TEXTS_PER_READ)]):
        _read_into(texts, source, part)
    return texts


def _huge(source: Source, pks: list[Any]) -> set[Any]:
    """The questions with more text than is kept of them. Asking for a text's size doesn't read it."""
    fields = [field.name for field in source.model._meta.concrete_fields if isinstance(field, TextField)]
    if not fields:
        return set()
    sizes = [Func(name, function="octet_length", output_field=IntegerField()) for name in fields]
    is_huge = reduce(or_, (Q(GreaterThan(size, MAX_RAW_CHARACTERS)) for size in sizes))
    return set(
        source.model._base_manager.using(source.db).filter(is_huge, pk__in=pks).values_list("pk", flat=True)
    )


def _read_into(texts: Texts, source: Source, pks: list[Any]) -> None:
    parts: dict[str, tuple[Any, Any]] = {}
    # A question that was written in one of the site's other languages may be empty in the first.
    untitled = pks
    for language in site_languages():
        with translation.override(language):
            if source.overrides("get_text"):
                found = _from_hook(source, untitled, texts.failed)
            else:
                found = _from_fields(source, untitled)
        parts |= {key: pair for key, pair in found.items() if pair[0] or key not in parts}
        if not (untitled := source.pks([key for key, (title, _) in found.items() if not title])):
            break
    vectors = _host_vectors(source, pks)
    for key, (title, body) in parts.items():
        if source.vector_field and key not in vectors:
            texts.waiting.add(key)
            continue
        try:
            texts.found[key] = Text.of(title, body, _as_bytes(vectors[key]) if vectors else None)
        except Exception as error:
            texts.failed[key] = error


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
