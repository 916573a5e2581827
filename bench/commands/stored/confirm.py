"""`bench confirm`: measures a night's doubtful cases again, in turns with the last good build."""

from functools import partial
from pathlib import Path
from typing import Annotated

from bench.commands import options
from bench.commands.comparing.compare import compare
from bench.commands.measuring.invocation import arguments_of
from bench.commands.options import Option
from bench.commands.stored.regressions import refuse_incomplete, regressions
from bench.commands.terminal import exit_status, stored_runs
from bench.commands.terminal.progress import watching
from bench.errors import BenchError
from bench.history.doubtful_cases import doubtful_cases
from bench.records import DEFAULT_THRESHOLD, Manifest, Run
from bench.report.text import json_documents, output
from bench.runner.scheduler import Watcher
from bench.store.reader import open_store


def confirm(
    base: Annotated[
        str | None, Option("The last good build: an interpreter, its folder or a snapshot.", "BUILD")
    ] = None,
    base_root: Annotated[Path | None, Option("The last good copy of the suite's folder.", "DIR")] = None,
    base_ref: Annotated[str | None, Option("The last good commit, branch or tag.", "REF")] = None,
    build: options.BuildCommand = None,
    series: Annotated[str | None, Option("The history to read. By default the latest run's.", "NAME")] = None,
    threshold: options.Threshold = DEFAULT_THRESHOLD,
    budget: options.Budget = None,
    accepted: options.Accepted = None,
    results: options.Results = "results",
    _watch: Watcher | None = None,
) -> Run | None:
    """Stores a comparison that history reads as part of the latest run. None if nothing is in doubt."""
    options.check_budget(budget)
    if not (base or base_root or base_ref):
        raise BenchError(
            "name the last good build with --base, or its kernels with --base-ref or --base-root"
        )
    series = series or open_store(Path(results)).find().manifest.series
    history = regressions(results, series=series, threshold=threshold, accepted=accepted)
    refuse_incomplete(run for run in history.incomplete if not run.confirms)
    timed = [run for run in history.runs if run.manifest.kind == "run"]
    if not timed:
        raise BenchError(f"series {series} has no finished run of `bench run` to confirm")
    night = max(timed, key=lambda run: run.manifest.time)
    if not (ids := doubtful_cases(history, night)):
        return None
    manifest = night.manifest
    if not manifest.invocation:
        raise BenchError(f"run {manifest.id} does not say which suites it ran; use `bench compare` instead")
    suites, given = arguments_of(manifest.invocation)
    return compare(
        *suites,
        base=base or given["python"],
        head=given["python"],
        base_root=base_root,
        base_ref=base_ref,
        build=build,
        threshold=threshold,
        budget=budget,
        results=results,
        select=" or ".join(ids),
        axes=given["axes"],
        isolation=given["isolation"],
        allow_unchecked=manifest.settings.allow_unchecked,
        series=series,
        commit=manifest.commit,
        commit_date=manifest.commit_date,
        _watch=_watch,
        _announce=_announce,
        _confirms=manifest.id,
    )


def _announce(manifest: Manifest) -> None:
    if manifest.details["identical"]:
        output.say("The sides do not differ, so this counts only if the commit is the same as before.")


def command(job: Annotated[partial[Run | None], confirm], as_json: options.AsJson = False) -> int:
    policy = exit_status.Policy.parse(["inconclusive"])
    empty = json_documents.empty_json(job.keywords["threshold"], None) if as_json else None
    with stored_runs.early_exits(policy, empty), watching() as watch:
        done = job(_watch=watch)
    if done:
        stored_runs.print_stored(done, as_json)
        return stored_runs.finish(done, policy)
    output.say("No time looks slower in the latest run. `bench regressions` judges failures and counts.")
    if empty:
        output.print_json(empty)
    return exit_status.SUCCESS
