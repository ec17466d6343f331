"""Labelled data sets in the scorer's terms, with their vectors cached on disk."""

import argparse
import csv
import hashlib
import json
import os
import tempfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from tagger.ml import encoders
from tagger.ml.encoders import MAX_TOKENS
from tagger.ml.scoring import Labels, Questions, Tag, all_phrases, pack_terms
from tagger.ml.scoring.arrays import Array, spaced
from tagger.ml.scoring.network import Prior
from tagger.ml.text import cleanup
from tagger.ml.text.questions import find_boilerplate, own_text

HISTORY_SHARE = 0.7
FOLDS = 5
#: The last two are for a tag that was no candidate, and for all tags of a question that was not graded.
RIGHT, MARGINAL, WRONG, UNGRADED, NOT_ASKED = 2, 1, 0, -1, -2
CACHE = Path(tempfile.gettempdir()) / "tagger-quality"
DESCRIPTIONS = Path(__file__).with_name("descriptions")

Item = TypeVar("Item")
Result = TypeVar("Result")


class Listing(NamedTuple):
    #: Sites of one family share texts or a vocabulary.
    family: str
    language: str
    in_suite: bool


@cache
def listings(data: Path) -> dict[str, Listing]:
    with (data / "sites.tsv").open(encoding="utf-8") as lines:
        rows = list(csv.DictReader(lines, delimiter="\t"))
    return {row["name"]: Listing(row["family"], row["language"], row["in_suite"] == "yes") for row in rows}


def suite(data: Path) -> list[str]:
    return [name for name, listing in listings(data).items() if listing.in_suite]


def fold_of(data: Path, name: str) -> int:
    """Each family is in one fold."""
    families = sorted({listing.family for listing in listings(data).values()})
    return families.index(listings(data)[name].family) % FOLDS


def fold_prior_file(fold: int, seed: int = 0) -> Path:
    """Each checkout has its own."""
    return CACHE / f"prior-{zlib.crc32(__file__.encode())}-seed-{seed}-without-fold-{fold}.json"


def prior_without(data: Path, name: str, seed: int = 0) -> Prior:
    return Prior.from_json(json.loads(fold_prior_file(fold_of(data, name), seed).read_text(encoding="utf-8")))


_task: list[Callable[[Any], Any]] = []


