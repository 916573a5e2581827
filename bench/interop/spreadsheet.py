"""Reads CSV as spreadsheets save it: with any usual delimiter, a title above the header, and empty rows.

Rows are parsed on each pass and never kept, since a parsed row takes ten times the memory of its text.
"""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse, islice
from typing import NamedTuple

from bench.errors import UnreadableInput, reraising
from bench.interop.dates_and_numbers import NumberColumn, is_gap
from bench.interop.imported_results import InputFile, unit_in_heading
from bench.units import is_unit

DELIMITERS = ",;\t|"
MAX_TITLE_LINES = 50  # above the header; a file with more is not a table

_STARTS_AS_NUMBER = re.compile(r"\s*[-+]?[.,]?\d")
_STRAY_QUOTE = 'close the quote or remove it; a " inside a quoted cell is written twice'

# Columns that hold words, so that a bare number in one has come from the column before it.
NOTE_COLUMNS = re.compile(r"(?:notes?|comments?|remarks?|description|message|label|info|details?)?")
_UNIT_COLUMNS = "unit", "units", "time_unit", "higher_is_better"
_FIRST_PART = re.compile(r"[-+]?\d+|[1-9]\d{0,2}(?:\.\d{3})+")
_SECOND_PART = re.compile(r"(\d+)(?:\.\d+)? ?(\D*)")


class SheetRow(NamedTuple):
    line: int
    cells: list[str]  # at least one for each column
    columns: Mapping[str, int]

    def cell(self, column: str) -> str:
        return self.cells[self.columns[column]] if column in self.columns else ""

    def required(self, column: str) -> str:
        if not (text := self.cell(column)):
            raise UnreadableInput(f"the {column} is missing")
        return text


