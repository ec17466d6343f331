"""A question's words as hashed stems, packed so that they are stored once and read in bulk."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import sparse

from tagger.ml.scoring.arrays import Array, Sparse, locate
from tagger.ml.text.names import personal_names
from tagger.ml.text.words import acronym, split, stem

# Raise it when `pack_terms` or tagger.ml.text.words changes, and stored terms are replaced.
TERMS_VERSION = 3

MAX_BODY_WORDS = 1_000
_MAX_CACHED_WORDS = 200_000


def pack_terms(title: str, body: str, language: str) -> bytes:
    """Little-endian uint32s: a word's hashed stem, with the lowest bit set for the words of the title.

    An acronym also has its hashed capitals, which tell "WHO" from "who". In the title those follow the last
    word, so that neighbours stay neighbours. So does a term for each word that is only in a person's name.
    """
    words = split(title)
    codes = list(map(_codes(language, in_title=True).__getitem__, words))
    named = [word for name in personal_names(title) for word in name]
    extras = [in_name_term(word, language) for word in named if named.count(word) >= words.count(word)]
    return b"".join(
        [
            *(code[:4] for code in codes),
            *(code[4:] for code in codes),
            *((code << 1 | 1).to_bytes(4, "little") for code in extras),
            *map(_codes(language, in_title=False).__getitem__, split(body)[:MAX_BODY_WORDS]),
        ]
    )


def in_name_term(word: str, language: str) -> int:
    return zlib.crc32(f"name {stem(word, language)}".encode()) >> 1


def pair_terms(terms: Array) -> Array:
    """A term for each of these with the next."""
    pairs: Array = (terms[:-1] * np.uint32(0x9E3779B1) + terms[1:]) & np.uint32(0x7FFFFFFF)
    return pairs


def term(word: str, language: str, *, exact: bool = False) -> int:
    """With `exact`, an acronym's term is the one that only capitals have."""
    codes = _codes(language, in_title=False)[word]
    return int.from_bytes(codes[-4:] if exact else codes[:4], "little") >> 1


class _Codes(dict[str, bytes]):
    def __init__(self, language: str, in_title: bool) -> None:
        self.language, self.in_title = language, in_title

    def __missing__(self, word: str) -> bytes:
        if len(self) >= _MAX_CACHED_WORDS:
            self.clear()
        forms = filter(None, [stem(word, self.language) or word, acronym(word)])
        codes = self[word] = b"".join(
            (zlib.crc32(form.encode()) & ~1 | self.in_title).to_bytes(4, "little") for form in forms
        )
        return codes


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

    def titles(self) -> "Terms":
        """The titles' words, each followed by its pair with the next one."""
        ends = np.concatenate([[0], np.cumsum(self.codes & 1, dtype=np.int64)])[np.cumsum(self.sizes)]
        words = self.codes[(self.codes & 1).astype(bool)] >> 1
        pairs = pair_terms(np.append(words, np.uint32(0)))
        pairs[ends[ends > 0] - 1] = 0
        return Terms(np.column_stack([words, pairs]).ravel() << 1 | 1, 2 * np.diff(ends, prepend=0))

    def with_pairs(self) -> "Terms":
        """Each word followed by its pair with the next one, as a word of the same part of the text."""
        pairs = pair_terms(np.append(self.codes >> 1, np.uint32(0)))
        pairs[np.cumsum(self.sizes)[self.sizes > 0] - 1] = 0
        return Terms(np.column_stack([self.codes, pairs << 1 | self.codes & 1]).ravel(), 2 * self.sizes)

    def tfidf(self, known: Array, rarity: Array) -> Sparse:
        """Rows of unit length over the sorted terms `known`. A word of the title counts three times."""
        in_title, anywhere = self.counts(known)
        weights = anywhere + 2 * in_title
        weights.data = (1 + np.log(weights.data)) * rarity[weights.indices]
        rows = np.repeat(np.arange(weights.shape[0]), np.diff(weights.indptr))
        weights.data /= np.sqrt(np.bincount(rows, weights.data**2), dtype=np.float32)[rows]
        return weights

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
