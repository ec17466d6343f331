"""Fits one of the prior's networks to weighted examples."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize

from tagger.scoring.arrays import Array, sigmoid


@dataclass(frozen=True)
class Examples:
    """The log-odds of each example are `base + scale * network(inputs)`."""

    inputs: Array  # (examples, features)
    base: Array
    scale: Array
    right: Array
    weights: Array


def train(parts: list[Examples], signs: dict[str, int], hidden: int, decay: float) -> dict[str, Any]:
    """A network in the form of prior.json. It never falls as a feature of sign 1 rises; sign 0 is free."""
    inputs, base, scale, right, weights = (
        np.concatenate([getattr(part, name) for part in parts]).astype(np.float32)
        for name in ("inputs", "base", "scale", "right", "weights")
    )
    weights /= weights.sum()
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-3
    inputs = np.vstack([((inputs - mean) / spread).T, np.ones(len(inputs), np.float32)])
    shape = hidden + 1, len(inputs)

    def unpack(parameters: Array) -> tuple[Array, Array]:
        parameters = parameters.astype(np.float32)
        return parameters[hidden:].reshape(shape), np.append(np.float32(1), parameters[:hidden])

    decays = np.full(shape, decay)
    decays[:, -1] = 0
    decays = np.concatenate([np.full(hidden, decay), decays.ravel()])

    def loss_and_slope(parameters: Array) -> tuple[float, Array]:
        layer, output = unpack(parameters)
        units = layer @ inputs
        np.tanh(units[1:], out=units[1:])
        logits = base + scale * (output @ units)
        losses = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - right * logits
        errors = weights * scale * (sigmoid(logits) - right)
        output_slope = units[1:] @ errors
        units[0] = 0
        layer_slope = ((1 - units * units) * errors) @ inputs.T * output[:, None]
        loss = (weights * losses).sum(dtype=np.float64) + decays @ parameters**2 / 2
        return 100 * loss, 100 * (np.concatenate([output_slope, layer_slope.ravel()]) + decays * parameters)

    lower = np.array([0 if sign else -np.inf for sign in (*signs.values(), 0)])
    lower = np.concatenate([np.zeros(hidden), np.tile(lower, hidden + 1)])
    start = np.concatenate([np.full(hidden, 0.3), np.random.default_rng(0).normal(0, 0.15, shape).ravel()])
    start = np.where(lower == 0, np.abs(start), start)
    bounds = optimize.Bounds(lower, np.inf)
    result = optimize.minimize(
        loss_and_slope, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 200}
    )
    layer, output = unpack(result.x)
    plain = layer[:, :-1] / spread
    return {
        "weights": dict(zip(signs, map(_listed, plain.T), strict=True)),
        "biases": _listed(layer[:, -1] - plain @ mean),
        "output": _listed(output),
    }


def _listed(values: Array) -> list[float]:
    return [round(float(value), 4) for value in values]
