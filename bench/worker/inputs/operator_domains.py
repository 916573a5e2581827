"""Valid inputs for a call of one of torch's operators, from its schema and the shapes alone."""

import math
import re
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from bench import wording
from bench.catalog.ops.custom import is_internal, map_specs, operand_name
from bench.catalog.tensor_specs import TensorSpec
from bench.records import Case, CaseFailure
from bench.serialisation import Json
from bench.worker.inputs import random_values
from bench.worker.inputs.disk_cache import Cache
from bench.worker.inputs.operator_arguments import by_name, items_of, operator_called, with_constants
from bench.worker.inputs.saved_tensors import ForwardOperator
from bench.worker.placement.layouts import with_strides
from bench.worker.process.error_messages import describe, is_out_of_memory

Tensors = dict[str, Tensor]

# By `operator.argument`: what moves any values into the argument's range, and leaves those in it as they are.
_RANGES: dict[str, Callable[[Tensor], Tensor]] = {
    r".*\.(running_var|var|(max_)?exp_avg_sqs|state_sums)": torch.abs,
    r"(r?sqrt|log|log2|log10|log1p)\.self|(nll_loss|cross_entropy).*\.weight": torch.abs,
    r".*\.state_steps": lambda values: values.abs().ceil().clamp(min=1),
    r"binary_cross_entropy(_backward)?\.(self|target)": lambda values: values.abs().frac(),
    r"(acos|asin|atanh|erfinv)\.self": torch.frac,
    r"(div|floor_divide|remainder|fmod)\.other": lambda values: values.masked_fill(values == 0, 1),
}
# Of two writes to one place, either may come last.
_OVERWRITING = re.compile(r"scatter|index_copy|put|(_unsafe_)?index_put|_index_put_impl|max_unpool\dd")


