"""`bench compare`: times two builds, two copies of a kernel, or rival kernels in turns."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from bench.commands import options
from bench.commands.comparing import refs, side_differences
from bench.commands.comparing.pairing import Pairing, across_text, pair_sides
from bench.commands.comparing.side_differences import base_contents, with_outside_files
from bench.commands.measuring.invocation import commit_and_date, invocation_of
from bench.commands.measuring.load_failures import storing_load_failure
from bench.commands.measuring.measurement import Measurement, measuring
from bench.commands.terminal import exit_status, stored_runs
from bench.commands.terminal.progress import watching
from bench.environment import hide
from bench.errors import as_bench_errors
from bench.history.timeline import CONFIRMS
from bench.plans.comparison import TimingPairs, comparison_plan
from bench.plans.counting import Counting
from bench.plans.gating import made_thorough
from bench.plans.profiling import FindingCauses
from bench.records import DEFAULT_THRESHOLD, Manifest, Result, Run, Settings
from bench.report.text import json_documents, output
from bench.report.views.comparison import IDENTICAL
from bench.runner.builds.sides import BuildChoice
from bench.runner.scheduler import Watcher
from bench.runner.shards import take_shard
from bench.runner.work import Work
from bench.serialisation import Json, to_json
from bench.stats.geometric_means import groups_of
from bench.store import writer
from bench.suite.load.loader import require_cases


@as_bench_errors()
def compare(
    *suites: options.Suites,
    base: options.Build = None,
    head: options.Build = None,
    base_env: options.Variables = None,
    head_env: options.Variables = None,
    base_root: options.Root = None,
    head_root: options.Root = None,
    base_ref: options.BaseRef = None,
    build: options.BuildCommand = None,
    across: options.Across = None,
    threshold: options.Threshold = DEFAULT_THRESHOLD,
    budget: options.Budget = None,
    results: options.Results = "results",
    select: options.Select = None,
    axes: options.Axes = None,
    isolation: options.Isolation = None,
    allow_unchecked: options.AllowUnchecked = False,
    thorough: options.Thorough = False,
    label: options.Label = None,
    series: options.Series = "default",
    commit: options.Commit = None,
    commit_date: options.CommitDate = None,
    shard: options.Shard = None,
    group: options.Group = None,
    cluster: options.Cluster = None,
    count: options.Count = False,
    count_only: options.CountOnly = False,
    _watch: Watcher | None = None,
    _announce: Callable[[Manifest], None] | None = None,
    _confirms: str | None = None,
) -> Run:
    """Gates each case on both sides, times them in turns, and stores the comparison.

    Each result is the head's, and its `verdict` says how it compares. `threshold` is in percent, and
    `budget` in seconds.
    """
    options.check_threshold(threshold)
    options.check_budget(budget)
    across = across_text(across, has_base=bool(base or base_env or base_root or base_ref))
    refs.check_options(base_ref, build, base_root=base_root, head_root=head_root, cluster=cluster)
    with storing_load_failure("compare", suites, select, axes, results, series, commit, commit_date, shard):
        cases = made_thorough(require_cases(suites, select, axes), thorough)
    commit, date = commit_and_date(commit, commit_date)
    builds = [BuildChoice(base, base_env or {}, isolation), BuildChoice(head, head_env or {}, isolation)]

    def details(measurement: Measurement, found: Sequence[Result] = ()) -> Json:
        differences, finished = differences_between(paired, measurement, found), measurement.finished
        return {
            **({CONFIRMS: _confirms} if _confirms else {}),
            "threshold": threshold,
            "across": across,
            "base_commit": paired.base_commit,
            "base_contents": paired.base_commit or with_outside_files(contents, found),
            "identical": not differences,
            "differences": differences,
            "groups": groups_of(found),
            "budget": timing and (finished.budget_s or budget),
            "seeds": {"seed": work.seed, "interpreters": [to_json(seeds) for seeds in finished.seeds]},
        }

    with ExitStack() as stack:
        if base_ref:
            paired = stack.enter_context(refs.against_ref(suites, axes, cases, builds, base_ref, build))
        else:
            paired = pair_sides(cases, builds, base_root, head_root, across)
        contents = paired.base_commit or base_contents(paired.pairs)
        part, own = take_shard([pair.head for pair in paired.pairs], shard, group)
        kept = {case.id for case in own}
        paired = replace(paired, pairs=[pair for pair in paired.pairs if pair.head.id in kept])

        timing = None if count_only else TimingPairs(threshold, budget)
        phases = FindingCauses(), *[Counting(threshold if count_only else None)] * (count or count_only)
        plan = comparison_plan(
            paired.pairs, timing, *phases, allow_unchecked=allow_unchecked, listed=paired.listed
        )
        work = Work(plan, paired.builds)
        sides: Json = {"base": base, "base_env": base_env, "base_root": base_root}
        sides |= {"head": head, "head_env": head_env, "head_root": head_root}
        # A branch's name will mean another commit tomorrow.
        sides |= {"base_ref": paired.base_commit, "build": build and hide(build)}
        measurement = stack.enter_context(measuring(work, _watch, cluster, data_of=cases))
        manifest = measurement.new_manifest(
            kind="compare",
            invocation=invocation_of(suites, axes, **sides, across=across, isolation=isolation),
            details=details(measurement),
            settings=Settings(allow_unchecked=allow_unchecked, count=count or count_only),
            label=label,
            series=series,
            commit=commit,
            commit_date=date,
            shard=part,
        )
        if _announce:
            _announce(manifest)
        with writer.journal_of(writer.create(Path(results), manifest, own)) as journal:
            found = measurement.results(own, journal.append)
            manifest = replace(manifest, details=details(measurement, found))
            journal.complete_details(manifest.details)
            journal.seal(found)
    return Run(manifest, found)


def command(
    job: Annotated[partial[Run], compare],
    policy: exit_status.PolicyOptions,
    markdown: options.Markdown = None,
    as_json: options.AsJson = False,
) -> int:
    def announce(manifest: Manifest) -> None:
        if manifest.details["identical"]:
            output.say(f"{IDENTICAL} Name a build with --base or --head, or a branch with --base-ref.")

    empty = json_documents.empty_json(job.keywords["threshold"], ",".join(job.keywords["across"]) or None)
    with stored_runs.early_exits(policy, empty if as_json else None), watching() as watch:
        done = job(_watch=watch, _announce=announce)
    stored_runs.print_stored(done, as_json)
    stored_runs.write_markdown(done, markdown)
    return stored_runs.finish(done, policy)


def differences_between(paired: Pairing, measurement: Measurement, results: Sequence[Result]) -> list[str]:
    """What differs between the sides, in sentences."""
    if paired.sentences and not paired.base_commit:  # rivals have one build
        return list(paired.sentences)
    choices, builds = paired.builds, measurement.started.builds
    # A variable that only one side is given may still reach the other, from this process.
    inherited = {name: os.environ[name] for side in choices for name in side.env if name in os.environ}
    variables = [{**inherited, **side.env, **build.env} for side, build in zip(choices, builds, strict=True)]
    return [
        *paired.sentences,
        *side_differences.between_builds(*builds),
        *side_differences.between_variables(*variables),
        *side_differences.between_kernels(paired, results),
        *side_differences.between_extensions(
            {name for result in results if result.verdict for name in result.verdict.base_extensions},
            {name for result in results for name in result.evidence.extensions},
        ),
    ]
