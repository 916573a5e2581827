"""Gates the cases of suites, and times none."""

from collections.abc import Mapping
from typing import Any

from bench.errors import as_bench_errors
from bench.jobs.measuring import measure
from bench.plans.check import Checking
from bench.plans.rounds import rows_of
from bench.records import Location, Locations, Result
from bench.runner.scheduler import Plan, Watcher
from bench.runner.sides import BuildChoice
from bench.runner.work import Work
from bench.runner.worker import Isolation
from bench.suite.load.loader import load_cases


@as_bench_errors()
def check(
    *suites: Locations,
    select: str | None = None,
    axes: Mapping[str, Any] | None = None,
    python: Location | None = None,
    isolation: Isolation | None = None,
    thorough: bool = False,
    _watch: Watcher | None = None,
) -> list[Result]:
    """Gates each case of the suites. Nothing is timed or stored."""
    cases = load_cases(suites, select, axes)
    plan = Plan(rows_of(cases), [Checking(thorough=thorough)])
    return (
        list(measure(Work(plan, [BuildChoice(python, isolation=isolation)]), cases, _watch)) if cases else []
    )
