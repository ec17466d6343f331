"""Finds the words of tags' names and keywords in questions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from tagger.ml.scoring.arrays import Array, Sparse
from tagger.ml.scoring.terms import Terms, in_name_term, pair_terms, term
from tagger.ml.text.words import split

#: A share from which a wording counts as found whole.
WHOLE = 0.99
_CONNECTIVES = frozenset({"and", "or", "of", "the", "for", "to", "in", "on", "with"})
_VOWELS = frozenset("AEIOUY")
_LONGEST_ACRONYM = 5


def wording_terms(wording: str, language: str, mind_case: bool = True) -> list[int]:
    """The distinct terms of a name or keyword that carry its meaning.

    Unlike "SQL", an acronym with a vowel may be a word in lower case, as "ICE" is, and so needs its capitals.
    """
    words = split(wording)
    words = [word for word in words if word.lower() not in _CONNECTIVES] or words
    return list({term(w, language, exact=mind_case and not _VOWELS.isdisjoint(w)): None for w in words})


def phrase_terms(wording: str, language: str, mind_case: bool = True) -> list[int]:
    """Also the pairs of its words, so that a title holds them all only where it has them in order."""
    pairs = pair_terms(np.array([term(word, language) for word in split(wording)], np.uint32))
    return list({*wording_terms(wording, language, mind_case), *pairs.tolist()})


def surname_terms(wording: str, language: str, mind_case: bool = True) -> list[int]:
    """Its last word, as a part of a person's name."""
    return [in_name_term(word, language) for word in split(wording)[-1:]]


def is_named(packed_terms: bytes, language: str, wording: str) -> bool:
    wanted = wording_terms(wording, language)
    return bool(wanted) and bool(np.isin(wanted, Terms.unpack([packed_terms]).codes >> 1).all())


def _minds_case(names: Iterable[str]) -> bool:
    """Capitals mark an acronym, except in a vocabulary that writes everything so."""
    joined = " ".join(names)
    return not (joined.isupper() and any(len(word) > _LONGEST_ACRONYM for word in split(joined)))


@dataclass(frozen=True)
class Lexicon:
    """Wordings, such as names or keywords, as weighted terms. The weights of a wording add up to one."""

    terms: Array
    weights: Array
    #: For each term, the wording that it is part of; and for each wording, its tag.
    wordings: Array
    owners: Array
    tag_count: int

    @classmethod
    def build(
        cls,
        wordings_by_tag: Sequence[Sequence[str]],
        language: str,
        sample: Terms,
        terms_of: Callable[[str, str, bool], list[int]] = wording_terms,
    ) -> "Lexicon":
        """Terms that are rare in `sample` weigh more: "Policy" alone says little about "Foreign Policy"."""
        texts = [text for own in wordings_by_tag for text in own]
        mind_case = _minds_case(texts)
        term_lists = [terms_of(text, language, mind_case) for text in texts]
        terms = np.array([code for codes in term_lists for code in codes], np.uint32)
        wordings = np.repeat(np.arange(len(texts), dtype=np.int32), [len(codes) for codes in term_lists])
        owners = np.repeat(np.arange(len(wordings_by_tag), dtype=np.int32), [len(w) for w in wordings_by_tag])
        known, places = np.unique(terms, return_inverse=True)
        rarity = np.log((len(sample.sizes) + 20) / (sample.counts(known)[1].getnnz(axis=0)[places] + 2))
        weights = rarity / np.bincount(wordings, rarity)[wordings]
        return cls(terms, weights.astype(np.float32), wordings, owners, len(wordings_by_tag))

    def __add__(self, other: "Lexicon") -> "Lexicon":
        return Lexicon(
            np.concatenate([self.terms, other.terms]),
            np.concatenate([self.weights, other.weights]),
            np.concatenate([self.wordings, other.wordings + len(self.owners)]),
            np.concatenate([self.owners, other.owners + self.tag_count]),
            self.tag_count + other.tag_count,
        )

    def shares(self, terms: Terms) -> tuple[Array, Array, Array]:
        """By question and tag: its share in the title, its share anywhere, and the log of its repeats.

        Each tag must have a wording. Of several, the best counts.
        """
        in_title, anywhere = terms.counts(self._index[0])
        found = in_title.sign(), anywhere.sign(), (anywhere - anywhere.sign()).log1p()
        title, text, repeats = (self._best(each @ self._index[1]) for each in found)
        return title, text, repeats

    def hits(self, terms: Terms) -> Sparse:
        """By question and tag: how many of its wordings the text holds whole."""
        if not len(self.terms):
            return sparse.csr_matrix((len(terms.sizes), self.tag_count), dtype=np.float32)
        whole = (terms.counts(self._index[0])[1].sign() @ self._index[1] > WHOLE).astype(np.float32)
        return sparse.csr_matrix(
            (whole.data, self.owners[whole.indices], whole.indptr), (whole.shape[0], self.tag_count)
        )

    @cached_property
    def sizes(self) -> Array:
        """The number of terms in each tag's first wording."""
        first = np.searchsorted(self.owners, np.arange(self.tag_count))
        return np.bincount(self.wordings, minlength=len(self.owners))[first]

    def _best(self, by_wording: Sparse) -> Array:
        if len(self.owners) == self.tag_count:
            return np.asarray(by_wording.toarray())
        cells, best = by_wording.tocoo(), np.zeros((by_wording.shape[0], self.tag_count), np.float32)
        np.maximum.at(best, (cells.row, self.owners[cells.col]), cells.data)
        return best

    @cached_property
    def _index(self) -> tuple[Array, Sparse]:
        known, places = np.unique(self.terms, return_inverse=True)
        return known, sparse.csr_matrix(
            (self.weights, (places, self.wordings)), (len(known), len(self.owners))
        )
