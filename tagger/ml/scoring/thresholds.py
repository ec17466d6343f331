"""The confidences from which a site's tags are suggested and applied."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tagger.ml.scoring.arrays import Array, logit, sigmoid
from tagger.ml.scoring.hyperparameters import SETTINGS

DEFAULT_PRECISION = 0.85
# Thresholds for a question's best tag, each with its threshold for the other tags.
_BEST = np.arange(20, 100) / 100
_FURTHER = sigmoid(logit(_BEST) + SETTINGS.further_gap).round(2).clip(max=0.99)


class Thresholds(NamedTuple):
    suggest_at: float
    #: For the best tag of a question that has none, and for an evident tag. A first tag is worth
    #: more to a reader than a third.
    best_at: float
    apply_at: float


@dataclass(frozen=True)
class PrecisionCurve:
    """At each threshold, the expected share of a site's applied tags that moderators accept."""

    precisions: Array = field(default_factory=lambda: PrecisionCurve.estimate(*np.zeros((2, 0))).precisions)

    @classmethod
    def estimate(cls, best: Array, further: Array, allowed: float = SETTINGS.allowance) -> "PrecisionCurve":
        """From the confidences of the two kinds of tag on a sample of the site's questions."""
        # Some evenly spread confidences are added, which is all that a site without questions has.
        counts = SETTINGS.sample_prior * (1 - _BEST)
        sums = counts * (_BEST + 1) / 2
        for confidences, thresholds in ((best, _BEST), (further, _FURTHER)):
            reached = (likely := confidences[confidences >= _BEST[0]]) >= thresholds[:, None]
            sums, counts = sums + reached @ likely, counts + reached.sum(axis=1)
        return cls(sigmoid(logit(sums / counts) + allowed).round(3))

    def thresholds(self, precision: float = DEFAULT_PRECISION) -> Thresholds:
        """The lowest that hold `precision`. From `precision` on, each tag claims as much."""
        least = round(float(sigmoid(logit(np.array(precision)) - SETTINGS.most_below_precision)), 2)
        holds = ((self.precisions >= precision) & (least <= _BEST)) | (min(precision, _BEST[-1]) <= _BEST)
        best_at, apply_at = float(_BEST[holds][0]), float(_FURTHER[holds][0])
        return Thresholds(min(SETTINGS.suggest_at, best_at), best_at, apply_at)


def allowance(tag_count: int, questions: int, labelled: int, checked: float) -> float:
    """The log-odds by which a site's confidences may fall short of the aim before its thresholds rise.

    Confidences are rough until moderators have `checked` many questions, and thresholds that followed them
    would swing. A few tags without labels get no allowance: they may cover only a corner of the site.
    """
    is_few = 1 / (1 + (tag_count / SETTINGS.too_few_tags) ** 4) / (1 + labelled / SETTINGS.sample_prior)
    is_few *= questions / (questions + SETTINGS.sample_prior)  # it is the others' questions that mislead them
    rough = SETTINGS.allowance - is_few * SETTINGS.few_tags_caution
    return rough / (1 + (checked / SETTINGS.checks_that_halve) ** 3)
