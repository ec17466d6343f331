"""Counts for the dashboard and the tag pages."""

from __future__ import annotations

from collections import Counter, defaultdict
from datetime import date, time, timedelta
from typing import NamedTuple

from django.db.models import Count, Q
from django.db.models.functions import TruncDate
from django.utils import timezone

from tagger.models import Decision
from tagger.pipeline.learning.trust import final_verdicts
from tagger.pipeline.moderation.filters import moment
from tagger.pipeline.rules import ACCEPTED
from tagger.pipeline.visibility import Viewer

DAYS = 30
#: A share of fewer spot checks is mostly chance.
FEWEST_CHECKS = 10


class Day(NamedTuple):
    date: date
    accepted: int = 0
    rejected: int = 0


def precision(right: int, checked: int) -> float | None:
    return right / checked if checked >= FEWEST_CHECKS else None


def acceptance(viewer: Viewer) -> list[Day]:
    """People's final verdicts on the machine's tags, one at a time, on each of the last days."""
    now = timezone.now()
    today = timezone.localdate(now) if now.tzinfo else now.date()
    days = [today - timedelta(days=back) for back in reversed(range(DAYS))]
    verdicts = final_verdicts(viewer.decisions().filter(decided_at__gte=moment(days[0], time.min)))
    counts = (
        verdicts.exclude(via=Decision.Via.BULK)
        .values_list(TruncDate("decided_at"))
        .annotate(yes=Count("pk", filter=Q(state=ACCEPTED)), no=Count("pk", filter=~Q(state=ACCEPTED)))
    )
    found = {row[0]: Day(*row) for row in counts}
    return [found.get(day, Day(day)) for day in days]


def states_by_tag(viewer: Viewer, tag: int | None = None) -> dict[int, Counter[str]]:
    entries = viewer.entries() if tag is None else viewer.entries().filter(tag=tag)
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for tag_id, state, count in entries.values_list("tag", "state").annotate(count=Count("*")):
        counts[tag_id][state] = count
    return counts
