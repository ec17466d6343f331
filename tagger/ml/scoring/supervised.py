"""The evidence that labels give."""

import numpy as np

from tagger.ml.scoring.arrays import Array, Features, Sparse, pick, scatter, sigmoid, top
from tagger.ml.scoring.lessons import Lessons
from tagger.ml.scoring.record import RECORD
from tagger.ml.scoring.similarity import Rivals, Similarity

EXTRA = 12  # tags that labels may add to a question's shortlist
_NEIGHBOURS = 16
_NEIGHBOUR_SHARPNESS = 10.0
_STRANGER = 0.2  # the cosine of an imagined neighbour with no tags, who outvotes distant ones


class Supervised:
    """One batch of questions against the lessons. Tags are given by their place in the model, or -1."""

    def __init__(self, lessons: Lessons, similarity: Similarity, guessed: Sparse) -> None:
        self._lessons = lessons
        self._width = len(lessons.record)
        self._ridge, self._correction = np.zeros((2, len(similarity.centred), self._width), np.float32)
        regression = lessons.regression
        predictions = regression(similarity.centred, similarity.terms, guessed)
        self._ridge[:, regression.tags], self._correction[:, regression.tags] = predictions

        cosines = similarity.centred @ lessons.memory.T
        nearest = top(cosines, _NEIGHBOURS)
        cosines = pick(cosines, nearest)
        self._nearness = cosines.max(axis=1, keepdims=True)
        votes = np.exp(_NEIGHBOUR_SHARPNESS * (cosines - _STRANGER))
        votes /= votes.sum(axis=1, keepdims=True) + 1
        self._vote = (scatter(votes, nearest, len(lessons.memory)) @ lessons.memory_tags).toarray()
        self.rough = self._ridge + self._vote

    def compare_with(self, fitted: Array, logits: Array) -> None:
        """Fix each question's rivals: its shortlist of fitted tags."""
        own = self._measure(fitted, logits)
        self._rivals = {name: Rivals(fitted, own[name], 0.0) for name in ("ridge", "corrected")}
        self._total = np.maximum(own["corrected"], 0).sum(axis=1, keepdims=True)
        likely = np.clip((own["corrected"] + own["ridge"]) / 2 - 0.03, 0, 1)
        present = scatter(likely, fitted, self._width)
        present.eliminate_zeros()
        self._company = (present @ self._lessons.companions).toarray()

    def features(self, fitted: Array, logits: Array, similarity: Features) -> Features:
        features = self._measure(fitted, logits)
        for name, rivals in self._rivals.items():
            features[f"{name}_lead"] = rivals.lead(fitted, features[name])
        features.update(zip(RECORD, self._lessons.record.T.take(fitted, axis=1), strict=True))
        features["surprise_when_named"] *= similarity["whole_in_title"]
        features["surprise_when_sure"] *= np.sqrt(features["chance"] + 0.003)
        features["ridge_root"] = np.sqrt(np.maximum(features["ridge"], 0) + 0.003)
        features["vote_root"] = np.sqrt(features["vote"] + 0.003)
        features["company"] = np.sqrt(pick(self._company, fitted % self._width) + 0.003)
        features["total"] = np.log1p(self._total)
        features["nearness"] = self._nearness
        return similarity | features

    def _measure(self, fitted: Array, logits: Array) -> Features:
        columns = fitted % self._width
        chance, correction = sigmoid(logits), pick(self._correction, columns)
        return {
            "logit": logits,
            "chance": chance,
            "ridge": pick(self._ridge, columns),
            "correction": correction,
            "corrected": chance + correction,
            "vote": pick(self._vote, columns),
        }
