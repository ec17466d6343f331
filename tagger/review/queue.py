"""The review queue: what teaches most, varied, with spot checks and the audit's doubts mixed in."""

from __future__ import annotations

import math
import random
from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from tagger.embeddings.search import serving_encoder_id
from tagger.ledger.ledger import Pair
from tagger.ledger.people import name_of
from tagger.ledger.rules import CONFLICT
from tagger.ledger.visibility import Viewer
from tagger.ml.structure import GUESS
from tagger.models import Assignment, Reservation
from tagger.review.cards import Card, cards_of
from tagger.review.filters import DOUBTED, SPOT_CHECK, Filter
from tagger.sources.texts import digest_of
from tagger.sql import lock_name

BATCH = 20
#: How many questions a batch is picked from.
POOL = 600
#: Spot checks, and again doubts, for each question with suggestions.
MIXED_IN = 0.1
RESERVED_FOR = timedelta(minutes=10)


def next_cards(
    viewer: Viewer, wanted: Filter, skip: Collection[str] = (), *, reserve: bool = False
) -> list[Card]:
    """The next batch, without the questions in `skip`. An empty one means that the queue is clear.

    With `reserve`, other moderators don't get these questions for a while.
    """
    db, user, now = viewer.source.db, name_of(viewer.user), timezone.now()
    with transaction.atomic(using=db):
        lock_name(db, f"review {viewer.source.name}")
        keys, asked = _pick(viewer, wanted, [*skip, *_taken(viewer)] if reserve else skip)
        if reserve:
            records = viewer.records().filter(key__in=keys).values_list("pk", flat=True)
            Reservation.objects.using(db).bulk_create(
                [Reservation(question_id=record, user=user, until=now + RESERVED_FOR) for record in records],
                update_conflicts=True,
                unique_fields=["question"],
                update_fields=["user", "until"],
            )
    return cards_of(viewer, keys, asked)


def is_with_others(viewer: Viewer, wanted: Filter, skip: Collection[str]) -> bool:
    """Whether questions still wait in other moderators' batches."""
    return bool(_taken(viewer) and _pick(viewer, wanted, skip)[0])


def _taken(viewer: Viewer) -> list[str]:
    held = Reservation.objects.using(viewer.source.db).filter(
        question__source=viewer.source.name, until__gt=timezone.now()
    )
    return list(held.exclude(user=name_of(viewer.user)).values_list("question__key", flat=True))


def _pick(viewer: Viewer, wanted: Filter, skip: Collection[str]) -> tuple[list[str], dict[Pair, str]]:
    """Questions in order, and what is asked about each of their tags that waits."""
    if wanted.state in (DOUBTED, SPOT_CHECK):
        drawn = (_doubts if wanted.state == DOUBTED else _spot_checks)(viewer, wanted, skip, BATCH)
        return [key for key, _tag in drawn], drawn
    keys, drawn = _most_instructive(viewer, wanted, skip), {}
    if wanted == Filter(tag=wanted.tag):
        share, taken = math.ceil(MIXED_IN * len(keys)), [*skip, *keys]
        drawn = _spot_checks(viewer, Filter(SPOT_CHECK, wanted.tag), taken, share)
        drawn |= _doubts(viewer, wanted, taken, share)
        for key, _tag in drawn:
            keys.insert(random.randint(1, len(keys)), key)
        for state, count in ((GUESS, BATCH // 2 if keys else BATCH), (CONFLICT, BATCH)):
            urgent = Filter(state, wanted.tag).assignments(viewer).exclude(question__key__in=skip)
            first = dict.fromkeys(urgent.values_list("question__key", "tag")[:count], state)
            keys, drawn = [*(key for key, _tag in first), *keys], drawn | first
    pairs = wanted.assignments(viewer).filter(question__source=viewer.source.name, question__key__in=keys)
    return keys, dict.fromkeys(pairs.values_list("question__key", "tag"), wanted.state) | drawn


def waiting(viewer: Viewer, wanted: Filter) -> int:
    return (wanted.findings(viewer) if wanted.state == DOUBTED else wanted.assignments(viewer)).count()


def _most_instructive(viewer: Viewer, wanted: Filter, skip: Collection[str]) -> list[str]:
    assignments = Assignment.objects.filter(wanted.condition, question=OuterRef("pk"))
    records = (
        viewer.records().exclude(key__in=skip).filter(Exists(assignments.exclude(tag__in=viewer.former_tags)))
    )
    rows = records.values_list("key", "digest", "priority")
    # Digests are in no order, so this is a fair sample. The most uncertain questions alone would teach less.
    pool = list(rows.filter(priority__gt=0).order_by("digest")[:POOL])
    keys = _varied(viewer, pool) if pool else []
    if len(keys) < BATCH:
        keys += records.filter(priority__lte=0).values_list("key", flat=True)[: BATCH - len(keys)]
    return keys


def _varied(viewer: Viewer, pool: list[tuple[str, int | None, float]]) -> list[str]:
    import numpy as np

    from tagger.embeddings import store
    from tagger.ml.scoring import REFERENCE_PHRASES, pick_varied

    db, encoder_id = viewer.source.db, serving_encoder_id(viewer.source) or 0
    embeddings = store.read_questions(db, encoder_id, [row[1] or 0 for row in pool])
    placed = [(key, embeddings[digest].vector, value) for key, digest, value in pool if digest in embeddings]
    vectors, values = store.unpack([row[1] for row in placed]), np.array([row[2] for row in placed])
    references = store.read_tags(db, encoder_id, map(digest_of, REFERENCE_PHRASES))
    if placed and references:
        # `pick_varied` compares vectors after taking off their mean. In a pool full of one template, that
        # would remove what its questions share. Adding each vector's reflection through the mean of the
        # reference phrases moves the mean there. Their negative values keep those from being picked.
        origin = store.unpack(list(references.values())).mean(axis=0)
        vectors, values = np.vstack([vectors, 2 * origin - vectors]), np.append(values, -1 - values)
    keys = [placed[pick][0] for pick in pick_varied(vectors, values, min(BATCH, len(placed)))]
    return [*keys, *(key for key, digest, _ in pool if digest not in embeddings)][:BATCH]


def _spot_checks(viewer: Viewer, wanted: Filter, skip: Collection[str], count: int) -> dict[Pair, str]:
    """In random order, since any other would skew the precision that they measure."""
    skipped = viewer.records().filter(key__in=skip).values("pk")
    drawn = wanted.assignments(viewer).exclude(question__in=skipped).order_by("?").values("pk")[:count]
    assignments = Assignment.objects.using(viewer.source.db).filter(pk__in=drawn).order_by("?")
    return dict.fromkeys(assignments.values_list("question__key", "tag"), SPOT_CHECK)


def _doubts(viewer: Viewer, wanted: Filter, skip: Collection[str], count: int) -> dict[Pair, str]:
    rows = wanted.findings(viewer).exclude(question__key__in=skip).values_list("question__key", "tag", "kind")
    return {(key, tag): kind for key, tag, kind in rows[:count]}
