"""Decides which old runs stay whole, for `show`, `diff` and the pages. No finding depends on it."""

from collections.abc import Iterable, Sequence
from datetime import datetime

import numpy as np

from bench.history.accepted_changes import Acceptance
from bench.history.changes import Change
from bench.history.detect.noise import MIN_LEVEL_RUNS
from bench.history.timeline import Timeline
from bench.store.reader import StoredRun


def prunable_runs(
    timeline: Timeline, changes: Iterable[Change], accepted: Sequence[Acceptance], before: datetime
) -> list[StoredRun]:
    """The runs made before this time that no series, change, label or acceptance needs."""
    runs = timeline.runs
    keep = np.zeros(len(runs), bool)
    weeks = np.array([(run.date.toordinal() - 1) // 7 for run in runs], int)  # from Monday
    for series in timeline.series:
        own = series.points["run"]
        keep[own[np.unique(weeks[own], return_index=True)[1]]] = True
        keep[own[-1]] = True
    for change in changes:
        keep[change.runs[max(change.at - MIN_LEVEL_RUNS, 0) : change.at + MIN_LEVEL_RUNS]] = True
    by_run_time = sorted(range(len(runs)), key=lambda index: runs[index].manifest.time)
    labelled = {(m.series, m.label): n for n in by_run_time if (m := runs[n].manifest).label}
    keep[list(labelled.values())] = True
    return [
        run.stored
        for run, kept in zip(runs, keep, strict=True)
        if not kept
        and not run.pruned
        and run.manifest.kind != "import"
        and run.manifest.time < before.isoformat()
        and not any(entry.refers_to(run) for entry in accepted)
    ]
