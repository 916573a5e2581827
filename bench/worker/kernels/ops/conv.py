"""Convolution. The reference gathers each window into a column (im2col), and multiplies matrices.

A transposed convolution is the gradient of a convolution's input, and shares that reference.
"""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from bench.catalog.ops import OPS
from bench.catalog.sliding_windows import windows_of
from bench.catalog.tensor_specs import TensorSpec
from bench.serialisation import Json
from bench.worker.gate.bounds.builtin_bounds import (
    FEW_TERMS,
    ExactValue,
    Precision,
    scatter_error,
    split_k_error,
    summed,
    winograd_error,
    with_bias,
)
from bench.worker.gate.bounds.builtin_products import exact_product, product, reduced
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels import window_views
from bench.worker.kernels.call_source import Call, Name
from bench.worker.kernels.op_definition import ExactValues, OpDefinition, optional

_WINOGRAD_OUTPUTS = {3: 4, 5: 9}  # along a tile's side, by the filter's size


def call(params: Json) -> Call:
    axes, mode = len(params["kernel_size"]), params["padding_mode"]
    images: Name | Call = Name("input")
    padding = "same" if params["padding"] == "same" else tuple(params["padding"])
    if mode != "zeros":  # a separate call pads it, as in torch.nn.Conv2d
        windows = windows_of(params, TensorSpec.of(params["input"]).shape)
        amounts = tuple(amount for w in reversed(windows) for amount in (w.before, w.after))
        images, padding = Call("torch.nn.functional.pad", (images, amounts, mode)), (0,) * axes
    settings = tuple(params["stride"]), padding, tuple(params["dilation"]), params["groups"]
    return Call(f"torch.conv{axes}d", (images, Name("weight"), optional("bias", params["bias"]), *settings))


