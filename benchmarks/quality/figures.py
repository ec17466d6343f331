"""Quality figures for scores against true tags. docs/quality.md defines them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks.quality.corpus import RIGHT, WRONG, Corpus
from tagger.ml.scoring import Answers, Labels, Model, Policy, Scorer, Scores, TagPolicy, fit
from tagger.ml.scoring.arrays import Array, spaced
from tagger.ml.scoring.decision import APPLY, SUGGEST
from tagger.ml.scoring.network import Prior

Figures = dict[str, float]
_LISTED = 10


def fit_site(site: Corpus, rows: Array, prior: Prior | None = None, labels: Labels | None = None) -> Model:
    """A model that has `labels` for `rows`, by default their true tags, and none for the other questions."""
    rest = site[np.setdiff1d(np.flatnonzero(site.readable), rows)]
    labels = site[rows].labels() if labels is None else labels
    return fit(
        site.tags, site.tag_vectors, site[rows].questions, labels, rest.questions, site.language, prior
    )


def score(model: Model, site: Corpus, answers: Answers | None = None) -> Scores:
    return Scorer(model, site.tags, site.tag_vectors).score(site.questions, answers=answers)


def measure(corpus: Corpus, label_count: int, prior: Prior | None = None, seed: int = 0) -> Figures:
    """The labelled questions are evenly spaced, and each seed shifts them."""
    history, new = corpus.halves()
    shift = np.random.default_rng(seed).integers(len(history)) if seed else 0
    rows = np.sort((spaced(len(history), label_count) + shift) % len(history))
    return figures(fit_site(history, rows, prior), new)


def decide(model: Model, site: Corpus, answers: Answers | None = None) -> tuple[Array, Array]:
    """By question and tag: the confidences of those that a save would list, and its actions."""
    answers = answers if model.trust.level else None
    scores, thresholds = score(model, site, answers), model.precision.thresholds()
    tags = [TagPolicy(tag, thresholds) for tag in range(len(site.tags))]
    policy = Policy(tags, gives_one_tag=model.gives_one_tag)
    confidence, actions = np.zeros(site.truth.shape, np.float32), np.zeros(site.truth.shape, np.int8)
    for row, candidates in enumerate(policy.candidates(scores, site.readable, _LISTED, answers)):
        for choice in policy.decide(candidates):
            confidence[row, choice.tag] = max(choice.figures.confidence, 1e-6)
            actions[row, choice.tag] = choice.action
    return confidence, actions


def figures(model: Model, new: Corpus, answers: Answers | None = None) -> Figures:
    confidence, actions = decide(model, new, answers)
    values = _by_grades(new, confidence, actions == APPLY) | _by_peoples_tags(new.truth, confidence, actions)
    return {name: round(float(value), 3) for name, value in values.items()}


def _by_grades(new: Corpus, confidence: Array, applied: Array) -> Figures:
    """NaN on a site without grades."""
    rows = new.graded
    grades, applied = new.grades[rows], applied[rows]
    right = _ratio((grades[applied] == RIGHT).sum(), applied.sum())
    return {
        "right": right,
        "wrong": _ratio((grades[applied] == WRONG).sum(), applied.sum()),
        "well_tagged": _ratio((applied & (grades == RIGHT)).any(axis=1).sum(), len(rows)),
        "claim_gap": abs(_ratio(confidence[rows][applied].sum(), applied.sum()) - right),
        "sites_at_75": right >= 0.75 if len(rows) else np.nan,
    }


def _by_peoples_tags(truth: Array, confidence: Array, actions: Array) -> Figures:
    listed, offered, applied = confidence > 0, actions >= SUGGEST, actions == APPLY
    found = np.cumsum(truth[listed][np.argsort(-confidence[listed])])
    put, put_right = applied.sum(axis=0), (applied & truth).sum(axis=0)
    return {
        "p_at_1": truth[np.arange(len(truth)), confidence.argmax(axis=1)].mean(),
        "best_f1": (2 * found / (np.arange(1, len(found) + 1) + truth.sum())).max(initial=0),
        "f1": _ratio(2 * truth[offered].sum(), offered.sum() + truth.sum()),
        "precision": _ratio(put_right.sum(), put.sum()),
        "coverage": applied.any(axis=1).mean(),
        "suggestions": (actions == SUGGEST).sum(axis=1).mean(),
        "runaway_tags": ((put >= 20) & (put_right < put / 4)).sum(),
    }


def mean_of(rows: Sequence[Figures]) -> Figures:
    """Each over the sites that have it."""
    names = dict.fromkeys(name for row in rows for name in row)
    known = {name: [row[name] for row in rows if not np.isnan(row.get(name, np.nan))] for name in names}
    return {name: round(float(np.mean(values)), 3) for name, values in known.items() if values}


def _ratio(part: float | np.number[Any], whole: float | np.number[Any]) -> float:
    return float(part / whole) if whole else float("nan")
