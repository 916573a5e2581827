"""Reads the CSV file of PyTorch's operator_benchmark, whose times are microseconds per call."""

import math
from dataclasses import replace
from functools import partial

from bench.interop.imported_results import ImportedResult, ImportedRun, InputFile
from bench.interop.spreadsheet import Sheet, at_line
from bench.records import Evidence

TOOL = SUITE = "operator_benchmark"
COLUMNS = "case_name", "execution_time"
_MEASURED = "execution_time", "peak_memory"


def read(sheet: Sheet, file: InputFile) -> list[ImportedRun]:
    """A rerun of operator_benchmark appends rows to the same file, and those become another run."""
    sheet.refuse_repeats(sheet.names, COLUMNS)
    sheet.skip_title(file)
    rows = partial(sheet.rows, file, [sheet.columns[name] for name in _MEASURED if sheet.has(name)])
    times, peak_kib = (sheet.numbers(rows(), file, name) for name in _MEASURED)
    results, unit = [], sheet.unit_of("execution_time") or "us"
    for row in rows():
        with at_line(row.line):
            name = row.required("case_name")
            result = ImportedResult.from_samples(SUITE, name, [times.get(row.line, math.nan)], unit)
        peak = peak_kib.get(row.line)
        results.append(
            replace(
                result,
                params={
                    "module": row.cell("benchmarking_module_name"),
                    "backward": row.cell("run_backward").casefold() == "true",
                },
                tags=(row.cell("tag"),) if row.cell("tag") else (),
                evidence=Evidence(peak_bytes=round(peak * 1024) if peak and 0 < peak < 2**50 else None),
                # PyTorch's checked-in baseline went through a spreadsheet, which changed these in names too.
                alias=name.replace("FALSE", "False").replace("TRUE", "True"),
            )
        )
    return ImportedRun(TOOL).with_results(results)
