import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn import metrics as reference

from tagger.ml.evaluation import metrics, thresholds
from tagger.ml.evaluation.mistakes import Mistakes
from tagger.ml.evaluation.predictions import Outcomes, Predictions, count_known
from tagger.ml.evaluation.results import Confusion
from tagger.ml.scoring import IGNORED, NEGATIVE, POSITIVE, Labels

TAGS = 7


def outcomes_of(scores, marks, known_tags=None, listed=TAGS):
    """Suggests from 0.3 and applies from 0.7."""
    scores, marks = np.array(scores), np.array(marks)
    pairs = [
        (row, tag, own[tag], int(own[tag] >= 0.3) + int(own[tag] >= 0.7))
        for row, own in enumerate(scores)
        for tag in np.argsort(-own, kind="stable")[:listed]
    ]
    known_tags = np.full(len(marks), marks.shape[1]) if known_tags is None else known_tags
    return Outcomes.against(Predictions.of(pairs), Labels(sparse.csr_matrix(marks), known_tags))


@settings(max_examples=25)
@given(seed=st.integers(0, 10_000), listed=st.sampled_from([3, TAGS]))
def test_figures_agree_with_scikit_learn_on_the_known_pairs(seed, listed):
    random = np.random.default_rng(seed)
    marks = random.choice([0, POSITIVE, NEGATIVE, IGNORED], (40, TAGS), p=[0.5, 0.3, 0.1, 0.1])
    known_tags = random.choice([0, 4, TAGS], 40)
    right = marks == POSITIVE
    known = np.where(marks == 0, np.arange(TAGS) < known_tags[:, None], marks != IGNORED)
    assume(right.any(axis=0).all() and (known & ~right).any(axis=0).all())
    scores = (0.3 * right + 0.7 * random.random(marks.shape)).round(1)  # many ties
    outcomes = outcomes_of(scores, marks, known_tags, listed)
    np.put_along_axis(scores, np.argsort(-scores, kind="stable")[:, listed:], -1, axis=1)

    figures = metrics.figures(outcomes, 0.9)
    expected = reference.precision_recall_fscore_support(right[known], scores[known] >= 0.3, average="binary")
    assert (figures.precision, figures.recall, figures.f1) == pytest.approx(expected[:3])
    assert figures.auc == pytest.approx(reference.roc_auc_score(right[known], scores[known]))
    precision, recall, at = reference.precision_recall_curve(right[known], scores[known])
    precision, recall = precision[:-1][at >= 0], recall[:-1][at >= 0]
    assert figures.recall_at_precision == pytest.approx(recall[precision >= 0.9].max(initial=0))
    assert figures.best_f1 == pytest.approx((2 * precision * recall / (precision + recall + 1e-12)).max())
    assert count_known(outcomes.labels).tolist() == known.sum(axis=0).tolist()

    tags = metrics.tag_figures(outcomes, "0123456", np.zeros(TAGS))
    assert figures.macro_f1 == pytest.approx(np.mean([tag.f1 for tag in tags]))
    for tag in tags:
        truth, own = (matrix[known[:, int(tag.name)], int(tag.name)] for matrix in (right, scores))
        assert tag.f1 == pytest.approx(reference.f1_score(truth, own >= 0.3))
        assert tag.auc == pytest.approx(reference.roc_auc_score(truth, own))


def test_ranking_agrees_with_scikit_learn():
    random = np.random.default_rng(1)
    scores, right = random.random((60, TAGS)), random.random((60, TAGS)) < 0.4
    right[:, 0] = True
    figures = metrics.figures(outcomes_of(scores, right.astype(int)), 0.9)
    assert figures.ndcg_at_5 == pytest.approx(reference.ndcg_score(right, scores, k=5))
    assert figures.p_at_1 == pytest.approx(right[np.arange(60), scores.argmax(axis=1)].mean())


def test_a_tag_that_nobody_judged_is_work_but_neither_right_nor_wrong():
    outcomes = outcomes_of([[0.9, 0.8, 0.4]], [[POSITIVE, 0, 0]], known_tags=[0])
    figures, applied = metrics.figures(outcomes, 0.9), thresholds.applied(outcomes, outcomes.applied)
    assert (figures.precision, figures.auc, figures.p_at_1) == (1, None, None)
    assert (applied.count, applied.known, applied.precision) == (2, 1, 1)
    assert Mistakes(outcomes, "abc", lambda row: ("", "")).most_wrong() == []


def test_advice_is_the_lowest_threshold_that_holds_and_needs_enough_tags():
    scores = [[0.95]] * 12 + [[0.8]] * 8 + [[0.5]] * 10
    marks = [[1]] * 12 + [[1]] * 6 + [[0]] * 12
    advice = thresholds.advise(outcomes_of(scores, marks), 0.9)
    assert (advice.threshold, advice.applied.precision, advice.applied.coverage) == (0.8, 0.9, 20 / 30)
    assert thresholds.advise(outcomes_of(scores, marks), 0.91).threshold == 0.95
    assert thresholds.advise(outcomes_of(scores[5:], marks[5:]), 0.99) is None


def test_workload_moves_tags_between_applying_and_review():
    outcomes = outcomes_of([[0.9, 0.6, 0.2], [0.4, 0.1, 0.0]], [[1, 0, 1], [1, 0, 0]])
    rows = {(w.suggest_threshold, w.apply_threshold): w for w in thresholds.workloads(outcomes, 0.3, 0.7)}
    assert (rows[0.3, 0.7].applied, rows[0.3, 0.7].to_review, rows[0.3, 0.7].recall) == (50, 100, 2 / 3)
    assert (rows[0.3, 0.5].applied, rows[0.3, 0.5].applied_precision) == (100, 0.5)
    assert (rows[0.2, 0.7].to_review, rows[0.2, 0.7].recall) == (150, 1)


def test_calibration_error_weighs_each_tenth_by_its_size_and_skips_the_lowest():
    outcomes = outcomes_of([[0.95, 0.25, 0.05]] * 4, [[1, 1, 1], [1, 0, 1], [1, 0, 1], [0, 0, 1]])
    calibration = metrics.calibration(outcomes)
    assert calibration.error == pytest.approx((0.2 + 0) / 2)
    assert [(b.count, b.precision) for b in calibration.bins] == [(4, 1), (4, 0.25), (4, 0.75)]


@pytest.mark.parametrize(("right", "count"), [(0, 5), (9, 10), (400, 400)])
def test_the_interval_is_wilsons(right, count):
    expected = stats.binomtest(right, count).proportion_ci(method="wilson")
    assert metrics.wilson_interval(right, count) == pytest.approx(tuple(expected), abs=1e-4)


def test_mistakes_name_the_confused_pair_and_the_worst_questions():
    scores = [[0.8, 0.2, 0.0], [0.9, 0.1, 0.0], [0.5, 0.9, 0.05]]
    outcomes = outcomes_of(scores, [[0, 1, 0], [0, 1, 0], [0, 1, 1]], listed=2)
    mistakes = Mistakes(outcomes, "abc", lambda row: (f"Q{row}", "A title"))
    assert mistakes.confusions() == [Confusion("a", "b", 2), Confusion("a", "c", 1)]
    assert [(m.id, m.tag, m.confidence, m.peoples_tags) for m in mistakes.most_wrong()] == [
        ("Q1", "a", 0.9, ["b"])
    ]
    assert [(m.id, m.tag, m.confidence, m.offered_tags) for m in mistakes.most_missed()] == [
        ("Q2", "c", None, ["b", "a"]),
        ("Q1", "b", 0.1, ["a"]),
    ]
