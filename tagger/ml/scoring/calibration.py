"""Suit the prior's log-odds to one site: to how its authors pick tags, and to what its moderators accept."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tagger.ml.scoring.arrays import Array, sigmoid
from tagger.ml.scoring.hyperparameters import SETTINGS


class HeldOut(NamedTuple):
    """Judged pairs, each scored by a model that had not seen its question's labels."""

    logits: Array
    #: (inputs, pairs): what a site may weigh differently from the prior.
    inputs: Array
    right: Array
    weights: Array

    @classmethod
    def join(cls, parts: Sequence["HeldOut"]) -> "HeldOut":
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))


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
class Strictness:
    """How a site's moderators differ from the usual ones, in log-odds."""

    #: For each of `strictness_inputs`.
    weights: Array
    #: For each of the model's tags, and a last 0 for tags that came later.
    by_tag: Array

    @classmethod
    def usual(cls, tag_count: int) -> "Strictness":
        return cls(
            np.zeros(len(SETTINGS.strictness_strengths), np.float32), np.zeros(tag_count + 1, np.float32)
        )

    @classmethod
    def fit(cls, verdicts: HeldOut, tags: Array, tag_count: int) -> "Strictness":
        """`tags` has the tag of each verdict."""
        weights = fit_calibration(verdicts, SETTINGS.strictness_strengths)
        chances = sigmoid(verdicts.logits + weights @ verdicts.inputs)
        surplus, variance = (
            np.bincount(tags, verdicts.weights * each, tag_count + 1)
            for each in (verdicts.right - chances, chances * (1 - chances))
        )
        return cls(weights, (surplus / (variance + SETTINGS.tag_strength)).astype(np.float32))


def strictness_inputs(accepted: Array, picked: Array) -> Array:
    """A weight of 1 on the last gives a site that accepts only what its authors would pick."""
    return np.stack([np.ones_like(accepted), accepted - 1, picked - accepted])
