"""The gate alone."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from bench.jobs.staging import Location, worker_for
from bench.records import Result, Settings
from bench.runner.schedule import Watcher, visit_all
from bench.runner.visit import visit
from bench.runner.worker import Isolation
from bench.stats.estimate import summarise
from bench.suite.loader import load_cases

_UNTIMED = Settings(rounds=1, visit_ms=0)


def check(
    *suites: Location,
    select: str | None = None,
    axes: Mapping[str, Any] | None = None,
    python: Location | None = None,
    isolation: Isolation | None = None,
    _watch: Watcher | None = None,
) -> list[Result]:
    """Gates each case of the suites. Nothing is timed or stored."""
    cases = load_cases(suites, select, axes)
    if not cases:
        return []
    with worker_for(cases, python, isolation) as worker:
        visits = visit_all(cases, {}, 1, partial(visit, worker, _UNTIMED), _watch)
        return [summarise(case, [made]) for case, made in zip(cases, visits, strict=True)]
