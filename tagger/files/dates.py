"""Dates, as files spell them. One that could be read two ways is never guessed."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta

from tagger.files.cells import NO_VALUE, one_line
from tagger.files.errors import CellError, excerpt

DAY_AND_MONTH = re.compile(r"(?<![\d/.:-])(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
NUMBER = re.compile(r"\d+([.,]\d+)?")
SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
ZONE_HOURS = {
    "UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "JST": 9,
    "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip


class DateReader:
    """Reads one file's dates. `upcoming` lists those of the current row and all after it."""

    def __init__(self, order: str | None, upcoming: Callable[[], Iterable[object]]) -> None:
        self.order = order
        self.upcoming = upcoming

    def __call__(self, value: object) -> datetime | None:
        """A moment with its time zone, which is UTC unless the file names one."""
        written = one_line(value)
        if written in NO_VALUE:
            return None
        try:
            moment = self._parse(written)
            moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
            moment.astimezone(UTC)  # overflows at the ends of the calendar
        except CellError:
            raise
        except (ValueError, ArithmeticError):
            raise CellError(f"{excerpt(written)} is not a date. Write it like 2024-01-31") from None
        return moment

    def _parse(self, written: str) -> datetime:
        if len(written) > 100:
            raise ValueError(written)
        if NUMBER.fullmatch(written) and len(written.replace(",", ".").split(".")[0]) != 8:
            return _from_number(float(written.replace(",", ".")))
        try:
            return datetime.fromisoformat(written)
        except ValueError:
            pass
        from dateutil import parser

        written = re.sub(r"(\d+)[年년] ?(\d+)[月월] ?(\d+)[日일]", r"\1-\2-\3 ", written)
        # dateutil takes "GMT+2" the POSIX way, as two hours west.
        written = re.sub(r"(?:GMT|UTC)(?=[+-]\d)| \(.*\)$", "", written)
        moment = parser.parse(
            written, default=datetime(1, 1, 1), dayfirst=self._is_day_first(written), tzinfos=_zone
        )
        if moment.year == 1:
            raise CellError(f"{excerpt(written)} has no year")
        return moment

    def _is_day_first(self, written: str) -> bool:
        match = DAY_AND_MONTH.search(written)
        if not match or int(match[1]) == int(match[3]):
            return False
        shown = _order_shown(written)
        if self.order is None:
            orders = (_order_shown(one_line(value)) for value in self.upcoming())
            self.order = shown or next(filter(None, orders), None)
        if self.order is None:
            raise CellError(
                f"{excerpt(written)} may have the day or the month first. "
                "Say which with --date-order dmy or --date-order mdy"
            )
        if shown and shown != self.order:
            raise CellError(f"{excerpt(written)} is not in the order of the file's dates, {self.order}")
        return self.order == "dmy"


def _order_shown(written: str) -> str | None:
    """The order of day and month, if this date can only be read one way."""
    if match := DAY_AND_MONTH.search(written):
        if int(match[3]) > 12:
            return "mdy"
        if int(match[1]) > 12:
            return "dmy"
    return None


def _from_number(number: float) -> datetime:
    if 10_000 <= number < 100_000:  # a spreadsheet's count of days: 1927 to 2173
        return SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    if 1e8 <= number < 1e11:
        return UNIX_EPOCH + timedelta(seconds=number)
    if number >= 1e11:
        return UNIX_EPOCH + timedelta(milliseconds=number)
    raise ValueError(number)


def _zone(name: str | None, offset: int | None) -> int | None:
    if name is None or offset is not None:
        return offset
    if name not in ZONE_HOURS:
        raise CellError(f"the time zone {name} is not known. Write an offset, like -05:00")
    return ZONE_HOURS[name] * 3600
