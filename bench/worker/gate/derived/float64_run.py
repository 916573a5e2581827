"""Runs the reference wholly in float64, as the same function that it is on the case's own dtypes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.multiprocessing.reductions import StorageWeakRef

from bench.worker.gate.bounds.builtin_bounds import roundoff
from bench.worker.gate.derived import factorisations
from bench.worker.gate.derived.native_run import NativeRun, constants_of
from bench.worker.gate.derived.operator_call import (
    CallKey,
    OperatorCall,
    Watcher,
    is_dense,
    outputs_of,
    with_outputs,
)
from bench.worker.gate.reference import in_float64, is_inexact
from bench.worker.inputs.input_values import Tensors


class ReadsBits(Exception):
    """The reference reinterprets a tensor's bits, so its dtypes cannot be widened."""


@dataclass(frozen=True)
class Lineage:
    """What went into a tensor."""

    dtype: torch.dtype | None = None  # the coarsest among the floating inputs that it depends on
    rounded: bool = False  # whether some step needed rounding
    sums: bool = False  # whether some step combined elements
    quantised: bool = False  # whether some step mapped values to levels, as `round` does
    steps: frozenset[CallKey] = frozenset()  # the discontinuous steps
    sums_jumps: bool = False  # whether some step combined elements after one of those
    factors: bool = False  # whether it depends on a factor whose sign is free

    def __or__(self, other: "Lineage") -> "Lineage":
        return Lineage(
            coarsest((self.dtype, other.dtype)),
            self.rounded or other.rounded,
            self.sums or other.sums,
            self.quantised or other.quantised,
            self.steps | other.steps,
            self.sums_jumps or other.sums_jumps,
            self.factors or other.factors,
        )


_CONSTANT = Lineage()


def coarsest(dtypes: Iterable[torch.dtype | None]) -> torch.dtype | None:
    return max(filter(None, dtypes), key=roundoff, default=None)


@dataclass(frozen=True)
class Setting:
    """What the float64 runs of one reference share."""

    native: NativeRun
    dtypes: dict[str, torch.dtype]  # the precision of each floating input
    factors: dict[CallKey, list[Tensor]]  # whose signs and order each factorisation takes
    uses_native_dtypes: bool = True  # False where the backend computes more coarsely than the CPU did

    @property
    def dtype(self) -> torch.dtype:
        return coarsest(self.dtypes.values()) or torch.float32


class Float64Run(Watcher):
    """Widens every dtype, and takes constants, random numbers and signs from the native run."""

    def __init__(self, setting: Setting) -> None:
        super().__init__()
        self.setting = setting
        self.narrowed: torch.dtype | None = None  # what some operator gave for float64 operands
        self.unordered: set[CallKey] = set()  # the calls that were asked for results in any order
        self._lineage: dict[StorageWeakRef, Lineage] = {}
        self._with_constants: Counter[Any] = Counter()

    def start(self, inputs: Tensors) -> None:
        for name, dtype in self.setting.dtypes.items():
            self.note(inputs[name], Lineage(dtype))

    def lineage(self, *tensors: Tensor) -> Lineage:
        total = _CONSTANT
        for tensor in filter(is_dense, tensors):
            found = self._lineage.get(StorageWeakRef(tensor.untyped_storage()), _CONSTANT)
            total = found if total is _CONSTANT else total if found in (total, _CONSTANT) else total | found
        return total

    def note(self, tensor: Tensor, lineage: Lineage) -> None:
        self._lineage[StorageWeakRef(tensor.untyped_storage())] = lineage

    def handle_view(self, call: OperatorCall) -> Any:
        if call.func is torch.ops.aten.view.dtype:
            raise ReadsBits
        return call.run()

    def handle(self, call: OperatorCall) -> Any:
        lineage = self.lineage(*call.tensors)
        call = self._in_order(self._widened(call))
        result = self.compute(call, lineage)
        outputs = outputs_of(result)
        if call.key in self.setting.native.random:
            outputs = [output.clone() for output in self.setting.native.random[call.key]]
        elif call.func.overloadpacket.__name__ in factorisations.FACTORISATIONS:
            outputs = self.factored(call, outputs)
        elif any(map(_is_narrow, outputs)) and not call.written:
            if lineage.dtype and call.operands and not self.is_coarse_cast(call):
                self.narrowed = next(filter(_is_narrow, outputs)).dtype
            outputs = list(map(in_float64, outputs))
        result = with_outputs(call, result, outputs)
        self.finish(call, outputs_of(result), lineage)
        return result

    def compute(self, call: OperatorCall, lineage: Lineage) -> Any:
        """The operator's result. `lineage` is that of its arguments."""
        return call.run()

    def factored(self, call: OperatorCall, factors: list[Tensor]) -> list[Tensor]:
        target = self.setting.factors.setdefault(call.key, [factor.clone() for factor in factors])
        return factorisations.aligned(call.func.overloadpacket.__name__, factors, target)

    def finish(self, call: OperatorCall, outputs: list[Tensor], lineage: Lineage) -> None:
        """Sees the final outputs, and may write to them."""
        for output in outputs:
            self.note(output, lineage)

    def is_coarse_cast(self, call: OperatorCall) -> bool:
        """Whether it rounds to fewer bits than the case has, which is then part of the function."""
        dtype = call.kwargs.get("dtype")
        if call.func is not torch.ops.aten._to_copy.default or not (dtype and _is_inexact_dtype(dtype)):
            return False
        return roundoff(dtype) > max(roundoff(self.setting.dtype), roundoff(torch.float32))

    def _in_order(self, call: OperatorCall) -> OperatorCall:
        """Sorted results are valid where any order is, and they vary smoothly. A gradient needs the order."""
        differentiated = any(operand.requires_grad for operand in call.operands)
        if (
            not any(leaf is False for leaf in call.leaves)
            or call.named.get("sorted") is not False
            or differentiated
        ):
            return call
        self.unordered.add(call.key)
        args = [
            True if name == "sorted" else value for name, value in zip(call.named, call.args, strict=False)
        ]
        return OperatorCall(
            call.func,
            args,
            {**call.kwargs, **dict.fromkeys(call.kwargs.keys() & {"sorted"}, True)},
            call.key[1],
        )

    def _widened(self, call: OperatorCall) -> OperatorCall:
        constants: dict[float, float] = {}
        if constants_of(call):
            constants = self.setting.native.constants_for(call, self._with_constants[call.func])
            self._with_constants[call.func] += 1
        if not constants and not any(map(_is_narrow, call.leaves)):
            return call
        kept, keeps_dtype = set(map(id, call.written)), self.is_coarse_cast(call)
        from_python = call.func is torch.ops.aten.lift_fresh.default

        def widen(leaf: Any) -> Any:
            if isinstance(leaf, float):
                return constants.get(leaf, leaf)
            if from_python:  # this operator returns its argument, which is widened when it is used
                return leaf.fill_(*constants.values()) if constants else leaf
            if not _is_narrow(leaf) or id(leaf) in kept:
                return leaf
            if isinstance(leaf, Tensor):
                return in_float64(leaf)
            return leaf if keeps_dtype else torch.complex128 if leaf.is_complex else torch.float64

        return call.mapped(widen)


def _is_inexact_dtype(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point or dtype.is_complex


def _is_narrow(value: object) -> bool:
    """Whether it is a floating dtype below float64, or a tensor of one."""
    if isinstance(value, Tensor):
        return is_inexact(value) and _is_narrow(value.dtype)
    wide = torch.float64, torch.complex128
    return isinstance(value, torch.dtype) and _is_inexact_dtype(value) and value not in wide
