"""Reads the CSV that `bench export` writes."""

import re
from dataclasses import replace
from functools import partial

from bench.errors import UnreadableInput
from bench.interop import direction
from bench.interop.dates_and_numbers import parse_date
from bench.interop.imported_results import UNKNOWN_MACHINE, ImportedResult, ImportedRun, InputFile
from bench.interop.spreadsheet import Sheet, SheetRow, at_line
from bench.records import STATUSES

TOOL = "bench's CSV"
COLUMNS = "run", "id", "suite", "name", "status", "time_ns"  # a file that has these is an export

# A spreadsheet runs a cell that starts like this as a formula. An apostrophe before it keeps it text.
FORMULA = re.compile(r"'*[\s]*[=+\-@\t\r]")


def read(sheet: Sheet, file: InputFile) -> list[ImportedRun]:
    sheet.refuse_repeats(sheet.names, COLUMNS)
    sheet.skip_title(file)
    rows = partial(sheet.rows, file, [sheet.columns["time_ns"]])
    values = sheet.numbers(rows(), file, "time_ns", "value")
    runs: dict[tuple[str, str], tuple[ImportedRun, list[ImportedResult]]] = {}
    for guarded in rows():
        row = guarded._replace(cells=list(map(_unguarded, guarded.cells)))
        with at_line(row.line):
            if (place := (row.cell("run"), row.cell("machine"))) not in runs:
                runs[place] = _run(row), []
            runs[place][1].append(_result(row, values.get(row.line)))
    return [part for run, found in runs.values() for part in run.with_results(found)]


def _run(row: SheetRow) -> ImportedRun:
    time, date = (
        parse_date(row.cell(name)) if row.cell(name) else None for name in ("run_time", "commit_date")
    )
    cpu = f"machine {row.cell('machine')}" if row.cell("machine") else UNKNOWN_MACHINE.cpu
    return ImportedRun(TOOL, (), time, row.cell("commit") or None, date, replace(UNKNOWN_MACHINE, cpu=cpu))


def _result(row: SheetRow, value: float | None) -> ImportedResult:
    names = row.required("suite"), row.required("name")
    status = next((status for status in STATUSES if status == row.cell("status").casefold()), None)
    if status is None:
        raise UnreadableInput(f"{row.cell('status')!r} is not a status; choose from {', '.join(STATUSES)}")
    if status not in ("ok", "unchecked"):
        result = ImportedResult(*names, status=status, reason=row.cell("reason") or None)
    elif row.cell("time_ns"):
        result = ImportedResult.from_samples(*names, [] if value is None else [value], "ns")
    elif value is None:
        result = ImportedResult(*names, reason=row.cell("reason") or None)
    else:
        higher = direction.parse(row.cell("higher_is_better"))
        result = ImportedResult.from_value(*names, value, row.cell("unit"), higher)
    words = [row.cell(column) for column in ("label", "backend", "mode", "dtype", "pass")]
    words.append(re.sub(r"[.,]0+$", "", row.cell("threads")))  # pandas saves a column that has gaps as floats
    return replace(result, label=" ".join(filter(None, words)), alias=row.cell("id") or None)


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell
