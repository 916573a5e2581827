"""Each run's results as flat arrays, from which the browser judges any two runs as `bench diff` does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bench.history.timeline import CaseSeries, DatedRun
from bench.metrics import INSTRUCTIONS, TIME
from bench.stats import unpaired
from bench.store.reader import DamagedRun, StoredRun

FIELDS = {"case": "<u4", "value": "<f4", "state": "u1"}
COUNT_FIELDS = {"count": "<f4", "source": "u1"}  # the same number for the same source
NOISE_FIELDS = {"margin": "<f4", "mean_ns": "<f4"}  # NaN where a result has none
NOISE_RULE = {
    "unknownMargin": unpaired.UNKNOWN_MARGIN,
    "canaryNoise": unpaired.CANARY_NOISE,
    "perCanary": unpaired.SLOWDOWN_PER_CANARY,
}


@dataclass(frozen=True)
class RunResults:
    arrays: NDArray[np.void]  # FIELDS and COUNT_FIELDS, by id. `case` is an index into the series.
    partner: int | None  # the earlier run that most of its cases were last in
    shared: int  # the number of those cases


def results_by_run(runs: Sequence[DatedRun], every_series: Sequence[CaseSeries]) -> list[RunResults]:
    """A comparison's value here is its head's time."""
    sizes = np.array([sum(run.counts.values()) for run in runs], int)
    by_run = np.zeros(sizes.sum(), [*FIELDS.items(), *COUNT_FIELDS.items(), ("previous", "<i4")])
    starts = np.cumsum(sizes) - sizes
    free = starts.copy()
    for number, series in sorted(enumerate(every_series), key=lambda pair: pair[1].id):
        at = series.points["run"]
        slots = free[at]
        by_run["case"][slots], by_run["state"][slots] = number, series.points["state"]
        by_run["value"][slots] = series.values_of(TIME if series.base else series.metric)
        by_run["count"][slots] = series.values_of(INSTRUCTIONS)
        by_run["source"][slots] = series.points[str(INSTRUCTIONS.source_column)]
        by_run["previous"][slots[1:]] = at[:-1] + 1  # 0 is none
        free[at] += 1
    found = []
    for start, end in zip(starts, free, strict=True):
        own = by_run[start:end]
        last_in = np.bincount(own["previous"], minlength=2)[1:]
        found.append(RunResults(own, int(last_in.argmax()) if last_in.any() else None, int(last_in.max())))
    return found


def noise_of(run: StoredRun) -> NDArray[np.void] | None:
    """The NOISE_FIELDS of its results, in the order of their ids. None if those columns are damaged."""
    try:
        table = run.table(["id", *NOISE_FIELDS]).sort_by("id")
    except DamagedRun:
        return None
    noise = unknown_noise(len(table))
    for name in NOISE_FIELDS:
        noise[name] = table[name].to_numpy()
    return noise


def unknown_noise(results: int) -> NDArray[np.void]:
    return np.full(results, np.nan, list(NOISE_FIELDS.items()))
