"""The figures of an evaluation. `dataclasses.asdict` of a `Results` is the command's JSON.

A figure is None where there was nothing to measure it on.
"""

from __future__ import annotations

from dataclasses import dataclass

Point = tuple[float, float]


@dataclass(frozen=True)
class Figures:
    """The first five are of the tags offered, which means applied or suggested."""

    precision: float | None
    recall: float | None
    f1: float | None
    macro_f1: float | None
    coverage: float
    auc: float | None
    p_at_1: float | None
    ndcg_at_5: float | None
    best_f1: float
    recall_at_precision: float


@dataclass(frozen=True)
class Method:
    name: str
    figures: Figures
    #: Recall against precision.
    precision_recall: list[Point]
    #: False against true positive rate.
    roc: list[Point]


@dataclass(frozen=True)
class Applied:
    """Tags that would go live with no review."""

    count: int
    known: int
    precision: float | None
    #: The precision's 95% interval.
    interval: Point | None
    confidence: float | None
    recall: float | None
    coverage: float


@dataclass(frozen=True)
class Advice:
    """The lowest threshold that reaches the precision asked for."""

    threshold: float
    applied: Applied


@dataclass(frozen=True)
class TagFigures:
    name: str
    examples: int
    support: int
    offered: int
    precision: float | None
    recall: float | None
    f1: float | None
    coverage: float
    auc: float | None


@dataclass(frozen=True)
class Bin:
    count: int
    confidence: float
    precision: float


@dataclass(frozen=True)
class Calibration:
    error: float | None
    bins: list[Bin]


@dataclass(frozen=True)
class Workload:
    """The two counts are for each 100 questions."""

    suggest_threshold: float
    apply_threshold: float
    applied: float
    to_review: float
    applied_precision: float | None
    recall: float | None


@dataclass(frozen=True)
class Step:
    labelled: int
    figures: Figures


@dataclass(frozen=True)
class Confusion:
    offered: str
    instead_of: str
    count: int


@dataclass(frozen=True)
class Mistake:
    id: str
    title: str
    tag: str
    #: None where the tag was not among the question's best.
    confidence: float | None
    peoples_tags: list[str]
    offered_tags: list[str]


@dataclass(frozen=True)
class Setup:
    source: str
    encoder: str
    tags: int
    #: The time field, or None for key order.
    ordered_by: str | None
    test_from: str | None
    history: int
    test: int
    #: Test questions on which people decided only some tags.
    partial: int
    suggest_threshold: float
    apply_threshold: float
    target_precision: float


@dataclass(frozen=True)
class Trial:
    figures: Figures
    applied: Applied


@dataclass(frozen=True)
class AdvisorComparison:
    """On the sample of the test questions that the advisor answered."""

    name: str
    questions: int
    alone: Trial
    advised: Trial


@dataclass(frozen=True)
class Results:
    setup: Setup
    notes: list[str]
    tagger: Method
    baselines: list[Method]
    applied: Applied
    #: Suggestions for each 100 questions.
    to_review: float
    advice: Advice | None
    calibration: Calibration
    learning_curve: list[Step]
    workload: list[Workload]
    tags: list[TagFigures]
    confusions: list[Confusion]
    wrong: list[Mistake]
    missed: list[Mistake]
    advisor: AdvisorComparison | None = None
