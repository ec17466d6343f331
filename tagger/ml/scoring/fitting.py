"""Fits a model to a site's tags, questions and labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tagger.ml.scoring import tags as wording
from tagger.ml.scoring.arrays import Array, blocks, scatter, sigmoid, spaced
from tagger.ml.scoring.calibration import HeldOut, Thresholds, fit_calibration
from tagger.ml.scoring.corpus_stats import CorpusStats, draw_sample
from tagger.ml.scoring.data import Labels, Questions
from tagger.ml.scoring.hyperparameters import SETTINGS
from tagger.ml.scoring.lexicon import WHOLE
from tagger.ml.scoring.model import Model
from tagger.ml.scoring.network import Prior, shipped_prior
from tagger.ml.scoring.pairs import Block, Pairs
from tagger.ml.scoring.scorer import CALIBRATION_INPUTS, calibrated_logits, calibration_inputs, prior_logits
from tagger.ml.scoring.self_training import place_tags
from tagger.ml.scoring.supervised import Guesses, SupervisedModel, learn
from tagger.ml.scoring.tags import Tag, TagVectors

#: Enough questions to tell what is usual on a site.
_USUAL = 500
#: Below this confidence a guess is dropped, and a wrong tag teaches the calibration nothing.
NEGLIGIBLE = 0.01


class Examples(NamedTuple):
    """What the supervised model learns from, oldest first."""

    questions: Questions
    labels: Labels
    guesses: Guesses
    weights: Array

    @classmethod
    def of(cls, model: Model, questions: Questions, labels: Labels, weight: float = 1) -> "Examples":
        return cls(questions, labels, guess(model, questions), np.full(len(labels), weight, np.float32))

    def select(self, rows: Array) -> "Examples":
        guesses = Guesses(*(matrix[rows] for matrix in self.guesses))
        return Examples(self.questions[rows], self.labels[rows], guesses, self.weights[rows])

    def after(self, first: "Examples | None") -> "Examples":
        if first is None:
            return self
        marks, *guesses = (
            sparse.vstack(pair, format="csr")
            for pair in zip(
                (first.labels.marks, *first.guesses), (self.labels.marks, *self.guesses), strict=True
            )
        )
        labels = Labels(marks, np.append(first.labels.known_tags, self.labels.known_tags))
        weights = np.append(first.weights, self.weights)
        return Examples(first.questions + self.questions, labels, Guesses(*guesses), weights)

    def learn(self, model: Model) -> SupervisedModel | None:
        return learn(model.corpus, *self) if len(self.labels) else None


def fit(
    tags: Sequence[Tag],
    tag_vectors: TagVectors,
    labelled: Questions,
    labels: Labels,
    unlabelled: Questions,
    language: str,
    prior: Prior | None = None,
) -> Model:
    """Any of the inputs may be empty. `tag_vectors` holds `all_phrases(tags)`; `labelled` is oldest first."""
    if labels.marks.shape != (len(labelled), len(tags)):
        raise ValueError(
            f"Labels of shape {labels.marks.shape} for {len(labelled)} questions and {len(tags)} tags."
        )
    dimensions = len(tag_vectors[wording.REFERENCE_PHRASES[0]])
    for questions in (labelled, unlabelled):
        questions.check_dimensions(dimensions)
    sample = draw_sample(labelled, unlabelled, dimensions)
    model = fit_without_labels(tags, tag_vectors, sample, language, prior or shipped_prior())
    return supervise(model, Examples.of(model, labelled, labels), unlabelled) if tags else model


def supervise(model: Model, people: Examples, unlabelled: Questions, taught: Examples | None = None) -> Model:
    """Learn from people's labels and from those that an advisor has `taught`. Only people's are held out."""
    examples, checks = people.after(taught), _hold_out(model, people, taught)
    start = np.zeros(CALIBRATION_INPUTS, np.float32)
    if taught:  # the prior expects people's labels, and an advisor's agree with those only so far
        start[:2] = np.multiply(SETTINGS.taught_calibration, taught.weights.sum() / examples.weights.sum())
    strengths = [SETTINGS.level_strength, *[SETTINGS.weight_strength] * (CALIBRATION_INPUTS - 1)]
    change = fit_calibration(checks._replace(logits=checks.logits + start @ checks.inputs), strengths)
    model = replace(model, supervised=examples.learn(model), calibration=start + change)
    return replace(model, thresholds=_thresholds(model, unlabelled[spaced(len(unlabelled), _USUAL)], checks))


def fit_without_labels(
    tags: Sequence[Tag], tag_vectors: TagVectors, sample: Questions, language: str, prior: Prior
) -> Model:
    vectors, references = (
        wording.mean_vectors(map(wording.positive_phrases, each), tag_vectors, sample.vectors.shape[1])
        for each in (tags, wording.REFERENCE_TAGS)
    )
    corpus = CorpusStats.of(sample, vectors, references, language)
    stats, record = place_tags(corpus, tags, tag_vectors)
    digests, calibration = (
        (wording.key_digests(tags), wording.wording_digests(tags)),
        np.zeros(CALIBRATION_INPUTS, np.float32),
    )
    model = Model(
        *digests, corpus, record, stats, prior, np.zeros(2, np.float32), None, calibration, Thresholds()
    )
    if not tags or len(sample) < SETTINGS.sample_prior:
        return model
    best = [pairs.match.max(axis=2) for _, pairs in own_pairs(model, sample[spaced(len(sample), _USUAL)])]
    return replace(model, usual_match=np.median(np.hstack(best), axis=1))


def own_pairs(model: Model, questions: Questions) -> Iterator[tuple[slice, Pairs]]:
    """The model's own tags against `questions`, a block of rows at a time."""
    for rows in blocks(len(questions), len(model.keys)):
        yield rows, Pairs(Block(model, model.tags, questions[rows]))


