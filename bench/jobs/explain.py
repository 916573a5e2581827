"""Shows where each case's time goes, in one build or on the two sides of a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bench.jobs.argument_checks import check_budget, check_threshold
from bench.jobs.compare import differences_between
from bench.jobs.measuring import measure, measuring
from bench.jobs.pairing import across_text, pair_sides
from bench.plans.comparison import TimingPairs, comparison_plan
from bench.plans.profiling import FindingCauses, Profiling
from bench.plans.rounds import timing_plan
from bench.records import DEFAULT_THRESHOLD, Location, Result, Settings
from bench.runner.scheduler import Watcher
from bench.runner.sides import BuildChoice
from bench.runner.work import Work
from bench.runner.worker import Isolation
from bench.suite.load.loader import require_cases


@dataclass(frozen=True)
class Explanation:
    results: Sequence[Result]
    differences: Sequence[str] = ()  # between the sides, in sentences
    across: str | None = None


def explain(
    *suites: Location,
    python: Location | None = None,
    base: Location | None = None,
    head: Location | None = None,
    base_env: Mapping[str, str] | None = None,
    head_env: Mapping[str, str] | None = None,
    base_root: Location | None = None,
    head_root: Location | None = None,
    across: Sequence[str] | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    budget: float | None = None,
    select: str | None = None,
    axes: Mapping[str, Any] | None = None,
    isolation: Isolation | None = None,
    allow_unchecked: bool = False,
    _watch: Watcher | None = None,
) -> Explanation:
    """Gates, times and profiles each case, and stores nothing. A side that names no build gets `python`."""
    check_threshold(threshold)
    check_budget(budget)
    keys = across_text(across, has_base=bool(base or base_env or base_root))
    cases = require_cases(suites, select, axes)
    if not any((base, head, base_env, head_env, base_root, head_root, keys)):
        plan = timing_plan(cases, Settings(allow_unchecked=allow_unchecked), Profiling())
        return Explanation(measure(Work(plan, [BuildChoice(python, isolation=isolation)]), cases, _watch))
    builds = [
        BuildChoice(name or python, env or {}, isolation)
        for name, env in ((base, base_env), (head, head_env))
    ]
    builds, pairs, of_rivals = pair_sides(cases, builds, base_root, head_root, keys)
    phases = TimingPairs(threshold, budget), FindingCauses(profiles_all=True)
    plan = comparison_plan(pairs, *phases, allow_unchecked=allow_unchecked)
    with measuring(Work(plan, builds), _watch, data_of=cases) as measurement:
        results = measurement.results([pair.head for pair in pairs])
    return Explanation(results, of_rivals or differences_between(builds, measurement, pairs, results), keys)
