"""What discovery reads of a site: stored vectors, a sample's text, people's tags and dates."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from typing import NamedTuple

import numpy as np
from django.db.models import F, Q
from more_itertools import chunked
from scipy import sparse

from tagger.batching import QUESTIONS_PER_STEP, Progress, ProgressCounter
from tagger.embeddings import store
from tagger.embeddings.embedder import Embedder
from tagger.embeddings.loading import configured_encoder
from tagger.ledger.questions import question_keys
from tagger.ledger.rules import APPLIED, HUMAN_STATES, LINKED
from tagger.ledger.vocabulary import Vocabulary, get_vocabulary
from tagger.ml.discovery.meanings import Meanings
from tagger.ml.discovery.phrases import Array
from tagger.ml.encoders.base import Vectors
from tagger.ml.encoders.trained import TRAINED
from tagger.ml.text.cleanup import clean, clean_title
from tagger.models import Assignment, ModelVersion
from tagger.sources import Source, read_texts
from tagger.tagging.predictor import serving_embedder
from tagger.training import dataset, schedule, trainer

BODY_CHARACTERS = 1_000
WITNESSES = 20
RECENT_QUESTIONS = 20_000


class Sample(NamedTuple):
    keys: list[str]
    #: Cleaned titles, and the start of each body.
    texts: list[tuple[str, str]]
    vectors: Vectors

    def witnesses(self, rows: Array) -> list[str]:
        return [self.keys[row] for row in rows[:WITNESSES]]


class Corpus:
    """Vectors that the store lacks are encoded and stored."""

    def __init__(self, source: Source, progress: Progress | None = None) -> None:
        self.source, self.tick = source, ProgressCounter(progress)
        if configured_encoder(source).kind in TRAINED and schedule.training_due(source):
            trainer.train(source)
        dataset.catch_up(source)
        self.vocabulary: Vocabulary = get_vocabulary(source)
        self.embedder: Embedder = serving_embedder(source, ModelVersion.objects.live(source), persist=True)
        self.meanings = Meanings(self.embedder.encoder.encode_tags, self.embedder.language)

    def shuffled_keys(self) -> list[str]:
        """In the same order every time, so that a sample's vectors are stored from the last."""
        return sorted(question_keys(self.source), key=lambda key: zlib.crc32(key.encode()))

    def vectors(self, keys: Sequence[str]) -> Iterator[tuple[list[str], Vectors]]:
        """A step at a time, without the questions that have no words."""
        embeddings = dataset.read_vectors(self.source, self.embedder, keys, self.tick)
        for part in chunked(embeddings, QUESTIONS_PER_STEP):
            yield [key for key, _ in part], store.unpack([embedding.vector for _, embedding in part])

    def sample(self, keys: Sequence[str]) -> Sample:
        kept, texts, vectors = [], [], []
        for part, block in self.vectors(keys):
            found = read_texts(self.source, part).found
            for key, vector in zip(part, block, strict=True):
                if text := found.get(key):
                    kept.append(key)
                    texts.append((clean_title(text.title), clean(text.body, BODY_CHARACTERS)))
                    vectors.append(vector)
        return Sample(kept, texts, np.array(vectors, np.float32))


def given_tags(source: Source, vocabulary: Vocabulary, keys: Sequence[str]) -> sparse.csr_matrix:
    """Questions by the vocabulary's tags, with ones for people's tags and those of their merges."""
    rows = {key: row for row, key in enumerate(keys)}
    columns = {tag.id: column for column, tag in enumerate(vocabulary.tags)}
    assignments = Assignment.objects.using(source.db).filter(
        Q(state__in=HUMAN_STATES & LINKED) | Q(state=APPLIED, merged=True), question__source=source.name
    )
    matrix = sparse.lil_matrix((len(rows), len(columns)), dtype=np.float32)
    for part in chunked(keys, QUESTIONS_PER_STEP):
        for key, tag in assignments.filter(question__key__in=part).values_list("question__key", "tag"):
            if tag in columns:
                matrix[rows[key], columns[tag]] = 1
    return matrix.tocsr()


def asked_dates(source: Source) -> dict[str, date]:
    """The day on which each question was asked, where that is known."""
    if not source.time_field:
        return {}
    rows = source.questions().order_by().values_list("pk", source.time_field)
    return {str(pk): when.date() if isinstance(when, datetime) else when for pk, when in rows if when}


def recent_texts(source: Source) -> dict[str, tuple[str, str]]:
    """By key, the newest questions' cleaned titles and the start of their bodies, oldest first."""
    order = [F(field).desc(nulls_last=True) for field in filter(None, [source.time_field, "pk"])]
    newest = source.questions().order_by(*order).values_list("pk", flat=True)[:RECENT_QUESTIONS]
    texts: dict[str, tuple[str, str]] = {}
    for part in chunked(map(str, reversed(list(newest))), QUESTIONS_PER_STEP):
        found = read_texts(source, part).found
        texts |= {
            k: (clean_title(found[k].title), clean(found[k].body, BODY_CHARACTERS))
            for k in part
            if k in found
        }
    return texts
