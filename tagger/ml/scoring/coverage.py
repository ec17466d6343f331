"""Suits the prior to a site, by whether its tags cover its questions.

Where they do, a question's best tag is usually right. Where they do not, as with a site's first tag,
being the best of few means nothing.
"""

import math
from dataclasses import replace

import numpy as np

from tagger.ml.scoring.appraisal import appraise
from tagger.ml.scoring.arrays import Array, Features, sigmoid, spaced
from tagger.ml.scoring.data import Questions
from tagger.ml.scoring.model import Model
from tagger.ml.scoring.network import Prior, blend
from tagger.ml.scoring.profiles import TRAITS

_LEVELLING_ROWS = 500
_FEWEST_FOR_A_USUAL_MATCH = 20


def apply_prior(model: Model, prior: Prior, sample: Questions) -> Model:
    if not len(model.keys):
        return model
    # Stretched, so that a clear case runs only one of the two networks, and doubt favours the careful one.
    covered = float(np.clip(2 * sigmoid(prior.coverage(coverage_features(model))) - 0.7, 0, 1))
    covering = prior.covering
    if covered and len(sample):
        covering = covering.shifted(_level(replace(model, similarity_network=covering), sample))
    network = blend(covering, prior.standalone, covered)
    return replace(model, similarity_network=network, usual_match=_usual_match(model, sample))


def _usual_match(model: Model, sample: Questions) -> Array:
    if len(sample) < _FEWEST_FOR_A_USUAL_MATCH:
        return model.usual_match
    rows = sample[spaced(len(sample), _LEVELLING_ROWS)]
    matches = np.concatenate([appraisal.best_match for _, appraisal in appraise(model, rows)])
    usual: Array = np.maximum(np.median(matches, axis=0), 0).astype(np.float32)
    return usual


def coverage_features(model: Model) -> Features:
    traits = dict(zip(TRAITS, model.profiles.traits.T, strict=True))
    size, scores = len(model.site.sample), model.profiles.theme_scores
    known = size / (size + 100)
    features = {
        "tag_count": math.log(len(model.keys)),
        "lone": len(model.keys) == 1,
        "kinship": _kinship(model),
        "narrowness": traits["tail"].mean(),
        "mentions": known * np.log(np.exp(traits["mentioned"]).mean() / 0.02),
        "agreement": traits["agreement"].mean(),
        "spread": np.log(model.contest.spreads[-1]),
        "themes_covered": ((scores.max(axis=0) > 0.3) - 0.85).sum() / (scores.shape[1] + 10),
    }
    return {name: np.array(value, np.float32) for name, value in features.items()}


def _kinship(model: Model) -> float:
    """How alike two of the tags are. A few tags from one field are a small part of its vocabulary."""
    offsets = model.profiles.names - model.site.origin
    pairs = (offsets.sum(axis=0) ** 2).sum() - (offsets**2).sum()
    return float(pairs / (len(offsets) * (len(offsets) - 1) + 1) / model.site.encoder_range)


def _level(model: Model, sample: Questions) -> float:
    """On a new site the prior is often too timid, or too bold, throughout. Move toward the usual level."""
    sample = sample[spaced(len(sample), _LEVELLING_ROWS)]
    best = np.concatenate([appraisal.own.logits.max(axis=1) for _, appraisal in appraise(model, sample)])
    # About how often the best tag is right on the sites that the prior knows: less often among many.
    usual = 0.89 - 0.03 * math.log(min(len(model.keys), 1_000))
    gap = _log_odds(usual) - _log_odds(float(np.clip(sigmoid(best).mean(), 0.01, 0.99)))
    return len(best) / (len(best) + 20) * float(np.clip(0.6 * gap, -1, 1))


def _log_odds(chance: float) -> float:
    return math.log(chance / (1 - chance))
