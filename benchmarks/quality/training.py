"""Fits the prior's networks to weighted examples."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy import optimize

from tagger.ml.scoring.arrays import Array, sigmoid


@dataclass(frozen=True)
class Examples:
    """The log-odds of each example are `base + scale * network(inputs)`."""

    inputs: Array  # (examples, features)
    base: Array
    scale: Array
    right: Array
    weights: Array


@dataclass(frozen=True)
class Recipe:
    """A committee of small networks. Every member reads the core features and a few of the others.

    One network on all the features learns to recognise the data sets, and fails on a new one.
    """

    core: str  # names, separated by spaces
    rising: str  # more of these never lowers the output
    others: str = ""
    members: int = 1
    others_per_member: int = 0
    hidden: int = 5
    decay: float = 4e-5
    example_share: float = 1 / 3

    @property
    def features(self) -> list[str]:
        return self.core.split() + self.others.split()


def train(parts: list[Examples], recipe: Recipe) -> dict[str, Any]:
    """The mean of the members, which is itself a network, in the form of prior.json."""
    random = np.random.default_rng(0)
    arrays = [np.concatenate([getattr(p, f.name) for p in parts], dtype=np.float32) for f in fields(Examples)]
    layer = np.zeros((1 + recipe.hidden * recipe.members, len(recipe.features) + 1))
    output = np.ones(len(layer))
    core = len(recipe.core.split())
    others = random.permutation(np.arange(core, len(recipe.features)))
    for turn, extra in enumerate(np.resize(others, (recipe.members, recipe.others_per_member))):
        columns = [*range(core), *extra]
        rows = random.random(len(arrays[0])) < recipe.example_share
        examples = Examples(arrays[0][rows][:, columns], *(array[rows] for array in arrays[1:]))
        rising = [recipe.features[column] in recipe.rising.split() for column in columns]
        own_layer, own_output = _train_member(examples, rising, recipe, random)
        units = 1 + turn * recipe.hidden + np.arange(recipe.hidden)
        layer[0, [*columns, -1]] += own_layer[0] / recipe.members
        layer[units[:, None], [*columns, -1]] = own_layer[1:]
        output[units] = own_output[1:] / recipe.members
    used = output > 1e-3
    return {
        "weights": dict(zip(recipe.features, map(_listed, layer[used, :-1].T), strict=True)),
        "biases": _listed(layer[used, -1]),
        "output": _listed(output[used]),
    }


def _train_member(
    examples: Examples, rising: list[bool], recipe: Recipe, random: np.random.Generator
) -> tuple[Array, Array]:
    """The layer, with biases as its last column, and the output weights."""
    hidden, weights = recipe.hidden, examples.weights / examples.weights.sum()
    mean, spread = examples.inputs.mean(axis=0), examples.inputs.std(axis=0) + 1e-3
    inputs = np.vstack([((examples.inputs - mean) / spread).T, np.ones(len(weights), np.float32)])
    inputs = np.ascontiguousarray(inputs)
    shape = hidden + 1, len(inputs)
    decays = recipe.decay * np.concatenate([np.ones(hidden), np.tile([1] * len(rising) + [0], hidden + 1)])

    def unpack(parameters: Array) -> tuple[Array, Array]:
        parameters = parameters.astype(np.float32)
        return parameters[hidden:].reshape(shape), np.append(np.float32(1), parameters[:hidden])

    def loss_and_slope(parameters: Array) -> tuple[float, Array]:
        layer, output = unpack(parameters)
        units = layer @ inputs
        np.tanh(units[1:], out=units[1:])
        logits = examples.base + examples.scale * (output @ units)
        losses = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - examples.right * logits
        errors = weights * examples.scale * (sigmoid(logits) - examples.right)
        output_slope = units[1:] @ errors
        units[0] = 0
        layer_slope = ((1 - units * units) * errors) @ inputs.T * output[:, None]
        loss = (weights * losses).sum(dtype=np.float64) + decays @ parameters**2 / 2
        return 100 * loss, 100 * (np.concatenate([output_slope, layer_slope.ravel()]) + decays * parameters)

    positive = np.concatenate([np.ones(hidden, bool), np.tile([*rising, False], hidden + 1)])
    start = np.concatenate([np.full(hidden, 0.3), random.normal(0, 0.15, shape).ravel()])
    result = optimize.minimize(
        loss_and_slope,
        np.where(positive, np.abs(start), start),
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(np.where(positive, 0, -np.inf), np.inf),
        options={"maxiter": 200},
    )
    layer, output = unpack(result.x)
    unscaled = layer[:, :-1] / spread
    return np.column_stack([unscaled, layer[:, -1] - unscaled @ mean]), output


def _listed(values: Array) -> list[float]:
    return [round(float(value), 4) for value in values]
