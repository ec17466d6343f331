"""A question's words as hashed stems, packed so that they are stored once and read in bulk."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import sparse

from tagger.ml.scoring.arrays import Array, Sparse, locate
from tagger.ml.text.words import split, stem

# Raise it when `pack_terms` or tagger.ml.text.words changes, and stored terms are replaced.
TERMS_VERSION = 1

MAX_BODY_WORDS = 1_000
_MAX_CACHED_WORDS = 200_000


def pack_terms(title: str, body: str, language: str) -> bytes:
    """Little-endian uint32s: a word's hashed stem, with the lowest bit set for the words of the title."""
    codes = _codes(language)
    in_title = [codes[word] | 1 for word in split(title)]
    return np.array([*in_title, *map(codes.__getitem__, split(body)[:MAX_BODY_WORDS])], "<u4").tobytes()


def term(word: str, language: str) -> int:
    return _codes(language)[word] >> 1


class _Codes(dict[str, int]):
    def __init__(self, language: str) -> None:
        self.language = language

    def __missing__(self, word: str) -> int:
        if len(self) >= _MAX_CACHED_WORDS:
            self.clear()
        code = self[word] = zlib.crc32(stem(word, self.language).encode()) & ~1
        return code


_codes = lru_cache(_Codes)


@dataclass(frozen=True)
class Terms:
    """The words of many questions end to end, in reading order."""

    codes: Array
    sizes: Array  # words per question

    @classmethod
    def unpack(cls, packed: Sequence[bytes]) -> "Terms":
        sizes = np.fromiter(map(len, packed), np.int64, len(packed)) // 4
        return cls(np.frombuffer(b"".join(packed), "<u4"), sizes)

    def __getitem__(self, rows: slice) -> "Terms":
        start = self.sizes[: rows.start].sum()
        return Terms(self.codes[start : start + self.sizes[rows].sum()], self.sizes[rows])

    def counts(self, known: Array) -> tuple[Sparse, Sparse]:
        """How often each of the sorted terms `known` is in each title, and in each whole text."""
        found, places = locate(known, self.codes >> 1)
        in_title = (self.codes[found] & 1).astype(bool)
        return self._count(found[in_title], places[in_title], len(known)), self._count(
            found, places, len(known)
        )

    def _count(self, positions: Array, columns: Array, width: int) -> Sparse:
        starts = np.searchsorted(positions, np.concatenate([[0], np.cumsum(self.sizes)]))
        counts = sparse.csr_matrix(
            (np.ones(len(columns), np.float32), columns, starts), (len(self.sizes), width)
        )
        counts.sum_duplicates()
        return counts
