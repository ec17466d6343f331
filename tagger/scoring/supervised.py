"""The evidence that labels give."""

import numpy as np
from scipy import sparse

from tagger.scoring.arrays import Array, Features, Sparse, pick, scatter, sigmoid, top
from tagger.scoring.lessons import RECORD, Lessons
from tagger.scoring.similarity import Rivals, Similarity

EXTRA = 12  # tags that labels may add to a question's shortlist
_NEIGHBOURS = 16
_NEIGHBOUR_SHARPNESS = 10.0


class Supervised:
    """One batch of questions against the lessons. Matrices have a last column of zeros, for tags added since."""

    def __init__(self, lessons: Lessons, similarity: Similarity, chances: Sparse) -> None:
        self.lessons = lessons
        dense, columns = lessons.inputs(similarity.centred, similarity.terms, chances)
        predictions = dense @ lessons.weights[: dense.shape[1]] + columns @ lessons.weights[dense.shape[1] :]
        shape = len(dense), len(lessons.record)
        self.ridge, self.correction = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        self.ridge[:, lessons.regressed], self.correction[:, lessons.regressed] = np.split(
            predictions, 2, axis=1
        )

        cosines = similarity.centred @ lessons.memory.T
        nearest = top(cosines, _NEIGHBOURS)
        cosines = pick(cosines, nearest)
        self.nearness = cosines.max(axis=1, keepdims=True)
        votes = np.exp(_NEIGHBOUR_SHARPNESS * cosines)
        votes /= votes.sum(axis=1, keepdims=True) + np.float32(np.exp(_NEIGHBOUR_SHARPNESS * 0.2))
        voted = scatter(votes, nearest, len(lessons.memory)) @ lessons.memory_tags
        self.vote = sparse.csr_matrix((voted.data, voted.indices, voted.indptr), shape).toarray()
        self.rough = self.ridge + self.vote

    def compare_with(self, fitted: Array, logits: Array) -> None:
        """Fix each question's rivals: its shortlist of fitted tags."""
        own = self._measure(fitted, logits)
        self._rivals = {name: Rivals(fitted, own[name], 0.0) for name in ("ridge", "corrected")}
        self._total = np.maximum(own["corrected"], 0).sum(axis=1, keepdims=True)

    def features(self, fitted: Array, logits: Array, similarity: Features) -> Features:
        features = self._measure(fitted, logits)
        for name, rivals in self._rivals.items():
            features[f"{name}_lead"] = rivals.lead(fitted, features[name])
        features.update(zip(RECORD, self.lessons.record.T.take(fitted, axis=1), strict=True))
        features["surprise_when_named"] *= similarity["whole_in_title"]
        features["surprise_when_sure"] *= np.sqrt(features["chance"])
        return similarity | features | {
            "ridge_root": np.sqrt(np.maximum(features["ridge"], 0) + 0.003),
            "vote_root": np.sqrt(features["vote"] + 0.003),
            "total": np.log1p(self._total),
            "nearness": self.nearness,
            "generosity": np.array(self.lessons.generosity),
        }  # fmt: skip

    def _measure(self, fitted: Array, logits: Array) -> Features:
        columns = fitted % len(self.lessons.record)
        chance, correction = sigmoid(logits), pick(self.correction, columns)
        return {
            "logit": logits,
            "chance": chance,
            "ridge": pick(self.ridge, columns),
            "correction": correction,
            "corrected": chance + correction,
            "vote": pick(self.vote, columns),
        }


def trust(features: Features) -> Array:
    """How far labels may move a tag's log-odds: not at all while nobody has judged it."""
    share: Array = 1 - np.exp(-features["judged"])
    return share
