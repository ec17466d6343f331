"""From a pair's evidence to its confidence: the prior's networks, the site's calibration, and a few rules."""

import numpy as np

from tagger.ml.scoring import features
from tagger.ml.scoring.arrays import Array, logit, sigmoid, unit
from tagger.ml.scoring.calibration import strictness_inputs
from tagger.ml.scoring.hyperparameters import SETTINGS
from tagger.ml.scoring.pairs import Pairs


def chances_of(pairs: Pairs, picked: Array, advice: Array | float = 0) -> Array:
    """The first three figures of `Scores`. `advice` is what an advisor's answer adds to `picked`."""
    accepted, floor = acceptance_logits(pairs, picked + advice), _floor(pairs)
    is_changed = not np.array_equal(pairs.picked, pairs.similarity)
    without_labels = acceptance_logits(pairs, pairs.similarity) if is_changed else accepted
    picked, is_backed = picked + advice, np.greater(advice, SETTINGS.backing)
    # An answer counts against a name too. A tag that it backs needs no likeness to the text.
    accepted = np.maximum(accepted, np.where(is_backed, picked, floor + np.minimum(advice, 0)))
    logits = [accepted + _strictness(pairs, accepted, picked), picked, np.maximum(without_labels, floor)]
    chances = sigmoid(np.stack(logits) - _penalty(pairs))
    # Some of the excess stays, so that doubted tags keep their order.
    most = np.interp(pairs.match[0], *SETTINGS.doubted_confidence)
    chances -= 0.9 * doubt_of(pairs) * ~is_backed * np.maximum(chances - most, 0)
    return chances


def prior_logits(pairs: Pairs) -> Array:
    """That an author picks the tag, on a usual site."""
    prior = pairs.model.prior
    logits = pairs.similarity = prior.similarity(features.stack(features.SIMILARITY, pairs))
    if pairs.model.supervised:
        logits = logits + pairs.supervised_weight * prior.supervised(
            features.stack(features.SUPERVISED, pairs)
        )
    return logits


def pick_logits(pairs: Pairs) -> Array:
    """The same on this site."""
    logits = prior_logits(pairs)
    calibrated: Array = logits + np.tensordot(pairs.model.calibration, calibration_inputs(pairs, logits), 1)
    return calibrated


def acceptance_logits(pairs: Pairs, picked: Array) -> Array:
    """That a usual moderator accepts a tag with these log-odds of a pick."""
    pairs.picked = picked
    return pairs.model.prior.acceptance(features.stack(features.ACCEPTANCE, pairs))


def _floor(pairs: Pairs) -> Array:
    """The least log-odds of a tag that the title names, or of the broad subject that it is a part of.

    Authors leave such tags out, and moderators accept them.
    """
    named = pairs.named
    if learnt := pairs.model.supervised:
        named = named * pairs.gather_supervised(learnt.kept_when_named)
        named *= 1 - pairs.supervised_weight * pairs.model.gives_one_tag  # there, people chose another
    support = np.maximum(named, _is_its_subject(pairs) * (1 - pairs.supervised_weight))
    floor = support * np.interp(sigmoid(pairs.similarity), *SETTINGS.evident_floor)
    return logit(floor, surest=1 - 1e-9).astype(np.float32)


def _is_its_subject(pairs: Pairs) -> Array:
    is_subject: Array = pairs.subject >= SETTINGS.subject_from
    return is_subject


def is_evident(pairs: Pairs) -> Array:
    """The title plainly names the tag, or the question is plainly about a part of it."""
    is_likely = sigmoid(pairs.similarity) >= SETTINGS.evident_from
    evident: Array = ((pairs.named > 0) | _is_its_subject(pairs)) & is_likely
    return evident


def usual_logits(pairs: Pairs, picked: Array) -> Array:
    """What `Strictness` starts from."""
    logits: Array = np.maximum(acceptance_logits(pairs, picked), _floor(pairs))
    return logits


def _strictness(pairs: Pairs, accepted: Array, picked: Array) -> Array:
    """What this site's moderators add to that."""
    strictness = pairs.model.strictness
    overall = np.tensordot(strictness.weights, strictness_inputs(accepted, picked), 1)
    change: Array = overall + pairs.gather_supervised(strictness.by_tag)
    return change


