"""The evidence that the prior's networks weigh. After a change, refit the prior and raise MODEL_VERSION."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tagger.ml.scoring.arrays import Array, sigmoid
from tagger.ml.scoring.hyperparameters import SETTINGS
from tagger.ml.scoring.lexicon import WHOLE
from tagger.ml.scoring.network import Prior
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
    shares: Array = pairs.gather_by_tag(
        np.log((counts + 1) / (len(pairs.corpus.sample) + SETTINGS.sample_prior))
    )
    return shares


def _mean_score(pairs: Pairs, cosines: Array, counts: Array) -> Array:
    means: Array = pairs.gather_by_tag(cosines / (counts + 2)) / pairs.spreads[0]
    return means


def _rough(pairs: Any) -> Array:
    """The chance without labels, with the regression's correction."""
    rough: Array = sigmoid(pairs.similarity) + pairs.gather_supervised(pairs.block.evidence.correction)
    return np.maximum(rough, 0)


def _few_tags(pairs: Pairs) -> Array:
    """From 0 toward 1, for a tag of a small vocabulary that no labels have tested."""
    few: Array = (1 - pairs.supervised_weight) / (1 + (len(pairs.model.keys) / SETTINGS.few_tags) ** 2)
    return few


#: Needs no labels. Scores are centred cosines, in standard deviations of the site's.
SIMILARITY = {
    # The cosine to the tag's wording, on the scale of the everyday subjects
    "plain": rising(lambda p: p.match[0]),
    # The score for the self-trained topic, and for what that adds to the bare name
    "topic": rising(lambda p: p.gather(p.block.topic)),
    "context": rising(lambda p: p.score(p.stats.contexts) / p.spreads[-1]),
    # The name's words, and the keywords
    "in_title": rising(lambda p: p.gather(p.block.in_title)),
    "anywhere": rising(lambda p: p.gather(p.block.anywhere)),
    "whole_name": rising(lambda p: p.gather(p.block.anywhere) > WHOLE),
    "repeats": rising(lambda p: p.gather(p.block.repeats)),
    "keywords": rising(lambda p: np.sqrt(p.gather(p.block.keywords))),
    "named": rising(lambda p: p.named),
    "keyword_in_title": rising(lambda p: p.keyword_in_title),
    # A broad tag, such as Sports, and whether the question is about a part of it
    "is_broad": Feature(lambda p: p.gather_by_tag(p.stats.subjects.max(axis=1))),
    "subject": rising(lambda p: p.subject),
    "other_subject": Feature(lambda p: p.block.subjects.max(axis=1, keepdims=True) - p.subject),
    # Against the question's other tags
    "topic_lead": rising(lambda p: p.lead(p.gather(p.block.topic), sharpness=3, floor=-1)),
    "blend_lead": rising(lambda p: p.lead(p.gather(p.block.blend), sharpness=3, floor=-1)),
    "kinship": Feature(lambda p: p.kinship(sigmoid(2 * (p.gather(p.block.blend) - 4)))),
    "others_named": Feature(lambda p: np.log1p(p.others(p.gather(p.block.in_title) ** 2))),
    # How many of the site's questions the tag wins, and how many name it; and how well each kind fits it
    "won": Feature(lambda p: _log_share(p, p.stats.won)),
    "mentions": Feature(lambda p: _log_share(p, p.stats.mentions)),
    "won_fit": Feature(lambda p: _mean_score(p, p.stats.won_cosines, p.stats.won)),
    "mention_fit": Feature(lambda p: _mean_score(p, p.stats.mention_cosines, p.stats.mentions)),
    # How much the tag's score varies, and how near it is to what all the site's questions share
    "breadth": Feature(
        lambda p: p.corpus.reliability * p.gather_by_tag(np.log(p.stats.variance / p.spreads[0] ** 2 + 0.1))
    ),
    "site_fit": Feature(lambda p: p.gather_by_tag(p.stats.site_fit)),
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
    "ridge": rising(lambda p: p.gather_supervised(p.block.evidence.ridge)),
    "correction": rising(lambda p: p.gather_supervised(p.block.evidence.correction)),
    "others_likely": Feature(lambda p: np.log1p(p.others(_rough(p)))),
    "kinship": Feature(lambda p: p.kinship(_rough(p) ** 2)),
    "rough_lead": Feature(lambda p: p.lead(_rough(p), sharpness=10)),
    # The nearest labelled questions
    "vote": rising(lambda p: np.sqrt(p.gather_supervised(p.block.evidence.vote))),
    "nearness": Feature(lambda p: p.block.evidence.nearness),
    # The tag's record, and the site's
    "examples": Feature(lambda p: p.gather_supervised(np.log1p(p.model.supervised.overall.right))),
    "surprise": rising(lambda p: p.gather_supervised(p.model.supervised.overall.log_odds_ratio())),
    "surprise_when_named": rising(
        lambda p: (
            p.gather_supervised(p.model.supervised.when_named.log_odds_ratio())
            * (p.gather(p.block.anywhere) > WHOLE)
        )
    ),
    "agreement": Feature(lambda p: p.model.supervised.agreement),
    "tags_a_question": Feature(lambda p: np.log(p.model.supervised.tags_a_question + 0.5)),
    "labels": Feature(lambda p: np.log(p.model.supervised.label_count)),
    # The score for the tag's own wording, and some of the evidence without labels
    "name": Feature(lambda p: p.match[1]),
    **{name: SIMILARITY[name] for name in ("plain", "topic")},
    **{
        name: Feature(SIMILARITY[name].compute)
        for name in ("in_title", "anywhere", "named", "belonging", "tag_count", "mentions", "won")
    },
}


#: These turn the chance that an author picks a tag into the chance that a moderator accepts it.
ACCEPTANCE = {
    # That chance, and how it compares with those of the question's other tags
    "picked": rising(lambda p: p.picked),
    "picked_lead": rising(lambda p: p.lead(p.picked, sharpness=1, floor=-3)),
    "others_picked": Feature(lambda p: np.log(p.others(sigmoid(p.picked)) + 0.2)),
    # The site
    "labels": Feature(lambda p: np.log1p(p.model.supervised.label_count) if p.model.supervised else 0),
    "usual_match": Feature(lambda p: p.model.usual_match[0]),
    **{name: SIMILARITY[name] for name in ("named", "tag_count", "sample_size")},
    # A few tags without labels may cover the site or a corner of it, so each must fit by itself
    "few": Feature(_few_tags),
    "few_plain": rising(lambda p: _few_tags(p) * p.match[0]),
    "few_name": rising(lambda p: _few_tags(p) * p.match[1]),
    "few_won": Feature(lambda p: _few_tags(p) * _log_share(p, p.stats.won)),
}
TABLES = {"similarity": SIMILARITY, "supervised": SUPERVISED, "acceptance": ACCEPTANCE}


def check_prior(prior: Prior) -> None:
    for name, table in TABLES.items():
        if (fitted := getattr(prior, name).features.tolist()) != list(table):
            changed = ", ".join(sorted(table.keys() ^ set(fitted))) or "their order"
            raise ValueError(
                f"The prior's {name} network was fitted on other features ({changed}). Refit it."
            )


def stack(table: dict[str, Feature], pairs: Pairs) -> Array:
    """(features, questions, candidates)"""
    values = np.empty((len(table), *pairs.columns.shape), np.float32)
    for row, feature in zip(values, table.values(), strict=True):
        row[:] = feature.compute(pairs)
    return values
