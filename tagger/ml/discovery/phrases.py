"""The words and short phrases of a site's questions that could be keywords."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagger.ml.encoders.base import Vectors
from tagger.ml.text.stopwords import is_content
from tagger.ml.text.words import Word, words

Array = NDArray[Any]
Stems = tuple[str, ...]
#: Short phrases to unit vectors.
Encode = Callable[[Sequence[str]], Vectors]

MAX_WORDS, MAX_CHARACTERS = 3, 40
# Further down, bodies turn to rules and links.
BODY_CHARACTERS = 300
BODY_WEIGHT = 0.4
# "North" gives way to "North Korea" where that is this much of its use.
ABSORBED_SHARE = 0.7
# How many times commoner than elsewhere a phrase must be to be typical.
LEAST_LIFT = 1.5
_POSSESSIVE = re.compile(r"['’]s$")
# A kanji or hanzi alone is a fragment more often than a word, and one with a hiragana ending is a verb.
_FRAGMENT = re.compile(r".|.*[\u3040-\u309f]")
# A word that only begins another, as in "re-entry", ends no phrase.
_PREFIX = re.compile(r"(?:anti|co|de|ex|inter|mid|multi|non|post|pre|pro|re|semi|sub|un)-\w", re.IGNORECASE)


@dataclass(frozen=True)
class Phrases:
    #: Each phrase as it is most often written.
    texts: list[str]
    stems: list[Stems]
    #: Questions by phrases: 1 for a phrase in the title, less for one in the body.
    weights: sparse.csr_matrix

    @classmethod
    def collect(cls, questions: Sequence[tuple[str, str]], language: str) -> Phrases:
        """From cleaned titles and bodies. A phrase must occur in two questions."""
        spellings: dict[Stems, Counter[str]] = defaultdict(Counter)
        found = []
        for title, body in questions:
            own: dict[Stems, float] = {}
            for text, weight in ((_opening(body), BODY_WEIGHT), (title, 1.0)):
                for stems, spelling in _phrases(text, language):
                    own[stems] = weight
                    spellings[stems][spelling] += 1
            found.append(own)
        uses = Counter(stems for own in found for stems in own)
        absorbed = {
            part
            for stems, count in uses.items()
            if len(stems) > 1 and count > 2
            for part in (stems[1:], stems[:-1])
            if count >= ABSORBED_SHARE * uses[part]
        }
        kept = sorted(stems for stems, count in uses.items() if count > 1 and stems not in absorbed)
        columns = {stems: column for column, stems in enumerate(kept)}
        cells = [
            (row, columns[s], w) for row, own in enumerate(found) for s, w in own.items() if s in columns
        ]
        rows, places, weights = zip(*cells, strict=True) if cells else ((), (), ())
        matrix = sparse.csr_matrix((weights, (rows, places)), (len(found), len(kept)), np.float32)
        return cls([spellings[stems].most_common(1)[0][0] for stems in kept], kept, matrix)

    @cached_property
    def overall_share(self) -> Array:
        return np.asarray(self.weights.mean(axis=0)).ravel()

    def share(self, rows: Array) -> Array:
        return np.asarray(self.weights[rows].mean(axis=0)).ravel()

    def f1(self, rows: Array) -> Array:
        """How well holding each phrase picks out these questions."""
        return np.asarray(2 * self.share(rows) * len(rows) / (len(rows) + self.overall_share * len(self)))

    def typical(self, rows: Array, count: int) -> tuple[Array, Array]:
        """The phrases that most set these questions apart, best first, and by how much.

        Boilerplate is as common elsewhere, so it scores nothing. Phrases that only one of them holds count
        only where they share few.
        """
        share = self.share(rows)
        holders = self.weights[rows].getnnz(axis=0)
        held = np.flatnonzero(holders > (1 if (holders > 1).sum() >= count / 2 else 0))
        others = len(self) - len(rows)
        elsewhere = (self.overall_share[held] * len(self) - share[held] * len(rows)).clip(0)
        salience = share[held] * np.log(share[held] * (others + 5) / (elsewhere + 1) / LEAST_LIFT)
        best = np.argsort(-salience, kind="stable")[:count]
        best = best[salience[best] > 0]
        return held[best], salience[best]

    def distinct(self, columns: Sequence[int] | Array, count: int) -> list[int]:
        """The first `count` that neither contain an earlier one nor are part of one."""
        chosen: list[int] = []
        for column in columns:
            own = set(self.stems[column])
            if not any(own <= (other := set(self.stems[c])) or own >= other for c in chosen):
                chosen.append(int(column))
                if len(chosen) == count:
                    break
        return chosen

    def users(self, column: int) -> Array:
        """The questions that hold a phrase."""
        return np.asarray(self._by_phrase[:, column].indices)

    @cached_property
    def _by_phrase(self) -> sparse.csc_matrix:
        return self.weights.tocsc()

    def __len__(self) -> int:
        return int(self.weights.shape[0])


def stems_of(text: str, language: str) -> Stems:
    """Of the words that carry the meaning, or of all where none does."""
    found = words(text, language)
    return tuple(word.stem for word in [w for w in found if is_content(w.surface, language)] or found)


def _opening(body: str) -> str:
    return body if len(body) <= BODY_CHARACTERS else re.sub(r"[A-Za-z]+$", "", body[:BODY_CHARACTERS])


def _phrases(text: str, language: str) -> Iterator[tuple[Stems, str]]:
    run: list[Word] = []
    for word in words(text, language):
        if not is_content(word.surface, language) or _FRAGMENT.fullmatch(word.surface):
            run = []
            continue
        if run and text[run[-1].end : word.start] not in ("", " ", "-"):
            run = []
        run = [*run[1 - MAX_WORDS :], word]
        if _PREFIX.match(text, word.start):
            continue
        for start, first in enumerate(run):
            if word.end - first.start <= MAX_CHARACTERS:
                yield tuple(w.stem for w in run[start:]), _POSSESSIVE.sub("", text[first.start : word.end])
        if _POSSESSIVE.search(word.surface):
            run = []
