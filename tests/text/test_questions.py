import pytest

from tagger.ml.text.questions import find_boilerplate, own_text

NOTICE = "Moderators may annul any question."


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        ('[QUOTE="a, post:3"]Gold will double.[/QUOTE] Measles spreads.', "Measles spreads."),
        ("> Gold will double.\n\nMeasles spreads.", "Measles spreads."),
        ("<blockquote><blockquote>Gold</blockquote>Yes</blockquote><p>Measles</p>", "Measles"),
        ("> Gold will double.\nMeasles spreads.", "Measles spreads."),
        ("> All that there is.", "All that there is."),
        ("Write [quote] to quote.", "Write [quote] to quote."),
    ],
)
def test_quoted_replies_are_not_the_authors_words(body, kept):
    assert own_text("Title", body, "en").body == kept


def test_capitals_are_lowered_unless_they_may_be_acronyms():
    assert own_text("WHO WILL WIN THE CUP?", "", "en").title == "Who will win the cup?"
    assert own_text("SAĞLIK İÇİN ARTACAK MI?", "", "tr").title == "Sağlık için artacak mı?"
    assert own_text("US GDP > EU GDP?", "", "en").title == "US GDP > EU GDP?"


def test_boilerplate_is_what_unrelated_questions_share():
    series, code = "Etna is the tallest volcano of Italy.", "public static void main(String[] args) {"
    texts = [
        ("Will Etna erupt in May?", f"{series} **{NOTICE}**\n\n{code}"),
        ("Will Etna erupt in June?", series),
        ("Who wins the cup?", f"<p>{NOTICE} It is in Rome.</p><p>{code}</p>"),
    ]
    boilerplate = find_boilerplate(texts, "en")
    assert [own_text(*text, "en", boilerplate).body for text in texts] == [
        f"{series} {code}",
        series,
        f"It is in Rome. {code}",
    ]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("This has nothing to do with cryptocurrency.", "This has ."),
        ("Will any country other than North Korea test one?", "Will any country test one?"),
        ("It is not about the stock market, only wheat.", "It , only wheat."),
        ("Will it not rain about noon?", "Will it not rain about noon?"),
    ],
)
def test_what_is_denied_is_not_read(text, kept):
    assert own_text(text, text, "en")[:2] == (kept, kept)


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        ("- [ ] Gold\n- [x] Measles\n- [ ] Wheat", "Measles"),
        ("1. [X] Measles\n2. [] Gold", "Measles"),
        ("☐ Gold\n☑ Measles", "Measles"),
        ("Area: [ ] Gold [x] Measles [ ] Wheat", "Area: Measles"),
        ("( ) Gold\n(x) Measles", "Measles"),
        ('<li><input type="checkbox"> Gold</li><li><input type="checkbox" checked> Measles</li>', "Measles"),
        ("Is int [] faster than a list?", "Is int [] faster than a list?"),
    ],
)
def test_an_unticked_box_is_not_read(body, kept):
    assert own_text("Title", body, "en").body == kept


def test_a_ticked_choice_is_never_boilerplate_and_a_ticked_promise_is():
    body = "- [x] Food and farming matters\n- [x] I have searched for similar questions"
    boilerplate = find_boilerplate([("Wheat prices", body), ("Milk quotas", body)], "en")
    assert own_text("Eggs", body, "en", boilerplate).body == "Food and farming matters"


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ("الاِقْتِصَادُ", "الاقتصاد"),
        ("الاقتـــصاد", "الاقتصاد"),
        ("כַּלְכָּלָה", "כלכלה"),
        ("эконо́мика", "экономика"),
        ("Wirt\u00adschaft", "Wirtschaft"),
        ("أمريكا, चुनाव, café", "أمريكا, चुनाव, café"),
    ],
)
def test_optional_marks_are_not_read(marked, plain):
    assert own_text(marked, marked, "ar")[:2] == (plain, plain)
