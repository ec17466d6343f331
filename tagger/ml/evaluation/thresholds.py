"""What a choice of thresholds means for readers and for moderators."""

from __future__ import annotations

from tagger.ml.evaluation.metrics import ratio, wilson_interval
from tagger.ml.evaluation.predictions import Array, Outcomes, positives
from tagger.ml.evaluation.results import Advice, Applied, Workload
from tagger.ml.evaluation.sweep import Sweep

#: A threshold that rests on fewer judged tags than this is luck.
FEWEST_FOR_ADVICE = 10
GRID = [step / 20 for step in range(2, 20)]


def applied(outcomes: Outcomes, pairs: Array) -> Applied:
    judged = pairs & outcomes.known
    known, right = int(judged.sum()), int((pairs & outcomes.right).sum())
    return Applied(
        count=int(pairs.sum()),
        known=known,
        precision=ratio(right, known),
        interval=wilson_interval(right, known),
        confidence=ratio(outcomes.scores[judged].sum(), known),
        recall=ratio(right, positives(outcomes.labels).nnz),
        coverage=outcomes.coverage(pairs),
    )


def advise(outcomes: Outcomes, precision: float) -> Advice | None:
    sweep = Sweep.of(outcomes)
    place = sweep.lowest_with(precision, FEWEST_FOR_ADVICE)
    if place is None:
        return None
    # The setting must be above 0, and confidences have four decimals.
    threshold = max(float(sweep.thresholds[place]), 0.0001)
    return Advice(threshold, applied(outcomes, outcomes.scores >= threshold))


def per_hundred(outcomes: Outcomes, pairs: Array) -> float:
    return float(100 * pairs.sum() / len(outcomes.labels))


def workloads(outcomes: Outcomes, suggest_at: float, apply_at: float) -> list[Workload]:
    """Each threshold moved in turn, with the other where it is."""
    choices = {(suggest_at, at) for at in (*GRID, apply_at) if at >= suggest_at}
    choices |= {(at, apply_at) for at in GRID if at <= apply_at}
    given, found = positives(outcomes.labels).nnz, []
    for low, high in sorted(choices):
        offered, live = outcomes.scores >= low, outcomes.scores >= high
        found.append(
            Workload(
                suggest_threshold=low,
                apply_threshold=high,
                applied=per_hundred(outcomes, live),
                to_review=per_hundred(outcomes, offered & ~live),
                applied_precision=applied(outcomes, live).precision,
                recall=ratio((offered & outcomes.right).sum(), given),
            )
        )
    return found
