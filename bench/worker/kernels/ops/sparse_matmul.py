"""Products with a sparse matrix."""

import torch
from torch import Tensor

from bench.serialisation import Json
from bench.worker.gate.bounds.builtin_bounds import FEW_TERMS, ExactValue, Precision, with_bias
from bench.worker.gate.bounds.builtin_products import product
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels.call_source import Call, Name
from bench.worker.kernels.op_definition import ExactValues, OpDefinition


def _matmul_call(params: Json) -> Call:
    return Call("torch.matmul", (Name("input"), Name("other")))


def _matmul(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    return {"output": product(operands["input"], operands["other"], precision)}


def _matmul_backward(params: Json, operands: Tensors, gradient: Tensor, precision: Precision) -> ExactValues:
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
    products = _matmul_backward(params, operands, gradient, precision)
    scaled = {name: exact.times(params["alpha"], precision) for name, exact in products.items()}
    return {**scaled, "addend": ExactValue(gradient).times(params["beta"], precision)}


DEFINITIONS = {
    "sparse_matmul": OpDefinition(_matmul_call, _matmul, _matmul_backward),
    "addmm": OpDefinition(_addmm_call, _addmm, _addmm_backward),
    "sparse_sparse_matmul": OpDefinition(_matmul_call, _matmul, _matmul_backward),
}
