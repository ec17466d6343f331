"""Compare people's tags with predictions from models that never saw them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tagger.ml import scoring
from tagger.ml.discovery.phrases import Array
from tagger.ml.encoders.base import Vectors

FOLDS = 5
#: With fewer, a model knows too little to contradict a person.
FEWEST_QUESTIONS, FEWEST_USES = 50, 5
WRONG_BELOW, MISSING_ABOVE = 0.1, 0.8


class Doubt(NamedTuple):
    row: int
    tag: int
    #: The question has the tag and likely shouldn't. Otherwise it lacks the tag and likely should have it.
    wrong: bool
    confidence: float
    doubt: float


def predict_unseen(
    tags: Sequence[scoring.Tag],
    tag_vectors: dict[str, Vectors],
    questions: scoring.Questions,
    labels: scoring.Labels,
    language: str,
    tick: Callable[[int], object] = lambda count: None,
) -> sparse.csr_matrix:
    """Questions by tags: the chance that people pick each question's own tags, and the likeliest others.

    A pair that no person has judged, such as a tag that is newer than the question's set, is left out.
    """
    folds = np.random.default_rng(0).permutation(len(questions)) % FOLDS
    cells: list[tuple[Array, Array, Array]] = []
    for fold in range(FOLDS):
        seen, unseen = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        model = scoring.fit(tags, tag_vectors, questions[seen], labels[seen], questions[unseen], language)
        scorer = scoring.Scorer(model, tags, tag_vectors)
        scores = scorer.score(questions[unseen])
        cells.append((scores.pick_chance.ravel(), unseen.repeat(scores.tags.shape[1]), scores.tags.ravel()))
        rows, columns = (labels.marks[unseen] == scoring.POSITIVE).nonzero()
        # A tag that missed the shortlist is at most as likely as the last one on it.
        missed = (scores.tags[rows] != columns[:, None]).all(axis=1)
        cells.append((scores.pick_chance[rows[missed]].min(axis=1), unseen[rows[missed]], columns[missed]))
        tick(len(unseen))
    confidence, rows, columns = map(np.concatenate, zip(*cells, strict=True))
    known = labels.look_up(rows, columns)[0]
    return sparse.csr_matrix(
        (confidence[known].clip(1e-6), (rows[known], columns[known])), labels.marks.shape
    )


def doubts(predicted: sparse.csr_matrix, labels: scoring.Labels) -> list[Doubt]:
    """The most doubtful first."""
    cells = predicted.tocoo()
    marks = np.asarray(labels.marks[cells.row, cells.col]).ravel()
    has = marks == scoring.POSITIVE
    given = labels.marks == scoring.POSITIVE
    learnt = (given.getnnz(axis=0) >= FEWEST_USES)[cells.col]
    # A tag that the model seldom recognises anywhere is not wrong for being unrecognised here.
    usual = np.bincount(cells.col[has], cells.data[has], predicted.shape[1]) / given.getnnz(axis=0).clip(1)
    relative = cells.data / usual[cells.col].clip(1e-6)
    wrong = has & learnt & (cells.data < WRONG_BELOW) & (relative < 2 * WRONG_BELOW)
    missing = (marks == 0) & learnt & (cells.data > MISSING_ABOVE)
    doubt = np.where(has, 1 - relative / 2, cells.data)
    chosen = np.flatnonzero(wrong | missing)
    chosen = chosen[np.argsort(-doubt[chosen], kind="stable")]
    columns = (cells.row, cells.col, has, cells.data, doubt)
    return [Doubt(*values) for values in zip(*(column[chosen].tolist() for column in columns), strict=True)]
