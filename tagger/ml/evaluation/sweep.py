"""What happens at every possible threshold."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tagger.ml.evaluation.predictions import Array, Outcomes, count_known, count_positives


@dataclass(frozen=True)
class Sweep:
    """For each distinct score, highest first: how many known pairs reach it, and how many are right."""

    thresholds: Array
    passed: Array
    right: Array
    #: These two count unlisted pairs too.
    positives: int
    negatives: int

    @classmethod
    def over(cls, scores: Array, right: Array, positives: int, negatives: int) -> Sweep:
        thresholds, groups = np.unique(-scores, return_inverse=True)
        passed, hits = (np.bincount(g, minlength=len(thresholds)).cumsum() for g in (groups, groups[right]))
        return cls(-thresholds, passed, hits, positives, negatives)

    @classmethod
    def of(cls, outcomes: Outcomes) -> Sweep:
        positives, known = int(count_positives(outcomes.labels).sum()), outcomes.known
        negatives = int(count_known(outcomes.labels).sum()) - positives
        return cls.over(outcomes.scores[known], outcomes.right[known], positives, negatives)

    @property
    def precision(self) -> Array:
        return np.divide(self.right, self.passed)

    @property
    def recall(self) -> Array:
        return self.right / max(self.positives, 1)

    @property
    def f1(self) -> Array:
        scores: Array = 2 * self.right / (self.passed + self.positives)
        return scores

    def roc(self) -> tuple[Array, Array]:
        """False and true positive rates. The last step, to (1, 1), takes in the unlisted pairs."""
        return np.r_[0, (self.passed - self.right) / max(self.negatives, 1), 1], np.r_[0, self.recall, 1]

    def auc(self) -> float | None:
        if not self.positives or not self.negatives:
            return None
        x, y = self.roc()
        return float(np.diff(x) @ (y[1:] + y[:-1]) / 2)

    def lowest_with(self, precision: float, fewest: int = 1) -> int | None:
        """The place of the lowest threshold that reaches `precision` on at least `fewest` pairs."""
        places = np.flatnonzero((self.precision >= precision) & (self.passed >= fewest))
        return int(places[-1]) if len(places) else None
