"""Shows from a reference's operators that it does to every row what a trial saw it do to a few.

Equal results alone would not: two sets of rows may share a maximum, and code may branch on a size.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.multiprocessing.reductions import StorageWeakRef
from torch.overrides import TorchFunctionMode

from bench.worker.gate.answers.slices import Slicing
from bench.worker.gate.derived.factorisations import FACTORISATIONS, PIVOTED
from bench.worker.gate.derived.float64_run import Float64Run, Setting
from bench.worker.gate.derived.native_run import NativeRun
from bench.worker.gate.derived.operator_call import ATTENTION, OperatorCall, Watcher, is_dense, outputs_of
from bench.worker.gate.reference import in_float64

# These make the same values in every row, though they are given no rows.
_FILLS = {"expand", "zeros", "ones", "full", "new_zeros", "new_ones", "new_full"}
# These may add up all rows, and after them come only operators that are linear.
_SUMS = {"sum", "mm", "bmm", "mv", "convolution_backward", "embedding_dense_backward"}
_SUMS |= {f"native_{kind}_norm_backward" for kind in ("layer", "group", "batch")}
_LINEAR = {"add", "add_", "sub", "neg", "sum", "mul", "div", "clone", "_to_copy", "_unsafe_view"}
# These compare a row's number with a constant, which a trial may be too small to reach.
_BY_POSITION = {"triu", "tril", "triu_", "tril_"}
_ADDS_AXIS = {"stack", "select_backward"}  # their `dim` is no axis to work along
_UNCHECKED = re.compile("^_|backward|batch_norm")  # operators that may not check their sizes
_WAYS_OUT = {"numpy", "tolist", "data_ptr", "__array__", "__dlpack__"}


class NotByRows(Exception):
    """The reference does something that slices might change."""


@dataclass(frozen=True)
class Traced:
    func: Any
    leaves: list[Any]  # its arguments, with a shape in place of each tensor
    outputs: list[tuple[torch.Size, tuple[int, ...], torch.dtype] | None]  # with their strides
    holder: type | None  # of the outputs, unless the result is one tensor
    reads: list[int]  # the numbers of its tensors' storages
    writes: list[int | None]
    axes: list[int]  # that it works along


class Sealed(TorchFunctionMode):
    """Lets no values out to Python or NumPy, where a trace cannot follow them, but those of some tensors."""

    def __init__(self, allowed: Iterable[Tensor]) -> None:
        TorchFunctionMode.__init__(self)
        self._allowed = list(allowed)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") in _WAYS_OUT and not any(args[0] is each for each in self._allowed):
            raise NotByRows
        return func(*args, **(kwargs or {}))


class Trace(Float64Run):
    """Records each operator, and stops before one that is not safe to run on some rows."""

    def __init__(self, sliced: Iterable[Tensor], slicing: Slicing) -> None:
        super().__init__(Setting(NativeRun(), {}, {}))
        self.calls: list[Traced] = []
        self._slicing = slicing
        self._numbers: dict[StorageWeakRef, int] = {}
        self._own = set(map(_memory, sliced))  # the memory that it may write to

    def handle_view(self, call: OperatorCall) -> Any:
        leaves = _leaves(call)
        return self._recorded(call, leaves, super().handle_view(call))

    def handle(self, call: OperatorCall) -> Any:
        name, leaves, state = call.func.overloadpacket.__name__, _leaves(call), torch.get_rng_state()
        if call.func.namespace != "aten" or name in FACTORISATIONS or name in PIVOTED:
            raise NotByRows
        if not self._own.issuperset(map(_memory, call.written)) or not _sizes_fit(call, self._slicing):
            raise NotByRows
        outputs = outputs_of(result := super().handle(call))
        # Memory that no operator has filled is for code that the trace cannot see.
        is_hidden = "empty" in name and any(output.numel() for output in outputs)
        if is_hidden or self.unordered or not state.equal(torch.get_rng_state()):
            raise NotByRows
        self._own.update(set(map(_memory, outputs)) - set(map(_memory, call.tensors)))
        return self._recorded(call, leaves, result)

    def _recorded(self, call: OperatorCall, leaves: list[Any], result: Any) -> Any:
        holder = type(result) if isinstance(result, list | tuple) else None
        items = result if holder else [result]
        if not all(item is None or is_dense(item) for item in items):  # such as the number that `item` gives
            raise NotByRows
        outputs = [None if t is None else (t.shape, t.stride(), t.dtype) for t in items]
        reads, writes = (
            list(map(self._number, call.tensors)),
            [None if t is None else self._number(t) for t in items],
        )
        self.calls.append(Traced(call.func, leaves, outputs, holder, reads, writes, _axes(call)))
        return result

    def _number(self, tensor: Tensor) -> int:
        return self._numbers.setdefault(_memory(tensor), len(self._numbers))


def _sizes_fit(call: OperatorCall, slicing: Slicing) -> bool:
    """torch's inner operators trust their callers, and go out of bounds if the wrong tensors were sliced."""
    shapes = [tensor.shape for tensor in call.tensors if tensor.numel()]
    is_autograds = torch._C._current_graph_task_id() != -1
    if is_autograds or len(shapes) < 2 or torch.Tag.pointwise in call.func.tags:
        return True
    if not _UNCHECKED.search(call.name) or ("softmax" in call.name and len(set(shapes)) == 1):
        return True
    if "batch_norm" in call.name:
        return all(shape in (shapes[0], shapes[0][1:2]) for shape in shapes) and len(shapes[0]) > 1
    if call.name == ATTENTION:
        query, key, value = (tensor.shape for tensor in call.tensors[:3])
        return key == value and query[0] == key[0] and query[1] % key[1] == 0
    # Any axis of the whole length may have had to be sliced too. Past the batch, so may one of any length.
    return not (any(slicing.inputs.values()) or any(slicing.rows in shape for shape in shapes))


