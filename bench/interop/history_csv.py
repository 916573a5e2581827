"""Reads a history kept in a spreadsheet, with one measurement in each row: commit, date, name and value."""

from collections.abc import Iterable

from bench.interop.dates_and_numbers import is_gap
from bench.interop.history_points import Benchmark, HistoryPoints
from bench.interop.imported_results import ImportedRun
from bench.interop.input_file import InputFile
from bench.interop.spreadsheet import Sheet, at_line

COLUMNS = "commit", "date", "name", "value"


def read(sheet: Sheet, file: InputFile) -> Iterable[ImportedRun]:
    sheet.refuse_repeats(sheet.names, (*COLUMNS, "unit", "units", "higher_is_better"))
    sheet.skip_title(file)
    points, heading = HistoryPoints(file.options, sheet.delimiter), sheet.unit_of("value")
    required = [sheet.columns[name] for name in COLUMNS]
    for row in sheet.rows(file, [sheet.columns["value"]]):
        commit, date, name, value = cells = [row.cells[index] for index in required]
        if is_gap(value):
            file.skip(f"line {row.line}", f"{value!r} in the column 'value'" if value else "no value")
            continue
        if not all(cells):
            with at_line(row.line):
                row.required(COLUMNS[cells.index("")])
        unit = row.cell("unit") or row.cell("units")
        points.add(
            row.line, date, commit, Benchmark(name, unit, heading, row.cell("higher_is_better")), value
        )
    return points.runs()
