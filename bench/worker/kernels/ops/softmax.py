"""Softmax, its logarithm, and cross-entropy. A kernel may round each step to the dtype, but not its sums."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from bench.serialisation import Json
from bench.worker.gate.bounds.builtin_bounds import (
    EXP_ROUNDINGS,
    ExactValue,
    Precision,
    independent_sum,
    positive_sum_roundoff,
    summed,
)
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels.call_source import Call, Name
from bench.worker.kernels.op_definition import ExactValues, OpDefinition

VANISHED = -1000.0  # the exponential of anything lower is zero, even in float64
# In the accumulator, of a value and of the maximum: each may be scaled, for exp2, before they are subtracted.
SHIFT_ROUNDINGS = 2
GRADIENT_ROUNDINGS = 3  # of each term of a gradient: a quotient, a product and a difference
LOSS_ROUNDINGS = 4  # of a loss or its gradient: the smoothing's two factors, their sum, and the count


class Softmax(NamedTuple):
    """Along the last axis."""

    shifted: Tensor  # the values less their maximum
    peak: Tensor
    total: Tensor  # of the exponentials
    value: Tensor
    own: Tensor  # the relative error of each exponential
    shared: Tensor  # the relative error of their sum


def _softmax(values: Tensor, precision: Precision) -> Softmax:
    peak = values.amax(-1, keepdim=True)
    shifted = values - peak
    raised = shifted.exp()
    total = raised.sum(-1, keepdim=True)
    value, distance = raised.div_(total), shifted.clamp(min=VANISHED).neg_()
    shift_roundoff = SHIFT_ROUNDINGS * precision.accumulator
    own = distance.mul_(precision.unit + shift_roundoff).add_(2 * shift_roundoff * peak.abs())
    own.add_(precision.unit + EXP_ROUNDINGS * precision.accumulator)
    summing = positive_sum_roundoff(values.shape[-1], (shifted == 0).sum(-1, keepdim=True), precision)
    return Softmax(shifted, peak, total, value, own, independent_sum(value * own) + summing + precision.unit)


def _probabilities(values: Tensor, precision: Precision) -> ExactValue:
    found = _softmax(values, precision)
    error = (found.own + found.shared + precision.unit).mul_(found.value)
    # oneDNN's exponential doubles a power of two, so it flushes to zero one binade above the subnormals.
    return ExactValue(found.value, error.add_(0 if precision.dtype == torch.float16 else precision.underflow))


def _probabilities_backward(values: Tensor, gradient: Tensor, precision: Precision) -> ExactValue:
    """Kernels start from the rounded output."""
    found, roundoff = _softmax(values, precision), GRADIENT_ROUNDINGS * precision.unit
    own, terms = found.own + precision.unit, gradient * found.value
    mean = summed(terms.sum(-1, True), terms.square().sum(-1, True), values.shape[-1], precision)
    mean_error = independent_sum(terms.abs_() * (own + roundoff) + gradient.abs() * precision.underflow)
    mean_error += mean.allowed + mean.value.abs() * (found.shared + roundoff)
    difference = gradient - mean.value
    error = difference.abs() * (own + found.shared) + mean_error + roundoff * gradient.abs()
    return ExactValue(found.value * difference, error * found.value + difference.abs() * precision.underflow)


def _logarithms(values: Tensor, precision: Precision) -> ExactValue:
    """Kernels subtract the maximum and then the logarithm of the sum, or both at once."""
    found = _softmax(values, precision)
    logarithm = found.total.log()
    rounded = found.shifted.abs().nan_to_num_(0.0, 0.0).maximum((found.peak + logarithm).abs())
    in_logarithm = logarithm * (precision.unit + EXP_ROUNDINGS * precision.accumulator) + found.shared
    return ExactValue(found.shifted - logarithm, rounded.mul_(precision.unit).add_(in_logarithm))


def _logarithms_backward(values: Tensor, gradient: Tensor, precision: Precision) -> ExactValue:
    """Kernels take the exponential of the rounded output."""
    output = _logarithms(values, precision)
    total = summed(gradient.sum(-1, True), gradient.square().sum(-1, True), values.shape[-1], precision)
    roundoff = GRADIENT_ROUNDINGS * precision.unit + EXP_ROUNDINGS * precision.accumulator
    probability, size = output.value.exp(), output.value.clamp(min=VANISHED).abs_()
    largest = (output.value + output.allowed + size * (precision.unit + precision.accumulator)).exp_()
    error = (largest - probability + largest * roundoff + precision.underflow) * total.value.abs()
    return ExactValue(gradient - probability * total.value, error + largest * total.allowed)


def _along(
    function: Callable[..., ExactValue], dim: int, precision: Precision, *tensors: Tensor
) -> ExactValue:
    exact = function(*(tensor.movedim(dim, -1).contiguous() for tensor in tensors), precision)
    return exact.map(lambda tensor: tensor.movedim(-1, dim))


def _definition(
    name: str, forward: Callable[..., ExactValue], backward: Callable[..., ExactValue]
) -> OpDefinition:
    return OpDefinition(
        lambda params: Call(f"torch.{name}", (Name("input"), params["dim"])),
        lambda params, operands, precision: {
            "output": _along(forward, params["dim"], precision, operands["input"])
        },
        lambda params, operands, gradient, precision: {
            "input": _along(backward, params["dim"], precision, operands["input"], gradient)
        },
    )


def _loss_call(params: Json) -> Call:
    options = {name: params[name] for name in ("ignore_index", "reduction", "label_smoothing")}
    return Call("torch.nn.functional.cross_entropy", (Name("input"), Name("target")), options)


def _targets(params: Json, operands: Tensors) -> tuple[Tensor, Tensor]:
    """The weight of each class in each sample's loss, with the classes last; and which samples count."""
    target, classes, smoothing = operands["target"], operands["input"].shape[1], params["label_smoothing"]
    counted = target != params["ignore_index"]
    weights = (target[..., None] == torch.arange(classes)).double().mul_(1 - smoothing)
    return weights.add_(smoothing / classes).mul_(counted[..., None]), counted


