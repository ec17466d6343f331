"""What every encoder offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

ENGLISH_MODEL = "ibm-granite/granite-embedding-30m-english"
MULTILINGUAL_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
MAX_TOKENS = 40

Vectors = NDArray[np.float32]


class EncoderError(Exception):
    """The encoder can't be loaded, whatever the text."""


class NotCompiled(EncoderError):
    """Loading would take a download, a compilation or torch, and the caller can't wait for those."""


@dataclass(frozen=True)
class EncoderSpec:
    model: str
    max_tokens: int
    revision: str | None = None
    #: Whose stop words it skips.
    language: str = "en"


class Encoded(NamedTuple):
    vectors: Vectors
    readable: NDArray[np.bool_]


class Encoder(ABC):
    #: Two encoders with one identity give interchangeable vectors.
    identity: str
    #: The version of the weights, with which another machine loads the same encoder.
    revision: str | None = None
    #: False where confidences mean little until the site's own labels have calibrated them.
    calibrated: bool = True

    @abstractmethod
    def encode_questions(self, texts: Sequence[str]) -> Encoded:
        """A unit vector for each text, whose first line is its title, and whether it could be read."""

    @abstractmethod
    def encode_tags(self, texts: Sequence[str]) -> Vectors:
        """A unit vector for each tag name or other short phrase."""


def default_model(*language_codes: str) -> str:
    is_english = all(code.lower().split("-")[0] == "en" for code in language_codes)
    return ENGLISH_MODEL if is_english else MULTILINGUAL_MODEL


def unit(vectors: ArrayLike) -> Vectors:
    rows = np.asarray(vectors, dtype=np.float32)
    scaled: Vectors = rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), np.float32(1e-12))
    return scaled
