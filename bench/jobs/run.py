"""Gate, time and store."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from typing import Any

from bench import __version__
from bench.errors import BenchError, NothingToMeasure
from bench.jobs import provenance
from bench.jobs.staging import Location, worker_for
from bench.records import Build, Case, Manifest, Run, Settings
from bench.runner.machine import describe_machine
from bench.runner.schedule import Watcher, visit_all
from bench.runner.visit import visit
from bench.runner.worker import Isolation, Worker
from bench.stats.estimate import summarise
from bench.store import writer
from bench.store.reader import StoredRun, open_store
from bench.suite.files import code_digest
from bench.suite.loader import load_cases


def run(
    *suites: Location,
    results: Location = "results",
    select: str | None = None,
    axes: Mapping[str, Any] | None = None,
    python: Location | None = None,
    isolation: Isolation | None = None,
    label: str | None = None,
    series: str = "default",
    commit: str | None = None,
    commit_date: str | None = None,
    rounds: int = Settings.rounds,
    visit_ms: float = Settings.visit_ms,
    allow_unchecked: bool = False,
    resume: bool = False,
    _watch: Watcher | None = None,
) -> Run:
    """Gates and times each case of the suites, and stores the run.

    With `resume`, finishes the last unfinished run instead, with the cases and settings that it began with.
    """
    if resume:
        stored = _last_unfinished(Path(results))
        cases = stored.cases()
        _check_unchanged(stored, cases, load_cases(suites, select, axes) if suites else None)
        with worker_for(cases, python, isolation) as worker:
            _check_same_setting(stored.manifest, worker.build)
            return _complete(stored, cases, worker, _watch)

    if rounds < 1 or not 0 < visit_ms < math.inf:
        raise BenchError("a run needs at least one round, and a visit of more than 0 ms")
    if not (cases := load_cases(suites, select, axes)):
        raise NothingToMeasure("no case is selected")
    date = provenance.commit_date(commit, commit_date)
    with worker_for(cases, python, isolation) as worker:
        now = datetime.now(timezone.utc)
        manifest = Manifest(
            id=writer.new_run_id(now),
            time=now.isoformat(timespec="microseconds"),
            build=worker.build,
            machine=describe_machine(),
            settings=Settings(rounds, visit_ms, allow_unchecked),
            label=label,
            series=series,
            commit=commit,
            commit_date=date,
            bench=__version__,
        )
        return _complete(writer.create(Path(results), manifest, cases), cases, worker, _watch)


def _complete(stored: StoredRun, cases: Sequence[Case], worker: Worker, watch: Watcher | None) -> Run:
    settings = stored.manifest.settings
    with writer.journal_of(stored) as journal:
        visits = stored.visits()
        for made in visit_all(cases, visits, settings.rounds, partial(visit, worker, settings), watch):
            journal.append(made)
        results = tuple(summarise(case, visits.pop(case.id)) for case in cases)
        journal.seal(results)
    return Run(stored.manifest, results)


def _last_unfinished(results: Path) -> StoredRun:
    unfinished = [stored for stored in open_store(results).runs if not stored.finished]
    if not unfinished:
        raise BenchError(f"there is no unfinished run in {results} to resume")
    return unfinished[-1]


def _check_unchanged(stored: StoredRun, cases: Sequence[Case], named: Sequence[Case] | None) -> None:
    """Times of two versions of a kernel must not be joined. Data files are checked when they are staged."""
    refusal = f"cannot resume run {stored.manifest.id}"
    if named is not None and not {case.id for case in cases} <= {case.id for case in named}:
        raise BenchError(
            f"{refusal}: it has cases that these suites do not; leave them out to finish it as it began"
        )
    code = {
        (Path(case.code.root, Path(name).expanduser()), digest)
        for case in cases
        for name, digest in case.code.files.items()
    }
    for path, digest in code:
        if not path.is_file() or code_digest(path) != digest:
            raise BenchError(f"{refusal}: {path} has changed since it began")


def _check_same_setting(manifest: Manifest, build: Build) -> None:
    refusal = f"cannot resume run {manifest.id}: it began on another"
    if differing := [name for name, value in vars(build).items() if value != getattr(manifest.build, name)]:
        versions = f"torch {manifest.build.torch} then, {build.torch} now"
        raise BenchError(f"{refusal} build ({versions}; they differ in {', '.join(differing)})")
    if describe_machine().key != manifest.machine.key:
        raise BenchError(
            f"{refusal} kind of machine ({manifest.machine.cpu}, {manifest.machine.cores} cores)"
        )
