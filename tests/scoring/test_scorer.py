from dataclasses import replace

import numpy as np
import pytest

from tagger.ml.scoring import PrecisionCurve, Questions, Scorer, Tag

SUGGEST_THRESHOLD, APPLY_THRESHOLD, _ = PrecisionCurve().thresholds()


def assert_applies_only_the_subject(table):
    right = np.arange(len(table))[:, None] % 6 == np.arange(6)
    assert (table.argmax(axis=1) == right.argmax(axis=1)).all()
    assert (table[right] >= APPLY_THRESHOLD).mean() >= 0.9
    assert (table[~right] >= APPLY_THRESHOLD).mean() <= 0.02


def test_questions_get_their_subject(world, model):
    assert_applies_only_the_subject(world.confidences(model, world.titles(30, seed=1)))


@pytest.mark.parametrize(("dimensions", "shared"), [(256, 2.5), (3_072, 0)])
def test_other_encoders_work(make_world, dimensions, shared):
    world = make_world(dimensions, shared)
    assert_applies_only_the_subject(world.confidences(world.fit(), world.titles(30, seed=1)))


@pytest.mark.parametrize("questions", [0, 5, 120])
@pytest.mark.parametrize("tag_count", [1, 2, 6])
def test_a_small_site_applies_a_named_tag_and_nothing_else(world, tag_count, questions):
    tags = world.tags[:tag_count]
    titles = ["Elections ballot turnout", "knitting wool socks", ""]
    table = world.confidences(world.fit(tags, unlabelled=questions), titles, tags)
    assert table[0, 0] >= APPLY_THRESHOLD
    assert table[0, 0] > 1.5 * table.ravel()[1:].max()


def test_off_topic_text_gets_nothing_applied(world, model):
    assert world.confidences(model, ["knitting wool socks", "xqz vvk pfft", ""]).max() < APPLY_THRESHOLD


def test_scores_are_sorted_and_carry_their_evidence(world, model):
    questions = world.questions(["Will the crypto exchange fail"])
    scores = world.scorer(model).score(questions)
    assert scores.tags[0, 0] == 2
    assert (np.diff(scores.confidence) <= 0).all()
    assert scores.word_share[0].tolist() == [1, 0, 0, 0, 0, 0]
    assert scores.cosine[0, 0] == pytest.approx(questions.vectors[0] @ world.encode("Crypto"), abs=0.1)
    assert (scores.neighbour_vote[0, 0] > 0.5) == (model.supervised is not None)


def test_a_question_scores_the_same_alone(world, model):
    titles = world.titles(12, seed=2)
    alone = np.concatenate([world.confidences(model, [title]) for title in titles])
    np.testing.assert_allclose(alone, world.confidences(model, titles), atol=1e-4)


def test_changing_the_vocabulary_shifts_no_other_tag(world, model):
    titles = world.titles(12, seed=3)
    elections, _, crypto, health, space, climate = world.tags
    tags = [Tag("new", "Bitcoin"), climate, replace(elections, name="Voting"), crypto, health, space]
    before, after = world.confidences(model, titles), world.confidences(model, titles, tags)
    np.testing.assert_allclose(after[:, [1, 3, 4, 5]], before[:, [5, 2, 3, 4]], atol=1e-5)


def test_a_new_tag_works_without_refitting(world):
    table = world.confidences(world.fit(world.tags[:5]), world.titles(12, seed=4))
    assert (table[:, 5] >= APPLY_THRESHOLD).nonzero()[0].tolist() == [5, 11]


def test_tags_added_to_an_empty_model_work(world):
    table = world.confidences(world.fit([], unlabelled=0), ["Space rocket launch"])
    assert (table[0] >= APPLY_THRESHOLD).nonzero()[0].tolist() == [4]


def test_an_edited_tag_is_not_its_own_rival(world, model):
    tags = [replace(world.tags[0], description="ballot voters"), *world.tags[1:]]
    assert_applies_only_the_subject(world.confidences(model, world.titles(12, seed=5), tags))


def test_unchanged_tags_need_no_vectors(world, model):
    assert Scorer(model, world.tags, {}).score(world.questions(["rocket orbit"])).tags[0, 0] == 4


