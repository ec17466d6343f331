"""Opens a file and hands it to the reader of its format."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from tagger.files.columns import Columns, Record
from tagger.files.errors import FileError
from tagger.files.objects import json_lines_records, json_records
from tagger.files.options import FileOptions
from tagger.files.tables import delimited_records, workbook_records

UNSUPPORTED = {".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".pdf", ".docx", ".xml", ".zip", ".gz"}
ENCODING_HINT = (
    "Name its encoding, as in --encoding cp1252 (Windows), --encoding mac_roman (older Macs), "
    "--encoding utf-16 (Excel's Unicode text), --encoding cp932 (Japanese) or --encoding gb18030 (Chinese)."
)


def records(path: Path, columns: Columns, options: FileOptions) -> Iterator[Record]:
    suffix = path.suffix.lower()
    if suffix in UNSUPPORTED:
        raise FileError(f"{path}: {suffix} files are not read. Use CSV, TSV, JSON, JSON Lines or xlsx.")
    try:
        "".encode(options.encoding)
    except LookupError:
        raise FileError(f"{options.encoding!r} is not an encoding. {ENCODING_HINT}") from None
    try:
        if suffix in (".xlsx", ".xlsm"):
            yield from workbook_records(path, options.sheet, columns)
        else:
            with path.open(encoding=options.encoding) as lines:
                yield from _text_records(path, lines, columns)
    except OSError as error:
        raise FileError(f"{path}: {error.strerror or error}.") from None
    except UnicodeError as error:
        near = ""
        if isinstance(error, UnicodeDecodeError):
            near = f" near {error.object[max(error.start - 20, 0) : error.end + 20]!r}"
        encoding = options.encoding.removesuffix("-sig")
        raise FileError(f"{path}: not {encoding} text{near}. {ENCODING_HINT}") from None


def _text_records(path: Path, lines: Iterator[str], columns: Columns) -> Iterator[Record]:
    head = []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    else:
        raise FileError(f"{path}: the file is empty.")
    if "\0" in head[-1][:2]:
        raise FileError(f"{path}: not text in the expected encoding. Try --encoding utf-16-le.")
    suffix, first, lines = path.suffix.lower(), head[-1].strip(), chain(head, lines)
    if first.startswith("```"):
        raise FileError(f"{path}, line {len(head)}: remove the code fence (```) around the data.")
    if suffix in (".jsonl", ".ndjson") and not first.startswith("["):
        return json_lines_records(path, lines, columns)
    if suffix == ".json" or (suffix not in (".csv", ".tsv") and first[0] in "[{"):
        return json_records(path, lines, columns)
    return delimited_records(path, lines, columns)
