"""Analyses one history: the changes in each series, the events that they form, and the outlier runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import exp, log1p
from statistics import median

import numpy as np

from bench.history.accepted_changes import Acceptance, mark_accepted
from bench.history.case_descriptions import CaseDescriber
from bench.history.changes import Change, SeriesAnalysis, analyse_series
from bench.history.detect.canaries import Canaries, explains, runs_before
from bench.history.events import (
    MACHINE_WIDE_CASES,
    MACHINE_WIDE_SHARE,
    HistoryEvent,
    assign_commits,
    events_of,
)
from bench.history.retired_series import RETIRED_AFTER_RUNS, mark_ended
from bench.history.timeline import DatedRun, IncompleteRun, Timeline
from bench.serialisation import Json

SAMPLED_SERIES = 50  # whose canaries stand for a whole run's


@dataclass(frozen=True)
class OutlierRun:
    """A run in which nearly every time was far from its level. Users know it as an odd night."""

    run: DatedRun
    ratio: float  # the geometric mean of its times over their levels


@dataclass(frozen=True)
class HistoryAnalysis:
    name: str  # as given to --series
    threshold: float  # percent
    timeline: Timeline
    analyses: list[SeriesAnalysis]
    events: list[HistoryEvent]  # the most severe first
    outlier_runs: list[OutlierRun]
    unmatched: list[Acceptance]  # the entries of the accepted file that match no regression, open or not
    other_series: dict[str, int] = field(default_factory=dict)  # the open regressions of each, if read too

    @cached_property
    def runs(self) -> list[DatedRun]:
        return [run for run in self.timeline.runs if run.manifest.series == self.name]

    @cached_property
    def machines(self) -> set[str]:
        return {analysis.series.machine for analysis in self.analyses}

    @property
    def changes(self) -> list[Change]:
        return [change for event in self.events for change in event.changes]

    @property
    def findings(self) -> list[Change]:
        """The open regressions that are not accepted."""
        return [change for change in self.changes if change.is_finding]

    @property
    def incomplete(self) -> list[IncompleteRun]:
        """While there is one, a lack of findings is no good news."""
        return [each for each in self.timeline.incomplete if each.series == self.name]

    def is_still_measured(self, change: Change) -> bool:
        """Whether one of the last few runs added to the change's series."""
        return self.timeline.last_run_of(change.series).date >= self.runs[-RETIRED_AFTER_RUNS:][0].date

    def events_in(self, *states: str, worse: bool | None = None) -> list[HistoryEvent]:
        return [event for event in self.events if event.state in states and worse in (None, event.worse)]

    def public(self) -> Json:
        """The document that `--json` prints."""
        listed: dict[str, list[Json]] = {"changes": [], "unconfirmed": [], "others": []}
        numbered = [(change, number) for number, event in enumerate(self.events) for change in event.changes]
        for change, number in sorted(numbered, key=lambda pair: pair[0].run):
            key = "unconfirmed" if change.state == "unconfirmed" else "changes"
            listed[key if change.is_primary else "others"].append(self._public(change, number))
        events = [
            {
                "id": event.id,
                **_commits_and_runs(event.run, event.previous),
                "state": event.state,
                "summary": "; ".join(group.summary for group in event.groups),
                "machine_wide": event.machine_wide,
                "canaries": event.canaries,
            }
            for event in self.events
        ]
        outliers = [{"run": each.run.manifest.id, "ratio": each.ratio} for each in self.outlier_runs]
        damaged = list(self.timeline.unreadable)
        return {
            "series": self.name,
            **listed,
            "events": events,
            "odd_nights": outliers,
            "damaged": damaged,
            "incomplete": [each.why for each in self.incomplete],
            "other_series": self.other_series,
            "unmatched": [entry.commit or entry.run for entry in self.unmatched],
        }

    def _public(self, change: Change, event: int) -> Json:
        series, runs = change.series, self.timeline.runs
        low, high = change.interval or (None, None)
        numeric = change.metric.is_numeric
        before, after = (change.before, change.after) if numeric else change.levels_text
        return {
            "name": series.latest["name"],
            "id": series.id,
            "suite": series.latest["suite"],
            "backend": series.latest["backend"] or None,
            "title": series.title,
            "machine": series.machine,
            "base": series.base or None,
            "environment": series.environment or None,
            **_commits_and_runs(runs[change.run], runs[change.previous]),
            "metric": change.metric.name,
            "direction": change.direction,
            "ratio": change.ratio,
            "ratio_low": low,
            "ratio_high": high,
            "before": None if change.from_the_start and not numeric else before,
            "after": after,
            "unit": change.metric.unit,
            "creep": change.creep,
            "paired": change.paired,
            "state": change.state,
            "reason": change.reason,
            "event": event,
        }