def in_parallel(task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """A process for each core, each on one thread. They inherit `task` and its data by forking."""
    _task[:] = [task]
    with threadpool_limits(1), get_context("fork").Pool() as pool:
        return pool.map(_do, items, chunksize=1)


def _do(item: Any) -> Any:
    return _task[0](item)


@dataclass(frozen=True)
class Corpus:
    name: str
    encoder: str
    language: str
    tags: list[Tag]
    tag_vectors: dict[str, Array]
    questions: Questions
    truth: Array  # (questions, tags) of booleans
    readable: Array
    #: (questions, tags): whether a moderator would accept the tag.
    grades: Array

    def __len__(self) -> int:
        return len(self.questions)

    def __getitem__(self, rows: slice | Array) -> "Corpus":
        parts = ("questions", "truth", "readable", "grades")
        return replace(self, **{name: getattr(self, name)[rows] for name in parts})

    @property
    def graded(self) -> Array:
        """The rows of the questions that have grades."""
        return np.flatnonzero(self.grades[:, 0] != NOT_ASKED)

    def tagged(self, count: int) -> Array:
        """The rows of up to `count` questions that have a tag, evenly spaced."""
        rows = np.flatnonzero(self.truth.any(axis=1))
        return rows[spaced(len(rows), count)]

    def with_tags(self, columns: Array) -> "Corpus":
        tags = [self.tags[column] for column in columns]
        return replace(self, tags=tags, truth=self.truth[:, columns], grades=self.grades[:, columns])

    def with_strangers(self, questions: Questions) -> "Corpus":
        """Adds questions to which no tag applies."""
        joined = self.questions + questions
        truth = np.pad(self.truth, ((0, len(questions)), (0, 0)))
        grades = np.pad(self.grades, ((0, len(questions)), (0, 0)), constant_values=WRONG)
        return replace(self, questions=joined, truth=truth, readable=np.ones(len(truth), bool), grades=grades)

    def halves(self) -> tuple["Corpus", "Corpus"]:
        """The site's history, and its new questions."""
        cut = int(HISTORY_SHARE * len(self))
        return self[:cut], self[cut:]

    def labels(self) -> Labels:
        return Labels(sparse.csr_matrix(self.truth, dtype=np.int8), np.full(len(self), len(self.tags)))


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument(
        "data", type=Path, help="a folder with sites.tsv, and each site's questions.jsonl and tags.jsonl"
    )
    return arguments


@cache
def load(data: Path, name: str, encoder: str | None = None) -> Corpus:
    language = listings(data)[name].language
    encoder = encoder or encoders.default_model(language)
    rows, tag_rows = read_lines(data / name / "questions.jsonl"), read_lines(data / name / "tags.jsonl")
    tags = [Tag(row["name"].casefold(), row["name"], row["description"]) for row in tag_rows]
    columns = {tag.key: column for column, tag in enumerate(tags)}
    truth = np.zeros((len(rows), len(tags)), bool)
    for marks, row in zip(truth, rows, strict=True):
        marks[[columns[tag.casefold()] for tag in row["tags"]]] = True
    questions, readable = encode_questions([(row["title"], row["body"]) for row in rows], encoder, language)
    vectors, grades = encode_tags(tags, encoder, language), _grades(data / name, rows, columns, truth)
    return Corpus(name, encoder, language, tags, vectors, questions, truth, readable, grades)


def read_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _grades(folder: Path, rows: list[Any], columns: dict[str, int], truth: Array) -> Array:
    """On a graded question, a tag that people gave is right unless its grade says otherwise."""
    grades, places = np.full(truth.shape, NOT_ASKED, np.int8), {row["id"]: i for i, row in enumerate(rows)}
    for row in read_lines(path) if (path := folder / "verdicts.jsonl").exists() else ():
        own = grades[places[row["id"]]]
        own[:] = np.where(truth[places[row["id"]]], RIGHT, UNGRADED)
        own[[columns[name.casefold()] for name in row["grades"]]] = list(row["grades"].values())
    return grades


def described(site: Corpus) -> Corpus:
    """With the model-written descriptions and keywords, where it has some: a line a tag, in their order."""
    path, tags = DESCRIPTIONS / f"{site.name}.tsv", site.tags
    if path.exists():
        lines = (line.split("\t") for line in path.read_text(encoding="utf-8").splitlines())
        pairs = zip(tags, lines, strict=True)
        tags = [
            replace(tag, description=text, keywords=tuple(words.split("|"))) for tag, (text, words) in pairs
        ]
        return replace(
            site, tags=tags, tag_vectors=site.tag_vectors | encode_tags(tags, site.encoder, site.language)
        )
    return site


def encode_questions(
    texts: Sequence[tuple[str, str]], encoder: str, language: str = "en"
) -> tuple[Questions, Array]:
    """With whether each is readable. Boilerplate is that of the history."""
    boilerplate = find_boilerplate(texts[: int(HISTORY_SHARE * len(texts))], language)
    own = [own_text(title, body, language, boilerplate) for title, body in texts]
    rows = _embed([text.joined for text in own], encoder, language)
    return Questions(rows[:, :-1], [pack_terms(t.title, t.body, language) for t in own]), rows[:, -1] > 0


def encode_tags(tags: Sequence[Tag], encoder: str, language: str = "en") -> dict[str, Array]:
    texts = all_phrases(tags)
    return dict(zip(texts, _embed(texts, encoder, language, as_tags=True), strict=True))


def _embed(texts: list[str], model: str, language: str, *, as_tags: bool = False) -> Array:
    """Questions get a last column, which is 1 where they are readable."""
    folder = CACHE / str(zlib.crc32(repr([model, MAX_TOKENS, cleanup.VERSION, as_tags or language]).encode()))
    folder.mkdir(parents=True, exist_ok=True)
    known = _cached(folder)
    if missing := [text for text in dict.fromkeys(texts) if digest_of(text) not in known]:
        encoder = _load_encoder(model, language)
        rows = encoder.encode_tags(missing) if as_tags else np.column_stack(encoder.encode_questions(missing))
        digests, rows = list(map(digest_of, missing)), rows.astype(np.float16)
        np.savez(folder / f"{digests[0]}.partial.npz", digests=digests, rows=rows)
        (folder / f"{digests[0]}.partial.npz").rename(folder / f"{digests[0]}.done.npz")
        known.update(zip(digests, rows, strict=True))
    return np.array([known[digest_of(text)] for text in texts], np.float32)


def digest_of(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:7])


@cache
def _cached(folder: Path) -> dict[int, Array]:
    files = map(np.load, folder.glob("*.done.npz"))
    return {
        key: row for file in files for key, row in zip(file["digests"].tolist(), file["rows"], strict=True)
    }


@lru_cache(maxsize=1)
def _load_encoder(name: str, language: str) -> encoders.Encoder:
    return encoders.load(encoders.EncoderSpec(name, MAX_TOKENS, None, language), threads=os.cpu_count() or 1)
