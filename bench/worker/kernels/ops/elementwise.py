"""Elementwise ops: activations and addition."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from torch import Tensor

from bench.serialisation import Json
from bench.worker.gate.bounds.builtin_bounds import EXP_ROUNDINGS, ExactValue, Precision
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels.call_source import Call, Name
from bench.worker.kernels.op_definition import ExactValues, OpDefinition

SIGMOID_ROUNDINGS = 3  # an exponential, a sum and a quotient, each of which may be in the case's dtype
# In the accumulator, as an absolute error: a vector erf is a short polynomial, good to about 5e-7 in float32.
ERF_ROUNDINGS = 10
GATED_ROUNDINGS = 3  # of x times a gate, or of a term of its slope: the gate's argument, and two products
TANH_GELU = math.sqrt(2 / math.pi), 0.044715


def _unary_call(function: str, params: Json) -> Call:
    return Call(f"torch.{function}{'_' * params['inplace']}", (Name("input"),))


def _outputs(params: Json, result: ExactValue) -> ExactValues:
    """The result, under "output" and under the name of the operand that it is written to."""
    target = "input" if params.get("inplace") else "out" if params.get("out") else "output"
    return {"output": result, target: result}


def _relu(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    return _outputs(params, ExactValue(operands["input"].masked_fill(operands["input"] < 0, 0)))


def _relu_backward(params: Json, operands: Tensors, gradient: Tensor, precision: Precision) -> ExactValues:
    return {"input": ExactValue(gradient.masked_fill(operands["input"] <= 0, 0))}


def _relu_kinks(params: Json, operands: Tensors, precision: Precision) -> Tensor:
    return (operands["input"] == 0) | operands["input"].isnan()


def _sigmoid_roundoff(precision: Precision) -> float:
    return SIGMOID_ROUNDINGS * precision.unit + EXP_ROUNDINGS * precision.accumulator


def _logistic(values: Tensor, precision: Precision) -> ExactValue:
    value = values.neg().exp_().add_(1).reciprocal_()
    # The absolute term is for kernels that use tanh, or compute the lower half as 1 - sigmoid(-x).
    return ExactValue(value, value * _sigmoid_roundoff(precision) + precision.accumulator)


def _sigmoid(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    return _outputs(params, _logistic(operands["input"], precision))


def _sigmoid_backward(params: Json, operands: Tensors, gradient: Tensor, precision: Precision) -> ExactValues:
    """Kernels compute y * (1 - y) from the rounded output y, whose error dominates where y is near 1."""
    output = _logistic(operands["input"], precision)
    value = gradient * output.value * (1 - output.value)
    carried = gradient.abs() * (1 - 2 * output.value).abs() * output.bound(precision)
    # Differentiating the formula gives y * y * exp(-x) instead, which has the output's error twice.
    return {"input": ExactValue(value, carried + 2 * _sigmoid_roundoff(precision) * value.abs())}


class Gate(NamedTuple):
    """The function of x that silu or gelu multiplies x by, and its slope."""

    value: ExactValue
    slope: ExactValue


def _logistic_gate(argument: Tensor, slope: Tensor | float, precision: Precision) -> Gate:
    """Kernels take the slope from the rounded value, y, as y * (1 - y)."""
    value, rest = (_logistic(sign * argument, precision).value for sign in (1, -1))
    to_an_end = value.minimum(rest)
    # Through tanh the value is rounded beside 1, but never by more than it takes to reach 0 or 1.
    error = (2 * to_an_end).clamp_(max=SIGMOID_ROUNDINGS * precision.unit)
    error += (to_an_end > precision.accumulator**2).double() * (EXP_ROUNDINGS * precision.accumulator)
    error += (argument * value * rest).abs().nan_to_num_() * (GATED_ROUNDINGS * precision.unit)
    return Gate(ExactValue(value, error), ExactValue(value * rest * slope, error * slope))


def _silu_gate(params: Json, x: Tensor, precision: Precision) -> Gate:
    return _logistic_gate(x, 1.0, precision)


def _gelu_gate(params: Json, x: Tensor, precision: Precision) -> Gate:
    if params["approximate"] == "tanh":
        factor, cubic = TANH_GELU
        return _logistic_gate(2 * factor * (x + cubic * x**3), 2 * factor * (1 + 3 * cubic * x**2), precision)
    value, density = (x * -math.sqrt(0.5)).erfc_() / 2, (x.square() / -2).exp_() / math.sqrt(2 * math.pi)
    error = (2 * value).clamp_(max=precision.unit) + ERF_ROUNDINGS * precision.accumulator / 2
    error += (x * density).abs().nan_to_num_() * (GATED_ROUNDINGS * precision.unit)
    slope_roundoff = x.square().nan_to_num_() * (2 * precision.unit) + EXP_ROUNDINGS * precision.accumulator
    return Gate(ExactValue(value, error), ExactValue(density, density * slope_roundoff))


GateOf = Callable[[Json, Tensor, Precision], Gate]


def _gated(gate_of: GateOf, params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    x = operands["input"]
    gate = gate_of(params, x, precision).value
    error = x.abs() * (gate.allowed + gate.value * (GATED_ROUNDINGS * precision.unit))
    return _outputs(params, ExactValue(x * gate.value, error))


def _gated_backward(
    gate_of: GateOf, params: Json, operands: Tensors, gradient: Tensor, precision: Precision
) -> ExactValues:
    x = operands["input"]
    gate, slope = gate_of(params, x, precision)
    rounding = (gate.value + (x * slope.value).abs()) * (GATED_ROUNDINGS * precision.unit)
    error = gate.allowed + x.abs() * slope.allowed + rounding
    return {"input": ExactValue(gradient * (gate.value + x * slope.value), gradient.abs() * error)}


def _gated_definition(name: str, option: str, gate_of: GateOf) -> OpDefinition:
    def call(params: Json) -> Call:
        given = {} if params[option] in (False, "none") else {option: params[option]}
        return Call(f"torch.nn.functional.{name}", (Name("input"),), given)

    return OpDefinition(call, partial(_gated, gate_of), partial(_gated_backward, gate_of), elementwise=True)


def _add_call(params: Json) -> Call:
    options: Json = {"alpha": params["alpha"]} if params["alpha"] != 1 else {}
    options |= {"out": Name("out")} if params["out"] else {}
    function = "torch.Tensor.add_" if params["inplace"] else "torch.add"
    return Call(function, (Name("input"), Name("other")), options)


def _add(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    scaled, error = ExactValue(operands["other"]).times(params["alpha"], precision)
    return _outputs(params, ExactValue(operands["input"] + scaled, error))


def _add_backward(params: Json, operands: Tensors, gradient: Tensor, precision: Precision) -> ExactValues:
    return {"input": ExactValue(gradient), "other": ExactValue(gradient).times(params["alpha"], precision)}


DEFINITIONS = {
    "relu": OpDefinition(
        lambda params: _unary_call("relu", params), _relu, _relu_backward, _relu_kinks, elementwise=True
    ),
    "sigmoid": OpDefinition(
        lambda params: _unary_call("sigmoid", params), _sigmoid, _sigmoid_backward, elementwise=True
    ),
    "gelu": _gated_definition("gelu", "approximate", _gelu_gate),
    "silu": _gated_definition("silu", "inplace", _silu_gate),
    "add": OpDefinition(_add_call, _add, _add_backward, elementwise=True),
}
