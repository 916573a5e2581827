"""Batch normalisation."""

from typing import Any

from bench.catalog import parsers
from bench.catalog.op import IMAGES, Limit, Op, Operand, Workload, checked_input
from bench.catalog.parameters import Param, flag, one_of, tensor
from bench.catalog.parsers import Invalid
from bench.catalog.shared_limits import MKLDNN_ARITHMETIC, mkldnn_ranks
from bench.catalog.tensor_specs import TensorSpec
from bench.serialisation import Json


def _fraction(value: Any) -> float:
    if not 0 < (parsed := parsers.number(value)) <= 1:
        raise Invalid(f"expected a number above 0 and at most 1, not {value!r}")
    return parsed


EPS = Param(_fraction, one_of(1e-3, 0.1), 1e-5)


def affine_operands(shape: tuple[int, ...]) -> dict[str, Operand]:
    """A norm's weight and bias. They differ from 1 and 0, so that a kernel that ignores one fails."""
    positive, centred = TensorSpec(shape, fill="uniform", offset=0.5), TensorSpec(shape, scale=0.5)
    return {"gamma": Operand(positive, "weight"), "beta": Operand(centred, "weight")}


def norm_operands(channels: int, affine: bool, training: bool = False) -> dict[str, Operand]:
    """The statistics, which are drawn as the weights are, and the weights."""
    weights = affine_operands((channels,))
    operands = {
        name: Operand(weights[like].spec, "state" if training else "constant")
        for name, like in (("running_mean", "beta"), ("running_var", "gamma"))
    }
    return operands | weights if affine else operands


def _workload(params: Json) -> Workload:
    spec = checked_input(params, (2, 3, 4, 5), "[batch, channels, ...], with 2 to 5 dimensions")
    if params["training"] and spec.size <= spec.shape[1]:
        raise Invalid("training needs more than one value in each channel", "input")
    operands = norm_operands(spec.shape[1], params["affine"], params["training"])
    return Workload({"input": Operand(spec), **operands}, spec.shape)


NO_EVALUATION_BACKWARD = Limit(
    "mkldnn has no backward for batch norm in evaluation",
    lambda s: s.backward and not s.case.params.get("training"),
)
_MKLDNN = (
    *MKLDNN_ARITHMETIC,
    mkldnn_ranks([4, 5]),
    NO_EVALUATION_BACKWARD,
    Limit("mkldnn batch norm needs a weight and a bias", lambda s: not s.case.params["affine"]),
    Limit(
        "mkldnn trains batch norm on inputs of 4 dimensions only",
        lambda s: s.case.params["training"] and len(s.workload.first.shape) != 4,
    ),
)

OPS = (
    Op(
        "batch_norm",
        {
            "input": tensor("`[N, C, ...]`, of 2 to 5 dimensions"),
            "training": flag(False),
            "affine": flag(True),
            "momentum": Param(_fraction, one_of(0.01, 0.5, 1.0), 0.1),
            "eps": EPS,
        },
        _workload,
        {"channels_last": (), "mkldnn": _MKLDNN},
        examples=[IMAGES | {"training": True}, IMAGES, IMAGES | {"affine": False}, {"input": [5, 3, 4]}],
        aliases=("batch_norm2d", "bn"),
    ),
)
