"""An encoder with no model, for tests: texts are alike as far as they share words."""

from __future__ import annotations

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from tagger.ml.encoders.base import Encoded, Encoder, Vectors, unit

_FILLER = frozenset(
    """a about an and are be by for how in is of on or question the this to what will""".split()
)


class HashingEncoder(Encoder):
    identity = "hashing"
    dimensions = 256

    def encode_questions(self, texts: Sequence[str]) -> Encoded:
        return Encoded(self.encode_tags(texts), np.ones(len(texts), dtype=bool))

    def encode_tags(self, texts: Sequence[str]) -> Vectors:
        vectors = np.zeros((len(texts), self.dimensions), dtype=np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in set(re.findall(r"\w+", text.lower())) - _FILLER or {text}:
                vector += _direction(word.removesuffix("s"), self.dimensions)
        return unit(vectors)


@lru_cache(maxsize=5_000)
def _direction(word: str, dimensions: int) -> NDArray[np.float64]:
    return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(dimensions)
