"""What people's labels teach: a ridge regression, remembered examples, and each tag's record."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from tagger.ml.scoring.arrays import Array, Sparse, pick, rounded, scatter, top
from tagger.ml.scoring.corpus_stats import CorpusStats
from tagger.ml.scoring.data import NEGATIVE, POSITIVE, Labels, Questions
from tagger.ml.scoring.hyperparameters import SETTINGS
from tagger.ml.scoring.terms import Terms
from tagger.ml.scoring.word_regression import WordRegression


class Guesses(NamedTuple):
    """What the scorer makes of some questions without labels: sparse matrices of questions by tags."""

    chances: Sparse
    #: 1 where the text holds the tag's whole name.
    named: Sparse


@dataclass(frozen=True)
class TagRecord:
    """Weighted counts for each tag over some of the judged pairs, and a last 0 for tags that came later."""

    judged: Array
    right: Array
    #: How many were right by the guesses.
    expected: Array

    def log_odds_ratio(self) -> Array:
        """The log of the odds that the tag was right, over the odds that were expected."""
        right, expected = self.right, self.expected
        wrong, expected_wrong = np.maximum(self.judged - right, 0), np.maximum(self.judged - expected, 0)
        right, expected, wrong, expected_wrong = np.add(
            [right, expected, wrong, expected_wrong], SETTINGS.count_prior
        )
        ratio: Array = np.log(right / expected * expected_wrong / wrong)
        return ratio


class Evidence(NamedTuple):
    """By question and tag, with a last column of zeros for tags that came later."""

    ridge: Array
    #: The regression's estimate of what the guess gets wrong.
    correction: Array
    vote: Array
    #: (questions, 1): the cosine of the nearest labelled question.
    nearness: Array


@dataclass(frozen=True)
class SupervisedModel:
    #: The TF-IDF's terms, sorted, and their weights.
    terms: Array
    rarity: Array
    #: The regression's tags, sorted, and its weights: inputs by those tags, outright and then as corrections.
    regressed: Array
    weights: Array
    #: The newest labelled questions, centred, and their tags.
    examples: Array
    example_tags: Sparse
    #: Over all judged pairs, and over those whose text names the tag.
    overall: TagRecord
    when_named: TagRecord
    #: For each tag, its examples and the likely guesses that people judged.
    tested: Array
    #: For each tag, about the share of people's decisions that kept it where the text names it.
    kept_when_named: Array
    label_count: int
    tags_a_question: float
    #: The log of how much more often likely guesses were right than they claimed.
    agreement: float
    #: Past `ridge_size` labels, what all words and pairs add to a share of the regression's outright answer.
    words: WordRegression | None = None

    def predict(self, centred: Array, terms: Terms) -> Evidence:
        dense, words = self._inputs(centred, terms)
        outputs = dense @ self.weights[: dense.shape[1]] + words @ self.weights[dense.shape[1] :]
        if self.words:
            outputs += np.tile(
                self.words.predict(terms) - (1 - SETTINGS.exact_share) * outputs[:, : len(self.regressed)], 2
            )
        ridge, correction = np.zeros((2, len(centred), self.example_tags.shape[1]), np.float32)
        ridge[:, self.regressed], correction[:, self.regressed] = np.hsplit(outputs, 2)
        cosines = centred @ self.examples.T
        nearest = top(cosines, SETTINGS.neighbours)
        cosines = pick(cosines, nearest)
        votes = np.exp(SETTINGS.neighbour_sharpness * cosines)
        votes /= votes.sum(axis=1, keepdims=True) + 1
        vote = (scatter(votes, nearest, len(self.examples)) @ self.example_tags).toarray()
        return Evidence(ridge, correction, vote, cosines.max(axis=1, keepdims=True))

    def tfidf(self, terms: Terms) -> Sparse:
        return terms.tfidf(self.terms, self.rarity)

    def term_weights(self, tag: int) -> Array:
        """The weight of each of `terms` for one of the `regressed` tags."""
        return self.weights[len(self.weights) - len(self.terms) :, int(np.searchsorted(self.regressed, tag))]

    def _inputs(self, centred: Array, terms: Terms) -> tuple[Array, Sparse]:
        return np.pad(centred, ((0, 0), (0, 1)), constant_values=0.5), self.tfidf(terms)


def learn(
    corpus: CorpusStats, questions: Questions, labels: Labels, guesses: Guesses, weights: Array | None = None
) -> SupervisedModel:
    """`weights` has one for each question, by default 1."""
    count, tag_count = labels.marks.shape
    weights = np.ones(count, np.float32) if weights is None else weights
    right = (labels.marks == POSITIVE).astype(np.float32)
    expected = labels.where_known(guesses.chances)
    # A pair that nobody judged keeps its guess, so a partial review says nothing about other tags.
    filled = guesses.chances - expected + right

    def record(judged: Array, among: Sparse = None) -> TagRecord:
        parts = (each if among is None else each.multiply(among) for each in (right, expected))
        return TagRecord(
            *(np.pad(c, (0, 1)).astype(np.float32) for c in (judged, *(p.T @ weights for p in parts)))
        )

    activity = (right + (labels.marks == NEGATIVE) + expected).T @ weights
    regressed = np.sort(np.argsort(-activity, kind="stable")[: SETTINGS.regressed_tags])
    centred, terms = corpus.centre(questions.vectors), Terms.unpack(questions.terms)
    # The smaller of the labels and the inputs sets the size of the system.
    most_terms = SETTINGS.ridge_cells // (2 * len(regressed)) if count <= SETTINGS.ridge_size else 0
    newest = slice(-max(1, SETTINGS.remembered_cells // len(corpus.origin)), None)
    example_tags = filled[newest].multiply(filled[newest] > 0.05).tocsr()
    example_tags.resize(example_tags.shape[0], tag_count + 1)
    named = labels.where_known(guesses.named)
    kept, rejected = (named.multiply(labels.marks == mark).T @ weights for mark in (POSITIVE, NEGATIVE))
    kept += SETTINGS.named_prior
    model = SupervisedModel(
        *_choose_terms(terms, corpus.sample_terms, max(most_terms, SETTINGS.ridge_size)),
        regressed,
        np.zeros(0),
        rounded(centred[newest]),
        example_tags,
        record(labels.count_known(weights)),
        record(named.T @ weights, named),
        np.pad((right + (expected > SETTINGS.likely[1])).getnnz(axis=0), (0, 1)).astype(np.float32),
        np.pad(kept / (kept + rejected), (0, 1), constant_values=1).astype(np.float32),
        count,
        float(filled.sum() / count),
        float(np.log((expected.multiply(right).sum() + 2) / (expected.power(2).sum() + 2))),
    )
    targets = sparse.hstack([filled[:, regressed], (right - expected)[:, regressed]], format="csr")
    dense, words = model._inputs(centred, terms)
    solution = rounded(
        np.ascontiguousarray(solve_ridge(dense, words, targets, weights, SETTINGS.ridge_penalty))
    )
    if count <= SETTINGS.ridge_size:
        return replace(model, weights=solution)
    outright = SETTINGS.exact_share * solution[:, : len(regressed)]
    left = filled[:, regressed].toarray().astype(np.float32, copy=False)
    left -= dense @ outright[: dense.shape[1]]
    left -= words @ outright[dense.shape[1] :]
    newer = np.exp(SETTINGS.recency * (np.arange(count) / count - 0.6))
    return replace(model, weights=solution, words=WordRegression.fit(terms, left, weights * newer))


def _choose_terms(labelled: Terms, sample: Terms, most: int) -> tuple[Array, Array]:
    """Terms come from the labelled questions, and their rarity from the site's whole sample."""
    known = np.unique(labelled.codes >> 1)
    frequency = sample.counts(known)[1].getnnz(axis=0)
    kept = np.sort(np.argsort(-frequency, kind="stable")[: min(most, (frequency > 1).sum())])
    return known[kept], (1 + np.log((len(sample.sizes) + 1) / (frequency[kept] + 1))).astype(np.float32)


def solve_ridge(dense: Array, words: Sparse, targets: Sparse, row_weights: Array, penalty: float) -> Array:
    """Weights for `dense`, then `words`. scikit-learn's exact solver would need one dense matrix."""
    scale = np.sqrt(row_weights, dtype=np.float32)
    dense, words, targets = dense * scale[:, None], sparse.diags(scale) @ words, sparse.diags(scale) @ targets
    if len(dense) <= dense.shape[1] + words.shape[1]:
        duals = _solve(dense @ dense.T + (words @ words.T).toarray(), targets.toarray(), penalty)
        return np.concatenate([dense.T @ duals, words.T @ duals])
    crossed = words.T @ dense
    gram = np.block([[dense.T @ dense, crossed.T], [crossed, (words.T @ words).toarray()]])
    return _solve(gram, np.concatenate([(targets.T @ dense).T, (words.T @ targets).toarray()]), penalty)


def _solve(gram: Array, right: Array, penalty: float) -> Array:
    # The second term keeps the factorisation positive in single precision.
    gram[np.diag_indices_from(gram)] += penalty + 1e-5 * gram.diagonal()
    factor = linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
    solution: Array = linalg.cho_solve(factor, right, check_finite=False)
    return solution
