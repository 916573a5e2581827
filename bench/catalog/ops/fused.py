"""A convolution with what follows it: the blocks that freezing, compiling and the Metal rewrite fuse."""

from dataclasses import replace

from bench.catalog import values
from bench.catalog.op import Op, Param, Plan, input_of
from bench.catalog.ops.batch_norm import EPS, NO_EVALUATION_BACKWARD, norm_operands
from bench.catalog.ops.conv import conv_layouts, conv_params, plan_conv
from bench.catalog.values import Invalid
from bench.records import Json

_BLOCK = {**conv_params(2), "inplace": Param(values.flag, False)}


def _plan_normalised(params: Json) -> Plan:
    input_of(params, [4], "[batch, channels, height, width]")
    plan = plan_conv(params)
    return replace(plan, operands={**plan.operands, **norm_operands(params["out_channels"], affine=True)})


def _plan_clamped(params: Json) -> Plan:
    if params["min_val"] >= params["max_val"]:
        raise Invalid("min_val must be below max_val", "min_val")
    return plan_conv(params)


_LAYOUTS = conv_layouts(2)

OPS = (
    Op("conv_relu", _BLOCK, plan_conv, _LAYOUTS, aliases=("conv2d_relu",), prepackable=True),
    Op(
        "conv_hardtanh",
        {**_BLOCK, "min_val": Param(values.number, -1.0), "max_val": Param(values.number, 1.0)},
        _plan_clamped,
        {"channels_last": _LAYOUTS["channels_last"]},
        aliases=("conv2d_hardtanh",),
        prepackable=True,
    ),
    Op(
        "conv_bn_relu",
        {**_BLOCK, "eps": EPS},
        _plan_normalised,
        {**_LAYOUTS, "mkldnn": (*_LAYOUTS["mkldnn"], NO_EVALUATION_BACKWARD)},
        aliases=("conv2d_bn_relu",),
        prepackable=True,
    ),
)
