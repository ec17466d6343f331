import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagger.ml.scoring import IGNORED, NEGATIVE, POSITIVE, Labels, PrecisionCurve, Tag

APPLY_THRESHOLD = PrecisionCurve().thresholds().best_at

DESK = Tag("desk", "Desk 7")  # a name that says nothing


def test_labels_teach_what_similarity_misses(world):
    tags = [*world.tags, DESK]
    rows = [[i % 6, 6] if i % 6 == 4 else [i % 6] for i in range(90)]
    model = world.fit(tags, world.titles(90), world.labels(rows, 7))
    titles = world.titles(6, seed=1)
    taught = world.confidences(model, titles, tags)[:, 6]
    assert taught[4] > 2 * np.delete(taught, 4).max()
    assert taught[4] > 2 * world.confidences(model, titles, tags, "similarity_confidence")[4, 6]


def test_a_rare_tag_is_not_drowned(world):
    titles = [title for i, title in enumerate(world.titles(900)) if i % 6 == 0 or i in (1, 7, 13)]
    rows = [[1] if set(title.split()) & set(world.subjects["Sports"].split()) else [0] for title in titles]
    table = world.confidences(world.fit(None, titles, world.labels(rows)), world.titles(2, seed=1))
    assert table[1, 1] > 2 * table[1, 0]


def test_rejections_lower_their_tag_and_no_other(world):
    rejected = world.titles(120)[::6]
    model = world.fit(None, rejected, world.labels([{0: NEGATIVE}] * 20, known=0))
    titles = world.titles(6, seed=1)
    change = world.confidences(model, titles) - world.confidences(world.fit(), titles)
    assert -change[0, 0] > 3 * np.abs(change.diagonal()[1:]).max()


@pytest.mark.parametrize(
    ("row", "known", "kept"),
    [
        ({0: POSITIVE}, 6, False),
        ({0: POSITIVE}, 0, True),
        ({0: POSITIVE}, 4, True),
        ({0: POSITIVE, 4: IGNORED}, 6, True),
    ],
    ids=["complete set", "partial review", "tag is newer than the set", "ignored pair"],
)
def test_only_a_complete_set_speaks_against_absent_tags(world, row, known, kept):
    about_space = world.titles(180)[4::6]
    model = world.fit(None, about_space, world.labels([row] * 30, known=known))
    before, after = (world.confidences(each, ["rocket orbit launch"])[0, 4] for each in (world.fit(), model))
    assert (after > 0.8 * before) == kept


def test_one_label_changes_little(world):
    model = world.fit(None, world.titles(1), world.labels([[0]]))
    table = world.confidences(model, world.titles(6, seed=1))
    assert np.abs(table - world.confidences(world.fit(), world.titles(6, seed=1))).mean() < 0.05


def test_a_lone_tag_on_every_question(world):
    model = world.fit([DESK], world.titles(250), world.labels([[0]] * 250, 1), unlabelled=0)
    assert world.confidences(model, world.titles(12, seed=1), [DESK]).min() >= APPLY_THRESHOLD


def test_identical_questions(world):
    model = world.fit(None, ["rocket orbit"] * 700, world.labels([[4]] * 700), unlabelled=0)
    assert world.confidences(model, ["rocket orbit"])[0, 4] >= APPLY_THRESHOLD


def test_fitting_is_deterministic(world):
    first, second = (
        world.fit(None, world.titles(12), world.labels([[0]] * 12)).to_arrays() for _ in range(2)
    )
    assert all(np.array_equal(first[name], second[name]) for name in first)


def test_labels_must_match_the_questions_and_tags(world):
    with pytest.raises(ValueError, match="1 questions and 6 tags"):
        world.fit(None, ["rocket"], Labels.empty(6))


@settings(max_examples=40)
@given(st.data())
def test_any_labels_give_confidences(world, data):
    tags = world.tags[: data.draw(st.integers(1, 6))]
    marks = st.dictionaries(st.integers(0, len(tags) - 1), st.sampled_from([POSITIVE, NEGATIVE, IGNORED]))
    rows = data.draw(st.lists(marks, max_size=5))
    known = np.array([data.draw(st.integers(0, len(tags))) for _ in rows], int)
    titles = [data.draw(st.sampled_from(["", "?", "rocket", "Elections vaccine", "选举"])) for _ in rows]
    model = world.fit(
        tags, titles, world.labels(rows, len(tags), known), data.draw(st.sampled_from([0, 1, 9]))
    )
    table = world.confidences(model, ["", "rocket", *titles])
    assert ((table >= 0) & (table <= 1)).all()


def test_where_names_say_nothing_a_named_tag_still_comes_first(world):
    tags = [*(Tag(str(key), f"Desk{key}") for key in range(6)), Tag("k", "Knitting")]
    model = world.fit(tags, world.titles(210), world.labels([[i % 6] for i in range(210)], 7), unlabelled=0)
    table = world.confidences(model, [*world.titles(6, seed=1), "Knitting"], tags)
    assert table.argmax(axis=1).tolist() == list(range(7))
    assert table.diagonal()[:6].min() >= APPLY_THRESHOLD
