import numpy as np
import pytest

from tagger.ml.scoring.features import SIMILARITY, SUPERVISED
from tagger.ml.scoring.network import shipped_prior


@pytest.mark.parametrize(
    ("table", "network"), [(SIMILARITY, shipped_prior().similarity), (SUPERVISED, shipped_prior().supervised)]
)
def test_the_prior_fits_the_features_and_rising_evidence_never_lowers_it(table, network):
    assert network.weights.shape[1] == len(table), "refit the prior"
    values = np.random.default_rng(0).uniform(network.least, network.most, (200, len(table))).T
    for row, feature in enumerate(table.values()):
        more = values + 0.5 * (np.arange(len(table)) == row)[:, None]
        assert not feature.is_rising or (network(more) >= network(values) - 1e-4).all()
