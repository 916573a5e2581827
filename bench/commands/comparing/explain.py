"""`bench explain`: shows where each case's time goes, in one build or on two sides."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from bench.commands import options
from bench.commands.comparing import refs
from bench.commands.comparing.compare import differences_between
from bench.commands.comparing.pairing import across_text, pair_sides
from bench.commands.measuring.measurement import measure, measuring
from bench.commands.terminal import exit_status
from bench.commands.terminal.progress import watching
from bench.errors import NothingToMeasure
from bench.plans.comparison import TimingPairs, comparison_plan
from bench.plans.profiling import FindingCauses, Profiling
from bench.plans.rounds import timing_plan
from bench.records import DEFAULT_THRESHOLD, Result, Settings
from bench.report.text import comparison_table, json_documents, output
from bench.runner.builds.sides import BuildChoice
from bench.runner.scheduler import Watcher
from bench.runner.work import Work
from bench.suite.load.loader import require_cases


@dataclass(frozen=True)
class Explanation:
    results: Sequence[Result]
    differences: Sequence[str] = ()  # between the sides, in sentences
    across: str | None = None


def explain(
    *suites: options.Suites,
    python: options.Python = None,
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
    select: options.Select = None,
    axes: options.Axes = None,
    isolation: options.Isolation = None,
    allow_unchecked: options.AllowUnchecked = False,
    _watch: Watcher | None = None,
) -> Explanation:
    """Gates, times and profiles each case, and stores nothing. A side that names no build gets `python`."""
    options.check_threshold(threshold)
    options.check_budget(budget)
    keys = across_text(across, has_base=bool(base or base_env or base_root or base_ref))
    refs.check_options(base_ref, build, base_root=base_root, head_root=head_root)
    cases = require_cases(suites, select, axes)
    if not any((base, head, base_env, head_env, base_root, head_root, base_ref, keys)):
        plan = timing_plan(cases, Settings(allow_unchecked=allow_unchecked), Profiling())
        return Explanation(measure(Work(plan, [BuildChoice(python, isolation=isolation)]), cases, _watch))
    builds = [
        BuildChoice(name or python, env or {}, isolation)
        for name, env in ((base, base_env), (head, head_env))
    ]
    with ExitStack() as stack:
        if base_ref:
            paired = stack.enter_context(refs.against_ref(suites, axes, cases, builds, base_ref, build))
        else:
            paired = pair_sides(cases, builds, base_root, head_root, keys)
        phases = TimingPairs(threshold, budget), FindingCauses(profiles_all=True)
        plan = comparison_plan(paired.pairs, *phases, allow_unchecked=allow_unchecked, listed=paired.listed)
        measurement = stack.enter_context(measuring(Work(plan, paired.builds), _watch, data_of=cases))
        results = measurement.results([pair.head for pair in paired.pairs])
    return Explanation(results, differences_between(paired, measurement, results), keys)


def command(job: Annotated[partial[Explanation], explain], as_json: options.AsJson = False) -> int:
    try:
        with watching() as watch:
            found = job(_watch=watch)
    except NothingToMeasure:
        found = Explanation([])
    if as_json:
        output.print_json(json_documents.profiles_json(found.results, found.differences))
    else:
        comparison_table.print_profiles(found.results, found.differences, found.across)
    return exit_status.Policy.parse().exit_status(found.results)
