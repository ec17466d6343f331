"""The command-line options that every command which reads a file shares."""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class FileOptions:
    columns: Sequence[tuple[str, str]] = ()
    encoding: str = "utf-8-sig"
    date_order: str | None = None
    sheet: str | None = None
    tag_separator: str | None = None


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the file")
    group.add_argument(
        "--column",
        dest="columns",
        action="append",
        type=_field_and_column,
        metavar="FIELD=NAME",
        help="read FIELD (title, body, tags, ...) from the column NAME; an empty NAME leaves it out",
    )
    group.add_argument("--encoding", help="such as cp1252, mac_roman or utf-16 (default: UTF-8)")
    group.add_argument("--date-order", choices=["dmy", "mdy"], help="how to read a date like 01/02/2024")
    group.add_argument("--sheet", help="the sheet of an xlsx workbook")
    group.add_argument("--tag-separator", metavar="TEXT", help="what stands between tags (default: | ; or ,)")


def file_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword arguments for a reader, out of a command's parsed options."""
    return {field.name: options[field.name] for field in fields(FileOptions) if options.get(field.name)}


def _field_and_column(argument: str) -> tuple[str, str]:
    field, equals, column = argument.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{argument!r} should look like title=Headline")
    return field.strip().lower(), column.strip()
