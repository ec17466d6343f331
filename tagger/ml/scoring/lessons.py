"""What people's labels teach: a ridge regression, remembered examples, and which tags go together."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from tagger.ml.scoring.arrays import Array, Sparse, rounded
from tagger.ml.scoring.data import NEGATIVE, POSITIVE, Labels, Questions
from tagger.ml.scoring.record import tally, where_known
from tagger.ml.scoring.ridge import solve_ridge
from tagger.ml.scoring.site import Site
from tagger.ml.scoring.terms import Terms
from tagger.ml.scoring.tfidf import Tfidf

MAX_REGRESSED_TAGS = 1_000  # rarer tags learn through neighbours and their record
_MAX_MEMORY_CELLS = 2_000 * 384
_BIAS = 0.5
_GUESS_SCALE = 0.7


@dataclass(frozen=True)
class Guesses:
    """What similarity made of some questions: sparse matrices of questions by tags."""

    chances: Sparse
    named: Sparse  # 1 where the tag's whole name is in the title


@dataclass(frozen=True)
class Regression:
    """Predicts each tag twice: outright, and as a correction to similarity's guess."""

    tags: Array  # sorted
    tfidf: Tfidf
    weights: Array  # (inputs, 2 * tags)

    def __call__(self, centred: Array, terms: Terms, guessed: Sparse) -> list[Array]:
        dense, columns = self.inputs(centred, terms, guessed)
        return np.hsplit(dense @ self.weights[: dense.shape[1]] + columns @ self.weights[dense.shape[1] :], 2)

    def inputs(self, centred: Array, terms: Terms, guessed: Sparse) -> tuple[Array, Sparse]:
        """The guesses are inputs too, which teaches that one tag implies, or stands in for, another."""
        dense = np.concatenate([centred, np.full((len(centred), 1), _BIAS, np.float32)], axis=1)
        return dense, sparse.hstack([self.tfidf(terms), _GUESS_SCALE * guessed[:, self.tags]], format="csr")

    def term_weights(self, tag: int) -> Array:
        """The weight of each TF-IDF term for one of `tags`."""
        end = len(self.weights) - len(self.tags)
        return self.weights[end - len(self.tfidf.terms) : end, int(np.searchsorted(self.tags, tag))]


@dataclass(frozen=True)
class Lessons:
    """Tables by tag have one more row or column, of zeros, for the tags added since."""

    regression: Regression
    memory: Array  # the newest labelled questions, centred
    memory_tags: Sparse
    record: Array
    companions: Sparse  # how often the column's tag comes with the row's


def learn(site: Site, questions: Questions, labels: Labels, guesses: Guesses) -> Lessons:
    count, tag_count = labels.marks.shape
    # Sites drift, so the newest label weighs up to seven times the oldest.
    recency = np.exp(np.linspace(-1, 1, count, dtype=np.float32) * (count / (count + 50)))
    right = (labels.marks == POSITIVE).astype(np.float32)
    expected = where_known(guesses.chances, labels)
    # A pair that nobody judged keeps its guess, so a partial review says nothing about other tags.
    filled = guesses.chances - expected + right

    activity = (right + (labels.marks == NEGATIVE) + expected).T @ recency
    regressed = np.sort(np.argsort(-activity, kind="stable")[:MAX_REGRESSED_TAGS])
    centred, terms = site.centre(questions.vectors), Terms.unpack(questions.terms)
    blank = Regression(regressed, Tfidf.fit(terms, site.sample_terms), np.zeros(0))
    targets = sparse.hstack([filled[:, regressed], (right - expected)[:, regressed]], format="csr")
    # A longer history reaches further from today's questions, so it is fitted less closely.
    weights = solve_ridge(
        *blank.inputs(centred, terms, guesses.chances), targets, recency, min(1 + count / 1_500, 2.5)
    )

    newest = slice(-max(1, _MAX_MEMORY_CELLS // len(site.origin)), None)
    memory_tags = filled[newest].multiply(filled[newest] > 0.05).tocsr()
    memory_tags.resize(memory_tags.shape[0], tag_count + 1)
    return Lessons(
        replace(blank, weights=rounded(np.ascontiguousarray(weights))),
        rounded(centred[newest]),
        memory_tags,
        tally(labels, guesses.chances, guesses.named, recency),
        _companions(right, recency),
    )


def _companions(right: Sparse, row_weights: Array) -> Sparse:
    together = right.T @ sparse.diags(row_weights) @ right
    examples = together.diagonal()
    shares = (sparse.diags(1 / (examples + 3)) @ (together - sparse.diags(examples))).tocsr()
    shares = shares.multiply(shares > 0.01).tocsr()
    shares.resize(len(examples) + 1, len(examples) + 1)
    return shares
