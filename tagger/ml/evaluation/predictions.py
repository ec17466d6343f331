"""What a method predicted for the test questions, set beside what people decided."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagger.ml.scoring import IGNORED, POSITIVE, Labels

Array: TypeAlias = NDArray[Any]

#: How many tags each method ranks for a question. The rest tie in last place.
LISTED = 20
NOT_OFFERED, SUGGESTED, APPLIED = range(3)


@dataclass(frozen=True)
class Predictions:
    """Arrays with an entry for each listed pair: question by question, and the best tag first."""

    rows: Array
    tags: Array
    scores: Array
    #: NOT_OFFERED, SUGGESTED or APPLIED.
    levels: Array

    @classmethod
    def of(cls, pairs: Sequence[tuple[int, int, float, int]]) -> Predictions:
        rows, tags, scores, levels = np.array(pairs, float).reshape(-1, 4).T
        return cls(rows.astype(int), tags.astype(int), scores, levels.astype(np.int8))


@dataclass(frozen=True)
class Outcomes(Predictions):
    """Only a `known` pair is right or wrong. Nobody has judged the others."""

    known: Array
    right: Array
    labels: Labels

    @classmethod
    def against(cls, predictions: Predictions, labels: Labels) -> Outcomes:
        p = predictions
        return cls(p.rows, p.tags, p.scores, p.levels, *labels.look_up(p.rows, p.tags), labels)

    @property
    def offered(self) -> Array:
        return self.levels >= SUGGESTED

    @property
    def applied(self) -> Array:
        return self.levels >= APPLIED

    def per_tag(self, pairs: Array) -> Array:
        return np.bincount(self.tags[pairs], minlength=self.labels.marks.shape[1])

    def coverage(self, pairs: Array) -> float:
        """The share of the questions that have one of these pairs."""
        return len(np.unique(self.rows[pairs])) / len(self.labels)


def positives(labels: Labels) -> Any:
    """A sparse matrix of the tags that people gave."""
    return labels.marks == POSITIVE


def count_positives(labels: Labels) -> Array:
    counts: Array = positives(labels).getnnz(axis=0)
    return counts


def count_known(labels: Labels) -> Array:
    """For each tag, the questions on which it is known to be right or wrong."""
    width, marks = labels.marks.shape[1], labels.marks.tocoo()
    in_complete_sets = len(labels) - np.cumsum(np.bincount(labels.known_tags, minlength=width))[:width]
    inside, ignored = marks.col < labels.known_tags[marks.row], marks.data == IGNORED
    added = np.bincount(marks.col[~inside & ~ignored], minlength=width)
    known: Array = in_complete_sets + added - np.bincount(marks.col[inside & ignored], minlength=width)
    return known
