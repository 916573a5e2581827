"""`bench run`: gates and times the cases of suites, and stores the run."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Annotated

from bench.commands import options
from bench.commands.measuring.invocation import commit_and_date, invocation_of
from bench.commands.measuring.load_failures import storing_load_failure
from bench.commands.measuring.loaded_code import changed_files, path_of
from bench.commands.measuring.measurement import Measurement, measuring
from bench.commands.options import Option
from bench.commands.terminal import exit_status, stored_runs
from bench.commands.terminal.progress import watching
from bench.errors import BenchError, as_bench_errors
from bench.grouping import group_by
from bench.plans.counting import Counting
from bench.plans.gating import made_thorough
from bench.plans.roofline import MeasuringPeaks, with_limit
from bench.plans.rounds import rows_of, timing_plan
from bench.records import TIMING_METHOD, Case, LoadedFile, Manifest, Run, Settings, Visit
from bench.runner.builds.sides import BuildChoice
from bench.runner.hardware import canaries
from bench.runner.hardware.peaks import highest
from bench.runner.scheduler import Plan, Watcher
from bench.runner.shards import parse_shard, take_shard
from bench.runner.work import Started, Work
from bench.serialisation import Json, to_json
from bench.stats.machine_speed import canary_details
from bench.store import writer
from bench.store.reader import StoredRun, open_store
from bench.suite.load.loader import load_cases, require_cases

INTERPRETERS = 3  # each has a memory layout of its own, which can move the time of a short call by a tenth


@as_bench_errors()
def run(
    *suites: options.Suites,
    results: options.Results = "results",
    select: options.Select = None,
    axes: options.Axes = None,
    python: options.Python = None,
    isolation: options.Isolation = None,
    label: options.Label = None,
    series: options.Series = "default",
    commit: options.Commit = None,
    commit_date: options.CommitDate = None,
    rounds: Annotated[
        int | None,
        Option("How many times to visit each case.", min=1, show_default="9, and as few as 3 if slow"),
    ] = None,
    visit_ms: Annotated[float, Option("Milliseconds of timing per visit.")] = Settings.visit_ms,
    allow_unchecked: options.AllowUnchecked = False,
    thorough: options.Thorough = False,
    resume: Annotated[bool, Option("Finish the last unfinished run.")] = False,
    shard: options.Shard = None,
    group: options.Group = None,
    cluster: options.Cluster = None,
    count: options.Count = False,
    count_only: options.CountOnly = False,
    _watch: Watcher | None = None,
) -> Run:
    """Gates and times each case of the suites, and stores the run.

    With `resume`, finishes the last unfinished run instead, with the cases and settings that it began with.
    """
    builds = [BuildChoice(python, isolation=isolation)]
    if resume:
        stored = _last_unfinished(Path(results), shard)
        named = load_cases(suites, select, axes) if suites else None
        return _resume(Path(results), stored, named, builds, cluster, _watch)
    options.check_rounds(rounds, visit_ms)
    with storing_load_failure("run", suites, select, axes, results, series, commit, commit_date, shard):
        cases = made_thorough(require_cases(suites, select, axes), thorough)
    part, cases = take_shard(cases, shard, group)
    commit, date = commit_and_date(commit, commit_date)
    rounds, visit_ms = (1, 0) if count_only else (rounds, visit_ms)
    settings = replace(Settings.for_rounds(rounds, visit_ms, allow_unchecked), count=count or count_only)
    with measuring(Work(_plan(cases, settings), builds), _watch, cluster) as measurement:
        manifest = measurement.new_manifest(
            invocation=invocation_of(suites, axes, python=python, isolation=isolation),
            settings=settings,
            label=label,
            series=series,
            commit=commit,
            commit_date=date,
            shard=part,
        )
        with writer.journal_of(writer.create(Path(results), manifest, cases)) as journal:
            return _finish(measurement, journal, manifest, cases, {}, Path(results))


def command(
    job: Annotated[partial[Run], run], policy: exit_status.PolicyOptions, as_json: options.AsJson = False
) -> int:
    empty: Json = {"run": None, "finished": True, "pending": 0, "machine_slowdown": None}
    empty |= {"models": [], "results": []}
    hint = "; `bench run --resume` continues"
    with stored_runs.early_exits(policy, empty if as_json else None, hint), watching() as watch:
        done = job(_watch=watch)
    stored_runs.print_stored(done, as_json)
    return stored_runs.finish(done, policy)


def _plan(cases: Sequence[Case], settings: Settings, earlier_threads: Collection[int] = ()) -> Plan:
    later = *[Counting()] * settings.count, MeasuringPeaks(earlier_threads)
    return timing_plan(cases, settings, *later, interpreters=INTERPRETERS)


def _finish(
    measurement: Measurement,
    journal: writer.Journal,
    manifest: Manifest,
    cases: Sequence[Case],
    visits: dict[str, list[Visit]],
    store: Path,
) -> Run:
    """Does the rest of the work, and seals the run. `visits` are those that it has had already."""
    found = measurement.results(cases, journal.append, visits)
    measured = group_by(measurement.finished.peaks, lambda each: (each.machine, each.threads))
    peaks = {key: highest([each for each in own if each.memory] or own) for key, own in measured.items()}
    found = tuple(
        with_limit(result, visits[result.case.id][0].gate.dispatches, own)
        if (own := peaks.get((manifest.machine_key(result.evidence), result.case.threads)))
        else result
        for result in found
    )
    earlier = [stored.manifest for stored in open_store(store).runs]
    details = {
        **manifest.details,
        "canaries": canary_details(found, canaries.runtime(), manifest, earlier),
        "peaks": list(map(to_json, peaks.values())),
    }
    journal.complete_details(details)
    journal.seal(found)
    return Run(replace(manifest, details=details), found)


def _resume(
    store: Path,
    stored: StoredRun,
    named: Sequence[Case] | None,
    builds: list[BuildChoice],
    cluster: str | None,
    watch: Watcher | None,
) -> Run:
    manifest, cases = stored.manifest, stored.cases()
    _check_unchanged(stored, cases, named, on_cluster=cluster is not None)
    with writer.journal_of(stored) as journal:
        is_settled = _plan([], manifest.settings).is_settled
        visits = stored.visits()
        unsettled = [row for row in rows_of(cases) if not is_settled(row, visits)]
        # All of a row's rounds are on one kind of machine, so some unfinished rows start again.
        for row in unsettled:
            firsts = [visits[case.id][0] for case in row if case.id in visits]
            if cluster is not None or any(first.gate.evidence.machine for first in firsts):
                for case in row:
                    visits.pop(case.id, None)
        timed = {case.threads for case in cases if any(visit.blocks for visit in visits.get(case.id, ()))}
        plan = replace(
            _plan([], manifest.settings, timed), groups=unsettled, earlier={} if cluster else visits
        )
        with measuring(Work(plan, builds), watch, cluster, manifest.machine) as measurement:
            _check_same_setting(manifest, measurement.started, on_cluster=cluster is not None)
            return _finish(measurement, journal, manifest, cases, visits, store)


def _last_unfinished(results: Path, shard: str | None) -> StoredRun:
    wanted = parse_shard(shard) if shard else None
    unfinished = [
        part
        for stored in open_store(results).runs
        for part in stored.parts
        if not part.finished and part.manifest.kind == "run"
        if wanted is None or ((own := part.manifest.shard) and (own.index, own.count) == wanted)
    ]
    if not unfinished:
        raise BenchError(
            f"there is no unfinished {f'shard {shard}' if shard else 'run'} in {results} to resume"
        )
    return max(unfinished, key=lambda part: part.manifest.time)


def _check_unchanged(
    stored: StoredRun, cases: Sequence[Case], named: Sequence[Case] | None, on_cluster: bool
) -> None:
    """Times of two versions of a kernel must not be joined. Data files are checked when they are staged."""
    refusal = f"cannot resume run {stored.manifest.id}"
    if stored.manifest.timing_method != TIMING_METHOD:
        raise BenchError(f"{refusal}: the release of bench that began it timed cases in another way")
    if named is not None and not {case.id for case in cases} <= {case.id for case in named}:
        raise BenchError(
            f"{refusal}: it has cases that these suites do not; use --resume without naming suites"
        )
    visits = stored.visits()
    files = [
        (path_of(file, case.code.root), file)
        for case in cases
        for file in {
            *starmap(LoadedFile, case.code.files.items()),
            *(each for visit in visits.get(case.id, ()) for each in visit.gate.evidence.loaded),
        }
    ]
    # A cluster's machines have files of their own.
    here = [(path, file) for path, file in files if not (on_cluster and file.installed and not path.exists())]
    if changed := next(changed_files(here, datetime.fromisoformat(stored.manifest.time)), None):
        raise BenchError(f"{refusal}: {changed} has changed since the run began")


def _check_same_setting(manifest: Manifest, started: Started, on_cluster: bool) -> None:
    """Refuses another build or machine. On a cluster, machines may differ if torch's source is the same."""
    refusal, (build,) = f"cannot resume run {manifest.id}: it began on another", started.builds
    alike = started.machine.key == manifest.machine.key
    compared = vars(build) if alike or not on_cluster else ("torch", "commit")
    if differing := [name for name in compared if getattr(build, name) != getattr(manifest.build, name)]:
        versions = f"torch {manifest.build.torch} then, {build.torch} now"
        raise BenchError(f"{refusal} build ({versions}; they differ in {', '.join(differing)})")
    if not (alike or on_cluster):
        raise BenchError(
            f"{refusal} kind of machine ({manifest.machine.cpu}, {manifest.machine.cores} cores)"
        )
