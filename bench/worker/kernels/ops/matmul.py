"""Matrix products: the dense one, and those with a sparse matrix."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from bench.serialisation import Json
from bench.worker.gate.bounds.builtin_bounds import FEW_TERMS, ExactValue, Precision, with_bias
from bench.worker.gate.bounds.builtin_products import product
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels.call_source import Call, Name
from bench.worker.kernels.op_definition import ExactValues, OpDefinition


def _call(params: Json) -> Call:
    return Call("torch.matmul", (Name("input"), Name("other")))


def _as_batches(operands: Tensors) -> tuple[Tensor, Tensor]:
    """Both operands as batches of matrices of one rank. A batch times one matrix is one tall product."""
    left, right = operands["input"], operands["other"]
    right = right[:, None] if right.dim() == 1 else right
    left = left.reshape(-1, left.shape[-1]) if right.dim() == 2 or left.dim() == 1 else left
    rank = max(left.dim(), right.dim(), 3)
    return left[(None,) * (rank - left.dim())], right[(None,) * (rank - right.dim())]


def _batch(left: Tensor, right: Tensor) -> list[int]:
    return [b if a == 1 else a for a, b in zip(left.shape[:-2], right.shape[:-2], strict=True)]


def _product(left: Tensor, right: Tensor, wanted: list[int], precision: Precision) -> ExactValue:
    """`left @ right` as one batch, summed over the batch axes on which `wanted` has a size of 1."""
    batch = _batch(left, right)
    summed = [axis for axis, size in enumerate(batch) if size != wanted[axis]]
    kept = [axis for axis in range(len(batch)) if axis not in summed]
    count, inner = math.prod(wanted), math.prod(batch[axis] for axis in summed) * left.shape[-1]
    rows = left.expand(*batch, -1, -1).permute(*kept, -2, *summed, -1).reshape(count, left.shape[-2], inner)
    columns = right.expand(*batch, -1, -1).permute(*kept, *summed, -2, -1)
    if summed:  # each product of the batch may be rounded before they are added
        precision = replace(precision, term=precision.term + 2 * precision.unit)
    return product(rows, columns.reshape(count, inner, right.shape[-1]), precision)


def _forward(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    left, right = _as_batches(operands)
    given, other = operands["input"].shape, operands["other"].shape
    batch = _batch(left, right)[: max(len(given), len(other), 2) - 2] if len(other) > 2 else given[:-2]
    shape = (*batch, *given[-2:-1], *other[1:][-1:])
    return {"output": _product(left, right, _batch(left, right), precision).shaped(shape)}


def _backward(params: Json, operands: Tensors, gradient: Tensor, precision: Precision) -> ExactValues:
    left, right = _as_batches(operands)
    gradient = gradient.reshape(*_batch(left, right), left.shape[-2], right.shape[-1])
    gradients = {
        "input": _product(gradient, right.mT, list(left.shape[:-2]), precision),
        "other": _product(left.mT, gradient, list(right.shape[:-2]), precision),
    }
    return {name: exact.shaped(operands[name].shape) for name, exact in gradients.items()}


def _sparse(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    return {"output": product(operands["input"], operands["other"], precision)}


def _sparse_backward(params: Json, operands: Tensors, gradient: Tensor, precision: Precision) -> ExactValues:
    return {
        "input": product(gradient, operands["other"].T, precision),
        "other": product(operands["input"].t(), gradient, precision),
    }


def _addmm_call(params: Json) -> Call:
    factors = {name: params[name] for name in ("beta", "alpha") if params[name] != 1}
    return Call("torch.addmm", (Name("addend"), Name("input"), Name("other")), factors)


def _addmm(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    matrix = operands["input"]
    scaled = product(matrix, operands["other"], precision).times(params["alpha"], precision)
    # With a beta of zero, torch does not read the addend, even if it holds NaN.
    addend = operands["addend"] if params["beta"] else torch.zeros_like(operands["addend"])
    addend, rounding = ExactValue(addend).times(params["beta"], precision)
    value, error = with_bias(scaled, addend, precision, matrix.shape[1])
    assert error is not None and rounding is not None
    if precision.scatters:  # the addend starts a running sum in the output's dtype
        rows = matrix.to_sparse().indices()[0]
        terms = torch.bincount(rows, minlength=len(matrix)).clamp_(max=FEW_TERMS)[:, None]
        error += addend.abs() * (precision.unit * terms.minimum(2 * terms.sqrt()))
    return {"output": ExactValue(value, error + rounding)}


def _addmm_backward(params: Json, operands: Tensors, gradient: Tensor, precision: Precision) -> ExactValues:
    products = _sparse_backward(params, operands, gradient, precision)
    scaled = {name: exact.times(params["alpha"], precision) for name, exact in products.items()}
    return {**scaled, "addend": ExactValue(gradient).times(params["beta"], precision)}


DEFINITIONS = {
    "matmul": OpDefinition(_call, _forward, _backward),
    "sparse_matmul": OpDefinition(_call, _sparse, _sparse_backward),
    "addmm": OpDefinition(_addmm_call, _addmm, _addmm_backward),
    "sparse_sparse_matmul": OpDefinition(_call, _sparse, _sparse_backward),
}
