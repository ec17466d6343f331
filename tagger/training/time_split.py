"""A site's labelled questions, split by time into a history to learn from and a test."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from more_itertools import chunked
from scipy import sparse

from tagger.batching import QUESTIONS_PER_STEP, Progress, ProgressCounter
from tagger.embeddings.embedder import Embedder
from tagger.embeddings.store import Embedding
from tagger.ledger.questions import question_keys
from tagger.ledger.vocabulary import Vocabulary, get_vocabulary
from tagger.ml import scoring
from tagger.models import ModelVersion, TagProfile
from tagger.sources import Source
from tagger.tagging.predictor import configured_embedder
from tagger.training import dataset, site_encoders
from tagger.training.dataset import Dataset

HISTORY_SHARE = 0.7
FEWEST_LABELLED = 20
MOST_TESTED = 5_000


class CannotEvaluate(Exception):
    """The site has too little to measure against. The message says what it lacks."""


class Place(NamedTuple):
    """Sorts questions oldest first, and those without a time before all others."""

    is_dated: bool
    time: Any
    pk: Any
    id: Any


@dataclass(frozen=True)
class TimeSplit:
    source: Source
    vocabulary: Vocabulary
    embedder: Embedder
    #: Its rows before `cut` are the history, and the rest are the test.
    labelled: Dataset
    cut: int
    #: Only those asked before the first test question.
    unlabelled: list[Embedding]
    embeddings: dict[str, Embedding]
    places: dict[str, Place]

    @cached_property
    def test_keys(self) -> list[str]:
        return self.labelled.keys[self.cut :]

    @cached_property
    def test_labels(self) -> scoring.Labels:
        """A tag that is switched off is never offered, so it can't be missed either."""
        labels = self.labelled.labels[self.cut :]
        is_off = np.array([[tag.mode == TagProfile.Mode.OFF for tag in self.vocabulary.tags]])
        ignored = sparse.csr_matrix(is_off * scoring.IGNORED, dtype=np.int8)[np.zeros(len(labels), int)]
        marks = labels.marks.multiply(~is_off).tocsr() + ignored
        return scoring.Labels(marks, labels.known_tags)


def split_by_time(source: Source, progress: Progress | None = None) -> TimeSplit:
    """Stores the vectors that it has to encode, and notes people's links in the ledger, as training does."""
    dataset.catch_up(source, question_keys(source))
    vocabulary = get_vocabulary(source)
    if all(tag.mode == TagProfile.Mode.OFF for tag in vocabulary.tags):
        raise CannotEvaluate(f"{source.name} has no tags, or all are switched off. Add some first.")
    labelled_keys, sample_keys = dataset.labelled_keys(source), dataset.unlabelled_keys(source)
    places = _places(source, [*labelled_keys, *sample_keys])
    labelled_keys = _oldest_first(labelled_keys, places)
    _require_enough(source, len(labelled_keys))
    test_start = places[labelled_keys[_cut(len(labelled_keys))]]
    sample_keys = [key for key in _oldest_first(sample_keys, places) if places[key] < test_start]

    live = ModelVersion.objects.live(source)
    embedder = site_encoders.refit(source, live) or configured_embedder(source, live, persist=True)
    tick = ProgressCounter(progress, len(labelled_keys) + len(sample_keys))

    embeddings = dict(dataset.read_vectors(source, embedder, labelled_keys, tick))
    labelled = dataset.read_labelled(source, vocabulary, embeddings.items())
    _require_enough(source, len(labelled.keys))
    unlabelled = [embedding for _, embedding in dataset.read_vectors(source, embedder, sample_keys, tick)]
    cut = _cut(len(labelled.keys))
    split = TimeSplit(source, vocabulary, embedder, labelled, cut, unlabelled, embeddings, places)
    if scoring.POSITIVE not in split.test_labels.marks.data:
        raise CannotEvaluate(
            f"People gave no tag to the {len(split.test_keys):,} newest labelled questions of "
            f"{source.name}, so there is nothing to find. Accept or add the right tags as well."
        )
    return split


def _cut(count: int) -> int:
    return max(int(HISTORY_SHARE * count), count - MOST_TESTED)


def _require_enough(source: Source, count: int) -> None:
    if count < FEWEST_LABELLED:
        raise CannotEvaluate(
            f"An evaluation needs {FEWEST_LABELLED} questions that people have tagged or reviewed, and "
            f"{source.name} has {count or 'none'}. Tagging works without them: try `manage.py "
            "tagger_suggest --text ...`, review some questions, and run this again."
        )


def _oldest_first(keys: Iterable[str], places: dict[str, Place]) -> list[str]:
    return sorted(filter(places.__contains__, keys), key=places.__getitem__)


def _places(source: Source, keys: Sequence[str]) -> dict[str, Place]:
    places = {}
    for part in chunked(keys, QUESTIONS_PER_STEP):
        questions = source.questions().filter(pk__in=source.pks(part)).order_by()
        for row in questions.values(*{"pk", source.id_field, source.time_field or "pk"}):
            time = row[source.time_field] if source.time_field else None
            places[str(row["pk"])] = Place(time is not None, time, row["pk"], row[source.id_field])
    return places
