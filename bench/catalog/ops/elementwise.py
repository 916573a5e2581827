"""Elementwise ops: activations and addition."""

from dataclasses import replace

from bench.catalog.op import IMAGES, SPARSE_MATRIX, Limit, Op, Operand, Workload, checked_input
from bench.catalog.parameters import choice, flag, number, tensor
from bench.catalog.parsers import Invalid
from bench.catalog.shared_limits import FORWARD_ONLY, IN_PLACE, MKLDNN_ARITHMETIC, NO_HALF_SPARSE, only_if
from bench.catalog.tensor_specs import SPARSE_LAYOUTS
from bench.serialisation import Json


def _unary_workload(params: Json) -> Workload:
    spec = checked_input(params)
    return Workload({"input": Operand(spec)}, spec.shape)


def _activation(name: str, layouts: dict[str, tuple[Limit, ...]]) -> Op:
    return Op(
        name,
        {"input": tensor(), "inplace": flag(False)},
        _unary_workload,
        {"channels_last": (), **layouts},
        examples=[SPARSE_MATRIX, SPARSE_MATRIX | {"inplace": True}, IMAGES],
        limits=(IN_PLACE,),
    )


def _add_workload(params: Json) -> Workload:
    if params["inplace"] and params["out"]:
        raise Invalid("`inplace` and `out` both say where the sum goes; choose one", "out")
    spec = checked_input(params)
    operands = {"input": Operand(spec), "other": Operand(spec)}
    return Workload({**operands, "out": Operand(spec, "state")} if params["out"] else operands, spec.shape)


_NO_HALF_COO = Limit(
    "on the CPU, torch cannot add COO tensors in float16",
    lambda s: s.device == "cpu" and s.case.dtype == "float16",
)
# The sum itself needs no arithmetic in the dtype, but scaling a gradient by alpha does.
_SCALED_GRADIENT = only_if(lambda s: s.backward and s.case.params["alpha"] != 1, MKLDNN_ARITHMETIC)
_EXACT_GELU = Limit("mkldnn has no tanh form of gelu", lambda s: s.case.params["approximate"] != "none")
_TERMS = tensor("any shape. Both terms have this spec, so with a `density` both are sparse")

OPS = (
    _activation("relu", {"mkldnn": MKLDNN_ARITHMETIC, **dict.fromkeys(SPARSE_LAYOUTS, ())}),
    _activation("sigmoid", {"mkldnn": (*MKLDNN_ARITHMETIC, FORWARD_ONLY)}),
    Op(
        "gelu",
        {"input": tensor(), "approximate": choice("approximate", {"none": (), "tanh": ()}, "none")},
        _unary_workload,
        {"channels_last": (), "mkldnn": (*MKLDNN_ARITHMETIC, _EXACT_GELU)},
        examples=[IMAGES, {"input": [8, 8], "approximate": "tanh"}],
    ),
    replace(_activation("silu", {}), examples=[IMAGES], aliases=("swish",)),
    Op(
        "add",
        {"input": _TERMS, "inplace": flag(False), "alpha": number(1.0), "out": flag(False)},
        _add_workload,
        {
            "channels_last": (),
            "mkldnn": _SCALED_GRADIENT,
            "sparse_coo": (_NO_HALF_COO,),
            "sparse_csr": (NO_HALF_SPARSE,),
        },
        examples=[SPARSE_MATRIX | {"alpha": 0.3}, SPARSE_MATRIX | {"out": True}, IMAGES],
        aliases=("sparse_add",),
        limits=(IN_PLACE,),
    ),
)
