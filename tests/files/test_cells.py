import pytest
from hypothesis import given
from hypothesis import strategies as st

from questions.transfer.export import names_cell
from questions.transfer.tag_names import TagNames
from tagger.files import spreadsheet_cell
from tagger.files.cells import from_spreadsheet_cell, names, one_line
from tagger.files.errors import CellError


def split(cell, separator=None, known=()):
    return names(cell, separator, known.__contains__)


@pytest.mark.parametrize(
    "cell",
    [
        "US Politics|Trade",
        " US  Politics ; Trade; ",
        "US Politics, Trade",
        "US Politics\nTrade",
        '["US Politics", "Trade"]',
        "['US Politics', 'Trade']",
        "['US Politics' 'Trade']",
        "[US Politics, Trade]",
        "[{'id': 1, 'label': 'US Politics'}, {'name': 'Trade'}]",
        '{"US Politics",Trade}',
        "<US Politics><Trade>",
        ["US Politics", "Trade", "", None],
    ],
)
def test_spellings_of_one_list(cell):
    assert split(cell) == ["US Politics", "Trade"]


@pytest.mark.parametrize("cell", ["", "[]", "{}", "NA", "NULL", None, float("nan"), []])
def test_spellings_of_no_tags(cell):
    assert split(cell) == []


def test_names_that_hold_separators():
    assert split("Food, drink|Trade") == ["Food, drink", "Trade"]
    assert split("Food, drink", known=["Food, drink"]) == ["Food, drink"]
    assert split("Food, drink/Trade", separator="/") == ["Food, drink", "Trade"]
    assert split("null", known=["null"]) == ["null"]


@pytest.mark.parametrize(
    "cell", ["['cut", "['a', open('x')]", "['a'," + "[" * 5000, "x" * 200_000], ids=range(4)
)
def test_broken_lists_are_refused(cell):
    with pytest.raises(CellError):
        split(cell)


@given(st.lists(st.text("ab ,;|\"'[]{}<>\\-=é、", min_size=1).map(one_line).filter(bool), max_size=4))
def test_exported_names_read_back(items):
    assert split(from_spreadsheet_cell(spreadsheet_cell(names_cell(items)))) == items


@given(st.text("'=+-@\t a1"))
def test_a_guarded_cell_is_no_formula_and_reads_back(value):
    cell = spreadsheet_cell(value)
    assert not cell.lstrip().startswith(tuple("=+-@"))
    assert from_spreadsheet_cell(cell) == value


def test_names_match_whatever_their_case_spacing_or_typography():
    vocabulary = TagNames([("Women's football", 1), ("Open AI", 2), ("OpenAI", 3)])
    assert vocabulary.same(" WOMEN’S\xa0 Ｆootball") == 1
    assert [vocabulary.same(name) for name in ("women'sfootball", "open ai", "openai")] == [None, 2, 3]
    assert [vocabulary.similar(name) for name in ("women'sfootball.", "other")] == [
        ("Women's football", 1),
        None,
    ]
