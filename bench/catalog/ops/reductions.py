"""Sums and means over some axes, or over all."""

from random import Random
from typing import Any

from bench.catalog import parsers
from bench.catalog.op import IMAGES, SPARSE_MATRIX, Limit, Op, Operand, Workload, checked_axis, checked_input
from bench.catalog.parameters import Param, flag, tensor
from bench.catalog.parsers import Invalid
from bench.catalog.tensor_specs import TensorSpec
from bench.serialisation import Json


def reduced_axes(params: Json) -> list[int]:
    spec = TensorSpec.of(params["input"])
    return [checked_axis(dim, spec) for dim in params["dim"] or range(len(spec.shape))]


def _workload(params: Json) -> Workload:
    spec, axes = checked_input(params), reduced_axes(params)
    if len(set(axes)) < len(axes):
        raise Invalid("`dim` names an axis twice", "dim")
    sizes = enumerate(spec.shape)
    output = tuple(1 if axis in axes else n for axis, n in sizes if params["keepdim"] or axis not in axes)
    return Workload({"input": Operand(spec)}, output)


def _parse_axes(value: Any) -> list[int]:
    return [parsers.integer(-parsers.MAX_DIMENSIONS)(axis) for axis in parsers.items(value)]


def _draw_axes(source: Random, drawn: Json) -> list[int]:
    rank = len(TensorSpec.of(drawn["input"]).shape)
    return [
        axis - rank * source.randint(0, 1) for axis in source.sample(range(rank), source.randint(1, rank))
    ]


_PARAMS = {
    "input": tensor(),
    "dim": Param(parsers.optional(_parse_axes), _draw_axes, None, doc="all axes; or an axis, or a list"),
    "keepdim": flag(False),
}
_KEEPS_AXES = Limit(
    "torch sums an axis of a CSR tensor only with `keepdim`",
    lambda s: s.case.params["dim"] and not s.case.params["keepdim"],
)
_AXIS_BACKWARD = Limit(
    "torch has no backward for a sparse sum over some axes",
    lambda s: s.backward and (s.case.params["dim"] or s.case.params["keepdim"]),
)
_WHOLE_ONLY = Limit(
    "torch sums this layout only as a whole", lambda s: s.case.params["dim"] or s.case.params["keepdim"]
)

OPS = (
    Op(
        "sum",
        _PARAMS,
        _workload,
        {
            "channels_last": (),
            "sparse_coo": (_AXIS_BACKWARD,),
            "sparse_csr": (_KEEPS_AXES, _AXIS_BACKWARD),
            "sparse_csc": (_WHOLE_ONLY,),
            "sparse_bsr": (_WHOLE_ONLY,),
        },
        examples=[SPARSE_MATRIX, IMAGES | {"dim": [0, -1]}],
    ),
    Op("mean", _PARAMS, _workload, {"channels_last": ()}, examples=[IMAGES | {"dim": [2, 3]}]),
)
