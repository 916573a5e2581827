"""A convolution and the layers after it, which freezing, compiling and the Metal rewrite can fuse."""

from dataclasses import replace

from bench.catalog.op import Op, Workload, checked_input
from bench.catalog.ops.batch_norm import EPS, NO_EVALUATION_BACKWARD, norm_operands
from bench.catalog.ops.conv import CONV2D, EXAMPLE, conv_workload
from bench.catalog.parameters import flag, number, one_of
from bench.catalog.parsers import Invalid
from bench.serialisation import Json

_PARAMS = {**CONV2D.params, "inplace": flag(False)}


def _normalised_workload(params: Json) -> Workload:
    checked_input(params, [4], "[batch, channels, height, width]")
    workload, norm = conv_workload(params), norm_operands(params["out_channels"], affine=True)
    return replace(workload, operands={**workload.operands, **norm})


def _clamped_workload(params: Json) -> Workload:
    if params["min_val"] >= params["max_val"]:
        raise Invalid("min_val must be below max_val", "min_val")
    return conv_workload(params)


OPS = (
    replace(
        CONV2D,
        name="conv_relu",
        params=_PARAMS,
        examples=[EXAMPLE | {"inplace": True}],
        aliases=("conv2d_relu",),
    ),
    Op(
        "conv_hardtanh",
        _PARAMS | {"min_val": number(-1.0, one_of(-0.5, 0.0)), "max_val": number(1.0, one_of(0.25, 6.0))},
        _clamped_workload,
        {"channels_last": CONV2D.layouts["channels_last"]},
        examples=[EXAMPLE],
        aliases=("conv2d_hardtanh",),
        prepackable=True,
    ),
    Op(
        "conv_bn_relu",
        _PARAMS | {"input": replace(_PARAMS["input"], doc="`[N, C, H, W]`"), "eps": EPS},
        _normalised_workload,
        {**CONV2D.layouts, "mkldnn": (*CONV2D.layouts["mkldnn"], NO_EVALUATION_BACKWARD)},
        examples=[EXAMPLE],
        aliases=("conv2d_bn_relu",),
        prepackable=True,
    ),
)