def analyse(
    timeline: Timeline, name: str, threshold: float, accepted: Sequence[Acceptance]
) -> HistoryAnalysis:
    """Analyses the series that have this --series name. `threshold` is in percent."""
    least, runs = log1p(threshold / 100), timeline.runs
    own = [series for series in timeline.series if series.history == name]
    analyses = [analyse_series(series, least) for series in own]
    changes = [change for analysis in analyses for change in analysis.changes]
    commits = assign_commits(changes, runs)
    unmatched = mark_accepted(analyses, accepted, runs)
    mark_ended(analyses, timeline)
    changes = [change for analysis in analyses for change in analysis.changes]
    events = events_of(changes, commits, runs, CaseDescriber(own))
    outliers = _outlier_runs(analyses, runs, least)
    return HistoryAnalysis(name, threshold, timeline, analyses, events, outliers, unmatched)


def most_urgent(histories: Sequence[HistoryAnalysis]) -> HistoryAnalysis:
    """The longest of the histories that have an open regression, or else an incomplete run, or the first."""
    failing = [each for each in histories if each.findings] or [each for each in histories if each.incomplete]
    return max(failing, key=lambda history: len(history.runs), default=histories[0])


def _commits_and_runs(run: DatedRun, previous: DatedRun) -> Json:
    return {
        "commit": run.manifest.commit,
        "run": run.manifest.id,
        "previous_commit": None if previous is run else previous.manifest.commit,
        "previous_run": None if previous is run else previous.manifest.id,
    }


def _outlier_runs(
    analyses: Sequence[SeriesAnalysis], runs: Sequence[DatedRun], least: float
) -> list[OutlierRun]:
    timed, above, below, total = np.zeros((4, len(runs)))
    for analysis in analyses:
        metric, known = analysis.series.metric, np.isfinite(analysis.level)
        # A slow machine moves rates the other way, so they cannot be in the same mean.
        if metric.follows_machine_speed and not metric.higher_is_better and analysis.noise is not None:
            points = analysis.series.points.compress(known)
            at, offset = points["run"], np.log(points["value"] / analysis.level[known])
            timed[at] += 1
            above[at] += offset > least / 2
            below[at] += offset < -least / 2
            total[at] += offset
    nearly_all = np.maximum(above, below) >= np.maximum(MACHINE_WIDE_SHARE * timed, MACHINE_WIDE_CASES)
    outliers = np.flatnonzero(nearly_all & (np.abs(total) >= least * timed)).tolist()
    sizes = {at: float(total[at] / timed[at]) for at in outliers}
    blamed = [at for at, size in sizes.items() if not _canaries_held_still(analyses, at, size)]
    return [OutlierRun(runs[at], exp(sizes[at])) for at in blamed]


def _canaries_held_still(analyses: Sequence[SeriesAnalysis], run: int, size: float) -> bool:
    """Whether the run has canaries, and they moved by much less than its times did."""
    moves = []
    for analysis in analyses[:: len(analyses) // SAMPLED_SERIES + 1]:
        points = analysis.series.points
        for at in np.flatnonzero(points["run"] == run).tolist():
            moves.append(Canaries(points["canaries"]).move(runs_before(at), slice(at, at + 1), np.sign(size)))
    known = [move for move in moves if move is not None]
    return bool(known) and not explains(median(known), size, np.inf)
