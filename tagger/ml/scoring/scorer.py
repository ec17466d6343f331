"""Scores questions against the live vocabulary."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from tagger.ml.scoring import features
from tagger.ml.scoring.advice import Answers
from tagger.ml.scoring.arrays import Array, blocks, pick
from tagger.ml.scoring.confidence import chances_of, is_evident, pick_logits
from tagger.ml.scoring.data import Questions, Scores
from tagger.ml.scoring.explain import WordWeight, weigh_words
from tagger.ml.scoring.lexicon import WHOLE
from tagger.ml.scoring.model import Model
from tagger.ml.scoring.pairs import Block, Pairs
from tagger.ml.scoring.self_training import place_tags
from tagger.ml.scoring.tags import Tag, TagVectors, key_digests, wording_digests


class Scorer:
    """`tags` may differ from the model's. `tag_vectors` is read only if one is new or edited."""

    def __init__(self, model: Model, tags: Sequence[Tag], tag_vectors: TagVectors) -> None:
        features.check_prior(model.prior)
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
        # For each of the model's tags, its index in `tags`, or -1.
        self._indexes = np.full(len(model.keys) + 1, -1)
        self._indexes[self._fitted] = np.arange(len(tags))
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
        picked, width = pick_logits(pairs), tags.shape[1]
        # Each pair's index in `self.tags`. Those before the last `width` are only there as rivals.
        every = np.hstack([self._indexes[pairs.fitted[:, :-width]], tags])
        advice = self.model.trust.advice(answers, every, picked, pairs.match[0]) if answers else 0
        chances = chances_of(pairs, picked, advice)
        competes = np.ones(every.shape, bool)
        competes[:, :-width] = only is not None and np.isin(every[:, :-width], [-1, *only], invert=True)
        arrays = [
            *chances,
            pairs.cosine,
            np.where((share := pairs.gather(block.anywhere)) > WHOLE, 1, share),
            pairs.gather_supervised(block.evidence.vote) if block.evidence else np.zeros_like(picked),
            chances[0] >= (chances[0] * competes).max(axis=1, keepdims=True),
            is_evident(pairs),
        ]
        wanted = [tags, *(array[:, -width:] for array in arrays)]
        order = np.argsort(-wanted[1], axis=1)
        return [pick(array, order) for array in wanted]
