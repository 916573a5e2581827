"""The fully connected layer."""

import math
from collections.abc import Mapping

from torch import Tensor

from bench.catalog.tensor_specs import TensorSpec
from bench.serialisation import Json
from bench.worker.gate.bounds.builtin_bounds import Precision, with_bias
from bench.worker.gate.bounds.builtin_products import product, reduced
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels.call_source import Call, Name
from bench.worker.kernels.op_definition import ExactValues, OpDefinition, optional


def _call(params: Json) -> Call:
    bias = optional("bias", params["bias"])
    return Call("torch.nn.functional.linear", (Name("input"), Name("weight"), bias))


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
    dense = Call("torch.Tensor.to_dense", (Name("weight"),))
    return {"weight": Call("torch.ops.mkldnn._reorder_linear_weight", (dense, rows))}


DEFINITIONS = {"linear": OpDefinition(_call, _forward, _backward, pack={"mkldnn": _reorder_weight})}
