"""Sums and means."""

import math
from functools import partial

import torch
from torch import Tensor

from bench.catalog.ops.reductions import reduced_axes
from bench.serialisation import Json
from bench.worker.gate.bounds.builtin_bounds import ExactValue, Precision, scatter_error, summed_maybe_equal
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels.call_source import Call, Name
from bench.worker.kernels.op_definition import ExactValues, OpDefinition


def _call(name: str, params: Json) -> Call:
    if params["dim"] or params["keepdim"]:
        return Call(
            f"torch.{name}", (Name("input"), params["dim"] or reduced_axes(params), params["keepdim"])
        )
    return Call(f"torch.{name}", (Name("input"),))


def _scaled(name: str, exact: ExactValue, count: int, precision: Precision) -> ExactValue:
    return exact.times(1 / count if count else math.nan, precision) if name == "mean" else exact


def _forward(name: str, params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    values, axes = operands["input"], reduced_axes(params)
    kept = [size for axis, size in enumerate(values.shape) if axis not in axes]
    count = math.prod(values.shape[axis] for axis in axes)
    terms = values.movedim(axes, list(range(len(axes)))).reshape(count, *kept)
    total, squares = _pairwise_sum(terms), terms.square().sum(0)
    exact = summed_maybe_equal(total, squares.clone(), count, precision)
    if precision.scatters:
        exact = exact.widened(scatter_error(total, squares, (terms != 0).sum(0), precision))
    shape = [1 if axis in axes else size for axis, size in enumerate(values.shape)]
    return {"output": _scaled(name, exact, count, precision).shaped(shape if params["keepdim"] else kept)}


def _pairwise_sum(terms: Tensor) -> Tensor:
    """Over the first axis, by additions alone, so that it shares no kernel with torch's sum."""
    while (half := len(terms) // 2) > 0:
        terms = torch.cat([terms[:half] + terms[half : 2 * half], terms[2 * half :]])
    return terms[0].clone() if len(terms) else terms.new_zeros(terms.shape[1:])


def _backward(
    name: str, params: Json, operands: Tensors, gradient: Tensor, precision: Precision
) -> ExactValues:
    shape, axes = operands["input"].shape, reduced_axes(params)
    spread = gradient.reshape([1 if axis in axes else size for axis, size in enumerate(shape)]).expand(shape)
    return {"input": _scaled(name, ExactValue(spread), math.prod(shape[axis] for axis in axes), precision)}


DEFINITIONS = {
    name: OpDefinition(partial(_call, name), partial(_forward, name), partial(_backward, name))
    for name in ("sum", "mean")
}
