"""TF-IDF over the terms that a site uses most."""

from dataclasses import dataclass

import numpy as np

from tagger.ml.scoring.arrays import Array, Sparse
from tagger.ml.scoring.terms import Terms

MAX_TERMS = 2_500


@dataclass(frozen=True)
class Tfidf:
    terms: Array  # sorted
    rarity: Array

    @classmethod
    def fit(cls, labelled: Terms, sample: Terms) -> "Tfidf":
        """Terms come from the labelled questions, and their rarity from the site's whole sample."""
        known = np.unique(labelled.codes >> 1)
        frequency = sample.counts(known)[1].getnnz(axis=0)
        kept = np.sort(np.argsort(-frequency, kind="stable")[: min(MAX_TERMS, (frequency > 1).sum())])
        rarity = 1 + np.log((len(sample.sizes) + 1) / (frequency[kept] + 1))
        return cls(known[kept], rarity.astype(np.float32))

    def __call__(self, terms: Terms) -> Sparse:
        in_title, anywhere = terms.counts(self.terms)
        weights = anywhere + 2 * in_title
        weights.data = (1 + np.log(weights.data)) * self.rarity[weights.indices]
        rows = np.repeat(np.arange(weights.shape[0]), np.diff(weights.indptr))
        weights.data /= np.sqrt(np.bincount(rows, weights.data**2), dtype=np.float32)[rows]
        return weights
