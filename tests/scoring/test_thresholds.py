import numpy as np
import pytest

from tagger.ml.scoring import Labels, Tag, Thresholds


def estimate(count, shortfall):
    """Tags are right `shortfall` less often than their confidences claim."""
    random = np.random.default_rng(0)
    checked = random.uniform(0.3, 1, count)
    return Thresholds.estimate(checked, checked, random.random(count) < checked - shortfall, np.ones(count))


def test_the_threshold_follows_the_aim_and_the_checks():
    honest, boastful = estimate(4_000, 0), estimate(4_000, 0.05)
    assert honest.apply_at(0.85) == pytest.approx(0.7, abs=0.03)
    assert honest.apply_at(0.95) == pytest.approx(0.9, abs=0.03)
    assert boastful.apply_at(0.85) == pytest.approx(0.8, abs=0.03)


def test_a_site_with_nothing_checked_still_follows_the_aim():
    assert Thresholds().apply_at(0.85) < Thresholds().apply_at(0.9) < Thresholds().apply_at(0.99) <= 0.99


def test_sets_that_were_left_to_the_tagger_measure_no_precision(world):
    labels = world.labels([[i % 6] for i in range(60)])
    left = Labels(labels.marks, labels.known_tags, np.ones(60, bool))
    assert len(world.fit(None, world.titles(60), labels).thresholds.precisions)
    assert not len(world.fit(None, world.titles(60), left).thresholds.precisions)


def test_a_name_without_a_topic_is_not_applied_until_it_has_examples(world):
    tags, title = [*world.tags, Tag("top", "Top Questions")], "Top Questions rocket orbit"
    assert world.confidences(world.fit(tags), [title], tags)[0, 6] < 0.5
    labels = world.labels([[i % 6, 6] if i % 6 == 4 else [i % 6] for i in range(90)], 7)
    assert world.confidences(world.fit(tags, world.titles(90), labels), [title], tags)[0, 6] > 0.7


def test_a_tag_that_the_archive_never_used_is_found_once_its_subject_arrives(world):
    kept = [i for i in range(600) if i % 6 != 5]
    titles = [world.titles(600)[i] for i in kept]
    model = world.fit(None, titles, world.labels([[i % 6] for i in kept]), unlabelled=0)
    table = world.confidences(model, ["Climate warming drought", "glacier carbon emissions"])
    assert table.argmax(axis=1).tolist() == [5, 5]
    assert table[0, 5] >= model.thresholds.suggest_at
