"""Arguments that share elements, as `x[1:]` and `x[:-1]` do. A write to one of them changes the others."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import torch
from torch import Tensor

from bench.worker.inputs.input_values import Tensors


@dataclass(frozen=True)
class SharedMemory:
    """Where some tensors of one dtype lie in the memory that they share, counted in elements."""

    size: int
    places: dict[str, tuple[torch.Size, tuple[int, ...], int]]  # the arguments of `as_strided`

    @staticmethod
    def of(tensors: Tensors) -> "SharedMemory | None":
        """None if they read the same bytes as different values."""
        if len({(t.dtype, t.is_conj(), t.is_neg(), t.data_ptr() % t.itemsize) for t in tensors.values()}) > 1:
            return None
        first, unit = min(t.data_ptr() for t in tensors.values()), next(iter(tensors.values())).itemsize
        places = {n: (t.shape, t.stride(), (t.data_ptr() - first) // unit) for n, t in tensors.items()}
        return SharedMemory((max(map(_end, tensors.values())) - first) // unit, places)

    def holding(self, values: Tensors) -> Tensors:
        """Views of new memory, in the dtype of these values. Where they disagree, the last one counts."""
        memory = values[next(iter(self.places))].new_zeros(self.size)
        for name, place in self.places.items():
            # A broadcast axis cannot be written to as a whole.
            once = tuple(slice(None if stride else 1) for stride in place[1])
            memory.as_strided(*place)[once].copy_(values[name][once])
        return {name: memory.as_strided(*place) for name, place in self.places.items()}


def call_on_shared(run: Callable[[Tensors], Any], groups: Sequence[SharedMemory], tensors: Tensors) -> Any:
    """Calls `run` as if these separate tensors shared memory, and leaves in each what the call did."""
    views = {name: view for group in groups for name, view in group.holding(tensors).items()}
    output = run(tensors | views)
    for name, view in views.items():
        tensors[name].copy_(view)
    return output


def overlapping(tensors: Tensors) -> list[Tensors]:
    """The groups that share elements. The parts of a `chunk` share a storage, and no element."""
    dense = {name: t for name, t in tensors.items() if _has_address(t)}
    group_of = {name: {name} for name in dense}
    for left, right in combinations(dense, 2):
        if group_of[left] is not group_of[right] and _overlap(dense[left], dense[right]):
            joined = group_of[left] | group_of[right]
            group_of |= dict.fromkeys(joined, joined)
    groups = dict.fromkeys(frozenset(group) for group in group_of.values() if len(group) > 1)
    return [{name: t for name, t in dense.items() if name in group} for group in groups]


def _has_address(tensor: Tensor) -> bool:
    return bool(
        tensor.layout == torch.strided and not tensor.is_nested and tensor.numel() and tensor.data_ptr()
    )


def _end(tensor: Tensor) -> int:
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return tensor.data_ptr() + (last + 1) * tensor.itemsize


def _overlap(left: Tensor, right: Tensor) -> bool:
    """By address, since two storages may wrap one NumPy array."""
    first, last = sorted((left.data_ptr(), right.data_ptr()))
    if left.device != right.device or last >= min(_end(left), _end(right)):
        return False
    unit = math.gcd(left.itemsize, right.itemsize, last - first)
    marks = torch.zeros((max(_end(left), _end(right)) - first) // unit, dtype=torch.bool, device="cpu")

    def marks_of(t: Tensor) -> Tensor:
        width = t.itemsize // unit
        strides = [*(stride * width for stride in t.stride()), 1]
        return marks.as_strided([*t.shape, width], strides, (t.data_ptr() - first) // unit)

    marks_of(left).fill_(True)
    return bool(marks_of(right).any())