def _loss(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    weights, counted = _targets(params, operands)
    logarithms = _logarithms(operands["input"].movedim(1, -1).contiguous(), precision)
    terms, errors = (
        (weights * each).masked_fill_(weights == 0, 0)
        for each in (-logarithms.value, logarithms.allowed + logarithms.value.abs() * precision.unit)
    )
    losses, error = terms.sum(-1), errors.sum(-1)
    if params["label_smoothing"]:
        exact = summed(losses, terms.square_().sum(-1), weights.shape[-1], precision)
        error += exact.allowed + LOSS_ROUNDINGS * precision.unit * losses
    if params["reduction"] == "none":
        return {"output": ExactValue(losses, error)}
    count = counted.sum().double()
    total = summed(losses.sum(), losses.square().sum(), count, precision)
    total = total.widened(independent_sum(error.flatten())[0] + LOSS_ROUNDINGS * precision.unit * total.value)
    return {"output": total.map(partial(torch.div, other=count)) if params["reduction"] == "mean" else total}


def _loss_backward(params: Json, operands: Tensors, gradient: Tensor, precision: Precision) -> ExactValues:
    weights, counted = _targets(params, operands)
    share = gradient / counted.sum().clamp(min=1) if params["reduction"] == "mean" else gradient
    incoming, values = weights.mul_(-share[..., None]), operands["input"].movedim(1, -1).contiguous()
    exact = _logarithms_backward(values, incoming, precision)
    probabilities = _softmax(values, precision).value
    # In float16 a class's share may be subnormal, and those of one sample are all rounded alike.
    errors = (
        incoming.abs() * (LOSS_ROUNDINGS * precision.unit) + (incoming != 0).double() * precision.underflow
    )
    exact = exact.widened(errors + probabilities * errors.sum(-1, True))
    return {"input": exact.map(lambda tensor: tensor.movedim(-1, 1))}


DEFINITIONS = {
    "softmax": _definition("softmax", _probabilities, _probabilities_backward),
    "log_softmax": _definition("log_softmax", _logarithms, _logarithms_backward),
    "cross_entropy": OpDefinition(_loss_call, _loss, _loss_backward),
}
