"""Looks for faults by drawing edge-case parameters for the built-in ops."""

from collections.abc import Iterator, Mapping
from itertools import islice
from random import Random
from typing import Any

from bench.catalog.ops import OPS
from bench.catalog.support import FEATURES, unsupported_reason
from bench.commands.measuring.measurement import measure
from bench.errors import BenchError
from bench.plans.explore import Exploring, Fault
from bench.plans.gating import made_thorough
from bench.records import Case, Location, Result
from bench.runner.builds.sides import BuildChoice
from bench.runner.processes.worker import Isolation
from bench.runner.scheduler import Plan, Watcher
from bench.runner.work import Work
from bench.serialisation import digest, to_json
from bench.suite.derived_cases import revised
from bench.suite.edge_cases import draw_params
from bench.suite.load.loader import MAX_CASES, load_templates

MAX_REDRAWS = 200  # for parameters that the backend declares that it takes; past this, it takes none


def explore(
    *suites: Location,
    draws: int,
    seed: int = 0,
    select: str | None = None,
    axes: Mapping[str, Any] | None = None,
    python: Location | None = None,
    isolation: Isolation | None = None,
    thorough: bool = False,
    _watch: Watcher | None = None,
) -> tuple[list[Result], list[Fault]]:
    """Gates `draws` cases for each built-in op of the suites, on each of its backends and other axes."""
    templates = load_templates(suites, select, axes, lambda op: draw_params(OPS[op], Random(0)))
    distinct = {digest([t.op, t.axes, to_json(t.code), str(t.tolerance)]): t for t in reversed(templates)}
    if draws * len(distinct) > MAX_CASES:
        raise BenchError(
            f"{draws:,} draws for each of {len(distinct)} ops and backends pass the limit of {MAX_CASES:,}"
        )
    cases = [
        case for template in reversed(distinct.values()) for case in islice(_drawn(template, seed), draws)
    ]
    if not (cases := made_thorough(cases, thorough)):
        return [], []
    exploring = Exploring()
    work = Work(Plan([(case,) for case in cases], [exploring]), [BuildChoice(python, isolation=isolation)])
    return list(measure(work, cases, _watch)), exploring.faults


def _drawn(template: Case, seed: int) -> Iterator[Case]:
    op, source = OPS[template.op], Random(f"{seed} {template.op}")
    seen: set[str] = set()
    misses = 0
    while misses < MAX_REDRAWS:
        case = revised(template, draw_params(op, source))
        # Which features this build has is the worker's to say. Here they only steer the draws.
        refused = unsupported_reason(case, op.workload(case.params), FEATURES)
        misses = misses + 1 if refused or case.id in seen else 0
        if not misses:
            seen.add(case.id)
            yield case
    if not seen:
        yield case  # so that the reason is reported
