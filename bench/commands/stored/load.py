"""Reads stored results as a DataFrame."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from bench.errors import as_bench_errors
from bench.records import Location
from bench.store.reader import DamagedRun, StoredRun, open_store
from bench.store.results_table import SCHEMA


@as_bench_errors()
def load(results: Location = "results", run: str | None = None) -> pd.DataFrame:
    """One row for each case of each run in the store, oldest first; or of one run, by id or label.

    A damaged run is left out, with a warning that names it.
    """
    store = open_store(Path(results))
    runs = [store.find(run)] if run is not None or not store.runs else list(store.runs)
    tables, damaged = [SCHEMA.empty_table()], list(store.damaged)
    for each in runs:
        try:
            tables.append(each.table())
        except DamagedRun as error:
            damaged.append(str(error))
    for message in damaged:
        warnings.warn(message, stacklevel=2)
    frame: pd.DataFrame = pa.concat_tables(tables).to_pandas()
    texts = zip(frame.pop("matrix"), frame["params"], strict=True)
    merged = [{**json.loads(matrix), **json.loads(params)} for matrix, params in texts]
    frame["params"] = pd.Series(merged, dtype=object)
    return frame.merge(_describe_runs(runs), on="run", how="left")


def _describe_runs(runs: Sequence[StoredRun]) -> pd.DataFrame:
    """One row for each run, to join to the results on `run`."""
    manifests = [run.manifest for run in runs]
    return pd.DataFrame(
        {
            "run": pd.Series([m.id for m in manifests], dtype="str"),
            "run_time": pd.to_datetime([m.time for m in manifests], utc=True, format="ISO8601"),
            "run_label": [m.label for m in manifests],
            "kind": [m.kind for m in manifests],
            "series": [m.series for m in manifests],
            "commit": [m.commit for m in manifests],
            "commit_date": pd.to_datetime(
                pd.Series([m.commit_date for m in manifests]), utc=True, format="ISO8601"
            ),
            "torch": [m.build.torch for m in manifests],
            "build": [m.build.key for m in manifests],
            "finished": [run.finished for run in runs],
        }
    )
