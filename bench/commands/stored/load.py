"""Reads stored results as a DataFrame."""

import json
import warnings
from pathlib import Path

import pandas as pd

from bench.errors import as_bench_errors
from bench.records import Location
from bench.store.dataframe import describe_runs, read_frame
from bench.store.reader import open_store


@as_bench_errors()
def load(results: Location = "results", run: str | None = None) -> pd.DataFrame:
    """One row for each case of each run in the store, oldest first; or of one run, by id or label.

    A damaged run is left out, with a warning that names it.
    """
    store = open_store(Path(results))
    runs = [store.find(run)] if run is not None or not store.runs else list(store.runs)
    frame, damaged = read_frame(runs)
    for message in (*store.damaged, *damaged):
        warnings.warn(message, stacklevel=2)
    texts = zip(frame.pop("matrix"), frame["params"], strict=True)
    merged = [{**json.loads(matrix), **json.loads(params)} for matrix, params in texts]
    frame["params"] = pd.Series(merged, dtype=object)
    return frame.merge(describe_runs(runs), on="run", how="left")
