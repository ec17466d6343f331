"""The tiny networks that turn evidence into log-odds, and the prior that ships their coefficients."""

import json
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from typing import Any

import numpy as np

from tagger.scoring.arrays import Array, Features


@dataclass(frozen=True)
class Network:
    """One hidden layer of tanh units beside one linear unit, shared by all tags."""

    inputs: Array  # feature names
    weights: Array  # (units, inputs); unit 0 is the linear one
    biases: Array
    output: Array  # (units,)
    offset: float = 0.0

    def __call__(self, features: Features) -> Array:
        logits: Array = np.tensordot(self.output, self.units(features), 1) + self.offset
        return logits

    def units(self, features: Features) -> Array:
        """Shape (units, questions, tags)."""
        stacked = stack(features, list(self.inputs))
        units: Array = self.weights @ stacked.reshape(len(stacked), -1)
        units += self.biases[:, None]
        np.tanh(units[1:], out=units[1:])
        return units.reshape(len(units), *stacked.shape[1:])

    def shifted(self, output: Array, offset: float) -> "Network":
        return replace(
            self, output=(self.output + output).astype(np.float32), offset=self.offset + float(offset)
        )

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Network":
        weights = np.array(list(data["weights"].values()), np.float32).T
        biases, output = np.array(data["biases"], np.float32), np.array(data["output"], np.float32)
        return cls(np.array(list(data["weights"])), np.ascontiguousarray(weights), biases, output)


def stack(features: Features, names: list[str]) -> Array:
    shape = np.broadcast_shapes(*(np.shape(values) for values in features.values()))
    stacked = np.empty((len(names), *shape), np.float32)
    for layer, name in zip(stacked, names, strict=True):
        layer[:] = features[name]
    return stacked


@dataclass(frozen=True)
class Prior:
    similarity: Network  # gives the log-odds without labels
    supervised: Network  # gives what labels add to them

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Prior":
        return cls(Network.from_json(data["similarity"]), Network.from_json(data["supervised"]))


@cache
def shipped_prior() -> Prior:
    """Fitted by benchmarks/quality/fit_prior.py."""
    return Prior.from_json(json.loads(resources.files("tagger.scoring").joinpath("prior.json").read_bytes()))
