"""Results as an Arrow table: the columns of results.parquet."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any, TypeVar, get_args, get_origin

import pyarrow as pa

from bench.records import Case, Evidence, Figure, Manifest, Ranking, Result, Timing, Verdict
from bench.serialisation import Json, from_json, to_json, without_none

BATCH_ROWS = 2000  # converted at a time, so that memory does not hold a large run twice over
REQUIRED_COLUMNS = "id", "status"  # a table without these holds no results
_PARTS = Timing, Evidence, Verdict, Figure, Ranking
_NO_CASE = Case("", "", "", "")

Converted = TypeVar("Converted")

CACHED_CASES = 20_000  # some 40 MB


def _arrow_type(annotation: Any) -> pa.DataType:
    held = without_none(annotation)
    if get_origin(held) is tuple:
        return pa.list_(_arrow_type(get_args(held)[0]))
    if is_dataclass(held):
        return pa.struct({each.name: _arrow_type(each.type) for each in fields(held)})
    return {float: pa.float64(), int: pa.int64(), bool: pa.bool_()}.get(held, pa.string())


SCHEMA = pa.schema(
    {
        **dict.fromkeys(
            ("run", "machine", "id", "suite", "name", "label", "op", "call", "rival"), pa.string()
        ),
        **dict.fromkeys(("backend", "mode", "dtype", "pass"), pa.string()),
        "threads": pa.int32(),
        "cold": pa.bool_(),
        **dict.fromkeys(("params", "matrix", "config"), pa.string()),
        "tags": pa.list_(pa.string()),
        **dict.fromkeys(("flops", "bytes", "density"), pa.float64()),
        "count": pa.int64(),
        "fqns": pa.list_(pa.string()),
        **dict.fromkeys(("tolerance", "expect_status", "expect_reason", "status", "reason"), pa.string()),
        "profile": pa.string(),  # JSON
        # Each field of a result's parts is a column, so a new field needs no change here.
        **{f.name: _arrow_type(f.type) for part in _PARTS for f in fields(part)},
    }
)
_OF_A_RESULT = {"id", "status", "reason", "profile", *(f.name for part in _PARTS for f in fields(part))}


def to_table(manifest: Manifest, results: Iterable[Result]) -> pa.Table:
    every, own_key = list(results), cache(manifest.machine.key_with)
    batches = [
        pa.RecordBatch.from_pylist(
            [_row(manifest.id, own_key, r) for r in every[at : at + BATCH_ROWS]], schema=SCHEMA
        )
        for at in range(0, len(every), BATCH_ROWS)
    ]
    return pa.Table.from_batches(batches, schema=SCHEMA)


def with_columns(manifest: Manifest, table: pa.Table, wanted: Sequence[str]) -> pa.Table:
    """These columns of a stored table. One that was added after the run was stored has its default."""
    if lacking := [name for name in wanted if name not in table.column_names]:
        defaults = _row(manifest.id, manifest.machine.key_with, Result(_NO_CASE, "ok"))
        for name in lacking:
            default = pa.scalar(defaults.get(name), SCHEMA.field(name).type)
            table = table.append_column(name, pa.repeat(default, len(table)))
    return table.select(wanted)


def from_table(manifest: Manifest, table: pa.Table, cases: Mapping[str, Case]) -> Iterator[Result]:
    own_key = cache(manifest.machine.key_with)
    # Converting a cell is the slow part, and most columns of a run are empty or only repeat its cases.
    filled = [n for n in table.column_names if n in _OF_A_RESULT and table[n].null_count < len(table)]
    for batch in table.select(filled).to_batches(BATCH_ROWS):
        for row in batch.to_pylist():
            if row.get("machine") == own_key(row.get("device")):
                row["machine"] = None
            row["profile"] = row.get("profile") and json.loads(row["profile"])
            yield from_json(Result, row, case=cases[row["id"]])


def _row(run: str, own_key: Callable[[str | None], str], result: Result) -> Json:
    return {
        **_case_columns(result.case),
        "calls": [],
        "samples_ns": [],
        **to_json(replace(result, case=None)),  # type: ignore[arg-type]
        "profile": result.profile and json.dumps(to_json(result.profile)),
        "flops": result.flops,
        "bytes": result.bytes,
        "run": run,
        "machine": result.evidence.machine or own_key(result.evidence.device),
    }


def once_per_case(convert: Callable[[Case], Converted]) -> Callable[[Case], Converted]:
    """For an imported history, whose runs share each `Case`. A case has no hash for `functools.cache`."""
    known: dict[str, tuple[Case, Converted]] = {}

    def cached(case: Case) -> Converted:
        if (found := known.get(case.id)) is None or found[0] is not case:
            if len(known) >= CACHED_CASES:
                known.clear()
            found = known[case.id] = case, convert(case)
        return found[1]

    return cached


@once_per_case
def _case_columns(case: Case) -> Json:
    return {
        **vars(case),
        **case.op_and_axes,
        "call": case.code.call,
        "params": json.dumps(case.params, sort_keys=True),
        "matrix": json.dumps(case.matrix, sort_keys=True),
        "config": json.dumps(case.config) if case.config else None,
        "tolerance": str(case.tolerance) if case.tolerance else None,
        "expect_status": case.expect.status if case.expect else None,
        "expect_reason": case.expect.reason if case.expect else None,
    }
