"""A made-up site. Its encoder gives each word a direction, and the words of a subject lean the same way."""

import zlib

import numpy as np
import pytest
from scipy import sparse

from tagger.ml.scoring import POSITIVE, Labels, Questions, Scorer, Tag, all_phrases, fit, pack_terms
from tagger.ml.text.words import split

SUBJECTS = {
    "Elections": "ballot candidate voters senate turnout primary",
    "Sports": "league goal striker coach stadium final",
    "Crypto": "bitcoin wallet token mining exchange ledger",
    "Health": "vaccine virus hospital outbreak trial dose",
    "Space": "rocket orbit lunar launch satellite crew",
    "Climate": "warming emissions glacier drought carbon heat",
}
FILLER = "will the before next year more than any new first report say month end".split()


class World:
    subjects = SUBJECTS

    def __init__(self, dimensions=256, shared=0.0):
        """`shared` is the length of a direction that all texts have, which squeezes cosines toward one."""
        self.dimensions, self.shared = dimensions, shared
        self.tags = [Tag(str(key), name) for key, name in enumerate(SUBJECTS)]
        self._subject = {word: name.lower() for name, text in SUBJECTS.items() for word in text.split()}

    def _direction(self, word):
        return np.random.default_rng(zlib.crc32(word.encode())).normal(size=self.dimensions)

    def encode(self, text):
        vector = 0.01 * self._direction("")
        for word in split(text.lower()):
            weight = 0.3 if word in [*FILLER, "a", "question", "about"] else 1
            vector += weight * self._direction(word)
            if word in self._subject:
                vector += 0.7 * self._direction(self._subject[word])
        common = self._direction("<shared>")
        vector = vector / np.linalg.norm(vector) + self.shared * common / np.linalg.norm(common)
        return (vector / np.linalg.norm(vector)).astype(np.float32)

    def questions(self, titles):
        vectors = np.array([self.encode(title) for title in titles], np.float32).reshape(-1, self.dimensions)
        return Questions(vectors, [pack_terms(title, "", "en") for title in titles])

    def titles(self, count, seed=0):
        """Title i is about subject i % 6, and does not name it."""
        random, texts = np.random.default_rng(seed), list(SUBJECTS.values())
        return [
            " ".join([*random.choice(texts[i % 6].split(), 3, replace=False), *random.choice(FILLER, 5)])
            for i in range(count)
        ]

    def labels(self, rows, tag_count=6, known=None):
        """A row is a list of right tags, or a dict from tag to mark. Sets are complete by default."""
        marks = np.zeros((len(rows), tag_count), np.int8)
        for marked, row in zip(marks, rows, strict=True):
            row = row if isinstance(row, dict) else dict.fromkeys(row, POSITIVE)
            marked[list(row)] = list(row.values())
        return Labels(sparse.csr_matrix(marks), np.full(len(rows), tag_count if known is None else known))

    def vectors(self, tags):
        return {phrase: self.encode(phrase) for phrase in all_phrases(tags)}

    def fit(self, tags=None, labelled=(), labels=None, unlabelled=120):
        tags = self.tags if tags is None else tags
        labels = Labels.empty(len(tags)) if labels is None else labels
        others = self.questions(self.titles(unlabelled, seed=7))
        return fit(tags, self.vectors(tags), self.questions(labelled), labels, others, "en")

    def scorer(self, model, tags=None):
        tags = self.tags if tags is None else tags
        return Scorer(model, tags, self.vectors(tags))

    def confidences(self, model, titles, tags=None, field="confidence"):
        """By question and tag, with NaN for the tags that missed the shortlist."""
        scorer = self.scorer(model, tags)
        scores = scorer.score(self.questions(titles))
        table = np.full((len(titles), len(scorer.tags)), np.nan)
        np.put_along_axis(table, scores.tags, getattr(scores, field), axis=1)
        return table


@pytest.fixture(scope="session")
def make_world():
    return World


@pytest.fixture(scope="session")
def world():
    return World()


@pytest.fixture(scope="session", params=["no labels", "labels"])
def model(request, world):
    if request.param == "no labels":
        return world.fit()
    return world.fit(labelled=world.titles(240), labels=world.labels([[i % 6] for i in range(240)]))
