"""Matrix products: the dense one, with torch's broadcasting, and those with a sparse matrix.

On every backend, the FLOPs of a sparse product count only its stored entries.
"""

import math
from dataclasses import replace
from itertools import zip_longest
from random import Random

from bench import wording
from bench.catalog.op import SPARSE_MATRIX, Op, Operand, Workload, checked_input
from bench.catalog.parameters import SIZES, dense_tensor, draw_sparse_matrix, flag, integer, number, tensor
from bench.catalog.parsers import Invalid
from bench.catalog.shared_limits import FORWARD_ONLY, NEEDS_MKL, NO_HALF_SPARSE, SPARSE_PRODUCT_LAYOUTS
from bench.catalog.tensor_specs import TensorSpec
from bench.serialisation import Json


def _spec(params: Json, name: str) -> TensorSpec:
    spec = checked_input(params, name=name)
    if not params[flag_name := f"transpose_{name}"]:
        return spec
    if len(spec.shape) < 2 or spec.strides or spec.layout:
        raise Invalid(
            f"`{flag_name}` needs a matrix or a batch of them, with no strides or layout", flag_name
        )
    batch = (math.prod(spec.shape[axis + 1 :]) for axis in range(len(spec.shape) - 2))
    return replace(spec, strides=(*batch, 1, spec.shape[-2]))


def _workload(params: Json) -> Workload:
    left, right = _spec(params, "input"), _spec(params, "other")
    batches = list(zip_longest(left.shape[-3::-1], right.shape[-3::-1], fillvalue=1))[::-1]
    inner = left.shape[-1]
    if inner != right.shape[-2:][0] or any(a != b and 1 not in (a, b) for a, b in batches):
        shapes = f"{wording.shape(left.shape)} cannot be multiplied by {wording.shape(right.shape)}"
        raise Invalid(
            f"{shapes}; give both shapes as they are multiplied, even if one is transposed", "other"
        )
    output = (*(b if a == 1 else a for a, b in batches), *left.shape[-2:-1], *right.shape[1:][-1:])
    operands = {"input": Operand(left), "other": Operand(right)}
    return Workload(operands, output, flops=2.0 * math.prod(output) * inner)


def _draw_other(source: Random, drawn: Json) -> list[int]:
    shape = TensorSpec.of(drawn["input"]).shape
    batch = [source.choice((size, size, 1)) if size > 1 else source.randint(1, 3) for size in shape[:-2]]
    matrix = [*batch[source.choice((0, 0, 1, 3)) :], shape[-1], source.choice(SIZES)]
    return [shape[-1]] if source.random() < 0.1 else matrix


def _sparse_workload(params: Json) -> Workload:
    spec = checked_input(params, [2], "a matrix")
    (rows, inner), columns = spec.shape, params["columns"]
    other = Operand(TensorSpec((inner, columns)), takes_layout=False)
    operands = {"input": Operand(spec, "weight", sparse_reference=True), "other": other}
    return Workload(operands, (rows, columns), flops=2.0 * spec.stored * columns)


def _addmm_workload(params: Json) -> Workload:
    workload = _sparse_workload(params)
    addend = Operand(TensorSpec(workload.output or ()), takes_layout=False)
    return replace(workload, operands={**workload.operands, "addend": addend})


def _both_sparse_workload(params: Json) -> Workload:
    left, right = checked_input(params, [2], "a matrix"), checked_input(params, [2], "a matrix", "other")
    if left.shape[1] != right.shape[0]:
        shapes = f"{wording.shape(left.shape)} by {wording.shape(right.shape)}"
        raise Invalid(f"cannot multiply {shapes}; give `other` as many rows as `input` has columns", "other")
    operands = {"input": Operand(left, "weight", sparse_reference=True), "other": Operand(right)}
    flops = 2.0 * left.stored * right.stored / left.shape[1]
    return Workload(operands, (left.shape[0], right.shape[1]), flops)


_BATCHED = {"input": [2, 2, 5, 8], "other": [2, 1, 8, 3]}
_SPARSE_PARAMS = {
    "input": tensor("the sparse matrix"),
    "columns": integer(prefix="n", doc="of the dense matrix on its right"),
}
_RIGHT_MATRIX = tensor(
    "the right matrix, with the same spec as `input`",
    lambda source, drawn: draw_sparse_matrix(source, TensorSpec.of(drawn["input"]).shape[-1]),
    default=lambda params: params["input"],
    prefix="by ",
)

OPS = (
    Op(
        "matmul",
        {
            "input": dense_tensor("`[..., M, K]`, or a vector", 1, 4),
            "other": tensor("`[..., K, N]`, or a vector", _draw_other, prefix="@ "),
            "transpose_input": replace(flag(False), doc="stores it with its last two axes swapped"),
            "transpose_other": replace(flag(False), doc="likewise"),
        },
        _workload,
        {"channels_last": ()},
        examples=[_BATCHED],
        aliases=("mm", "bmm", "gemm"),
    ),
    Op(
        "sparse_matmul",
        _SPARSE_PARAMS,
        _sparse_workload,
        SPARSE_PRODUCT_LAYOUTS,
        examples=[SPARSE_MATRIX | {"columns": 4}],
        aliases=("spmm", "sparse_mm"),
    ),
    Op(
        "addmm",
        _SPARSE_PARAMS | {"alpha": number(1.0), "beta": number(1.0)},
        _addmm_workload,
        SPARSE_PRODUCT_LAYOUTS,
        examples=[SPARSE_MATRIX | {"columns": 4, "alpha": 0.7, "beta": 0.3}],
        aliases=("sparse_addmm",),
    ),
    Op(
        "sparse_sparse_matmul",
        {"input": tensor("the left matrix"), "other": _RIGHT_MATRIX},
        _both_sparse_workload,
        {
            "sparse_coo": (NO_HALF_SPARSE,),
            "sparse_csr": (NO_HALF_SPARSE, NEEDS_MKL),
            "sparse_csc": (NO_HALF_SPARSE, NEEDS_MKL, FORWARD_ONLY),
        },
        examples=[SPARSE_MATRIX],
        aliases=("spgemm",),
    ),
)
