"""Finds the words of tags' names and keywords in questions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from tagger.ml.scoring.arrays import Array, Sparse
from tagger.ml.scoring.terms import Terms, term
from tagger.ml.text.words import split

_CONNECTIVES = frozenset({"and", "or", "of", "the", "for", "to", "in", "on", "with"})


_VOWELS = frozenset("AEIOUY")


def wording_terms(wording: str, language: str, mind_case: bool = True) -> list[int]:
    """The distinct terms of a name or keyword that carry its meaning."""
    words = split(wording)
    meaningful = [word for word in words if word.lower() not in _CONNECTIVES] or words
    return list(
        dict.fromkeys(term(word, language, exact=mind_case and _may_be_a_word(word)) for word in meaningful)
    )


def is_named(packed_terms: bytes, language: str, wording: str) -> bool:
    wanted = wording_terms(wording, language)
    return bool(wanted) and bool(np.isin(wanted, Terms.unpack([packed_terms]).codes >> 1).all())


def minds_case(names: Iterable[str]) -> bool:
    """Capitals mark an acronym, except in a vocabulary that writes everything so."""
    joined = " ".join(names)
    return not (joined.isupper() and any(len(word) > 5 for word in split(joined)))


def _may_be_a_word(word: str) -> bool:
    """Unlike "SQL" or "GDP", "ICE" means something else in lower case."""
    return not _VOWELS.isdisjoint(word)


@dataclass(frozen=True)
class Lexicon:
    """Wordings (names and keywords) as weighted terms. The weights of a wording add up to at most one."""

    terms: Array
    weights: Array
    wordings: Array  # for each term, the wording that it is part of
    owners: Array  # for each wording, its tag
    tag_count: int

    @classmethod
    def build(
        cls, wordings_by_tag: Sequence[Sequence[str]], language: str, sample: Terms, later_worth: float = 1
    ) -> "Lexicon":
        """Terms that are rare in `sample` weigh more: "Policy" alone says little about "Foreign Policy".

        A tag's wordings after its first have their weights multiplied by `later_worth`.
        """
        mind_case = minds_case(own[0] for own in wordings_by_tag if own)
        term_lists = [wording_terms(text, language, mind_case) for own in wordings_by_tag for text in own]
        terms = np.array([code for codes in term_lists for code in codes], np.uint32)
        wordings = np.repeat(np.arange(len(term_lists), dtype=np.int32), [len(codes) for codes in term_lists])
        owners = np.repeat(np.arange(len(wordings_by_tag), dtype=np.int32), [len(w) for w in wordings_by_tag])
        known, places = np.unique(terms, return_inverse=True)
        rarity = np.log((len(sample.sizes) + 20) / (sample.counts(known)[1].getnnz(axis=0)[places] + 2))
        weights = rarity / np.bincount(wordings, rarity)[wordings]
        weights *= np.where(np.diff(owners, prepend=-1) > 0, 1, later_worth)[wordings]
        return cls(terms, weights.astype(np.float32), wordings, owners, len(wordings_by_tag))

    def __add__(self, other: "Lexicon") -> "Lexicon":
        return Lexicon(
            np.concatenate([self.terms, other.terms]),
            np.concatenate([self.weights, other.weights]),
            np.concatenate([self.wordings, other.wordings + len(self.owners)]),
            np.concatenate([self.owners, other.owners + self.tag_count]),
            self.tag_count + other.tag_count,
        )

    def match(self, terms: Terms) -> tuple[Array, Array, Array]:
        """By question and tag, its best wording's share in the title, its share anywhere, and its repeats."""
        in_title, anywhere = terms.counts(self._index[0])
        repeats = anywhere.copy()
        repeats.data = np.log(repeats.data)
        in_title.data[:] = anywhere.data[:] = 1
        return self._best(in_title), self._best(anywhere), self._best(repeats)

    @cached_property
    def _index(self) -> tuple[Array, Sparse]:
        known, places = np.unique(self.terms, return_inverse=True)
        return known, sparse.csr_matrix(
            (self.weights, (places, self.wordings)), (len(known), len(self.owners))
        )

    def _best(self, counts: Sparse) -> Array:
        shares = counts @ self._index[1]
        best = np.zeros((shares.shape[0], self.tag_count), np.float32)
        starts = np.repeat(np.arange(len(best)) * self.tag_count, np.diff(shares.indptr))
        np.maximum.at(best.ravel(), starts + self.owners[shares.indices], shares.data)
        return best
