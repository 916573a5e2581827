"""`bench.time`: gates, times and ranks callables on the caller's own tensors."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from bench.catalog.variations import skipped
from bench.commands.measuring.measurement import Measurement, store_finished
from bench.commands.options import check_rounds
from bench.errors import BenchError, as_bench_errors
from bench.live.live_cases import Kernel, cases_of, named
from bench.live.printed_run import PrintedRun
from bench.plans.rounds import timing_plan
from bench.records import Build, Location, Run, Settings, Tolerance
from bench.report.text.output import say
from bench.runner.build_fingerprint import fingerprint, library_cache
from bench.runner.local_worker import LocalWorker
from bench.runner.machine import describe_machine
from bench.runner.scheduler import Plan, schedule
from bench.runner.work import Events, Started
from bench.serialisation import from_json
from bench.worker import in_process


def time(
    kernels: Kernel | Mapping[str, Kernel] | Sequence[Kernel],
    /,
    *args: Any,
    kwargs: Mapping[str, Any] | None = None,
    reference: Kernel | None = None,
    canonical: Callable[[Any], Any] | None = None,
    tolerance: Mapping[str, float] | None = None,
    whole_domain: bool = False,
    threads: int = 1,
    rounds: int | None = None,
    visit_ms: float = Settings.visit_ms,
    allow_unchecked: bool = False,
    thorough: bool = False,
    skip_variations: Sequence[str] = (),
    results: Location | None = None,
    label: str | None = None,
) -> Run:
    """Checks each `kernel(*args, **kwargs)`, times those that are right in turns, and ranks them.

    The first is the baseline, and in float64 it is the reference unless one is given. The calls run in this
    process, on copies of the tensors, so a crash or a hang is the caller's. The run is stored only if
    `results` names a folder.
    """
    by_name, kwargs = named(kernels), dict(kwargs or {})
    for name, function in (("reference", reference), ("canonical", canonical)):
        if function is not None and not callable(function):
            raise BenchError(f"{name} must be a function, not a {type(function).__name__}")
    if type(threads) is not int or threads < 1:
        raise BenchError(f"threads must be a whole number of at least 1, not {threads!r}")
    if label is not None and results is None:
        raise BenchError("label names a stored run, so it needs results")
    check_rounds(rounds, visit_ms)
    settings = Settings.for_rounds(rounds, visit_ms, allow_unchecked)
    limits = None if tolerance is None else _parsed(tolerance)
    params, axes = in_process.describe(args, kwargs)
    cases = cases_of(by_name, params, axes, threads, limits)
    if thorough:
        names = skipped(skip_variations)
        cases = [
            replace(case, thorough=True, skip_variations=names, whole_domain=whole_domain) for case in cases
        ]
    build = _describe_build()
    with (
        in_process.building_in(**library_cache(build)),
        in_process.rivals(
            [*by_name.values()], args, kwargs, reference, canonical, limits, whole_domain, threads
        ) as made,
    ):
        worker = LocalWorker({case.id: rival for case, rival in zip(cases, made, strict=True)}, say)
        measurement = Measurement(_events(timing_plan(cases, settings), worker, build))
        run = PrintedRun(measurement.new_manifest(settings=settings, label=label), measurement.results(cases))
    if results is not None:
        with as_bench_errors():
            store_finished(run, results)
    return run


def _parsed(limits: Mapping[str, float]) -> Tolerance:
    from bench.suite.load.suite_keys import parse_tolerance  # pydantic is slow to import

    try:
        return parse_tolerance(limits)
    except (TypeError, ValueError):
        raise BenchError(
            f"tolerance takes atol, rtol, sqnr_db or cosine, as in {{'atol': 1e-3}}, not {limits!r}"
        ) from None


def _describe_build() -> Build:
    build = in_process.describe_build()
    build["fingerprint"] = fingerprint(os.getpid(), Path(build["root"]))
    return from_json(Build, build)


def _events(plan: Plan, worker: LocalWorker, build: Build) -> Events:
    yield Started(describe_machine(), (build,))
    yield from schedule(plan, plan.job_on(SimpleNamespace(workers=[worker])))
