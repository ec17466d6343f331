"""Tag a sample of an evaluation's test questions with and without the advisor."""

from __future__ import annotations

import numpy as np

from tagger.advisor.consultation import Consultation, Tally
from tagger.batching import Progress, ProgressCounter
from tagger.conf import get_settings
from tagger.ledger.visibility import AdvisorViewer
from tagger.ml.evaluation import metrics, thresholds
from tagger.ml.evaluation.predictions import Outcomes
from tagger.ml.evaluation.results import AdvisorComparison, Trial
from tagger.ml.scoring.arrays import spaced
from tagger.training import dataset, evaluation
from tagger.training.time_split import TimeSplit


def compare(
    split: TimeSplit, count: int, precision: float, progress: Progress | None = None
) -> tuple[AdvisorComparison | None, Tally]:
    """Guesses and examples come from the history alone. So do the stored answers that set the trust."""
    source = split.source
    alone = evaluation.fit_on(split, split.cut)
    consultation = Consultation(
        source, evaluation.predictor_of(split, alone), split.labelled.keys[: split.cut]
    )
    sendable = AdvisorViewer(source).visible(split.test_keys)
    sample = [sendable[place] for place in spaced(len(sendable), count).tolist()]
    tally = consultation.ask(consultation.read(sample), tick=ProgressCounter(progress, len(sample)))
    answers, chosen = dataset.answers_by_key(source), set(sample)
    rows = np.array([row for row, key in enumerate(split.test_keys) if key in chosen and key in answers])
    if not len(rows):
        return None, tally
    keys, trials = [split.test_keys[row] for row in rows], []
    for model, given in ((alone, {}), (evaluation.fit_on(split, split.cut, answers), answers)):
        outcomes = Outcomes.against(evaluation.replay(split, model, keys, given), split.test_labels[rows])
        trials.append(
            Trial(metrics.figures(outcomes, precision), thresholds.applied(outcomes, outcomes.applied))
        )
    return AdvisorComparison(get_settings().advisor_name, len(rows), *trials), tally
