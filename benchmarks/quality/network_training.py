"""Fit one of the prior's networks with torch."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import torch

from tagger.ml.scoring.arrays import Array
from tagger.ml.scoring.features import Feature
from tagger.ml.scoring.network import Network

BATCH, LEARNING_RATE = 1_024, 0.02


class Recipe(NamedTuple):
    #: Several small networks from different starts are averaged, which makes refits agree.
    networks: int = 4
    units: int = 12
    steps: int = 1_500
    decay: float = 3e-4
    seed: int = 0


class Examples(NamedTuple):
    """Pairs of a question and a tag. Their log-odds are `offset + gate * network(features)`."""

    features: Array
    right: Array
    weight: Array
    offset: Array
    gate: Array


def train(
    parts: Sequence[Examples], table: dict[str, Feature], recipe: Recipe, without: Collection[str] = ()
) -> Network:
    """The mean of the recipe's networks, as one. The features `without` get no weight."""
    features, *rest = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    some = features[:: max(1, len(features) // 50_000)]
    least, most = np.quantile(some, [0.0002, 0.9998], axis=0).astype(np.float32)
    mean, spread = (
        some.mean(axis=0),
        np.where(np.isin(list(table), list(without)), np.inf, some.std(axis=0) + 1e-3),
    )
    inputs = torch.from_numpy(((features.clip(least, most) - mean) / spread).astype(np.float32))
    right, weight, offset, gate = (torch.from_numpy(array.astype(np.float32)) for array in rest)
    weight /= weight.mean()

    torch.manual_seed(recipe.seed)
    count, units = recipe.networks, recipe.units
    layer = ((2 * torch.rand(count, len(table), 1 + units) - 1) / len(table) ** 0.5).requires_grad_()
    biases = torch.zeros(count, 1, 1 + units, requires_grad=True)
    outputs = torch.full((count, units, 1), 0.2, requires_grad=True)
    floor = torch.tensor([[0.0 if feature.is_rising else -torch.inf] for feature in table.values()])
    optimizer = torch.optim.Adam([layer, biases, outputs])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, total_steps=recipe.steps)
    for _ in range(recipe.steps):
        rows = torch.randint(len(inputs), (count, BATCH))
        hidden = torch.baddbmm(biases, inputs[rows], layer)
        logits = offset[rows] + gate[rows] * (hidden[..., 0] + (hidden[..., 1:].tanh() @ outputs)[..., 0])
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, right[rows], weight[rows])
        optimizer.zero_grad()
        (count * loss + recipe.decay * (layer.square().sum() + outputs.square().sum())).backward()
        optimizer.step()
        schedule.step()
        with torch.no_grad():  # with these signs, a rising feature can only raise the output
            layer.copy_(torch.maximum(layer, floor))
            outputs.clamp_(min=0)

    def joined(each: Array) -> Array:
        """From (networks, inputs, 1 + units): the mean linear term, and then every network's units."""
        return np.hstack([each[:, :, :1].mean(axis=0), *each[:, :, 1:]]).T

    weights = (joined(layer.detach().numpy()) / spread).astype(np.float32)
    constants = joined(biases.detach().numpy())[:, 0] - weights @ mean
    return Network(
        np.array(list(table)), least, most, weights, constants, outputs.detach().numpy().ravel() / count
    )


def loss_of(network: Network, examples: Examples) -> float:
    logits = examples.offset + examples.gate * network(examples.features.T)
    return float(examples.weight @ np.logaddexp(0, np.where(examples.right, -logits, logits)))
