"""The inputs that a problem's `get_inputs` makes, under a seed for each draw."""

import pickle
import zlib
from collections.abc import Callable, Collection
from typing import Any

import torch

from bench.catalog.dtypes import TENSOR_DTYPES
from bench.catalog.ops.custom import operand_name
from bench.catalog.parsers import KeyPath
from bench.records import Case, CaseFailure
from bench.serialisation import Json
from bench.worker.inputs import random_values
from bench.worker.inputs.disk_cache import Cache, Entry, memory_of
from bench.worker.inputs.input_values import Draw, Tensors
from bench.worker.inputs.varied_values import like_own, made_uneven

DRAWS_KEPT = 3  # in the cache: the values that are timed, and those that the gate also tries


class ProblemInputs:
    def __init__(self, get_inputs: Callable[[int], Any], case: Case, cache: Cache, key: Any) -> None:
        """`get_inputs` is given the seed, and `key` names it. Only float32 tensors take the case's dtype."""
        self._get_inputs, self._dtype = get_inputs, getattr(torch, case.dtype)
        self._whole_domain = case.whole_domain
        self._cache, self._key = cache, [key, case.dtype, case.whole_domain]
        (args, self._checksums), first = self._drawn(0)
        self._first = dict(first)
        self.args = pickle.loads(
            bytes.fromhex(args)
        )  # as a suite would write them, with a spec for each tensor

    def draw(self, number: int = 0, renewed: Collection[str] = (), other: str | None = None) -> Draw:
        """As `Inputs.draw`."""
        (_, checksums), values = self._drawn(number) if number else ((None, self._checksums), self._first)
        new, checksums = {name: values[name] for name in renewed}, {name: checksums[name] for name in renewed}
        if other:
            new = {name: random_values.other_values(other, like, name) for name, like in new.items()}
            checksums = _checksums(new)
        return Draw({**self._first, **new}, self._checksums | checksums, number)

    def _drawn(self, number: int) -> Entry:
        """Where the seed changes the shapes, or changes nothing, new values are made from the first."""

        def make() -> Entry:
            args, values = self._made(number)
            checksums = _checksums(values)
            if number and (args != self.args or checksums == self._checksums):
                floating = made_uneven({name: t for name, t in self._first.items() if t.is_floating_point()})
                values = self._first | {
                    n: like_own(t, number, self._whole_domain) for n, t in floating.items()
                }
                checksums = _checksums(values)
            self._cache.reserve(DRAWS_KEPT * sum(tensor.nbytes for tensor in values.values()))
            return (pickle.dumps(args).hex(), checksums), values  # JSON would lose the tuples

        return self._cache.fetch(["problem's inputs", self._key, number], make)

    def _made(self, seed: int) -> tuple[list[Any], Tensors]:
        values: Tensors = {}

        def described(value: Any, path: KeyPath) -> Any:
            if isinstance(value, torch.Tensor):
                dtype = self._dtype if value.dtype == torch.float32 else value.dtype
                values[operand_name(path)] = value.detach().to_dense().to("cpu", dtype).contiguous()
                return _spec(value)
            if isinstance(value, dict) and not value.keys() & {"shape", "file"}:
                return {name: described(value[name], (*path, name)) for name in sorted(value)}
            if isinstance(value, list | tuple):
                items = [described(item, (*path, at)) for at, item in enumerate(value)]
                is_plain = not any(isinstance(item, dict | list) for item in items)
                return tuple(items) if isinstance(value, tuple) and is_plain else items
            if isinstance(value, bool | int | float | str | None | torch.dtype):
                return str(value) if isinstance(value, torch.dtype) else value
            raise CaseFailure("error", f"get_inputs gave a {type(value).__name__} as {operand_name(path)}")

        made = self._get_inputs(seed)
        if not isinstance(made, list | tuple):
            raise CaseFailure("error", f"get_inputs gave a {type(made).__name__}, and should give a list")
        return described(list(made), ("args",)), values


def _checksums(values: Tensors) -> Json:
    return {name: [zlib.crc32(memory_of(t)), str(t.dtype), list(t.shape)] for name, t in values.items()}


def _spec(tensor: torch.Tensor) -> Json:
    dtype, layout = (str(each).removeprefix("torch.") for each in (tensor.dtype, tensor.layout))
    if dtype not in TENSOR_DTYPES:
        raise CaseFailure("unsupported", f"get_inputs gave a {dtype} tensor, which a case cannot hold")
    spec: Json = {"shape": list(tensor.shape), "dtype": None if dtype == "float32" else dtype}
    if layout != "strided":
        return spec | {"layout": layout}
    return spec if tensor.is_contiguous() else spec | {"strides": list(tensor.stride())}
