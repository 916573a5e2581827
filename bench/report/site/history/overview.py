"""The content of a series' overview: what is wrong, since when, and how each suite has moved."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise
from statistics import median

from bench.dates import in_utc
from bench.grouping import group_by
from bench.history.analysis import HistoryAnalysis
from bench.history.changes import Change
from bench.history.events import HistoryEvent
from bench.history.timeline import CaseSeries, Timeline
from bench.report.site.history.trends import Trend, trends_of
from bench.report.views.run import RunSummary

LATE_GAPS = 3  # usual gaps between runs: after so long with no run, the job has probably stopped
LEAST_GAP = timedelta(days=1)  # so that a weekend is not late
GAPS_SEEN = 10  # the newest, from which the usual gap is taken
MIN_GAPS = 4  # fewer runs than this show no schedule


def kind_of(change: Change) -> str:
    """The value of the list's `change` filter that finds it. The overview's tiles count by it too."""
    return "improved" if change.state == "open" and not change.worse else change.state


@dataclass(frozen=True)
class Overview:
    history: HistoryAnalysis
    histories: Sequence[HistoryAnalysis]
    summaries: Sequence[RunSummary]  # of this series, the newest first

    @cached_property
    def trends(self) -> list[Trend]:
        return trends_of(self.history)

    def cases(self, kind: str) -> int:
        return len(by_case(change for change in self.history.changes if kind_of(change) == kind))

    def events(self, kind: str) -> list[HistoryEvent]:
        return [each for each in self.history.events if kind in map(kind_of, each.changes)]

    @property
    def last_run_time(self) -> datetime:
        return self._times[-1]

    @property
    def late_after(self) -> datetime | None:
        """When the lack of a new run becomes news. None for a series that keeps to no schedule."""
        gaps = [(later - earlier).total_seconds() for earlier, later in pairwise(self._times)][-GAPS_SEEN:]
        if len(gaps) < MIN_GAPS:
            return None
        return self.last_run_time + LATE_GAPS * max(timedelta(seconds=median(gaps)), LEAST_GAP)

    @cached_property
    def _times(self) -> list[datetime]:
        measured = (run.manifest for run in self.history.runs if run.manifest.kind != "import")
        return sorted(in_utc(datetime.fromisoformat(manifest.time)) for manifest in measured)


def by_case(changes: Iterable[Change]) -> list[list[Change]]:
    """A case is one case, on however many machines and in however many metrics it changed."""
    return list(group_by(changes, lambda change: change.series.id).values())


def machine_name(timeline: Timeline, series: CaseSeries) -> str:
    """With its key, since two kinds of machine may have one CPU."""
    device = series.latest["device"]
    cpu = timeline.last_run_of(series).manifest.machine_of(series.machine, device).cpu
    return f"{', '.join(filter(None, [cpu, device])) or 'machine'} ({series.machine})"
