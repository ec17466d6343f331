"""Scores questions against the live vocabulary."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from tagger.ml.scoring.appraisal import Appraisal
from tagger.ml.scoring.arrays import Array, blocks, pick, rounded, sigmoid
from tagger.ml.scoring.data import Questions, Scores
from tagger.ml.scoring.explain import WordWeight, weigh_words
from tagger.ml.scoring.model import Model
from tagger.ml.scoring.profiles import place_tags
from tagger.ml.scoring.tags import Tag, TagVectors, key_digests, name_vectors, wording_digests

APPLY_THRESHOLD = 0.7
SUGGEST_THRESHOLD = 0.25


class Scorer:
    """`tags` may differ from the model's. `tag_vectors` is read only for those that are new or edited."""

    def __init__(self, model: Model, tags: Sequence[Tag], tag_vectors: TagVectors) -> None:
        self.model, self.tags = model, tags
        places = {key: place for place, key in enumerate(model.keys.tolist())}
        # An edited tag gets a new profile, and keeps what labels taught about it.
        self._fitted = np.array([places.get(key, -1) for key in key_digests(tags).tolist()], np.int64)
        fresh = np.flatnonzero(np.append(model.wordings, 0)[self._fitted] != wording_digests(tags))
        self._columns = self._fitted.copy()
        self._columns[fresh] = len(model.keys) + np.arange(len(fresh))
        self._profiles = model.profiles
        if len(fresh):
            fresh_tags = [tags[index] for index in fresh.tolist()]
            names = rounded(name_vectors(fresh_tags, tag_vectors, len(model.site.origin)))
            self._profiles += place_tags(model.site, fresh_tags, names, tag_vectors, model.contest)[0]
        self._unchanged = not len(fresh) and np.array_equal(self._fitted, np.arange(len(model.keys)))

    def score(self, questions: Questions, only: Sequence[int] | None = None) -> Scores:
        """Each question's shortlist of tags, or exactly the tags whose indexes are in `only`."""
        questions.check_dimensions(len(self.model.site.origin))
        if not len(questions) or not len(self.tags if only is None else only):
            shape = len(questions), 0
            return Scores(
                np.zeros(shape, np.int64), *(np.zeros(shape, np.float32) for _ in fields(Scores)[1:])
            )
        parts = [self._score(questions[rows], only) for rows in blocks(len(questions), len(self._profiles))]
        return Scores(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def word_weights(self, title: str, body: str, tag_index: int) -> list[WordWeight]:
        """The words of the cleaned text that speak for a tag, or against it, in reading order."""
        return weigh_words(self.model, self.tags[tag_index], int(self._fitted[tag_index]), title, body)

    def _score(self, questions: Questions, only: Sequence[int] | None) -> list[Array]:
        appraisal = Appraisal(self.model, self._profiles, questions)
        if only is None and self._unchanged:
            verdict, tags = appraisal.own, appraisal.own.columns
        else:
            if only is None:
                tags = appraisal.shortlist(self._columns, self._fitted)
            else:
                tags = np.tile(np.asarray(only, np.int64), (len(questions), 1))
            verdict = appraisal.judge(self._columns[tags], self._fitted[tags])
        objection, features = appraisal.objection(verdict), verdict.features
        logits = verdict.logits - objection
        order = np.argsort(-logits, axis=1)
        arrays = [
            tags,
            sigmoid(logits),
            sigmoid(verdict.similarity_logits - objection),
            features["cosine"],
            np.minimum(features["anywhere"], 1),
            features.get("vote", np.zeros_like(logits)),
        ]
        return [pick(array, order) for array in arrays]