def guess(model: Model, questions: Questions) -> Guesses:
    parts = [[sparse.csr_matrix((0, len(model.keys)), dtype=np.float32)] * 2]
    for _, pairs in own_pairs(model, questions):
        chances = sigmoid(prior_logits(pairs))
        values = chances * (chances > NEGLIGIBLE), pairs.of(pairs.block.anywhere) > WHOLE
        parts.append([scatter(each, pairs.columns, len(model.keys)) for each in values])
    guesses = Guesses(*(sparse.vstack(column, format="csr") for column in zip(*parts, strict=True)))
    for matrix in guesses:
        matrix.eliminate_zeros()
    return guesses


def _hold_out(model: Model, people: Examples, taught: Examples | None) -> HeldOut:
    """Predict the newest labels in stretches of time, so that no series of questions predicts itself."""
    count, parts = len(people.labels), []
    if not count:
        return HeldOut(np.zeros(0), np.zeros((CALIBRATION_INPUTS, 0)), np.zeros(0), np.zeros(0))
    size = min(-(-count // SETTINGS.folds), SETTINGS.most_held_out)
    for end in range(count, max(count - SETTINGS.most_held_out, 0), -size)[: SETTINGS.folds]:
        held = np.arange(max(end - size, 0), end)
        seen = people.select(np.setdiff1d(np.arange(count), held)).after(taught)
        for rows, pairs in own_pairs(replace(model, supervised=seen.learn(model)), people.questions[held]):
            logits, row = prior_logits(pairs), np.broadcast_to(held[rows, None], pairs.columns.shape)
            known, right = people.labels.look_up(row, pairs.columns)
            kept = known & (sigmoid(logits) > NEGLIGIBLE)
            parts.append((logits[kept], calibration_inputs(pairs, logits)[:, kept], right[kept], row[kept]))
    logits, inputs, right, row = (np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True))
    return HeldOut(logits, inputs, right, check_weights(people.labels, row, sigmoid(logits), right))


def check_weights(labels: Labels, row: Array, chances: Array, right: Array) -> Array:
    """How much each judged pair says about how often the machine is right."""
    # People who only reject, or only add, don't show that.
    is_partial = labels.is_partial[row]
    is_offered = is_partial & (chances >= SETTINGS.first_suggest)
    accepted = right[is_offered].sum() / max(is_offered.sum(), 1)
    balance = min(1, 10 * min(accepted, 1 - accepted))
    recency = np.exp(SETTINGS.recency * row / (len(labels) + SETTINGS.sample_prior))
    weights: Array = (
        np.where(is_partial, balance * is_offered, 1) * recency * len(row) / max(recency.sum(), 1)
    )
    return weights


def _thresholds(model: Model, unlabelled: Questions, checks: HeldOut) -> Thresholds:
    if len(model.corpus.sample) < SETTINGS.sample_prior:
        return Thresholds()
    checked = sigmoid(checks.logits + model.calibration @ checks.inputs)
    usual = [sigmoid(calibrated_logits(pairs)).ravel() for _, pairs in own_pairs(model, unlabelled)]
    return Thresholds.estimate(np.concatenate([checked, *usual]), checked, checks.right, checks.weights)
