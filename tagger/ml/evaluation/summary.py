"""The results in words and rows, shared by the terminal and the report."""

from __future__ import annotations

from tagger.ml.evaluation.predictions import LISTED
from tagger.ml.evaluation.results import AdvisorComparison, Applied, Results, Setup
from tagger.ml.evaluation.thresholds import FEWEST_FOR_ADVICE

SMALL_TEST = 100


def percent(value: float | None) -> str:
    """Only the whole is 100%."""
    return "–" if value is None else f"{value if value == 1 else min(value, 0.99):.0%}"


def decimal(value: float | None) -> str:
    return "–" if value is None else f"{value:.3f}"


def columns(results: Results) -> dict[str, str]:
    """The headings of the comparison, by the names of `Figures`."""
    return {
        "precision": "Precision",
        "recall": "Recall",
        "f1": "F1",
        "macro_f1": "Macro F1",
        "coverage": "Coverage",
        "auc": "AUC",
        "p_at_1": "P@1",
        "recall_at_precision": f"Recall at {_target(results)}",
    }


def method(setup: Setup) -> str:
    since = f", from {setup.test_from} on" if setup.test_from else ""
    return (
        f"Trained on {setup.history:,} older labelled questions, "
        f"and tested on the {setup.test:,} newest{since}."
    )


def answer(results: Results) -> str:
    applied = results.applied
    if not applied.count:
        return "It would apply no tags by itself yet."
    subject = "Judging by a small test, it" if results.setup.test < SMALL_TEST else "It"
    tagged = f"{subject} would tag {percent(applied.coverage)} of new questions by itself"
    if applied.precision is None:
        return f"{tagged}, but people have judged none of those tags."
    return f"{tagged}, and {percent(applied.precision)} of those tags are ones that people chose too."


def review(results: Results) -> str:
    return (
        f"With {results.to_review:,.0f} suggestions to review for each 100 questions, "
        f"it would find {percent(results.tagger.figures.recall)} of the tags that people gave."
    )


def advice(results: Results) -> str:
    if results.advice is None:
        return f"No threshold reached {_target(results)} precision on {FEWEST_FOR_ADVICE} or more tags."
    applied = results.advice.applied
    return (
        f"If you want only tags that people would choose themselves, {_target(results)} of the time, set "
        f'TAGGER["APPLY_THRESHOLD"] = {results.advice.threshold:g}. That tags {percent(applied.coverage)} of '
        f"questions, with {percent(applied.precision)} chosen ({interval(applied)})."
    )


def comparison(advisor: AdvisorComparison) -> list[list[str]]:
    """A table, with its headings first."""
    trials = {"Tagger alone": advisor.alone, f"With {advisor.name}": advisor.advised}
    return [
        [f"On {advisor.questions:,} questions", "F1", "P@1", "Applied tags chosen", "Questions tagged"],
        *(
            [
                name,
                decimal(t.figures.f1),
                decimal(t.figures.p_at_1),
                percent(t.applied.precision),
                percent(t.applied.coverage),
            ]
            for name, t in trials.items()
        ),
    ]


def interval(applied: Applied) -> str:
    if applied.interval is None:
        return "nothing to measure"
    low, high = map(percent, applied.interval)
    return f"likely {low} to {high}, from {applied.known:,} tags"


def caveats(setup: Setup) -> list[str]:
    """What biases the figures, and in which direction."""
    notes = []
    if setup.test < SMALL_TEST:
        notes.append(f"With only {setup.test} test questions, every figure is rough.")
    if setup.partial:
        notes.append(
            f"On {setup.partial:,} of the {setup.test:,} test questions people decided only some tags, and "
            "only those count. They mostly judge what the tagger offered, so recall reads too high, "
            "precision follows what they chose to review, and the baselines are at a disadvantage."
        )
    if setup.partial < setup.test:
        notes.append(
            "A fitting tag that people left out of a question’s tags counts as wrong, "
            "so moderators would accept more than this precision says, and confidences read as too high."
        )
    if setup.tags > LISTED:
        notes.append(
            f"Each method ranks a question’s best {LISTED} tags and the rest tie, so AUC may read low."
        )
    if setup.ordered_by is None:
        notes.append(
            "The questions have no time field, so they are split in key order. If keys don’t rise with "
            "time, the figures read too high: set `created_field` on the source."
        )
    return notes


def _target(results: Results) -> str:
    return f"{100 * results.setup.target_precision:g}%"
