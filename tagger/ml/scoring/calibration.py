"""Suit the prior's log-odds to one site, and find the thresholds that give it a precision."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tagger.ml.scoring.arrays import Array, sigmoid
from tagger.ml.scoring.hyperparameters import SETTINGS

DEFAULT_PRECISION = 0.85
_GRID = np.arange(round(100 * SETTINGS.least_apply), 100) / 100


class HeldOut(NamedTuple):
    """Judged pairs, each scored by a model that had not seen its question's labels."""

    logits: Array
    #: (inputs, pairs): what a site may weigh differently from the prior.
    inputs: Array
    right: Array
    weights: Array


def fit_calibration(pairs: HeldOut, strengths: Sequence[float], steps: int = 10) -> Array:
    """Logistic regression on top of the log-odds. scikit-learn's takes no such offset.

    `strengths` says how firmly each input's weight is held to zero.
    """
    strength, change = np.diag(strengths), np.zeros(len(pairs.inputs))
    for _ in range(steps):
        errors = (chances := sigmoid(pairs.logits + change @ pairs.inputs)) - pairs.right
        # The floor under the curvature keeps Newton's steps from overshooting on confident mistakes.
        curvature = pairs.weights * np.maximum(chances * (1 - chances), np.abs(errors) / 4)
        slope = pairs.inputs @ (pairs.weights * errors) + strength @ change
        change -= np.linalg.solve((pairs.inputs * curvature) @ pairs.inputs.T + strength, slope)
    return change.astype(np.float32)


@dataclass(frozen=True)
class Thresholds:
    #: A cautious estimate of the precision at each threshold of the grid. Empty until tags are checked.
    precisions: Array = field(default_factory=lambda: np.zeros(0))
    suggest_at: float = SETTINGS.first_suggest

    @classmethod
    def estimate(cls, usual: Array, checked: Array, right: Array, weights: Array) -> "Thresholds":
        """`usual` has confidences on the site's questions, and `checked` those of held-out pairs.

        What confidences claim counts as a few checks, so that real ones outweigh it as they arrive.
        """
        reached, judged = usual[usual >= _GRID[0]] >= _GRID[:, None], (checked >= _GRID[:, None]) * weights
        claimed = (reached @ usual[usual >= _GRID[0]] + (_GRID + 1) / 2) / (reached.sum(axis=1) + 1)
        count = judged.sum(axis=1) + SETTINGS.claim_weight
        precision = (judged @ right + SETTINGS.claim_weight * claimed) / count
        margin = SETTINGS.caution * np.sqrt(precision * (1 - precision) / count)
        best_first = -np.sort(-usual)
        f1 = (2 * np.cumsum(best_first) / (np.arange(1, len(usual) + 1) + usual.sum())).max(initial=0)
        precisions = (
            (precision - margin).round(3) if judged[0].sum() >= SETTINGS.fewest_checks else np.zeros(0)
        )
        return cls(precisions, round(float(np.clip(f1 / 2, *SETTINGS.suggest_range)), 2))

    def apply_at(self, precision: float = DEFAULT_PRECISION) -> float:
        """The lowest threshold that holds `precision`. From `precision` on, each tag claims as much."""
        if not len(self.precisions):
            first = SETTINGS.first_apply + 2.5 * (precision - DEFAULT_PRECISION)
            return round(min(max(first, SETTINGS.least_apply), precision), 2)
        return float(_GRID[self.precisions >= precision].min(initial=precision))
