"""What the pages draw of a history: each case's lines, each suite's trends, and their sparklines."""

from dataclasses import dataclass
from math import exp, inf, log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.grouping import group_by
from bench.history.analysis import HistoryAnalysis
from bench.history.changes import Change, SeriesAnalysis
from bench.history.detect.noise import FloatArray
from bench.history.timeline import CaseSeries
from bench.metrics import INSTRUCTIONS, Metric

MIN_SPAN = log(1.25)  # of a sparkline's height, so that a steady series looks steady
MAX_POINTS = 120  # in a sparkline, which is about twice as many pixels wide
DEEPEST = 1e-3  # of a line's highest value: where a zero is drawn, since it has no logarithm


class Line(NamedTuple):
    metric: Metric
    values: FloatArray  # for each point of its series; NaN where there is none
    level: NDArray[Any]  # NaN also for a value that cannot be compared with the latest


@dataclass(frozen=True)
class Sparkline:
    points: str  # of an SVG polyline in a box of 100 by 100, with y downwards
    mark: float | None = None  # the x of a change


@dataclass(frozen=True)
class Trend:
    suite: str
    backend: str
    machine: str
    base: str
    metric: Metric
    first: CaseSeries
    cases: int
    ratio: float  # the geometric mean of each case's latest level over its first
    sparkline: Sparkline


def lines_of(analysis: SeriesAnalysis) -> list[Line]:
    """The primary metric, and any counts. The counts lead if the case was last counted and not timed."""
    series = analysis.series
    values, counts, level = series.points["value"], series.values_of(INSTRUCTIONS), analysis.level
    if series.metric.higher_is_better:
        level = np.where((values == 0) & (np.cumsum(values > 0) > 0), 0, level)
    primary, counted = Line(series.metric, values, level), np.flatnonzero(counts > 0)
    if not counted.size:
        return [primary]
    sources = series.points[str(INSTRUCTIONS.source_column)]
    comparable = (sources == sources[counted[-1]]) & (counts > 0)
    line = Line(INSTRUCTIONS, counts, np.where(comparable, counts, np.nan))
    return [primary, line] if np.isfinite(values[counted[-1] :]).any() else [line, primary]


def logs_of(values: FloatArray) -> FloatArray:
    return np.asarray(np.log(np.where(values > 0, values, DEEPEST * values.max()), dtype=np.float64))


def heights(logs: FloatArray, most: int) -> FloatArray:
    """Averages neighbours down to at most `most` values, and scales them to lie between 0 and 1."""
    edges = np.unique(np.linspace(0, len(logs), most + 1).astype(int))
    means = np.add.reduceat(logs, edges[:-1]) / np.diff(edges)
    low, high = means.min(), means.max()
    return np.asarray(0.5 + (means - (low + high) / 2) / max(high - low, MIN_SPAN))


def sparkline_of(change: Change) -> Sparkline | None:
    """The series of a numeric metric around one of its changes. A first comparison alone makes no line."""
    if change.ratio is None or len(change.runs) < 2:
        return None
    values = change.series.values_of(change.metric)[np.isin(change.series.points["run"], change.runs)]
    # A recent step would be lost at the end of a long line.
    start = 0 if change.creep else max(change.at - max(3 * (len(values) - change.at), MAX_POINTS // 3), 0)
    logs = logs_of(values[start:])
    return _sparkline(logs, round(100 * max(change.at - start - 0.5, 0) / (len(logs) - 1), 1))


def trends_of(history: HistoryAnalysis) -> list[Trend]:
    """Each case is measured from its own first level, so a case that joins or leaves makes no step."""
    lines = (
        (analysis.series, line)
        for analysis in history.analyses
        for line in lines_of(analysis)
        if np.isfinite(line.level).sum() > 1
    )
    trends = []
    for key, members in group_by(lines, lambda pair: _trend_key(*pair)).items():
        moves, seen = np.zeros((2, len(history.timeline.runs)))
        overall = 0.0
        for series, line in members:
            known = np.isfinite(line.level)
            level, runs = line.level[known], series.points["run"][known]
            moves[runs] += np.diff(logs_of(line.values[known]), prepend=log(level[0]))
            seen[runs] = 1
            overall += log(level[-1] / level[0]) if level[-1] else -inf
        sparkline = _sparkline(np.cumsum(moves)[seen > 0] / len(members))
        trends.append(Trend(*key, members[0][0], len(members), exp(overall / len(members)), sparkline))
    return trends


def _trend_key(series: CaseSeries, line: Line) -> tuple[str, str, str, str, Metric]:
    base = series.base if line.metric == series.metric else ""  # a comparison's counts are its head's
    return series.latest["suite"], series.latest["backend"] or "", series.machine, base, line.metric


def _sparkline(logs: FloatArray, mark: float | None = None) -> Sparkline:
    ys = 92 - 84 * heights(logs, MAX_POINTS)
    xs = np.linspace(0, 100, len(ys))
    return Sparkline(" ".join(f"{x:.1f},{y:.0f}" for x, y in zip(xs, ys, strict=True)), mark)
