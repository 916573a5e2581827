"""Convolution in one, two and three dimensions, and its transpose, which oneDNN calls deconvolution."""

import math
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any

from bench.catalog import parsers
from bench.catalog.op import IMAGES, Limit, Op, Operand, Workload, checked_input, scaled_weight
from bench.catalog.parameters import Param, choice, flag, integer, one_of
from bench.catalog.parsers import Invalid
from bench.catalog.shared_limits import MKLDNN_ARITHMETIC, MKLDNN_TRAINING, mkldnn_ranks
from bench.catalog.sliding_windows import CHANNELS, draw_per_axis, window_params, windows_of
from bench.catalog.tensor_specs import TensorSpec
from bench.serialisation import Json

PADDING_MODES = {"zeros": ("zero",), "reflect": (), "replicate": (), "circular": ()}
_PER_AXIS = ("kernel_size", "stride", "padding", "dilation", "output_padding")


def _require_whole_groups(channels: int, params: Json) -> None:
    for what, count in (("input channels", channels), ("out_channels", params["out_channels"])):
        if count % params["groups"] or not count:
            raise Invalid(f"{count} {what} do not divide by {params['groups']} groups", "groups")


def _operands(spec: TensorSpec, weight: Operand, params: Json) -> dict[str, Operand]:
    bias = {"bias": scaled_weight((params["out_channels"],), 1)} if params["bias"] else {}
    return {"input": Operand(spec), "weight": weight, **bias}


def conv_workload(params: Json) -> Workload:
    axes, groups, out_channels = len(params["kernel_size"]), params["groups"], params["out_channels"]
    sizes = ", ".join(("depth", "height", "width")[-axes:])
    spec = checked_input(params, (axes + 1, axes + 2), f"[batch, channels, {sizes}]")
    batch, channels = spec.shape[: -axes - 1], spec.shape[-axes - 1]
    _require_whole_groups(channels, params)
    if params["padding"] == "same" and max(params["stride"]) > 1:
        raise Invalid("torch allows `padding: same` with a stride of 1 only", "padding")
    windows, mode = windows_of(params, spec.shape), params["padding_mode"]
    for window in windows:
        most = {"reflect": window.size - 1, "circular": window.size}.get(mode, window.after)
        if window.after > most:
            raise Invalid(f"an input of {window.size} allows {mode} padding of at most {most}", "padding")

    fan_in = channels // groups * math.prod(params["kernel_size"])
    weight = scaled_weight((out_channels, channels // groups, *params["kernel_size"]), fan_in)
    output = (*batch, out_channels, *(window.output_size for window in windows))
    columns = fan_in * groups * math.prod(output[-axes:])
    return Workload(_operands(spec, weight, params), output, 2.0 * math.prod(output) * fan_in, 2 * columns)


def _transposed_size(size: int, kernel: int, stride: int, padding: int, dilation: int, extra: int) -> int:
    if extra >= max(stride, dilation):
        raise Invalid("`output_padding` must be smaller than the stride or the dilation", "output_padding")
    if (output := (size - 1) * stride - 2 * padding + dilation * (kernel - 1) + extra + 1) < 1:
        raise Invalid(f"a padding of {padding} leaves no output", "padding")
    return output


def _transposed_workload(params: Json) -> Workload:
    spec = checked_input(params, (3, 4), "[batch, channels, height, width]")
    channels, out_channels, groups = spec.shape[-3], params["out_channels"], params["groups"]
    _require_whole_groups(channels, params)
    sizes = map(_transposed_size, spec.shape[-2:], *(params[name] for name in _PER_AXIS))
    taps = math.prod(params["kernel_size"])
    fan_in = max(1, channels // groups * taps // math.prod(params["stride"]))
    weight = scaled_weight((channels, out_channels // groups, *params["kernel_size"]), fan_in)
    flops = 2.0 * spec.size * out_channels / groups * taps
    columns = out_channels * taps * math.prod(spec.shape[-2:])
    output = (*spec.shape[:-3], out_channels, *sizes)
    return Workload(_operands(spec, weight, params), output, flops, workspace=3 * columns)


def _parse_padding(axes: int, value: Any) -> list[int] | str:
    if parsers.key(value) == "same":
        return "same"
    return parsers.per_axis(axes, parsers.integer(0))(0 if parsers.key(value) == "valid" else value)


def _draw_channels(source: Random, drawn: Json) -> Any:
    return drawn["groups"] * source.choice(CHANNELS)


_ZERO_PADDING_ONLY = Limit(
    "mkldnn tensors can be padded only with zeros, equally on both sides",
    lambda s: (
        s.case.params["padding_mode"] != "zeros"
        or any(w.before != w.after for w in windows_of(s.case.params, s.workload.first.shape))
    ),
)


def _conv(axes: int, examples: list[Json], **fields: Any) -> Op:
    window = window_params(axes)
    params = {
        "input": window["input"],
        "out_channels": integer(draw=_draw_channels, prefix="oc"),
        **window,
        "padding": replace(window["padding"], parse=partial(_parse_padding, axes), doc="or `same`, `valid`"),
        "groups": integer(1, draw=one_of(1, 1, 1, 2, 3, 4, 8), prefix="g", drawn_first=True),
        "bias": flag(True),
        "padding_mode": choice(
            "padding_mode", PADDING_MODES, "zeros", one_of("zeros", "zeros", *PADDING_MODES)
        ),
    }
    batched = Limit(
        "channels_last needs a batch dimension", lambda s: len(s.workload.first.shape) != axes + 2
    )
    mkldnn = {"mkldnn": (*MKLDNN_ARITHMETIC, mkldnn_ranks([axes + 2]), _ZERO_PADDING_ONLY, MKLDNN_TRAINING)}
    layouts = mkldnn if axes == 1 else {"channels_last": (batched,), **mkldnn}
    return Op(f"conv{axes}d", params, conv_workload, layouts, examples, **fields)


EXAMPLE = IMAGES | {"out_channels": 4, "kernel_size": 3, "padding": 1}
CONV2D = _conv(
    2,
    [EXAMPLE, EXAMPLE | {"padding_mode": "reflect"}, EXAMPLE | {"kernel_size": 2, "padding": "same"}],
    aliases=("conv",),
    prepackable=True,
)
_AMOUNTS = parsers.per_axis(2, parsers.integer(0))
_TRANSPOSED_PARAMS = {
    **{name: param for name, param in CONV2D.params.items() if name != "padding_mode"},
    "padding": replace(CONV2D.params["padding"], parse=_AMOUNTS, doc=""),
    "output_padding": Param(_AMOUNTS, draw_per_axis(2, 0, 0, 1, 2), [0, 0], "op"),
}
_FLOAT32_ONLY = Limit("mkldnn tensors are deconvolved in float32 only", lambda s: s.case.dtype != "float32")

OPS = (
    _conv(1, [EXAMPLE | {"input": [2, 4, 9]}]),
    CONV2D,
    _conv(3, [EXAMPLE | {"input": [2, 4, 4, 4, 4]}]),
    Op(
        "conv_transpose2d",
        _TRANSPOSED_PARAMS,
        _transposed_workload,
        {**CONV2D.layouts, "mkldnn": (_FLOAT32_ONLY, mkldnn_ranks([4]))},
        examples=[
            IMAGES | {"out_channels": 2, "kernel_size": 3, "stride": 2, "padding": 1, "output_padding": 1}
        ],
        aliases=("deconv", "deconv2d"),
    ),
)
