"""Fits a model to a site's tags, questions and labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from tagger.ml.scoring.adapting import adapt
from tagger.ml.scoring.appraisal import Verdict, appraise
from tagger.ml.scoring.arrays import rounded
from tagger.ml.scoring.coverage import apply_prior
from tagger.ml.scoring.data import Labels, Questions
from tagger.ml.scoring.lessons import Guesses, learn
from tagger.ml.scoring.model import Model
from tagger.ml.scoring.network import Prior, shipped_prior
from tagger.ml.scoring.profiles import place_tags
from tagger.ml.scoring.site import MAX_SAMPLE, Site, draw_sample
from tagger.ml.scoring.tags import (
    REFERENCE_PHRASES,
    REFERENCE_TAGS,
    Tag,
    TagVectors,
    key_digests,
    name_vectors,
    wording_digests,
)

MAX_LABELLED = 50_000
MAX_UNLABELLED = MAX_SAMPLE

_ADAPTING_ROWS = 1_500
_SIMILARITY_STRENGTH = 150.0
_SUPERVISED_STRENGTH = 1_000.0
_MIN_LABELS_TO_REHEARSE = 200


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
    sample = draw_sample(labelled, unlabelled, dimensions)
    site = Site.survey(sample, names, references, language)
    profiles, contest = place_tags(site, tags, names, tag_vectors)
    prior = prior or shipped_prior()
    digests = key_digests(tags), wording_digests(tags)
    model = Model(
        *digests, site, contest, profiles, prior.standalone, prior.supervised, None, np.zeros(2, np.float32)
    )
    model = apply_prior(model, prior, sample)
    if not len(labelled) or not tags:
        return model
    model = adapt_similarity(model, labelled, labels)
    guesses = guess(model, labelled)
    return teach(_adapt_supervised(model, labelled, labels, guesses), labelled, labels, guesses)


def guess(model: Model, questions: Questions) -> Guesses:
    parts = [appraisal.guesses() for _, appraisal in appraise(model, questions)]
    return Guesses(
        sparse.vstack([part.chances for part in parts], format="csr"),
        sparse.vstack([part.named for part in parts], format="csr"),
    )


def teach(model: Model, questions: Questions, labels: Labels, guesses: Guesses) -> Model:
    return replace(model, lessons=learn(model.site, questions, labels, guesses))


def adapt_similarity(model: Model, questions: Questions, labels: Labels) -> Model:
    """Learn how this site weighs words against meaning. That also helps the tags that have no examples."""
    newest = slice(-_ADAPTING_ROWS, None)
    batches = _verdicts(model, questions[newest], labels[newest])
    network = adapt(model.similarity_network, batches, _SIMILARITY_STRENGTH)
    return replace(model, similarity_network=network)


def _adapt_supervised(model: Model, questions: Questions, labels: Labels, guesses: Guesses) -> Model:
    """Rehearse: learn from the older labels, predict the newest, and correct what that shows."""
    if len(labels) < _MIN_LABELS_TO_REHEARSE:
        return model
    cut = len(labels) - min(len(labels) // 4, _ADAPTING_ROWS)
    older = Guesses(guesses.chances[:cut], guesses.named[:cut])
    batches = _verdicts(teach(model, questions[:cut], labels[:cut], older), questions[cut:], labels[cut:])
    network = adapt(model.supervised_network, batches, _SUPERVISED_STRENGTH)
    return replace(model, supervised_network=network)


def _verdicts(model: Model, questions: Questions, labels: Labels) -> Iterator[tuple[Verdict, Labels]]:
    return ((appraisal.own, labels[rows]) for rows, appraisal in appraise(model, questions))
