"""A labelled data set as discovery sees it: texts, cached vectors and an encoder for phrases."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.quality import corpus
from tagger.ml import encoders
from tagger.ml.discovery.meanings import Meanings
from tagger.ml.discovery.phrases import Array
from tagger.ml.discovery.topics import Survey, survey
from tagger.ml.encoders.base import Vectors
from tagger.ml.text.cleanup import clean, clean_title

_PHRASES: dict[tuple[str, str], Vectors] = {}


@dataclass(frozen=True)
class Site:
    data: corpus.Corpus
    texts: list[tuple[str, str]]

    def encode(self, phrases: Sequence[str]) -> Vectors:
        name = self.data.encoder
        if missing := [phrase for phrase in dict.fromkeys(phrases) if (name, phrase) not in _PHRASES]:
            _PHRASES.update(
                zip([(name, p) for p in missing], _encoder(name).encode_tags(missing), strict=True)
            )
        return np.array([_PHRASES[name, phrase] for phrase in phrases])

    def survey(
        self, tags: Array, labelled: bool = True, count: int | None = None, method: str = "clusters"
    ) -> Survey:
        """As a site whose vocabulary is the tags with these indexes."""
        data = self.data.with_tags(tags)
        given = sparse.csr_matrix(data.truth & labelled)
        names = [tag.name for tag in data.tags]
        return survey(self.texts, data.questions.vectors, names, given, self.meanings(), count, method)

    def meanings(self) -> Meanings:
        return Meanings(self.encode, self.data.language)


@cache
def load(folder: Path, name: str) -> Site:
    return Site(corpus.load(folder, name), read_texts(folder / name))


def read_texts(folder: Path) -> list[tuple[str, str]]:
    rows = map(json.loads, (folder / "questions.jsonl").read_bytes().splitlines())
    return [(clean_title(row["title"]), clean(row["body"])) for row in rows]


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row), "|")
    print(flush=True)


@cache
def _encoder(name: str) -> encoders.Encoder:
    return encoders.load(encoders.EncoderSpec(name, encoders.MAX_TOKENS))
