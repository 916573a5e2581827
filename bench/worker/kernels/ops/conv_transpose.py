"""Transposed convolution. It is the gradient of a convolution's input, and shares that reference."""

from collections.abc import Mapping

import torch
from torch import Tensor

from bench.catalog.ops import OPS
from bench.catalog.sliding_windows import windows_of
from bench.serialisation import Json
from bench.worker.gate.bounds.builtin_bounds import FEW_TERMS, Precision, with_bias
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels import window_views
from bench.worker.kernels.call_source import Call, Name
from bench.worker.kernels.op_definition import ExactValues, OpDefinition, optional
from bench.worker.kernels.ops import conv


def _call(params: Json) -> Call:
    tensors = Name("input"), Name("weight"), optional("bias", params["bias"])
    sizes = (tuple(params[name]) for name in ("stride", "padding", "output_padding"))
    return Call("torch.conv_transpose2d", (*tensors, *sizes, params["groups"], tuple(params["dilation"])))


def _as_convolution(params: Json, images: Tensor) -> tuple[Json, tuple[int, ...], Tensor]:
    """The convolution that goes the other way: its parameters, its input's shape, and its output.

    An `output_padding` as large as the stride gives it windows that `images` lacks, which get zeros.
    """
    shape, plain = (
        OPS["conv_transpose2d"].workload(params).output,
        params | {"padding_mode": "zeros", "bias": False},
    )
    assert shape
    rows, columns = (
        window.output_size - n for window, n in zip(windows_of(plain, shape), images.shape[-2:], strict=True)
    )
    return plain, shape, torch.nn.functional.pad(images, (0, columns, 0, rows))


def _forward(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    weight = operands["weight"]
    plain, shape, images = _as_convolution(params, operands["input"])
    exact = conv.input_gradient(plain, shape, weight, images, precision)
    if params["bias"]:
        bias = operands["bias"].view(-1, 1, 1)
        terms = len(weight) // params["groups"] * weight[0, 0].numel()
        # The bias may be the start of the running sum that each window's part is added to.
        additions = window_views.overlaps(windows_of(plain, shape)).clamp(max=FEW_TERMS).sqrt()
        exact = with_bias(exact, bias, precision, terms).widened(bias.abs() * additions * precision.unit)
    return {"output": exact}


def _backward(params: Json, operands: Tensors, gradient: Tensor, precision: Precision) -> ExactValues:
    weight, (height, width) = operands["weight"], operands["input"].shape[-2:]
    plain, _, images = _as_convolution(params, operands["input"])
    convolved = conv.convolved(plain, {"input": gradient, "weight": weight}, precision)
    gradients = {
        "input": convolved.map(lambda tensor: tensor[..., :height, :width].contiguous()),
        "weight": conv.weight_gradient(plain, gradient, images, precision).map(
            lambda t: t.view(weight.shape)
        ),
    }
    return gradients | ({"bias": conv.bias_gradient(gradient, 2, precision)} if params["bias"] else {})


def _dense_weight(params: Json, layouts: Mapping[str, str]) -> dict[str, Call]:
    """torch reads an mkldnn weight as if it were reordered, and reorders none for a plain deconvolution."""
    return {"weight": Call("torch.Tensor.to_dense", (Name("weight"),))}


DEFINITIONS = {"conv_transpose2d": OpDefinition(_call, _forward, _backward, pack={"mkldnn": _dense_weight})}