def for_all_rows(few: Sequence[Traced], many: Sequence[Traced], counts: tuple[int, int, int]) -> list[Traced]:
    """The calls that the third count of rows must give, from those of the first two."""

    def scaled(small: Any, large: Any) -> Any:
        if isinstance(small, list | tuple):
            return type(small)([scaled(*pair) for pair in zip(small, large, strict=True)])
        if repr(small) == repr(large):
            return small
        if type(small) is not int or small * counts[1] != large * counts[0]:
            raise NotByRows
        return small * counts[2] // counts[0]

    calls, totals = [], set[int | None]()
    for small, large in zip(few, many, strict=True):
        if small.func is not large.func:
            raise NotByRows
        call = replace(
            small, leaves=scaled(small.leaves, large.leaves), outputs=scaled(small.outputs, large.outputs)
        )
        _require_by_rows(small, call, counts[0], counts[2], totals)
        calls.append(call)
    return calls


def _require_by_rows(small: Traced, whole: Traced, rows: int, all_rows: int, totals: set[int | None]) -> None:
    """Rows must go into an operator if rows come out. Only sums may be made of them, and no row may meet one.

    `totals` gathers the storages that hold such sums.
    """
    name = small.func.overloadpacket.__name__
    given = [(a, b) for a, b in zip(small.leaves, whole.leaves, strict=True) if isinstance(a, torch.Size)]
    has_rows = name != "lift_fresh" and any(a != b for a, b in given)  # which brings in Python's values
    if (
        small.axes and has_rows and name not in _SUMS
    ):  # such as a running sum of terms that are nearly all zero
        one_shape, all_shape = next((a, b) for a, b in given if a != b)
        if any(one_shape[axis] != all_shape[axis] for axis in small.axes):
            raise NotByRows
    has_totals = bool(totals.intersection(small.reads))
    if has_totals and (has_rows or not (small.func.is_view or name in _LINEAR)):
        raise NotByRows
    for one, other, storage in zip(small.outputs, whole.outputs, small.writes, strict=True):
        if not (one and other and one[0].numel()):
            continue
        if one[0] == other[0]:
            if has_rows and name not in _SUMS:
                raise NotByRows
            totals.update([storage] * (has_rows or has_totals))
        elif (
            has_totals
            or not (has_rows or name in _FILLS)
            or other[0].numel() * rows != one[0].numel() * all_rows
        ):
            raise NotByRows
        if name in _BY_POSITION and one[0][-2:] != other[0][-2:]:
            raise NotByRows


def elements_read(small: Sequence[Traced], whole: Sequence[Traced], rows: int) -> tuple[int, int]:
    """The elements of one row in the largest tensor, and of the largest tensor that has no rows."""
    sizes = [
        (a.numel(), b.numel())
        for pair in zip(small, whole, strict=True)
        for a, b in zip(*([*c.leaves, *(o[0] for o in c.outputs if o)] for c in pair), strict=True)
        if isinstance(a, torch.Size)
    ]
    return max((b // rows for a, b in sizes if a != b), default=1), max(
        (a for a, b in sizes if a == b), default=0
    )


class DryRun(Watcher):
    """Runs the reference's own code at full size, and requires these calls of it. It computes nothing."""

    def __init__(self, calls: Sequence[Traced]) -> None:
        super().__init__()
        self.remaining = list(reversed(calls))

    def handle_view(self, call: OperatorCall) -> Any:
        expected = self._next(call)
        result = call.run()
        if [t.shape for t in outputs_of(result)] != [each[0] for each in expected.outputs if each]:
            raise NotByRows
        return result

    def handle(self, call: OperatorCall) -> Any:
        expected = self._next(call)
        if call.written and not expected.holder:
            return call.written[0]
        outputs = [each and _blank(*each) for each in expected.outputs]
        return expected.holder(outputs) if expected.holder else outputs[0]

    def _next(self, call: OperatorCall) -> Traced:
        expected = self.remaining.pop()
        if call.func is not expected.func or repr(_leaves(call)) != repr(expected.leaves):
            raise NotByRows
        return expected


def blank_like(tensor: Tensor) -> Tensor:
    """As a contiguous float64 copy would be."""
    dtype = in_float64(tensor.new_empty(0)).dtype
    return _blank(tensor.shape, torch.empty(tensor.shape, device="meta").stride(), dtype)


def _blank(shape: Sequence[int], strides: Sequence[int], dtype: torch.dtype) -> Tensor:
    """A tensor whose pages are never used, and so take no memory."""
    try:
        return torch.empty_strided(shape, strides, dtype=dtype)
    except RuntimeError:  # the system will not promise so much
        return torch.empty((), dtype=dtype).expand(shape)


def _axes(call: OperatorCall) -> list[int]:
    named = (
        None
        if call.func.is_view or call.name in _ADDS_AXIS
        else call.named.get("dim", call.named.get("dims"))
    )
    return [named] if isinstance(named, int) else list(named or ())


def _leaves(call: OperatorCall) -> list[Any]:
    return [leaf.shape if isinstance(leaf, Tensor) else leaf for leaf in call.leaves]


def _memory(tensor: Tensor) -> StorageWeakRef:
    return StorageWeakRef(tensor.untyped_storage())
