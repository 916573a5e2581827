"""Parses dates and numbers as people write them. All the cells of a column must share one notation."""

import re
import warnings
from array import array
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta, timezone
from functools import cache

import numpy as np
from dateutil import parser
from numpy.typing import NDArray

from bench.dates import DateOutOfRange, in_utc
from bench.errors import UnreadableInput

CellText = tuple[int, str]  # its line, and its text

_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=timezone.utc)
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
# Dates that count from an epoch, by their number of digits. Between 1973 and 2173 they cannot be confused.
_COUNTED_DATES = {
    5: (_SPREADSHEET_EPOCH, timedelta(days=1)),
    9: (_UNIX_EPOCH, timedelta(seconds=1)),
    10: (_UNIX_EPOCH, timedelta(seconds=1)),
    13: (_UNIX_EPOCH, timedelta(milliseconds=1)),
}
_NUMERIC_DATE = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d{1,2})(?!\d)(.*)")
_GROUPING = " '’_\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"  # noqa: RUF001
_QUANTITY = re.compile(rf"([-+]?[.,]?\d(?:[\d.,{_GROUPING}]*[\d.,])?(?:[eE][-+]?\d+)?)\s*((?:[^\W\d]|%).*)?")

# An uncertainty after a value. It may have a unit of its own: `12.5 ms ± 300 us`.
_UNCERTAINTY = re.compile(r"(?:([^\W\d])\s*(?:±|\+/?-).*|\s*(?:±|\+/?-)\s*[\d.,]+%?)")
_PLAIN_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_NUMBER = re.compile(rf"[-+−]?[.,]?\d[\d.,{_GROUPING}]*(?:[eE][-+]?\d+)?")
_GAP = re.compile(r"|[-–—?]|-?nan|#?n/?a|null|none", re.IGNORECASE)
_MARKS = {"point": ".,", "comma": ",."}  # each notation's decimal mark, and its mark for thousands
_HALFWAY_TO_1000 = 1000**0.5  # as a factor


def parse_date(text: str) -> datetime:
    """Parses an unambiguous date, and converts it to UTC. A date with no zone is taken to be in UTC."""
    try:
        counted = re.fullmatch(r"(\d+)([.,]\d+)?", text)
        if counted and len(counted[1]) in _COUNTED_DATES:
            epoch, step = _COUNTED_DATES[len(counted[1])]
            date = epoch + float(text.replace(",", ".")) * step
            if date.year > datetime.now(timezone.utc).year + 1:
                raise ValueError("it lies in the future, so it is probably a date and an hour run together")
            return date
        try:
            date = datetime.fromisoformat(text)
        except ValueError:
            date = _spelt_out(text)
        return in_utc(date)
    except DateOutOfRange as error:
        raise UnreadableInput(f"{text!r} is not a date: {error}") from None
    except (ValueError, OverflowError, parser.UnknownTimezoneWarning):
        raise UnreadableInput(
            f"{text!r} is not a date; write it as 2026-03-31 or 2026-03-31T14:00Z"
        ) from None


def from_milliseconds(count: float) -> datetime:
    """A date as JavaScript counts it. One before 1973 is more likely a count of seconds."""
    try:
        if 0 < count < 1e11:
            raise ValueError
        return in_utc(_UNIX_EPOCH + timedelta(milliseconds=count))
    except (ValueError, OverflowError):
        raise UnreadableInput(f"{count:g} milliseconds after 1970 is not the date of a run") from None


def dates(cells: Sequence[CellText], order: str | None) -> list[datetime]:
    """Parses a column in each order that fits all its cells. Those orders must give the same dates."""
    fitting: dict[str, list[datetime]] = {each: [] for each in ([order] if order else ["dmy", "mdy", "ymd"])}
    readers = {each: cache(_date_reader(each)) for each in fitting}
    for line, text in cells:
        for name in list(fitting):
            try:
                fitting[name].append(readers[name](text))
            except UnreadableInput as error:
                del fitting[name]
                if not fitting:
                    raise UnreadableInput(f"line {line}: {error}") from None
    for cell, *values in zip(cells, *fitting.values(), strict=True):
        if len(set(values)) > 1:
            remedy = "write dates as 2026-03-31, or give --date-order"
            raise _ambiguous(cell, dict(zip(fitting, values, strict=True)), remedy)
    return next(iter(fitting.values()))


def is_gap(text: str) -> bool:
    """Whether a cell says that there is no value."""
    return bool(_GAP.fullmatch(text))


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def is_quantity(text: str) -> bool:
    """Whether a cell is a number, or one with a unit. A commit's hash may start with digits too."""
    try:
        return not re.search(r"\d", split_quantity(text)[1])
    except UnreadableInput:
        return False


def split_quantity(text: str) -> tuple[str, str]:
    """The number and the unit of a cell such as `12.5 ms`, or `12.5 ± 0.3 ms`."""
    if _PLAIN_NUMBER.fullmatch(text):
        return text, ""
    found = _QUANTITY.fullmatch(_UNCERTAINTY.sub(r"\1", text.replace("−", "-")).strip())
    if not found or re.match(r"[^\W\d]+\d", found.string[found.end(1) :]):  # as in 1O0 or 1m30s
        raise UnreadableInput(f"{text!r} is not a number")
    return found[1], found[2] or ""


