"""The tiny networks that turn evidence into log-odds, and the prior that ships their coefficients."""

import json
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from typing import Any

import numpy as np

from tagger.ml.scoring.arrays import Array, Features


@dataclass(frozen=True)
class Network:
    """One hidden layer of tanh units beside one linear unit, shared by all tags."""

    inputs: Array  # feature names
    weights: Array  # (units, inputs); unit 0 is the linear one
    biases: Array
    output: Array  # (units,)

    def __call__(self, features: Features) -> Array:
        stacked = stack(features, list(self.inputs))
        logits: Array = self.output @ self.units(stacked.reshape(len(stacked), -1))
        return logits.reshape(stacked.shape[1:])

    def units(self, inputs: Array) -> Array:
        """From (inputs, pairs) to (units, pairs)."""
        units: Array = self.weights @ inputs
        units += self.biases[:, None]
        np.tanh(units[1:], out=units[1:])
        return units

    def shifted(self, log_odds: float) -> "Network":
        biases = self.biases.copy()
        biases[0] += log_odds
        return replace(self, biases=biases)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Network":
        weights = np.array(list(data["weights"].values()), np.float32).T
        biases, output = np.array(data["biases"], np.float32), np.array(data["output"], np.float32)
        return cls(np.array(list(data["weights"])), np.ascontiguousarray(weights), biases, output)


def stack(features: Features, names: list[str]) -> Array:
    shape = np.broadcast_shapes(*(np.shape(values) for values in features.values()))
    stacked = np.empty((len(names), *shape), np.float32)
    for place, name in enumerate(names):
        stacked[place] = features[name]
    return stacked


def blend(first: Network, second: Network, share: float) -> Network:
    """The network whose output is `share` of the first's plus the rest of the second's."""
    parts = [(network, weight) for network, weight in ((first, share), (second, 1 - share)) if weight > 0]
    inputs = list(dict.fromkeys(name for network, _ in parts for name in network.inputs))
    linear = np.zeros(len(inputs) + 1, np.float32)
    layers: list[Array] = []
    outputs: list[Array] = [np.ones(1, np.float32)]
    for network, weight in parts:
        layer = np.zeros((len(network.weights), len(inputs) + 1), np.float32)
        layer[:, [inputs.index(name) for name in network.inputs]] = network.weights
        layer[:, -1] = network.biases
        linear += weight * layer[0]
        layers.append(layer[1:])
        outputs.append(weight * network.output[1:])
    layer = np.vstack([linear, *layers])
    return Network(np.array(inputs), layer[:, :-1].copy(), layer[:, -1].copy(), np.concatenate(outputs))


@dataclass(frozen=True)
class Prior:
    covering: (
        Network  # log-odds without labels, where the tags cover the site and the best one is likely right
    )
    standalone: Network  # the same where they do not, and each tag must convince on its own
    coverage: Network  # the log-odds that a site is of the first kind
    supervised: Network  # what labels add

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Prior":
        return cls(**{name: Network.from_json(network) for name, network in data.items()})


@cache
def shipped_prior() -> Prior:
    """Fitted by benchmarks/quality/fit_prior.py."""
    return Prior.from_json(
        json.loads(resources.files("tagger.ml.scoring").joinpath("prior.json").read_bytes())
    )
