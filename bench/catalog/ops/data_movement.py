"""Ops that move values without changing them: reshape, clone, and conversion between layouts."""

import math
from dataclasses import replace
from random import Random
from typing import Any

from bench import wording
from bench.catalog import parsers
from bench.catalog.op import IMAGES, SPARSE_MATRIX, Limit, Op, Operand, Workload, checked_input
from bench.catalog.parameters import Param, choice, tensor
from bench.catalog.parsers import Invalid
from bench.catalog.tensor_specs import SPARSE_LAYOUTS, TensorSpec
from bench.serialisation import Json


def _parse_shape(value: Any) -> list[int]:
    return [parsers.integer(-1)(size) for size in parsers.items(value)]


def _draw_shape(source: Random, drawn: Json) -> list[int]:
    sizes = list(TensorSpec.of(drawn["input"]).shape)
    source.shuffle(sizes)
    return [*sizes[: source.randrange(len(sizes))], -1]


def _reshape_workload(params: Json) -> Workload:
    spec, target = checked_input(params), params["shape"]
    known = math.prod(size for size in target if size != -1)
    shape = tuple(spec.size // max(known, 1) if size == -1 else size for size in target)
    if target.count(-1) > 1 or math.prod(shape) != spec.size:
        raise Invalid(f"{wording.shape(spec.shape)} cannot be reshaped to {target}", "shape")
    return Workload({"input": Operand(spec)}, shape, moves_data=False)


def _copy_workload(params: Json) -> Workload:
    spec = checked_input(params)
    return Workload({"input": Operand(spec, takes_layout=params.get("direction") != "to")}, spec.shape)


_EVERY_LAYOUT: dict[str, tuple[Limit, ...]] = dict.fromkeys(("channels_last", "mkldnn", *SPARSE_LAYOUTS), ())
_DIRECTION = choice("direction", {"to": (), "from": ()}, "to")
_ALREADY_STRIDED = Limit(
    "this backend has no layout of its own to convert to", lambda s: s.backend_layout == "strided"
)

OPS = (
    Op(
        "reshape",
        {"input": tensor(), "shape": Param(_parse_shape, _draw_shape, doc="with at most one -1")},
        _reshape_workload,
        {"channels_last": (), "mkldnn": ()},
        examples=[SPARSE_MATRIX | {"shape": [4, -1]}, IMAGES | {"shape": [2, -1]}],
    ),
    Op(
        "clone",
        {"input": tensor()},
        _copy_workload,
        _EVERY_LAYOUT,
        examples=[SPARSE_MATRIX, IMAGES],
    ),
    Op(
        "convert",
        {
            "input": tensor(),
            "direction": replace(_DIRECTION, doc="`to` the backend's layout, or back `from` it"),
        },
        _copy_workload,
        _EVERY_LAYOUT,
        examples=[SPARSE_MATRIX, SPARSE_MATRIX | {"direction": "from"}, IMAGES],
        limits=(_ALREADY_STRIDED,),
    ),
)
