"""The fully connected layer."""

from bench.catalog import values
from bench.catalog.limits import MKLDNN_ARITHMETIC
from bench.catalog.op import Op, Operand, Param, Plan, input_of, learnt
from bench.records import Json


def _plan(params: Json) -> Plan:
    spec = input_of(params, range(1, values.MOST_DIMENSIONS + 1), "[..., in_features]")
    fan_in, out_features = spec.shape[-1], params["out_features"]
    operands = {"input": Operand(spec), "weight": learnt((out_features, fan_in), fan_in)}
    if params["bias"]:
        operands["bias"] = learnt((out_features,), 1)
    return Plan(operands, (*spec.shape[:-1], out_features), flops=2.0 * spec.size * out_features)


OPS = (
    Op(
        "linear",
        {
            "input": Param(None),
            "out_features": Param(values.whole(1), short="to"),
            "bias": Param(values.flag, True),
        },
        _plan,
        {"channels_last": (), "mkldnn": MKLDNN_ARITHMETIC},
    ),
)
