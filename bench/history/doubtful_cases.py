"""Chooses the cases of a night that a paired comparison with the last good build could decide."""

from statistics import median_low

import numpy as np

from bench.history.analysis import HistoryAnalysis
from bench.history.changes import SeriesAnalysis
from bench.history.timeline import DatedRun

LEVEL_RUNS = 7  # whose median is a case's recent level: three spikes leave it alone


def doubtful_cases(history: HistoryAnalysis, run: DatedRun) -> list[str]:
    """The ids of the cases that look slower in this run, or that an earlier comparison found slower."""
    index = history.timeline.runs.index(run)
    return [each.series.id for each in history.analyses if _is_doubtful(each, index, history.threshold)]


def _is_doubtful(analysis: SeriesAnalysis, run: int, threshold: float) -> bool:
    points = analysis.series.points
    points = points[np.isfinite(points["value"]) & (points["run"] <= run)]
    if len(points) < 2 or points["run"][-1] != run:
        return False
    rises = [change for change in analysis.changes if change.is_primary and change.worse]
    if any(change.is_finding and change.paired for change in rises):
        return True
    # What is open or accepted is the level from the night after it began.
    since = max((c.run for c in rises if c.state in ("open", "accepted") and c.run < run), default=0)
    earlier = points["value"][points["run"] >= since][:-1][-LEVEL_RUNS:]
    return bool(points["value"][-1] >= median_low(earlier.tolist()) * (1 + threshold / 100))
