"""Reads the CSV file of Triton's `perf_report`: columns for the inputs, then one for each line of the plot.

Recent versions end each line's heading with the plot's label, as in `Torch (GB/s)`. Older ones mark nothing.
"""

import math
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from bench import wording
from bench.errors import UnreadableInput
from bench.interop.dates_and_numbers import NumberColumn, is_gap, is_number
from bench.interop.imported_results import ImportedResult, ImportedRun, InputFile
from bench.interop.spreadsheet import Sheet, SheetRow, at_line
from bench.units import is_unit

TOOL = "Triton's perf_report"
_LABELLED = re.compile(r"(.*?) ?\(((?:[^()]|\([^()]*\))*)\)")
_SIZE_NAME = re.compile(
    r"[^\W\d]\d?|[A-Z]+(?:_[A-Z]+)+|(?i:(?:.*[ _])?(?:batch|size|seq|seqlen|len|dim|heads?|ctx|hidden"
    r"|rows|cols|tokens|n|num)(?:[ _].*)?)"
)
_NAME_THE_INPUTS = "name the columns of sizes, with --x-names"
_OF_A_HISTORY = "commit", "date", "name", "value"


def fits(sheet: Sheet, file: InputFile) -> bool:
    """Any table of numbers has this form, so it must also have a unit, from its header or from --unit."""
    headings, options = _headings(sheet), file.options
    if len(headings) < 2 or not all(headings) or any(map(is_number, headings)):
        return False
    if options.x_names:
        return any(map(is_number, sheet.first_row))
    starts_with_size = len(sheet.first_row) > 1 and is_number(sheet.first_row[0])
    has_unit = options.unit or any(_split(heading)[1] is not None for heading in headings[1:])
    return bool(starts_with_size and has_unit and not any(map(sheet.has, _OF_A_HISTORY)))


def read(sheet: Sheet, file: InputFile) -> list[ImportedRun]:
    headings = _headings(sheet)
    sheet.refuse_repeats(headings, set(headings))
    sheet.skip_title(file)
    rows = list(sheet.rows(file, [len(headings) - 1]))
    numbers, places = NumberColumn(file.options.decimal, sheet.delimiter), []
    for row in rows:
        for at in (at for at in range(len(headings)) if is_number(row.cells[at])):
            numbers.add(row.line, row.cells[at])
            places.append((row.line, at))
    values = dict(zip(places, numbers.values().tolist(), strict=True))

    inputs, lines = _columns(headings, rows, values, file)
    sizes = [at for at in inputs if 2 * sum((row.line, at) in values for row in rows) >= len(rows)]
    suite = file.path.name.rsplit(".", 1)[0]  # the plot's name: many plots have a line called Triton
    results = []
    for row in rows:
        with at_line(row.line):
            if odd := [row.cells[at] for at in sizes if (row.line, at) not in values]:
                raise UnreadableInput(f"{odd[0]!r} is not a size, as the others in its column are")
            params = {headings[at]: _input(values.get((row.line, at), row.cells[at])) for at in inputs}
            label = " ".join(f"{name}={value}" for name, value in params.items())
            for at, (name, unit) in lines.items():
                found = _measurement(row.cells[at], values.get((row.line, at)))
                result = ImportedResult.from_samples(
                    suite, name, found, unit or file.options.unit or "", None
                )
                results.append(replace(result, label=label, params=params))
    return ImportedRun(TOOL).with_results(results)


def _columns(
    headings: Sequence[str], rows: Sequence[SheetRow], values: dict[tuple[int, int], float], file: InputFile
) -> tuple[list[int], dict[int, tuple[str, str | None]]]:
    """The columns of inputs, and the name and unit of each line."""
    split = dict(enumerate(map(_split, headings)))
    labelled = {at: line for at, line in split.items() if at and line[1] is not None}
    if file.options.x_names:
        inputs = [_column_called(name, headings) for name in file.options.x_names]
    elif not labelled:
        inputs = _guess_inputs(headings, rows, values)
    elif split[0][1] in {unit for _, unit in labelled.values()}:
        raise UnreadableInput(f"the first column, {headings[0]!r}, may hold results; {_NAME_THE_INPUTS}")
    else:
        for at in (at for at in range(min(labelled), len(headings)) if at not in labelled):
            file.skip(f"the column {headings[at]!r}", "no unit in its heading")
        return list(range(min(labelled))), labelled
    return inputs, {at: line for at, line in split.items() if at not in inputs}


def _headings(sheet: Sheet) -> list[str]:
    """Without the empty columns that a spreadsheet adds at the right."""
    return sheet.headings[: max((at + 1 for at, text in enumerate(sheet.headings) if text), default=0)]


def _split(heading: str) -> tuple[str, str | None]:
    """A line's name, and the unit in its label. Words in brackets that hold no unit are part of the name."""
    found = _LABELLED.fullmatch(heading) if heading.endswith(")") else None
    return (
        (found[1], _unit_in(found[2])) if found and (not found[2] or _unit_in(found[2])) else (heading, None)
    )


def _unit_in(label: str) -> str:
    """From a label such as `GB/s`, `Time (ms)` or `latency in us`."""
    return next(filter(is_unit, [label, *reversed(re.split(r"[\s()\[\],]+", label))]), "")


def _column_called(name: str, headings: Sequence[str]) -> int:
    if name not in headings:
        raise UnreadableInput(f"--x-names: there is no column {name!r}{wording.suggestion(name, headings)}")
    return headings.index(name)


def _guess_inputs(
    headings: Sequence[str], rows: Sequence[SheetRow], values: dict[tuple[int, int], float]
) -> list[int]:
    """The first column, and those after it that hold words, or whole numbers under a name such as N."""
    whole = all(values.get((row.line, 0), 0.0).is_integer() for row in rows)
    if not whole and not _SIZE_NAME.fullmatch(headings[0]):
        raise UnreadableInput(f"the first column, {headings[0]!r}, may hold results; {_NAME_THE_INPUTS}")
    inputs = [0]
    for at in range(1, len(headings) - 1):
        column = [values.get((row.line, at)) for row in rows if not is_gap(row.cells[at])]
        numbers = [value for value in column if value is not None]
        if not column or not all(value.is_integer() for value in numbers):
            break
        if numbers and not _SIZE_NAME.fullmatch(headings[at]):
            without, including = (shlex.quote(",".join(headings[:end])) for end in (at, at + 1))
            raise UnreadableInput(
                f"the column {headings[at]!r} has whole numbers, which may be sizes or results; "
                f"{_NAME_THE_INPUTS} {without} or --x-names {including}"
            )
        inputs.append(at)
    return inputs


def _input(value: float | str) -> float | str:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _measurement(cell: str, value: float | None) -> list[float]:
    """A line that was not run at some size has an empty cell there, or `inf`."""
    if value is not None:
        return [value]
    if cell.lower().lstrip("-") == "inf":
        return [math.inf]
    if not is_gap(cell):
        raise UnreadableInput(f"{cell!r} is not a number")
    return []
