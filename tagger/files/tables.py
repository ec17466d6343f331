"""Files of rows under a header: CSV, TSV and xlsx."""

import csv
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tagger.files.cells import from_spreadsheet_cell
from tagger.files.columns import Columns, Record
from tagger.files.errors import FileError, excerpt
from tagger.files.workbook_limits import CheckedArchive

HEADER_SEARCH_ROWS = 30
MAX_CELL_LENGTH = 10_000_000
MAX_HEADER_COLUMNS = 1_000
# The first occurs in no file. It wins for a single column, whose commas are then text.
DELIMITERS = "\x1f,\t;|"

Row = tuple[int, Sequence[Any]]


def delimited_records(path: Path, lines: Iterator[str], columns: Columns) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
    head = list(islice(lines, HEADER_SEARCH_ROWS))
    candidates = {delimiter: _leading_rows(head, delimiter) for delimiter in DELIMITERS}
    headers = {delimiter: _best_header(rows, columns) for delimiter, rows in candidates.items()}
    delimiter = max(headers, key=lambda key: (columns.score(headers[key][1]), len(headers[key][1])))
    line, header = headers[delimiter]
    # What stands above the header is skipped unparsed: a stray quote there harms nothing.
    rows = _csv_rows(path, chain(head[line - 1 :], lines), delimiter, line)
    yield from _records(
        f"{path}, line", chain([(line, header)], islice(rows, 1, None)), columns, ragged=False
    )


def _leading_rows(head: list[str], delimiter: str) -> list[Row]:
    rows: list[Row] = []
    reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
    line = 1
    with suppress(csv.Error):  # reported, with its line, when the rows are read
        for cells in reader:
            rows.append((line, cells))
            line = reader.line_num + 1
    return rows


def _csv_rows(path: Path, lines: Iterable[str], delimiter: str, first_line: int) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for cells in reader:
            yield line, [from_spreadsheet_cell(cell) for cell in cells]
            line = first_line + reader.line_num
    except csv.Error as error:
        raise FileError(
            f"{path}, line {line}: a quote is not closed where its cell ends, or the file is cut short "
            f'({error}). Inside a quoted cell, write a quote as "".'
        ) from None


def workbook_records(path: Path, sheet_name: str | None, columns: Columns) -> Iterator[Record]:
    from openpyxl.reader.excel import ExcelReader

    try:
        reader = ExcelReader(path, read_only=True, data_only=True, keep_links=False)
        reader.archive.close()
        with CheckedArchive(path, MAX_CELL_LENGTH) as reader.archive:
            with warnings.catch_warnings(action="ignore"):  # about styles and other parts that aren't read
                reader.read()
            workbook = reader.wb
            sheet, line = _sheet_and_header_line(path, workbook.worksheets, sheet_name, columns)
            # Cells beyond the header are never read, and openpyxl would pad each row up to its last one.
            header = next(islice(_sheet_rows(path, sheet), line - 1, None), (line, []))[1]
            width = max((i for i, name in enumerate(header, 1) if _filled([name])), default=1)
            if width > MAX_HEADER_COLUMNS:
                raise FileError(f"{path}: the header reaches past column {MAX_HEADER_COLUMNS:,}.")
            rows = islice(_sheet_rows(path, sheet, width), line - 1, None)
            yield from _records(f"{path}, sheet {sheet.title!r}, row", rows, columns, ragged=True)
    except (FileError, MemoryError):
        raise
    except Exception as error:  # zipfile, zlib and openpyxl each fail in many ways on a damaged file
        if isinstance(error, OSError) and error.filename:
            raise
        raise FileError(
            f"{path}: not an xlsx workbook, or a damaged or password-protected one ({error})."
        ) from None


def _sheet_and_header_line(
    path: Path, sheets: list[Any], name: str | None, columns: Columns
) -> tuple[Any, int]:
    titles = ", ".join(repr(sheet.title) for sheet in sheets)
    sheets = [sheet for sheet in sheets if (sheet.title == name if name else sheet.sheet_state == "visible")]
    if not sheets:
        raise FileError(f"{path}: choose one of the sheets {titles} with --sheet NAME.")
    headers = {
        s: _best_header(list(islice(_sheet_rows(path, s), HEADER_SEARCH_ROWS)), columns) for s in sheets
    }
    usable = [sheet for sheet in sheets if columns.score(headers[sheet][1])]
    if len(usable) > 1:
        titles = ", ".join(repr(sheet.title) for sheet in usable)
        raise FileError(f"{path}: several sheets could be meant: {titles}. Choose one with --sheet NAME.")
    sheet = usable[0] if usable else max(sheets, key=lambda sheet: _filled(headers[sheet][1]))
    return sheet, headers[sheet][0]


def _sheet_rows(path: Path, sheet: Any, width: int | None = None) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some programs write a wrong size, which would cut rows off
    # Many cells can share one text, so a small file can hold far more than it unpacks to.
    characters_left = max(10 * MAX_CELL_LENGTH, 1_000 * path.stat().st_size)
    for number, cells in enumerate(sheet.iter_rows(max_col=width, values_only=True), 1):
        if cells.count(None) == len(cells):
            yield number, []
            continue
        characters_left -= sum(len(cell) for cell in cells if isinstance(cell, str))
        if characters_left < 0:
            raise FileError(f"{path}, row {number}: its cells repeat a huge text. Save the data as CSV.")
        yield number, [unescape(cell) if isinstance(cell, str) else cell for cell in cells]


def _best_header(rows: list[Row], columns: Columns) -> Row:
    """The first row with the most known names. Without any, the first that may be a header."""
    best = max(rows, key=lambda row: columns.score(row[1]), default=(1, []))
    if columns.score(best[1]):
        return best
    filled = [row for row in rows if _filled(row[1])]
    return next((row for row in filled if _filled(row[1]) > 1), filled[0] if filled else best)


def _filled(cells: Sequence[Any]) -> int:
    return sum(cell is not None and str(cell).strip() != "" for cell in cells)


def _records(where: str, rows: Iterator[Row], columns: Columns, *, ragged: bool) -> Iterator[Record]:
    line, header = next(rows, (1, []))
    if not _filled(header):
        raise FileError(f"{where} 1: the file is empty.")
    positions = columns.adopt(header, f"{where} {line}")
    columns.check_chosen(f"{where} {line}")
    named = max(i for i, name in enumerate(header, 1) if _filled([name]))
    for line, cells in rows:
        if not _filled(cells) or cells == header:  # files joined together repeat their header
            continue
        place = f"{where} {line}"
        if not ragged and not named <= len(cells) <= len(header):
            raise FileError(
                f"{place}: the header has {named} columns and this row has {len(cells)}: {excerpt(cells)}. "
                "Put quotes around a cell that holds the separator or a line break."
            )
        padded = [*cells, *[None] * (named - len(cells))]
        yield Record(line, place, {field: [padded[i] for i in at] for field, at in positions.items()})
