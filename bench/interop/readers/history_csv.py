"""Reads a history kept in a spreadsheet, with a row for each measurement or for each run.

Values are kept in flat arrays, and each run is built when it is asked for, so that millions fit in memory.
"""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.errors import UnreadableInput
from bench.interop import dates_and_numbers, direction
from bench.interop.dates_and_numbers import is_gap, is_quantity
from bench.interop.imported_results import ImportedResult, ImportedRun, ImportOptions, InputFile
from bench.interop.spreadsheet import NOTE_COLUMNS, Sheet, at_line
from bench.units import is_unit, nanoseconds_in, unit_in_name

# Each list has the likeliest name first.
_DATE_COLUMNS = "date", "commit_date", "datetime", "timestamp", "time"
_COMMIT_COLUMNS = "commit", "commit_hash", "commit_id", "commit_sha", "sha", "git_sha", "revision", "hash"
# Columns that describe a run, though they may hold numbers.
_ABOUT_THE_RUN = re.compile(
    r"#|id|index|unnamed:_\d+|pr|(?:build|run|job)(?:_?(?:id|no|number))?|(?:\w+_)?version|python|torch|branch|tag"
)
_UNIT_IN_BRACKETS = re.compile(r"(.*\S)\s*[(\[\uff08]([^()\[\]]+)[)\]\uff09]")

TOOL = "a history CSV"
SUITE = "history"  # not the file's name, so that one history can span files
MAX_BENCHMARKS = 200_000  # in a file: a run is held whole, at 3 kB for each result
_SURELY_A_TIME = 1e-100, 1e100  # values in this range are valid in any unit
_DOTTED_DATE = re.compile(r"\d{1,2}\. ?\d{1,2}\. ?\d")


class Benchmark(NamedTuple):
    """What a row says about its value, as it is written."""

    name: str
    unit_in_column: str = ""
    unit_in_heading: str = ""
    higher_is_better: str = ""


def fits(sheet: Sheet, _file: InputFile) -> bool:
    return sheet.has("name", "value") and any(_date_and_commit(sheet))


def read(sheet: Sheet, file: InputFile) -> Iterable[ImportedRun]:
    """A row for each measurement, with a date, a commit or both."""
    columns = *_date_and_commit(sheet), "name", "value"
    named = list(filter(None, columns))
    sheet.refuse_repeats(sheet.names, (*named, "unit", "units", "higher_is_better"))
    sheet.skip_title(file)
    points, heading = HistoryPoints(file.options, sheet.delimiter), sheet.unit_of("value")
    places = [sheet.columns[name] if name else None for name in columns]
    for row in sheet.rows(file, [sheet.columns["value"]]):
        date, commit, name, value = cells = ["" if at is None else row.cells[at] for at in places]
        if is_gap(value):
            file.skip(f"line {row.line}", f"{value!r} in the column 'value'" if value else "no value")
            continue
        if cells.count("") > places.count(None):
            with at_line(row.line):
                row.required(next(column for column in named if not row.cell(column)))
        unit = row.cell("unit") or row.cell("units")
        points.add(
            row.line, date, commit, Benchmark(name, unit, heading, row.cell("higher_is_better")), value
        )
    return points.runs()


def fits_wide(sheet: Sheet, _file: InputFile) -> bool:
    """A header with `name` or `value` belongs to a history with a row for each measurement."""
    if sheet.has("name") or sheet.has("value") or any(map(_is_bare_date, sheet.headings)):
        return False
    date, commit = _date_and_commit(sheet)
    if date and commit:
        return True
    # A column called `time`, with no commit beside it, more often holds durations than dates.
    first = dict(zip(sheet.names, sheet.first_row, strict=False))
    dated = date is not None and (date != "time" or _is_bare_date(first.get(date, "")))
    return (dated or commit is not None) and any(map(is_quantity, sheet.first_row))


def read_wide(sheet: Sheet, file: InputFile) -> Iterable[ImportedRun]:
    """A row for each run, and a column for each benchmark."""
    date, commit = _date_and_commit(sheet)
    if date == "time" and all(_is_duration(row.cell(date)) for row in sheet.rows(file, [])):
        date = None
    keys = [name for name in (date, commit) if name]
    sheet.refuse_repeats(sheet.names, keys)
    sheet.skip_title(file)
    benchmarks, words = _classify(sheet, file, keys)
    headings = [sheet.headings[at] for at in benchmarks]
    sheet.refuse_repeats(headings, set(headings))

    points = HistoryPoints(file.options, sheet.delimiter)
    first_rows: dict[tuple[str, str], list[str]] = {}
    for row in sheet.rows(file, list(benchmarks)):
        if not (measured := [at for at in benchmarks if not is_gap(row.cells[at])]):
            file.skip(f"line {row.line}", "no value")
            continue
        with at_line(row.line):
            occasion = row.required(date) if date else "", row.required(commit) if commit else ""
            own = [row.cells[at] for at in words]
            if words and (first := first_rows.setdefault(occasion, own)) != own:
                differing = next(at for at, a, b in zip(words, first, own, strict=True) if a != b)
                raise UnreadableInput(
                    f"only the column {sheet.headings[differing]!r} tells this row from an earlier one; "
                    "give each of its values a file, or use the columns commit, date, name and value"
                )
        for at in measured:
            benchmark = benchmarks[at]
            if unit := row.cell("unit") or row.cell("units"):
                benchmark = benchmark._replace(unit_in_column=unit)
            points.add(row.line, *occasion, benchmark, row.cells[at])
        for at in benchmarks if len(measured) < len(benchmarks) else ():
            if row.cells[at] and is_gap(row.cells[at]):
                file.skip(f"line {row.line}", f"{row.cells[at]!r} in the column {sheet.headings[at]!r}")
    return points.runs()


def _date_and_commit(sheet: Sheet) -> tuple[str | None, str | None]:
    return next(filter(sheet.has, _DATE_COLUMNS), None), next(filter(sheet.has, _COMMIT_COLUMNS), None)


def _is_bare_date(cell: str) -> bool:
    return bool(re.match(r"\d{1,4}([-/.])\d{1,2}\1\d|\d{10}", cell))


def _is_duration(cell: str) -> bool:
    return is_gap(cell) or (is_quantity(cell) and not re.match(r"\d{5}", cell) and not _is_bare_date(cell))


def _classify(sheet: Sheet, file: InputFile, keys: list[str]) -> tuple[dict[int, Benchmark], list[int]]:
    """The columns of benchmarks, which mostly hold numbers, and those whose words may tell runs apart."""
    others = [at for at, name in enumerate(sheet.names) if name not in (*keys, "unit", "units")]
    numbers: Counter[int] = Counter()
    filled: Counter[int] = Counter()
    for row in sheet.rows(file, []):
        filled.update(present := [at for at in others if not is_gap(row.cells[at])])
        numbers.update(at for at in present if is_quantity(row.cells[at]))
    benchmarks, words = {}, []
    for at in others:
        name, heading = sheet.names[at], sheet.headings[at]
        place = f"the column {heading!r}" if heading else f"column {at + 1}"
        in_brackets = heading.endswith((")", "]"))
        about = NOTE_COLUMNS.fullmatch(name) or _ABOUT_THE_RUN.fullmatch(name)
        if not filled[at]:
            if heading:
                file.skip(place, "no value")
        elif (about or name in (*_COMMIT_COLUMNS, *_DATE_COLUMNS[:-1])) and not in_brackets:
            file.skip(place, "not a benchmark, by its heading")
        elif 2 * numbers[at] >= filled[at]:
            benchmarks[at] = _benchmark(heading)
        else:
            file.skip(place, "not a column of numbers")
            words += [at] if name not in _DATE_COLUMNS else []
    return benchmarks, words


def _benchmark(heading: str) -> Benchmark:
    """Brackets that hold no unit, as in `conv (3x3)`, are part of the name."""
    if (found := _UNIT_IN_BRACKETS.fullmatch(heading)) and is_unit(found[2]) and found[2].lower() != "min":
        return Benchmark(found[1], unit_in_heading=found[2])
    return Benchmark(heading, unit_in_heading=unit_in_name(heading))


class _Quantity(NamedTuple):
    name: str
    unit: str
    higher_is_better: bool | None

    def result(self, value: float) -> ImportedResult:
        return ImportedResult.from_value(SUITE, self.name, value, self.unit, self.higher_is_better)


