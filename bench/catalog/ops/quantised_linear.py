"""Linear layers with int8 or int4 weights and floating activations, as language models are served."""

from random import Random
from typing import Any

from bench.catalog import parsers
from bench.catalog.op import ARROW, Limit, Op, Operand, Workload, checked_input
from bench.catalog.parameters import SIZES, Param, integer, one_of, tensor
from bench.catalog.parsers import Invalid
from bench.catalog.shared_limits import only_if
from bench.catalog.tensor_specs import TensorSpec
from bench.serialisation import Json

GROUP_SIZES = (32, 64, 128, 256)  # that torch's kernels take
_FORM = "[rows, in_features]"


def _scales(shape: tuple[int, ...], fan_in: int, typical_level: int) -> Operand:
    """Positive scales that keep outputs near 1."""
    scale = 2.0 ** -(fan_in.bit_length() // 2) / typical_level
    return Operand(TensorSpec(shape, fill="uniform", scale=scale, offset=scale / 2), "constant")


def _product(spec: TensorSpec, columns: int, weight: Operand, scales: Operand) -> Workload:
    operands, weights = {"input": Operand(spec), "weight": weight, "scales": scales}, columns * spec.shape[1]
    return Workload(operands, (spec.shape[0], columns), 2.0 * spec.shape[0] * weights, workspace=3 * weights)


def _int8_workload(params: Json) -> Workload:
    spec, columns = checked_input(params, [2], _FORM), params["out_features"]
    levels = TensorSpec((columns, spec.shape[1]), fill="integers", high=256, offset=-128.0, dtype="int8")
    return _product(spec, columns, Operand(levels, "weight"), _scales((columns,), spec.shape[1], 64))


def _int4_workload(params: Json) -> Workload:
    spec, columns, group = checked_input(params, [2], _FORM), params["out_features"], params["group_size"]
    if (fan_in := spec.shape[1]) % group:
        raise Invalid(f"{fan_in} input features do not divide into groups of {group}", "group_size")
    pairs = TensorSpec((columns, fan_in // 2), fill="integers", high=256, dtype="uint8")
    scales = _scales((fan_in // group, columns, 2), fan_in, 4)
    return _product(spec, columns, Operand(pairs, "weight", opaque=True), scales)


def _group_size(value: Any) -> int:
    if (size := parsers.integer(2)(value)) % 2:
        raise Invalid(f"two weights share a byte, so a group's size must be even, not {size}")
    return size


def _draw_input(source: Random, drawn: Json) -> list[int]:
    return [source.choice(SIZES), source.choice((32, 64, 96, 256))]


def _torchs(*limits: Limit) -> tuple[Limit, ...]:
    return only_if(lambda s: not s.case.code.call, limits)


_PARAMS = {"input": tensor(f"`{_FORM}`", _draw_input), "out_features": integer(prefix=ARROW)}
_LIMITS = _torchs(
    Limit("torch's quantised products have no backward", lambda s: s.backward),
    Limit("torch's quantised products do not take float64", lambda s: s.case.dtype == "float64"),
)
_INT8_LIMITS = _torchs(
    Limit(
        "on MPS, torch's int8 product takes input and output features in multiples of 32",
        lambda s: s.device == "mps" and any(size % 32 for size in s.workload.operands["weight"].spec.shape),
    ),
    Limit(
        "this build has no int8 product for CUDA",
        lambda s: s.device == "cuda" and "cuda_int8_product" not in s.features,
    ),
)
_INT4_LIMITS = _torchs(
    Limit(
        "torch's int4 product takes groups of 32, 64, 128 or 256",
        lambda s: s.case.params["group_size"] not in GROUP_SIZES,
    ),
    Limit(
        "torch packs int4 weights in blocks of 16 output features on the CPU, and 8 elsewhere",
        lambda s: s.case.params["out_features"] % (16 if s.device == "cpu" else 8),
    ),
    Limit(
        "on CUDA, torch's int4 product takes bfloat16 only",
        lambda s: s.device == "cuda" and s.case.dtype != "bfloat16",
    ),
    Limit(
        "bench knows how torch packs int4 weights on the CPU, CUDA and MPS only",
        lambda s: s.device not in ("cpu", "cuda", "mps"),
    ),
)
_EXAMPLE = {"input": [3, 64], "out_features": 16}

OPS = (
    Op("linear_int8", _PARAMS, _int8_workload, examples=[_EXAMPLE], limits=(*_LIMITS, *_INT8_LIMITS)),
    Op(
        "linear_int4",
        _PARAMS
        | {
            "out_features": integer(draw=one_of(16, 32, 48, 80, 128), prefix=ARROW),
            "group_size": Param(_group_size, one_of(*GROUP_SIZES), 32, "g"),
        },
        _int4_workload,
        examples=[_EXAMPLE],
        limits=(*_LIMITS, *_INT4_LIMITS),
    ),
)
