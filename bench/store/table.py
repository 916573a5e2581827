"""Results as an Arrow table: the columns of results.parquet."""

import json
from collections.abc import Iterable, Iterator, Mapping

import pyarrow as pa

from bench.records import Case, Evidence, Json, Manifest, Result, from_json, to_json

SCHEMA = pa.schema(
    {
        "run": pa.string(),
        "machine": pa.string(),
        "id": pa.string(),
        "suite": pa.string(),
        "name": pa.string(),
        "label": pa.string(),
        "op": pa.string(),
        "call": pa.string(),
        "backend": pa.string(),
        "mode": pa.string(),
        "dtype": pa.string(),
        "pass": pa.string(),
        "threads": pa.int32(),
        "params": pa.string(),
        "matrix": pa.string(),
        "tags": pa.list_(pa.string()),
        "flops": pa.float64(),
        "bytes": pa.float64(),
        "density": pa.float64(),
        "tolerance": pa.string(),
        "expect_status": pa.string(),
        "expect_reason": pa.string(),
        "status": pa.string(),
        "reason": pa.string(),
        "time_ns": pa.float64(),
        "spread": pa.float64(),
        "calls": pa.list_(pa.int64()),
        "samples_ns": pa.list_(pa.list_(pa.float64())),
        "reference": pa.string(),
        "bound_used": pa.float64(),
        "notes": pa.list_(pa.string()),
    }
)
BATCH_ROWS = 2000  # converted at a time, so that memory does not hold a large run twice over


def to_table(manifest: Manifest, results: Iterable[Result]) -> pa.Table:
    every = list(results)
    batches = [
        pa.RecordBatch.from_pylist([_row(manifest, r) for r in every[at : at + BATCH_ROWS]], schema=SCHEMA)
        for at in range(0, len(every), BATCH_ROWS)
    ]
    return pa.Table.from_batches(batches, schema=SCHEMA)


def from_table(table: pa.Table, cases: Mapping[str, Case]) -> Iterator[Result]:
    for batch in table.to_batches(BATCH_ROWS):
        for row in batch.to_pylist():
            outcome = from_json(Result, {**row, "case": None})
            yield Result(**{**vars(outcome), "case": cases[row["id"]], "evidence": from_json(Evidence, row)})


def _row(manifest: Manifest, result: Result) -> Json:
    case = result.case
    return {
        **vars(case),
        **case.axes,
        **vars(result),
        **to_json(result.evidence),
        "run": manifest.id,
        "machine": manifest.machine.key,
        "call": case.code.call,
        "params": json.dumps(case.params, sort_keys=True),
        "matrix": json.dumps(case.matrix, sort_keys=True),
        "tolerance": str(case.tolerance) if case.tolerance else None,
        "expect_status": case.expect.status if case.expect else None,
        "expect_reason": case.expect.reason if case.expect else None,
    }
