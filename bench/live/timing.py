"""`bench.time`: gates, times and ranks callables on the caller's own tensors."""

import io
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import resources
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from bench import wording
from bench.catalog.ops.custom import CUSTOM
from bench.catalog.variations import skipped
from bench.commands.measuring.measurement import Measurement, store_finished
from bench.commands.options import check_rounds
from bench.errors import BenchError, as_bench_errors
from bench.live.local_worker import LocalWorker
from bench.plans.rounds import timing_plan
from bench.records import Build, Case, Code, Location, Run, Settings, Tolerance
from bench.report.text.output import plain_console, say
from bench.report.text.run_table import print_results
from bench.report.views import results
from bench.report.views.run import RunView
from bench.runner.builds.build_fingerprint import fingerprint, library_cache
from bench.runner.hardware.machine import describe_machine
from bench.runner.scheduler import Plan, schedule
from bench.runner.work import Events, Started
from bench.serialisation import Json, digest, from_json
from bench.worker import in_process

SUITE = "time"  # as for `bench time`

Kernel = Callable[..., Any]


class PrintedRun(Run):
    """It shows itself as the command's table in a terminal, and as HTML in a notebook."""

    def __repr__(self) -> str:
        text = io.StringIO()
        print_results(self.results, plain_console(text), thorough="thorough=True")
        return text.getvalue().rstrip()

    def _repr_html_(self) -> str:
        import jinja2

        source = (resources.files("bench.live") / "run.html").read_text("utf-8")
        template = jinja2.Template(
            source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
        )
        return str(template.render(view=RunView(self.results), text=results, counted=wording.count))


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
    by_name, kwargs = _named(kernels), dict(kwargs or {})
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
    cases = _cases_of(by_name, params, axes, threads, limits)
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


def _named(kernels: object) -> dict[str, Kernel]:
    """A callable that is given no name has its own."""
    by_name: dict[str, Any] = {}
    if isinstance(kernels, Mapping):
        pairs = [(str(name), kernel) for name, kernel in kernels.items()]
    else:
        pairs = [
            (_name(each), each) for each in (kernels if isinstance(kernels, list | tuple) else [kernels])
        ]
    for name, kernel in pairs:
        if not callable(kernel):
            advice = "pass the function and its arguments apart, as in bench.time(f, x)"
            raise BenchError(f"cannot time a {type(kernel).__name__}, which is not callable; {advice}")
        while name in by_name:
            name += "'"
        by_name[name] = kernel
    if not by_name:
        raise BenchError("there is no callable to time")
    return by_name


def _cases_of(
    kernels: Mapping[str, Kernel], params: Json, axes: Json, threads: int, tolerance: Tolerance | None
) -> list[Case]:
    """One row, _named after its baseline. A lambda has no lasting name, so the id has the rival's."""
    name, label = _name(first := next(iter(kernels.values()))), CUSTOM.label(params)
    name = next(iter(kernels)) if name == "lambda" or not hasattr(first, "__name__") else name
    shared = {"params": params, "label": label, "threads": threads, "tolerance": tolerance, **axes}
    return [
        Case(
            digest([SUITE, name, params, axes, threads, rival]),
            *(SUITE, name, CUSTOM.name),
            code=Code(call=f"{getattr(kernel, '__module__', None) or 'torch'}.{_name(kernel)}"),
            rival=rival,
            **shared,
        )
        for rival, kernel in kernels.items()
    ]


def _name(kernel: object) -> str:
    while isinstance(kernel, partial):
        kernel = kernel.func
    return str(getattr(kernel, "__name__", type(kernel).__name__)).strip("<>")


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
