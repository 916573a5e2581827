"""Finds the changes of each metric in one case's series."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import exp, log, log1p
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bench import wording
from bench.history.detect.alerts import find_shifts
from bench.history.detect.canaries import Canaries
from bench.history.detect.levels import ChangePoint
from bench.history.detect.noise import FloatArray
from bench.history.detect.shifts import Shift, exact_shifts
from bench.history.detect.upgrades import method_offsets
from bench.history.detect.verdicts import Paired
from bench.history.status_changes import status_changes
from bench.history.timeline import OK, STATES, VERDICTS, CaseSeries
from bench.metrics import EVIDENCE_METRICS, STATUS, Metric

ChangeState = Literal["open", "accepted", "closed", "ended", "unconfirmed", "machine", "upgrade"]
STATES_BY_URGENCY = ("open", "unconfirmed", "accepted", "ended", "closed", "machine", "upgrade")


@dataclass
class Change:
    series: CaseSeries
    metric: Metric
    worse: bool
    runs: NDArray[np.int32]  # the indices into Timeline.runs at which the series has this metric
    at: int  # the first point at the new level, as an index into `runs`
    earliest: int  # the range of `at` that the noise allows
    latest: int
    before: float  # for a status, an index into STATES
    after: float
    state: ChangeState
    half_width: float = 0.0  # of the ratio's 95% interval, as a logarithm
    creep: bool = False
    undone: int | None = None  # the index of the run from which it no longer held
    reason: str | None = None  # why it was accepted
    cause: int = 0  # of a failure, as an index into Timeline.reasons
    paired: bool = False  # whether a paired comparison showed it
    canaries: float | None = None  # their times after it over those before, if the runs have any

    @property
    def run(self) -> int:
        """The index of the first run at the new level."""
        return int(self.runs[self.at])

    @property
    def previous(self) -> int:
        """The index of the last run at the old level; the same as `run` if there is none."""
        return int(self.runs[max((self.earliest if self.creep else self.at) - 1, 0)])

    @property
    def from_the_start(self) -> bool:
        """Whether the series began so: the case never worked, or was always slower than its base."""
        return self.at == 0

    @property
    def is_primary(self) -> bool:
        return self.metric == self.series.metric

    @property
    def is_finding(self) -> bool:
        return self.worse and self.state == "open"

    @property
    def direction(self) -> str:
        return self.metric.worse if self.worse else self.metric.better

    @property
    def ratio(self) -> float | None:
        """The new value over the old; None for a status, and 0 for a rate that fell to zero."""
        return self.after / self.before if self.metric.is_numeric else None

    @property
    def factor(self) -> float:
        """The ratio or its inverse, whichever is at least 1."""
        return max(self.ratio, 1 / self.ratio) if self.ratio else 1.0

    @property
    def interval(self) -> tuple[float, ...]:
        return tuple(self.ratio * exp(side * self.half_width) for side in (-1, 1)) if self.ratio else ()

    @property
    def interval_text(self) -> str:
        """Only a primary metric is noisy enough for its interval to be worth showing."""
        return " to ".join(map(wording.percent_change, self.interval)) if self.is_primary else ""

    @property
    def levels_text(self) -> list[str]:
        """The old and the new level."""
        if self.metric.is_numeric:
            return [self.metric.format(self.before), self.metric.format(self.after)]
        return ["no result" if self.from_the_start else STATES[int(self.before)], STATES[int(self.after)]]

    @property
    def symbol(self) -> str:
        """An arrow shows which way the value moved, whether that is better or worse."""
        if self.ratio:
            return "▲" if self.ratio > 1 else "▼"
        return "✕" if self.worse else "✓"


@dataclass(frozen=True)
class SeriesAnalysis:
    """A series with its changes. The level and the noise are those of the primary metric."""

    series: CaseSeries
    level: NDArray[np.float32]  # fitted, for each point; NaN where there is no value
    noise: float | None  # the standard deviation of the logarithm of one run; None with too few runs
    two_modes: bool
    changes: list[Change]


def analyse_series(series: CaseSeries, threshold: float) -> SeriesAnalysis:
    """`threshold` is a logarithm."""
    values = series.values_of(series.metric)
    known = np.isfinite(values) & (values > 0)
    sign = _sign(series.metric)
    logs = sign * np.log(values[known])
    offsets = method_offsets(logs, series.points["method"][known], threshold)
    fit = find_shifts(logs - offsets, threshold, *_other_evidence(series, known))
    changes = [_change(series, series.metric, known, shift, offsets[shift.place.at]) for shift in fit.shifts]
    changes += _upgrades(series, known, fit.level + offsets, np.diff(offsets), threshold)
    changes += [*_falls_to_zero(series), *_status_changes(series)]
    for metric in EVIDENCE_METRICS:
        changes += _evidence_changes(series, metric, threshold)
    _close_recoveries(changes, threshold)
    level = np.full(len(values), np.nan, np.float32)
    level[known] = np.exp(sign * (fit.level + offsets))
    return SeriesAnalysis(series, level, fit.noise, fit.two_modes, changes)


def _sign(metric: Metric) -> int:
    """The detector takes a rise for a regression."""
    return -1 if metric.higher_is_better else 1


def _other_evidence(series: CaseSeries, known: NDArray[np.bool_]) -> tuple[Canaries, Paired | None]:
    points = series.points
    canaries = Canaries(points["canaries"][known])
    if not points["verdict"].any():
        return canaries, None
    points = points.compress(known)
    # A rival that is slower than another is no regression.
    verdicts = points["verdict"] * (series.between_builds or not series.base)
    slower, same, faster = (verdicts == VERDICTS.index(each) for each in ("slower", "same", "faster"))
    sizes, half_widths = np.log(points["ratio"], dtype=np.float64), points["half_width"].astype(np.float64)
    return canaries, Paired(sizes, half_widths, slower, same | faster, points["base"], bool(series.base))


def _close_recoveries(changes: list[Change], threshold: float) -> None:
    """Closes each change for the better that only undoes a regression, since it is no improvement."""
    undone = {(c.metric, c.undone): c for c in changes if c.worse and c.undone is not None and c.ratio != 0}
    for change in changes:
        regression = undone.get((change.metric, change.run))
        if regression and change.state in ("open", "unconfirmed") and not change.worse:
            further = change.ratio and log(change.factor / regression.factor) >= threshold
            further = further and abs(log(change.after / regression.before)) >= threshold
            change.state = change.state if further else "closed"


def _state(confirmed: bool, undone: int | None) -> ChangeState:
    return "unconfirmed" if not confirmed else "open" if undone is None else "closed"


def _upgrades(
    series: CaseSeries, known: NDArray[np.bool_], level: FloatArray, steps: FloatArray, threshold: float
) -> Iterator[Change]:
    """The steps that came with a new timing method. They are listed, and are no findings."""
    for at in (np.flatnonzero(np.abs(steps) >= threshold) + 1).tolist():
        shift = Shift(
            "step", ChangePoint(at, at, at), float(level[at] - steps[at - 1]), float(level[at]), 0.0
        )
        yield replace(_change(series, series.metric, known, shift), state="upgrade")


def _change(
    series: CaseSeries, metric: Metric, known: NDArray[np.bool_], shift: Shift, offset: float = 0.0
) -> Change:
    """`offset` was taken from the values before the shift was found."""
    runs, sign = series.points["run"][known], _sign(metric)
    return Change(
        series,
        metric,
        shift.size > 0,
        runs,
        *(shift.place.at, shift.place.earliest, shift.place.latest),
        *(exp(sign * (shift.before + offset)), exp(sign * (shift.after + offset))),
        "machine" if shift.by_machine else _state(shift.shape != "unconfirmed", shift.undone),
        shift.half_width,
        creep=shift.shape == "creep",
        undone=None if shift.undone is None else int(runs[shift.undone]),
        paired=shift.paired,
        canaries=None if shift.canaries is None else exp(shift.canaries),
    )


def _evidence_changes(series: CaseSeries, metric: Metric, threshold: float) -> list[Change]:
    threshold = threshold if metric.threshold is None else log1p(metric.threshold / 100)
    values = np.maximum(series.values_of(metric), metric.floor)
    known = (series.points["state"] == OK) & np.isfinite(values) & (values > 0)
    if not metric.source_column:
        return _changes_among(series, metric, values, known, threshold)
    sources = series.points[metric.source_column]
    parts = (known & (sources == source) for source in set(sources[known].tolist()))
    return [change for own in parts for change in _changes_among(series, metric, values, own, threshold)]


def _changes_among(
    series: CaseSeries, metric: Metric, values: FloatArray, known: NDArray[np.bool_], threshold: float
) -> list[Change]:
    logs = _sign(metric) * np.log(values[known], dtype=np.float64)
    if not len(logs) or np.ptp(logs) < threshold:
        return []
    shifts = (
        exact_shifts(logs, threshold) if metric.exact else find_shifts(logs, threshold, at_once=False).shifts
    )
    return [_change(series, metric, known, shift) for shift in shifts]


def _status_changes(series: CaseSeries) -> Iterator[Change]:
    states, runs = series.points["state"], series.points["run"]
    for at, worse, until, shown in status_changes(series):
        undone, before = None if until is None else int(runs[until]), states[at - 1] if at else OK
        change = Change(series, STATUS, worse, runs, at, at, at, before, states[shown], _state(True, undone))
        yield replace(change, undone=undone, cause=int(series.points["reason"][shown]))


def _falls_to_zero(series: CaseSeries) -> Iterator[Change]:
    """A rate of zero has no logarithm, and is the worst that a rate can be."""
    if not series.metric.higher_is_better:
        return
    known = np.isfinite(series.points["value"])
    values, runs = series.points["value"][known], series.points["run"][known]
    for at in (np.flatnonzero((values[:-1] > 0) & (values[1:] == 0)) + 1).tolist():
        undone = next(iter(runs[at:][values[at:] > 0].tolist()), None)
        before, state = float(values[at - 1]), _state(True, undone)
        yield Change(series, series.metric, True, runs, at, at, at, before, 0.0, state, undone=undone)
