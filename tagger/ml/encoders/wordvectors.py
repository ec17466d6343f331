"""Word vectors, from a file or trained on a site, and the encoder that averages them."""

from __future__ import annotations

import hashlib
import struct
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from tagger.ml import extras
from tagger.ml.encoders.base import Encoded, Encoder, EncoderError, Vectors, unit
from tagger.ml.text.stopwords import is_content
from tagger.ml.text.words import split, stem

# Raise it when `content_words`, the stop words or the averaging change, and stored vectors are replaced.
VERSION = 1
#: Files list their words by frequency. The rest are mostly misspellings, and take gigabytes.
MAX_FILE_WORDS = 200_000
MAX_TEXT_WORDS = 100
MIN_KNOWN_SHARE = 0.3
_FASTTEXT_MAGIC = struct.pack("<i", 793712314)


def content_words(text: str, language: str) -> list[str]:
    return [word for word in split(text[: MAX_TEXT_WORDS * 20]) if is_content(word, language)][
        :MAX_TEXT_WORDS
    ]


def content_stems(text: str, language: str) -> list[str]:
    return [stem(word, language) for word in content_words(text, language)]


def is_readable(known: int, total: int) -> bool:
    return known > 0 and known >= MIN_KNOWN_SHARE * total


@dataclass(frozen=True)
class WordVectors:
    rows: dict[str, int]
    #: Unit vectors, without the direction that all words share.
    vectors: Vectors
    #: A text's words, in the form that `rows` has them.
    tokenize: Callable[[str], list[str]]

    @classmethod
    def of(cls, keyed: Any, tokenize: Callable[[str], list[str]]) -> WordVectors:
        vectors = unit(keyed.vectors[:MAX_FILE_WORDS])
        rows = {word: row for row, word in enumerate(keyed.index_to_key[:MAX_FILE_WORDS])}
        return cls(rows, unit(vectors - vectors.sum(axis=0) / (len(vectors) + 10)), tokenize)

    def average(self, texts: Sequence[str]) -> Encoded:
        """Zeros for a text with no known word."""
        sums = np.zeros((len(texts), self.vectors.shape[1]), np.float32)
        readable = np.zeros(len(texts), bool)
        for index, text in enumerate(texts):
            found = [self.rows.get(word.lower(), self.rows.get(word)) for word in self.tokenize(text)]
            rows = np.array([row for row in found if row is not None], np.int64)
            # A word's rank stands in for its rarity, and the opening words, the title, count most.
            weights = np.log(rows + 10) / (1 + np.arange(len(rows)) / 15)
            sums[index] = weights @ self.vectors[rows]
            readable[index] = is_readable(len(rows), len(found))
        return Encoded(unit(sums), readable)

    def nearest(self, target: Vectors, count: int) -> list[str]:
        names = {row: word for word, row in self.rows.items()}
        best = [names[row].replace("_", " ") for row in np.argsort(-self.vectors @ target)[:count].tolist()]
        return [word for word in best if len(word) <= 40 and word.isprintable() and self.tokenize(word)]


class WordVectorEncoder(Encoder):
    calibrated = False

    def __init__(self, path: str | Path, language: str) -> None:
        self._words = read_word_vectors(path, language)
        digest = hashlib.sha1(np.ascontiguousarray(self._words.vectors.round(2)[::50]).tobytes())
        digest.update(" ".join(self._words.rows).encode(errors="replace"))
        self.identity = f"word-vectors@{digest.hexdigest()} words={VERSION}"

    def encode_questions(self, texts: Sequence[str]) -> Encoded:
        return self._words.average(texts)

    def encode_tags(self, texts: Sequence[str]) -> Vectors:
        return self._words.average(texts).vectors


def read_word_vectors(path: str | Path, language: str) -> WordVectors:
    """A word2vec, GloVe or fastText file, as text or binary, which may be compressed. Never a pickle."""
    file = Path(path)
    if not extras.is_installed("gensim"):
        raise EncoderError(f"Reading word vectors needs gensim. {extras.how_to_install('gensim')}")
    if not file.is_file():
        raise EncoderError(f"The word vectors' file {path} does not exist.")
    return _read(file.resolve(), file.stat().st_mtime_ns, language)


@lru_cache(maxsize=1)
def _read(file: Path, modified: int, language: str) -> WordVectors:
    from gensim import utils
    from gensim.models import KeyedVectors
    from gensim.models.fasttext import load_facebook_vectors

    try:
        with utils.open(str(file), "rb") as stream:
            head = stream.readline(100_000)
        if head.startswith(_FASTTEXT_MAGIC):
            keyed = load_facebook_vectors(str(file))
        else:
            fields = head.split()
            keyed = KeyedVectors.load_word2vec_format(
                str(file),
                binary=".bin" in file.suffixes,
                no_header=not (len(fields) == 2 and fields[0].isdigit()),
                limit=MAX_FILE_WORDS,
                unicode_errors="replace",
            )
        if not keyed.vectors.size or not np.isfinite(keyed.vectors).all():
            raise ValueError("it holds no usable numbers")
    except Exception as error:  # gensim's readers fail in many ways
        raise EncoderError(f"{file} is not a word2vec, GloVe or fastText file: {str(error)[:200]}") from error
    # A word that is listed twice leaves an empty place.
    size = len(keyed.key_to_index)
    keyed.vectors, keyed.index_to_key = keyed.vectors[:size], keyed.index_to_key[:size]
    return WordVectors.of(keyed, partial(content_words, language=language))


def train_word_vectors(texts: Sequence[str], language: str) -> tuple[WordVectors, int]:
    """Skip-gram vectors of stems, and the number of words that they were trained on."""
    from gensim.models import Word2Vec

    tokenize = partial(content_stems, language=language)
    sentences = list(map(tokenize, texts))
    size = sum(map(len, sentences))
    model = Word2Vec(vector_size=64, sg=1, window=8, min_count=2, workers=1, seed=0)
    model.build_vocab(sentences)
    if len(model.wv):
        model.train(sentences, total_examples=len(sentences), epochs=epochs_for(size))
    return WordVectors.of(model.wv, tokenize), size


def word_vectors_by_use(texts: Sequence[str], vectors: Vectors, language: str) -> WordVectors:
    """Without gensim: each stem lies where the texts that hold it do."""
    tokenize = partial(content_stems, language=language)
    holders = defaultdict(list)
    for row, text in enumerate(texts):
        for word in dict.fromkeys(tokenize(text)):
            holders[word].append(row)
    words = sorted((word for word, rows in holders.items() if len(rows) > 1), key=lambda w: -len(holders[w]))
    sums = np.array([vectors[holders[word]].sum(axis=0) for word in words]).reshape(
        len(words), vectors.shape[1]
    )
    return WordVectors({word: row for row, word in enumerate(words)}, unit(sums), tokenize)


def epochs_for(words: int) -> int:
    """A small site needs many passes, and a large one can't afford them."""
    return int(np.clip(1_500_000 // max(words, 1), 3, 30))
