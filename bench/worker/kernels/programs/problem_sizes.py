"""How large a problem is, found before anything is allocated, and the sizes that make it small enough."""

import ast
import math
import traceback
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch.utils._pytree import tree_leaves

from bench.serialisation import Json
from bench.worker.gate.derived.operator_call import OperatorCall, Watcher

MIN_SIZE = 2  # an axis of size 1 may be squeezed or broadcast, and a small number may be no size at all

Size = tuple[str, int | None]  # a variable, and a place in it if it holds several numbers


class MemoryGuard(Watcher):
    """Before a tensor of a stated size is made, gives `require` the bytes of all and of the largest."""

    def __init__(self, require: Callable[[int, int], None]) -> None:
        super().__init__()
        self._require, self._total, self._largest = require, 0, 0

    def handle(self, call: OperatorCall) -> Any:
        if (
            isinstance(shape := call.named.get("size"), list | tuple)
            and "dtype" in call.named
            and not call.written
        ):
            size = math.prod(shape) * (call.kwargs.get("dtype") or torch.get_default_dtype()).itemsize
            self._total, self._largest = self._total + size, max(self._largest, size)
            self._require(self._total, self._largest)
        return call.run()


class _Shapes(Watcher):
    """Keeps every tensor on the meta device, where it has a shape and no memory."""

    def __init__(self) -> None:
        super().__init__()
        self.elements: list[int] = []

    def handle(self, call: OperatorCall) -> Any:
        if "device" in call.kwargs:
            call.kwargs["device"] = torch.device("meta")
        result = call.func(*call.args, **call.kwargs)
        self.elements += [
            tensor.numel() for tensor in tree_leaves(result) if isinstance(tensor, torch.Tensor)
        ]
        return result


class _Outcome(NamedTuple):
    elements: list[int]  # of each tensor that was made
    stop: object  # what it raised and where, as a model that reads its values does; None if it ran to the end

    def excess(self, limit: int) -> float:
        return sum(math.log(count / limit) for count in set(self.elements) if count > limit)


def stated_sizes(path: Path) -> Json:
    """The whole numbers, and lists of them, that a file assigns at its top level from no other name."""
    found: Json = {}
    for statement in ast.parse(path.read_bytes(), path).body:
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            if any(isinstance(node, ast.Name) for node in ast.walk(statement.value)):
                continue
            targets: list[Any] = (
                statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            )
            plain = ast.copy_location(ast.Assign(targets, statement.value), statement)
            try:
                exec(compile(ast.Module([plain], []), path, "exec"), {}, found)
            except Exception:  # it assigns to a part of something else
                continue
    return {name: value for name, value in found.items() if any(type(n) is int for n in _numbers(value))}


def shrunk(stated: Json, run: Callable[[Json], object], limit: int) -> tuple[Json, int]:
    """The sizes to change, and the elements of the largest tensor then. `run` calls the model.

    It halves the largest size that makes a tensor over the limit smaller, and leaves the model able to run.
    """

    def outcome_of(sizes: Json) -> _Outcome:
        shapes = _Shapes()
        try:
            with torch.device("meta"), shapes:
                run(sizes)
        except Exception as error:
            places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
            return _Outcome(shapes.elements, (type(error), places))
        return _Outcome(shapes.elements, None)

    sizes, outcome = stated, outcome_of(stated)
    while excess := outcome.excess(limit):
        for group in _groups(sizes):
            other = outcome_of(halved := _halved(sizes, group))
            if (
                other.stop == outcome.stop
                and other.elements
                and other.excess(limit) < excess
                and sum(other.elements) < sum(outcome.elements)
            ):
                sizes, outcome = halved, other
                break
        else:
            break
    return {name: value for name, value in sizes.items() if value != stated[name]}, max(
        outcome.elements, default=0
    )


def _numbers(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def _groups(sizes: Json) -> Iterator[Sequence[Size]]:
    """Those to halve together, with the largest first: each alone, and those that may have to stay equal.

    Last come pairs, of which one may have to divide the other.
    """
    values: dict[Size, int] = {
        (name, at if isinstance(value, list | tuple) else None): number
        for name, value in sizes.items()
        for at, number in enumerate(_numbers(value))
        if type(number) is int and number >= 2 * MIN_SIZE
    }
    order = sorted(values, key=lambda size: -values[size])
    for number in sorted(set(values.values()), reverse=True):
        equal = [size for size in order if values[size] == number]
        yield from ([size] for size in equal)
        yield from [equal] * (len(equal) > 1)
    yield from combinations(order, 2)


def _halved(sizes: Json, group: Sequence[Size]) -> Json:
    def of(name: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(n // 2 if (name, at) in group else n for at, n in enumerate(value))
        return value // 2 if (name, None) in group else value

    return {name: of(name, value) for name, value in sizes.items()}
