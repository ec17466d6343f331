"""Labelled data sets in the scorer's terms, with their vectors cached on disk."""

import argparse
import hashlib
import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse

from tagger.ml import encoders
from tagger.ml.scoring import Labels, Questions, Tag, all_phrases, pack_terms
from tagger.ml.scoring.arrays import Array, rounded
from tagger.ml.text.cleanup import clean

ENGLISH = "ibm-granite/granite-embedding-30m-english"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MAX_TOKENS = 64
HISTORY_SHARE = 0.7
CACHE = Path(tempfile.gettempdir()) / "tagger-quality"

# Translations of one text count as one family when a data set is left out.
FAMILIES = {
    "gjopen": ["gjopen"],
    "polymarket": ["polymarket"],
    "se-robotics": ["se-robotics"],
    "se-cooking": ["se-cooking"],
    "huffpost-3": ["huffpost-3"],
    "sib200": ["sib200-eng", "sib200-zho", "sib200-jpn"],
}
LANGUAGES = {"sib200-zho": "zh", "sib200-jpn": "ja"}


@dataclass(frozen=True)
class Corpus:
    name: str
    encoder: str
    language: str
    tags: list[Tag]
    tag_vectors: dict[str, Array]
    questions: Questions
    truth: Array  # (questions, tags) of booleans

    def __len__(self) -> int:
        return len(self.questions)

    def __getitem__(self, rows: slice | Array) -> "Corpus":
        return replace(self, questions=self.questions[rows], truth=self.truth[rows])

    def with_tags(self, columns: Array) -> "Corpus":
        return replace(self, tags=[self.tags[column] for column in columns], truth=self.truth[:, columns])

    def with_strangers(self, questions: Questions) -> "Corpus":
        """Adds questions to which no tag applies."""
        joined = Questions(
            np.concatenate([self.questions.vectors, questions.vectors]),
            [*self.questions.terms, *questions.terms],
        )
        return replace(self, questions=joined, truth=np.pad(self.truth, ((0, len(questions)), (0, 0))))

    def halves(self) -> tuple["Corpus", "Corpus"]:
        """The site's history, and its new questions."""
        cut = int(HISTORY_SHARE * len(self))
        return self[:cut], self[cut:]

    def labels(self) -> Labels:
        return Labels(sparse.csr_matrix(self.truth, dtype=np.int8), np.full(len(self), len(self.tags)))


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument(
        "data", type=Path, help="a folder of data sets, each with questions.jsonl and tags.jsonl"
    )
    return arguments


@cache
def load(data: Path, name: str, encoder: str | None = None) -> Corpus:
    language = LANGUAGES.get(name, "en")
    encoder = encoder or (ENGLISH if language == "en" else MULTILINGUAL)
    rows, tag_rows = (
        [json.loads(line) for line in (data / name / file).read_bytes().splitlines()]
        for file in ("questions.jsonl", "tags.jsonl")
    )
    tags = [Tag(row["name"].casefold(), row["name"], row["description"]) for row in tag_rows]
    columns = {tag.key: column for column, tag in enumerate(tags)}
    truth = np.zeros((len(rows), len(tags)), bool)
    for marks, row in zip(truth, rows, strict=True):
        marks[[columns[tag.casefold()] for tag in row["tags"]]] = True
    questions = encode_questions([(row["title"], row["body"]) for row in rows], encoder, language)
    return Corpus(name, encoder, language, tags, encode_tags(tags, encoder), questions, truth)


def encode_questions(texts: Sequence[tuple[str, str]], encoder: str, language: str = "en") -> Questions:
    cleaned = [(clean(title), clean(body)) for title, body in texts]
    vectors = _embed([f"{title}\n{body}" for title, body in cleaned], encoder, as_tags=False)
    return Questions(vectors, [pack_terms(title, body, language) for title, body in cleaned])


def encode_tags(tags: Sequence[Tag], encoder: str) -> dict[str, Array]:
    texts = all_phrases(tags)
    return dict(zip(texts, _embed(texts, encoder, as_tags=True), strict=True))


def _embed(texts: list[str], encoder: str, as_tags: bool) -> Array:
    path = (
        CACHE
        / f"{hashlib.sha256(json.dumps([encoder, MAX_TOKENS, as_tags, texts]).encode()).hexdigest()}.npy"
    )
    if not path.exists():
        model = _load_encoder(encoder)
        vectors = model.encode_tags(texts) if as_tags else model.encode_questions(texts).vectors
        CACHE.mkdir(exist_ok=True)
        np.save(path, vectors.astype(np.float16))
    return rounded(np.load(path))


@cache
def _load_encoder(name: str) -> encoders.Encoder:
    return encoders.load(encoders.EncoderSpec(name, MAX_TOKENS))
