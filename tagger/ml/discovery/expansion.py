"""Keywords for a tag, from its name and a few seed words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tagger.ml import extras
from tagger.ml.discovery.meanings import Meanings
from tagger.ml.discovery.phrases import Array, Phrases, stems_of
from tagger.ml.encoders.base import Vectors, unit
from tagger.ml.encoders.wordvectors import WordVectors, train_word_vectors, word_vectors_by_use

PROPOSALS, CANDIDATES = 15, 80
NEAREST_SHARE, FEWEST_NEAREST, MOST_NEAREST = 0.04, 5, 150
#: Word vectors trained on this many words get half of the say that those of a file get.
HALF_TRUST_WORDS = 200_000
#: The share of a keyword's questions that must be about the tag. A looser word spreads wrong tags.
TELLING = 0.6


class Keyword(NamedTuple):
    text: str
    score: float
    #: The rows of the questions that hold it. None for a word from the file alone.
    sources: Array | None


@dataclass(frozen=True)
class Expander:
    phrases: Phrases
    #: The questions' directions from their mean.
    directions: Vectors
    word_vectors: WordVectors
    phrase_vectors: Vectors
    #: The word vectors' say against the encoder's, from 0 to 1.
    trust: float
    from_file: bool
    meanings: Meanings

    @classmethod
    def build(
        cls,
        texts: Sequence[tuple[str, str]],
        vectors: Vectors,
        meanings: Meanings,
        given: WordVectors | None = None,
    ) -> Expander:
        """From cleaned titles and bodies. Without `given` word vectors, they are made from those."""
        language = meanings.language
        phrases, trust, word_vectors = Phrases.collect(texts, language), 0.5, given
        directions = unit(vectors - vectors.mean(axis=0)) if len(vectors) else vectors
        if word_vectors is None:
            joined = [f"{title}\n{body}" for title, body in texts]
            if extras.is_installed("gensim"):
                word_vectors, size = train_word_vectors(joined, language)
                trust *= size / (size + HALF_TRUST_WORDS)
            else:
                word_vectors, trust = word_vectors_by_use(joined, directions, language), 0
        averaged = word_vectors.average(phrases.texts)[0]
        return cls(phrases, directions, word_vectors, averaged, trust, given is not None, meanings)

    def expand(
        self, name: str, has_tag: Array, seeds: Sequence[str] = (), known: Sequence[str] = ()
    ) -> list[Keyword]:
        """Best first. None repeats the name, a seed or a `known` word.

        `has_tag` marks the questions that people gave the tag, or where they gave none, whose best tag it is.
        """
        wordings = [name, *seeds]
        meaning = unit(self.meanings.directions(wordings).sum(axis=0))
        target = unit(self.word_vectors.average(wordings)[0].sum(axis=0))
        columns = self._candidates(meaning, target)
        texts = [self.phrases.texts[column] for column in columns]
        sources: list[Array | None] = [self.phrases.users(column) for column in columns]
        if self.from_file and target.any():
            texts += self.word_vectors.nearest(target, CANDIDATES)
            sources += [None] * (len(texts) - len(sources))
        if not texts:
            return []
        by_words = _standardised(self.word_vectors.average(texts)[0] @ target)
        by_encoder = _standardised(self.meanings.directions(texts) @ meaning)
        # A keyword is only of use if the questions that hold it are about the tag.
        by_use = np.zeros(len(texts))
        if len(columns):
            held = self.phrases.weights[:, columns]
            mean = held.T @ (self.directions @ meaning) / (np.asarray(held.sum(axis=0)).ravel() + 3)
            by_use[: len(columns)] = _standardised(mean)
        scores = self.trust * by_words + (1 - self.trust) * by_encoder + by_use

        taken = [
            stems for word in [*wordings, *known] if (stems := set(stems_of(word, self.meanings.language)))
        ]
        is_about = has_tag | self._holding([name])
        if (
            seeded := self._holding(seeds)
        ).any():  # the seeds stand for a subject, and not only for their words
            nearness = self.directions @ self.directions[seeded].mean(axis=0)
            is_about |= seeded | (nearness >= nearness[seeded].mean() / 2)
        keywords: list[Keyword] = []
        for index in np.argsort(-scores, kind="stable"):
            own = set(stems_of(texts[index], self.meanings.language))
            rows = sources[index]
            is_telling = rows is None or is_about[rows].sum() >= TELLING * (len(rows) + 1)
            if scores[index] > 0 and is_telling and not any(own <= other or own >= other for other in taken):
                taken.append(own)
                keywords.append(Keyword(texts[index], float(scores[index]), sources[index]))
        return keywords[:PROPOSALS]

    def _holding(self, seeds: Sequence[str]) -> Array:
        wanted = [set(stems) for seed in seeds if (stems := stems_of(seed, self.meanings.language))]
        columns = [
            c for c, own in enumerate(self.phrases.stems) if any(each.issubset(own) for each in wanted)
        ]
        return np.asarray(self.phrases.weights[:, columns].getnnz(axis=1) > 0)

    def _candidates(self, meaning: Vectors, target: Vectors) -> Array:
        """Phrases near the seeds by their word vectors, and those typical of the nearest questions."""
        if not self.phrases.texts:
            return np.zeros(0, np.int64)
        count = int(np.clip(NEAREST_SHARE * len(self.directions), FEWEST_NEAREST, MOST_NEAREST))
        typical = self.phrases.typical(np.argsort(-self.directions @ meaning)[:count], CANDIDATES)[0]
        return np.union1d(
            typical, np.argsort(-self.phrase_vectors @ target)[: CANDIDATES * bool(target.any())]
        )


def _standardised(values: Array) -> Array:
    return np.asarray((values - values.mean()) / (values.std() + 1e-6))
