"""Simple methods to set beside the tagger. None of them sees a test question's labels."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tagger.ml.evaluation.predictions import (
    LISTED,
    Array,
    Outcomes,
    Predictions,
    count_known,
    count_positives,
)
from tagger.ml.evaluation.sweep import Sweep
from tagger.ml.scoring import Labels
from tagger.ml.text.words import split, stem

#: The baselines learn from the newest questions and the most used tags, which bounds time and memory.
MAX_HISTORY, MAX_LEARNED_TAGS = 12_000, 1_000
_ROWS_PER_BLOCK = 250
_TREES, _ROWS_PER_TREE, _LABEL_DIMENSIONS = 100, 3_000, 16


@dataclass(frozen=True)
class Features:
    """Questions, oldest first: unit vectors, and `count_words` of their texts."""

    vectors: Array
    words: Any

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: slice) -> Features:
        return Features(self.vectors[rows], self.words[rows])


class Task(NamedTuple):
    past: Features
    labels: Labels
    new: Features
    #: The tags that may be offered, and the vector of each one's name.
    tags: Array
    tag_vectors: Array


#: Some of the task's tags, and the new questions' scores for them, a block of questions at a time.
Scored = tuple[Array, Iterator[Array]]


def count_words(texts: Iterator[str], language: str) -> Any:
    """Hashing needs no fitted vocabulary, so each text is split once and then let go."""
    from sklearn.feature_extraction.text import HashingVectorizer

    def stems(text: str) -> Sequence[str]:
        return [stem(word, language) for word in split(text)]

    return HashingVectorizer(analyzer=stems, alternate_sign=False, norm=None).transform(texts)


def most_frequent(task: Task) -> Scored:
    shares = (count_positives(task.labels) / np.maximum(count_known(task.labels), 1))[task.tags]
    return task.tags, (np.tile(shares, (len(task.new[rows]), 1)) for rows in _blocks(task))


def plain_cosine(task: Task) -> Scored:
    return task.tags, (task.new.vectors[rows] @ task.tag_vectors.T for rows in _blocks(task))


def tfidf_linear(task: Task) -> Scored:
    """One linear support vector machine a tag, fitted on the questions where that tag is known."""
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.svm import LinearSVC

    tags, known, right = _targets(task)
    # Most hash buckets are empty. The first always stays, for a site whose texts have no words.
    seen = np.union1d(task.past.words.indices, [0])
    weigh = TfidfTransformer(sublinear_tf=True)
    past, new = weigh.fit_transform(task.past.words[:, seen]), weigh.transform(task.new.words[:, seen])
    scores = np.ones((len(task.new), len(tags)), np.float32)
    for column, (rows, answers) in enumerate(zip(known.T, right.T, strict=True)):
        if not answers[rows].all():
            machine = LinearSVC(dual=True, tol=0.1, random_state=0)
            machine.fit(past if rows.all() else past[rows], answers[rows])
            scores[:, column] = machine.decision_function(new)
    return tags, (scores[rows] for rows in _blocks(task))


def random_forest(task: Task) -> Scored:
    """One forest over the embeddings. A tag's score is its share among the questions in the same leaves."""
    from sklearn.ensemble import RandomForestRegressor

    tags, known, right = _targets(task)
    if not len(tags):
        return tags, iter(())
    known, right = known.astype(np.float32), right.astype(np.float32)
    # An unknown pair takes its tag's mean, so that it pulls no split either way.
    targets = (right - right.sum(axis=0) / known.sum(axis=0)) * known
    if len(tags) > _LABEL_DIMENSIONS:
        # A split costs time for each output. A random projection keeps the distances between tag sets.
        targets = targets @ np.random.default_rng(0).standard_normal(
            (len(tags), _LABEL_DIMENSIONS), np.float32
        )
    forest = RandomForestRegressor(
        _TREES,
        max_features="sqrt",
        min_samples_leaf=2,
        max_depth=24,
        max_samples=_ROWS_PER_TREE if len(targets) > _ROWS_PER_TREE else None,
        random_state=0,
    ).fit(task.past.vectors, targets if len(tags) > 1 else targets.ravel())
    past = _leaves(forest, task.past.vectors)
    votes = sparse.csr_matrix(past.multiply(1 / np.maximum(past.getnnz(axis=0), 1)).T, dtype=np.float32)
    new = _leaves(forest, task.new.vectors)
    weights = (new[rows] @ votes for rows in _blocks(task))
    return tags, ((block @ right) / np.maximum(block @ known, 1e-6) for block in weights)


Baseline = Callable[[Task], Scored]
BASELINES: dict[str, Baseline] = {
    "Most frequent tags": most_frequent,
    "Plain cosine": plain_cosine,
    "TF-IDF, linear SVM": tfidf_linear,
    "Random forest": random_forest,
}


def predict(baseline: Baseline, task: Task) -> Predictions:
    """Offer tags at the threshold that gave the best F1 on the history's last quarter."""
    cut = len(task.past) - len(task.past) // 4
    rehearsal = task._replace(past=task.past[:cut], labels=task.labels[:cut], new=task.past[cut:])
    sweep = Sweep.of(Outcomes.against(_listed(*baseline(rehearsal)), task.labels[cut:]))
    threshold = np.inf
    if sweep.f1.any():
        # Halfway to the next score, since refitting moves every score a little.
        threshold = sweep.thresholds[sweep.f1.argmax() :][:2].mean()
    listed = _listed(*baseline(task))
    return replace(listed, levels=(listed.scores >= threshold).astype(np.int8))


def _listed(tags: Array, blocks: Iterator[Array]) -> Predictions:
    if not len(tags):
        return Predictions.of([])
    best, scores = [], []
    for block in blocks:
        best.append(np.argsort(-block, axis=1, kind="stable")[:, :LISTED].copy())
        scores.append(np.take_along_axis(block, best[-1], axis=1))
    columns = np.concatenate(best)
    rows = np.repeat(np.arange(len(columns)), columns.shape[1])
    return Predictions(rows, tags[columns.ravel()], np.concatenate(scores).ravel(), np.zeros_like(rows))


def _blocks(task: Task) -> Iterator[slice]:
    return (slice(start, start + _ROWS_PER_BLOCK) for start in range(0, len(task.new), _ROWS_PER_BLOCK))


def _targets(task: Task) -> tuple[Array, Array, Array]:
    """The tags that have examples, and for each past question whether they are known, and right."""
    uses = count_positives(task.labels)[task.tags]
    tags = task.tags[np.argsort(-uses, kind="stable")[: min(np.count_nonzero(uses), MAX_LEARNED_TAGS)]]
    rows = np.arange(len(task.labels))[:, None]
    parts = [
        task.labels.look_up(part, tags) for part in np.array_split(rows, len(rows) // _ROWS_PER_BLOCK + 1)
    ]
    known, right = map(np.concatenate, zip(*parts, strict=True))
    return tags, known, right


def _leaves(forest: Any, vectors: Array) -> Any:
    """A sparse row for each vector, which marks its leaf in each tree."""
    starts = np.cumsum([0, *(tree.tree_.node_count for tree in forest.estimators_)])
    columns = (forest.apply(vectors) + starts[:-1]).ravel()
    rows = np.repeat(np.arange(len(vectors)), _TREES)
    return sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), (len(vectors), starts[-1]))
