"""Layer, RMS and group normalisation. A kernel may round each step to the dtype, but not its sums."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from torch import Tensor

from bench.catalog.ops.normalisation import normalised_shape
from bench.serialisation import Json
from bench.worker.gate.bounds.builtin_bounds import (
    ExactValue,
    Precision,
    independent_sum,
    positive_sum_roundoff,
    scatter_error,
    summed,
    summed_maybe_equal,
)
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels.call_source import Call, Name
from bench.worker.kernels.op_definition import ExactValues, OpDefinition, optional
from bench.worker.kernels.ops.batch_norm import SCALE_OPERATIONS

# Of a row's scale. The squares, their mean and the sum with eps each count half, as the root halves them.
SCALE_ROUNDINGS = 2.5
ELEMENT_ROUNDINGS = 3  # the difference from the mean, and the products with the scale and the weight


class Rows(NamedTuple):
    """An input as [samples, groups, weights in a group, positions]. Each sample's group is normalised."""

    values: Tensor
    standard: Tensor  # the normalised values
    inverse: Tensor  # of the standard deviation
    gamma: Tensor
    shift_error: Tensor  # of `standard`, which is the same for a whole row
    scale_error: Tensor  # relative, and the same for a whole row
    sizes: Tensor  # of the two terms of `values * inverse - mean * inverse`, which is how some compute it

    @property
    def length(self) -> int:
        return math.prod(self.values.shape[2:])


def _over_row(tensor: Tensor) -> Tensor:
    return tensor.sum([2, 3], keepdim=True)


def _over_samples(tensor: Tensor) -> Tensor:
    return tensor.sum([0, 3])


