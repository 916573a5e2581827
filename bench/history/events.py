"""Groups the changes of many series into events, one for each commit at which something changed."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import log
from statistics import geometric_mean, median

import numpy as np

from bench import metrics, wording
from bench.grouping import group_by
from bench.history.case_descriptions import CaseDescriber
from bench.history.changes import STATES_BY_URGENCY, Change, ChangeState
from bench.history.timeline import DatedRun
from bench.serialisation import digest

MACHINE_WIDE_SHARE = 0.7  # of a run's cases: the noisiest ones never show a change
MACHINE_WIDE_CASES = 8  # at least: fewer cases may well share a cause in the code
ID_DIGITS = 10
MAJORITY_FACTOR = 8  # between a large event and a neighbour that joins it: spikes misplace under 1 step in 8


@dataclass(frozen=True)
class ChangeGroup:
    """An event's changes of one metric in one direction, the largest first."""

    changes: list[Change]
    cases: str  # what their cases have in common

    @property
    def first(self) -> Change:
        return self.changes[0]

    @property
    def size(self) -> str:
        if ratios := [change.ratio for change in self.changes if change.ratio]:
            return wording.percent_change(geometric_mean(ratios))
        statuses = " or ".join(dict.fromkeys(change.levels_text[1] for change in self.changes))
        return f"{'then' if self.first.worse and self.first.state == 'closed' else 'now'} {statuses}"

    @property
    def summary(self) -> str:
        return f"{self.cases}: {self.first.direction}, {self.size}"


@dataclass(frozen=True, eq=False)
class HistoryEvent:
    run: DatedRun  # the first at the new level
    previous: DatedRun  # the last at the old level; the same as `run` if the event is `from_the_start`
    state: ChangeState
    groups: list[ChangeGroup]
    machines: list[str]
    machine_wide: (
        bool  # whether nearly every case changed speed on one machine, and nothing clears the machine
    )
    id: str = ""  # made from its series' name and its commit, so that it stays the same from night to night

    @property
    def changes(self) -> list[Change]:
        return [change for group in self.groups for change in group.changes]

    @property
    def worse(self) -> bool:
        return any(group.first.worse for group in self.groups)

    @property
    def from_the_start(self) -> bool:
        """Whether its cases have no earlier result."""
        return self.previous is self.run

    @property
    def canaries(self) -> float | None:
        """How far the canaries' times moved beside its cases, as a ratio; None if the runs have none."""
        moves = [change.canaries for change in self.changes if change.canaries]
        return median(moves) if moves else None

    @property
    def severity(self) -> tuple[int, float]:
        """A sort key: the number of new failures, and then the total size of the regressions."""
        counted = [change for change in self.changes if change.worse] or self.changes
        broken = sum(change.worse and not change.ratio for change in counted)
        return broken, sum(log(change.factor) for change in counted)


def assign_commits(changes: Sequence[Change], runs: Sequence[DatedRun]) -> dict[int, int]:
    """Moves each change to the commit that most changes can share. Returns that commit by the change's `id`.

    Noise blurs a step's position by a run or two, and machines run on different commits. Without this,
    one cause would give several events.
    """
    commit_of = _commit_indices(runs)
    commits = np.array(sorted(set(commit_of)))
    allowed: dict[int, list[Change]] = defaultdict(list)
    options: dict[int, list[int]] = {}
    exact: Counter[int] = Counter()
    chosen: dict[int, int] = {}
    reached: dict[tuple[int, str], int] = {}  # by the last change of each series and metric
    for change in changes:
        own = commit_of[change.run]
        first, last = (change.at, change.at) if change.creep else (change.earliest, change.latest)
        # Two steps of one series must not meet at a commit between them, which made neither.
        key = id(change.series), change.metric.name
        first, reached[key] = min(max(first, reached.get(key, -1) + 1), change.at), last
        ends = [commit_of[change.runs[at]] for at in (max(first - 1, 0), last)]
        low, high = np.searchsorted(commits, ends, "right")
        options[id(change)] = list({own, *commits[low:high].tolist()})
        exact[own] += 1
        for commit in options[id(change)]:
            allowed[commit].append(change)
    support = {commit: len(members) for commit, members in allowed.items()}
    queue = [(-count, -exact[commit], commit) for commit, count in support.items()]
    heapq.heapify(queue)
    while queue:
        count, tie, commit = heapq.heappop(queue)
        if -count != support[commit]:
            heapq.heappush(queue, (-support[commit], tie, commit))
            continue
        for change in allowed[commit]:
            if id(change) not in chosen:
                chosen[id(change)] = commit
                for option in options[id(change)]:
                    support[option] -= 1
                if commit != commit_of[change.run]:
                    change.at = int(np.searchsorted(change.runs, commit))
    _correct_off_by_one(changes, chosen, commit_of)
    return chosen


def _commit_indices(runs: Sequence[DatedRun]) -> list[int]:
    """For each run, the index of the first run of its commit. A run with no commit has its own index."""
    firsts: dict[str, int] = {}
    indices: list[int] = []
    for index, run in enumerate(runs):
        first = firsts.setdefault(run.manifest.commit, index) if run.manifest.commit else index
        # Undated runs of one commit may have other commits between them, and must keep their order.
        indices.append(first if indices and first == indices[-1] else index)
    return indices


def _correct_off_by_one(changes: Sequence[Change], chosen: dict[int, int], commit_of: Sequence[int]) -> None:
    """Moves a step by one run to join many of its size, since a spike beside a step looks like its start."""
    steps = [c for c in changes if c.is_primary and c.ratio and not c.creep and not c.from_the_start]
    steps = [step for step in steps if step.state != "unconfirmed"]
    factors: dict[tuple[int, bool], list[float]] = defaultdict(list)
    for step in steps:
        factors[chosen[id(step)], step.worse].append(step.factor)
    spans = {key: (min(each), max(each)) for key, each in factors.items()}
    for step in steps:
        own = len(factors[chosen[id(step)], step.worse])
        for at in range(max(step.at - 1, 1), min(step.at + 2, len(step.runs))):
            key = commit_of[step.runs[at]], step.worse
            if len(factors[key]) >= MAJORITY_FACTOR * own and spans[key][0] <= step.factor <= spans[key][1]:
                step.at, chosen[id(step)] = at, key[0]
                step.earliest, step.latest = min(step.earliest, at), max(step.latest, at)
                break


def events_of(
    changes: Sequence[Change], commits: dict[int, int], runs: Sequence[DatedRun], describer: CaseDescriber
) -> list[HistoryEvent]:
    """One event for each commit and state, the most severe first. `commits` is from `assign_commits`."""
    # A creep has no single commit, so all creeps in one direction form one event.
    together = group_by(changes, lambda c: (("creep", c.worse) if c.creep else commits[id(c)], c.state))
    events = _with_ids([_event(members, runs, describer) for members in together.values()])
    return sorted(events, key=lambda event: (event.worse, event.severity), reverse=True)


def _with_ids(events: Sequence[HistoryEvent]) -> list[HistoryEvent]:
    """Of the events at one commit, the most urgent has the plain id, which so outlasts a change of state."""
    named: dict[str, HistoryEvent] = {}
    for event in sorted(events, key=lambda e: (not e.worse, STATES_BY_URGENCY.index(e.state), e.run.date)):
        manifest = event.run.manifest
        place = ["creep", event.worse] if event.changes[0].creep else manifest.commit or manifest.id
        plain = digest([manifest.series, place], ID_DIGITS)
        # A commit can come back in a history of undated runs.
        choices = plain, f"{plain}-{event.state}", f"{plain}-{event.state}-{digest(manifest.id, ID_DIGITS)}"
        name = next(choice for choice in choices if choice not in named)
        named[name] = replace(event, id=name)
    return list(named.values())


def _event(changes: Sequence[Change], runs: Sequence[DatedRun], describer: CaseDescriber) -> HistoryEvent:
    alike = group_by(sorted(changes, key=lambda c: -c.factor), lambda c: (c.worse, c.metric, c.ratio == 0))
    groups = [ChangeGroup(each, describer.describe([c.series for c in each])) for each in alike.values()]
    groups.sort(key=lambda group: (not group.first.worse, metrics.names().index(group.first.metric.name)))
    first = min(change.run for change in changes)
    earlier = [change.previous for change in changes if change.previous < first] or [first]
    previous = min(earlier) if changes[0].creep else max(earlier)
    machines = sorted({change.series.machine for change in changes})
    wide = len(machines) == 1 and any(_is_machine_wide(changes, worse, runs) for worse in (True, False))
    return HistoryEvent(runs[first], runs[previous], changes[0].state, groups, machines, wide)


def _is_machine_wide(changes: Sequence[Change], worse: bool, runs: Sequence[DatedRun]) -> bool:
    moved = [change for change in changes if change.metric.follows_machine_speed and change.worse == worse]
    moved = [c for c in moved if c.state == "machine" or not (c.canaries or c.paired or c.state == "upgrade")]
    counts = [runs[index].counts for index in {change.run for change in moved}]
    timed = max((count.get("ok", 0) + count.get("unchecked", 0) for count in counts), default=0)
    return len(moved) >= max(MACHINE_WIDE_CASES, MACHINE_WIDE_SHARE * timed)
