"""Updates a network of the prior with a site's own labels."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from tagger.ml.scoring.appraisal import Verdict
from tagger.ml.scoring.arrays import Array, sigmoid
from tagger.ml.scoring.data import Labels
from tagger.ml.scoring.network import Network, stack

_STEPS = 8
_LEAST_SPREAD = 0.2
_OFFSET_SCALE = 3.0  # how generously a site tags is freer to move than how it weighs evidence
_NEGLIGIBLE = -5.0  # log-odds at which a wrong tag teaches nothing more


def adapt(network: Network, batches: Iterable[tuple[Verdict, Labels]], strength: float) -> Network:
    """Logistic regression on the network's inputs and hidden units, held near the prior's coefficients.

    `network` is the last one that the verdicts went through. The larger `strength`, the less it moves.
    """
    parts = [_pairs(network, verdict, labels) for verdict, labels in batches]
    inputs, logits, scale, right, known, partial = (
        np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)
    )
    partial &= known
    # Moderators who only reject, or only add, say nothing about how often the scorer is right.
    accepted = right[partial].sum() / max(partial.sum(), 1)
    weights = np.where(partial, min(1, 5 * min(accepted, 1 - accepted)), known).astype(np.float32)
    if weights.sum() < 1:
        return network

    mean = inputs @ weights / weights.sum()
    inputs -= mean[:, None]
    # Unjudged pairs count here, or a feature that hardly varies among the judged would swing all the others.
    spread = np.sqrt((inputs**2).mean(axis=1)) + _LEAST_SPREAD
    design = np.vstack([inputs / spread[:, None], np.full_like(logits, _OFFSET_SCALE)]) * scale
    # Evidence that only ever raises the output may lose its weight, but never turn against a tag.
    linear = np.where((network.weights >= 0).all(axis=0), network.weights[0], np.inf)
    least = np.append(-np.concatenate([linear, network.output[1:]]) * spread, -np.inf).astype(np.float32)
    change = np.zeros(len(design), np.float32)
    for _ in range(_STEPS):
        chances = sigmoid(logits + change @ design)
        slope = design @ (weights * (chances - right)) + strength * change
        free = (change > least) | (slope < 0)
        # The floor under the curvature keeps Newton's steps from overshooting on confident mistakes.
        rooted = design[free] * np.sqrt(
            weights * np.maximum(chances * (1 - chances), np.abs(chances - right) / 4)
        )
        change[free] -= np.linalg.solve(rooted @ rooted.T + strength * np.eye(len(rooted)), slope[free])
        change = np.maximum(change, least)

    slopes = change[:-1] / spread
    layer, biases, output = network.weights.copy(), network.biases.copy(), network.output.copy()
    layer[0] += slopes[: len(network.inputs)]
    output[1:] += slopes[len(network.inputs) :]
    biases[0] += _OFFSET_SCALE * change[-1] - slopes @ mean
    return replace(network, weights=layer, biases=biases, output=output)


def _pairs(network: Network, verdict: Verdict, labels: Labels) -> list[Array]:
    known, right = labels.judge(np.arange(len(labels))[:, None], verdict.columns)
    kept = right | (verdict.logits > _NEGLIGIBLE)
    inputs = stack(verdict.features, list(network.inputs))[:, kept]
    partial = np.broadcast_to(labels.known_tags[:, None] == 0, known.shape)
    facts = verdict.logits, verdict.trust, right, known, partial
    return [np.concatenate([inputs, network.units(inputs)[1:]]), *(fact[kept] for fact in facts)]