def _rows(centred: bool, params: Json, operands: Tensors, precision: Precision) -> Rows:
    given = operands["input"]
    if groups := params.get("num_groups"):
        values = given.reshape(len(given), groups, given.shape[1] // groups, math.prod(given.shape[2:]))
    else:
        values = given.reshape(-1, 1, math.prod(normalised_shape(params)), 1)
    count, folding = math.prod(values.shape[2:]), SCALE_OPERATIONS * precision.accumulator
    mean = mean_error = values.new_zeros(())
    if centred:
        total = summed_maybe_equal(_over_row(values), _over_row(values.square()), count, precision)
        mean = total.value / count
        mean_error = total.allowed / count + precision.unit * mean.abs()
    squares = (values - mean).square_()
    variance = _over_row(squares) / count
    equal = _over_row(squares == squares[:, :, :1, :1])
    # An error in the mean adds its own square, and also affects a running (Welford) update.
    variance_error = positive_sum_roundoff(count, equal, precision) * variance + mean_error.square()
    variance_error += folding * mean.abs() * variance.sqrt() + precision.underflow
    inverse = (variance + params["eps"]).rsqrt()
    scale_error = (variance_error * inverse.square() / 2).nan_to_num_()  # a row with Inf has a scale of zero
    scale_error += SCALE_ROUNDINGS * precision.unit + folding
    gamma = operands["gamma"].reshape(*values.shape[1:3], 1) if "gamma" in operands else values.new_ones(())
    standard, sizes = (values - mean).mul_(inverse), (values.abs() + mean.abs()).mul_(inverse)
    return Rows(values, standard, inverse, gamma, mean_error * inverse, scale_error, sizes)


def _forward(centred: bool, params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    rows, folding = _rows(centred, params, operands, precision), SCALE_OPERATIONS * precision.accumulator
    error = rows.standard.abs().mul_(rows.scale_error + ELEMENT_ROUNDINGS * precision.unit)
    error.add_(rows.sizes, alpha=folding).add_(rows.shift_error).mul_(rows.gamma.abs())
    value = rows.standard * rows.gamma
    if "beta" in operands:
        beta = operands["beta"].reshape(*value.shape[1:3], 1)
        value, error = value.add_(beta), error.add_(beta.abs(), alpha=folding)
    return {"output": ExactValue(value, error).shaped(operands["input"].shape)}


def _input_gradient(centred: bool, rows: Rows, gradient: Tensor, precision: Precision) -> ExactValue:
    """(scaled - mean(scaled) - standard * mean(scaled * standard)) * inverse."""
    scaled, standard, count = gradient * rows.gamma, rows.standard, rows.length
    own = ELEMENT_ROUNDINGS * precision.unit
    rounded = replace(precision, term=2 * precision.unit)

    # A kernel may sum gradient * input first, and subtract the mean's part.
    slope = summed(_over_row(scaled * standard), _over_row((scaled * rows.sizes).square_()), count, precision)
    mean = summed(_over_row(scaled), _over_row(scaled.square()), count, rounded)
    slope_error = slope.allowed + independent_sum((scaled * standard).abs_().flatten(2) * own)[..., None]
    slope_error += rows.shift_error * mean.value.abs() + (rows.scale_error + own) * slope.value.abs()

    along = standard * (slope.value / count)
    value = scaled - along - (mean.value / count if centred else 0)
    shift_error = rows.shift_error + rows.sizes * (SCALE_OPERATIONS * precision.accumulator)
    error = (standard.abs() * slope_error + shift_error * slope.value.abs()) / count
    error += (scaled.abs() + 2 * along.abs()) * (rows.scale_error + own)
    if centred:  # differentiating each step also takes the mean of the rounded terms above
        carried = independent_sum(error.flatten(2))[..., None] + rows.shift_error * slope.value.abs()
        error += (mean.allowed + mean.value.abs() * (rows.scale_error + own) + carried) / count
    return ExactValue(value * rows.inverse, error * rows.inverse)


def _weight_gradient(terms: Tensor, sizes: Tensor, precision: Precision) -> ExactValue:
    """A sum over the samples, each of whose shares may be added straight into the output."""
    total, count = _over_samples(terms), len(terms) * terms.shape[3]
    shares = terms.sum(3).square_().sum(0)
    exact = summed(total, _over_samples(sizes.square()), count, precision)
    return exact.widened(scatter_error(total, shares, total.new_tensor(len(terms)), precision))


def _backward(
    centred: bool, params: Json, operands: Tensors, gradient: Tensor, precision: Precision
) -> ExactValues:
    rows = _rows(centred, params, operands, precision)
    gradient = gradient.reshape(rows.values.shape)
    gradients = {"input": _input_gradient(centred, rows, gradient, precision)}
    if "gamma" in operands:
        terms = gradient * rows.standard
        # The errors of one row's statistics are alike, and those of different rows are not.
        by_row = (
            terms.sum(3).abs() * rows.scale_error[..., 0] + gradient.sum(3).abs() * rows.shift_error[..., 0]
        )
        rounding = terms.abs().permute(1, 2, 0, 3).flatten(2) * (2 * precision.unit)
        inherited = independent_sum(by_row.permute(1, 2, 0)) + independent_sum(rounding)
        gradients["gamma"] = _weight_gradient(terms, gradient * rows.sizes, precision).widened(
            inherited[..., 0]
        )
    if "beta" in operands:
        gradients["beta"] = _weight_gradient(gradient, gradient, precision)
    return {name: exact.shaped(operands[name].shape) for name, exact in gradients.items()}


def _layer_call(params: Json) -> Call:
    affine = params["elementwise_affine"]
    weights = optional("gamma", affine), optional("beta", affine and params["bias"])
    args = Name("input"), list(normalised_shape(params)), *weights, params["eps"]
    return Call("torch.nn.functional.layer_norm", args)


def _rms_call(params: Json) -> Call:
    gamma = optional("gamma", params["elementwise_affine"])
    return Call("torch.rms_norm", (Name("input"), list(normalised_shape(params)), gamma, params["eps"]))


def _group_call(params: Json) -> Call:
    weights = optional("gamma", params["affine"]), optional("beta", params["affine"])
    return Call(
        "torch.nn.functional.group_norm", (Name("input"), params["num_groups"], *weights, params["eps"])
    )


def _definition(call: Callable[[Json], Call], centred: bool) -> OpDefinition:
    return OpDefinition(call, partial(_forward, centred), partial(_backward, centred))


DEFINITIONS = {
    "layer_norm": _definition(_layer_call, centred=True),
    "rms_norm": _definition(_rms_call, centred=False),
    "group_norm": _definition(_group_call, centred=True),
}
