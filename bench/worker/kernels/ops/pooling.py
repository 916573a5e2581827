"""Pooling. The references reduce views of the windows, and call no pooling kernel."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from bench.catalog.ops.pooling import adaptive_sizes
from bench.catalog.sliding_windows import Window, windows_of
from bench.serialisation import Json
from bench.worker.gate.bounds.builtin_bounds import ExactValue, Precision, scattered, summed_maybe_equal
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels import window_views
from bench.worker.kernels.call_source import Call, Name
from bench.worker.kernels.op_definition import ExactValues, OpDefinition

_KERNEL_AXES = (-4, -3)


def _call(function: str, params: Json, *names: str) -> Call:
    settings = (tuple(params[name]) if isinstance(params[name], list) else params[name] for name in names)
    return Call(function, (Name("input"), *settings))


def _max_call(params: Json) -> Call:
    return _call("torch.max_pool2d", params, "kernel_size", "stride", "padding", "dilation", "ceil_mode")


def _max_windows(params: Json, images: Tensor) -> Tensor:
    windows = windows_of(params, images.shape)
    return window_views.unfolded(window_views.padded(images, windows, value=-math.inf), windows)


def _max(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    return {"output": ExactValue(_max_windows(params, operands["input"]).amax(_KERNEL_AXES))}


def _is_maximum(params: Json, images: Tensor) -> Tensor:
    patches = _max_windows(params, images)
    return patches == patches.amax(_KERNEL_AXES, keepdim=True)


def _ties(params: Json, operands: Tensors, precision: Precision) -> Tensor:
    """The windows with several maxima, and those with none, because they hold a NaN."""
    return _is_maximum(params, operands["input"]).sum(_KERNEL_AXES) != 1


def _input_gradient(parts: Tensor, windows: Sequence[Window], precision: Precision) -> ExactValues:
    """The input's gradient, from each window's gradient for each of its elements."""
    total, squares = (window_views.folded(each, windows) for each in (parts, parts.square()))
    return {"input": scattered(total, squares, window_views.overlaps(windows), precision)}


def _max_backward(params: Json, operands: Tensors, gradient: Tensor, precision: Precision) -> ExactValues:
    parts = _is_maximum(params, operands["input"]) * gradient[..., None, None, :, :]
    return _input_gradient(parts, windows_of(params, operands["input"].shape), precision)


def _average_call(params: Json) -> Call:
    names = "kernel_size", "stride", "padding", "ceil_mode", "count_include_pad", "divisor_override"
    return _call("torch.nn.functional.avg_pool2d", params, *names)


def _window_sizes(windows: Sequence[Window], with_padding: bool) -> Tensor:
    """How many elements each window covers. The overhang that `ceil_mode` allows never counts."""
    counts = []
    for window in windows:
        start = torch.arange(window.output_size, dtype=torch.float64) * window.stride - window.before
        low, high = (-window.before, window.size + window.after) if with_padding else (0, window.size)
        counts.append((start + window.kernel).clamp(max=high) - start.clamp(min=low))
    return torch.outer(*counts)


def _divisor(params: Json, windows: Sequence[Window]) -> Tensor | int:
    return params["divisor_override"] or _window_sizes(windows, params["count_include_pad"])


def _average(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    windows = windows_of(params, operands["input"].shape)
    images = window_views.padded(operands["input"], windows)
    total, squares = (window_views.unfolded(t, windows).sum(_KERNEL_AXES) for t in (images, images.square()))
    sums = summed_maybe_equal(total, squares, _window_sizes(windows, False), precision)
    return {"output": sums.map(lambda tensor: tensor / _divisor(params, windows))}


def _average_backward(params: Json, operands: Tensors, gradient: Tensor, precision: Precision) -> ExactValues:
    windows = windows_of(params, operands["input"].shape)
    shares = (gradient / _divisor(params, windows))[..., None, None, :, :]
    return _input_gradient(
        shares.expand(*shares.shape[:-4], *params["kernel_size"], -1, -1), windows, precision
    )


def _adaptive_call(params: Json) -> Call:
    return Call("torch.nn.functional.adaptive_avg_pool2d", (Name("input"), tuple(adaptive_sizes(params))))


def _bins(size: int, count: int) -> Tensor:
    """A row for each bin, with ones at its positions. Bins overlap unless `count` divides `size`."""
    index, position = torch.arange(count)[:, None], torch.arange(size)
    return ((position >= index * size // count) & (position * count < (index + 1) * size)).double()


def _bin_sums(tensor: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """Sums slices, since multiplying by the bins' zeros would spread a NaN to bins that do not hold it."""
    for axis, bins in ((-1, columns), (-2, rows)):
        spans = zip(bins.argmax(1).tolist(), bins.sum(1).long().tolist(), strict=True)
        tensor = torch.stack([tensor.narrow(axis, *span).sum(axis) for span in spans], axis)
    return tensor


def _adaptive(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    images = operands["input"]
    rows, columns = map(_bins, images.shape[-2:], adaptive_sizes(params))
    counts = torch.outer(rows.sum(1), columns.sum(1))
    total, squares = (_bin_sums(each, rows, columns) for each in (images, images.square()))
    return {"output": summed_maybe_equal(total, squares, counts, precision).map(lambda t: t / counts)}


def _adaptive_backward(
    params: Json, operands: Tensors, gradient: Tensor, precision: Precision
) -> ExactValues:
    rows, columns = map(_bins, operands["input"].shape[-2:], adaptive_sizes(params))
    shares = gradient / torch.outer(rows.sum(1), columns.sum(1))
    total, squares = (rows.T @ each @ columns for each in (shares, shares.square()))
    return {"input": scattered(total, squares, torch.outer(rows.sum(0), columns.sum(0)), precision)}


DEFINITIONS = {
    "max_pool2d": OpDefinition(_max_call, _max, _max_backward, _ties),
    "avg_pool2d": OpDefinition(_average_call, _average, _average_backward),
    "adaptive_avg_pool2d": OpDefinition(_adaptive_call, _adaptive, _adaptive_backward),
}
