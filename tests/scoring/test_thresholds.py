from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from tagger.ml.scoring import NEGATIVE, POSITIVE, Labels, PrecisionCurve, Tag
from tagger.ml.scoring.thresholds import allowance


def curve(least, most, allowed=0.0):
    return PrecisionCurve.estimate(np.linspace(least, most, 4_000), np.zeros(0), allowed)


def test_the_thresholds_are_the_lowest_that_hold_the_aim():
    assert curve(0.3, 1).thresholds(0.85).best_at == pytest.approx(0.7, abs=0.02)
    assert curve(0.3, 1).thresholds(0.95).best_at == pytest.approx(0.9, abs=0.02)
    assert curve(0.9, 1).thresholds(0.85).best_at == 0.5
    assert curve(0.3, 0.6).thresholds(0.85).best_at > 0.6


@pytest.mark.parametrize("precisions", [(0.01, 0.6, 0.85), (0.85, 0.9, 1)])
def test_a_site_with_nothing_checked_still_follows_the_aim(precisions):
    low, middle, high = (PrecisionCurve().thresholds(precision) for precision in precisions)
    assert low.best_at < middle.best_at < high.best_at < 1
    assert all(each.suggest_at <= each.best_at <= each.apply_at for each in (low, middle, high))


def test_checks_and_a_few_untested_tags_leave_no_allowance():
    usual = allowance(40, 1_000, 0, 0)
    assert allowance(40, 1_000, 30, 30) > 0.8 * usual > 0.2 * usual > allowance(40, 1_000, 150, 150)
    assert allowance(4, 1_000, 0, 0) < 0 < 0.7 * usual < allowance(4, 1_000, 100, 0)


def checked(world, count, share):
    """Moderators check each question's own subject, and accept this share."""
    accepted = np.random.default_rng(0).random(count) < share
    labels = world.labels([{i % 6: POSITIVE if yes else NEGATIVE} for i, yes in enumerate(accepted)], known=0)
    return replace(labels, verdicts=abs(labels.marks).astype(np.float32))


def test_verdicts_move_confidences_both_ways_and_other_decisions_less(world):
    def mean_confidence(labels):
        model = world.fit(None, world.titles(len(labels)), labels)
        return world.confidences(model, world.titles(60, seed=1)).max(axis=1).mean()

    strict = checked(world, 150, 0.5)
    assert mean_confidence(strict) == pytest.approx(0.5, abs=0.12)
    assert (
        mean_confidence(strict) < mean_confidence(Labels.empty(6)) < mean_confidence(checked(world, 150, 1))
    )
    assert not world.fit(None, world.titles(150), replace(strict, verdicts=None)).strictness.weights.any()


def test_old_questions_verdicts_count_behind_many_newer_labels(world):
    old, new = checked(world, 150, 0.4), world.labels([[i % 6] for i in range(1_200)])
    marks, verdicts = (
        sparse.vstack([getattr(old, n), getattr(new, n)]).tocsr() for n in ("marks", "verdicts")
    )
    labels = Labels(marks, np.append(old.known_tags, new.known_tags), verdicts=verdicts)
    model = world.fit(None, world.titles(1_350), labels)
    assert world.confidences(model, world.titles(60, seed=1)).max(axis=1).mean() < 0.75


def test_sets_that_were_left_to_the_tagger_calibrate_nothing(world):
    labels = world.labels([[i % 6] for i in range(60)])
    own, left = (
        world.fit(None, world.titles(60), replace(labels, left_to_tagger=np.full(60, is_left)))
        for is_left in (False, True)
    )
    assert (own.calibration.any(), own.gives_one_tag) == (True, True)
    assert (left.calibration.any(), left.gives_one_tag) == (False, False)


@pytest.mark.parametrize("name", ["Top Questions", "duplicate", "status: needs triage", "help wanted"])
def test_a_name_without_a_topic_is_not_applied_until_it_has_examples(world, name):
    tags, title = [*world.tags, Tag("top", name)], f"{name} rocket orbit"
    assert world.confidences(world.fit(tags), [title], tags)[0, 6] < 0.5
    labels = world.labels([[i % 6, 6] if i % 6 == 4 else [i % 6] for i in range(90)], 7)
    assert world.confidences(world.fit(tags, world.titles(90), labels), [title], tags)[0, 6] > 0.5


def test_a_tag_that_the_archive_never_used_is_found_once_its_subject_arrives(world):
    kept = [i for i in range(600) if i % 6 != 5]
    titles = [world.titles(600)[i] for i in kept]
    model = world.fit(None, titles, world.labels([[i % 6] for i in kept]), unlabelled=0)
    table = world.confidences(model, ["Climate warming drought", "glacier carbon emissions"])
    assert table.argmax(axis=1).tolist() == [5, 5]
    assert table[0, 5] >= model.precision.thresholds().suggest_at
