"""Chooses the run from which the page of backends shows each suite."""

from collections import defaultdict

import numpy as np

from bench.grouping import group_by
from bench.history.timeline import Timeline

RECENT_RUNS = 10  # of a suite: the one among them with the most cases says how large the suite is
LEAST_SHARE = 0.6  # of those cases: a run with fewer was narrowed, as to one of two backends


def latest_runs_of_suites(timeline: Timeline, home: str) -> dict[str, set[str]]:
    """The suites by the id of the latest run that had most of their cases. The series `home` is preferred."""
    measured = (each for each in timeline.series if timeline.last_run_of(each).manifest.kind == "run")
    chosen = defaultdict(set)
    for suite, members in group_by(measured, lambda series: series.latest["suite"]).items():
        members = [series for series in members if series.history == home] or members
        sizes = np.bincount(np.concatenate([series.points["run"] for series in members]))
        recent = np.flatnonzero(sizes)[-RECENT_RUNS:]
        latest = recent[sizes[recent] >= LEAST_SHARE * sizes[recent].max()][-1]
        chosen[timeline.runs[latest].manifest.id].add(suite)
    return dict(chosen)
