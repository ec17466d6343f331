"""A prior that no refit changes, for the tests that are not about the scorer's quality."""

import json
from pathlib import Path

import numpy as np

from tagger.ml.scoring.features import TABLES
from tagger.ml.scoring.network import Network, Prior


def fixed_prior():
    frozen = Prior.from_json(json.loads(Path(__file__).with_name("fixed_prior.json").read_text()))
    return Prior(
        **{name: _for_features(getattr(frozen, name), list(table)) for name, table in TABLES.items()}
    )


def _for_features(network, names):
    """A feature that came later has no weight, and one that has gone stays in the middle of its range."""
    known = network.features.tolist()
    places = [known.index(name) if name in known else -1 for name in names]
    gone = (network.least + network.most) / 2 * ~np.isin(known, names)
    least, most, weights = (
        np.insert(each, len(known), 0, axis=-1)[..., places]
        for each in (network.least, network.most, network.weights)
    )
    return Network(
        np.array(names), least, most, weights, network.biases + network.weights @ gone, network.outputs
    )
