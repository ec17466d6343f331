"""Names and keywords as directions, so that their cosines compare across encoders."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tagger.ml.discovery.phrases import Encode
from tagger.ml.discovery.subjects import subjects
from tagger.ml.encoders.base import Vectors, unit
from tagger.ml.text.words import spoken

_LONGEST_ABBREVIATION = 4


class Meanings:
    """Encodes each phrase once."""

    def __init__(self, encode: Encode, language: str) -> None:
        self._encode, self.language = encode, language
        self._vectors: dict[str, Vectors] = {}
        self.subjects = subjects(language) or subjects("en")
        # Encoders differ in how alike they make unrelated words, so that part is taken out.
        self.origin = self.vectors(self.subjects).mean(axis=0)

    def vectors(self, texts: Sequence[str]) -> Vectors:
        if missing := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            # An encoder that minds case can't read a word in capitals.
            plain = [t.title() if t.isupper() and len(t) > _LONGEST_ABBREVIATION else t for t in missing]
            self._vectors.update(zip(missing, self._encode(list(map(spoken, plain))), strict=True))
        return np.array([self._vectors[text] for text in texts], np.float32)

    def directions(self, texts: Sequence[str]) -> Vectors:
        """Zeros for a phrase that the encoder has no word of."""
        vectors = self.vectors(texts).reshape(len(texts), len(self.origin))
        return unit((vectors - self.origin) * vectors.any(axis=1, keepdims=True))
