"""The geometry of the report's line charts. The template draws them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tagger.ml.evaluation.results import Point, Results

WIDTH, HEIGHT = 480, 310
LEFT, RIGHT, TOP, BOTTOM = 56, 460, 12, 264
SHARES = tuple((step / 5, f"{step / 5:.0%}") for step in range(6))


class Axis(NamedTuple):
    title: str
    #: Values, lowest first, with their labels. The first and the last are the axis's ends.
    ticks: Sequence[tuple[float, str]] = SHARES

    def share(self, value: float) -> float:
        low, high = self.ticks[0][0], self.ticks[-1][0]
        return (value - low) / (high - low)


class Line(NamedTuple):
    name: str
    points: Sequence[Point]
    #: A class of the style sheet.
    style: str
    dots: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    x: Axis
    y: Axis
    lines: Sequence[Line]

    width, height, left, right, top, bottom = WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM

    def across(self, value: float) -> float:
        return round(LEFT + self.x.share(value) * (RIGHT - LEFT), 1)

    def up(self, value: float) -> float:
        return round(BOTTOM - self.y.share(value) * (BOTTOM - TOP), 1)


def precision_recall(results: Results) -> Chart:
    methods = enumerate([results.tagger, *results.baselines])
    return Chart(
        "Precision against recall",
        "Each point is a threshold. Higher and further right is better.",
        Axis("Recall"),
        Axis("Precision"),
        [Line(method.name, method.precision_recall, f"c{place}") for place, method in methods],
    )


def roc(results: Results) -> Chart:
    methods = enumerate([results.tagger, *results.baselines])
    return Chart(
        "ROC",
        "Most tags are plainly wrong for a question, which flatters every method here.",
        Axis("False positive rate"),
        Axis("True positive rate"),
        [Line(method.name, method.roc, f"c{place}") for place, method in methods],
    )


def calibration(results: Results) -> Chart:
    error, points = results.calibration.error, [(b.confidence, b.precision) for b in results.calibration.bins]
    gap = (
        "" if error is None else f" From 20% up, it is {100 * error:.1f} points from the diagonal on average."
    )
    return Chart(
        "How often did people choose the tag?",
        "A confidence is the chance that a moderator accepts a tag. Authors leave out tags that fit, "
        f"so the line usually runs below the diagonal.{gap}",
        Axis("Confidence"),
        Axis("Share that people chose"),
        [Line("Tagger", points, "c0", dots=True), Line("Diagonal", [(0, 0), (1, 1)], "guide")],
    )


def learning_curve(results: Results) -> Chart:
    steps = list(enumerate(results.learning_curve))

    def line(name: str, figure: str, style: str) -> Line:
        values = [(place, getattr(step.figures, figure)) for place, step in steps]
        return Line(name, [(x, y) for x, y in values if y is not None], style, dots=True)

    return Chart(
        "What more labels bring",
        "The same test with less of the history labelled. At 0 it has only the tags’ names and descriptions.",
        Axis("Labelled questions", [(place, f"{step.labelled:,}") for place, step in steps]),
        Axis("Score"),
        [line("F1", "f1", "c0"), line("Macro F1", "macro_f1", "c2"), line("First tag right", "p_at_1", "c3")],
    )


def workload(results: Results) -> Chart:
    suggest_at = results.setup.suggest_threshold
    rows = [row for row in results.workload if row.suggest_threshold == suggest_at]
    wrong = [
        (row.apply_threshold, row.applied * (1 - row.applied_precision))
        for row in rows
        if row.applied_precision is not None
    ]
    most = max(5, *(row.applied + row.to_review for row in rows))
    magnitude = 10 ** math.floor(math.log10(most / 5))
    step = next(size * magnitude for size in (1, 2, 5, 10) if 5 * size * magnitude >= most)
    return Chart(
        "Review workload",
        f"A higher apply threshold sends more tags to review. Suggestions start at {suggest_at:.0%}.",
        Axis("Apply threshold"),
        Axis("Tags for each 100 questions", [(v, f"{v:,}") for v in range(0, math.ceil(most) + step, step)]),
        [
            Line("Applied", [(row.apply_threshold, row.applied) for row in rows], "c0", dots=True),
            Line("To review", [(row.apply_threshold, row.to_review) for row in rows], "c3", dots=True),
            Line("Applied wrongly", wrong, "c4", dots=True),
        ],
    )
