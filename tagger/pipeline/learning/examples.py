"""What a model learns from: people's labels, and a sample of the unlabelled questions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from django.db.models import Exists, F, Func, IntegerField, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast
from scipy import sparse

from tagger import scoring
from tagger.models import Assignment, Item
from tagger.models.sql import array, execute
from tagger.models.store import Reading
from tagger.pipeline.catalog import Catalog
from tagger.pipeline.encoding.embedding import Embedder, Tick, as_questions
from tagger.pipeline.items import add_missing, get_state, items_of
from tagger.pipeline.ledger import Ledger, note_links
from tagger.pipeline.queue.outbox import entries_of
from tagger.pipeline.rules import ACCEPTED, APPLIED, CONFLICT, GIVEN, PEOPLES, REJECTED, Sheet
from tagger.pipeline.slices import slices
from tagger.sources import Source, read_texts

QUESTIONS_PER_STEP = 500


@dataclass(frozen=True)
class Examples:
    """Labelled questions, oldest first. The labels' columns are the catalog's tags."""

    keys: list[str]
    questions: scoring.Questions
    labels: scoring.Labels
    #: When a person last decided anything about each.
    labelled_at: list[datetime]


def catch_up(source: Source, keys: Iterable[str] | None = None) -> None:
    """Bring the ledger in line with the links of `keys`, or else of the questions that may have changed."""
    get_state(source)
    add_missing(source)
    if keys is None:
        queued = entries_of(source).values("key")
        keys = items_of(source).filter(Q(seen=False) | Q(key__in=queued)).values_list("key", flat=True)
    for part in slices(keys, QUESTIONS_PER_STEP):
        note_links(source, part)


def read_vectors(
    source: Source, embedder: Embedder, keys: Iterable[str], tick: Tick | None = None
) -> Iterator[tuple[str, Reading]]:
    """Each question that has words, encoded if need be. `tick` hears of every key."""
    for part in slices(keys, QUESTIONS_PER_STEP):
        texts = read_texts(source, part).found
        readings = dict(zip(texts, embedder.read(list(texts.values())), strict=True))
        _note_digests(source, {key: text.digest for key, text in texts.items()})
        yield from ((key, readings[key]) for key in part if key in readings and readings[key].vector)
        if tick:
            tick(len(part))


def labelled_keys(source: Source) -> list[str]:
    """The newest that fit in a training, oldest first."""
    labelled = _labelled(source, True).filter(key=Cast(OuterRef("pk"), TextField()))
    order = [F(field).desc(nulls_last=True) for field in filter(None, [source.time_field, "pk"])]
    newest = source.questions().filter(Exists(labelled)).order_by(*order)[: scoring.MAX_LABELLED]
    return [str(pk) for pk in newest.values_list("pk", flat=True)][::-1]


def unlabelled_keys(source: Source) -> list[str]:
    """A sample that stays mostly the same from one training to the next, so its vectors are stored."""
    shuffled = _labelled(source, False).order_by(
        Func(F("key"), function="hashtext", output_field=IntegerField())
    )
    return list(shuffled.values_list("key", flat=True)[: scoring.MAX_UNLABELLED])


def read_unlabelled(readings: Iterable[tuple[str, Reading]]) -> scoring.Questions:
    return as_questions([reading for _, reading in readings if reading.readable])


def read_labelled(source: Source, catalog: Catalog, readings: Iterable[tuple[str, Reading]]) -> Examples:
    columns = {tag.id: column for column, tag in enumerate(catalog.tags)}
    keys: list[str] = []
    kept, times, complete_through = [], [], []
    marks = defaultdict(list)
    for part in slices(readings, QUESTIONS_PER_STEP):
        sheets = Ledger(source, [key for key, _ in part], lock=False).sheets
        for key, reading in part:
            sheet = sheets[key]
            decided = [e.decided_at for e in sheet.entries.values() if e.state in PEOPLES and e.decided_at]
            if not decided:
                continue
            for tag, mark in _marks(sheet):
                if tag in columns:
                    marks[mark].append((len(keys), columns[tag]))
            keys.append(key)
            kept.append(reading)
            times.append(max(decided))
            complete_through.append(sheet.complete_through or 0)
    cells = np.array([(mark, *cell) for mark, cells in marks.items() for cell in cells], dtype=int).reshape(
        -1, 3
    )
    matrix = sparse.csr_matrix((cells[:, 0], (cells[:, 1], cells[:, 2])), (len(keys), len(columns)), np.int8)
    known = np.searchsorted(list(columns), complete_through, side="right")
    return Examples(keys, as_questions(kept), scoring.Labels(matrix, known), times)


def _marks(sheet: Sheet) -> Iterator[tuple[int, int]]:
    for tag, entry in sheet.entries.items():
        if entry.state == REJECTED:
            yield tag, scoring.NEGATIVE
        elif entry.state in (GIVEN, ACCEPTED):
            yield tag, scoring.POSITIVE
        elif (
            entry.lost
            or entry.merged
            or entry.state == CONFLICT
            or (sheet.left_to_tagger and (entry.state == APPLIED or entry.withdrawn))
        ):
            yield tag, scoring.IGNORED


def _labelled(source: Source, wanted: bool) -> QuerySet[Item]:
    decided = Exists(Assignment.objects.filter(item=OuterRef("pk"), state__in=PEOPLES))
    return items_of(source).filter(decided if wanted else ~decided)


def _note_digests(source: Source, digests: dict[str, int]) -> None:
    """An item's digest is what ties a stored vector to its question."""
    execute(
        source.db,
        """WITH unread AS (
            SELECT id, new.digest FROM tagger_item
            JOIN unnest(%s::text[], %s::bigint[]) AS new (key, digest) USING (key)
            WHERE source = %s AND tagger_item.digest IS NULL FOR UPDATE OF tagger_item SKIP LOCKED)
        UPDATE tagger_item SET digest = unread.digest FROM unread WHERE tagger_item.id = unread.id""",
        [list(digests), array(digests.values()), source.name],
    )
