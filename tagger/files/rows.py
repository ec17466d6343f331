"""Questions and tags out of a file's records."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from itertools import chain, tee
from pathlib import Path
from typing import Any, TypeVar

from tagger.files import cells
from tagger.files.columns import ONLY_IN_QUESTIONS, QUESTION_COLUMNS, TAG_COLUMNS, Columns, Record, column_key
from tagger.files.dates import DateReader
from tagger.files.errors import CellError, FileError, excerpt
from tagger.files.formats import records
from tagger.files.options import FileOptions

Value = TypeVar("Value")

TEXT_FIELDS = ("id", "title", "body")
DATE_FIELDS = ("created", "closes")
MODES = {
    "automatic": "automatic",
    "auto": "automatic",
    "suggest": "suggest",
    "suggest only": "suggest",
    "off": "off",
}


@dataclass(frozen=True, slots=True)
class QuestionRow:
    line: int
    id: str | None
    title: str
    body: str
    tags: list[str]
    machine_tags: list[str]
    rejected_tags: list[str]
    removed_tags: list[str]
    created: datetime | None
    closes: date | None
    place: str  # for messages: "questions.csv, line 3"
    given: frozenset[str]  # the fields that the file has a column for


@dataclass(frozen=True, slots=True)
class TagRow:
    """None stands for what the file doesn't say."""

    line: int
    name: str
    description: str | None
    keywords: list[str] | None
    negative_keywords: list[str] | None
    mode: str | None
    place: str
    #: Another tag's name. Empty for none.
    parent: str | None = None
    aliases: list[str] | None = None
    phrases: list[str] | None = None


def read_questions(
    path: Path | str,
    *,
    text_only: bool = False,
    is_tag: Callable[[str], bool] = lambda name: False,
    report: Callable[[str], object] = lambda message: None,
    **options: Any,
) -> Iterator[QuestionRow]:
    """The file's questions, as they are read. `options` are the fields of FileOptions.

    With `text_only`, tags and dates are left unread, so faults in them don't matter. A cell for
    which `is_tag` holds is one tag, commas or not. `report` is told at the end which columns were read.
    """
    settings = FileOptions(**options)
    columns = Columns("questions", QUESTION_COLUMNS, "title", settings.columns)
    (remaining,) = tee(records(Path(path), columns, settings), 1)

    def upcoming_dates() -> Iterator[object]:
        # A copy of a tee reads ahead, and the rows that it passes are kept for the original.
        for ahead in chain([record], copy.copy(remaining)):
            for field in DATE_FIELDS:
                yield from ahead.cells.get(field, [])

    read_date = DateReader(settings.date_order, upcoming_dates)
    for record in remaining:
        if text_only:
            record = record._replace(cells={f: v for f, v in record.cells.items() if f in TEXT_FIELDS})
        closes = _one(record, "closes", read_date)
        yield QuestionRow(
            line=record.line,
            id=_one(record, "id", cells.identifier),
            title=_required(record, "title"),
            body="\n\n".join(filter(None, _all(record, "body", cells.text))),
            tags=_names(record, "tags", settings, is_tag) or [],
            machine_tags=_names(record, "machine_tags", settings, is_tag) or [],
            rejected_tags=_names(record, "rejected_tags", settings, is_tag) or [],
            removed_tags=_names(record, "removed_tags", settings, is_tag) or [],
            created=_one(record, "created", read_date),
            closes=closes.date() if closes else None,
            place=record.place,
            given=frozenset(record.cells),
        )
    report(columns.summary())


def read_tags(
    path: Path | str, *, report: Callable[[str], object] = lambda message: None, **options: Any
) -> Iterator[TagRow]:
    settings = FileOptions(**options)
    columns = Columns("tags", TAG_COLUMNS, "name", settings.columns)
    for record in records(Path(path), columns, settings):
        _refuse_questions(record, columns)
        yield TagRow(
            line=record.line,
            name=_required(record, "name"),
            description=_one(record, "description", cells.text),
            keywords=_names(record, "keywords", settings),
            negative_keywords=_names(record, "negative_keywords", settings),
            mode=_one(record, "mode", _mode),
            place=record.place,
            parent=_one(record, "parent", cells.one_line),
            aliases=_names(record, "aliases", settings),
            phrases=_names(record, "phrases", settings),
        )
    report(columns.summary())


def _refuse_questions(record: Record, columns: Columns) -> None:
    """A file of questions has columns, such as `title` and `tags`, that a tag's name goes by too."""
    if columns.guessed_key("name") in (None, "name", "tagname"):
        return
    name = _required(record, "name")
    signs = [f"the column {excerpt(c)}" for c in columns.ignored() if column_key(c) in ONLY_IN_QUESTIONS]
    if name.endswith(("?", "？")):
        signs.append(excerpt(name))
    if signs:
        raise FileError(
            f"{record.place}: this looks like a file of questions, not of tags, because of {signs[0]}. "
            "If it does hold tags, name their column with --column name=NAME."
        )


def _all(record: Record, field: str, read: Callable[[object], Value]) -> list[Value]:
    try:
        return [read(value) for value in record.cells.get(field, [])]
    except CellError as error:
        way_out = f" To do without that column, add --column {field}=" if field in DATE_FIELDS else ""
        raise FileError(f"{record.place}, {field}: {error}.{way_out}") from None


def _one(record: Record, field: str, read: Callable[[object], Value]) -> Value | None:
    return _all(record, field, read)[0] if field in record.cells else None


def _required(record: Record, field: str) -> str:
    if value := _one(record, field, cells.one_line):
        return value
    raise FileError(f"{record.place}: the {field} is empty.")


def _names(
    record: Record, field: str, settings: FileOptions, is_name: Callable[[str], bool] = lambda name: False
) -> list[str] | None:
    if field not in record.cells:
        return None
    unique: dict[str, str] = {}
    for name in chain(*_all(record, field, lambda cell: cells.names(cell, settings.tag_separator, is_name))):
        unique.setdefault(cells.name_key(name), name)
    return list(unique.values())


def _mode(value: object) -> str | None:
    word = cells.one_line(value).lower().replace("_", " ").replace("-", " ")
    if word and word not in MODES:
        raise CellError(f"{excerpt(value)} is not one of automatic, suggest and off")
    return MODES.get(word)