class HistoryPoints:
    def __init__(self, options: ImportOptions, delimiter: str) -> None:
        self._options = options
        self._numbers = dates_and_numbers.NumberColumn(options.decimal, delimiter)
        self._quantities: list[_Quantity] = []
        self._quantity_numbers: dict[tuple[Benchmark, str], int] = {}
        self._occasion_numbers: dict[tuple[str, str], int] = {}  # by date and commit
        self._date_lines: dict[str, int] = {}  # the first line that has each date
        self._lines, self._quantity_of, self._occasion_of = array("q"), array("i"), array("i")

    def add(self, line: int, date: str, commit: str, benchmark: Benchmark, cell: str) -> None:
        """A sheet may have no dates, or no commits. Each is then empty."""
        try:
            number, suffix = dates_and_numbers.split_quantity(cell)
            if (quantity := self._quantity_numbers.get((benchmark, suffix))) is None:
                quantity = self._new_quantity(benchmark, suffix)
        except UnreadableInput as error:
            raise UnreadableInput(f"line {line}: {error}") from None
        self._numbers.add(line, number)
        self._date_lines.setdefault(date, line)
        self._lines.append(line)
        self._quantity_of.append(quantity)
        self._occasion_of.append(
            self._occasion_numbers.setdefault((date, commit), len(self._occasion_numbers))
        )

    def _new_quantity(self, benchmark: Benchmark, suffix: str) -> int:
        if (number := len(self._quantities)) == MAX_BENCHMARKS:
            raise UnreadableInput(
                f"there are more than the limit of {MAX_BENCHMARKS:,} names; split the file"
            )
        unit = _unit(suffix, benchmark.unit_in_column, benchmark.unit_in_heading) or self._options.unit or ""
        self._quantities.append(_Quantity(benchmark.name, unit, direction.parse(benchmark.higher_is_better)))
        self._quantity_numbers[benchmark, suffix] = number
        return number

    def runs(self) -> Iterable[ImportedRun]:
        """One run for each commit and date, oldest first. A name that is repeated there starts another."""
        if not self._lines:
            return []
        written = {text: line for text, line in self._date_lines.items() if text}
        cells = [(line, text) for text, line in written.items()]
        dates = dict(zip(written, dates_and_numbers.dates(cells, self._options.date_order), strict=True))
        quantity_of = np.asarray(self._quantity_of)
        values = self._numbers.values(quantity_of, comma_locale=any(map(_DOTTED_DATE.match, written)))
        for at in np.flatnonzero(~((values > _SURELY_A_TIME[0]) & (values < _SURELY_A_TIME[1]))):
            with at_line(self._lines[at]):
                self._quantities[quantity_of[at]].result(float(values[at]))
        occasions = [(dates.get(date), commit or None) for date, commit in self._occasion_numbers]
        return _HistoryRuns(self._quantities, occasions, quantity_of, np.asarray(self._occasion_of), values)


@dataclass(frozen=True)
class _HistoryRuns:
    """The arrays have an item for each measurement, in the file's order."""

    quantities: list[_Quantity]
    occasions: list[tuple[datetime | None, str | None]]  # each date and commit
    quantity_of: NDArray[np.int32]
    occasion_of: NDArray[np.int32]
    values: NDArray[np.float64]

    def __iter__(self) -> Iterator[ImportedRun]:
        keys = [quantity.result(1).key for quantity in self.quantities]
        for points in self._by_date():
            seen: dict[str | None, Counter[object]] = defaultdict(Counter)  # by commit
            runs: dict[tuple[str | None, int], array[int]] = defaultdict(lambda: array("q"))
            for at in points:
                date, commit = self.occasions[self.occasion_of[at]]
                key = keys[self.quantity_of[at]]
                seen[commit][key] += 1
                runs[commit, seen[commit][key]].append(at)
            seen.clear()
            for (commit, _), own in runs.items():
                pairs = zip(self.quantity_of[own].tolist(), self.values[own].tolist(), strict=True)
                results = tuple(self.quantities[quantity].result(value) for quantity, value in pairs)
                yield ImportedRun(TOOL, results, date, commit, date, grows=True)

    def _by_date(self) -> list[NDArray[np.intp]]:
        ranks = {date: rank for rank, date in enumerate(sorted({date for date, _ in self.occasions if date}))}
        rank_of = np.array([ranks[date] if date else 0 for date, _ in self.occasions])[self.occasion_of]
        if rank_of[0] > rank_of[-1] and (np.diff(rank_of) <= 0).all():
            order = np.arange(len(rank_of))[::-1]  # newest row first, as in a log, also among equal dates
        else:
            order = np.argsort(rank_of, kind="stable")
        return np.split(order, np.cumsum(np.bincount(rank_of))[:-1])


def _unit(in_value: str, in_column: str, in_heading: str) -> str:
    if re.search(r"\s\d", in_value) and nanoseconds_in(in_value.split()[0]):
        raise UnreadableInput(f"the value has several parts ({in_value!r}); write one number and one unit")
    given = [unit for unit in (in_value, in_column) if unit]
    # A heading of milliseconds may stand above a row of megabytes, but not above a row of seconds.
    if given and nanoseconds_in(given[0]) and nanoseconds_in(in_heading) and not in_value:
        given.append(in_heading)
    if len({nanoseconds_in(unit) or unit.casefold() for unit in given}) > 1:
        other = f"the unit column says {in_column}" if in_value else f"the heading says {in_heading}"
        raise UnreadableInput(f"the value is in {given[0]}, and {other}")
    return in_value or in_column or in_heading
