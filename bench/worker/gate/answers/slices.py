"""Finds an axis along which a reference treats each row on its own, so that it can be run in slices."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

from bench.worker.gate.reference import in_float64, is_inexact
from bench.worker.inputs import random_values
from bench.worker.inputs.input_values import Tensors

LARGE_ELEMENTS = 2**21  # of a case's inputs and outputs: with fewer, the trial would cost more than it saves
SLICE_ELEMENTS = 2**19  # in a slice's largest tensor: its temporaries stay in the cache, and get no new pages
SAMPLE_ELEMENTS = 2**17  # in the rows that stand for all: for a median, and on new values
TRIAL_ELEMENTS = 2**15  # in the rows of a trial and the tensors that they share, if three rows have fewer
MIN_ROWS = 8  # on an axis that is worth slicing
MAX_TRIALS = 12
AGREEMENT = 1e-11  # of an element and the median: more than another order of float64 sums gives


class Trial(NamedTuple):
    """A run of the reference in float64."""

    outputs: list[Tensor]
    calls: list[Any]  # of operators, if its code is unknown; see `derived/traces.py`


@dataclass(frozen=True)
class Slicing:
    rows: int
    inputs: dict[str, int]  # the axis of each input that is sliced
    outputs: list[int | None]  # and of each output; None for one that is the sum of the slices' outputs
    row_elements: int  # of one row, in the largest tensor
    shared_elements: int = 0  # of the tensors that every slice reads whole, such as weights

    def slices(self) -> list[slice]:
        """Each has two rows or more, since an axis of size 1 may be squeezed or broadcast."""
        count = max(1, self.rows // self.rows_in(max(SLICE_ELEMENTS, self.shared_elements // 8)))
        return [slice(n * self.rows // count, (n + 1) * self.rows // count) for n in range(count)]

    def sample(self, elements: int = SAMPLE_ELEMENTS) -> Tensor:
        """An odd number of evenly spaced rows, with the first and the last."""
        count = min(self.rows_in(elements), self.rows // 4) | 1
        return torch.arange(count) * (self.rows - 1) // (count - 1)

    def rows_in(self, elements: int) -> int:
        return max(2, elements // self.row_elements)

    def whole_shape(self, output: int, shape: torch.Size) -> list[int]:
        """Of the output at this position, which has that shape for some rows."""
        return [self.rows if axis == self.outputs[output] else size for axis, size in enumerate(shape)]

    def inputs_at(self, values: Tensors, rows: slice | Tensor) -> Tensors:
        """Only those that are sliced."""
        return {
            name: rows_of(values[name], axis, rows) for name, axis in self.inputs.items() if name in values
        }


def rows_of(tensor: Tensor, axis: int, rows: slice | Tensor) -> Tensor:
    return tensor[(*[slice(None)] * axis, rows)]


def find_slicing(
    values: Tensors,
    trial: Callable[[Tensors, Slicing], Trial],
    confirm: Callable[[Tensors, Slicing, Trial, Trial], Slicing] | None = None,
) -> Slicing | None:
    """Rows must give the same results in other company and in another order.

    With `confirm`, which may ask for more, an output may also be a sum over the rows.
    """
    if any(tensor.layout != torch.strided for tensor in values.values()):
        return None
    wide = cache(lambda name: in_float64(values[name]))
    for rows, axes in itertools.islice(_candidates(values), MAX_TRIALS):
        row_elements = max(values[name].numel() for name in axes) // rows
        shared = {name: wide(name) for name in values if name not in axes}
        slicing = Slicing(rows, axes, [], row_elements, sum(tensor.numel() for tensor in shared.values()))
        count = len(tried := slicing.sample(max(TRIAL_ELEMENTS - slicing.shared_elements, 0)))
        sample = {name: _uneven(t, name) for name, t in slicing.inputs_at(values, tried).items()}
        some = 1 + torch.randperm(count - 1, generator=random_values.generator("rows"))[: count // 2 + 1]
        try:
            # Code that keeps a table for each size then makes other calls for `few` than for `many`, and
            # gets no dry run, whose unwritten tensors it would keep.
            for _ in range(2 if confirm else 1):
                few = trial(values | shared | slicing.inputs_at(sample, some), slicing)
            many = trial(values | shared | sample, slicing)
            outputs = [_axis_of(*pair, some, count) for pair in zip(few.outputs, many.outputs, strict=True)]
            if None in outputs:
                others = torch.arange(count)[~torch.isin(torch.arange(count), some)]
                rest = trial(values | shared | slicing.inputs_at(sample, others), slicing)
                parts = zip(outputs, few.outputs, rest.outputs, many.outputs, strict=True)
                if not (confirm and all(agree(a + b, total) for axis, a, b, total in parts if axis is None)):
                    continue
            sizes = [
                t.numel() // count for t, axis in zip(many.outputs, outputs, strict=True) if axis is not None
            ]
            slicing = Slicing(rows, axes, outputs, max(row_elements, max(sizes)), slicing.shared_elements)
            return confirm(values | shared, slicing, few, many) if confirm else slicing
        except Exception:  # it does not take these sizes, or its rows are not independent
            continue
    return None


def _candidates(values: Tensors) -> Iterator[tuple[int, dict[str, int]]]:
    """The length of an axis of one of the largest inputs, and the axes of the others that may go with it."""
    seen = []
    for leader in sorted(values, key=lambda name: -values[name].numel())[:3]:
        shape = values[leader].shape
        long = (axis for axis, size in enumerate(shape) if size >= MIN_ROWS)
        for axis in sorted(long, key=lambda axis: math.prod(shape) // shape[axis] > SLICE_ELEMENTS):
            rows, from_end = shape[axis], axis - len(shape)
            alike = {n: axis for n, t in values.items() if t.dim() == len(shape) and t.shape[axis] == rows}
            leading = {n: axis for n, t in values.items() if t.shape[axis:][:1] == (rows,)}
            trailing = {
                n: t.dim() + from_end
                for n, t in values.items()
                if t.shape[from_end:][:1] == (rows,) and t.dim() >= -from_end
            }
            anywhere = {n: t.shape.index(rows) for n, t in values.items() if rows in t.shape} | alike
            for axes in alike, leading, trailing, anywhere, {leader: axis}:
                if axes not in seen:
                    seen.append(axes)
                    yield rows, axes


def _uneven(tensor: Tensor, name: str) -> Tensor:
    """Rows that were all alike would agree whatever the reference did with them."""
    if not is_inexact(tensor):
        return tensor
    factors = torch.rand(tensor.shape, generator=random_values.generator("uneven", name)).div_(8).add_(7 / 8)
    return in_float64(tensor) * factors


def _axis_of(few: Tensor, many: Tensor, some: Tensor, count: int) -> int | None:
    """The axis of an output along which its rows lie; None if it may be their sum. Raises ValueError."""
    if few.shape == many.shape and few.is_floating_point():
        return None
    (axis,) = (at for at, sizes in enumerate(zip(few.shape, many.shape, strict=True)) if sizes[0] != sizes[1])
    if many.shape[axis] != count or not agree(few, rows_of(many, axis, some)):
        raise ValueError
    return axis


def agree(left: Tensor, right: Tensor) -> bool:
    """Whether two float64 runs have given the same result."""
    if left.shape != right.shape or left.dtype != right.dtype:
        return False
    if left.equal(right) or not is_inexact(left):
        return left.equal(right)
    size = right.abs().nan_to_num_(0, 0, 0)
    return left.allclose(
        right, AGREEMENT, AGREEMENT * float(size[size > 0].median().nan_to_num()), equal_nan=True
    )
