"""Fits a model to a site's tags, questions and labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from tagger.scoring.appraisal import Appraisal
from tagger.scoring.arrays import blocks, rounded, sigmoid
from tagger.scoring.data import Labels, Questions
from tagger.scoring.lessons import Guesses, learn
from tagger.scoring.model import Model
from tagger.scoring.network import Network, Prior, shipped_prior
from tagger.scoring.profiles import place_tags
from tagger.scoring.site import MAX_SAMPLE, Site, draw_sample
from tagger.scoring.supervised import trust
from tagger.scoring.tags import (
    REFERENCE_PHRASES,
    REFERENCE_TAGS,
    Tag,
    TagVectors,
    key_digests,
    name_vectors,
    wording_digests,
)
from tagger.scoring.terms import Terms

MAX_LABELLED = 50_000
MAX_UNLABELLED = MAX_SAMPLE

_MIN_LABELS_TO_CALIBRATE = 40
_MAX_CALIBRATION_ROWS = 2_000
_PRIOR_STRENGTH = 60.0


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
    dimensions = len(tag_vectors[REFERENCE_PHRASES[0]])
    for questions in (labelled, unlabelled):
        questions.check_dimensions(dimensions)
    names = rounded(name_vectors(tags, tag_vectors, dimensions))
    references = name_vectors(REFERENCE_TAGS, tag_vectors, dimensions)
    site = Site.survey(draw_sample(labelled, unlabelled, dimensions), names, references, language)
    profiles, contest = place_tags(site, tags, names, tag_vectors)
    model = Model(
        key_digests(tags), wording_digests(tags), site, contest, profiles, prior or shipped_prior(), None
    )
    if not len(labelled) or not tags:
        return model

    guesses = guess(model, labelled)
    networks = Prior(model.networks.similarity, _calibrate(model, labelled, labels, guesses))
    return replace(teach(model, labelled, labels, guesses), networks=networks)


def appraise(model: Model, questions: Questions) -> Iterator[tuple[slice, Appraisal]]:
    for rows in blocks(len(questions), len(model.keys)):
        yield rows, Appraisal(model, model.profiles, questions[rows])


def guess(model: Model, questions: Questions) -> Guesses:
    parts = [appraisal.guesses() for _, appraisal in appraise(model, questions)]
    return Guesses(
        sparse.vstack([part.chances for part in parts], format="csr"),
        sparse.vstack([part.named for part in parts], format="csr"),
    )


def teach(model: Model, questions: Questions, labels: Labels, guesses: Guesses) -> Model:
    centred, terms = model.site.centre(questions.vectors), Terms.unpack(questions.terms)
    return replace(model, lessons=learn(model.site, centred, terms, labels, guesses))


def _calibrate(model: Model, questions: Questions, labels: Labels, guesses: Guesses) -> Network:
    """Update the prior's output layer by how the older labels predict the newest."""
    network = model.networks.supervised
    if len(labels) < _MIN_LABELS_TO_CALIBRATE or not _PRIOR_STRENGTH:
        return network
    cut = len(labels) - min(len(labels) // 4, _MAX_CALIBRATION_ROWS)
    rehearsal = teach(
        model, questions[:cut], labels[:cut], Guesses(guesses.chances[:cut], guesses.named[:cut])
    )
    held_out, parts = labels[cut:], []
    for rows, appraisal in appraise(rehearsal, questions[cut:]):
        verdict = appraisal.own
        known, right = held_out[rows].judge(np.arange(len(verdict.columns))[:, None], verdict.columns)
        units = np.concatenate([network.units(verdict.features), np.ones((1, *known.shape), np.float32)])
        partial = np.broadcast_to(held_out.known_tags[rows, None] == 0, known.shape)
        parts.append(
            (
                (units * trust(verdict.features))[:, known].T,
                verdict.logits[known],
                right[known],
                partial[known],
            )
        )
    inputs, logits, right, partial = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))

    # Moderators who only reject, or only add, say nothing about how often the scorer is right.
    accepted = right[partial].sum() / max(partial.sum(), 1)
    weights = np.where(partial, min(1, 5 * min(accepted, 1 - accepted)), 1)
    change = np.zeros(inputs.shape[1])
    # Bounding the curvature from below keeps Newton's steps from overshooting.
    for _ in range(12):
        chances = sigmoid(logits + inputs @ change)
        slope = inputs.T @ (weights * (chances - right)) + _PRIOR_STRENGTH * change
        curvature = (
            inputs.T * (weights * np.maximum(chances * (1 - chances), np.abs(chances - right) / 4))
        ) @ inputs
        change -= np.linalg.solve(curvature + _PRIOR_STRENGTH * np.eye(len(change)), slope)
    return network.shifted(change[:-1], change[-1])