@pytest.mark.parametrize("addition", [{"keywords": ("wool", "socks")}, {"description": "wool socks"}])
def test_keywords_and_descriptions_raise_a_tag(world, model, addition):
    plain, described = (
        world.confidences(model, ["wool socks"], [*world.tags, Tag("k", "Knitting", **extra)])[0, 6]
        for extra in ({}, addition)
    )
    assert described > 2 * plain


@pytest.mark.parametrize("is_refitted", [False, True])
def test_a_keyword_never_lowers_its_tag_where_the_text_holds_it(world, is_refitted):
    titles = world.titles(240, seed=6)
    before = world.confidences(model := world.fit(), titles)
    for tag, keyword in [(0, "Elections"), (0, "ballot"), (1, "rocket"), (4, "month")]:
        tags = [replace(t, keywords=(keyword,)) if i == tag else t for i, t in enumerate(world.tags)]
        after = world.confidences(world.fit(tags) if is_refitted else model, titles, tags)
        holding = np.array([keyword in title.split() or keyword == "Elections" for title in titles])
        assert holding.sum() >= 4
        assert (after[holding, tag] >= before[holding, tag] - 0.01).all()


def test_a_negative_keyword_rules_a_tag_out(world):
    tags = [*world.tags, Tag("a", "Apple", negative_keywords=("fruit",))]
    table = world.confidences(world.fit(tags), ["Apple shares", "Apple prices and other fruits"], tags)
    assert table[1, 6] < table[0, 6] / 4


def test_a_negative_keyword_also_works_by_meaning(world):
    tags = [*world.tags, Tag("a", "Mercury", negative_keywords=("space",))]
    table = world.confidences(world.fit(tags), ["Mercury poisoning", "Mercury orbit launch"], tags)
    assert table[1, 6] < table[0, 6] / 2


@pytest.mark.parametrize("labelled", [0, 60])
@pytest.mark.parametrize("added", [0, 3])
def test_a_large_vocabulary_is_shortlisted_and_any_tag_can_be_asked_for(world, labelled, added):
    tags = [*world.tags, *(Tag(f"x{i}", f"filler{i}") for i in range(900 + added))]
    labels = world.labels([[i % 6] for i in range(labelled)], 906)
    scorer = world.scorer(world.fit(tags[:906], world.titles(labelled), labels), tags)
    questions = world.questions(["rocket orbit crew filler500"])
    scores = scorer.score(questions)
    assert len(set(scores.tags[0])) == scores.tags.shape[1] < 50
    assert set(scores.tags[0, :2]) == {4, 506}
    for tag, confidence in zip(scores.tags[0], scores.confidence[0], strict=True):
        assert scorer.score(questions, only=[tag]).confidence[0, 0] == pytest.approx(confidence, abs=1e-4)
    unlisted = min(set(range(906)) - set(scores.tags[0]))
    assert scorer.score(questions, only=[unlisted]).confidence[0, 0] < SUGGEST_THRESHOLD


def test_nothing_to_score(world, model):
    assert len(world.scorer(model).score(Questions.empty()).tags) == 0
    assert world.scorer(model, []).score(world.questions(["rocket"])).confidence.shape == (1, 0)


def test_vectors_of_another_encoder_are_refused(world, make_world, model):
    with pytest.raises(ValueError, match="256 dimensions"):
        world.scorer(model).score(make_world(32).questions(["rocket"]))


def test_a_prior_for_other_features_is_refused_by_name(world, model):
    network = model.prior.acceptance
    renamed = replace(network, features=np.array(["mood", *network.features[1:]]))
    with pytest.raises(ValueError, match=r"acceptance network .* \(mood, picked\)"):
        world.scorer(replace(model, prior=replace(model.prior, acceptance=renamed)))


def test_a_tag_that_is_asked_for_alone_knows_whether_it_is_the_best(world, model):
    scorer, questions = world.scorer(model), world.questions(world.titles(6, seed=8))
    assert scorer.score(questions, only=[2]).is_best[:, 0].tolist() == [i == 2 for i in range(6)]
