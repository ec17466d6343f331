import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagger.text.cleanup import MAX_BODY_CHARACTERS, clean


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("## Will **oil** rise?", "Will oil rise?"),
        ("See [the report](https://example.com/a_(b)) now", "See the report now"),
        ("![chart](data:image/png;base64,AAAA) Prices", "chart Prices"),
        ('<p class="x">Tea &amp; milk</p><script>let a = 1</script><!-- note -->', "Tea & milk"),
        ("Source: https://example.com/x?y=1 and www.example.org", "Source: and"),
        ("见https://example.com/x的报告", "见 的报告"),
        ("Is a < b and c > d in C# or C++?", "Is a < b and c d in C# or C++?"),
        ("ＧＤＰ\0growth\ud800", "GDP growth"),
    ],
)
def test_markup_goes_and_words_stay(text, words):
    assert clean(text) == words


@pytest.mark.parametrize("piece", ["<a ", "](", "<script>", "<!--", "[", "&", "data:"])
def test_endless_markup_is_cut_to_the_limit(piece):
    assert len(clean(piece * 1_000_000 + "</")) <= MAX_BODY_CHARACTERS


@given(st.text(st.characters()))
def test_any_text_becomes_one_storable_line(text):
    cleaned = clean(text)
    assert "\0" not in cleaned
    assert "\n" not in cleaned
    assert cleaned.encode().decode() == cleaned
