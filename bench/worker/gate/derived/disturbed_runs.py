"""Float64 runs that err as an honest kernel might, to show how far that moves each output."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from bench.worker.gate.bounds.builtin_bounds import FEW_TERMS, roundoff
from bench.worker.gate.bounds.small_parts import saturates
from bench.worker.gate.derived import choices, factorisations, probes
from bench.worker.gate.derived.exact_run import ExactRun, Step
from bench.worker.gate.derived.float64_run import Float64Run, Lineage, Setting, coarsest
from bench.worker.gate.derived.operator_call import CallKey, OperatorCall, outputs_of, with_outputs
from bench.worker.gate.reference import is_inexact

FLOAT32_STEP_ROUNDOFFS = 2  # vector libraries promise a function within a few units in the last place
TAIL_ROUNDOFFS = 2  # of 1: gelu multiplies the error of 1 + erf by half of an argument of about 4
HASH_FACTOR = 2.0**32  # so large that neighbours in float32 get unrelated noise


class Noise:
    """Relative noise. Two with the same seed and opposite amplitudes mirror each other."""

    def __init__(self, source: torch.Generator, amplitude: float, by_value: bool = False) -> None:
        """With `by_value`, equal elements move together, as they do when a kernel rounds them."""
        self.source, self.amplitude, self._by_value = source, amplitude, by_value

    def added(self, tensor: Tensor, deviation: float) -> Tensor:
        real = _as_real(tensor)
        if self._by_value:
            factor = torch.rand((), dtype=torch.float64, generator=self.source).add_(1).mul_(HASH_FACTOR)
            draws = real.detach().abs().log().mul(factor).remainder_(1).nan_to_num_().sub_(0.5)
        else:
            draws = torch.rand(real.shape, generator=self.source).sub_(0.5).double()
        noisy = draws.mul_(12**0.5 * deviation * self.amplitude).add_(1).mul_(real)
        return torch.view_as_complex(noisy.contiguous()) if tensor.is_complex() else noisy


def rounded(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    """Rounds the precision and keeps the range, so that an overflow in a kernel is not excused."""
    if tensor.is_complex():
        return tensor
    narrow = tensor.to(dtype).double()
    return narrow if narrow.sum().isfinite() else narrow.where(narrow.isfinite(), tensor)


class RoundingRun(Float64Run):
    """Rounds each step. Noise on the inputs alone cannot show what that does to a large intermediate value,
    such as an angle of 8,000, or the log-sum-exp that a softmax's gradient subtracts."""

    def __init__(self, exact: ExactRun, noise: Noise, coarse: bool = False) -> None:
        """A step has its dtype in the native run. With `coarse`, it is no finer than its inputs."""
        super().__init__(exact.setting)
        self._exact, self._noise, self._coarse = exact, noise, coarse
        self._counts: Counter[tuple[Any, torch.Size]] = Counter()

    def recorded(self, call: OperatorCall) -> Step | None:
        step = self._exact.steps.get(call.key)
        return step if step and [x.shape for x in step.operands] == [x.shape for x in call.operands] else None

    def finish(self, call: OperatorCall, outputs: list[Tensor], lineage: Lineage) -> None:
        super().finish(call, outputs, lineage)
        if not outputs or not is_inexact(outputs[0]):
            return
        dtype = self._dtype_of(call, outputs[0].shape, lineage)
        if dtype == torch.float64 or self.is_coarse_cast(call):
            return
        unit = roundoff(dtype)
        is_half = unit > roundoff(torch.float32)
        if is_half and call.func is torch.ops.aten.sum.dim_IntList and call.args[1] and call.args[0].dim():
            outputs[0] += _running_error(call.args[0], call.args[1], dtype).view(outputs[0].shape)
        for output in map(_as_real, outputs):
            if output.dtype != torch.float64 or 0 in output.stride():
                continue
            # A value that needs no rounding stays, so that a maximum still equals the element that it picked.
            if (needed := rounded(output, dtype) != output).any():
                # Noise first, or a value that barely depends on the inputs would round alike each time.
                noisy = self._noise.added(output, unit if is_half else FLOAT32_STEP_ROUNDOFFS * unit)
                torch.where(needed, rounded(noisy, dtype), output, out=output)

    def _dtype_of(self, call: OperatorCall, shape: torch.Size, lineage: Lineage) -> torch.dtype:
        setting, key = self.setting, (call.func, shape)
        number = self._counts[key]
        self._counts[key] += 1
        natives = setting.native.dtypes.get(key, [])
        # Where the two runs made different calls, which of them match is unknown.
        matched = setting.uses_native_dtypes and number < len(natives) == self._exact.step_counts[key]
        native = natives[number].to_real() if matched else None
        finest = torch.float64 if setting.dtype == torch.float64 else torch.float32
        if call.func is torch.ops.aten._to_copy.default or not lineage.dtype:
            return coarsest((native, finest)) or finest
        # A reference uses float64 only to be exact, and a kernel need not.
        if self._coarse or native in (None, torch.float64):
            return coarsest((native, lineage.dtype)) or finest
        return native or finest


