"""Makes failing parameters smaller for as long as they still fail."""

from collections.abc import Callable, Iterator
from typing import Any

from bench.catalog.op import REQUIRED, Op
from bench.records import Json
from bench.suite.awkward import parsed

Fails = Callable[[Json], bool]


def simplify(op: Op, params: Json, fails: Fails) -> Json:
    """Puts back to its default each parameter that the failure does not need."""
    return _descend(op, params, fails, _without_one)


def shrink(op: Op, params: Json, fails: Fails) -> Json:
    """To where no one step gives a smaller case that fails."""
    return _descend(op, params, fails, _steps)


def _descend(op: Op, params: Json, fails: Fails, steps: Callable[[Op, Json], Iterator[Json]]) -> Json:
    while True:
        candidates = (parsed(op, given) for given in steps(op, op.chosen(params)))
        if not (
            better := next((each for each in candidates if each and each != params and fails(each)), None)
        ):
            return params
        params = better


def _without_one(op: Op, given: Json) -> Iterator[Json]:
    for name in given:
        if op.params[name].default is not REQUIRED:
            yield {other: value for other, value in given.items() if other != name}


def _steps(op: Op, given: Json) -> Iterator[Json]:
    yield from _without_one(op, given)
    for name, value in given.items():
        for smaller in _smaller(value):
            yield {**given, name: smaller}
    # Channels and groups divide one another, so neither can always move alone.
    for factor in (2, 3) if "groups" in given else ():
        axis = -len(given["kernel_size"]) - 1
        shape = list(given["input"])
        shape[axis] //= factor
        counts = {name: given[name] // factor for name in ("groups", "out_channels")}
        yield {**given, **counts, "input": shape}


def _smaller(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from ({k: v for k, v in value.items() if k != name} for name in value if name != "shape")
        yield from ({**value, "shape": shape} for shape in _smaller(value["shape"]))
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from ([*value[:at], smaller, *value[at + 1 :]] for smaller in _smaller(item))
    elif type(value) is int:
        yield from (n for n in dict.fromkeys((0, 1, 2, value // 2, value - 2, value - 1)) if 0 <= n < value)
