import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from tagger.ml.discovery import map_layout
from tagger.ml.discovery.meanings import Meanings
from tagger.ml.discovery.phrases import Phrases
from tagger.ml.discovery.synonyms import synonyms
from tagger.ml.discovery.topics import survey
from tests.discovery.subjects import ENCODER, WORDS, site_texts, titles


def meanings(language="en"):
    return Meanings(ENCODER.encode_tags, language)


def find(texts, vectors=None, tags=None, **options):
    """`tags` maps a name to the rows that people gave it."""
    vectors = ENCODER.encode_tags([title for title, _ in texts]) if vectors is None else vectors
    marks = np.zeros((len(texts), len(tags or {})), np.float32)
    for column, rows in enumerate((tags or {}).values()):
        marks[list(rows), column] = 1
    return survey(texts, vectors, list(tags or {}), sparse.csr_matrix(marks), meanings(), **options)


def proposed(found):
    return {topic.name for topic in found.topics if topic.merit}


@pytest.mark.parametrize("options", [{}, {"count": 4}, {"count": 4, "method": "keynmf"}])
def test_each_subject_becomes_a_topic_named_after_it(options):
    subjects, texts, vectors = site_texts(20)
    found = find(texts, vectors, **options)
    assert [found.topics[group].name for group in found.groups] == subjects
    assert [found.topics[group].name for group in found.place(vectors)] == subjects


def test_keywords_leave_out_boilerplate():
    for topic in find(*site_texts(20)[1:]).topics:
        assert len(topic.keywords) >= 5
        words = {word for keyword in topic.keywords for word in keyword.split()}
        assert words <= {topic.name, *WORDS[topic.name]}


def test_what_tags_cover_is_not_proposed():
    _, texts, vectors = site_texts(20)
    tags = {
        "Desk 7": range(20),  # by use
        "footballs": [],  # by name
        "North": range(40, 50),
        "South": range(50, 60),  # between them
    }
    found = find(texts, vectors, tags)
    assert proposed(found) == {"Vaccine"}
    assert found.topics[found.groups[0]].nearest_tag == 0


def test_a_tag_on_every_question_covers_nothing():
    assert proposed(find(*site_texts(20)[1:], {"Featured": range(80)})) == set(WORDS)


def test_an_abbreviation_of_a_tag_is_not_proposed():
    texts = site_texts(15)[1] + [
        (title, "") for title in titles("AI", 15, "chatbot gpu lab agent model".split())
    ]
    assert "AI" in proposed(find(texts))
    assert proposed(find(texts, tags={"Artificial Intelligence": []})) == set(WORDS)


def test_a_topic_whose_questions_spell_out_a_tag_is_not_proposed():
    texts = [
        (title.replace("Volcano", "Volcano, plate tectonics"), body) for title, body in site_texts(15)[1]
    ]
    assert proposed(find(texts, tags={"PT": []})) == set(WORDS) - {"Volcano"}


def test_a_stray_question_gets_no_topic_of_its_own():
    found = find([*site_texts(15)[1], ("Who painted this fresco?", "")])
    assert np.bincount(found.groups).min() >= 15


@settings(max_examples=25)
@given(
    st.lists(
        st.sampled_from(["the", "same", "same", "猫が好き", "a b", "<b>x</b> y", "9"]),
        min_size=1,
        max_size=40,
    ),
    st.none() | st.integers(1, 50),
    st.sampled_from(["clusters", "keynmf"]),
)
def test_any_site_has_each_question_in_one_topic(texts, count, method):
    found = find([(text, "") for text in texts], count=count, method=method)
    assert len(found.groups) == len(texts)
    assert set(found.groups) == set(range(len(found.topics)))
    assert len({topic.name for topic in found.topics}) == len(found.topics) <= (count or len(texts))


@pytest.mark.parametrize(
    ("language", "texts", "expected"),
    [
        (
            "en",
            ["Will North Korea's army act?", "North Korea in May", "Is North Korea next?"],
            ["North Korea"],
        ),
        ("zh", ["人工智能是否会取代医生", "人工智能的未来", "我们需要人工智能吗"], ["人工智能"]),
        ("ja", ["東京で地震が起きますか", "地震はまた起きますか"], ["地震"]),
        ("de", ["Wird die Wahl knapp?", "Wer wird die Wahl gewinnen?"], ["Wahl"]),
    ],
)
def test_phrases_are_whole_and_carry_meaning(language, texts, expected):
    assert Phrases.collect([(text, "") for text in texts], language).texts == expected


@pytest.mark.parametrize(
    ("name", "other", "same"),
    [
        ("AI", "Artificial Intelligence", True),
        ("Open AI", "OpenAI", True),
        ("U.S. elections", "US Election", True),
        ("Artificial Intelligence", "Air India", False),
        ("US Politics", "Non-US Politics", False),
        ("C", "C++", False),
    ],
)
def test_synonyms(name, other, same):
    assert bool(synonyms([name], [other], meanings())) == bool(synonyms([other], [name], meanings())) == same


def test_the_map_keeps_a_subject_together_and_links_its_words():
    subjects, texts, vectors = site_texts(15)
    drawn = map_layout.draw(texts, vectors, ENCODER.encode_tags, "en")
    distances = np.linalg.norm(drawn.places[:, None] - drawn.places, axis=2) + np.eye(len(texts)) * 9
    assert [subjects[row] for row in distances.argmin(axis=1)] == subjects
    for (title, body), keywords in zip(texts, drawn.keywords, strict=True):
        assert keywords
        assert all(keyword in title + body for keyword in keywords)


@pytest.mark.parametrize("size", [1, 2, 12])
def test_a_map_of_equal_questions_has_a_place_for_each(size):
    drawn = map_layout.draw(
        [("Same", "")] * size, ENCODER.encode_tags(["Same"] * size), ENCODER.encode_tags, "en"
    )
    assert len({tuple(place) for place in drawn.places}) == size
    assert ((drawn.places >= 0) & (drawn.places <= 1)).all()


def test_a_few_labels_cover_no_topic():
    _, texts, vectors = site_texts(20)
    assert proposed(find(texts, vectors, {"Desk 7": range(3)})) == set(WORDS)
    assert len(proposed(find(texts, vectors, {"Desk 7": range(7)}))) == len(WORDS) - 1


def test_a_prefix_is_no_phrase():
    texts = Phrases.collect([("Capsule re-entry", ""), ("Booster re-entry", "")], "en").texts
    assert sorted(texts) == ["entry", "re-entry"]
