"""Ops that move values and change none: reshape, clone, and conversion between layouts."""

import math
from typing import Any

from bench import wording
from bench.catalog import values
from bench.catalog.op import Limit, Op, Operand, Param, Plan, any_input
from bench.catalog.tensors import SPARSE_LAYOUTS
from bench.catalog.values import Invalid
from bench.records import Json


def _target(value: Any) -> list[int]:
    return [values.whole(-1)(size) for size in values.items(value)]


def _plan_reshape(params: Json) -> Plan:
    spec, target = any_input(params), params["shape"]
    known = math.prod(size for size in target if size != -1)
    shape = tuple(spec.size // max(known, 1) if size == -1 else size for size in target)
    if target.count(-1) > 1 or math.prod(shape) != spec.size:
        raise Invalid(f"{wording.shape(spec.shape)} cannot be reshaped to {target}", "shape")
    return Plan({"input": Operand(spec)}, shape, rated=False)  # a view moves nothing


def _plan_copy(params: Json) -> Plan:
    spec = any_input(params)
    return Plan({"input": Operand(spec, takes_layout=params.get("direction") != "to")}, spec.shape)


_EVERY_LAYOUT: dict[str, tuple[Limit, ...]] = dict.fromkeys(("channels_last", "mkldnn", *SPARSE_LAYOUTS), ())
_ALREADY_STRIDED = Limit(
    "this backend has no layout of its own to convert", lambda s: s.backend_layout == "strided"
)

OPS = (
    Op(
        "reshape",
        {"input": Param(None), "shape": Param(_target)},
        _plan_reshape,
        {"channels_last": (), "mkldnn": ()},
    ),
    Op("clone", {"input": Param(None)}, _plan_copy, _EVERY_LAYOUT),
    Op(
        "convert",
        {"input": Param(None), "direction": Param(values.word("direction", {"to": (), "from": ()}), "to")},
        _plan_copy,
        _EVERY_LAYOUT,
        limits=(_ALREADY_STRIDED,),
    ),
)