def calibration_inputs(pairs: Pairs, logits: Array) -> Array:
    block = pairs.block
    words = pairs.gather(block.in_title), pairs.gather(block.anywhere)
    # The prior has seen no archive so large, so there the site's own labels weigh the regression against it.
    lead = np.zeros_like(logits)
    if block.evidence and pairs.model.supervised and pairs.model.supervised.words:
        lead = logit(pairs.gather_supervised(block.evidence.ridge).clip(0.03, 0.97)) - logits.clip(-3.5, 3.5)
    return np.stack(
        [np.ones_like(logits), logits, logits - pairs.similarity, np.maximum(logits, 0), *words, lead]
    )


def _penalty(pairs: Pairs) -> Array | float:
    """The log-odds that negative keywords take away."""
    stats, block = pairs.stats, pairs.block
    if not stats.other_senses.size:
        return 0.0
    rows, places = np.nonzero(pairs.gather_by_tag(np.bincount(stats.exclusions.owners, minlength=len(stats))))
    directions = unit(block.vectors - pairs.corpus.origin)
    cosines = np.einsum("ijk,ik->ij", stats.other_senses[pairs.columns[rows, places]], directions[rows])
    share: Array = np.minimum(pairs.gather(stats.exclusions.hits(block.terms)), 1)
    share[rows, places] = np.maximum(
        share[rows, places], np.interp(cosines.max(axis=1), SETTINGS.other_sense, (0, 1))
    )
    return SETTINGS.exclusion_penalty * share


def doubt_of(pairs: Pairs) -> Array:
    """From 0 to 1, where a rule says that the evidence misleads."""
    is_topicless = pairs.gather_by_tag(pairs.stats.is_topicless)
    if learnt := pairs.model.supervised:
        is_topicless &= pairs.gather_supervised(learnt.overall.right) == 0
    doubt: Array = np.maximum(np.maximum(_far_from_names(pairs), is_topicless), _in_another_name(pairs))
    return doubt.astype(np.float32)


def _far_from_names(pairs: Pairs) -> Array:
    """The question's subject may have no tag, or it uses a tag's name in another sense.

    Labels can't teach that, since such questions stay unlabelled and the nearest tag wins them all.
    """
    block, usual = pairs.block, pairs.model.usual_match
    best = np.maximum(pairs.match, pairs.match[:, :, : pairs.own].max(axis=2, keepdims=True, initial=-np.inf))
    if usual.min() > 0:
        share = (best / usual[:, None, None]).mean(axis=0)
    else:  # the site is too small to tell what is usual
        share = best[0] / SETTINGS.least_usual_match
    words = np.minimum(pairs.gather(block.anywhere) + pairs.gather(block.keywords), 1)
    far = np.interp(share, SETTINGS.far_from_names, (1, 0)) * (1 - words)
    # A short text that holds a name should be nearer to it than most questions are to any.
    is_short = (block.terms.sizes <= SETTINGS.short_text)[:, None]
    is_unlikely = (sigmoid(pairs.similarity) < SETTINGS.other_sense_below) & (share < 1)
    doubt: Array = np.maximum(far, pairs.named * is_short * is_unlikely * (pairs.gather(block.keywords) == 0))
    if block.evidence:
        doubt *= np.interp(block.evidence.nearness, SETTINGS.near_an_example, (1, 0))
    return doubt


def _in_another_name(pairs: Pairs) -> Array:
    """As the place Washington is in "Denzel Washington", and Will Smith in "Steve Smith"."""
    stats, block = pairs.stats, pairs.block
    is_inside = pairs.gather(stats.surnames.hits(block.terms)) > 0
    is_whole = pairs.named * pairs.gather_by_tag(stats.phrases.sizes > 1) + pairs.keyword_in_title > 0
    is_other = pairs.gather_by_tag(stats.has_namesakes) & ~is_whole
    doubt: Array = (is_other & is_inside) * pairs.corpus.knowledge.about_a_person(block.vectors)[:, None]
    return doubt
