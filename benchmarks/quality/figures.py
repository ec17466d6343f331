"""Quality figures for scores against true tags. docs/quality.md defines them."""

from collections.abc import Sequence

import numpy as np

from benchmarks.quality.corpus import Corpus
from tagger.ml.scoring import Answers, Labels, Model, Scorer, Scores, fit
from tagger.ml.scoring.arrays import Array, pick, spaced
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


def measure(corpus: Corpus, label_count: int, prior: Prior | None = None) -> Figures:
    history, new = corpus.halves()
    return figures(fit_site(history, spaced(len(history), label_count), prior), new)


def figures(model: Model, new: Corpus, answers: Answers | None = None) -> Figures:
    answers = answers if model.trust.level else None
    scores, truth = score(model, new, answers), new.truth
    thresholds = model.trust.thresholds if answers else model.thresholds
    suggest_at, apply_at = thresholds.suggest_at, thresholds.apply_at()
    ceiling = np.where(scores.word_share >= 1, apply_at, suggest_at) - 0.01
    confidence = np.where(new.readable[:, None], scores.confidence, np.minimum(scores.confidence, ceiling))
    hit, offered, applied = pick(truth, scores.tags), confidence >= suggest_at, confidence >= apply_at
    listed = offered | (np.arange(confidence.shape[1]) < _LISTED)
    order = np.argsort(-confidence[listed])
    found, shown = np.cumsum(hit[listed][order]), np.arange(1, len(order) + 1)
    likely = listed & (confidence >= 0.2)
    gaps = np.bincount(np.minimum(confidence[likely] * 10, 9).astype(int), (confidence - hit)[likely])
    put, put_right = (np.bincount(scores.tags[p], minlength=truth.shape[1]) for p in (applied, applied & hit))
    precision = _ratio(hit[applied].sum(), applied.sum())
    values = {
        "p_at_1": hit[:, 0].mean(),
        "f1": _ratio(2 * hit[offered].sum(), offered.sum() + truth.sum()),
        "best_f1": (2 * found / (shown + truth.sum())).max(),
        "recall_at_90": _ratio(found[found >= 0.9 * shown].max(initial=0), truth.sum()),
        "precision": precision,
        "coverage": applied.any(axis=1).mean(),
        "sites_at_80": precision >= 0.8,
        "overconfidence": np.maximum(_ratio(confidence[applied].sum(), applied.sum()) - precision, 0),
        "runaway_tags": ((put >= 20) & (put_right < put / 4)).sum(),
        "calibration_error": _ratio(np.abs(gaps).sum(), likely.sum()),
        "apply_at": apply_at,
        "suggest_at": suggest_at,
    }
    return {name: round(float(value), 3) for name, value in values.items()}


def mean_of(rows: Sequence[Figures]) -> Figures:
    """Each over the sites that have it."""
    return {name: round(float(np.nanmean([row[name] for row in rows])), 3) for name in rows[0]}


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else float("nan")
