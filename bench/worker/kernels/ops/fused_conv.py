"""A convolution, an optional batch norm and a clamp. A kernel may round after each, or fuse them."""

import math
from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor

from bench.serialisation import Json
from bench.worker.gate.bounds.builtin_bounds import ExactValue, Precision
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels.call_source import Call, Name
from bench.worker.kernels.op_definition import ExactValues, OpDefinition
from bench.worker.kernels.ops import batch_norm, conv

_EVALUATION = {"training": False, "affine": True, "momentum": 0.1}


def _normalises(params: Json) -> bool:
    return "eps" in params


def _clamp_range(params: Json) -> tuple[float, float]:
    return params.get("min_val", 0.0), params.get("max_val", math.inf)


def _call(params: Json) -> Call:
    inner, in_place = conv.call(params), "_" * params["inplace"]
    if _normalises(params):
        inner = batch_norm.norm_call(params | _EVALUATION, inner)
    if "max_val" in params:
        return Call(f"torch._C._nn.hardtanh{in_place}", (inner, *_clamp_range(params)))
    return Call(f"torch.relu{in_place}", (inner,))


def _users_call(params: Json) -> Call:
    """conv2d's arguments, then those of the batch norm or the clamp."""
    norm = (*map(Name, ("running_mean", "running_var", "gamma", "beta")), params.get("eps"))
    rest = norm if _normalises(params) else _clamp_range(params) if "max_val" in params else ()
    return Call("kernel", (*conv.call(params).args, *rest))


def _with_folded_scale(precision: Precision) -> Precision:
    """A batch norm's scale may be multiplied into the weights, which rounds every term."""
    return replace(precision, term=precision.term + batch_norm.scale_roundoff(precision))


def _unclamped(params: Json, operands: Tensors, precision: Precision) -> ExactValue:
    if not _normalises(params):
        return conv.convolved(params, operands, precision)
    convolved = conv.convolved(params, operands, _with_folded_scale(precision))
    params, operands = params | _EVALUATION, operands | {"input": convolved.value}
    stats = batch_norm.statistics(params, operands, precision)
    normalised = batch_norm.normalised(params, operands, stats, precision)
    carried = convolved.bound(precision)
    if params["bias"]:  # a kernel that folds the batch norm scales the bias separately
        bias = batch_norm.by_channel(operands["bias"], carried)
        carried += batch_norm.scale_roundoff(precision) * bias.abs()
    return normalised.widened(carried.mul_(batch_norm.scale_of(params, operands, stats).abs()))


def _forward(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    before = _unclamped(params, operands, precision)
    assert before.error is not None
    value = before.value.clamp(*_clamp_range(params))
    # A value that is beyond a limit by more than its error must be exactly that limit.
    error = (before.error - (before.value - value).abs()).clamp_(min=0).nan_to_num_(0)
    return {"output": ExactValue(value, error)}


def _kinks(params: Json, operands: Tensors, precision: Precision) -> Tensor:
    before, (low, high) = _unclamped(params, operands, precision), _clamp_range(params)
    distance = torch.minimum((before.value - low).abs(), (before.value - high).abs())
    return ~(distance > before.bound(precision))  # which holds at NaN and Inf too


def _backward(params: Json, operands: Tensors, gradient: Tensor, precision: Precision) -> ExactValues:
    before, (low, high) = _unclamped(params, operands, precision).value, _clamp_range(params)
    gradient = gradient * ((before > low) & (before < high))
    if not _normalises(params):
        return conv.backward(params, operands, gradient, precision)
    convolved = conv.convolved(params, operands, precision)
    norm_params, norm_operands = params | _EVALUATION, operands | {"input": convolved.value}
    norm = batch_norm.backward(norm_params, norm_operands, gradient, precision, convolved.bound(precision))
    return norm | conv.backward(params, operands, norm["input"].value, _with_folded_scale(precision))


def _pack(params: Json, layouts: Mapping[str, str]) -> dict[str, Call]:
    return conv.reorder_weight(params, layouts) | batch_norm.widen_statistics(params, layouts)


_BLOCK = OpDefinition(_call, _forward, _backward, _kinks, pack={"mkldnn": _pack}, users_call=_users_call)
DEFINITIONS = dict.fromkeys(("conv_relu", "conv_hardtanh", "conv_bn_relu"), _BLOCK)