@dataclass(frozen=True)
class Sheet:
    """A file's table, if its header is this line split at this delimiter."""

    text: str  # of the whole file
    title: Sequence[str]  # the lines above the header
    delimiter: str
    headings: list[str]  # as they are written
    first_row: list[str]

    @property
    def header_line(self) -> int:
        return len(self.title) + 1

    @cached_property
    def names(self) -> list[str]:
        """The headings in lower case, and without their units."""
        return [_heading(cell)[0] for cell in self.headings]

    @cached_property
    def columns(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    def has(self, *columns: str) -> bool:
        return all(column in self.columns for column in columns)

    def unit_of(self, column: str) -> str:
        """From a heading such as `value (ms)`."""
        return _heading(self.headings[self.columns[column]])[1]

    def refuse_repeats(self, names: Sequence[str], used: Collection[str]) -> None:
        """`names` has an item for each column. Those that are `used` must occur once."""
        seen = set()
        for name in names:
            if name in seen and name in used:
                raise UnreadableInput(f"line {self.header_line}: there are two columns called {name!r}")
            seen.add(name)

    def numbers(self, rows: Iterable[SheetRow], file: InputFile, *columns: str) -> dict[int, float]:
        """By line, the number in the first of these columns that is not a gap there."""
        column, lines = NumberColumn(file.options.decimal, self.delimiter), []
        for row in rows:
            if text := next(filterfalse(is_gap, map(row.cell, columns)), None):
                column.add(row.line, text)
                lines.append(row.line)
        return dict(zip(lines, column.values().tolist(), strict=True))

    def skip_title(self, file: InputFile) -> None:
        for number, line in enumerate(self.title, 1):
            if line.strip(f'{self.delimiter}" \t\n') and not line.lower().lstrip('"').startswith("sep="):
                file.skip(f"line {number}", "above the header")

    def rows(self, file: InputFile, numeric: Sequence[int]) -> Iterator[SheetRow]:
        """The rows that hold something. `numeric` lists the columns of measurements."""
        width = len(self.headings)
        split_numbers = SplitNumbers(self.names, numeric if self.delimiter == "," else ())
        for line, cells in self._records(min(numeric, default=width - 1)):
            if not any(cells) or cells == self.headings:  # joining files repeats the header
                continue
            if cells[0].startswith("#") and not any(cells[1:]):
                file.skip(f"line {line}", "a comment")
                continue
            if any(cells[width:]):
                raise UnreadableInput(
                    f"line {line}: it has {len(cells)} cells, and the header has {width}; "
                    f"put quotes around a cell that holds {self.delimiter!r}"
                )
            split_numbers.check(line, cells)
            cells += [""] * (width - len(cells))
            yield SheetRow(line, cells, self.columns)
        split_numbers.finish(file)

    def _records(self, numeric: int) -> Iterator[tuple[int, list[str]]]:
        """The cells of each record below the header, and the line on which it starts."""
        record: list[str] = []
        padding = re.compile(rf'" +(?={re.escape(self.delimiter)}|$)')

        def lines() -> Iterator[str]:
            for text in islice(_lines(self.text), self.header_line, None):
                record.append(text)
                yield padding.sub('"', text) if '" ' in text else text

        line = self.header_line + 1
        try:
            for row in csv.reader(lines(), delimiter=self.delimiter, skipinitialspace=True, strict=True):
                if len(record) > 1 and sum(self._reads_as_row(text, numeric) for text in record) > 1:
                    raise UnreadableInput(
                        f"line {line}: a quote opens a cell that takes in the rows down to line "
                        f"{line + len(record) - 1}; {_STRAY_QUOTE}"
                    )
                yield line, [cell.strip().replace("\N{NO-BREAK SPACE}", " ") for cell in row]
                line += len(record)
                record.clear()
        except csv.Error as error:
            if not any('"' in text for text in record):
                raise UnreadableInput(f"line {line}: {error}") from None
            cause = f"a quote opens a cell, and none closes it at the cell's end ({error})"
            raise UnreadableInput(f"line {line}: {cause}; {_STRAY_QUOTE}") from None

    def _reads_as_row(self, text: str, numeric: int) -> bool:
        """Tells a row that two stray quotes have taken in from a line of a note."""
        cells = text.split(self.delimiter)
        up_to_value = cells[: numeric + 1]
        return len(cells) > numeric and any(map(_STARTS_AS_NUMBER.match, up_to_value))


def _lines(text: str) -> Iterator[str]:
    """One by one, where `splitlines` or `StringIO` would hold the file a second time."""
    return (line[0] for line in re.finditer(".*\n|.+", text))


def at_line(line: int) -> AbstractContextManager[None]:
    return reraising(UnreadableInput, UnreadableInput, f"line {line}: ")


def possible_sheets(content: str) -> list[Sheet]:
    """A sheet for each line at the top of the file that could be its header, with each delimiter."""
    top = list(islice(_lines(content), 2 * MAX_TITLE_LINES))
    sheets = []
    for number, line in enumerate(top[:MAX_TITLE_LINES]):
        for delimiter in sorted(filter(line.count, DELIMITERS), key=line.count, reverse=True):
            below = (_cells(text, delimiter) for text in top[number + 1 :] if not text.startswith("#"))
            if len(headings := _cells(line, delimiter)) > 1:
                sheets.append(Sheet(content, top[:number], delimiter, headings, next(filter(any, below), [])))
    return sheets


def has_columns(*columns: str) -> Callable[[Sheet, InputFile], bool]:
    return lambda sheet, _: sheet.has(*columns)


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:  # a cell of over 128 KiB, which is no heading
        return []
    return [cell.strip().replace("\N{NO-BREAK SPACE}", " ") for cell in cells]


def _heading(cell: str) -> tuple[str, str]:
    name, *unit = re.split(r"[(\[]", cell, maxsplit=1)
    return "_".join(name.casefold().replace("-", " ").split()), unit_in_heading("".join(unit).strip(" )]"))


class SplitNumbers:
    """Finds a number such as 1,012 that lacks quotes, so that it lies in two cells.

    It takes a sheet's rows one by one, refuses a clear case, and warns of a doubtful one.
    """

    def __init__(self, names: Sequence[str], numeric: Sequence[int]) -> None:
        self._names, self._numeric = names, dict.fromkeys(numeric)
        self._rows = 0
        self._lengths: set[int] = set()  # of rows, in cells
        self._longest: tuple[int, int, str] | None = None  # a row with a pair: its length, line and pair
        self._numbers_after: Counter[int] = Counter()  # by column, the rows whose next cell is a number
        self._doubtful: dict[int, list[int]] = defaultdict(list)  # by column, the lines with a pair
        self._padded: list[int] = []  # the lines whose pair has a second part such as 012

    def check(self, line: int, cells: Sequence[str]) -> None:
        self._rows += 1
        self._lengths.add(len(cells))
        for at in self._numeric:
            second = _SECOND_PART.fullmatch(cells[at + 1]) if at + 1 < len(cells) else None
            if not second or (second[2] and not is_unit(second[2])):
                continue
            self._numbers_after[at] += 1
            if not _FIRST_PART.fullmatch(cells[at]):
                continue
            pair, name = f"{cells[at]},{second[0]}", self._names[at + 1]
            padded = len(second[1]) == len("012") and second[1].startswith("0")
            if at + 1 in self._numeric:
                if padded:
                    raise _split(line, pair)
            elif NOTE_COLUMNS.fullmatch(name) or name in _UNIT_COLUMNS:
                raise _split(line, pair)
            else:
                (self._padded if padded else self._doubtful[at]).append(line)
            if len(cells) > max(len(self._names), self._longest[0] if self._longest else 0):
                self._longest = len(cells), line, pair

    def finish(self, file: InputFile) -> None:
        # A writer that ends each row with a comma makes all of them too long, and not only some.
        if self._longest and self._longest[0] > min(self._lengths):
            raise _split(*self._longest[1:])
        rare = [lines for at, lines in self._doubtful.items() if 2 * self._numbers_after[at] <= self._rows]
        for line in sorted({*self._padded, *(line for lines in rare for line in lines)}):
            file.warn(f"line {line}", "the value and the next cell may be one number, split at its comma")


def _split(line: int, pair: str) -> UnreadableInput:
    return UnreadableInput(
        f"line {line}: {pair} looks like one number that its comma has split in two cells; "
        "put quotes around it, or write it without the comma"
    )
