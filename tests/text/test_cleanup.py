import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tagger.ml.scoring import pack_terms
from tagger.ml.text.cleanup import MAX_BODY_CHARACTERS, clean, clean_lines, clean_title
from tagger.ml.text.words import words


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("## Will **oil** rise?", "Will oil rise?"),
        ("See [the report](https://example.com/a_(b)) now", "See the report now"),
        ("![chart](data:image/png;base64,AAAA) Prices", "chart Prices"),
        ('<p class="x">Tea &amp; milk</p><script>let a = 1</script><!-- note -->', "Tea & milk"),
        ("Source: https://example.com/x?y=1 and www.example.org", "Source: and"),
        ("见https://example.com/x的报告", "见 的报告"),
        ("Is a < b and c > d in C# or C++?", "Is a < b and c > d in C# or C++?"),
        ("A <script> before </div>. The rest", "A <script> before </div>. The rest"),
        ("<script> is a tag.\n\nThe rest", "<script> is a tag. The rest"),
        ("<p>Open with <!-- and read on</p>", "Open with <!-- and read on"),
        ("Is `<div>` a `<span>`?", "Is <div> a <span>?"),
        ("<?php echo 1; is List<String> <textarea> ok", "<?php echo 1; is List<String> <textarea> ok"),
        ("Run <script>alert(1)</script> here", "Run alert(1) here"),
        ("```html\n<style>b {}</style>\n```", "<style>b {}</style>"),
        ("<div>\n\n    <p>One</p><p>T<b>w</b>o<br>three</p>\n</div>", "One Two three"),
        ("snake_case and 2 * 3", "snake_case and 2 * 3"),
        ("ＧＤＰ\0growth\ud800", "GDP growth"),
    ],
)
def test_markup_goes_and_words_stay(text, kept):
    assert clean(text) == kept


@pytest.mark.parametrize(
    "text",
    [
        "[Poll]: Trump",
        "[Poll](Trump) or Harris",
        "Will GDP<target when rate=5 and CPI>3?",
        "Is n<p and q>3?",
        ">50% of the vote\nmeans yes",
        "Resolves if:\n> $100 a barrel\n>= 3 days",
    ],
)
def test_plain_text_keeps_its_words(text):
    assert " ".join(clean_lines(text, quotes=False)) == clean_title(text) == " ".join(text.split())


def test_a_link_definition_is_still_markup():
    assert clean("See [the report][1].\n\n[1]: https://example.com/a 'Title'") == "See the report."


@pytest.mark.parametrize(
    ("title", "kept"),
    [
        ("# of *args in <b> or </b>", "# of *args in <b> or </b>"),
        ("2024. A year of __init__", "2024. A year of __init__"),
        ("R&amp;D &quot;cuts&#34; at AT&T&notes", 'R&D "cuts" at AT&T&notes'),
    ],
)
def test_a_title_is_not_markdown(title, kept):
    assert clean_title(title) == kept


@pytest.mark.parametrize(
    "piece", ["<a ", "]:", "]:a", "](", "<script>", "<!--", "[", "&", "data:", "<div></b><b>", "> ", "|a\n|-"]
)
def test_endless_markup_is_cut_to_the_limit(piece):
    assert len(clean(piece * 1_000_000 + "</")) <= MAX_BODY_CHARACTERS


PIECES = [
    "&#",
    "&#x",
    "1" * 4301,
    "&amp;",
    ";",
    "<",
    ">",
    "<a ",
    "</",
    "<!--",
    "<![",
    "](",
    ")",
    "`",
    "\n",
    "\0",
    "\ud800",
]
PIECES += [
    "İ",
    "ﷺ",
    "日本語",
    "ไทย",
    "\u0301",
    "\u200d",
    "U.S.",
    "C++",
    "data:a;base64,",
    "://",
    "&#0;",
    "&#xD800;",
]


@given(
    st.lists(st.sampled_from(PIECES) | st.text(st.characters(), max_size=3)).map("".join),
    st.sampled_from(["en", "tr", "ja"]),
)
@example("&#" + "1" * 4301, "en")
def test_no_text_fails_on_its_way_to_words(text, language):
    cleaned = clean(text)
    assert isinstance(pack_terms(clean_title(text), cleaned, language), bytes)
    assert all(cleaned[word.start : word.end] == word.surface for word in words(cleaned, language))


@given(st.text(st.characters()))
def test_any_text_becomes_one_storable_line(text):
    cleaned = clean(text)
    assert "\0" not in cleaned
    assert "\n" not in cleaned
    assert cleaned.encode().decode() == cleaned
