"""Which of a file's columns holds which field."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tagger.files.errors import FileError, excerpt

# The names that a field's column goes by, best first, as `column_key` spells them.
QUESTION_COLUMNS = {
    "id": "id questionid qid ifpid postid marketid uuid pk",
    "title": "title questiontitle question questiontext qtext headline subject text name",
    "body": "body questionbody description questiondescription qdesc desc details background content "
    "textdescription bodymarkdown text questiontext resolutioncriteria",
    "tags": "tags tagslist taglist tagnames tag categories category topics topic labels label",
    "machine_tags": "machinetags",
    "rejected_tags": "rejectedtags",
    "removed_tags": "removedtags",
    "created": "created createdat createdtime createddate datecreated creationdate published publishedat "
    "publishedtime postpublishedtime publishtime startedtime datestart startdate opentime date",
    "closes": "closes closedate closetime closesat closingdate scheduledclosetime datetoclose closedtime "
    "enddate deadline",
}
TAG_COLUMNS = {
    "name": "name tagname tag label title category topic tags",
    "description": "description desc definition excerpt",
    "parent": "parent parenttag parentname parentcategory broader",
    "aliases": "aliases alias othernames",
    "phrases": "phrases phrase alwaysapplyfor",
    "keywords": "keywords keyword synonyms",
    "negative_keywords": "negativekeywords negativekeyword",
    "mode": "mode",
}
# Columns that questions have and tags don't.
ONLY_IN_QUESTIONS = {
    *"question questiontitle questiontext qtext headline title body tags tagslist machinetags".split(),
    *QUESTION_COLUMNS["closes"].split(),
}
# These may be spread over several columns; any other field has one.
JOINED_FIELDS = {
    "body",
    "tags",
    "machine_tags",
    "rejected_tags",
    "removed_tags",
    "aliases",
    "phrases",
    "keywords",
    "negative_keywords",
}
NUMBERED_TAG = re.compile(r"(tags?|category|topic|label)\d+")

Positions = dict[str, list[int]]


class Record(NamedTuple):
    """A row before its values are read: each field's cells, for the fields that the file has."""

    line: int
    place: str
    cells: dict[str, list[Any]]


def column_key(name: object) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name or "")).casefold())


class Columns:
    """The fields of one kind of row (`plural`), and the columns that the user has `chosen` for some."""

    def __init__(
        self, plural: str, known: Mapping[str, str], required: str, chosen: Sequence[tuple[str, str]]
    ) -> None:
        self.plural = plural
        self.known = {field: names.split() for field, names in known.items()}
        self.required = required
        self.chosen: dict[str, list[str]] = {}
        for field, name in chosen:
            if field not in known:
                raise FileError(f"--column: {field!r} is not a field. The fields are {', '.join(known)}.")
            self.chosen.setdefault(field, []).extend([name] if name else [])
        self._unseen = {name for names in self.chosen.values() for name in names}
        self._read: dict[str, str] = {}
        self._names: dict[str, None] = {}

    def match(self, header: Sequence[object]) -> Positions:
        keys = [column_key(name) for name in header]
        found = {
            field: [i for name in names for i in _named(name, header, keys)]
            for field, names in self.chosen.items()
        }
        for field, names in self.known.items():
            if field in self.chosen:
                continue
            taken = {i for positions in found.values() for i in positions}
            free = {i: key for i, key in enumerate(keys) if i not in taken}
            best = next((name for name in names if name in free.values()), None)
            found[field] = [
                i
                for i, key in free.items()
                if key == best or (field == "tags" and NUMBERED_TAG.fullmatch(key))
            ]
        return {field: positions for field, positions in found.items() if positions}

    def score(self, header: Sequence[object]) -> int:
        """How much a row looks like the header: 0 if it can't be."""
        found = self.match(header)
        return len(found) if self.required in found else 0

    def adopt(self, header: Sequence[object], place: str) -> Positions:
        """The positions of the fields in a header that rows will be read by."""
        found = self.match(header)
        if self.required not in found:
            raise self.missing(header, place)
        for field, positions in found.items():
            if len(positions) > 1 and field not in JOINED_FIELDS:
                raise FileError(
                    f"{place}: {len(positions)} columns could be the {field}: "
                    f"{_listed([header[i] for i in positions])}. Rename or remove all but one."
                )
            self._read |= {str(header[i]).strip(): field for i in positions}
        keys = [column_key(name) for name in header]
        self._unseen = {name for name in self._unseen if not _named(name, header, keys)}
        self._names |= dict.fromkeys(str(name).strip() for name in header if name)
        return found

    def missing(self, header: Sequence[object], place: str) -> FileError:
        wanted = " or ".join(map(repr, self.chosen.get(self.required) or [self.required]))
        return FileError(
            f"{place}: no column is named {wanted}. Found: {_listed(header)}. "
            f"Name the right one with --column {self.required}=NAME, or add a header row."
        )

    def check_chosen(self, place: str) -> None:
        """A mistyped --column must not read as an empty one."""
        if self._unseen and self._names:
            raise FileError(
                f"{place}: --column names {_listed(sorted(self._unseen))}, but the columns are "
                f"{_listed(list(self._names))}."
            )

    def guessed_key(self, field: str) -> str | None:
        """The key of the column that is read as a field, unless the user chose it."""
        read = (column_key(name) for name, own in self._read.items() if own == field)
        return None if field in self.chosen else next(read, None)

    def ignored(self) -> list[str]:
        return [name for name in self._names if name not in self._read]

    def summary(self) -> str:
        read = ", ".join(field if name == field else f"{field}={name}" for name, field in self._read.items())
        ignored = self.ignored()
        return f"Columns read: {read or 'none'}." + (f" Ignored: {_listed(ignored)}." if ignored else "")


def _named(name: str, header: Sequence[object], keys: list[str]) -> list[int]:
    exact = [i for i, column in enumerate(header) if str(column).strip() == name]
    return exact or [i for i, key in enumerate(keys) if key and key == column_key(name)]


def _listed(names: Sequence[object]) -> str:
    shown = [excerpt(name, 40) for name in names if name not in (None, "")]
    return ", ".join(shown[:40]) + (", ..." if len(shown) > 40 else "")