class NumberColumn:
    """Takes a sheet's numbers one by one, and reads them in each notation that has fitted them all."""

    def __init__(self, decimal: str | None, delimiter: str) -> None:
        self._readers = {each: _number_reader(*_MARKS[each]) for each in ([decimal] if decimal else _MARKS)}
        self._fitting = {each: array("d") for each in self._readers}
        self._misfits: dict[str, str] = {}  # why each of the others does not fit
        # Commas between cells, and none in a number: this is how programs write, with a decimal point.
        self._plain = delimiter == "," and not decimal
        self._doubt: tuple[CellText, dict[str, object]] | None = None  # the first cell with two readings

    def add(self, line: int, text: str) -> None:
        self._plain = self._plain and "," not in text
        for name in list(self._fitting):
            try:
                self._fitting[name].append(self._readers[name](text))
            except UnreadableInput as error:
                del self._fitting[name]
                self._misfits[name] = f"line {line}: {error}"
                if not self._fitting:
                    raise UnreadableInput(self._misfits[name]) from None
        if not self._doubt and len({values[-1] for values in self._fitting.values()}) > 1:
            self._doubt = (line, text), {name: values[-1] for name, values in self._fitting.items()}

    def values(
        self, series: NDArray[np.int32] | None = None, comma_locale: bool = False
    ) -> NDArray[np.float64]:
        """`series` numbers each cell's benchmark. `comma_locale` is a sign from outside the column."""
        first, *others = map(np.asarray, self._fitting.values())
        if self._plain and "point" in self._misfits:  # a slip such as 1.234.567 must not decide for the rest
            raise UnreadableInput(
                f"{self._misfits['point']}; if points group thousands, give --decimal comma"
            )
        sure = self._plain and not comma_locale
        if others and self._doubt and (not sure or _reads_as_thousands(first, others[0], series)):
            raise _ambiguous(*self._doubt, "give --decimal point or --decimal comma")
        return first


def _reads_as_thousands(
    by_point: NDArray[np.float64], by_comma: NDArray[np.float64], series: NDArray[np.int32] | None
) -> bool:
    """Whether a benchmark has values such as 987 and 1.012, which are close only if 1.012 is 1012."""
    if series is None:
        return False
    whole = by_point == by_comma
    largest_whole = np.zeros(series.max() + 1)
    np.maximum.at(largest_whole, series[whole], np.abs(by_point[whole]))
    return bool((largest_whole[series[~whole]] > _HALFWAY_TO_1000 * np.abs(by_point[~whole])).any())


def _ambiguous(cell: CellText, readings: dict[str, object], remedy: str) -> UnreadableInput:
    choices = " or ".join(f"{value} ({name})" for name, value in readings.items())
    return UnreadableInput(f"line {cell[0]}: {cell[1]!r} is ambiguous: it may be {choices}; {remedy}")


def _date_reader(order: str) -> Callable[[str], datetime]:
    def read(text: str) -> datetime:
        if not (found := _NUMERIC_DATE.fullmatch(text)):
            return parse_date(text)
        part = dict(zip(order, found.group(1, 3, 4), strict=True))
        year = "%Y" if len(part["y"]) == len("2026") else "%y"
        try:
            day = datetime.strptime(f"{part['y']} {part['m']} {part['d']}", f"{year} %m %d")
            return parse_date(f"{day:%Y-%m-%d}{found[5]}")
        except (ValueError, UnreadableInput):
            raise UnreadableInput(
                f"{text!r} is not a date, or is in another order than those above it"
            ) from None

    return read


def _spelt_out(text: str) -> datetime:
    if not re.search(r"\d{4}|[^\W\d]{3}", text) or re.match(r"\d{4}\D(1[3-9]|[23]\d)\D", text):
        raise ValueError("dateutil would guess which number is the month")
    # dateutil reads GMT+1 as POSIX does, an hour behind; people mean an hour ahead.
    text = re.sub(r"(?:GMT|UTC)(?=[-+]\d)", " ", text)
    with warnings.catch_warnings():
        warnings.simplefilter("error", parser.UnknownTimezoneWarning)
        # A part that the text lacks comes from the default, so two defaults show it.
        first, second = (parser.parse(text, default=datetime(2000 + n, n, n)) for n in (1, 3))
    if first != second:
        raise ValueError("the day, month or year is missing")
    return first


def _number_reader(point: str, grouping: str) -> Callable[[str], float]:
    group = f"[{grouping}{_GROUPING}]"
    whole = rf"\d*|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}"
    form = re.compile(rf"[-+]?(?=.?\d)(?:{whole})(?:[{point}]\d*)?(?:[eE][-+]?\d+)?")

    plain = str.maketrans(point, ".", grouping + _GROUPING)

    def read(text: str) -> float:
        if not form.fullmatch(text):
            raise UnreadableInput(
                f"{text!r} is not a number, or has another decimal mark than those above it"
            )
        return float(text.translate(plain))

    return read
