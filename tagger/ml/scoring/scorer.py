"""Scores questions against the live vocabulary."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from tagger.ml.scoring import features
from tagger.ml.scoring.advice import Answers
from tagger.ml.scoring.arrays import Array, blocks, logit, pick, sigmoid, unit
from tagger.ml.scoring.data import Questions, Scores
from tagger.ml.scoring.explain import WordWeight, weigh_words
from tagger.ml.scoring.hyperparameters import SETTINGS
from tagger.ml.scoring.lexicon import WHOLE
from tagger.ml.scoring.model import Model
from tagger.ml.scoring.pairs import Block, Pairs
from tagger.ml.scoring.self_training import place_tags
from tagger.ml.scoring.tags import Tag, TagVectors, key_digests, wording_digests

CALIBRATION_INPUTS = 6


class Scorer:
    """`tags` may differ from the model's. `tag_vectors` is read only if one is new or edited."""

    def __init__(self, model: Model, tags: Sequence[Tag], tag_vectors: TagVectors) -> None:
        self.model, self.tags = model, tags
        places = {key: place for place, key in enumerate(model.keys.tolist())}
        # An edited tag is placed anew, and keeps what labels taught about it.
        self._fitted = np.array([places.get(key, -1) for key in key_digests(tags).tolist()], np.int64)
        fresh = np.flatnonzero(np.append(model.wordings, 0)[self._fitted] != wording_digests(tags))
        self._columns = self._fitted.copy()
        self._columns[fresh] = len(model.keys) + np.arange(len(fresh))
        self._stats = model.tags
        if len(fresh):
            fresh_tags = [tags[index] for index in fresh.tolist()]
            self._stats += place_tags(model.corpus, fresh_tags, tag_vectors, model.self_training)[0]
        self._unchanged = np.array_equal(self._columns, np.arange(len(model.keys))) and not len(fresh)

    def score(
        self, questions: Questions, only: Sequence[int] | None = None, answers: Answers | None = None
    ) -> Scores:
        """Each question's shortlist of tags, or exactly the tags whose indexes are in `only`."""
        questions.check_dimensions(len(self.model.corpus.origin))
        if not len(questions) or not len(self.tags if only is None else only):
            shape = len(questions), 0
            return Scores(
                np.zeros(shape, np.int64), *(np.zeros(shape, np.float32) for _ in fields(Scores)[1:])
            )
        parts = [
            self._score(questions[rows], only, answers and answers[rows])
            for rows in blocks(len(questions), len(self._stats))
        ]
        return Scores(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def rank_tags(self, questions: Questions) -> Array:
        """For each question, the indexes of all tags, the nearest in meaning and words first."""
        return np.argsort(-Block(self.model, self._stats, questions).blend.take(self._columns, axis=1))

    def word_weights(self, title: str, body: str, tag_index: int) -> list[WordWeight]:
        """The words of the cleaned text that speak for a tag, or against it, in reading order."""
        return weigh_words(self.model, self.tags[tag_index], int(self._fitted[tag_index]), title, body)

    def _score(
        self, questions: Questions, only: Sequence[int] | None, answers: Answers | None
    ) -> list[Array]:
        block = Block(self.model, self._stats, questions)
        if only is None and self._unchanged and not answers:
            pairs = Pairs(block)
            tags = pairs.columns
        else:
            given = None if only is None else np.tile(np.asarray(only, np.int64), (len(questions), 1))
            listed = answers and answers.chances
            tags = block.shortlist(self._columns, self._fitted, listed) if given is None else given
            pairs = Pairs(block, self._columns[tags], self._fitted[tags])
        logits, penalty = calibrated_logits(pairs), _penalty(pairs)
        chances = sigmoid(np.stack([logits, pairs.similarity]) - penalty)
        # Some of the excess stays, so that doubted tags keep their order.
        chances -= 0.9 * _doubt(pairs) * np.maximum(chances - SETTINGS.doubted_confidence, 0)
        if answers:
            # The penalty is set aside and put back, so that no answer outweighs a negative keyword.
            own, plain = (0, slice(None), slice(-tags.shape[1], None)), logit(chances) + penalty
            change = np.tensordot(self.model.trust.weights, answers.inputs(tags, plain[own]), 1)
            chances[own] = sigmoid(logit(chances[own]) + change)
        arrays = [
            *chances,
            pairs.cosine,
            np.where((share := pairs.of(block.anywhere)) > WHOLE, 1, share),
            pairs.learnt(block.evidence.vote) if block.evidence else np.zeros_like(logits),
        ]
        wanted = [tags, *(array[:, -tags.shape[1] :] for array in arrays)]
        order = np.argsort(-wanted[1], axis=1)
        return [pick(array, order) for array in wanted]


def calibrated_logits(pairs: Pairs) -> Array:
    logits = prior_logits(pairs)
    calibrated: Array = logits + np.tensordot(pairs.model.calibration, calibration_inputs(pairs, logits), 1)
    return calibrated


def prior_logits(pairs: Pairs) -> Array:
    prior = pairs.model.prior
    logits = pairs.similarity = prior.similarity(features.stack(features.SIMILARITY, pairs))
    if pairs.model.supervised:
        logits = logits + how_judged(pairs) * prior.supervised(features.stack(features.SUPERVISED, pairs))
    return logits


def how_judged(pairs: Pairs) -> Array:
    """From 0 toward 1. Labels move a tag only as far as people have judged it.

    Being absent from questions on other subjects says nothing about a tag once its own subject arrives.
    """
    if not (learnt := pairs.model.supervised):
        return np.zeros(pairs.columns.shape)
    is_named, named_before = (
        pairs.of(pairs.block.in_title) > WHOLE,
        learnt.overall.right + learnt.when_named.judged,
    )
    tested = np.where(is_named, pairs.learnt(named_before), pairs.learnt(learnt.tested))
    is_new = np.exp(-tested) * np.interp(sigmoid(pairs.similarity), SETTINGS.likely, (0, 1))
    share: Array = pairs.learnt(1 - np.exp(-learnt.overall.judged)) * (1 - is_new.astype(np.float32))
    return share


def calibration_inputs(pairs: Pairs, logits: Array) -> Array:
    block = pairs.block
    words = pairs.of(block.in_title), pairs.of(block.anywhere)
    return np.stack([np.ones_like(logits), logits, logits - pairs.similarity, np.maximum(logits, 0), *words])


def _penalty(pairs: Pairs) -> Array | float:
    """The log-odds that negative keywords take away."""
    stats, block = pairs.stats, pairs.block
    if not stats.other_senses.size:
        return 0.0
    rows, places = np.nonzero(pairs.of_tag(np.bincount(stats.exclusions.owners, minlength=len(stats))))
    directions = unit(block.vectors - pairs.corpus.origin)
    cosines = np.einsum("ijk,ik->ij", stats.other_senses[pairs.columns[rows, places]], directions[rows])
    share: Array = np.minimum(pairs.of(stats.exclusions.hits(block.terms)), 1)
    share[rows, places] = np.maximum(
        share[rows, places], np.interp(cosines.max(axis=1), SETTINGS.other_sense, (0, 1))
    )
    return SETTINGS.exclusion_penalty * share


def _doubt(pairs: Pairs) -> Array:
    """From 0 to 1, where the tag names no topic, or the question's subject has no tag.

    Labels can't teach the second, since such questions stay unlabelled and the nearest tag wins them all.
    """
    block, learnt = pairs.block, pairs.model.supervised
    is_topicless = pairs.of_tag(pairs.stats.is_topicless)
    doubt = np.zeros(pairs.columns.shape)
    if pairs.model.usual_match.min() > 0:
        best = np.maximum(pairs.match, pairs.match[:, :, : pairs.own].max(axis=2, keepdims=True))
        doubt = np.interp(
            (best / pairs.model.usual_match[:, None, None]).mean(axis=0), SETTINGS.far_from_names, (1, 0)
        )
        doubt *= 1 - np.minimum(pairs.of(block.anywhere) + pairs.of(block.keywords), 1)
    if learnt and block.evidence:
        is_topicless &= pairs.learnt(learnt.overall.right) == 0
        doubt *= np.interp(block.evidence.nearness, SETTINGS.near_an_example, (1, 0))
    return np.maximum(doubt, is_topicless).astype(np.float32)
