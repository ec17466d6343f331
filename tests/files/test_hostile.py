"""Whatever a file holds, it is read or refused with a FileError."""

import io
import zipfile
from contextlib import suppress

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagger.files import FileError, read_questions, read_tags, workbook_limits

SHEET = "xl/worksheets/sheet1.xml"
TEXT = '<c t="inlineStr"><is><t>{}</t></is></c>'
HEADER = f'<row r="1">{TEXT.format("title")}</row>'


def _blank_parts():
    buffer = io.BytesIO()
    openpyxl.Workbook().save(buffer)
    with zipfile.ZipFile(buffer) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


PARTS = _blank_parts()


def workbook(rows, parts=()):
    namespace = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    sheet = f'<worksheet xmlns="{namespace}"><sheetData>{HEADER}{rows}</sheetData></worksheet>'
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (PARTS | {SHEET: sheet} | dict(parts)).items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (lambda: f'<row r="2000000000">{TEXT.format("A")}</row>', "past Excel's last"),
        (lambda: f"<row>{'<c/>' * 20_000}</row>", "over 16,384 cells"),
        (lambda: f"<row>{TEXT.format('A' * 11_000_000)}</row>", "a cell has over 10,000,000"),
        (lambda: f"<row>{TEXT.format('A' * 30_000_000)}</row>", "times its size"),
        (lambda: f'<row x="{"A" * 14_000_000}"/>', "a piece of its markup"),
        (lambda: '<row><row r="2000000000"/></row>', "inside another"),
        (lambda: "<a>" * 100 + "</a>" * 100, "nested over"),
        (lambda: "<a/>" * (workbook_limits.MAX_HELD_ELEMENTS + 1), "too many"),
    ],
)
def test_a_workbook_past_a_limit_is_refused_with_the_cause(refusal, rows, cause):
    assert cause in refusal("q.xlsx", workbook(rows()))


def test_cells_that_share_a_huge_text_are_refused(refusal):
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    types = PARTS["[Content_Types].xml"].replace(
        b"</Types>", f'<Override PartName="/s.xml" ContentType="{kind}"/></Types>'.encode()
    )
    namespace = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    strings = f'<sst xmlns="{namespace}"><si><t>{"A" * 9_000_000}</t></si></sst>'
    row = "<row>" + '<c t="s"><v>0</v></c>' * 400 + "</row>"
    assert "repeat a huge text" in refusal(
        "q.xlsx", workbook(row, {"[Content_Types].xml": types, "s.xml": strings})
    )


def test_parts_that_are_not_read_meet_no_limit(read):
    parts = {
        "xl/pivotCache/records.xml": f"<r>{'<n/>' * 600_000}</r>",
        "xl/media/a.svg": "<!DOCTYPE svg><svg/>",
    }
    assert len(read("q.xlsx", workbook(f"<row>{TEXT.format('A')}</row>", parts))) == 1


def test_stray_cells_far_from_the_table_cost_nothing(read):
    rows = "".join(f'<row r="{n}">{TEXT.format("A")}<c r="XFD{n}"><v>1</v></c></row>' for n in range(2, 2002))
    assert len(read("q.xlsx", workbook(rows + '<row r="100000"/>'))) == 2000


def read_all(path):
    for reader in (read_questions, read_tags):
        with suppress(FileError):
            assert all(row.line > 0 for row in reader(path))


PIECES = [
    '"',
    "'",
    ",",
    ";",
    "\t",
    "|",
    "\n",
    "\r",
    "\0",
    "[",
    "]",
    "{",
    "}",
    ":",
    "\\",
    "\\ud800",
    "-",
    "/",
    "A",
    " ",
]
PIECES += [
    "1" * 4301,
    "1e999",
    "NaN",
    "null",
    "true",
    "2024",
    "99",
    "12:61",
    "+99:00",
    "T",
    "²",
    "9999-12-31T23:00-05",
]
PIECES += ["[" * 2000, "0001-01-01T00:00+05:00", "99999999999999999", "<a>", "May"]
values = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
FRAMES = {
    "q.csv": "id,title,tags,created\n{0},{1},{2},{3}\n",
    "quoted.csv": 'id,title,tags,closes\n"{0}",A{1},"{2}","{3}"\n',
    "q.jsonl": '{{"id": "{0}", "title": "A{1}", "tags": "{2}", "created": "{3}"}}\n',
    "q.json": '[{{"title": "A", "id": 1{0}, "tags": [{2}], "created": 1{3}}}]',
}


@pytest.mark.parametrize("name", FRAMES)
@settings(max_examples=150)
@given(value=values, place=st.integers(0, 3))
def test_any_cell(write, name, value, place):
    read_all(write(name, FRAMES[name].format(*(value * (n == place) for n in range(4)))))


@given(changes=st.dictionaries(st.floats(0, 0.999), st.integers(0, 255), min_size=1, max_size=3))
def test_any_damage_to_a_workbook(write, changes):
    content = bytearray(workbook(f"<row>{TEXT.format('A')}</row>"))
    for place, byte in changes.items():
        content[int(place * len(content))] = byte
    read_all(write("q.xlsx", bytes(content)))
