"""Which questions are worth a person's time, and how well scores agree with people."""

import numpy as np

from tagger.ml.scoring.arrays import Array, pick_sparse, spaced, unit
from tagger.ml.scoring.data import POSITIVE, Labels, Scores

_FLOOR = 0.002  # the confidence of a tag that missed the shortlist
_CROWD_SAMPLE = 400


def held_out_loss(scores: Scores, labels: Labels) -> float:
    """Log loss per question over the pairs that people judged. Lower is better.

    A verdict tests the confidence, and an author's set the chance of a pick.
    """
    known, right = labels.look_up(np.arange(len(labels))[:, None], scores.tags)
    is_verdict = pick_sparse(labels.verdicts, scores.tags) > 0
    chances = np.clip(np.where(is_verdict, scores.confidence, scores.pick_chance), _FLOOR, 1 - _FLOOR)
    missed = (labels.marks == POSITIVE).sum() - right.sum()
    loss = -np.log(np.where(right, chances, 1 - chances))[known].sum() - missed * np.log(_FLOOR)
    return float(loss / max(len(labels), 1))


def teaching_value(scores: Scores) -> Array:
    """What reviewing each question would teach: the standard deviation of its number of right tags."""
    values: Array = np.sqrt((scores.confidence * (1 - scores.confidence)).sum(axis=1))
    return values


def pick_varied(vectors: Array, values: Array, count: int) -> Array:
    """The indexes of `count` questions, best first.

    A question that resembles many others teaches more, until one of them has been picked.
    """
    if not len(values):
        return np.zeros(0, np.int64)
    vectors = np.asarray(vectors, np.float32)
    centred = unit(vectors - vectors.mean(axis=0))
    sample = centred[spaced(len(centred), _CROWD_SAMPLE)]
    crowd = (np.maximum(centred @ sample.T, 0) ** 2).mean(axis=1)
    remaining = (np.asarray(values, np.float64) + 1e-6) * np.sqrt(crowd + 1 / len(centred))
    picks = np.zeros(min(count, len(values)), np.int64)
    for turn in range(len(picks)):
        best = picks[turn] = remaining.argmax()
        remaining *= 1 - np.clip(centred @ centred[best], 0, 0.99) ** 2
        remaining[best] = -1
    return picks
