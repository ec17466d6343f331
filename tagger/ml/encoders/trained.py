"""Encoders that are fitted on a site's own questions, and kept as plain arrays."""

from __future__ import annotations

import hashlib
import threading
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tagger.ml.encoders.base import Encoded, Encoder, Vectors, unit
from tagger.ml.encoders.wordvectors import VERSION, content_stems, epochs_for, is_readable

Arrays = Mapping[str, NDArray[Any]]

MAX_QUESTIONS, MAX_WORDS = 20_000, 30_000
# From this many questions on, a word that only one of them has is left out.
_LARGE_SITE = 500


class TrainedEncoder(Encoder):
    """One that was fitted on nothing knows no words, so it finds every text unreadable."""

    calibrated = False
    name: str
    dimensions: int

    def __init__(self, arrays: Arrays, language: str, owner: str = "") -> None:
        """Two owners that fit on the same texts get different identities, to replace in their own time."""
        self.arrays, self.language = arrays, language
        digest = hashlib.sha1(b"".join(arrays[name].tobytes() for name in sorted(arrays)))
        self.revision = digest.hexdigest()
        self.identity = f"{owner or self.name}@{self.revision} words={VERSION}"
        #: How many it was fitted on.
        self.questions = int(arrays["questions"])
        self._rows = {word: row for row, word in enumerate(arrays["words"].tobytes().decode().split())}
        self._weights = arrays["weights"].astype(np.float32)

    @classmethod
    def fit(cls, texts: Sequence[str], language: str, owner: str = "") -> Self:
        documents = [content_stems(text, language) for text in texts]
        uses = Counter(word for document in documents for word in dict.fromkeys(document))
        least = 2 if len(texts) >= _LARGE_SITE else 1
        counts = {word: count for word, count in uses.most_common(MAX_WORDS) if count >= least}
        documents = [[word for word in document if word in counts] for document in documents]
        weights = cls._learn(documents, counts) if counts else np.zeros((0, cls.dimensions))
        arrays = {
            "questions": np.array(len(texts)),
            "words": np.frombuffer(" ".join(counts).encode(), np.uint8),
            "counts": np.array(list(counts.values()), np.int32),
            "weights": weights.astype(np.float16),
        }
        return cls(arrays, language, owner)

    def encode_questions(self, texts: Sequence[str]) -> Encoded:
        vectors, readable = np.zeros((len(texts), self.dimensions), np.float32), np.zeros(len(texts), bool)
        for index, text in enumerate(texts):
            stems = content_stems(text, self.language)
            if known := [word for word in stems if word in self._rows]:
                vectors[index] = self._infer(known)
            readable[index] = is_readable(len(known), len(stems))
        return Encoded(unit(vectors), readable)

    def encode_tags(self, texts: Sequence[str]) -> Vectors:
        return self.encode_questions(texts).vectors

    @classmethod
    @abstractmethod
    def _learn(cls, documents: list[list[str]], counts: dict[str, int]) -> NDArray[Any]:
        """A row of weights for each word of `counts`, which tells how many documents have it."""

    @abstractmethod
    def _infer(self, words: list[str]) -> NDArray[Any]:
        """Depends on the words and the arrays alone."""


class LsiEncoder(TrainedEncoder):
    """TF-IDF, projected on its leading singular vectors."""

    name, dimensions = "lsi", 200

    @classmethod
    def _learn(cls, documents: list[list[str]], counts: dict[str, int]) -> NDArray[Any]:
        from gensim import matutils
        from gensim.models import LsiModel

        rows = {word: row for row, word in enumerate(counts)}
        rarity = np.log(1 + len(documents) / np.array(list(counts.values())))
        corpus = [
            matutils.unitvec(
                [(rows[w], (1 + np.log(n)) * rarity[rows[w]]) for w, n in Counter(words).items()]
            )
            for words in documents
        ]
        rank = min(cls.dimensions, len(documents), len(counts))
        model = LsiModel(corpus, rank, dict(enumerate(counts)), chunksize=MAX_QUESTIONS, random_seed=0)
        axes = model.get_topics().T
        return np.pad(axes * rarity[:, None], ((0, 0), (0, cls.dimensions - axes.shape[1])))

    def _infer(self, words: list[str]) -> NDArray[Any]:
        counts = Counter(map(self._rows.__getitem__, words))
        return np.asarray((1 + np.log(list(counts.values()))) @ self._weights[list(counts)])


class Doc2VecEncoder(TrainedEncoder):
    """Paragraph vectors (PV-DBOW). A text's vector is the one that best predicts its words."""

    name, dimensions = "doc2vec", 100
    _PASSES, _RATE = 20, 0.05

    def __init__(self, arrays: Arrays, language: str, owner: str = "") -> None:
        super().__init__(arrays, language, owner)
        self._lock = threading.Lock()
        if self._rows:
            self._model = self._untrained()
            self._model.build_vocab_from_freq(dict(zip(self._rows, arrays["counts"].tolist(), strict=True)))
            self._model.syn1neg = self._weights

    @classmethod
    def _untrained(cls) -> Any:
        from gensim.models import Doc2Vec

        options = {"min_count": 1, "sample": 0, "sorted_vocab": 0, "workers": 1}
        return Doc2Vec(dm=0, vector_size=cls.dimensions, alpha=cls._RATE, **options)

    @classmethod
    def _learn(cls, documents: list[list[str]], counts: dict[str, int]) -> NDArray[Any]:
        from gensim.models.doc2vec import TaggedDocument

        tagged = [TaggedDocument(words, [index]) for index, words in enumerate(documents)]
        model = cls._untrained()
        model.build_vocab(tagged)
        model.train(tagged, total_examples=len(tagged), epochs=2 * epochs_for(sum(map(len, documents))))
        return np.asarray(model.syn1neg[[model.wv.get_index(word) for word in counts]])

    def _infer(self, words: list[str]) -> NDArray[Any]:
        from gensim.models.doc2vec_inner import train_document_dbow

        # gensim's own inference starts from Python's salted hash and a shared generator, so it never repeats.
        vector, unlocked = np.zeros((1, self.dimensions), np.float32), np.ones(1, np.float32)
        frozen = {"learn_words": False, "learn_hidden": False, "doctags_lockf": unlocked}
        with self._lock:
            self._model.random.seed(0)
            for rate in np.linspace(self._RATE, 0.001, self._PASSES):
                train_document_dbow(self._model, words, [0], rate, doctag_vectors=vector, **frozen)
        return vector.ravel()


TRAINED: dict[str, type[TrainedEncoder]] = {kind.name: kind for kind in (LsiEncoder, Doc2VecEncoder)}
