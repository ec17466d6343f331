"""Files of objects: JSON and JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tagger.files.columns import Columns, Positions, Record
from tagger.files.errors import FileError, excerpt

MAX_DOCUMENT_LENGTH = 1_000_000_000
# Where an API's answer keeps its list, best first.
LIST_KEYS = ["results", "items", "data", "records", "rows", "posts", "markets", "events"]

Item = tuple[int, str, Any]


def json_lines_records(path: Path, lines: Iterable[str], columns: Columns) -> Iterator[Record]:
    return _records(path, _lines(path, lines), columns)


def json_records(path: Path, lines: Iterable[str], columns: Columns) -> Iterator[Record]:
    if path.stat().st_size > MAX_DOCUMENT_LENGTH:
        raise FileError(f"{path}: a JSON file may have 1 GB. JSON Lines (.jsonl) has no limit.")
    return _records(path, _document(path, list(lines), columns), columns)


def _lines(path: Path, lines: Iterable[str]) -> Iterator[Item]:
    for number, line in enumerate(lines, 1):
        if line := line.lstrip("\ufeff").strip():  # files joined together repeat their byte-order mark
            yield number, f"{path}, line {number}", _decode(line, path, number)


def _document(path: Path, lines: list[str], columns: Columns) -> Iterator[Item]:
    starts = [line.lstrip("\ufeff")[:1] for line in lines if line.strip()]
    if len(starts) > 1 and set(starts) == {"{"}:  # JSON Lines under another name
        yield from _lines(path, lines)
        return
    for number, item in enumerate(_items(_decode("".join(lines), path, 1), columns), 1):
        yield number, f"{path}, item {number}", item


def _decode(source: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(source, strict=False)
    except json.JSONDecodeError as error:
        near = excerpt(source[max(error.pos - 20, 0) : error.pos + 20])
        raise FileError(
            f"{path}, line {first_line + error.lineno - 1}: not valid JSON. "
            f"{error.msg.removesuffix(' at')} at column {error.colno}, near {near}."
        ) from None
    except (RecursionError, ValueError):
        raise FileError(f"{path}, line {first_line}: nested too deeply, or a number is too long.") from None


def _items(value: Any, columns: Columns) -> list[Any]:
    """The rows in a list, in an object that wraps a list, in an object keyed by id, or in one row."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict):
        return [value]
    if _is_row(value, columns) and not isinstance(value.get(columns.plural), list):
        return [value]
    for key in [columns.plural, *LIST_KEYS]:
        if isinstance(value.get(key), list | dict):
            return _items(value[key], columns)
    if value and all(_is_row(part, columns) for part in value.values()):
        return [{"id": key, **part} for key, part in value.items()]
    lists = [part for part in value.values() if isinstance(part, list) and part and isinstance(part[0], dict)]
    return lists[0] if len(lists) == 1 else [value]


def _is_row(value: Any, columns: Columns) -> bool:
    return isinstance(value, dict) and columns.score(list(_flatten(value, columns))) > 0


def _flatten(item: dict[str, Any], columns: Columns) -> dict[str, Any]:
    """The object, plus the nested values that --column names with dots."""
    nested = {}
    for name in (name for names in columns.chosen.values() for name in names if name not in item):
        value: Any = item
        for part in name.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        if value is not None:
            nested[name] = value
    return item | nested if nested else item


def _records(path: Path, items: Iterator[Item], columns: Columns) -> Iterator[Record]:
    layouts: dict[tuple[str, ...], Positions] = {}
    for line, place, item in items:
        if isinstance(item, str):
            item = {columns.required: item}
        if not isinstance(item, dict):
            raise FileError(f"{place}: expected an object with a {columns.required}, found {excerpt(item)}.")
        item = _flatten(item, columns)
        keys, values = tuple(item), list(item.values())
        if keys not in layouts:
            layouts[keys] = columns.adopt(keys, place)
        yield Record(line, place, {field: [values[i] for i in at] for field, at in layouts[keys].items()})
    columns.check_chosen(str(path))
