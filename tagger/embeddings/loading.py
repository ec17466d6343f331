"""Which encoder a source uses, loaded once in a process."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from django.conf import settings
from django.utils.module_loading import import_string
from threadpoolctl import threadpool_limits

from tagger.conf import PYTHON, get_settings
from tagger.embeddings.store import load_arrays
from tagger.ml import encoders, extras
from tagger.ml.encoders import Encoded, Encoder, EncoderError, EncoderSpec, NotCompiled
from tagger.ml.encoders.base import Vectors
from tagger.ml.encoders.trained import TRAINED
from tagger.ml.encoders.wordvectors import WordVectorEncoder
from tagger.models import EncoderRecord
from tagger.sources import Source
from tagger.sources.texts import site_languages

HOST, WORD_VECTORS = "host:", "word-vectors:"

#: How many processes on this machine encode at once. A Celery worker sets it to its concurrency.
processes = 1


class EncoderConfig(NamedTuple):
    model: str
    max_tokens: int
    language: str

    @classmethod
    def of(cls, record: EncoderRecord) -> EncoderConfig:
        return cls(record.model, record.max_tokens, record.language)

    @property
    def kind(self) -> str:
        return self.model.partition(":")[0]

    @property
    def needs_gensim(self) -> bool:
        return self.kind in TRAINED or self.model.startswith(WORD_VECTORS)

    @property
    def is_transformer(self) -> bool:
        return not (self.needs_gensim or self.model.startswith((HOST, PYTHON)))


class HostEncoder(Encoder):
    """The host's own model. Its stored vectors arrive with the text, so this sees only tags and drafts."""

    def __init__(self, source: Source) -> None:
        self.identity = configured_encoder(source).model
        self._embed = source.embed

    def encode_questions(self, texts: Sequence[str]) -> Encoded:
        return Encoded(self.encode_tags(texts), np.ones(len(texts), dtype=bool))

    def encode_tags(self, texts: Sequence[str]) -> Vectors:
        try:
            return encoders.unit(self._embed(list(texts)))
        except Exception as error:
            raise EncoderError(f"The source's embed() failed: {error}") from error


def configured_encoder(source: Source) -> EncoderConfig:
    options, language = get_settings(), settings.LANGUAGE_CODE.lower().split("-")[0]
    if source.vector_field:
        return EncoderConfig(f"{HOST}{source.name}@{source.vector_version}", 0, language)
    if options.ENCODER in TRAINED:
        return EncoderConfig(f"{options.ENCODER}:{source.name}", 0, language)
    return EncoderConfig(
        str(options.ENCODER or encoders.default_model(*site_languages())), options.MAX_TOKENS, language
    )


def thread_count() -> int:
    return get_settings().THREADS or max(1, cores() // processes)


@cache
def cores() -> int:
    """Within the process's affinity and its container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


def limit_threads() -> None:
    """Numeric libraries start a thread for each of the machine's cores."""
    _limit_threads(thread_count())


@cache
def _limit_threads(count: int) -> None:
    threadpool_limits(count)


_loaded: dict[EncoderSpec, Encoder] = {}
_loading = threading.Lock()


def load_encoder(
    source: Source, config: EncoderConfig, revision: str | None = None, *, allow_compile: bool = True
) -> Encoder:
    if config.model.startswith(HOST):
        return HostEncoder(source)
    spec = EncoderSpec(config.model, config.max_tokens, revision, config.language)
    if encoder := _loaded.get(spec):
        return encoder
    with _loading:
        encoder = _loaded[spec] = _loaded.get(spec) or _load(source, config, spec, allow_compile)
        _loaded[replace(spec, revision=encoder.revision)] = encoder
    return encoder


def unload_all_but(encoder: Encoder) -> None:
    with _loading:
        for spec in [spec for spec, loaded in _loaded.items() if loaded is not encoder]:
            del _loaded[spec]


def _load_trained(source: Source, config: EncoderConfig, revision: str | None) -> Encoder:
    """Without a revision, one that knows no words, and serves until the first training."""
    if revision is None:
        return TRAINED[config.kind].fit([], config.language, config.model)
    records = EncoderRecord.objects.using(source.db).filter(model=config.model, revision=revision)
    arrays = records.exclude(arrays=None).values_list("arrays", flat=True).first()
    if arrays is None:
        raise EncoderError(f"The encoder {config.model} is no longer in the database.")
    return TRAINED[config.kind](load_arrays(arrays), config.language, config.model)


def _load(source: Source, config: EncoderConfig, spec: EncoderSpec, allow_compile: bool) -> Encoder:
    if config.needs_gensim and not extras.is_installed("gensim"):
        failure = EncoderError if allow_compile else NotCompiled
        raise failure(f"The encoder {config.kind} needs gensim. {extras.how_to_install('gensim')}")
    if config.kind in TRAINED:
        return _load_trained(source, config, spec.revision)
    if spec.model.startswith(WORD_VECTORS):
        if not allow_compile:
            raise NotCompiled("A file of word vectors takes too long to read during a request.")
        return WordVectorEncoder(spec.model.removeprefix(WORD_VECTORS), config.language)
    if spec.model.startswith(PYTHON):
        try:
            encoder: Encoder = import_string(spec.model.removeprefix(PYTHON))()
        except (ImportError, TypeError) as error:
            raise EncoderError(f"Could not load the encoder {spec.model}: {error}") from error
        if not isinstance(encoder, Encoder) or not getattr(encoder, "identity", ""):
            raise EncoderError(
                f"{spec.model} must be a subclass of tagger.encoders.Encoder, with an identity."
            )
        return encoder
    options = get_settings()
    return encoders.load(
        spec, cache=cache_folder(), threads=thread_count(), device=options.DEVICE, allow_compile=allow_compile
    )


def cache_folder() -> Path | None:
    folder = get_settings().CACHE_DIR
    return Path(folder) if folder else None
