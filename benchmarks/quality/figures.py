"""Quality figures for scores against true tags. docs/quality.md defines them."""

from dataclasses import replace

import numpy as np

from benchmarks.quality.corpus import Corpus
from tagger.ml.scoring import APPLY_THRESHOLD, SUGGEST_THRESHOLD, Labels, Model, Scorer, Scores, fit
from tagger.ml.scoring.arrays import Array, pick, spaced
from tagger.ml.scoring.network import Prior

_LISTED = 10


def fit_site(site: Corpus, rows: Array, prior: Prior | None = None, labels: Labels | None = None) -> Model:
    """A model that has `labels` for `rows`, by default their true tags, and none for the other questions."""
    rest = site[np.setdiff1d(np.arange(len(site)), rows)]
    labels = site[rows].labels() if labels is None else labels
    return fit(
        site.tags, site.tag_vectors, site[rows].questions, labels, rest.questions, site.language, prior
    )


def score(model: Model, site: Corpus) -> Scores:
    return Scorer(model, site.tags, site.tag_vectors).score(site.questions)


def measure(corpus: Corpus, label_count: int, prior: Prior | None = None) -> dict[str, float]:
    history, new = corpus.halves()
    scores = score(fit_site(history, spaced(len(history), label_count), prior), new)
    ceiling = np.where(scores.word_share >= 1, APPLY_THRESHOLD, SUGGEST_THRESHOLD) - 0.01
    confidence = np.where(new.readable[:, None], scores.confidence, np.minimum(scores.confidence, ceiling))
    return figures(replace(scores, confidence=confidence), new.truth)


def figures(scores: Scores, truth: Array) -> dict[str, float]:
    confidence, hit = scores.confidence, pick(truth, scores.tags)
    offered, applied = confidence >= SUGGEST_THRESHOLD, confidence >= APPLY_THRESHOLD
    listed = offered | (np.arange(confidence.shape[1]) < _LISTED)
    order = np.argsort(-confidence[listed])
    found, shown = np.cumsum(hit[listed][order]), np.arange(1, len(order) + 1)
    likely = listed & (confidence >= 0.2)
    gaps = np.bincount(np.minimum(confidence[likely] * 10, 9).astype(int), (confidence - hit)[likely])
    true, offers, right = (
        truth.sum(axis=0),
        *(np.bincount(scores.tags[pairs], minlength=truth.shape[1]) for pairs in (offered, offered & hit)),
    )
    values = {
        "p_at_1": hit[:, 0].mean(),
        "f1": _ratio(2 * right.sum(), offers.sum() + true.sum()),
        "macro_f1": _ratio((2 * right / np.maximum(offers + true, 1)).sum(), (true > 0).sum()),
        "best_f1": (2 * found / (shown + true.sum())).max(),
        "recall_at_90": _ratio(found[found >= 0.9 * shown].max(initial=0), true.sum()),
        "applied_precision": _ratio(hit[applied].sum(), applied.sum()),
        "applied_confidence": _ratio(confidence[applied].sum(), applied.sum()),
        "applied_coverage": applied.any(axis=1).mean(),
        "calibration_error": _ratio(np.abs(gaps).sum(), likely.sum()),
    }
    return {name: round(float(value), 3) for name, value in values.items()}


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else float("nan")
