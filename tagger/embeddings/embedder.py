"""Texts to embeddings, encoding only what the store lacks."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.db import DatabaseError
from more_itertools import chunked

from tagger.batching import Tick, isolate
from tagger.embeddings import store
from tagger.embeddings.loading import EncoderConfig
from tagger.embeddings.store import Embedding
from tagger.ml import scoring
from tagger.ml.encoders import Encoded, Encoder, EncoderError, unit
from tagger.ml.encoders.base import Vectors
from tagger.ml.text import cleanup
from tagger.ml.text.questions import OwnText, own_text
from tagger.models import EncoderRecord
from tagger.sources import Text
from tagger.sources.texts import digest_of

logger = logging.getLogger(__name__)

TEXTS_PER_TICK = 128
EMPTY = Embedding(b"", b"", False)


def as_questions(embeddings: Sequence[Embedding]) -> scoring.Questions:
    return scoring.Questions(store.unpack([r.vector for r in embeddings]), [r.terms for r in embeddings])


def _digests(packed: bytes) -> list[int]:
    digests: list[int] = np.frombuffer(packed, "<u4").tolist()
    return digests


def identity_of(encoder: Encoder, language: str) -> str:
    return f"{encoder.identity} {text_handling(language)}"


def text_handling(language: str) -> str:
    """The part of an identity that an upgrade can change."""
    return f"cleanup={cleanup.VERSION} terms={scoring.TERMS_VERSION},{language}"


@dataclass(frozen=True)
class Embedder:
    db: str
    encoder: Encoder
    language: str
    #: None where a caller that stores nothing is the first to use this encoder.
    record_id: int | None

    @classmethod
    def open(cls, db: str, encoder: Encoder, config: EncoderConfig, *, persist: bool) -> Embedder:
        records = EncoderRecord.objects.using(db).defer("arrays", "boilerplate")
        identity = identity_of(encoder, config.language)
        record = records.filter(identity=identity).first()
        if persist and (record is None or EncoderConfig.of(record) != config):
            details = {**config._asdict(), "revision": encoder.revision or ""}
            record, _ = records.update_or_create(identity=identity, defaults=details)
        return cls(db, encoder, config.language, record.pk if record else None)

    @cached_property
    def boilerplate(self) -> frozenset[int]:
        return store.read_boilerplate(self.db, self.record_id)

    def read(self, text: Text) -> OwnText:
        return own_text(text.title, text.body, self.language, self.boilerplate)

    def embed(
        self, texts: Sequence[Text], *, persist: bool = True, tick: Tick | None = None
    ) -> list[Embedding]:
        """An embedding for each text. It is empty for a text without words, and for one that fails."""
        found = {}
        if self.record_id and texts:
            found = store.read_questions(self.db, self.record_id, {text.digest for text in texts})
        outdated = self._with_boilerplate(found)
        missing = list({t.digest: t for t in texts if t.digest not in found or t.digest in outdated}.values())
        for part in chunked(missing, TEXTS_PER_TICK):
            fresh = self._encode_isolated(part)
            if persist and self.record_id:
                if replaced := outdated.intersection(fresh):
                    store.delete_questions(self.db, self.record_id, replaced)
                store.write_questions(self.db, self.record_id, {d: r for d, r in fresh.items() if r.vector})
            found |= fresh
            if tick:
                tick(len(part))
        return [found.get(text.digest, EMPTY) for text in texts]

    def embed_phrases(self, phrases: Iterable[str], *, persist: bool = True) -> dict[str, Vectors]:
        digests = {phrase: digest_of(phrase) for phrase in phrases}
        found = store.read_tags(self.db, self.record_id, digests.values()) if self.record_id else {}
        missing = [phrase for phrase, digest in digests.items() if digest not in found]
        for part in chunked(missing, TEXTS_PER_TICK):
            fresh = dict(
                zip(map(digests.__getitem__, part), store.pack(self.encoder.encode_tags(part)), strict=True)
            )
            if persist and self.record_id:
                store.write_tags(self.db, self.record_id, fresh)
            found |= fresh
        return dict(zip(digests, store.unpack([found[digest] for digest in digests.values()]), strict=True))

    def _with_boilerplate(self, stored: dict[int, Embedding]) -> set[int]:
        """Those that were made before one of their sentences proved to be boilerplate."""
        sentences = [embedding.sentences for embedding in stored.values()]
        if not any(sentences) or self.boilerplate.isdisjoint(_digests(b"".join(sentences))):
            return set()
        return {
            key for key, each in stored.items() if not self.boilerplate.isdisjoint(_digests(each.sentences))
        }

    def _encode_isolated(self, texts: Sequence[Text]) -> dict[int, Embedding]:
        """One text's fault stays its own. A fault that a plain text meets too is the encoder's."""
        found: dict[int, Embedding] = {}
        errors = isolate(
            texts, lambda part: found.update(self._encode(part)), shared=(EncoderError, DatabaseError)
        )
        if errors and isolate([Text.of("A plain question")], self._encode):
            raise EncoderError(f"The encoder fails on every text: {next(iter(errors.values()))}")
        for text, error in errors.items():
            logger.warning("Could not embed the text that begins %.60r.", text.title, exc_info=error)
            found[text.digest] = EMPTY._replace(error=error)
        return found

    def _encode(self, texts: Sequence[Text]) -> dict[int, Embedding]:
        parts = {text: own for text in texts if any(map(str.isalnum, (own := self.read(text)).joined))}
        if not parts:
            return {}
        given = [np.frombuffer(text.vector, np.float32) for text in parts if text.vector]
        if given:
            encoded = self._checked(given)
        else:
            encoded = self.encoder.encode_questions([own.joined.strip() for own in parts.values()])
        return {
            text.digest: Embedding(
                vector, scoring.pack_terms(own.title, own.body, self.language), readable, own.sentences
            )
            for (text, own), vector, readable in zip(
                parts.items(), store.pack(encoded.vectors), encoded.readable.tolist(), strict=True
            )
        }

    def _checked(self, vectors: list[Vectors]) -> Encoded:
        """A host's vector of another length, or with NaN in it, makes its question unreadable."""
        (usual,) = self.embed_phrases(scoring.REFERENCE_PHRASES[:1]).values()
        sound = [
            vector.shape == usual.shape and np.isfinite(vector).all() and vector.any() for vector in vectors
        ]
        return Encoded(
            unit([v if ok else usual for v, ok in zip(vectors, sound, strict=True)]), np.array(sound)
        )