def convolved(params: Json, operands: Tensors, precision: Precision) -> ExactValue:
    weight, groups = operands["weight"], params["groups"]
    windows = windows_of(params, operands["input"].shape)
    channel_axis = operands["input"].dim() - len(windows) - 1
    images = window_views.padded(operands["input"], windows, params["padding_mode"])
    filters = weight.reshape(groups, len(weight) // groups, -1)

    shape = (*images.shape[:channel_axis], len(weight), *(window.output_size for window in windows))
    value, error = images.new_empty(shape), images.new_empty(shape)
    batched = (tensor if channel_axis else tensor[None] for tensor in (images, value, error))
    for image, *results in zip(*batched, strict=True):
        columns = window_views.unfolded(image, windows).reshape(groups, filters.shape[-1], -1)
        exact = product(filters, columns, precision)
        if _may_be_winograd(params, precision):
            exact = exact.widened(_tile_error(image, weight.unflatten(0, (groups, -1)), 0, precision))
        if params["bias"]:
            exact = with_bias(exact, operands["bias"].view(groups, -1, 1), precision, filters.shape[-1])
        for result, part in zip(results, exact, strict=True):
            assert part is not None
            result.view(part.shape).copy_(part)
    return ExactValue(value, error)


def _may_be_winograd(params: Json, precision: Precision) -> bool:
    form = [list(params[key]) for key in ("kernel_size", "stride", "dilation")]
    return form == [[precision.winograd] * 2, [1, 1], [1, 1]]


def _tile_error(image: Tensor, filters: Tensor, padding: int, precision: Precision) -> Tensor:
    """Each output shares its rounding with a tile of inputs, in which it may have any place."""
    margin = _WINOGRAD_OUTPUTS[precision.winograd] - 1
    tile, reach = precision.winograd + margin, precision.winograd + 2 * margin
    padded = torch.nn.functional.pad(image.square(), [padding + margin] * 4)
    mean_squares = padded.unfold(1, reach, 1).sum(-1).unfold(2, reach, 1).sum(-1) / tile**2
    squares = filters.square().sum((-2, -1)) @ mean_squares.reshape(len(filters), filters.shape[2], -1)
    return winograd_error(squares, filters.shape[2], precision)


def forward(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    return {"output": convolved(params, operands, precision)}


def input_gradient(
    params: Json, shape: Sequence[int], weight: Tensor, gradient: Tensor, precision: Precision
) -> ExactValue:
    """The gradient of an input of this shape. Kernels may add each window's part straight into it."""
    groups, mode, windows = params["groups"], params["padding_mode"], windows_of(params, tuple(shape))
    outputs = [window.output_size for window in windows]
    channels = shape[-len(windows) - 1]
    filters = weight.reshape(groups, len(weight) // groups, -1)
    overlaps = window_views.overlaps(windows, mode)

    result = ExactValue(weight.new_empty(shape), weight.new_empty(shape))
    images = (tensor.view(-1, *shape[-len(windows) - 1 :]) for tensor in result if tensor is not None)
    by_image = gradient.reshape(-1, *filters.shape[:2], math.prod(outputs))
    for incoming, value_out, error_out in zip(by_image, *images, strict=True):
        parts = exact_product(filters.mT, incoming, precision)
        value, term_squares, part_squares = (
            window_views.folded(each.view(channels, *weight.shape[2:], *outputs), windows, mode)
            for each in (parts, filters.square().mT @ incoming.square(), parts.square())
        )
        exact = summed(value, term_squares.clone(), overlaps * filters.shape[1], precision)
        if _may_be_winograd(params, precision):
            flipped = weight.unflatten(0, (groups, -1)).transpose(1, 2)
            error = _tile_error(
                incoming.view(len(weight), *outputs), flipped, precision.winograd - 1, precision
            )
            padded = error.view(channels, *(window.extent for window in windows))
            exact = exact.widened(window_views.interior(padded, windows))
        if precision.split_k:
            terms = filters[0].numel() // weight.shape[1]
            exact = exact.widened(split_k_error(value, term_squares, terms, precision))
        value_out.copy_(value)
        error_out.copy_(scatter_error(value, part_squares, overlaps, precision).add_(exact.allowed))
    return result


def weight_gradient(params: Json, images: Tensor, gradient: Tensor, precision: Precision) -> ExactValue:
    """As [groups, filters in a group, terms]. Kernels may add each image's share straight into it."""
    groups, windows = params["groups"], windows_of(params, images.shape)
    images = images.reshape(-1, *images.shape[-len(windows) - 1 :])
    gradient = gradient.reshape(len(images), groups, gradient.shape[-len(windows) - 1] // groups, -1)
    fan_in = images.shape[1] // groups * math.prod(params["kernel_size"])

    total, squares, squared_shares = images.new_zeros(3, *gradient.shape[1:3], fan_in)
    padded = window_views.padded(images, windows, params["padding_mode"])
    for image, incoming in zip(padded, gradient, strict=True):
        columns = window_views.unfolded(image, windows).reshape(groups, fan_in, -1)
        share = exact_product(incoming, columns.mT, precision)
        total, squared_shares = total + share, squared_shares + share.square()
        squares += incoming.square() @ columns.square().mT

    terms = len(images) * gradient.shape[-1]
    exact = summed(total, squares.clone(), terms, precision)
    exact = exact.widened(scatter_error(total, squared_shares, torch.tensor(len(images)), precision))
    if precision.split_k:
        exact = exact.widened(split_k_error(total, squares, terms, precision))
    if _may_be_winograd(params, precision):
        tiles = terms // _WINOGRAD_OUTPUTS[precision.winograd] ** 2
        exact = exact.widened(winograd_error(squares, tiles, precision))
    return exact


def bias_gradient(gradient: Tensor, axes: int, precision: Precision) -> ExactValue:
    """For an output with so many spatial axes."""
    gradient = gradient.reshape(-1, *gradient.shape[-axes - 1 :]).flatten(2)
    exact, shares = reduced(gradient, [0, 2], precision), gradient.sum(2)
    batch = torch.tensor(len(gradient))
    return exact.widened(scatter_error(exact.value, shares.square().sum(0), batch, precision))


def backward(params: Json, operands: Tensors, gradient: Tensor, precision: Precision) -> ExactValues:
    images, weight = operands["input"], operands["weight"]
    gradients = {
        "input": input_gradient(params, images.shape, weight, gradient, precision),
        "weight": weight_gradient(params, images, gradient, precision).shaped(weight.shape),
    }
    if params["bias"]:
        gradients["bias"] = bias_gradient(gradient, weight.dim() - 2, precision)
    return gradients


def reorder_weight(params: Json, layouts: Mapping[str, str]) -> dict[str, Call]:
    """Puts the weight in the blocked order of oneDNN's kernel for this input, as torch.utils.mkldnn does."""
    shape = TensorSpec.of(params["input"]).shape
    padding = [window.before for window in windows_of(params, shape)]
    if layouts["weight"] != "mkldnn" or len(padding) == 1:  # torch has no reorder for one axis
        return {}
    args = Name("weight"), padding, params["stride"], params["dilation"], params["groups"], list(shape)
    return {"weight": Call(f"torch._C._nn.mkldnn_reorder_conv{len(padding)}d_weight", args)}


def _transposed_call(params: Json) -> Call:
    tensors = Name("input"), Name("weight"), optional("bias", params["bias"])
    sizes = (tuple(params[name]) for name in ("stride", "padding", "output_padding"))
    return Call("torch.conv_transpose2d", (*tensors, *sizes, params["groups"], tuple(params["dilation"])))


def _as_convolution(params: Json, images: Tensor) -> tuple[Json, tuple[int, ...], Tensor]:
    """The convolution that goes the other way: its parameters, its input's shape, and its output.

    An `output_padding` as large as the stride gives it windows that `images` lacks, which get zeros.
    """
    shape = OPS["conv_transpose2d"].workload(params).output
    plain = params | {"padding_mode": "zeros", "bias": False}
    assert shape
    rows, columns = (
        window.output_size - n for window, n in zip(windows_of(plain, shape), images.shape[-2:], strict=True)
    )
    return plain, shape, torch.nn.functional.pad(images, (0, columns, 0, rows))


def _transposed(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    weight = operands["weight"]
    plain, shape, images = _as_convolution(params, operands["input"])
    exact = input_gradient(plain, shape, weight, images, precision)
    if params["bias"]:
        bias = operands["bias"].view(-1, 1, 1)
        terms = len(weight) // params["groups"] * weight[0, 0].numel()
        # The bias may be the start of the running sum that each window's part is added to.
        additions = window_views.overlaps(windows_of(plain, shape)).clamp(max=FEW_TERMS).sqrt()
        exact = with_bias(exact, bias, precision, terms).widened(bias.abs() * additions * precision.unit)
    return {"output": exact}


def _transposed_backward(
    params: Json, operands: Tensors, gradient: Tensor, precision: Precision
) -> ExactValues:
    weight, (height, width) = operands["weight"], operands["input"].shape[-2:]
    plain, _, images = _as_convolution(params, operands["input"])
    of_input = convolved(plain, {"input": gradient, "weight": weight}, precision)
    gradients = {
        "input": of_input.map(lambda tensor: tensor[..., :height, :width].contiguous()),
        "weight": weight_gradient(plain, gradient, images, precision).shaped(weight.shape),
    }
    return gradients | ({"bias": bias_gradient(gradient, 2, precision)} if params["bias"] else {})


def _dense_weight(params: Json, layouts: Mapping[str, str]) -> dict[str, Call]:
    """torch reads an mkldnn weight as if it were reordered, and reorders none for a plain deconvolution."""
    return {"weight": Call("torch.Tensor.to_dense", (Name("weight"),))}


_CONV = OpDefinition(call, forward, backward, pack={"mkldnn": reorder_weight})
DEFINITIONS = {
    **dict.fromkeys(("conv1d", "conv2d", "conv3d"), _CONV),
    "conv_transpose2d": OpDefinition(
        _transposed_call, _transposed, _transposed_backward, pack={"mkldnn": _dense_weight}
    ),
}
