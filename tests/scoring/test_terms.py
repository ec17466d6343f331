import numpy as np
import pytest

from tagger.ml.scoring import Questions, pack_terms
from tagger.ml.scoring.lexicon import Lexicon, phrase_terms
from tagger.ml.scoring.terms import MAX_BODY_WORDS, TERMS_VERSION, Terms
from tagger.ml.text.names import personal_names


def test_stored_terms_keep_their_format():
    assert (TERMS_VERSION, pack_terms("Cats", "cat", "en").hex()) == (3, "a9435e9ea8435e9e")


def test_a_long_body_is_cut():
    assert len(pack_terms("title", "word " * 5_000, "en")) == 4 * (1 + MAX_BODY_WORDS)


@pytest.mark.parametrize(
    ("wording", "title", "body", "expected"),
    [
        ("Elections", "The election", "", (1, 1)),
        ("Elections", "Who wins?", "An election is due", (0, 1)),
        ("Security and Conflict", "Bread and butter", "", (0, 0)),
        ("Security and Conflict", "Conflicts", "security", (0.5, 1)),
        ("选举", "美国总统选举", "", (1, 1)),
        ("???", "Why???", "", (0, 0)),
        ("WHO", "Who wins?", "The WHO decides", (0, 1)),
        ("US", "Tell us", "", (0, 0)),
        ("US", "The U.S. vote", "", (1, 1)),
        ("LED", "She led them", "Two LEDs", (0, 1)),
        ("SQL", "slow sql", "", (1, 1)),
        ("nasa", "NASA's plan", "", (1, 1)),
        ("POLITICS", "Local politics", "", (1, 1)),
        ("AT&T", "At the T-shirt shop", "at&t bills", (0, 1)),
        ("R", "R&D budgets", "", (0, 0)),
        ("C", "Concepts in C++20", "C#9", (0, 0)),
        ("C++", "Concepts in C++20", "", (1, 1)),
        ("Python", "Python3 is slow", "", (1, 1)),
        ("🚀", "Cake 🎂", "Up 🚀", (0, 1)),
    ],
)
def test_share_of_a_name_in_the_title_and_anywhere(wording, title, body, expected):
    lexicon = Lexicon.build([[wording]], "en", Terms.unpack([]))
    in_title, anywhere, _ = lexicon.shares(Terms.unpack([b"", pack_terms(title, body, "en")]))
    assert (in_title[1, 0], anywhere[1, 0]) == pytest.approx(expected)
    assert anywhere[0, 0] == 0


@pytest.mark.parametrize(
    ("wording", "title", "is_found"),
    [
        ("Will Smith", "Is Will Smith back?", True),
        ("Will Smith", "Will Steve Smith score?", False),
        ("sql-server", "Tuning SQL Server", True),
        ("Bank of England", "The Bank of England's rate", True),
        ("US Politics", "Tell us politics", False),
        ("Cats", "", False),
    ],
)
def test_a_phrase_needs_its_words_in_order_and_in_one_title(wording, title, is_found):
    terms = Terms.unpack(
        [pack_terms(*text, "en") for text in [("Smith Will", ""), (title, wording), ("", "")]]
    )
    hits = Lexicon.build([[wording]], "en", Terms.unpack([]), phrase_terms).hits(terms.titles())
    assert hits.toarray()[:, 0].tolist() == [0, is_found, 0]


@pytest.mark.parametrize(
    ("title", "names"),
    [
        ("Will Paris Hilton meet Denzel Washington?", ["Paris Hilton", "Denzel Washington"]),
        ("Georgia O'Keeffe at auction", ["Georgia O'Keeffe"]),
        ("Will Paris ban cars before the Paris Olympics?", []),
        ("Will President Biden land in South Korea?", []),
        ("Will Paris Ban Cars From Its Centre?", []),
    ],
)
def test_what_is_written_like_a_persons_name(title, names):
    assert [" ".join(words) for words in personal_names(title)] == names


def test_a_common_word_of_a_name_counts_less():
    sample = Terms.unpack([pack_terms("policy", "", "en")] * 50)
    lexicon = Lexicon.build([["Foreign Policy"]], "en", sample)
    policy, foreign = lexicon.shares(Terms.unpack([pack_terms(w, "", "en") for w in ("policy", "foreign")]))[
        0
    ]
    assert policy < 0.2 < 0.8 < foreign


def test_broken_vectors_are_refused():
    with pytest.raises(ValueError, match="NaN"):
        Questions(np.array([[np.nan]]), [b""])
