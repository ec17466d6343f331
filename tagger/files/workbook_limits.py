"""Refuse a workbook that would take openpyxl unbounded time or memory, before openpyxl parses it."""

import zipfile
from pathlib import Path
from typing import IO, Any, NoReturn
from xml.parsers import expat

from tagger.files.errors import FileError

MAX_BYTES = 2 * 2**30
# Real workbooks pack to a tenth or so. Only the same bytes over and over pack to less than this.
MAX_PACKING, ALWAYS_UNPACKED_BYTES = 150, 20 * 2**20
# Excel's own limits.
MAX_ROWS, MAX_COLUMNS = 1_048_576, 16_384
MAX_SHEETS, MAX_DEPTH = 1_000, 64
# openpyxl streams a sheet's rows. It holds the shared strings, and every other element, in memory.
MAX_STRINGS, MAX_STRING_CHARACTERS, MAX_HELD_ELEMENTS = 5_000_000, 500_000_000, 500_000
_CHUNK_BYTES = 1 << 20


class CheckedArchive(zipfile.ZipFile):
    """Scans each part when it is first opened, so those that nothing reads, such as pivot caches, pass."""

    def __init__(self, path: Path, max_cell_length: int) -> None:
        super().__init__(path)
        self._scan, self._scanned = _Scan(path, max_cell_length), set[str]()
        self._path, self._unpacked = path, 0

    def open(self, name: Any, *args: Any, **kwargs: Any) -> IO[bytes]:
        part = name if isinstance(name, zipfile.ZipInfo) else self.getinfo(name)
        if part.filename not in self._scanned:
            self._scanned.add(part.filename)
            self._unpacked += part.file_size
            if self._unpacked > MAX_BYTES:
                self._scan.refuse("it unpacks to more than 2 GB")
            if self._unpacked > max(ALWAYS_UNPACKED_BYTES, MAX_PACKING * self._path.stat().st_size):
                self._scan.refuse(
                    f"it unpacks to over {MAX_PACKING} times its size, so a row or cell is huge"
                )
            with super().open(part) as stream:
                self._scan.read(stream)
        return super().open(name, *args, **kwargs)


class _Scan:
    def __init__(self, path: Path, max_cell_length: int) -> None:
        self._path, self._max_cell_length = path, max_cell_length
        self._held = self._strings = self._characters = self._sheets = 0
        self._depth = self._rows = self._cells = self._inside = self._length = self._events = 0
        #: The row or shared string that is being read, and its depth.
        self._record: tuple[str, int] | None = None

    def read(self, stream: IO[bytes]) -> None:
        """A part that is not XML, such as a picture, ends at its first bytes."""
        parser = expat.ParserCreate(namespace_separator=" ")
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text
        parser.StartDoctypeDeclHandler = lambda *details: self.refuse("it declares a document type")
        self._depth, self._rows, self._record, unparsed = 0, 0, None, 0
        while chunk := stream.read(_CHUNK_BYTES):
            events = self._events
            try:
                parser.Parse(chunk)
            except expat.ExpatError:
                return
            unparsed = unparsed + len(chunk) if self._events == events else 0
            if unparsed > self._max_cell_length:
                self.refuse(f"a piece of its markup has over {self._max_cell_length:,} characters")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        name = tag.rpartition(" ")[2]
        self._depth += 1
        self._events += 1
        if self._depth > MAX_DEPTH:
            self.refuse(f"its markup is nested over {MAX_DEPTH} deep")
        if self._record:
            if name in ("row", "si"):
                self.refuse("a row lies inside another")
            self._inside += 1
            if name == "c":
                self._cells, self._length = self._cells + 1, 0
            if self._cells > MAX_COLUMNS or self._inside > MAX_HELD_ELEMENTS:
                self.refuse(f"a row has over {MAX_COLUMNS:,} cells, or a cell has too many parts")
        elif name in ("row", "si"):
            self._record, self._cells, self._inside, self._length = (name, self._depth), 0, 0, 0
            self._strings += name == "si"
            self._rows += name == "row"
            if max(self._rows, float(attributes.get("r") or 0)) > MAX_ROWS:
                self.refuse(f"it has a row past Excel's last, {MAX_ROWS:,}")
            if self._strings > MAX_STRINGS:
                self.refuse(f"it has over {MAX_STRINGS:,} different texts")
        else:
            self._held += name != "c"  # the chain of formulas, which is not loaded
            self._sheets += name == "sheet"
            if self._held > MAX_HELD_ELEMENTS or self._sheets > MAX_SHEETS:
                self.refuse("it has too many sheets, styles, links or merged cells")

    def _end(self, tag: str) -> None:
        if self._record and self._record[1] == self._depth:
            self._record = None
        self._depth -= 1

    def _text(self, text: str) -> None:
        self._events += 1
        self._length += len(text)
        self._characters += len(text) * (self._record is None or self._record[0] == "si")
        if self._length > self._max_cell_length:
            self.refuse(f"a cell has over {self._max_cell_length:,} characters")
        if self._characters > MAX_STRING_CHARACTERS:
            self.refuse(f"its texts have over {MAX_STRING_CHARACTERS:,} characters")

    def refuse(self, cause: str) -> NoReturn:
        raise FileError(f"{self._path}: the workbook is not read, since {cause}. Save the data as CSV.")
