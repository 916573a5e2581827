"""Embeddings. The reference gathers the rows, and reduces each bag's."""

import torch
from torch import Tensor

from bench.serialisation import Json
from bench.worker.gate.bounds.builtin_bounds import ExactValue, Precision, scattered
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels.call_source import Call, Name
from bench.worker.kernels.op_definition import ExactValues, OpDefinition


def _call(params: Json) -> Call:
    options = {"mode": params["reduce"], "sparse": params["sparse"]}
    return Call("torch.nn.functional.embedding_bag", (Name("input"), Name("weight")), options)


def _rows(operands: Tensors) -> Tensor:
    """The gathered rows, with `embedding_dim` as a last axis."""
    return operands["weight"][operands["input"]]


def _forward(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    rows = _rows(operands)
    if params["reduce"] == "max":
        return {"output": ExactValue(rows.amax(1))}
    count = rows.shape[1]
    sums = scattered(rows.sum(1), rows.square().sum(1), torch.tensor(float(count)), precision)
    return {"output": sums.map(lambda tensor: tensor / count) if params["reduce"] == "mean" else sums}


def _is_maximum(operands: Tensors) -> Tensor:
    rows = _rows(operands)
    return rows == rows.amax(1, keepdim=True)


def _kinks(params: Json, operands: Tensors, precision: Precision) -> Tensor:
    return (_is_maximum(operands).sum(1) > 1) & bool(params["reduce"] == "max")


def _backward(params: Json, operands: Tensors, gradient: Tensor, precision: Precision) -> ExactValues:
    indices = operands["input"]
    divisor = indices.shape[1] if params["reduce"] == "mean" else 1
    terms = gradient[:, None].expand(*indices.shape, -1) / divisor
    if params["reduce"] == "max":
        terms = terms * _is_maximum(operands)
    return _table_gradient(operands, terms, precision)


def _table_gradient(operands: Tensors, terms: Tensor, precision: Precision) -> ExactValues:
    """`terms` has a row for each index."""
    weight, indices = operands["weight"], operands["input"].flatten()
    total, squares, counts = (
        torch.zeros_like(weight).index_add_(0, indices, part.flatten(0, -2))
        for part in (terms, terms.square(), (terms != 0).double())
    )
    return {"weight": scattered(total, squares, counts, precision)}


def _lookup_call(params: Json) -> Call:
    options = {name: params[name] for name in ("padding_idx", "sparse")}
    return Call("torch.nn.functional.embedding", (Name("input"), Name("weight")), options)


def _lookup(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    return {"output": ExactValue(_rows(operands))}


def _lookup_backward(params: Json, operands: Tensors, gradient: Tensor, precision: Precision) -> ExactValues:
    if params["padding_idx"] is not None:
        gradient = gradient * (operands["input"] != params["padding_idx"])[..., None]
    return _table_gradient(operands, gradient, precision)


DEFINITIONS = {
    "embedding": OpDefinition(_lookup_call, _lookup, _lookup_backward),
    "embedding_bag": OpDefinition(_call, _forward, _backward, _kinks),
}