class SmoothRun(RoundingRun):
    """Keeps each discontinuous step on the side that it took in the exact run."""

    def __init__(self, exact: ExactRun, noise: Noise, coarse: bool = False) -> None:
        super().__init__(exact, noise, coarse)
        self.key_errors: dict[CallKey, Tensor] = {}  # of each ranking's operand

    def compute(self, call: OperatorCall, lineage: Lineage) -> Any:
        if not (step := self.recorded(call)):
            return call.run()
        if is_ranking := call.key in self._exact.indices.rankings:
            self.key_errors[call.key] = call.operands[0] - step.operands[0]
        # A ranking's values stay with its indices, which matters where noise makes a new tie for `mode`.
        is_held = step.floats_jump or (is_ranking and is_inexact(step.outputs[0]))
        changes = probes.linear_change(call.on, step.operands, call.operands) if is_held else []
        outputs = outputs_of(result := call.run())
        for at, exact in enumerate(step.outputs):
            if not is_inexact(exact) or exact.shape != outputs[at].shape:
                outputs[at] = exact.clone()
            elif changes:
                outputs[at] = exact + changes[at].to(exact.dtype)
        return with_outputs(call, result, outputs)


class TailRun(SmoothRun):
    """Computes each function that saturates with an error that is a share of 1, as 1 + erf has."""

    def finish(self, call: OperatorCall, outputs: list[Tensor], lineage: Lineage) -> None:
        super().finish(call, outputs, lineage)
        if saturates(call.name) and outputs and 0 not in outputs[0].stride():
            ones = torch.ones_like(outputs[0])
            error = self._noise.added(ones, roundoff(self.setting.dtype) * TAIL_ROUNDOFFS) - ones
            is_gradient = call.name.endswith("_backward") and call.operands[0].shape == error.shape
            outputs[0] += error * call.operands[0].detach() if is_gradient else error


class JumpRun(RoundingRun):
    """Lets each discontinuous step fall where the noise puts it, unless its operands are exact."""

    def compute(self, call: OperatorCall, lineage: Lineage) -> Any:
        step = self.recorded(call)
        exact = step if step and step.exact else None
        operands = exact.operands if exact else call.operands
        outputs = outputs_of(result := call.run())
        if operands and call.func in self._exact.tie_breakers:
            sign = 1 if self._noise.amplitude > 0 else -1
            outputs = choices.with_ties_broken(call, operands, outputs, self._noise.source, sign)
        elif exact and not self._exact.has_backward:  # at a kink, the gradient of either side is right
            outputs = [output.clone() for output in exact.outputs]
        if self._exact.has_backward and self._noise.amplitude < 0:
            outputs = list(map(_across_zero, outputs))
        return with_outputs(call, result, outputs)


class NanConventionRun(Float64Run):
    """Treats NaN as some number, wherever an operator decides something by it and does not pass it on."""

    def __init__(self, setting: Setting, number: float) -> None:
        super().__init__(setting)
        self._number = number

    def compute(self, call: OperatorCall, lineage: Lineage) -> Any:
        if not any(operand.isnan().any() for operand in call.operands):
            return call.run()
        others = call.on([operand.where(~operand.isnan(), self._number) for operand in call.operands])
        outputs = outputs_of(result := call.run())
        pairs = zip(outputs, others, strict=True)
        return with_outputs(call, result, [old if old.isnan().any() else new for old, new in pairs])


class SignRun(Float64Run):
    """Numbers the free columns and rows of all factors, and negates those for which `negates` is true."""

    def __init__(self, setting: Setting, negates: Callable[[Tensor], Tensor]) -> None:
        super().__init__(setting)
        self._negates, self.count = negates, 0

    def factored(self, call: OperatorCall, factors: list[Tensor]) -> list[Tensor]:
        kind = call.func.overloadpacket.__name__

        def choose(role: str, factor: Tensor) -> Tensor:
            shape = factor.sum(-2 if role == factorisations.FACTORISATIONS[kind].columns else -1).shape
            numbers = torch.arange(shape.numel()).view(shape) + self.count + 1
            self.count += shape.numel()
            return 1.0 - 2.0 * self._negates(numbers).double()

        return factorisations.with_signs(kind, super().factored(call, factors), choose)


def _across_zero(tensor: Tensor) -> Tensor:
    """Negates the values that are within rounding of zero, in a tensor whose terms may have cancelled."""
    if not (tensor.is_floating_point() and tensor.numel() and tensor.min() < 0 < tensor.max()):
        return tensor
    near = tensor.abs() < tensor.abs().mean() * roundoff(torch.float32)
    return tensor.where(~near, -tensor) if (near & (tensor != 0)).any() else tensor


def _running_error(terms: Tensor, axes: list[int], dtype: torch.dtype) -> Tensor:
    """A few terms may be added up in the narrow dtype, as for the built-in ops."""
    terms = terms.movedim(axes, list(range(len(axes)))).flatten(0, len(axes) - 1)
    partial = (terms if len(terms) <= FEW_TERMS else terms[:0]).cumsum(0)
    return (rounded(partial, dtype) - partial).nan_to_num_(0.0).sum(0)


def _as_real(tensor: Tensor) -> Tensor:
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor
