"""Measure how far a site can trust its advisor, and learn from the answers that far."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tagger.ml.scoring.advice import Answers, Trust, usual_weights
from tagger.ml.scoring.arrays import Array, logit, spaced
from tagger.ml.scoring.calibration import HeldOut, fit_calibration
from tagger.ml.scoring.data import IGNORED, POSITIVE, Labels, Questions
from tagger.ml.scoring.fitting import NEGLIGIBLE, Examples, guess, recency, supervise
from tagger.ml.scoring.hyperparameters import SETTINGS
from tagger.ml.scoring.model import Model
from tagger.ml.scoring.scorer import Scorer
from tagger.ml.scoring.tags import Tag, TagVectors


class Advised(NamedTuple):
    """Each in the order of its questions, oldest first."""

    #: Rows of the labelled questions, and their answers. These measure the advisor.
    rows: Array
    of_rows: Answers
    #: Questions that people have not labelled, and their answers. These teach.
    others: Questions
    of_others: Answers

    def among(self, rows: Array) -> "Advised":
        """Where only these rows of the labelled questions, in order, are used."""
        kept = np.flatnonzero(np.isin(self.rows, rows))
        return self._replace(rows=np.searchsorted(rows, self.rows[kept]), of_rows=self.of_rows[kept])


def add_advisor(
    model: Model,
    tags: Sequence[Tag],
    tag_vectors: TagVectors,
    labelled: Questions,
    labels: Labels,
    unlabelled: Questions,
    advised: Advised,
) -> Model:
    """`model` was fitted on the other arguments."""
    if not tags or not len(advised.rows) + len(advised.others):
        return model
    plain = replace(model, supervised=None, calibration=np.zeros_like(model.calibration))
    people = Examples.of(plain, labelled, labels)
    level = SETTINGS.unmeasured_trust * _plausibility(plain, labelled, advised)
    trust = Trust(level, usual_weights(level))
    if len(advised.rows):
        trust = _measure(*held_out_answers(model, tags, tag_vectors, people, advised), level, labels, advised)
    if trust.level < SETTINGS.least_trust:
        return replace(model, trust=replace(trust, level=0.0, weights=usual_weights(0)))
    if trust.level >= SETTINGS.trust_that_teaches and len(advised.others):
        taught = Examples.of(plain, advised.others, _as_labels(advised.of_others), SETTINGS.answer_weight)
        model = supervise(plain, people, unlabelled, taught)
        trust = replace(trust, taught=len(advised.others))
    return replace(model, trust=trust)


def held_out_answers(
    model: Model, tags: Sequence[Tag], tag_vectors: TagVectors, people: Examples, advised: Advised
) -> tuple[HeldOut, Array]:
    """The judged pairs of the answered questions, each stretch scored by a model that has not seen it.

    With them, the question of each pair.
    """
    parts, ignoring = [], Trust(0, usual_weights(0))
    newest = np.arange(len(advised.rows))[-SETTINGS.most_held_out :]
    for stretch in np.array_split(newest, min(SETTINGS.folds, len(newest))):
        rows, answers = advised.rows[stretch], advised.of_rows[stretch]
        rest = np.setdiff1d(np.arange(len(people.labels)), np.arange(rows[0], rows[-1] + 1))
        without = replace(model, supervised=people.select(rest).learn(model), trust=ignoring)
        scores = Scorer(without, tags, tag_vectors).score(people.questions[rows], answers=answers)
        logits, row = logit(scores.pick_chance), np.broadcast_to(rows[:, None], scores.tags.shape)
        known, right = people.labels.look_up(row, scores.tags)
        either = np.maximum(scores.pick_chance, answers.look_up(scores.tags))
        columns = logits, answers.inputs(scores.tags, logits), right, either, row
        parts.append([column[..., known & (either > NEGLIGIBLE)] for column in columns])
    logits, inputs, right, either, row = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
    return HeldOut(logits, inputs, right, check_weights(people.labels, row, either)), row


def check_weights(labels: Labels, row: Array, chances: Array) -> Array:
    """Where people chose which tags to judge, only verdicts on likely tags show how often those are right."""
    weights = recency(row, len(labels))
    is_fair = labels.is_authors_set[row] | (
        (labels.verdicts.getnnz(axis=1) > 0)[row] & (chances >= SETTINGS.least_checked)
    )
    scaled: Array = is_fair * weights * len(row) / max(weights.sum(), 1e-9)
    return scaled


def _measure(pairs: HeldOut, row: Array, level: float, labels: Labels, advised: Advised) -> Trust:
    """First one number for how much to listen, and then the site's own weights around that."""
    usual = usual_weights(1) @ pairs.inputs
    start = pairs._replace(logits=pairs.logits + level * usual, inputs=usual[None])
    level = float(np.clip(level + fit_calibration(start, [SETTINGS.trust_strength])[0], 0, 1))
    weights = usual_weights(level)
    strengths = [SETTINGS.answer_strength] * len(weights)
    weights += fit_calibration(pairs._replace(logits=pairs.logits + level * usual), strengths)
    own = labels[advised.rows]
    likely, right = own.where_known(advised.of_rows.chances >= 0.5), own.marks == POSITIVE
    agreement = 2 * likely.multiply(right).sum() / max(likely.sum() + right.sum(), 1)
    return Trust(level, weights, float(agreement), len(np.unique(row)))


def _plausibility(model: Model, labelled: Questions, advised: Advised) -> float:
    """From 0, where the answers share no more tags with the scorer's guesses than chance gives, to 1.

    It can only lower the trust, since an advisor may copy the guesses that it is shown.
    """
    questions = advised.others + labelled[advised.rows]
    rows = spaced(len(questions), SETTINGS.most_held_out)
    said = sparse.vstack([advised.of_others.chances, advised.of_rows.chances], format="csr")[rows]
    guessed = guess(model, questions[rows]).chances
    by_chance = (said.T @ np.ones(len(rows))) @ (guessed.T @ np.ones(len(rows))) / len(rows)
    most = np.sqrt(said.power(2).sum() * guessed.power(2).sum())
    # One imagined answer that agrees keeps the first few from deciding.
    likeness = (said.multiply(guessed).sum() - by_chance + 0.5) / (most - by_chance + 1)
    return float(np.interp(likeness, SETTINGS.plausible, (0, 1)))


def _as_labels(answers: Answers) -> Labels:
    marks = answers.chances.copy()
    marks.data = np.select([marks.data >= 0.5, marks.data >= SETTINGS.unsure_answer], [POSITIVE, IGNORED])
    marks.eliminate_zeros()
    return Labels(marks.astype(np.int8), answers.known_tags)
