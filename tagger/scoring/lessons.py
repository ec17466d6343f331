"""What people's labels teach: a ridge regression, remembered examples, and each tag's track record."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tagger.scoring.arrays import Array, Sparse, rounded
from tagger.scoring.data import IGNORED, POSITIVE, Labels
from tagger.scoring.ridge import solve_ridge
from tagger.scoring.site import Site
from tagger.scoring.terms import Terms
from tagger.scoring.tfidf import Tfidf

MAX_REGRESSED_TAGS = 1_000  # rarer tags learn through neighbours and their record
_MAX_MEMORY_CELLS = 3_000 * 384
_PENALTY = 1.5
_BIAS = 0.5
_GUESS_SCALE = 0.7

RECORD = ("examples", "rate", "judged", "surprise", "surprise_when_sure", "surprise_when_named")


@dataclass(frozen=True)
class Guesses:
    """What the scorer made of questions without labels: sparse matrices of questions by tags."""

    chances: Sparse
    named: Sparse  # 1 where the tag's whole name is in the title


@dataclass(frozen=True)
class Lessons:
    tfidf: Tfidf
    regressed: Array  # the tags that have ridge weights
    weights: Array  # (inputs, 2 * regressed): to the labels, then to the guesses' errors
    memory: Array  # the newest labelled questions, centred
    memory_tags: Sparse
    record: Array  # (tags + 1, RECORD); the last row stands for tags added since
    generosity: float  # how many more tags people give than were guessed, as a log ratio

    def inputs(self, centred: Array, terms: Terms, chances: Sparse) -> tuple[Array, Sparse]:
        return _inputs(self.tfidf, self.regressed, centred, terms, chances)

    def term_weights(self, tag: int) -> Array:
        """A regressed tag's weight for each of the TF-IDF terms."""
        start = self.memory.shape[1] + 1
        return self.weights[start : start + len(self.tfidf.terms), np.searchsorted(self.regressed, tag)]


def learn(site: Site, centred: Array, terms: Terms, labels: Labels, guesses: Guesses) -> Lessons:
    count, tag_count = labels.marks.shape
    # Sites drift, so the newest label weighs several times the oldest.
    recency = np.exp(np.linspace(-1, 1, count, dtype=np.float32) * (count / (count + 50)))
    right = (labels.marks == POSITIVE).astype(np.float32)
    expected = _where_known(guesses.chances, labels)
    errors = right - expected
    # A pair that nobody judged keeps its guess, so a partial review says nothing about other tags.
    filled = guesses.chances + errors

    marked = ((labels.marks != 0) - (labels.marks == IGNORED)).getnnz(axis=0) + _column_sums(
        expected, recency
    )
    regressed = np.sort(np.argsort(-marked, kind="stable")[:MAX_REGRESSED_TAGS])
    tfidf = Tfidf.fit(terms, site.sample_terms)
    dense, columns = _inputs(tfidf, regressed, centred, terms, guesses.chances)
    targets = sparse.hstack([filled[:, regressed], errors[:, regressed]], format="csr")
    weights = solve_ridge(dense, columns, targets, recency, _PENALTY)

    judged = _count_judged(labels, recency)
    examples, predicted = _column_sums(right, recency), _column_sums(expected, recency)
    named = _where_known(guesses.named, labels)
    record = {
        "examples": np.log1p(examples),
        "rate": np.log((_column_sums(filled, recency) + 0.3) / (recency.sum() + 5)),
        "judged": np.log1p(judged),
        "surprise": _surprise(examples, predicted, judged),
        "surprise_when_sure": _weighted_surprise(expected, right, expected, recency),
        "surprise_when_named": _weighted_surprise(named, right, expected, recency),
    }
    table = np.zeros((tag_count + 1, len(RECORD)), np.float32)
    table[:-1] = np.stack([record[name] for name in RECORD], axis=1)
    complete = recency * (labels.known_tags > 0)
    generosity = np.log(
        (_column_sums(right, complete).sum() + 10) / (_column_sums(expected, complete).sum() + 10)
    )

    newest = slice(-(_MAX_MEMORY_CELLS // centred.shape[1]), None)
    memory_tags = filled[newest]
    memory_tags.data[memory_tags.data < 0.05] = 0
    memory_tags.eliminate_zeros()
    return Lessons(
        tfidf, regressed, rounded(weights), rounded(centred[newest]), memory_tags, table, float(generosity)
    )


def _inputs(
    tfidf: Tfidf, regressed: Array, centred: Array, terms: Terms, chances: Sparse
) -> tuple[Array, Sparse]:
    """The guesses are inputs too, which teaches that one tag implies, or stands in for, another."""
    dense = np.concatenate([centred, np.full((len(centred), 1), _BIAS, np.float32)], axis=1)
    return dense, sparse.hstack([tfidf(terms), _GUESS_SCALE * chances[:, regressed]], format="csr")


def _where_known(values: Sparse, labels: Labels) -> Sparse:
    pairs = values.tocoo()
    known = labels.judge(pairs.row, pairs.col)[0]
    return sparse.csr_matrix((pairs.data[known], (pairs.row[known], pairs.col[known])), values.shape)


def _count_judged(labels: Labels, row_weights: Array) -> Array:
    """For each tag, the weight of the questions on which it is known to be right or wrong."""
    tag_count = labels.marks.shape[1]
    by_reach = np.bincount(np.minimum(labels.known_tags, tag_count), row_weights, tag_count + 1)
    in_complete_sets = np.cumsum(by_reach[::-1])[::-1][1:]
    marks = labels.marks.tocoo()
    change = labels.judge(marks.row, marks.col)[0].astype(int) - (marks.col < labels.known_tags[marks.row])
    judged: Array = in_complete_sets + np.bincount(marks.col, change * row_weights[marks.row], tag_count)
    return np.where(judged < 1e-3, 0, judged)


def _column_sums(values: Sparse, row_weights: Array) -> Array:
    sums: Array = values.T @ row_weights
    return sums


def _weighted_surprise(weights: Sparse, right: Sparse, expected: Sparse, row_weights: Array) -> Array:
    parts = weights.multiply(right), weights.multiply(expected), weights
    return _surprise(*(_column_sums(part, row_weights) for part in parts))


def _surprise(right: Array, expected: Array, total: Array) -> Array:
    """The log of the odds that a tag was right, over the odds that were guessed."""
    wrong, expected_wrong = np.maximum(total - right, 0), np.maximum(total - expected, 0)
    surprise: Array = np.log((right + 0.7) / (expected + 0.7) * (expected_wrong + 0.7) / (wrong + 0.7))
    return surprise
