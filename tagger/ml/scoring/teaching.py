"""Measure how far a site can trust its advisor, and learn from the answers that far."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tagger.ml.scoring.advice import Answers, Trust, usual_weights
from tagger.ml.scoring.arrays import Array, Sparse, logit, scatter
from tagger.ml.scoring.calibration import HeldOut, fit_calibration
from tagger.ml.scoring.data import IGNORED, POSITIVE, Labels, Questions
from tagger.ml.scoring.fitting import NEGLIGIBLE, Examples, recency, supervise
from tagger.ml.scoring.hyperparameters import SETTINGS
from tagger.ml.scoring.model import Model, Untaught
from tagger.ml.scoring.scorer import Scorer
from tagger.ml.scoring.supervised import Guesses
from tagger.ml.scoring.tags import Tag, TagVectors


class Advised(NamedTuple):
    """Each in the order of its questions, oldest first."""

    #: Rows of the labelled questions, and their answers. These measure the advisor.
    rows: Array
    of_rows: Answers
    #: Questions that people have not labelled, and their answers. These teach.
    others: Questions
    of_others: Answers
    #: For each answer to an unsure guess: whether it put that guess first.
    follows: Array = np.zeros(0, bool)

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
    # Of a labelled question, the model knows the answer.
    sure_of_others = _sure_tags(Scorer(model, tags, tag_vectors), advised.others)
    sure_of_rows = _sure_tags(Scorer(plain, tags, tag_vectors), labelled[advised.rows])
    sure = sparse.vstack([sure_of_others, sure_of_rows], format="csr")
    level = SETTINGS.unmeasured_trust * _finds_sure_tags(sure, advised) * _independence(advised.follows)
    trust = Trust(level, usual_weights(level))
    if len(advised.rows):
        trust = _measure(*held_out_answers(model, tags, tag_vectors, people, advised), level, labels, advised)
    if trust.level < SETTINGS.least_trust:
        return replace(model, trust=replace(trust, level=0.0, weights=usual_weights(0)))
    reach = np.interp(sure.nnz + trust.checked, (0, SETTINGS.tests_for_reach), (SETTINGS.untested_reach, 1))
    trust = replace(trust, reach=float(reach))
    if trust.level * trust.reach >= SETTINGS.trust_that_teaches and len(advised.others):
        untaught = Untaught(model.supervised, model.calibration, model.strictness)
        model = supervise(plain, people, unlabelled, _lessons(plain, advised, sure_of_others))
        model, trust = replace(model, untaught=untaught), replace(trust, taught=len(advised.others))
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
    return Trust(level, weights, agreement=float(agreement), checked=len(np.unique(row)))


def _sure_tags(scorer: Scorer, questions: Questions) -> Sparse:
    scores = scorer.score(questions)
    sure = scatter(scores.pick_chance >= SETTINGS.sure_pick, scores.tags, len(scorer.tags))
    sure.eliminate_zeros()
    return sure


def _finds_sure_tags(sure: Sparse, advised: Advised) -> float:
    """From 0, where it lists the tagger's sure tags no more than on any question, to 1."""
    listed = sparse.vstack([advised.of_others.chances, advised.of_rows.chances], format="csr") >= 0.5
    counts, size = sure.getnnz(axis=0), sure.shape[0]
    found = listed.multiply(sure).sum() - counts @ listed.getnnz(axis=0) / size
    most = sure.nnz - counts @ counts / size
    # One imagined test that it passes keeps the first few from deciding.
    least, good = SETTINGS.finds_sure_tags
    return float(np.interp((found + good) / (most + 1), (least, good), (0, 1)))


def _independence(follows: Array) -> float:
    """0 for an advisor that repeats the guesses which it is shown, and would only make mistakes surer."""
    return float(np.interp((follows.sum() + 1.5) / (len(follows) + 3), SETTINGS.follows_guesses, (1, 0)))


def _lessons(plain: Model, advised: Advised, sure: Sparse) -> Examples:
    """The answers as labels, without what a text may have dictated, and with nothing against a sure tag."""
    chances, blank = advised.of_others.chances, Labels(sure * 0, advised.of_others.known_tags)
    examples = Examples.of(plain, advised.others, blank, SETTINGS.answer_weight)
    # A text that asks for a tag names it, and the tagger finds a named tag by itself. So such a pair is
    # unknown, and loses its guess too, which would tie the tag to the text's other words.
    guesses, named = examples.guesses
    likely = (chances >= 0.5) > named.astype(bool)
    unknown = ((chances >= SETTINGS.unsure_answer) + (sure > 0)) > likely
    labels = Labels((likely * POSITIVE + unknown * IGNORED).astype(np.int8), blank.known_tags)
    return examples._replace(labels=labels, guesses=Guesses(guesses - guesses.multiply(named), named))
