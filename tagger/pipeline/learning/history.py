"""A site's labelled questions, split by time into a history to learn from and a test."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tagger import scoring
from tagger.models import TagProfile
from tagger.models.store import Reading
from tagger.pipeline.catalog import Catalog, get_catalog
from tagger.pipeline.encoding.embedding import Embedder
from tagger.pipeline.engine import configured_embedder
from tagger.pipeline.items import question_keys
from tagger.pipeline.learning import examples, site_encoders
from tagger.pipeline.learning.examples import QUESTIONS_PER_STEP, Examples
from tagger.pipeline.learning.training import Progress
from tagger.pipeline.learning.versions import live_version
from tagger.pipeline.slices import slices
from tagger.sources import Source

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
class History:
    source: Source
    catalog: Catalog
    embedder: Embedder
    #: Its rows before `cut` are the history, and the rest are the test.
    labelled: Examples
    cut: int
    #: Only those asked before the first test question.
    unlabelled: list[Reading]
    readings: dict[str, Reading]
    places: dict[str, Place]

    @cached_property
    def test_keys(self) -> list[str]:
        return self.labelled.keys[self.cut :]

    @cached_property
    def test_labels(self) -> scoring.Labels:
        """A tag that is switched off is never offered, so it can't be missed either."""
        labels = self.labelled.labels[self.cut :]
        is_off = np.array([[tag.mode == TagProfile.Mode.OFF for tag in self.catalog.tags]])
        ignored = sparse.csr_matrix(is_off * scoring.IGNORED, dtype=np.int8)[np.zeros(len(labels), int)]
        marks = labels.marks.multiply(~is_off).tocsr() + ignored
        return scoring.Labels(marks, labels.known_tags)


def read_history(source: Source, progress: Progress | None = None) -> History:
    """Stores the vectors that it has to encode, and notes people's links in the ledger, as training does."""
    examples.catch_up(source, question_keys(source))
    catalog = get_catalog(source)
    if all(tag.mode == TagProfile.Mode.OFF for tag in catalog.tags):
        raise CannotEvaluate(f"{source.name} has no tags, or all are switched off. Add some first.")
    labelled_keys, sample_keys = examples.labelled_keys(source), examples.unlabelled_keys(source)
    places = _places(source, [*labelled_keys, *sample_keys])
    labelled_keys = _oldest_first(labelled_keys, places)
    _require_enough(source, len(labelled_keys))
    test_start = places[labelled_keys[_cut(len(labelled_keys))]]
    sample_keys = [key for key in _oldest_first(sample_keys, places) if places[key] < test_start]

    live = live_version(source)
    embedder = site_encoders.refit(source, live) or configured_embedder(source, live, keep=True)
    total, done = len(labelled_keys) + len(sample_keys), 0

    def tick(count: int) -> None:
        nonlocal done
        done += count
        if progress:
            progress(done, total)

    readings = dict(examples.read_vectors(source, embedder, labelled_keys, tick))
    labelled = examples.read_labelled(source, catalog, readings.items())
    _require_enough(source, len(labelled.keys))
    unlabelled = [reading for _, reading in examples.read_vectors(source, embedder, sample_keys, tick)]
    cut = _cut(len(labelled.keys))
    history = History(source, catalog, embedder, labelled, cut, unlabelled, readings, places)
    if scoring.POSITIVE not in history.test_labels.marks.data:
        raise CannotEvaluate(
            f"People gave no tag to the {len(history.test_keys):,} newest labelled questions of "
            f"{source.name}, so there is nothing to find. Accept or add the right tags as well."
        )
    return history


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
    for part in slices(keys, QUESTIONS_PER_STEP):
        questions = source.questions().filter(pk__in=source.pks(part)).order_by()
        for row in questions.values(*{"pk", source.id_field, source.time_field or "pk"}):
            time = row[source.time_field] if source.time_field else None
            places[str(row["pk"])] = Place(time is not None, time, row["pk"], row[source.id_field])
    return places
