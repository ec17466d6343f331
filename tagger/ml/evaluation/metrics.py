"""Quality figures, counted over the pairs that people have decided."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tagger.ml.evaluation.predictions import Array, Outcomes, count_known, count_positives, positives
from tagger.ml.evaluation.results import Bin, Calibration, Figures, Method, Point, TagFigures
from tagger.ml.evaluation.sweep import Sweep

NDCG_DEPTH = 5
#: The many pairs below this are easy to get right, and would hide errors where decisions are made.
CALIBRATION_FLOOR = 0.2
CURVE_POINTS = 100


def ratio(part: float | np.number[Any], whole: float | np.number[Any]) -> float | None:
    return float(part / whole) if whole else None


def wilson_interval(right: int, count: int) -> Point | None:
    if not count:
        return None
    z = 1.96
    centre, spread = right + z * z / 2, z * math.sqrt(right * (count - right) / count + z * z / 4)
    return round(abs(centre - spread) / (count + z * z), 4), round((centre + spread) / (count + z * z), 4)


def figures(outcomes: Outcomes, target_precision: float) -> Figures:
    sweep, support = Sweep.of(outcomes), count_positives(outcomes.labels)
    offered, right = (outcomes.per_tag(outcomes.offered & p) for p in (outcomes.known, outcomes.right))
    used, place = support > 0, sweep.lowest_with(target_precision)
    p_at_1, ndcg = _ranking(outcomes)
    return Figures(
        precision=ratio(right.sum(), offered.sum()),
        recall=ratio(right.sum(), support.sum()),
        f1=ratio(2 * right.sum(), offered.sum() + support.sum()),
        macro_f1=ratio((2 * right[used] / (offered + support)[used]).sum(), used.sum()),
        coverage=outcomes.coverage(outcomes.offered),
        auc=sweep.auc(),
        p_at_1=p_at_1,
        ndcg_at_5=ndcg,
        best_f1=float(sweep.f1.max(initial=0)),
        recall_at_precision=0 if place is None else float(sweep.recall[place]),
    )


def method(name: str, outcomes: Outcomes, target_precision: float) -> Method:
    sweep = Sweep.of(outcomes)
    # The precision of the first few pairs is noise.
    steady = sweep.passed >= sweep.positives / CURVE_POINTS
    curves = _thinned(sweep.recall[steady], sweep.precision[steady]), _thinned(*sweep.roc())
    return Method(name, figures(outcomes, target_precision), *curves)


def tag_figures(outcomes: Outcomes, names: Sequence[str], examples: Array) -> list[TagFigures]:
    """Most used first, without the tags that neither people nor the tagger gave to a test question."""
    support, known = count_positives(outcomes.labels), count_known(outcomes.labels)
    offered = outcomes.per_tag(outcomes.offered)
    judged, right = (outcomes.per_tag(outcomes.offered & p) for p in (outcomes.known, outcomes.right))
    by_tag = np.flatnonzero(outcomes.known)[np.argsort(outcomes.tags[outcomes.known], kind="stable")]
    pairs, found = np.split(by_tag, outcomes.per_tag(outcomes.known).cumsum()), []
    for tag in np.flatnonzero(support + offered).tolist():
        own, given = pairs[tag], int(support[tag])
        found.append(
            TagFigures(
                name=names[tag],
                examples=int(examples[tag]),
                support=given,
                offered=int(offered[tag]),
                precision=ratio(right[tag], judged[tag]),
                recall=ratio(right[tag], given),
                f1=ratio(2 * right[tag], judged[tag] + given),
                coverage=float(offered[tag] / len(outcomes.labels)),
                auc=Sweep.over(outcomes.scores[own], outcomes.right[own], given, known[tag] - given).auc(),
            )
        )
    return sorted(found, key=lambda tag: (-tag.support, -tag.offered, tag.name))


def calibration(outcomes: Outcomes) -> Calibration:
    scores, right = outcomes.scores[outcomes.known], outcomes.right[outcomes.known]
    tenths = np.minimum(9, (scores * 10).astype(int))
    members = [tenths == tenth for tenth in np.unique(tenths)]
    bins = [Bin(int(m.sum()), float(scores[m].mean()), float(right[m].mean())) for m in members]
    counted = scores >= CALIBRATION_FLOOR
    gaps = np.bincount(tenths[counted], (scores - right)[counted])
    return Calibration(ratio(np.abs(gaps).sum(), counted.sum()), bins)


def _ranking(outcomes: Outcomes) -> tuple[float | None, float | None]:
    """Only a complete tag set can tell whether the right tags came first."""
    given = positives(outcomes.labels).getnnz(axis=1)
    counted = (outcomes.labels.known_tags > 0) & (given > 0)
    pairs = outcomes.known & counted[outcomes.rows]
    rows = outcomes.rows[pairs]
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    hits = outcomes.right[pairs] & (ranks < NDCG_DEPTH)
    gains = 1 / np.log2(np.arange(NDCG_DEPTH) + 2)
    ideal = gains.cumsum()[np.minimum(given[rows[hits]], NDCG_DEPTH) - 1]
    count = counted.sum()
    return ratio((ranks[hits] == 0).sum(), count), ratio((gains[ranks[hits]] / ideal).sum(), count)


def _thinned(x: Array, y: Array) -> list[Point]:
    """Points evenly spaced along a curve, with both its ends."""
    if not len(x):
        return []
    way = np.r_[0, np.hypot(np.diff(x), np.diff(y)).cumsum()]
    kept = np.unique(np.searchsorted(way, np.linspace(0, way[-1], CURVE_POINTS)))
    # A jump, as to the unlisted pairs, needs the point that it starts from.
    kept = np.union1d(kept, np.flatnonzero(np.diff(way) > 2 * way[-1] / CURVE_POINTS))
    return list(zip(x[kept].round(4).tolist(), y[kept].round(4).tolist(), strict=True))
