"""The prior: three small networks, fitted across public sites, that turn evidence into log-odds."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tagger.ml.scoring.arrays import Array

PRIOR_FILE = Path(__file__).with_name("prior.json")


@dataclass(frozen=True)
class Network:
    """One hidden layer of tanh units, beside a linear term."""

    #: The names of its inputs, in order.
    features: Array
    #: Inputs are clipped to the range that it was fitted on.
    least: Array
    most: Array
    #: (1 + units, inputs) and (1 + units,). The first row is the linear term.
    weights: Array
    biases: Array
    outputs: Array

    def __call__(self, features: Array) -> Array:
        inputs = np.clip(features.reshape(len(features), -1), self.least[:, None], self.most[:, None])
        units = self.weights @ inputs + self.biases[:, None]
        logits: Array = units[0] + self.outputs @ np.tanh(units[1:])
        return logits.reshape(features.shape[1:])


@dataclass(frozen=True)
class Prior:
    similarity: Network
    supervised: Network
    acceptance: Network

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Prior":
        def network(features: list[str], **numbers: Any) -> Network:
            return Network(np.array(features), **{k: np.array(v, np.float32) for k, v in numbers.items()})

        return cls(**{name: network(**each) for name, each in data.items()})


@cache
def shipped_prior() -> Prior:
    return Prior.from_json(json.loads(PRIOR_FILE.read_text(encoding="utf-8")))
