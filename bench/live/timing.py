"""`bench.time`: gates, times and ranks callables on the caller's own tensors."""

import inspect
import io
import os
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from functools import partial
from importlib import resources
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from bench import wording
from bench.catalog.axes import parse_axis
from bench.catalog.ops.custom import CUSTOM
from bench.catalog.parsers import Invalid
from bench.catalog.tuning import MAX_CONFIGURATIONS, check_grid, configurations, panel_of
from bench.catalog.variations import skipped
from bench.commands.measuring.measurement import Measurement, store_finished
from bench.commands.options import check_rounds
from bench.errors import BenchError, as_bench_errors, reraising
from bench.live.local_worker import LocalWorker
from bench.plans.rounds import timing_plan
from bench.records import Build, Case, Code, Location, Run, Settings, Tolerance, config_text, setting_text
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
Values = dict[str, dict[str, tuple[Any, Any]]]  # to tune, by keyword and by text: as JSON, and as given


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
    tune: Mapping[str, Iterable[Any]] | None = None,
    dtype: object = None,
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
    `results` names a folder. `tune` has keyword arguments, each with the values to try, and `dtype` lists the
    dtypes to try the tensors in.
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
    with reraising(Invalid, BenchError):
        values = _values_to_tune(tune, kwargs)
        listed = dtype if isinstance(dtype, list | tuple) else [dtype or axes["dtype"]]
        dtypes = parse_axis("dtype", list(map(str, listed)))
    cases = [
        replace(case, mixed_dtypes=len(dtypes) > 1)
        for each in dtypes
        for case in _cases_of(by_name, params, axes | {"dtype": each}, threads, limits)
    ]
    cases = _tuned(cases, by_name, values, has_reference=reference is not None)
    if thorough:
        names = skipped(skip_variations)
        cases = [
            replace(case, thorough=True, skip_variations=names, whole_domain=whole_domain) for case in cases
        ]
    build = _describe_build()
    rivals = in_process.Rivals(
        [*by_name.values()], args, kwargs, reference, canonical, limits, whole_domain, threads, axes["dtype"]
    )

    def rival_of(case: Case) -> in_process.LiveRival:
        code = case.code
        # A vote asks for the first callable in the name of any case.
        index = (
            0
            if not case.rival_name or (code.panel and not code.reference)
            else [*by_name].index(case.rival_name)
        )
        own, its = (
            {k: values[k][setting_text(v)][1] for k, v in each.items()}
            for each in (code.kwargs, code.reference_kwargs or {})
        )
        return rivals.rival(index, case.dtype, own, its)

    with in_process.building_in(**library_cache(build)), rivals.running():
        worker = LocalWorker(rival_of, say)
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
    """One row, named after its baseline. A lambda has no lasting name, so the id has the rival's."""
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


def _values_to_tune(tune: object, kwargs: Mapping[str, Any]) -> Values:
    if not isinstance(tune := tune or {}, Mapping) or not all(isinstance(key, str) for key in tune):
        raise Invalid(f"tune maps keywords to lists, as in {{'block': [32, 64, 128]}}, and is not {tune!r}")
    rows = {}
    for key, given in tune.items():
        is_one = isinstance(given, str | Mapping) or not isinstance(given, Iterable)
        rows[key] = [given] if is_one else list(islice(given, MAX_CONFIGURATIONS + 1))
        if not rows[key] or key in kwargs:
            raise Invalid(f"tune: {key} " + ("is in kwargs too" if rows[key] else "has no value to try"))
        if in_process.has_tensors(rows[key]):
            raise Invalid(f"tune: {key} has a tensor, but every configuration must get the same inputs")
    check_grid({key: list(map(_described, row)) for key, row in rows.items()})
    return {key: {setting_text(_described(v)): (_described(v), v) for v in row} for key, row in rows.items()}


def _described(value: Any) -> Any:
    """As JSON."""
    if isinstance(value, list | tuple):
        return list(map(_described, value))
    if value is None or isinstance(value, bool | int | float | str):
        return value
    name = getattr(value, "__name__", "<")
    return str(value) if name.startswith("<") else name


def _tuned(
    cases: list[Case], kernels: Mapping[str, Kernel], values: Values, has_reference: bool
) -> list[Case]:
    """The first of several callables is the baseline, and is tuned only if it names the keywords."""
    if not values:
        return cases
    configs = configurations(
        {key: [described for described, _ in row.values()] for key, row in values.items()}
    )
    (first, kernel), tuned = next(iter(kernels.items())), []
    tunes_first = len(kernels) == 1 or values.keys() <= _parameters(kernel)
    panel = tuple(panel_of(configs)) if tunes_first and not has_reference else ()
    for case in cases:
        code = replace(
            case.code, panel=panel, reference=cases[0].code.call if panel and case.rival != first else None
        )
        if case.rival == first and not tunes_first:
            tuned.append(case)
            continue
        for config in configs:
            rival = f"{case.rival if len(kernels) > 1 else ''} {config_text(config)}".lstrip()
            own = replace(code, kwargs=config)
            tuned.append(replace(case, id=digest([case.id, config]), rival=rival, config=config, code=own))
    return tuned


def _parameters(kernel: Kernel) -> Set[str]:
    try:
        return inspect.signature(getattr(kernel, "forward", kernel)).parameters.keys()
    except (TypeError, ValueError):  # one that is written in C
        return set()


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
