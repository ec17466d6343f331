"""The evidence that the two networks weigh. After a change, refit the prior and raise MODEL_VERSION."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tagger.ml.scoring.arrays import Array, sigmoid
from tagger.ml.scoring.hyperparameters import SETTINGS
from tagger.ml.scoring.lexicon import WHOLE
from tagger.ml.scoring.pairs import Pairs


class Feature(NamedTuple):
    #: From `Pairs`, anything that broadcasts to (questions, candidates).
    compute: Callable[[Any], Any]
    #: More of it never lowers a confidence.
    is_rising: bool = False


def rising(compute: Callable[[Any], Any]) -> Feature:
    return Feature(compute, is_rising=True)


def _log_share(pairs: Pairs, counts: Array) -> Array:
    """Of the site's sample. It is padded, so that a site with few questions gets ordinary values."""
    shares: Array = pairs.of_tag(np.log((counts + 1) / (len(pairs.corpus.sample) + SETTINGS.sample_prior)))
    return shares


def _mean_score(pairs: Pairs, cosines: Array, counts: Array) -> Array:
    means: Array = pairs.of_tag(cosines / (counts + 2)) / pairs.spreads[0]
    return means


#: Needs no labels. Scores are centred cosines, in standard deviations of the site's.
SIMILARITY = {
    # The cosine to the tag's wording, on the scale of the everyday subjects
    "plain": rising(lambda p: p.match[0]),
    # The score for the self-trained topic, and for what that adds to the bare name
    "topic": rising(lambda p: p.of(p.block.topic)),
    "context": rising(lambda p: p.score(p.stats.contexts) / p.spreads[-1]),
    # The name's words, and the keywords
    "in_title": rising(lambda p: p.of(p.block.in_title)),
    "anywhere": rising(lambda p: p.of(p.block.anywhere)),
    "whole_name": rising(lambda p: p.of(p.block.anywhere) > WHOLE),
    "repeats": rising(lambda p: p.of(p.block.repeats)),
    "keywords": rising(lambda p: np.sqrt(p.of(p.block.keywords))),
    # Against the question's other tags
    "topic_lead": rising(lambda p: p.lead(p.of(p.block.topic), sharpness=3, floor=-1)),
    "blend_lead": rising(lambda p: p.lead(p.of(p.block.blend), sharpness=3, floor=-1)),
    "others_named": Feature(lambda p: np.log1p(p.others(p.of(p.block.in_title) ** 2))),
    # How many of the site's questions the tag wins, and how many name it; and how well each kind fits it
    "won": Feature(lambda p: _log_share(p, p.stats.won)),
    "mentions": Feature(lambda p: _log_share(p, p.stats.mentions)),
    "won_fit": Feature(lambda p: _mean_score(p, p.stats.won_cosines, p.stats.won)),
    "mention_fit": Feature(lambda p: _mean_score(p, p.stats.mention_cosines, p.stats.mentions)),
    # How much the tag's score varies, and how near it is to what all the site's questions share
    "breadth": Feature(
        lambda p: p.corpus.reliability * p.of_tag(np.log(p.stats.variance / p.spreads[0] ** 2 + 0.1))
    ),
    "site_fit": Feature(lambda p: p.of_tag(p.stats.site_fit)),
    # From 0 down: how much the question lacks of what they share
    "belonging": rising(lambda p: np.minimum(p.corpus.belonging(p.block.vectors), 0)[:, None]),
    "tag_count": Feature(lambda p: np.log1p(len(p.model.keys))),
    "sample_size": Feature(lambda p: p.corpus.reliability**4),
}

#: With labels, these change the log-odds.
SUPERVISED = {
    # The log-odds so far
    "similarity": Feature(lambda p: p.similarity),
    "similarity_lead": Feature(lambda p: p.lead(p.similarity, sharpness=1, floor=-4)),
    # The regression's two answers, and how likely they leave the question's other tags
    "ridge": rising(lambda p: p.learnt(p.block.evidence.ridge)),
    "correction": rising(lambda p: p.learnt(p.block.evidence.correction)),
    "others_likely": Feature(
        lambda p: np.log1p(
            p.others(np.maximum(sigmoid(p.similarity) + p.learnt(p.block.evidence.correction), 0))
        )
    ),
    # The nearest labelled questions
    "vote": rising(lambda p: np.sqrt(p.learnt(p.block.evidence.vote))),
    "nearness": Feature(lambda p: p.block.evidence.nearness),
    # The tag's record, and the site's
    "examples": Feature(lambda p: p.learnt(np.log1p(p.model.supervised.overall.right))),
    "surprise": rising(lambda p: p.learnt(p.model.supervised.overall.surprise())),
    "surprise_when_named": rising(
        lambda p: p.learnt(p.model.supervised.when_named.surprise()) * (p.of(p.block.anywhere) > WHOLE)
    ),
    "agreement": Feature(lambda p: p.model.supervised.agreement),
    "tags_a_question": Feature(lambda p: np.log(p.model.supervised.tags_a_question + 0.5)),
    # The score for the tag's own wording
    "name": Feature(lambda p: p.match[1]),
    **{
        name: Feature(SIMILARITY[name].compute) for name in ("in_title", "anywhere", "belonging", "tag_count")
    },
}


def stack(table: dict[str, Feature], pairs: Pairs) -> Array:
    """(features, questions, candidates)"""
    values = np.empty((len(table), *pairs.columns.shape), np.float32)
    for row, feature in zip(values, table.values(), strict=True):
        row[:] = feature.compute(pairs)
    return values
