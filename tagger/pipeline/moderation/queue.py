"""The review queue: what teaches most, varied, with spot checks and the audit's doubts mixed in."""

from __future__ import annotations

import math
import random
from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from tagger.models import Assignment, Reservation
from tagger.models.sql import lock_name
from tagger.pipeline.decisions import name_of
from tagger.pipeline.ledger import Pair
from tagger.pipeline.moderation.cards import Card, cards_of
from tagger.pipeline.moderation.doubts import open_doubts
from tagger.pipeline.moderation.filters import DOUBTED, SPOT_CHECK, Filter
from tagger.pipeline.moderation.neighbours import serving_encoder_id
from tagger.pipeline.rules import CONFLICT
from tagger.pipeline.visibility import Viewer
from tagger.sources.texts import digest_of

BATCH = 20
#: How many of the most instructive questions a batch is picked from.
POOL = 600
#: Spot checks, and again doubts, for each question with suggestions.
MIXED_IN = 0.1
RESERVED_FOR = timedelta(minutes=10)


def next_cards(
    viewer: Viewer, wanted: Filter, skip: Collection[str] = (), *, reserve: bool = False
) -> list[Card]:
    """The next batch, without the questions in `skip`. An empty one means that the queue is clear.

    With `reserve`, other moderators get these questions only once nothing else waits, and then last first.
    """
    db, user, now = viewer.source.db, name_of(viewer.user), timezone.now()
    with transaction.atomic(using=db):
        lock_name(db, f"review {viewer.source.name}")
        others = Reservation.objects.using(db).filter(item__source=viewer.source.name, until__gt=now)
        taken = list(others.exclude(user=user).values_list("item__key", flat=True))
        keys, asked = _pick(viewer, wanted, [*skip, *taken])
        if taken and not keys:
            keys, asked = _pick(viewer, wanted, skip)
            keys.reverse()
        elif reserve:
            items = viewer.items().filter(key__in=keys).values_list("pk", flat=True)
            others.bulk_create(
                [Reservation(item_id=item, user=user, until=now + RESERVED_FOR) for item in items],
                update_conflicts=True,
                unique_fields=["item"],
                update_fields=["user", "until"],
            )
    return cards_of(viewer, keys, asked)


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
        conflicts = Filter(CONFLICT, wanted.tag).entries(viewer).exclude(item__key__in=skip)
        first = dict.fromkeys(conflicts.values_list("item__key", "tag")[:BATCH], CONFLICT)
        keys, drawn = [*(key for key, _tag in first), *keys], drawn | first
    pairs = wanted.entries(viewer).filter(item__source=viewer.source.name, item__key__in=keys)
    return keys, dict.fromkeys(pairs.values_list("item__key", "tag"), wanted.state) | drawn


def waiting(viewer: Viewer, wanted: Filter) -> int:
    return (open_doubts(viewer, wanted) if wanted.state == DOUBTED else wanted.entries(viewer)).count()


def _most_instructive(viewer: Viewer, wanted: Filter, skip: Collection[str]) -> list[str]:
    entries = Assignment.objects.filter(wanted.condition, item=OuterRef("pk"))
    items = viewer.items().exclude(key__in=skip).filter(Exists(entries.exclude(tag__in=viewer.former_tags)))
    rows = items.values_list("key", "digest", "priority")
    # Only the positive priorities have an index.
    pool = list(rows.filter(priority__gt=0).order_by("-priority")[:POOL])
    keys = _varied(viewer, pool) if pool else []
    if len(keys) < BATCH:
        keys += items.filter(priority__lte=0).values_list("key", flat=True)[: BATCH - len(keys)]
    return keys


def _varied(viewer: Viewer, pool: list[tuple[str, int | None, float]]) -> list[str]:
    import numpy as np

    from tagger.models import store
    from tagger.scoring import REFERENCE_PHRASES, pick_varied

    db, encoder_id = viewer.source.db, serving_encoder_id(viewer.source) or 0
    readings = store.read_questions(db, encoder_id, [row[1] or 0 for row in pool])
    placed = [(key, readings[digest].vector, value) for key, digest, value in pool if digest in readings]
    vectors, values = store.unpack([row[1] for row in placed]), np.array([row[2] for row in placed])
    references = store.read_tags(db, encoder_id, map(digest_of, REFERENCE_PHRASES))
    if placed and references:
        # Likeness is measured from the mean, which a template that fills the pool would become. Mirror
        # images, of no value, put the mean at that of everyday subjects instead.
        origin = store.unpack(list(references.values())).mean(axis=0)
        vectors, values = np.vstack([vectors, 2 * origin - vectors]), np.append(values, -1 - values)
    keys = [placed[pick][0] for pick in pick_varied(vectors, values, min(BATCH, len(placed)))]
    return [*keys, *(key for key, digest, _ in pool if digest not in readings)][:BATCH]


def _spot_checks(viewer: Viewer, wanted: Filter, skip: Collection[str], count: int) -> dict[Pair, str]:
    """In random order, since any other would skew the precision that they measure."""
    skipped = viewer.items().filter(key__in=skip).values("pk")
    drawn = wanted.entries(viewer).exclude(item__in=skipped).order_by("?").values("pk")[:count]
    entries = Assignment.objects.using(viewer.source.db).filter(pk__in=drawn).order_by("?")
    return dict.fromkeys(entries.values_list("item__key", "tag"), SPOT_CHECK)


def _doubts(viewer: Viewer, wanted: Filter, skip: Collection[str], count: int) -> dict[Pair, str]:
    rows = open_doubts(viewer, wanted).exclude(item__key__in=skip).values_list("item__key", "tag", "kind")
    return {(key, tag): kind for key, tag, kind in rows[:count]}
