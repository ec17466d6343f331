"""For a large archive: a ridge regression on all words and word pairs, on top of the exact, smaller one."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from tagger.ml.scoring.arrays import Array, Sparse, rounded
from tagger.ml.scoring.hyperparameters import SETTINGS
from tagger.ml.scoring.terms import Terms

_QUESTIONS_PER_BLOCK, _TAGS_PER_PART = 1_500, 250


@dataclass(frozen=True)
class WordRegression:
    terms: Array
    rarity: Array
    #: Terms by the regressed tags, without the smallest.
    weights: Sparse

    def predict(self, terms: Terms) -> Array:
        return np.asarray((terms.with_pairs().tfidf(self.terms, self.rarity) @ self.weights).toarray())

    @classmethod
    def fit(cls, terms: Terms, targets: Array, row_weights: Array) -> "WordRegression":
        known, rarity = _choose(terms := terms.with_pairs())
        blocks = _Blocks(terms.tfidf(known, rarity), SETTINGS.word_penalty / row_weights)
        parts = []
        for start in range(0, targets.shape[1], _TAGS_PER_PART):
            weights = blocks.solve(targets[:, start : start + _TAGS_PER_PART])
            weights[np.abs(weights) < SETTINGS.least_word_weight] = 0
            parts.append(sparse.csr_matrix(weights))
        joined = sparse.hstack(parts, format="csr")
        joined.data = rounded(joined.data)
        return cls(known, rarity, joined)


def _choose(terms: Terms) -> tuple[Array, Array]:
    """The commonest of those that two questions share."""
    codes, uses = np.unique(terms.codes >> 1, return_counts=True)
    frequency = terms.counts(codes := codes[uses > 1])[1].getnnz(axis=0)
    kept = np.sort(np.argsort(-frequency, kind="stable")[: min(SETTINGS.most_words, (frequency > 1).sum())])
    return codes[kept], (1 + np.log(len(terms.sizes) / frequency[kept])).astype(np.float32)


class _Blocks:
    """Solves the dual for one block of questions at a time, so time grows only as the archive does."""

    def __init__(self, inputs: Sparse, penalties: Array) -> None:
        count = -(-inputs.shape[0] // _QUESTIONS_PER_BLOCK)
        self._width, self._penalties, self._blocks = inputs.shape[1], penalties.astype(np.float32), []
        for first in range(count):  # each spans all of the site's time, which makes them alike
            rows = slice(first, None, count)
            own = inputs[rows][:, used := np.unique(inputs[rows].indices)]
            gram = (own @ own.T).toarray()
            gram[np.diag_indices_from(gram)] += self._penalties[rows]
            self._blocks.append(
                (rows, used, own, linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False))
            )

    def solve(self, targets: Array) -> Array:
        weights, duals = np.zeros((self._width, targets.shape[1]), np.float32), np.zeros_like(targets)
        for rows, used, own, factor in self._blocks * SETTINGS.word_passes:
            part = weights[used]
            residual = targets[rows] - own @ part - self._penalties[rows, None] * duals[rows]
            step = np.ascontiguousarray(linalg.cho_solve(factor, residual, check_finite=False))
            duals[rows] += step
            part += own.T @ step
            weights[used] = part
        return weights
