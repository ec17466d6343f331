"""Fits a model to a site's tags, questions and labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from tagger.ml.scoring import tags as wording
from tagger.ml.scoring.arrays import blocks, scatter, sigmoid, spaced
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
from tagger.ml.scoring.supervised import Guesses, learn, recency_weights
from tagger.ml.scoring.tags import Tag, TagVectors

#: Enough questions to tell what is usual on a site.
_USUAL = 500
#: Below this confidence a guess is dropped, and a wrong tag teaches the calibration nothing.
_NEGLIGIBLE = 0.01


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
    if not tags:
        return model
    checks = HeldOut(np.zeros(0), np.zeros((CALIBRATION_INPUTS, 0)), np.zeros(0), np.zeros(0))
    if len(labelled):
        guesses = guess(model, labelled)
        checks = _hold_out(model, labelled, labels, guesses)
        supervised = learn(model.corpus, labelled, labels, guesses)
        model = replace(model, supervised=supervised, calibration=fit_calibration(checks))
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
    parts = []
    for _, pairs in own_pairs(model, questions):
        chances = sigmoid(prior_logits(pairs))
        values = chances * (chances > _NEGLIGIBLE), pairs.of(pairs.block.anywhere) > WHOLE
        parts.append([scatter(each, pairs.columns, len(model.keys)) for each in values])
    guesses = Guesses(*(sparse.vstack(column, format="csr") for column in zip(*parts, strict=True)))
    for matrix in guesses:
        matrix.eliminate_zeros()
    return guesses


def _hold_out(model: Model, questions: Questions, labels: Labels, guesses: Guesses) -> HeldOut:
    """Predict the newest labels in stretches of time, so that no series of questions predicts itself."""
    count, parts = len(labels), []
    size = min(-(-count // SETTINGS.folds), SETTINGS.most_held_out)
    for end in range(count, max(count - SETTINGS.most_held_out, 0), -size)[: SETTINGS.folds]:
        held = np.arange(max(end - size, 0), end)
        rest = np.setdiff1d(np.arange(count), held)
        seen = questions[rest], labels[rest], Guesses(*(matrix[rest] for matrix in guesses))
        without = replace(model, supervised=learn(model.corpus, *seen) if len(rest) else None)
        for rows, pairs in own_pairs(without, questions[held]):
            logits, row = prior_logits(pairs), np.broadcast_to(held[rows, None], pairs.columns.shape)
            known, right = labels.look_up(row, pairs.columns)
            kept = known & (sigmoid(logits) > _NEGLIGIBLE)
            parts.append((logits[kept], calibration_inputs(pairs, logits)[:, kept], right[kept], row[kept]))
    logits, inputs, right, row = (np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True))
    # People who only reject, or only add, don't show how often the scorer is right.
    is_partial = labels.is_partial[row]
    is_offered = is_partial & (sigmoid(logits) >= SETTINGS.first_suggest)
    accepted = right[is_offered].sum() / max(is_offered.sum(), 1)
    balance = min(1, 10 * min(accepted, 1 - accepted))
    recency = recency_weights(count)[row]
    weights = (
        np.where(is_partial, balance * is_offered, 1) * recency / recency.mean(dtype=float)
        if len(row)
        else recency
    )
    return HeldOut(logits, inputs, right, weights)


def _thresholds(model: Model, unlabelled: Questions, checks: HeldOut) -> Thresholds:
    if len(model.corpus.sample) < SETTINGS.sample_prior:
        return Thresholds()
    checked = sigmoid(checks.logits + model.calibration @ checks.inputs)
    usual = [sigmoid(calibrated_logits(pairs)).ravel() for _, pairs in own_pairs(model, unlabelled)]
    return Thresholds.estimate(np.concatenate([checked, *usual]), checked, checks.right, checks.weights)
