"""Writes bench's own CSV: one row for each case, with the JSON fields as columns."""

import csv
import io
import json

from bench.catalog.op import ascii_label
from bench.interop.readers.results_csv import FORMULA
from bench.metrics import TIME, measurements
from bench.records import Run

_OF_RUN = "run", "run_time", "commit", "commit_date", "machine"
_OF_CASE = "id", "suite", "name", "label", "op", "backend", "mode", "dtype", "pass", "threads", "params"
_OF_RESULT = "status", "reason", "time_ns", "spread", "peak_bytes", "tolerance"
_OF_VERDICT = "verdict", "ratio", "ratio_low", "ratio_high", "base_time_ns"
_OF_FIGURE = "value", "unit", "higher_is_better"


def write(run: Run) -> str:
    manifest, text = run.manifest, io.StringIO()
    columns = [*_OF_RUN, *_OF_CASE, *_OF_RESULT]
    columns += _OF_VERDICT if any(result.verdict for result in run.results) else ()
    columns += _OF_FIGURE if any(result.figure for result in run.results) else ()
    measured = dict.fromkeys(metric.column for result in run.results for metric in measurements(result))
    columns += [column for column in measured if column not in columns]
    table = csv.writer(text)
    table.writerow(columns)
    for result in run.results:
        row = result.public()
        row |= {
            "run": manifest.id,
            "run_time": manifest.time,
            "commit": manifest.commit,
            "commit_date": manifest.commit_date,
            "machine": manifest.machine_key(result.evidence),
            "label": ascii_label(row["label"]) if row["op"] else row["label"],
            "params": json.dumps(row["params"], ensure_ascii=False),
            "tolerance": result.case.tolerance,
            "time_ns": measurements(result).get(TIME),
        }
        table.writerow(_guarded(row.get(column)) for column in columns)
    return text.getvalue()


def _guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell
