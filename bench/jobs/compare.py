"""Two builds, two copies of a kernel, or rivals, in lockstep."""

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from typing import Any

from bench import __version__
from bench.errors import BenchError, NothingToMeasure
from bench.jobs import contests, differences, provenance
from bench.jobs.pairing import pair_builds, pair_rivals
from bench.jobs.staging import Location, stage_data
from bench.records import Case, Json, Manifest, Result, Run, Settings
from bench.runner import snapshots
from bench.runner.contest import Contest
from bench.runner.lockstep import BASE, HEAD
from bench.runner.process import find_python
from bench.runner.schedule import Watcher
from bench.runner.shards import take_shard
from bench.runner.sides import Pair, SideError, Sides
from bench.runner.worker import DEFAULT_ISOLATION, Isolation, Launch
from bench.runner.workspace import Workspace, open_workspace
from bench.stats.groups import groups_of
from bench.store import writer
from bench.store.amend import complete_details
from bench.suite.loader import load_cases


@dataclass(frozen=True)
class Side:
    """A side as the user names it."""

    build: Location | None = None  # an interpreter, its environment's folder, or a snapshot's name
    env: Mapping[str, str] = field(default_factory=dict)


def compare(
    *suites: Location,
    base: Location | None = None,
    head: Location | None = None,
    base_env: Mapping[str, str] | None = None,
    head_env: Mapping[str, str] | None = None,
    base_root: Location | None = None,
    head_root: Location | None = None,
    across: str | None = None,
    threshold: float = 5.0,
    budget: float | None = None,
    results: Location = "results",
    select: str | None = None,
    axes: Mapping[str, Any] | None = None,
    isolation: Isolation | None = None,
    allow_unchecked: bool = False,
    label: str | None = None,
    series: str = "default",
    commit: str | None = None,
    commit_date: str | None = None,
    shard: str | None = None,
    group: str | None = None,
    cluster: str | None = None,
    _watch: Watcher | None = None,
    _announce: Callable[[Manifest], None] | None = None,
) -> Run:
    """Gates each case on both sides, times them in turns, and stores the comparison.

    Each result is the head's, and its `verdict` says how it compares. `threshold` is in percent, and
    `budget` in seconds.
    """
    check_limits(threshold, budget)
    if across and (base or base_env or base_root):
        raise BenchError("--across compares within one build; name it with --head, --head-env or --head-root")
    if not (cases := load_cases(suites, select, axes)):
        raise NothingToMeasure("no case is selected")
    date = provenance.commit_date(commit, commit_date)
    named = [Side(base, base_env or {}), Side(head, head_env or {})]
    if across:
        pairs = pair_rivals([pair.head for pair in pair_builds(cases, head_root, head_root)], across)
        named[BASE] = named[HEAD]
    else:
        pairs = pair_builds(cases, base_root, head_root)

    part, own = take_shard([pair.head for pair in pairs], shard, group)
    kept = {case.id for case in own}
    pairs = [pair for pair in pairs if pair.head.id in kept]

    work = contests.Lockstep(partial(_sides_in, named, isolation, allow_unchecked), threshold, budget)
    with contests.begin(work, pairs, cases, cluster, _watch) as sides:
        now = datetime.now(timezone.utc)
        manifest = Manifest(
            id=writer.new_run_id(now),
            time=now.isoformat(timespec="microseconds"),
            build=sides.builds[HEAD],
            machine=sides.machine,
            other_machines=sides.other_machines,
            shard=part,
            settings=Settings(allow_unchecked=allow_unchecked),
            label=label,
            series=series,
            commit=commit,
            commit_date=date,
            bench=__version__,
            kind="compare",
            base=sides.builds[BASE],
            details=_details(named, sides, pairs, threshold, across),
        )
        if _announce:
            _announce(manifest)
        stored = writer.create(Path(results), manifest, [pair.head for pair in pairs])
        with writer.journal_of(stored) as journal:
            found = sides.results(journal.append)
            details = _details(named, sides, pairs, threshold, across, found)
            complete_details(stored, details)
            journal.seal(found)
    return Run(replace(manifest, details=details), found)


def compare_pairs(
    sides: Sides,
    pairs: Sequence[Pair],
    threshold: float,
    budget: float | None,
    watch: Watcher | None = None,
) -> tuple[Result, ...]:
    """The comparison itself, which loads and stores nothing."""
    return contests.results_of(pairs, Contest(sides, threshold, budget, watch).visits(pairs))


@contextmanager
def open_sides(
    named: Sequence[Side], cases: Sequence[Case], isolation: Isolation | None, allow_unchecked: bool = False
) -> Iterator[Sides]:
    """Base's and head's interpreters, with the data of these cases at hand. It may raise SideError."""
    with open_workspace() as workspace, _sides_in(named, isolation, allow_unchecked, workspace) as sides:
        stage_data(cases, workspace)
        yield sides


@contextmanager
def _sides_in(
    named: Sequence[Side], isolation: Isolation | None, allow_unchecked: bool, workspace: Workspace
) -> Iterator[Sides]:
    if isolation not in (None, "fork", "spawn"):
        raise BenchError(f"isolation is fork or spawn, not {isolation!r}")
    launches = [launch_of(side, named[side], isolation) for side in (BASE, HEAD)]
    with closing(Sides(launches, workspace, allow_unchecked)) as sides:
        for side, build in enumerate(sides.builds):
            if (kept := snapshots.find(named[side].build)) and not kept.is_loaded_by(build, named[side].env):
                raise SideError(
                    side, f"snapshot {kept.name} no longer loads the libraries that it was made of"
                )
        yield sides


def launch_of(side: int, named: Side, isolation: Isolation | None) -> Launch:
    for name, value in named.env.items():
        if not name or "=" in name or not isinstance(value, str) or "\0" in name + value:
            raise SideError(side, f"{name}={value!r} cannot be an environment variable")
    try:
        kept = snapshots.find(named.build)
        python = find_python(kept.python if kept else named.build)
    except BenchError as error:
        names = ", ".join(each.name for each in snapshots.every())
        raise SideError(side, f"{error}{names and f' (the snapshots are {names})'}") from error
    return Launch(python, kept.environment(named.env) if kept else named.env, isolation or DEFAULT_ISOLATION)


def check_limits(threshold: float, budget: float | None = None) -> None:
    if not 0 < threshold < math.inf:
        raise BenchError(f"the threshold is a percentage above 0, not {threshold:g}")
    if budget is not None and not 0 < budget < math.inf:
        raise BenchError(f"the budget is a number of seconds above 0, not {budget:g}")


def _details(
    named: Sequence[Side],
    sides: contests.Underway,
    pairs: Sequence[Pair],
    threshold: float,
    across: str | None,
    found: Sequence[Result] = (),
) -> Json:
    # A variable that only one side is given may still reach the other, from this process.
    inherited = {name: os.environ[name] for side in named for name in side.env if name in os.environ}
    variables = [
        {**inherited, **side.env, **build.env} for side, build in zip(named, sides.builds, strict=True)
    ]
    sentences = [
        *differences.between_builds(*sides.builds),
        *differences.between_variables(*variables),
        *differences.between_kernels(pairs),
        *differences.between_extensions(*sides.extensions),
    ]
    if across:
        firsts = dict.fromkeys(str({**pair.base.matrix, **pair.base.axes}[across]) for pair in pairs)
        sentences = [f"Base is the first {across} of each benchmark: {', '.join(firsts)}."]
    return {
        "threshold": threshold,
        "across": across,
        "identical": not sentences,
        "differences": sentences,
        "groups": groups_of(found),
    }
