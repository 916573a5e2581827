"""Fully connected layers. With int8 or int4 weights, the reference multiplies by what they stand for."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from bench.catalog.tensor_specs import TensorSpec
from bench.serialisation import Json
from bench.worker.gate.bounds.builtin_bounds import TERM_FACTOR, ExactValue, Precision, with_bias
from bench.worker.gate.bounds.builtin_products import product, reduced
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels.call_source import Call, Name
from bench.worker.kernels.op_definition import ExactValues, OpDefinition, optional

INT4_MIDDLE = 8  # the level that stands for a group's zero point
INT4_ROUNDINGS = 2  # of a weight: the product with its scale, and the sum with its zero point
TILE = 16  # input features in one of the tiles that a GPU's packed weight is made of

# Gives the weights, and by how much each may be off once a kernel has computed it.
Dequantise = Callable[[Json, Tensors, Precision], tuple[Tensor, Tensor]]
_INPUT, _WEIGHT, _SCALES = Name("input"), Name("weight"), Name("scales")


def _call(params: Json) -> Call:
    return Call("torch.nn.functional.linear", (_INPUT, _WEIGHT, optional("bias", params["bias"])))


def _forward(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    rows, weight = operands["input"], operands["weight"]
    exact = product(rows.reshape(-1, weight.shape[1]), weight.t(), precision)
    if params["bias"]:
        exact = with_bias(exact, operands["bias"], precision, weight.shape[1])
    return {"output": exact.map(lambda tensor: tensor.view(*rows.shape[:-1], len(weight)))}


def _backward(params: Json, operands: Tensors, gradient: Tensor, precision: Precision) -> ExactValues:
    weight = operands["weight"]
    rows, gradient = operands["input"].reshape(-1, weight.shape[1]), gradient.reshape(-1, len(weight))
    input_grad = product(gradient, weight, precision).map(lambda tensor: tensor.view(operands["input"].shape))
    gradients = {"input": input_grad, "weight": product(gradient.T, rows, precision)}
    return {**gradients, "bias": reduced(gradient, [0], precision)} if params["bias"] else gradients


def _reorder_weight(params: Json, layouts: Mapping[str, str]) -> dict[str, Call]:
    """Puts the weight in the blocked order of oneDNN's kernel for this many rows."""
    if layouts["weight"] != "mkldnn":
        return {}
    rows = math.prod(TensorSpec.of(params["input"]).shape[:-1])
    dense = Call("torch.Tensor.to_dense", (_WEIGHT,))
    return {"weight": Call("torch.ops.mkldnn._reorder_linear_weight", (dense, rows))}


def _int8_weights(params: Json, operands: Tensors, precision: Precision) -> tuple[Tensor, Tensor]:
    weights = operands["weight"] * operands["scales"][:, None]
    return weights, weights.abs().mul_(precision.unit).add_(precision.underflow)


def _int4_weights(params: Json, operands: Tensors, precision: Precision) -> tuple[Tensor, Tensor]:
    """A byte's high half comes first. Each weight is (level - 8) * scale + zero, for its group's two."""
    pairs, (scale, zero) = operands["weight"], operands["scales"].permute(2, 1, 0)[..., None]
    levels = torch.stack([pairs // 16, pairs % 16], -1).view(len(pairs), -1, params["group_size"])
    scaled = levels.double().sub_(INT4_MIDDLE).mul_(scale)
    error = (scaled.abs() + zero.abs()).mul_(INT4_ROUNDINGS**0.5 * precision.unit).add_(precision.underflow)
    return scaled.add_(zero).flatten(1), error.flatten(1)


def _times(left: Tensor, weights: Tensor, errors: Tensor, precision: Precision) -> ExactValue:
    """A kernel may also apply a scale to the rounded product."""
    exact = product(left, weights, precision)
    independent = (left.square() @ errors.square_()).sqrt_().mul_(TERM_FACTOR)
    return exact.widened(independent + exact.value.abs() * precision.unit)


def _quantised(dequantise: Dequantise, params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    weights, errors = dequantise(params, operands, precision)
    return {"output": _times(operands["input"], weights.T, errors.T, precision)}


def _quantised_backward(
    dequantise: Dequantise, params: Json, operands: Tensors, gradient: Tensor, precision: Precision
) -> ExactValues:
    return {"input": _times(gradient, *dequantise(params, operands, precision), precision)}


def _int4_call(suffix: str, params: Json) -> Call:
    return Call(f"torch._weight_int4pack_mm{suffix}", (_INPUT, _WEIGHT, params["group_size"], _SCALES))


def _pack_in_tiles(params: Json, layouts: Mapping[str, str]) -> dict[str, Call]:
    fan_in = TensorSpec.of(params["input"]).shape[1]
    tiles = next((count for count in (8, 4) if fan_in % (count * TILE) == 0), 2)
    return {"weight": Call("torch._convert_weight_to_int4pack", (_WEIGHT, tiles))}


def _pack_for_cpu(params: Json, layouts: Mapping[str, str]) -> dict[str, Call]:
    halves = [Call("torch.bitwise_right_shift", (_WEIGHT, 4)), Call("torch.bitwise_and", (_WEIGHT, 15))]
    levels = Call("torch.Tensor.int", (Call("torch.flatten", (Call("torch.stack", (halves, -1)), 1)),))
    return {"weight": Call("torch._convert_weight_to_int4pack_for_cpu", (levels, 1))}


def _dequantising(dequantise: Dequantise, call: Callable[[Json], Call]) -> OpDefinition:
    return OpDefinition(call, partial(_quantised, dequantise), partial(_quantised_backward, dequantise))


_INT4 = replace(_dequantising(_int4_weights, partial(_int4_call, "")), pack={"strided": _pack_in_tiles})
if hasattr(torch, "_weight_int4pack_mm_for_cpu"):  # before torch 2.6, the CPU had the same ops as a GPU
    _INT4 = replace(
        _INT4, call=partial(_int4_call, "_for_cpu"), pack={"strided": _pack_for_cpu}, off_cpu=_INT4
    )

DEFINITIONS = {
    "linear": OpDefinition(_call, _forward, _backward, pack={"mkldnn": _reorder_weight}),
    "linear_int8": _dequantising(
        _int8_weights, lambda params: Call("torch._weight_int8pack_mm", (_INPUT, _WEIGHT, _SCALES))
    ),
    "linear_int4": _INT4,
}
