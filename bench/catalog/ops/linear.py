"""Fully connected layers. A sparse layout applies to the weight, as after pruning.

The quantised ones have int8 or int4 weights and floating activations, as language models are served.
"""

from dataclasses import replace
from random import Random
from typing import Any

from bench import wording
from bench.catalog import parsers
from bench.catalog.op import (
    ARROW,
    SPARSE_MATRIX,
    Limit,
    Op,
    Operand,
    Workload,
    checked_input,
    scaled_weight,
)
from bench.catalog.parameters import SIZES, Param, flag, integer, one_of, tensor
from bench.catalog.parsers import Invalid
from bench.catalog.shared_limits import (
    MKLDNN_ARITHMETIC,
    MKLDNN_TRAINING,
    SPARSE_PRODUCT_LAYOUTS,
    of_torchs_kernel,
)
from bench.catalog.tensor_specs import TensorSpec
from bench.serialisation import Json

GROUP_SIZES = (32, 64, 128, 256)  # that torch's kernels take
_FORM = "[rows, in_features]"


def _workload(params: Json) -> Workload:
    spec = checked_input(params)
    fan_in, out_features = spec.shape[-1], params["out_features"]
    weight = scaled_weight((out_features, fan_in), fan_in)
    if params["weight"] is not None:
        given = checked_input(params, [2], "a matrix", "weight")
        if given.shape != weight.spec.shape:
            shapes = f"{wording.shape(weight.spec.shape)}, not {wording.shape(given.shape)}"
            raise Invalid(f"the weight must be out_features by in_features: {shapes}", "weight")
        weight = Operand(given, "weight", sparse_reference=True)
    operands = {"input": Operand(spec, takes_sparse=False), "weight": weight}
    if params["bias"]:
        operands["bias"] = replace(scaled_weight((out_features,), 1), takes_sparse=False)
    flops = 2.0 * spec.size / fan_in * weight.spec.stored
    return Workload(operands, (*spec.shape[:-1], out_features), flops)


def _scales(shape: tuple[int, ...], fan_in: int, typical_level: int) -> Operand:
    """Positive scales that keep outputs near 1."""
    scale = 2.0 ** -(fan_in.bit_length() // 2) / typical_level
    return Operand(TensorSpec(shape, fill="uniform", scale=scale, offset=scale / 2), "constant")


def _quantised(spec: TensorSpec, columns: int, weight: Operand, scales: Operand) -> Workload:
    operands, weights = {"input": Operand(spec), "weight": weight, "scales": scales}, columns * spec.shape[1]
    return Workload(operands, (spec.shape[0], columns), 2.0 * spec.shape[0] * weights, workspace=3 * weights)


def _int8_workload(params: Json) -> Workload:
    spec, columns = checked_input(params, [2], _FORM), params["out_features"]
    levels = TensorSpec((columns, spec.shape[1]), fill="integers", high=256, offset=-128.0, dtype="int8")
    return _quantised(spec, columns, Operand(levels, "weight"), _scales((columns,), spec.shape[1], 64))


def _int4_workload(params: Json) -> Workload:
    spec, columns, group = checked_input(params, [2], _FORM), params["out_features"], params["group_size"]
    if (fan_in := spec.shape[1]) % group:
        raise Invalid(f"{fan_in} input features do not divide into groups of {group}", "group_size")
    pairs = TensorSpec((columns, fan_in // 2), fill="integers", high=256, dtype="uint8")
    scales = _scales((fan_in // group, columns, 2), fan_in, 4)
    return _quantised(spec, columns, Operand(pairs, "weight", opaque=True), scales)


def _group_size(value: Any) -> int:
    if (size := parsers.integer(2)(value)) % 2:
        raise Invalid(f"two weights share a byte, so a group's size must be even, not {size}")
    return size


def _draw_input(source: Random, drawn: Json) -> list[int]:
    return [source.choice(SIZES), source.choice((32, 64, 96, 256))]


_COO_BIAS = Limit(
    "for an input of 2 dimensions, torch's linear cannot combine a COO weight with a bias",
    lambda s: s.case.params["bias"] and len(s.workload.first.shape) == 2,
)
_VECTOR_BACKWARD = Limit(
    "mkldnn has no backward for an input of one dimension",
    lambda s: s.backward and len(s.workload.first.shape) == 1,
)

_QUANTISED_PARAMS = {"input": tensor(f"`{_FORM}`", _draw_input), "out_features": integer(prefix=ARROW)}
_QUANTISED = of_torchs_kernel(
    Limit("torch's quantised products have no backward", lambda s: s.backward),
    Limit("torch's quantised products do not take float64", lambda s: s.case.dtype == "float64"),
)
_INT8_LIMITS = of_torchs_kernel(
    Limit(
        "on MPS, torch's int8 product takes input and output features in multiples of 32",
        lambda s: s.device == "mps" and any(size % 32 for size in s.workload.operands["weight"].spec.shape),
    ),
    Limit(
        "this build has no int8 product for CUDA",
        lambda s: s.device == "cuda" and "cuda_int8_product" not in s.features,
    ),
)
_INT4_LIMITS = of_torchs_kernel(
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
    Op(
        "linear",
        {
            "input": tensor("`[..., in_features]`"),
            "out_features": integer(prefix=ARROW),
            "bias": flag(True),
            "weight": tensor("a tensor spec, such as a pruned weight", None, default=None, prefix="weight "),
        },
        _workload,
        {
            "channels_last": (),
            "mkldnn": (*MKLDNN_ARITHMETIC, MKLDNN_TRAINING, _VECTOR_BACKWARD),
            **SPARSE_PRODUCT_LAYOUTS,
            "sparse_coo": (_COO_BIAS,),
        },
        examples=[
            {"input": [4, 8], "out_features": 8, "weight": SPARSE_MATRIX["input"]},
            *({"input": shape, "out_features": 8} for shape in ([2, 3, 8], [8], [2, 3, 2, 8])),
        ],
        prepackable=True,
    ),
    Op(
        "linear_int8",
        _QUANTISED_PARAMS,
        _int8_workload,
        examples=[_EXAMPLE],
        limits=_QUANTISED + _INT8_LIMITS,
    ),
    Op(
        "linear_int4",
        _QUANTISED_PARAMS
        | {
            "out_features": integer(draw=one_of(16, 32, 48, 80, 128), prefix=ARROW),
            "group_size": Param(_group_size, one_of(*GROUP_SIZES), 32, "g"),
        },
        _int4_workload,
        examples=[_EXAMPLE],
        limits=_QUANTISED + _INT4_LIMITS,
    ),
)
