from datetime import UTC, date, datetime

import openpyxl
import pytest

from tagger.files import FileError, read_questions

PLAIN = 'id,title,tags\n1,"Rain, or snow?",Weather\n2,Café open?,\n'
EXPECTED = [("1", "Rain, or snow?", ["Weather"]), ("2", "Café open?", [])]


def summary(rows):
    return [(row.id, row.title, row.tags) for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        "\ufeff" + PLAIN,
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", ",\n") + ",,,\n",
        PLAIN.replace("\n2", "\n\n   \nid,title,tags\n2"),
        PLAIN.replace("é", "e\u0301").replace("or snow", "or\xa0snow"),
        "Title,My export\n\n" + PLAIN,
        "sep=;\nid;title;tags\n1;Rain, or snow?;Weather\n2;Café open?;\n",
        "ID \tQuestion Title\tCategories\n1.0\tRain, or snow?\tWeather\n2.0\tCafé open?\tNA\n",
        'tags, notes, title, id\nWeather, x, "Rain, or snow?", 1\n, y, Café open?, 2',
    ],
)
def test_ways_of_saving_one_table(read, content):
    assert summary(read("q.csv", content)) == EXPECTED


def test_a_single_column_keeps_its_commas(read):
    assert [row.title for row in read("q.csv", 'title\nRain, or snow?\n"A, B"\n')] == [
        "Rain, or snow?",
        "A, B",
    ]


def test_lines_count_the_breaks_inside_cells(read):
    rows = read("q.csv", 'Export\ntitle,body\nA,"one\r\ntwo"\nB,\n')
    assert [(row.line, row.body) for row in rows] == [(3, "one\ntwo"), (5, "")]


def test_a_cell_may_be_long(read):
    assert len(read("q.csv", "title,body\nA," + "x" * 500_000)[0].body) == 500_000


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("title,body\nA,B\nRain, or snow?,\n", "line 3: the header has 2 columns and this row has 3"),
        ("title,body\nA,B\nC\n", "line 3: the header has 2 columns and this row has 1"),
        ('title,body\nA,"open\nB,C\n', "line 2: a quote is not closed"),
        ("title,body\n ,B\n", "line 2: the title is empty"),
        ("title,title\nA,B\n", "2 columns could be the title"),
        ("Frage,Antwort\nA,B\n", "Found: 'Frage', 'Antwort'. Name the right one with --column title=NAME"),
        ("id,title\n1.23457E+11,A\n", "rounded the id"),
        ("```csv\ntitle\nA\n```", "code fence"),
        (" \n", "empty"),
    ],
)
def test_faults_are_named(refusal, content, cause):
    assert cause in refusal("q.csv", content)


@pytest.mark.parametrize("encoding", ["cp1252", "mac_roman", "utf-16", "utf-16-le"])
def test_the_error_names_the_encoding_that_works(read, refusal, encoding):
    content = PLAIN.replace("é", "e" if encoding == "utf-16-le" else "é").encode(encoding)
    assert f"--encoding {encoding}" in refusal("q.csv", content)
    assert read("q.csv", content, encoding=encoding)[0].title == "Rain, or snow?"


def test_files_that_cannot_be_opened(refusal, tmp_path):
    assert "not an encoding" in refusal("q.csv", PLAIN, encoding="klingon")
    assert ".xls files are not read" in refusal("q.xls", b"\xd0\xcf")
    assert "not an xlsx workbook" in refusal("q.xlsx", PLAIN)
    with pytest.raises(FileError, match="No such file"):
        list(read_questions(tmp_path / "missing.csv"))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_with_notes_and_typed_cells(tmp_path):
    table = [
        ["Export"],
        [],
        ["ID", "Title", "Created", "Close date"],
        [7, 2030, datetime(2024, 1, 2, 3), 45323],
    ]
    path = workbook(tmp_path / "q.XLSX", Notes=[["Read me"]], Data=[*table, [], [8, "Short row"]])
    first, second = read_questions(path)
    assert (first.line, first.id, first.title) == (4, "7", "2030")
    assert (first.created, first.closes) == (datetime(2024, 1, 2, 3, tzinfo=UTC), date(2024, 2, 1))
    assert (second.title, second.created) == ("Short row", None)


def test_two_usable_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path / "q.xlsx", Old=[["title"], ["A"]], New=[["title"], ["B"]])
    with pytest.raises(FileError, match=r"'Old', 'New'\. Choose one with --sheet"):
        list(read_questions(path))
    assert [row.title for row in read_questions(path, sheet="New")] == ["B"]
