"""Matrix products for references. They never use the kernel that the case is testing."""

import math

import torch
from torch import Tensor

from bench.worker.gate.answers.spare_hardware import on_gpu
from bench.worker.gate.bounds.builtin_bounds import ExactValue, Precision, scattered, split_k_error, summed

CHUNK = 2**18  # elementwise products that are held in memory at a time
MIN_DENSITY = 1 / 32  # above this a dense product is quicker than a sparse one, and needs little more memory


def product(left: Tensor, right: Tensor, precision: Precision) -> ExactValue:
    """`left @ right`, over a leading batch dimension if they have one. One of two matrices may be COO."""
    if left.is_sparse:
        return _sparse_product(left.coalesce(), right, precision)
    if right.is_sparse:
        return _sparse_product(right.t().coalesce(), left.T, precision).map(lambda t: t.T.contiguous())
    total, terms = exact_product(left, right, precision), torch.tensor(float(left.shape[-1])).double()
    squares = _matmul(left.square(), right.square())
    if not precision.split_k:
        return _accumulated(total, squares, terms, precision)
    error = split_k_error(total, squares, left.shape[-1], precision)
    return _accumulated(total, squares, terms, precision).widened(error)


def _accumulated(total: Tensor, squares: Tensor, terms: Tensor, precision: Precision) -> ExactValue:
    return (scattered if precision.scatters else summed)(total, squares, terms, precision)


def exact_product(left: Tensor, right: Tensor, precision: Precision) -> Tensor:
    # A float64 case may itself call the float64 matrix product, so its reference must not.
    return _elementwise_product(left, right) if precision.dtype == torch.float64 else _matmul(left, right)


def _matmul(left: Tensor, right: Tensor) -> Tensor:
    return on_gpu(lambda pair: pair[0] @ pair[1], (left, right))  # type: ignore[no-any-return]


def _elementwise_product(left: Tensor, right: Tensor) -> Tensor:
    if left.dim() == 3:
        products = [_elementwise_product(*pair) for pair in zip(left, right, strict=True)]
        return torch.stack(products) if products else left.new_empty(0, left.shape[1], right.shape[2])
    inner, columns = right.shape
    width = max(1, min(columns, CHUNK // max(inner, 1)))
    height = max(1, CHUNK // max(inner * width, 1))
    total = left.new_empty(len(left), columns)
    for column in range(0, columns, width):
        panel = right[:, column : column + width].T.contiguous()
        for row in range(0, len(left), height):
            terms = left[row : row + height, None, :] * panel
            total[row : row + height, column : column + width] = terms.sum(-1)
    return total


def _sparse_product(left: Tensor, right: Tensor, precision: Precision) -> ExactValue:
    """`left @ right` for a coalesced COO `left`. Each row's bound counts only that row's entries."""
    (row, column), values = left.indices(), left.values()
    terms = torch.bincount(row, minlength=len(left)).double()[:, None]
    nearly_dense = len(values) > MIN_DENSITY * left.numel()
    if nearly_dense and precision.dtype != torch.float64 and right.isfinite().all():
        dense = left.to_dense()
        return _accumulated(dense @ right, dense.square_() @ right.square(), terms, precision)
    total, squares = right.new_zeros(2, len(left), right.shape[1])
    step = max(1, CHUNK // max(right.shape[1], 1))
    for rows, columns, entries in zip(row.split(step), column.split(step), values.split(step), strict=True):
        products = right.index_select(0, columns).mul_(entries[:, None])
        total.index_add_(0, rows, products)
        squares.index_add_(0, rows, products.square_())
    return _accumulated(total, squares, terms, precision)


def reduced(terms: Tensor, axes: list[int], precision: Precision) -> ExactValue:
    """A plain sum over some axes."""
    count = math.prod(terms.shape[axis] for axis in axes)
    return summed(terms.sum(axes), terms.square().sum(axes), count, precision)
