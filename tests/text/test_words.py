import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagger.ml.text.stopwords import condense
from tagger.ml.text.words import split, spoken, stem, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Will the U.S. ban C++ or C#?", ["Will", "the", "U.S.", "ban", "C++", "or", "C#"]),
        ("Trump's stir-fry, snake_case", ["Trump's", "stir", "fry", "snake", "case"]),
        ("Wird die Bevölkerung wachsen?", ["Wird", "die", "Bevölkerung", "wachsen"]),
        ("भारत में चुनाव", ["भारत", "में", "चुनाव"]),
        ("?! …", []),
    ],
)
def test_split(text, expected):
    assert split(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("美国总统选举和NASA的预算", {"总统", "选举", "NASA"}),
        ("🎉東京の選挙はいつですか。", {"東京", "選挙"}),
    ],
)
def test_text_without_spaces_is_segmented(text, expected):
    assert expected <= set(split(text))


@pytest.mark.parametrize(
    ("language", "first", "second"),
    [
        ("en-us", "Elections", "election"),
        ("en", "U.S.", "US"),
        ("en", "Trump’s", "trump"),
        ("en", "jalapeños", "jalapeno"),
        ("de", "Wahlen", "Wahl"),
        ("tr", "IŞIK", "ışık"),
        ("tr", "KİRLİLİĞİ", "kirliliği"),
        ("en", "İstanbul", "istanbul"),
        ("pt_BR", "vacinas", "vacina"),
        ("zh-hans", "robots", "Robot"),
        ("no-such-language", "Word", "word"),
        ("xx", "Word", "word"),
    ],
)
def test_forms_of_a_word_share_a_stem(language, first, second):
    assert stem(first, language) == stem(second, language)


@pytest.mark.parametrize(
    ("name", "words"), [("🚀", "rocket"), ("🇫🇷", "France"), ("⚽️ Football", "Football"), ("Café", "Café")]
)
def test_an_emoji_is_spelt_out_only_where_it_is_the_whole_name(name, words):
    assert spoken(name) == words


def test_the_body_is_condensed_to_what_the_title_lacks():
    body = "The price of oil, on 3rd May 2031, is set by the US. Price: $100 a barrel or more"
    assert condense(body, "Will oil rise?", "en", 4) == "price set US barrel"


def test_voicing_marks_are_not_accents():
    assert stem("ガス", "ja") != stem("カス", "ja")


@given(st.text(st.one_of(st.characters(codec="utf-8"), st.sampled_from("a.'+# 选举のé🎉"))))
def test_spans_point_at_the_words_that_split_finds(text):
    found = words(text, "en")
    assert [text[word.start : word.end] for word in found] == [word.surface for word in found] == split(text)


def test_the_segmenter_loads_only_when_needed():
    code = "import sys, tagger.ml.text.words as w; w.split('déjà vu'); sys.exit('icu4py' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
