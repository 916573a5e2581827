"""A run against its machine's peaks: the rows in which the most time could be won."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.grouping import group_by
from bench.records import Manifest, Peaks, Result
from bench.report.views.ranks import Row
from bench.serialisation import from_json

LISTED = 12  # rows of each suite


@dataclass(frozen=True)
class TimeToWin:
    """In one call, or in one pass of the model that the row is a layer of."""

    result: Result  # the row's fastest
    calls: int
    by_changing_ns: float  # from the baseline to the fastest
    by_tuning_ns: float  # from the fastest to its limit

    @property
    def total_ns(self) -> float:
        return self.by_changing_ns + self.by_tuning_ns


@dataclass(frozen=True)
class SuiteRoofline:
    suite: str
    results: Sequence[Result]  # that have a limit
    most_to_win: Sequence[TimeToWin]


@dataclass(frozen=True)
class Roofline:
    peaks: Peaks
    machine: str  # its name, if the run has several
    suites: Sequence[SuiteRoofline]  # apart, since a model's pass and a single call are not comparable

    @property
    def beating(self) -> list[Result]:
        return [result for suite in self.suites for result in suite.results if result.evidence.beats_limit]


def rooflines_of(rows: Sequence[Row], manifest: Manifest) -> list[Roofline]:
    """One for each kind of machine and number of threads."""
    stored = [from_json(Peaks, each) for each in manifest.details.get("peaks", ())]
    own_key, rooflines = manifest.machine.key, []
    timed = group_by(
        (row for row in rows if any(each.result.checked_ns for each in row.standings)),
        lambda row: (row.standings[0].result.evidence.machine or own_key, row.case.threads),
    )
    for key, peaks in sorted({(each.machine, each.threads): each for each in stored}.items()):
        by_suite = group_by(timed.get(key, ()), lambda row: row.case.suite).values()
        suites = [suite for suite in map(_suite, by_suite) if suite.results]
        if suites or (peaks.why_none and key in timed):
            name = manifest.machine_of(peaks.machine).cpu if manifest.other_machines else ""
            rooflines.append(Roofline(peaks, name, suites))
    return rooflines


def _suite(rows: Sequence[Row]) -> SuiteRoofline:
    results = (each.result for row in rows for each in row.standings)
    wins = (win for row in rows if not row.case.is_whole_model and (win := _time_to_win(row)))
    most = sorted((win for win in wins if win.total_ns), key=lambda win: -win.total_ns)[:LISTED]
    return SuiteRoofline(
        rows[0].case.suite, [r for r in results if r.checked_ns and r.evidence.limit_ns], most
    )


def _time_to_win(row: Row) -> TimeToWin | None:
    best, checked = row.best, [each for each in row.standings if each.result.checked_ns]
    result = best.result if best else row.baseline or (row.leaders or checked)[0].result
    if not (limit_ns := result.evidence.limit_ns):
        return None
    calls = 1 if row.case.count is None else row.case.count
    changing, tuning = best.saving_ns if best else 0.0, max((result.time_ns or 0) - limit_ns, 0)
    return TimeToWin(result, calls, calls * changing, calls * tuning)