class Domain:
    """The values that a call of `torch.ops.aten.NAME` is defined on. Any other call has no such limits.

    It decides only for the tensors whose spec says nothing of their values.
    """

    def __init__(
        self, call: str = "", params: Json | None = None, device: str = "cpu", cache: Cache | None = None
    ) -> None:
        self._params, self._device, self._cache, self.key = (
            params or {},
            device,
            cache,
            [call, params, device],
        )
        self._op, self.is_internal = operator_called(call, self._params), is_internal(call)
        self._specs: dict[str, TensorSpec] = {}
        self._places: dict[str, tuple[str, int]] = {}  # by operand: its argument, and its place in a list
        self._name = (
            self._op.overloadpacket.__name__.removeprefix("_foreach_").rstrip("_") if self._op else ""
        )
        self._forward: Any = self._op and ForwardOperator.of(self._op, by_name(self._op, self._params))
        marked = map_specs(self._params, lambda spec, path: {operand_name(path): TensorSpec.of(spec)})
        for argument, value in by_name(self._op, marked).items() if self._op else ():
            for position, item in enumerate(items_of(value)):
                for operand, spec in item.items() if isinstance(item, dict) else ():
                    if _is_open(spec):
                        self._specs[operand], self._places[operand] = spec, (argument, position)
        saved = self._forward.saved if self._forward else ()
        self.saved = [operand for operand, (argument, _) in self._places.items() if argument in saved]

    @staticmethod
    def of(case: Case, device: str, cache: Cache) -> "Domain":
        """A case that should raise is meant to be outside it, and `setup` may make other arguments."""
        if case.op != "custom" or case.raises or (case.code.setup and not case.code.reference):
            return Domain()
        return Domain(str(case.code.judge), case.params, device, cache)

    def dependent(self, values: Tensors) -> list[str]:
        """The operands that must not be varied, since the operator would not notice that they are invalid."""
        trusts = self.is_internal or re.search("_bag|ctc", self._name) or _OVERWRITING.fullmatch(self._name)
        return [*self.saved, *(self.indices(values, dict.fromkeys(values)) if trusts else ())]

    def indices(self, values: Tensors, seeds: Json) -> Tensors:
        """New values for the operands that point into others. They depend on shapes and seeds alone."""
        integral = [n for n in self._places if not values[n].is_floating_point() and n not in self.saved]
        given = self._arguments(values) if integral else {}
        found = {n: self._indices(n, values[n], given, seeds[n]) for n in integral if values[n].numel()}
        return {name: self._held(name, each) for name, each in found.items() if each is not None}

    def in_range(self, values: Tensors) -> Tensors:
        """With no negative variance, and the like."""
        moved = dict(values)
        for operand, (argument, _) in self._places.items():
            name = f"{self._name}.{argument}"
            if name == "pow.self" and _is_fraction(by_name(self._op, self._params).get("exponent")):
                name = "sqrt.self"
            for pattern, move in _RANGES.items():
                if re.fullmatch(pattern, name) and values[operand].dtype != torch.bool:
                    moved[operand] = move(values[operand])
        return moved

    def with_saved(self, values: Tensors, key: Json | None) -> Tensors:
        """With a `key` that names the values, every build gets the saved tensors that the first one made."""
        if not self.saved:
            return values
        cache = self._cache if key and self._cache else Cache(None)
        return values | dict(cache.fetch([self.key, key], lambda: (None, self._saved_from(values)))[1])

    def refitted(self, old: Tensors, new: Tensors, key: Json | None = None) -> Tensors:
        """The `old` values, which are valid, with as much of the `new` ones as keeps them so."""
        values = self.in_range(old | {name: each for name, each in new.items() if name not in self.saved})
        has_input = self._forward and self._forward.has_input(by_name(self._op, self._params))
        return self.with_saved(values, key) if has_input and new else values

    def _saved_from(self, values: Tensors) -> Tensors:
        """In the dtypes that the forward operator gives them on this device."""
        try:
            results = self._forward.results(given := self._arguments(values), self._device)
        except Exception as error:
            if is_out_of_memory(error):
                raise
            reason = f"its forward operator does not take these arguments: {describe(error)}"
            raise CaseFailure("error", reason) from error
        # Many backward kernels check no size, and would read past the end of a tensor.
        name, output = next(iter(results.items()))
        if given[name] is not None and given[name].shape != output.shape:
            got, wanted = wording.shape(given[name].shape), wording.shape(output.shape)
            raise CaseFailure("error", f"`{name}` is {got}, and the forward operator gives {wanted}")
        found = {operand: results[self._places[operand][0]].cpu() for operand in self.saved}
        for operand, result in found.items():
            if result.numel() != values[operand].numel() and result.numel():
                got, wanted = wording.shape(values[operand].shape), wording.shape(result.shape)
                raise CaseFailure("error", f"{operand} is {got}, and the forward operator saves {wanted}")
        # What the forward operator leaves empty on this device, the backward one does not read.
        kept = {name: result for name, result in found.items() if result.numel() == values[name].numel()}
        return {name: self._held(name, result.reshape(values[name].shape)) for name, result in kept.items()}

    def _arguments(self, values: Tensors) -> Json:
        given = with_constants(map_specs(self._params, lambda _, path: values[operand_name(path)]))
        return by_name(self._op, given)

    def _held(self, operand: str, values: Tensor) -> Tensor:
        strides = self._specs[operand].strides
        return with_strides(values, strides) if strides else values.contiguous()

    def _indices(self, operand: str, like: Tensor, given: Json, seed: object) -> Tensor | None:
        (argument, position), source = self._places[operand], random_values.generator("indices", seed)
        if argument == "offsets" and "indices" in given:  # bags of nearly equal size
            bags = max(1, len(like) - bool(given.get("include_last_offset")))
            return (torch.arange(len(like)) * int(given["indices"].numel()) // bags).to(like.dtype)
        if like.dtype in (torch.bool, torch.uint8):
            return _mask(like, given, source) if argument == "indices" else None
        if self._name in ("eq", "ne") and type(given["other"]) is int:  # so that some are equal, and some not
            return like.masked_fill(torch.rand(like.shape, generator=source) < 0.25, given["other"])
        if not (bound := _bound(self._name, argument, position, given)):
            return None
        is_summed = given.get("accumulate") or given.get("reduce")
        if _OVERWRITING.fullmatch(self._name) and not is_summed:
            axis = given["dim"] if self._name == "scatter" and like.dim() else None
            return _distinct(like, bound, axis, source)
        if argument == "targets":  # of a CTC loss, which must not hold the blank
            drawn = torch.randint(max(1, bound - 1), like.shape, generator=source, dtype=like.dtype)
            return drawn + (drawn >= int(given.get("blank", 0)))
        if self._specs[operand].high != TensorSpec.high:
            return like % bound
        return torch.randint(bound, like.shape, generator=source).to(like.dtype)


def _is_open(spec: TensorSpec) -> bool:
    stated = spec.canonical().keys() - {"shape", "dtype", "strides", "storage_offset", "layout", "high"}
    return not stated or (stated == {"fill"} and spec.fill == "integers")


def _is_fraction(exponent: Any) -> bool:
    return isinstance(exponent, dict) or any(isinstance(e, float) and e % 1 for e in items_of(exponent))


def _bound(name: str, argument: str, position: int, given: Json) -> int | None:
    """The length of the axis that an integer tensor points into, if it does."""
    shape = given["self"].shape if torch.is_tensor(given.get("self")) else given.get("self_sizes", ())
    match argument:
        case "indices" if "embedding" in name:
            return int(given.get("num_weights") or len(given["weight" if "weight" in given else "self"]))
        case "indices" if isinstance(given["indices"], list):
            return _size(shape, sum(map(_axes_taken, given["indices"][:position])))
        case "indices" if "unpool" in name:
            return math.prod(given["output_size"])
        case "index" | "indices" if shape:
            return math.prod(shape) if given.get("dim") is None else _size(shape, given["dim"])
        case "target":
            return _size(shape, min(1, len(shape) - 1))
        case "targets" if "log_probs" in given:
            return _size(given["log_probs"].shape, -1)
        case "self" if name == "one_hot":
            return max(0, int(given["num_classes"]))
    return None


def _size(shape: Any, axis: int) -> int | None:
    return shape[axis] if -len(shape) <= axis < len(shape) else None


def _axes_taken(index: Tensor | None) -> int:
    return index.dim() if index is not None and index.dtype in (torch.bool, torch.uint8) else 1


def _distinct(like: Tensor, bound: int, axis: int | None, source: torch.Generator) -> Tensor:
    """Along the axis, or else in the whole tensor, as far as there are enough."""
    lines = like.flatten() if axis is None else like.movedim(axis, -1)
    starts = torch.randint(bound, (*lines.shape[:-1], 1), generator=source)
    drawn = torch.randperm(bound, generator=source)[(starts + torch.arange(lines.shape[-1])) % bound]
    return (drawn.view(like.shape) if axis is None else drawn.movedim(-1, axis)).to(like.dtype)


def _mask(like: Tensor, given: Json, source: torch.Generator) -> Tensor | None:
    """One that selects as many elements as there are values to put there."""
    indices, values = given["indices"], given.get("values")
    if values is None or sum(index is not None for index in indices) > 1:
        return None
    rest = given["self"].dim() - sum(map(_axes_taken, indices))
    if (count := _size(values.shape, -rest - 1)) in (None, 1):
        return None
    return (torch.randperm(like.numel(), generator=source) < count).view(like.shape).to(like.dtype)
