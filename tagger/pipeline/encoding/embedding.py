"""Texts to readings, encoding only what the store lacks."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from django.db import DatabaseError

from tagger import scoring
from tagger.encoders import Encoded, Encoder, EncoderError, unit
from tagger.encoders.base import Vectors
from tagger.models import EncoderRecord, store
from tagger.models.store import Reading
from tagger.pipeline.encoding.encoders import Recipe
from tagger.pipeline.slices import slices
from tagger.sources import Text
from tagger.sources.texts import digest_of
from tagger.text import cleanup
from tagger.text.cleanup import MAX_TITLE_CHARACTERS, clean

logger = logging.getLogger(__name__)

#: Called with the number of texts just encoded. Long work uses it to let live saves go first.
Tick = Callable[[int], object]

TEXTS_PER_TICK = 128
EMPTY = Reading(b"", b"", False)


def cleaned(text: Text) -> tuple[str, str]:
    return clean(text.title, MAX_TITLE_CHARACTERS), clean(text.body)


def as_questions(readings: Sequence[Reading]) -> scoring.Questions:
    return scoring.Questions(store.unpack([r.vector for r in readings]), [r.terms for r in readings])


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
    def open(cls, db: str, encoder: Encoder, recipe: Recipe, *, keep: bool) -> Embedder:
        records = EncoderRecord.objects.using(db).defer("arrays")
        identity = identity_of(encoder, recipe.language)
        record = records.filter(identity=identity).first()
        if keep and (record is None or Recipe.of(record) != recipe):
            details = {**recipe._asdict(), "revision": encoder.revision or ""}
            record, _ = records.update_or_create(identity=identity, defaults=details)
        return cls(db, encoder, recipe.language, record.pk if record else None)

    def read(self, texts: Sequence[Text], *, keep: bool = True, tick: Tick | None = None) -> list[Reading]:
        """A reading for each text. It is empty for a text without words, and for one that fails."""
        found = {}
        if self.record_id and texts:
            found = store.read_questions(self.db, self.record_id, {text.digest for text in texts})
        missing = list({text.digest: text for text in texts if text.digest not in found}.values())
        for part in slices(missing, TEXTS_PER_TICK):
            fresh = self._encode_isolated(part)
            if keep and self.record_id:
                store.write_questions(self.db, self.record_id, {d: r for d, r in fresh.items() if r.vector})
            found |= fresh
            if tick:
                tick(len(part))
        return [found.get(text.digest, EMPTY) for text in texts]

    def phrases(self, phrases: Iterable[str], *, keep: bool = True) -> dict[str, Vectors]:
        digests = {phrase: digest_of(phrase) for phrase in phrases}
        found = store.read_tags(self.db, self.record_id, digests.values()) if self.record_id else {}
        missing = [phrase for phrase, digest in digests.items() if digest not in found]
        for part in slices(missing, TEXTS_PER_TICK):
            fresh = dict(
                zip(map(digests.__getitem__, part), store.pack(self.encoder.encode_tags(part)), strict=True)
            )
            if keep and self.record_id:
                store.write_tags(self.db, self.record_id, fresh)
            found |= fresh
        return dict(zip(digests, store.unpack([found[digest] for digest in digests.values()]), strict=True))

    def _encode_isolated(self, texts: Sequence[Text]) -> dict[int, Reading]:
        """One text's fault stays its own. A fault that a plain text meets too is the encoder's."""
        try:
            return self._encode(texts)
        except (EncoderError, DatabaseError):
            raise
        except Exception as error:
            if len(texts) > 1:
                half = len(texts) // 2
                return self._encode_isolated(texts[:half]) | self._encode_isolated(texts[half:])
            try:
                self._encode([Text.of("A plain question")])
            except Exception:
                raise EncoderError(f"The encoder fails on every text: {error}") from error
            logger.warning("Could not read the text that begins %.60r.", texts[0].title, exc_info=error)
            return {texts[0].digest: EMPTY._replace(error=error)}

    def _encode(self, texts: Sequence[Text]) -> dict[int, Reading]:
        parts = {text: pair for text in texts if any(map(str.isalnum, "".join(pair := cleaned(text))))}
        if not parts:
            return {}
        given = [np.frombuffer(text.vector, np.float32) for text in parts if text.vector]
        if given:
            encoded = self._checked(given)
        else:
            encoded = self.encoder.encode_questions(
                [f"{title}\n{body}".strip() for title, body in parts.values()]
            )
        return {
            text.digest: Reading(vector, scoring.pack_terms(*pair, self.language), readable)
            for (text, pair), vector, readable in zip(
                parts.items(), store.pack(encoded.vectors), encoded.readable.tolist(), strict=True
            )
        }

    def _checked(self, vectors: list[Vectors]) -> Encoded:
        """A host's vector of another length, or with NaN in it, makes its question unreadable."""
        (usual,) = self.phrases(scoring.REFERENCE_PHRASES[:1]).values()
        sound = [
            vector.shape == usual.shape and np.isfinite(vector).all() and vector.any() for vector in vectors
        ]
        return Encoded(
            unit([v if ok else usual for v, ok in zip(vectors, sound, strict=True)]), np.array(sound)
        )
