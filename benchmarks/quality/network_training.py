"""Fit one of the prior's networks with torch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from tagger.ml.scoring.arrays import Array
from tagger.ml.scoring.network import Network

UNITS, STEPS, BATCH, LEARNING_RATE, DECAY = 48, 2_000, 1_024, 0.02, 1e-4


class Examples(NamedTuple):
    """Pairs of a question and a tag. Their log-odds are `offset + gate * network(features)`."""

    features: Array
    right: Array
    weight: Array
    offset: Array
    gate: Array


def train(parts: Sequence[Examples], is_rising: Sequence[bool], without: Sequence[int] = ()) -> Network:
    """The features `without` get no weight."""
    features, *rest = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    least, most = np.quantile(features[::20], [0.0002, 0.9998], axis=0).astype(np.float32)
    mean, spread = features[::20].mean(axis=0), features[::20].std(axis=0) + 1e-3
    spread[list(without)] = np.inf
    inputs = torch.from_numpy((features.clip(least, most) - mean) / spread)
    right, weight, offset, gate = (torch.from_numpy(array.astype(np.float32)) for array in rest)
    weight /= weight.mean()

    torch.manual_seed(0)
    layer, outputs = torch.nn.Linear(len(mean), 1 + UNITS), torch.full((UNITS,), 0.2, requires_grad=True)
    floor = torch.tensor([0.0 if rising else -torch.inf for rising in is_rising])
    optimizer = torch.optim.Adam([*layer.parameters(), outputs])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, total_steps=STEPS)
    for _ in range(STEPS):
        rows = torch.randint(len(inputs), (BATCH,))
        units = layer(inputs[rows])
        logits = offset[rows] + gate[rows] * (units[:, 0] + units[:, 1:].tanh() @ outputs)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, right[rows], weight[rows])
        optimizer.zero_grad()
        (loss + DECAY * (layer.weight.square().sum() + outputs.square().sum())).backward()
        optimizer.step()
        schedule.step()
        with torch.no_grad():  # with these signs, a rising feature can only raise the output
            layer.weight.copy_(torch.maximum(layer.weight, floor))
            outputs.clamp_(min=0)
    weights = layer.weight.detach().numpy() / spread
    return Network(
        least, most, weights, layer.bias.detach().numpy() - weights @ mean, outputs.detach().numpy()
    )


def loss_of(network: Network, examples: Examples) -> float:
    logits = examples.offset + examples.gate * network(examples.features.T)
    return float(examples.weight @ np.logaddexp(0, np.where(examples.right, -logits, logits)))
