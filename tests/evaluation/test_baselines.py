import numpy as np
import pytest
from scipy import sparse

from tagger.ml.evaluation import baselines, metrics
from tagger.ml.evaluation.predictions import LISTED, Outcomes
from tagger.ml.scoring import Labels

LEARNED = [baselines.tfidf_linear, baselines.random_forest]


def task_of(tag_count, past=240):
    """Each question is about one tag, in its words and in its vector. Returns the new ones' labels too."""
    topics = np.arange(past + 48) % tag_count
    names = np.eye(tag_count, 32, dtype=np.float32)
    vectors = names[topics] + np.random.default_rng(0).normal(0, 0.02, (len(topics), 32)).astype(np.float32)
    sample = baselines.Features(vectors, baselines.count_words((f"about topic{t}" for t in topics), "en"))
    labels = Labels(sparse.eye(tag_count, dtype=np.int8).tocsr()[topics], np.full(len(topics), tag_count))
    return baselines.Task(sample[:past], labels[:past], sample[past:], np.arange(tag_count), names), labels[
        past:
    ]


def figures(baseline, task, labels):
    return metrics.figures(Outcomes.against(baselines.predict(baseline, task), labels), 0.9)


@pytest.mark.parametrize("tag_count", [1, 3, 24])
@pytest.mark.parametrize("baseline", [baselines.plain_cosine, *LEARNED])
def test_a_baseline_finds_its_threshold_and_solves_an_easy_site(baseline, tag_count):
    assert figures(baseline, *task_of(tag_count)).f1 > 0.9


def test_most_frequent_ranks_by_use():
    task, _ = task_of(3)
    rows = np.r_[2:240:3, 1:60:3, 0:30:3]
    task = task._replace(past=task.past[: len(rows)], labels=task.labels[rows])
    assert baselines.predict(baselines.most_frequent, task).tags[:3].tolist() == [2, 1, 0]


@pytest.mark.parametrize("baseline", LEARNED)
def test_an_unjudged_tag_is_no_negative_example(baseline):
    task, labels = task_of(3)
    judged = (np.arange(240) % 10 == 0)[:, None]
    partial = Labels(task.labels.marks.multiply(judged).tocsr(), judged.ravel() * 3)
    tags, blocks = baseline(task._replace(labels=partial))
    scores, right = next(blocks), labels.marks.toarray()[:, tags] == 1
    assert np.median(scores[right]) > 0.5


@pytest.mark.parametrize("baseline", baselines.BASELINES.values())
def test_a_history_of_only_rejections_offers_nothing(baseline):
    task, _ = task_of(3)
    rejections = Labels(-task.labels.marks, np.zeros(240))
    assert not baselines.predict(baseline, task._replace(labels=rejections)).levels.any()


@pytest.mark.parametrize("baseline", LEARNED)
def test_a_large_vocabulary_is_cut_to_its_most_used_tags(baseline, monkeypatch):
    monkeypatch.setattr(baselines, "MAX_LEARNED_TAGS", 22)
    predictions = baselines.predict(baseline, task_of(24)[0])
    assert len(predictions.tags) == 48 * LISTED
    assert set(predictions.tags) == set(range(22))
