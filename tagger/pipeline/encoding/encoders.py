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
from tagger.encoders import Encoded, Encoder, EncoderError, EncoderSpec, NotCompiled
from tagger.encoders.base import Vectors
from tagger.encoders.trained import TRAINED
from tagger.encoders.wordvectors import WordVectorEncoder
from tagger.models import EncoderRecord
from tagger.models.store import load_arrays
from tagger.sources import Source

HOST, PYTHON, WORD_VECTORS = "host:", "python:", "word-vectors:"

#: How many processes on this machine encode at once. A Celery worker sets it to its concurrency.
processes = 1


class Recipe(NamedTuple):
    model: str
    max_tokens: int
    language: str

    @classmethod
    def of(cls, record: EncoderRecord) -> Recipe:
        return cls(record.model, record.max_tokens, record.language)

    @property
    def kind(self) -> str:
        return self.model.partition(":")[0]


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
    if options.ENCODER in TRAINED:
        return Recipe(f"{options.ENCODER}:{source.name}", 0, language)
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
        encoder = _loaded[spec] = _loaded.get(spec) or _load(source, recipe, spec, wait)
        _loaded[EncoderSpec(spec.model, spec.max_tokens, encoder.revision)] = encoder
    return encoder


def unload_all_but(encoder: Encoder) -> None:
    with _loading:
        for spec in [spec for spec, loaded in _loaded.items() if loaded is not encoder]:
            del _loaded[spec]


def _load_trained(source: Source, recipe: Recipe, revision: str | None) -> Encoder:
    """Without a revision, one that knows no words, and serves until the first training."""
    if revision is None:
        return TRAINED[recipe.kind].fit([], recipe.language, recipe.model)
    records = EncoderRecord.objects.using(source.db).filter(model=recipe.model, revision=revision)
    arrays = records.exclude(arrays=None).values_list("arrays", flat=True).first()
    if arrays is None:
        raise EncoderError(f"The encoder {recipe.model} is no longer in the database.")
    return TRAINED[recipe.kind](load_arrays(arrays), recipe.language, recipe.model)


def _load(source: Source, recipe: Recipe, spec: EncoderSpec, wait: bool) -> Encoder:
    if recipe.kind in TRAINED:
        return _load_trained(source, recipe, spec.revision)
    if spec.model.startswith(WORD_VECTORS):
        if not wait:
            raise NotCompiled("A file of word vectors takes too long to read during a request.")
        return WordVectorEncoder(spec.model.removeprefix(WORD_VECTORS), recipe.language)
    if spec.model.startswith(PYTHON):
        try:
            encoder: Encoder = import_string(spec.model.removeprefix(PYTHON))()
        except ImportError as error:
            raise EncoderError(f"Could not load the encoder {spec.model}: {error}") from error
        return encoder
    options = get_settings()
    cache = Path(options.CACHE_DIR) if options.CACHE_DIR else None
    return encoders.load(spec, cache=cache, threads=thread_count(), device=options.DEVICE, wait=wait)
