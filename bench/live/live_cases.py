"""The cases that stand for a caller's callables and arguments, in tables and in the store."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from bench.catalog.ops.custom import CUSTOM
from bench.errors import BenchError
from bench.records import Case, Code, Tolerance
from bench.serialisation import Json, digest

SUITE = "time"  # as for `bench time`

Kernel = Callable[..., Any]


def named(kernels: object) -> dict[str, Kernel]:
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


def cases_of(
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


def _name(kernel: object) -> str:
    while isinstance(kernel, partial):
        kernel = kernel.func
    return str(getattr(kernel, "__name__", type(kernel).__name__)).strip("<>")
