"""Keeps a night in the history even if its suite does not load, so that its cases do not just vanish."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from bench import __version__, wording
from bench.commands.measuring.invocation import commit_and_date, invocation_of
from bench.errors import BenchError, NothingToMeasure
from bench.history.timeline import CONFIRMS, DEFAULT_SERIES
from bench.records import Evidence, Location, Locations, Result, Run, Verdict
from bench.runner.shards import parse_shard
from bench.serialisation import Json
from bench.store import writer
from bench.store.reader import StoredRun, open_store
from bench.suite.selection import parse_selection


@contextmanager
def storing_load_failure(
    kind: str,
    suites: Iterable[Locations],
    select: str | None,
    axes: Mapping[str, Any] | None,
    results: Location,
    series: str,
    commit: str | None,
    commit_date: str | None,
    shard: str | None,
) -> Iterator[None]:
    """If loading fails, stores an `error` for each case of the series' last run of the same suites.

    Only a run with a series or a commit is meant for the history. Any other stores nothing on bad input.
    """
    try:
        yield
    except NothingToMeasure:
        raise
    except BenchError as error:
        stored = 0
        with suppress(BenchError):  # a fault in another argument, which the next attempt will report
            if series != DEFAULT_SERIES or commit:
                named = invocation_of(suites, axes).suites
                if last := _last_run(Path(results), kind, series, named, shard):
                    failed = _failed_again(last.read(), select, str(error), commit, commit_date)
                    writer.add_finished(Path(results), [failed])
                    stored = len(failed.results)
        if not stored:
            raise
        cases = wording.count(stored, "case")
        raise BenchError(f"{error}\nStored as an error of {cases} in series {series}.") from error


def _last_run(
    results: Path, kind: str, series: str, suites: tuple[str, ...], shard: str | None
) -> StoredRun | None:
    wanted = parse_shard(shard) if shard else None
    for run in reversed([part for whole in open_store(results).runs for part in whole.parts]):
        each = run.manifest
        alike = (each.kind, each.series, each.shard and (each.shard.index, each.shard.count))
        same = alike == (kind, series, wanted) and each.invocation and each.invocation.suites == suites
        if same and run.finished and CONFIRMS not in each.details:
            return run
    return None


def _failed_again(last: Run, select: str | None, cause: str, commit: str | None, date: str | None) -> Run:
    """No worker was started, so the builds and the machine are those of the last run."""
    selected = {case.id for case in parse_selection(select or "").among([r.case for r in last.results])}
    if not selected:
        raise BenchError("no case of the last run is selected")
    now, reason = datetime.now(timezone.utc), f"the suite did not load: {cause}"
    commit, date = commit_and_date(commit, date)
    details: Json = {name: [] if name == "groups" else value for name, value in last.manifest.details.items()}
    manifest = replace(
        last.manifest,
        id=writer.new_run_id(now),
        time=now.isoformat(timespec="microseconds"),
        label=None,
        commit=commit,
        commit_date=date,
        bench=__version__,
        details=details,
        shard=last.manifest.shard and replace(last.manifest.shard, group=None),
    )
    failed = [
        Result(
            replace(each.case, expect=None),
            "error",
            reason,
            Evidence(device=each.evidence.device, machine=each.evidence.machine),
            verdict=each.verdict
            and Verdict("skipped", explanation=reason, base_extensions=each.verdict.base_extensions),
        )
        for each in last.results
        if each.case.id in selected
    ]
    return Run(manifest, tuple(failed))
