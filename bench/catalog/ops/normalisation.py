"""Layer, RMS and group normalisation, which take their statistics from each sample."""

from dataclasses import replace
from random import Random

from bench import wording
from bench.catalog import parsers
from bench.catalog.op import IMAGES, Op, Operand, Workload, checked_input
from bench.catalog.ops.batch_norm import EPS, affine_operands
from bench.catalog.parameters import Param, dense_tensor, flag, integer
from bench.catalog.parsers import Invalid
from bench.catalog.tensor_specs import TensorSpec
from bench.serialisation import Json


def normalised_shape(params: Json) -> tuple[int, ...]:
    return tuple(params["normalized_shape"] or TensorSpec.of(params["input"]).shape[-1:])


def _workload(spec: TensorSpec, shape: tuple[int, ...], gamma: bool, beta: bool) -> Workload:
    wanted = {"gamma": gamma, "beta": gamma and beta}
    weights = {name: operand for name, operand in affine_operands(shape).items() if wanted[name]}
    return Workload({"input": Operand(spec), **weights}, spec.shape, workspace=4 * spec.size)


def _layer_workload(params: Json) -> Workload:
    spec, shape = checked_input(params), normalised_shape(params)
    if spec.shape[-len(shape) :] != shape or 0 in shape:
        sizes = f"{wording.shape(spec.shape)} does not end in {wording.shape(shape)}"
        raise Invalid(f"`normalized_shape` must be the input's last sizes, and {sizes}", "normalized_shape")
    return _workload(spec, shape, params["elementwise_affine"], params.get("bias", False))


def _group_workload(params: Json) -> Workload:
    spec = checked_input(params, range(2, 6), "[batch, channels, ...], with 2 to 5 dimensions")
    if spec.shape[1] % (groups := params["num_groups"]):
        raise Invalid(f"{spec.shape[1]} channels do not divide by {groups} groups", "num_groups")
    if spec.size == groups * spec.shape[0] > 0:
        raise Invalid("each group needs more than one value", "num_groups")
    return _workload(spec, spec.shape[1:2], params["affine"], params["affine"])


def _draw_shape(source: Random, drawn: Json) -> list[int]:
    return list(drawn["input"][-source.randint(1, 2) :])


def _draw_groups(source: Random, drawn: Json) -> int:
    channels = drawn["input"][1]
    return source.choice([groups for groups in range(1, channels + 1) if channels % groups == 0])


_LAYER = {
    "input": dense_tensor("any shape", 1, 4),
    "normalized_shape": Param(parsers.optional(parsers.shape), _draw_shape, None, "over", "the last axis"),
    "elementwise_affine": flag(True),
}
_ANY_ORDER = {"channels_last": ()}

OPS = (
    Op("layer_norm", _LAYER | {"bias": flag(True), "eps": EPS}, _layer_workload, _ANY_ORDER, [IMAGES]),
    Op(
        "rms_norm",
        _LAYER | {"eps": replace(EPS, default=1e-6, doc="where torch's default follows the dtype")},
        _layer_workload,
        _ANY_ORDER,
        [IMAGES],
    ),
    Op(
        "group_norm",
        {
            "input": dense_tensor("`[N, C, ...]`, of 2 to 5 dimensions", 2, 5),
            "num_groups": integer(draw=_draw_groups, prefix="g"),
            "affine": flag(True),
            "eps": EPS,
        },
        _group_workload,
        _ANY_ORDER,
        [IMAGES | {"num_groups": 2}],
    ),
)
