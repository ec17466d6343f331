"""Which encoder a source uses, loaded once in a process."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from django.conf import settings
from django.utils.module_loading import import_string

from tagger import encoders
from tagger.conf import get_settings
from tagger.encoders import Encoded, Encoder, EncoderError, EncoderSpec
from tagger.encoders.base import Vectors
from tagger.models import EncoderRecord
from tagger.sources import Source

HOST, PYTHON = "host:", "python:"

#: How many processes on this machine encode at once. A Celery worker sets it to its concurrency.
processes = 1


class Recipe(NamedTuple):
    model: str
    max_tokens: int
    language: str

    @classmethod
    def of(cls, record: EncoderRecord) -> Recipe:
        return cls(record.model, record.max_tokens, record.language)


class HostEncoder(Encoder):
    """The host's own model. Its stored vectors arrive with the text, so this sees only tags and drafts."""

    def __init__(self, source: Source) -> None:
        self.identity = configured_recipe(source).model
        self._embed = source.embed

    def encode_questions(self, texts: Sequence[str]) -> Encoded:
        return Encoded(self.encode_tags(texts), np.ones(len(texts), dtype=bool))

    def encode_tags(self, texts: Sequence[str]) -> Vectors:
        try:
            return encoders.unit(self._embed(list(texts)))
        except Exception as error:
            raise EncoderError(f"The source's embed() failed: {error}") from error


def configured_recipe(source: Source) -> Recipe:
    options, language = get_settings(), settings.LANGUAGE_CODE.lower().split("-")[0]
    if source.vector_field:
        return Recipe(f"{HOST}{source.name}@{source.vector_version}", 0, language)
    return Recipe(str(options.ENCODER or encoders.default_model(language)), options.MAX_TOKENS, language)


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return get_settings().THREADS or max(1, cores // processes)


_loaded: dict[EncoderSpec, Encoder] = {}
_loading = threading.Lock()


def load_encoder(
    source: Source, recipe: Recipe, revision: str | None = None, *, wait: bool = True
) -> Encoder:
    if recipe.model.startswith(HOST):
        return HostEncoder(source)
    spec = EncoderSpec(recipe.model, recipe.max_tokens, revision)
    if encoder := _loaded.get(spec):
        return encoder
    with _loading:
        encoder = _loaded[spec] = _loaded.get(spec) or _load(spec, wait)
        _loaded[EncoderSpec(spec.model, spec.max_tokens, encoder.revision)] = encoder
    return encoder


def unload_all_but(encoder: Encoder) -> None:
    with _loading:
        for spec in [spec for spec, loaded in _loaded.items() if loaded is not encoder]:
            del _loaded[spec]


def _load(spec: EncoderSpec, wait: bool) -> Encoder:
    if spec.model.startswith(PYTHON):
        try:
            encoder: Encoder = import_string(spec.model.removeprefix(PYTHON))()
        except ImportError as error:
            raise EncoderError(f"Could not load the encoder {spec.model}: {error}") from error
        return encoder
    options = get_settings()
    cache = Path(options.CACHE_DIR) if options.CACHE_DIR else None
    return encoders.load(spec, cache=cache, threads=thread_count(), device=options.DEVICE, wait=wait)
