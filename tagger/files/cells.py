"""Text, ids and lists of names, as files spell them."""

import ast
import csv
import html
import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterator

from tagger.files.errors import CellError, excerpt

# What databases, R, pandas and spreadsheets write where there is no value.
NO_VALUE = {"", "-", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "<NA>", "NULL", "null", "None", r"\N"}
# Terminal colour codes, control characters and halves of surrogate pairs. PostgreSQL refuses some.
NOT_TEXT = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\ufeff\ud800-\udfff]")
# What a spreadsheet would run as a formula, and anything that looks like that once guarded.
FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")
SEPARATORS = "|;,、，；\n"
MAX_LIST_LENGTH = 100_000
MOST_PARTS_OF_A_NAME = 6
DIRECTION_MARKS = "\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
# What word processors and spreadsheets correct on their own, a final sigma, and what is invisible.
TYPOGRAPHY = str.maketrans("‘’“”‐–—ς", "''\"\"---σ", f"{DIRECTION_MARKS}\xad\u200b\u2060\u0307\ufe0f")


def text(value: object) -> str:
    if isinstance(value, list | dict):
        if not value:
            return ""
        raise CellError(f"expected text, found {excerpt(value)}. Name a part of it with --column FIELD=A.B")
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    lines = str(value).replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return unicodedata.normalize("NFC", NOT_TEXT.sub("", lines)).strip()


def one_line(value: object) -> str:
    return " ".join(text(value).replace("\u200b", "").split())


def identifier(value: object) -> str | None:
    given = one_line(value)
    if re.fullmatch(r"\d[.,]\d+E\+\d+", given, re.IGNORECASE):
        raise CellError(f"a spreadsheet has rounded the id to {given}. Save that column as text")
    if re.fullmatch(r"\d+\.0", given):  # pandas writes whole numbers so when one of them is missing
        return given.removesuffix(".0")
    return None if given in NO_VALUE else given


def names(value: object, separator: str | None, is_name: Callable[[str], bool]) -> list[str]:
    """A list, or a list written out as text. Text for which `is_name` holds is never split."""
    items = value if isinstance(value, list) else [value] if isinstance(value, dict) else None
    if items is None:
        items = _split(text(value), separator, is_name)
    return [name for item in items if (name := _unescaped(one_line(_name_of(item))).strip(DIRECTION_MARKS))]


def _unescaped(name: str) -> str:
    """Exports from web pages write "R&D" as "R&amp;D"."""
    return re.sub(r"&#?\w{1,20};", lambda entity: html.unescape(entity[0]), name)


def _name_of(item: object) -> object:
    if not isinstance(item, dict):
        return item
    for key in ("name", "label", "title", "slug"):
        if item.get(key):
            return item[key]
    raise CellError(f"{excerpt(item)} has no name")


def _split(cell: str, separator: str | None, is_name: Callable[[str], bool]) -> list[object]:
    if len(cell) > MAX_LIST_LENGTH:
        raise CellError(f"the list is longer than {MAX_LIST_LENGTH:,} characters")
    if is_name(cell):
        return [cell]
    if cell in NO_VALUE:
        return []
    if separator:
        return [*cell.split(separator)]
    if re.match(r"""\[\s*["'{]""", cell):
        return _list_literal(cell)
    if re.fullmatch(r"(<[^<>]+>)+", cell):  # Stack Exchange
        return [*cell[1:-1].split("><")]
    if re.fullmatch(r"\[[^][]*]|\{[^{}]*}", cell):  # a list without quotes, or a PostgreSQL array
        cell = cell[1:-1]
    cell = _unescaped(cell)
    found = next((character for character in SEPARATORS if character in cell), ",")
    if found == "\n":
        return [*cell.splitlines()]
    parts = csv.reader(cell.splitlines(), delimiter=found, skipinitialspace=True)
    return [name for line in parts for name in _rejoined(line, found, is_name)]


def _rejoined(parts: list[str], separator: str, is_name: Callable[[str], bool]) -> Iterator[str]:
    """Put together again each known name that holds the separator, the longest first."""
    start = 0
    while start < len(parts):
        ends = range(min(len(parts), start + MOST_PARTS_OF_A_NAME), start + 1, -1)
        end = next((end for end in ends if is_name(f"{separator} ".join(parts[start:end]))), start + 1)
        yield f"{separator} ".join(parts[start:end])
        start = end


def _list_literal(cell: str) -> list[object]:
    """JSON, or a Python list as pandas prints it."""
    try:
        return list(json.loads(cell))
    except (ValueError, RecursionError):
        # NumPy prints no commas, and Python would join its strings into one.
        with_commas = re.sub(r"""(?<=[^\s,\[:]['"])\s+(?=['"])""", ", ", cell)
    try:
        return list(ast.literal_eval(with_commas))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise CellError(f"{excerpt(cell)} starts like a list but is not one") from None


def name_key(name: str) -> str:
    """Names with the same key are one name: they differ only in case, spacing or typography."""
    # `casefold` would join "Maße" to "Masse".
    return " ".join(
        unicodedata.normalize("NFKC", _unescaped(name))
        .replace("İ", "i")
        .lower()
        .translate(TYPOGRAPHY)
        .split()
    )


def spreadsheet_cell(value: str) -> str:
    """Text for a CSV cell that no spreadsheet takes for a formula."""
    return f"'{value}" if FORMULA.match(value) else value


def from_spreadsheet_cell(value: str) -> str:
    return value[1:] if value.startswith("'") and FORMULA.match(value) else value
