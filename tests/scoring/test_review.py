import numpy as np
import pytest

from tagger.ml.scoring import IGNORED, NEGATIVE, POSITIVE, Scores, held_out_loss, pick_varied, teaching_value


def scores(*rows):
    confidence = np.array(rows, np.float32)
    return Scores(np.tile(np.arange(confidence.shape[1]), (len(rows), 1)), *[confidence] * 8)


@pytest.mark.parametrize(
    ("row", "known", "chance"),
    [
        ({0: POSITIVE}, 3, 0.8 * 0.7),
        ({0: POSITIVE}, 0, 0.8),
        ({0: POSITIVE, 1: IGNORED}, 3, 0.8),
        ({1: NEGATIVE}, 0, 0.7),
        ({2: POSITIVE}, 0, 0.002),  # not on the shortlist
    ],
)
def test_loss_counts_the_pairs_that_were_judged(world, row, known, chance):
    loss = held_out_loss(scores([0.8, 0.3]), world.labels([row], 3, known))
    assert loss == pytest.approx(-np.log(chance), rel=1e-4)


def test_doubt_is_worth_more_than_certainty():
    doubtful, sure, hopeless = teaching_value(scores([0.5, 0.4], [0.98, 0.01], [0.02, 0.01]))
    assert doubtful > 3 * max(sure, hopeless)


def test_templated_questions_do_not_fill_the_queue(world):
    templated = [f"Will bitcoin close above the exchange record on day{day}" for day in range(200)]
    vectors = world.questions([*templated, *world.titles(300)]).vectors
    picks = pick_varied(vectors, np.r_[np.full(200, 1.0), np.full(300, 0.5)], 20)
    assert len(set(picks)) == 20
    assert 1 <= (picks < 200).sum() <= 6


@pytest.mark.parametrize("size", [0, 1, 3])
def test_a_short_queue_is_picked_whole(size):
    assert sorted(pick_varied(np.ones((size, 4)), np.zeros(size), 10)) == list(range(size))
