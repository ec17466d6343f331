import numpy as np
import pytest

from tagger.ml.scoring.network import blend, shipped_prior


def random_features(*networks):
    random = np.random.default_rng(0)
    return {name: random.normal(size=(20, 5)) for network in networks for name in network.inputs}


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_a_blend_is_the_weighted_mean(share):
    first, second = shipped_prior().covering, shipped_prior().standalone
    features = random_features(first, second)
    expected = share * first(features) + (1 - share) * second(features)
    np.testing.assert_allclose(blend(first, second, share)(features), expected, atol=1e-3)


@pytest.mark.parametrize("feature", ["plain", "theme", "in_title", "anywhere"])
def test_more_evidence_never_lowers_the_prior(feature):
    for network in (shipped_prior().covering, shipped_prior().standalone):
        features = random_features(network)
        assert (network(features | {feature: features[feature] + 0.5}) >= network(features) - 1e-4).all()
