"""Fits a model to a site's tags, questions and labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tagger.ml.scoring import tags as wording
from tagger.ml.scoring.arrays import Array, blocks, pick_sparse, scatter, sigmoid, spaced
from tagger.ml.scoring.calibration import HeldOut, Strictness, fit_calibration, strictness_inputs
from tagger.ml.scoring.confidence import (
    calibration_inputs,
    chances_of,
    is_evident,
    pick_logits,
    prior_logits,
    usual_logits,
)
from tagger.ml.scoring.corpus_stats import CorpusStats, draw_sample
from tagger.ml.scoring.data import POSITIVE, Labels, Questions
from tagger.ml.scoring.features import check_prior
from tagger.ml.scoring.hyperparameters import SETTINGS
from tagger.ml.scoring.lexicon import WHOLE
from tagger.ml.scoring.model import CALIBRATION_INPUTS, Model
from tagger.ml.scoring.network import Prior, shipped_prior
from tagger.ml.scoring.pairs import Block, Pairs
from tagger.ml.scoring.self_training import place_tags
from tagger.ml.scoring.supervised import Guesses, SupervisedModel, learn
from tagger.ml.scoring.tags import Tag, TagVectors
from tagger.ml.scoring.thresholds import PrecisionCurve, allowance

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
    check_prior(prior := prior or shipped_prior())
    model = fit_without_labels(
        tags, tag_vectors, draw_sample(labelled, unlabelled, dimensions), language, prior
    )
    return supervise(model, Examples.of(model, labelled, labels), unlabelled) if tags else model


def supervise(model: Model, people: Examples, unlabelled: Questions, taught: Examples | None = None) -> Model:
    """Learn from people's labels and from those that an advisor has `taught`. Only people's are held out."""
    examples, folds = people.after(taught), _folds(model, people, taught)
    start = np.zeros(CALIBRATION_INPUTS, np.float32)
    if taught:  # the prior expects people's labels, and an advisor's agree with those only so far
        start[:2] = np.multiply(SETTINGS.taught_calibration, taught.weights.sum() / examples.weights.sum())
    calibration = _fit_picks(folds, people, start)
    strictness = _fit_strictness([(rows, replace(m, calibration=calibration)) for rows, m in folds], people)
    sizes = (people.labels.marks == POSITIVE).getnnz(axis=1)[people.labels.is_authors_set]
    model = replace(
        model,
        supervised=examples.learn(model),
        calibration=calibration,
        strictness=strictness,
        gives_one_tag=bool(
            len(sizes) >= SETTINGS.sample_prior and np.mean(sizes == 1) >= SETTINGS.single_share
        ),
    )
    samples = [(model, unlabelled[spaced(len(unlabelled), _USUAL)])]
    for rows, fold in folds:
        held = people.questions[rows[spaced(len(rows), _USUAL // len(folds))]]
        samples.append((replace(model, supervised=fold.supervised), held))
    checked = people.labels.verdicts.max(axis=1).sum()
    allowed = allowance(len(model.keys), len(model.corpus.sample), len(examples.labels), checked)
    return replace(model, precision=PrecisionCurve.estimate(*_confidences(samples), allowed))


def fit_without_labels(
    tags: Sequence[Tag], tag_vectors: TagVectors, sample: Questions, language: str, prior: Prior
) -> Model:
    vectors = wording.mean_vectors(map(wording.own_phrases, tags), tag_vectors, sample.vectors.shape[1])
    corpus = CorpusStats.of(sample, vectors, tag_vectors, language)
    stats, record = place_tags(corpus, tags, tag_vectors)
    model = Model(
        keys=wording.key_digests(tags),
        wordings=wording.wording_digests(tags),
        corpus=corpus,
        self_training=record,
        tags=stats,
        prior=prior,
        strictness=Strictness.usual(len(tags)),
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
        values = chances * (chances > NEGLIGIBLE), pairs.gather(pairs.block.anywhere) > WHOLE
        parts.append([scatter(each, pairs.columns, len(model.keys)) for each in values])
    guesses = Guesses(*(sparse.vstack(column, format="csr") for column in zip(*parts, strict=True)))
    for matrix in guesses:
        matrix.eliminate_zeros()
    return guesses


class _Fold(NamedTuple):
    rows: Array
    #: Fitted on the other rows.
    model: Model


def _folds(model: Model, people: Examples, taught: Examples | None) -> list[_Fold]:
    """The newest labels in stretches of time, so that no series of questions predicts itself.

    Older questions with verdicts are dealt out among them.
    """
    if not (count := len(people.labels)):
        return []
    size = min(-(-count // SETTINGS.folds), SETTINGS.most_held_out)
    ends = range(count, max(count - SETTINGS.most_held_out, 0), -size)[: SETTINGS.folds]
    stretches = [np.arange(max(end - size, 0), end) for end in ends]
    older = np.flatnonzero(people.labels.verdicts.getnnz(axis=1)[: stretches[-1][0]])[
        -SETTINGS.most_held_out :
    ]
    folds = []
    for stretch, more in zip(stretches, np.array_split(older, len(stretches)), strict=True):
        seen = people.select(np.setdiff1d(np.arange(count), rows := np.append(more, stretch))).after(taught)
        folds.append(_Fold(rows, replace(model, supervised=seen.learn(model))))
    return folds


def _held_out(
    folds: Sequence[tuple[Array, Model]], people: Examples, wanted: Array
) -> Iterator[tuple[Array, Pairs]]:
    """The `wanted` questions' pairs, each with its question's row."""
    for rows, model in folds:
        rows = rows[wanted[rows]]
        for block, pairs in own_pairs(model, people.questions[rows]):
            yield np.broadcast_to(rows[block, None], pairs.columns.shape), pairs


def _fit_picks(folds: list[_Fold], people: Examples, start: Array) -> Array:
    labels, parts = people.labels, []
    for row, pairs in _held_out(folds, people, labels.is_authors_set):
        known, right = labels.look_up(row, pairs.columns)
        kept = known & (sigmoid(logits := prior_logits(pairs)) > NEGLIGIBLE)
        inputs = calibration_inputs(pairs, logits)[:, kept]
        parts.append(
            HeldOut(logits[kept] + start @ inputs, inputs, right[kept], recency(row[kept], len(labels)))
        )
    if not parts:
        return start
    picks = HeldOut.join(parts)
    strengths = [SETTINGS.level_strength, *[SETTINGS.weight_strength] * (CALIBRATION_INPUTS - 1)]
    picks.weights[:] *= len(picks.weights) / max(picks.weights.sum(), 1e-9)
    return start + fit_calibration(picks, strengths)


def _fit_strictness(folds: Sequence[tuple[Array, Model]], people: Examples) -> Strictness:
    labels, parts, tags = people.labels, [], []
    for row, pairs in _held_out(folds, people, labels.verdicts.getnnz(axis=1) > 0):
        picked = pick_logits(pairs)
        logits, weights = (
            usual_logits(pairs, picked),
            pick_sparse(labels.verdicts[row[:, 0]], pairs.columns),
        )
        # An unlikely tag is only judged where someone wants it, which says nothing about the others.
        kept = (weights > 0) & (sigmoid(logits) >= SETTINGS.least_checked)
        # One question's verdicts rise and fall together.
        weights /= np.sqrt(np.maximum(kept.sum(axis=1, keepdims=True), 1))
        inputs, right = strictness_inputs(logits, picked), labels.look_up(row, pairs.columns)[1]
        parts.append(HeldOut(logits[kept], inputs[:, kept], right[kept], weights[kept]))
        tags.append(pairs.columns[kept])
    tag_count = labels.marks.shape[1]
    return (
        Strictness.fit(HeldOut.join(parts), np.concatenate(tags), tag_count)
        if parts
        else Strictness.usual(tag_count)
    )


def recency(row: Array, count: int) -> Array:
    """Sites drift, so of `count` questions the newer weigh more."""
    weights: Array = np.exp(SETTINGS.recency * (row - count) / (count + SETTINGS.sample_prior))
    return weights


def _confidences(samples: list[tuple[Model, Questions]]) -> tuple[Array, Array]:
    """Of the tags that the lower threshold would hold for, and of the further ones."""
    best, further = [np.zeros(0)], [np.zeros(0)]
    for model, questions in samples:
        for _, pairs in own_pairs(model, questions):
            confidence = chances_of(pairs, pick_logits(pairs))[0]
            is_best = confidence >= confidence.max(axis=1, keepdims=True)
            if not model.gives_one_tag:
                is_best |= is_evident(pairs)
                further.append(confidence[~is_best])
            best.append(confidence[is_best])
    return np.concatenate(best), np.concatenate(further)
