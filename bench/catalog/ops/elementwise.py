"""Activations and sums, element by element."""

from bench.catalog import values
from bench.catalog.limits import FORWARD_ONLY, IN_PLACE, MKLDNN_ARITHMETIC, WIDE_ONLY, only_if
from bench.catalog.op import Limit, Op, Operand, Param, Plan, any_input
from bench.catalog.tensors import SPARSE_LAYOUTS
from bench.catalog.values import Invalid
from bench.records import Json

_UNARY = {"input": Param(None), "inplace": Param(values.flag, False)}


def _plan_unary(params: Json) -> Plan:
    spec = any_input(params)
    return Plan({"input": Operand(spec)}, spec.shape)


def _plan_add(params: Json) -> Plan:
    if params["inplace"] and params["out"]:
        raise Invalid("`inplace` and `out` each name where the sum goes; choose one", "out")
    spec = any_input(params)
    operands = {"input": Operand(spec), "other": Operand(spec)}
    return Plan({**operands, "out": Operand(spec, "state")} if params["out"] else operands, spec.shape)


_NO_HALF = Limit(
    "on the CPU, torch adds no COO tensors in float16",
    lambda s: s.device == "cpu" and s.case.dtype == "float16",
)
# The sum itself needs no arithmetic in the dtype, but scaling a gradient by alpha does.
_SCALED_GRADIENT = tuple(
    only_if(lambda s: s.backward and s.case.params["alpha"] != 1, limit) for limit in MKLDNN_ARITHMETIC
)

OPS = (
    Op(
        "relu",
        _UNARY,
        _plan_unary,
        {"channels_last": (), "mkldnn": MKLDNN_ARITHMETIC, **dict.fromkeys(SPARSE_LAYOUTS, ())},
        limits=(IN_PLACE,),
    ),
    Op(
        "sigmoid",
        _UNARY,
        _plan_unary,
        {"channels_last": (), "mkldnn": (*MKLDNN_ARITHMETIC, FORWARD_ONLY)},
        limits=(IN_PLACE,),
    ),
    Op(
        "add",
        {**_UNARY, "alpha": Param(values.number, 1.0), "out": Param(values.flag, False)},
        _plan_add,
        {
            "channels_last": (),
            "mkldnn": _SCALED_GRADIENT,
            "sparse_coo": (_NO_HALF,),
            "sparse_csr": (WIDE_ONLY,),
        },
        aliases=("sparse_add",),
        limits=(IN_PLACE,),
    ),
)
