"""The geometry of the dashboard's chart, which a template draws as SVG."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from tagger.pipeline.moderation.statistics import Day

LEFT, BASE, HEIGHT, STEP = 44, 170, 160, 20


class Bar(NamedTuple):
    day: Day
    x: int
    #: Where each part of the stack begins, and its height.
    accepted: tuple[int, int]
    rejected: tuple[int, int]
    share: float | None


class Chart(NamedTuple):
    bars: list[Bar]
    #: Each grid line's count and position.
    lines: list[tuple[int, int]]
    total: int
    share: float


def acceptance_chart(days: Sequence[Day]) -> Chart | None:
    totals = [day.accepted + day.rejected for day in days]
    if not any(totals):
        return None
    unit = 10 ** int(math.log10(max(totals)))
    top: int = 2 * math.ceil(math.ceil(max(totals) / unit) * unit / 2)

    def height(count: int) -> int:
        return math.ceil(HEIGHT * count / top)

    bars = [
        Bar(
            day,
            LEFT + STEP * place,
            (BASE - height(day.accepted), height(day.accepted)),
            (BASE - height(total), height(total) - height(day.accepted)),
            day.accepted / total if total else None,
        )
        for place, (day, total) in enumerate(zip(days, totals, strict=True))
    ]
    lines = [(count, BASE - height(count)) for count in (0, top // 2, top)]
    return Chart(bars, lines, sum(totals), sum(day.accepted for day in days) / sum(totals))
