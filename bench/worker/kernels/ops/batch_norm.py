"""Batch normalisation, and the running statistics that training updates."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from bench.serialisation import Json
from bench.worker.gate.bounds.builtin_bounds import (
    MIXED_SIGN_FACTOR,
    TERM_FACTOR,
    ExactValue,
    Precision,
    summed,
    summed_maybe_equal,
)
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels.call_source import Call, Name
from bench.worker.kernels.op_definition import ExactValues, OpDefinition, optional

# Kernels fold the statistics into a scale and a shift, which they may keep in the case's dtype.
SCALE_ROUNDINGS = 3
SCALE_OPERATIONS = 4  # in the accumulator: add eps, root, divide, multiply
_INPUT = Name("input")


class Statistics(NamedTuple):
    """Each channel's statistics and their allowed errors, shaped to broadcast over the input."""

    mean: Tensor
    variance: Tensor
    mean_error: Tensor | float = 0.0
    variance_error: Tensor | float = 0.0


def norm_call(params: Json, images: Name | Call = _INPUT) -> Call:
    state = Name("running_mean"), Name("running_var")
    affine = optional("gamma", params["affine"]), optional("beta", params["affine"])
    settings = params["training"], params["momentum"], params["eps"]
    return Call("torch.nn.functional.batch_norm", (images, *state, *affine, *settings))


def by_channel(tensor: Tensor, images: Tensor) -> Tensor:
    return tensor.view(-1, *[1] * (images.dim() - 2))


def over_batch(tensor: Tensor) -> Tensor:
    return by_channel(tensor.sum([0, *range(2, tensor.dim())]), tensor)


def statistics(params: Json, operands: Tensors, precision: Precision) -> Statistics:
    images = operands["input"]
    if not params["training"]:
        return Statistics(*(by_channel(operands[name], images) for name in ("running_mean", "running_var")))
    count = images.numel() // images.shape[1]
    mean, mean_error = summed_maybe_equal(over_batch(images), over_batch(images.square()), count, precision)
    assert mean_error is not None
    mean, mean_error = mean / count, mean_error / count
    variance = over_batch((images - mean).square_()) / count
    # Many squares are near zero, and a running sum drops those, so the errors are biased and need the larger
    # factor. An error in the mean adds its own square, and also affects a running (Welford) update.
    walk_error = MIXED_SIGN_FACTOR * precision.accumulator * (count + SCALE_OPERATIONS) ** 0.5
    rounded_mean = mean.abs() * precision.accumulator * SCALE_OPERATIONS
    variance_error = walk_error * variance + mean_error.square() + rounded_mean * variance.sqrt()
    return Statistics(mean, variance, mean_error, variance_error)


def scale_roundoff(precision: Precision) -> float:
    return SCALE_ROUNDINGS * precision.unit + SCALE_OPERATIONS * precision.accumulator


def scale_of(params: Json, operands: Tensors, stats: Statistics) -> Tensor:
    gamma = by_channel(operands["gamma"], operands["input"]) if params["affine"] else 1
    return torch.rsqrt(stats.variance + params["eps"]) * gamma


def normalised(params: Json, operands: Tensors, stats: Statistics, precision: Precision) -> ExactValue:
    images, variance = operands["input"], stats.variance + params["eps"]
    beta = by_channel(operands["beta"], images) if params["affine"] else images.new_zeros(())
    scale = scale_of(params, operands, stats)
    scaled = (images - stats.mean).mul_(scale)
    # images * scale + (beta - mean * scale) is the usual form, so each of those may be rounded.
    roundoff = scale_roundoff(precision)
    shift = roundoff * (beta.abs() + (stats.mean * scale).abs()) + stats.mean_error * scale.abs()
    error = images.abs().mul_(roundoff * scale.abs()).add_(shift)
    if params["training"]:
        error.addcmul_(scaled.abs(), stats.variance_error / variance / 2)
    return ExactValue(scaled.add_(beta), error)


def _forward(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    stats = statistics(params, operands, precision)
    exact_values = {"output": normalised(params, operands, stats, precision)}
    if params["training"]:
        count = operands["input"].numel() // operands["input"].shape[1]
        unbiased = count / (count - 1)
        for name, batch, error in (
            ("running_mean", stats.mean, stats.mean_error),
            ("running_var", stats.variance * unbiased, stats.variance_error * unbiased),
        ):
            kept = (1 - params["momentum"]) * operands[name]
            added = params["momentum"] * batch.flatten()
            rounding = scale_roundoff(precision) * (operands[name].abs() + added.abs())
            inherited = params["momentum"] * torch.as_tensor(error).flatten()
            exact_values[name] = ExactValue(kept + added, rounding + inherited)
    return exact_values


def backward(
    params: Json, operands: Tensors, gradient: Tensor, precision: Precision, input_bound: Tensor | float = 0.0
) -> ExactValues:
    """`input_bound` is the error that the input may already have, if an earlier op computed it."""
    images, stats = operands["input"], statistics(params, operands, precision)
    count, roundoff = images.numel() // images.shape[1], scale_roundoff(precision)
    inverse, scale = (stats.variance + params["eps"]).rsqrt(), scale_of(params, operands, stats)
    standard = (images - stats.mean) * inverse
    # The statistics are off by the same amount for a whole channel, and may be saved in the case's dtype.
    shift_error = (stats.mean_error + roundoff * stats.mean.abs()) * inverse
    scale_error = stats.variance_error * inverse.square() / 2 + roundoff

    beta_grad = summed(over_batch(gradient), over_batch(gradient.square()), count, precision)
    # A kernel may sum gradient * input first and subtract the mean's part, or round each normalised value.
    sizes = over_batch((gradient * (images.abs() + stats.mean.abs()) * inverse).square())
    total = over_batch(gradient * standard)
    from_input = TERM_FACTOR * over_batch((gradient * input_bound * inverse).square()).sqrt()
    inherited = shift_error * beta_grad.value.abs() + scale_error * total.abs() + from_input
    gamma_grad = summed(total, sizes, count, replace(precision, term=precision.unit)).widened(inherited)

    value, error = gradient, gradient.abs() * scale_error
    if params["training"]:
        mean, slope = beta_grad.value / count, gamma_grad.value / count
        value = gradient - mean - standard * slope
        sizes = mean.abs() + (images.abs() + stats.mean.abs()) * inverse * slope.abs()
        error = error + 2 * scale_error * sizes + shift_error * slope.abs()
        error += (beta_grad.bound(precision) + standard.abs() * gamma_grad.bound(precision)) / count
    gradients = {"input": ExactValue(value * scale, error * scale.abs())}
    if params["affine"]:
        gradients |= {"gamma": gamma_grad.map(torch.flatten), "beta": beta_grad.map(torch.flatten)}
    return gradients


def widen_statistics(params: Json, layouts: Mapping[str, str]) -> dict[str, Call]:
    """Casts these vectors to float32, as torch.utils.mkldnn does: oneDNN reads any dtype as float32."""
    calls = {}
    for name in (name for name in layouts if name in ("running_mean", "running_var", "gamma", "beta")):
        wide = Call("torch.Tensor.float", (Call("torch.Tensor.to_dense", (Name(name),)),))
        calls[name] = Call("torch.Tensor.to_mkldnn", (wide,)) if layouts[name] == "mkldnn" else wide
    return calls


DEFINITIONS = {"batch_norm": OpDefinition(norm_call, _forward, backward, pack={"mkldnn": widen_statistics})}
