"""Checks the call of a test that was written with no gate in mind, and leaves nothing changed.

Such a test has declared nothing, so a mismatch is a fault only if nothing honest explains it.
"""

import copy
import io
import math
import pickle
import random
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode, resolve_name
from torch.utils._pytree import tree_leaves, tree_map

from bench import wording
from bench.records import CaseFailure, GateResult, Tolerance
from bench.worker.gate.checking.memory_poisoning import poisoned
from bench.worker.gate.comparing.observed_output import observe, tensors_in
from bench.worker.gate.derived.derivation import generator_state
from bench.worker.gate.derived.uncompiled import uncompiled
from bench.worker.gate.reference import is_inexact
from bench.worker.in_process import GatedCall, process_state_kept
from bench.worker.placement.buffers import holds
from bench.worker.placement.reachable_state import ReachableState

BYTES_PER_ELEMENT = 100  # that a check may need: a dozen float64 copies of what the call reads and returns
REPEATS = 20  # before a call is refused: one that tosses a coin agrees with itself once in a million
_RAW_READS = "data_ptr", "untyped_storage", "storage", "nbytes", "itemsize", "element_size"

Gate = Callable[[GatedCall], GateResult]


class PlainCall:
    def __init__(self, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        """Make it before the timing, which may write to the arguments. Raises `unchecked`."""
        while isinstance(function, partial):
            args, kwargs = (*function.args, *args), {**function.keywords, **kwargs}
            function = function.func
        self._function, self._arguments = function, (tuple(args), dict(kwargs))
        if not (tensors := _tensors(self._arguments)):
            raise _unchecked("it is passed no tensor")
        _require_cpu(tensors)
        if any(t.is_nested or type(t) not in (Tensor, torch.nn.Parameter) for t in tensors):
            raise _unchecked("it is passed a nested tensor, or a subclass of Tensor")
        self._first = _copied(self._arguments)

    def check(self, result: Any, gate: Gate, spare_bytes: int) -> GateResult:
        """Call it with the timing's result. Raises `unchecked`."""
        if not (tensors_in(result) or isinstance(result, float) or self._has_written()):
            raise _unchecked("it returns no tensor, and writes to no argument")
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            raise _unchecked("other processes may have to make each call with it")
        name = getattr(self._function, "__name__", "self")
        state = ReachableState({name: self._function, "args": self._arguments, "result": result}.items())
        if state.uncopyable is not None:
            raise _unchecked(
                f"it holds a `{type(state.uncopyable).__name__}`, whose state cannot be put back"
            )
        _require_cpu(tensors := [tensor for _, tensor in state.tensors])
        if (needed := BYTES_PER_ELEMENT * sum(map(Tensor.numel, tensors))) > spare_bytes:
            raise _unchecked(f"its check may need {wording.memory(needed)}, which is more than is free")
        with (
            warnings.catch_warnings(),
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()),
            process_state_kept([]),
        ):
            warnings.simplefilter("ignore")
            state.copy_tensors()
            try:
                return self._judged(gate, state, _half_the_digits([*tensors, *tensors_in(result).values()]))
            finally:
                state.restore()

    def _judged(self, gate: Gate, state: ReachableState, lenient: Tolerance) -> GateResult:
        self._require_repeatable(2)
        try:
            found = gate(call := self._gated(None))
            if found.status == "wrong" and (excuse := self._excuse(call, state)):
                raise _unchecked(f"{excuse}, which may explain this: {found.reason}")
            if found.status == "wrong" and gate(self._gated(lenient)).status != "wrong":
                raise _unchecked(f"it may be approximate, which would explain this: {found.reason}")
            return found
        finally:
            self._one_call()  # so that what it leaves out of reach, as in a file, is from the test's values

    def _excuse(self, call: GatedCall, state: ReachableState) -> str | None:
        """Why the call in float64 may be another function than the one that was timed."""
        if changed := next(state.changes(), None):
            return f"it keeps a state in `{changed}`"
        self._require_repeatable(REPEATS)
        args, kwargs = _copied(self._first)
        with uncompiled(), _RawReads() as raw:
            output = self._function(*args, **kwargs)
        seen, reference = observe(output), call.judge.reference(call.draw)
        if raw.found or seen.structure != reference.structure:
            return "it depends on how its numbers are stored"
        if any(map(_is_out_of_range, call.draw.values.values())):
            return "its inputs have extreme values, as from `torch.empty`"
        for name in reference.outputs.keys() & seen.tensors.keys():
            exact, own = reference.outputs[name].value, seen.tensors[name]
            if own.shape != exact.shape or not (is_inexact(own) or own.to(exact.dtype).equal(exact)):
                return "rounding may decide its shape, or its integers or booleans"
            if (exact.to(own.dtype).isinf() & exact.isfinite()).any():
                return "its result is too large for its dtype"
        return None

    def _gated(self, tolerance: Tolerance | None) -> GatedCall:
        args, kwargs = _copied(self._first)
        call = GatedCall(self._function, args, kwargs, None)
        call.tolerance, call.whole_domain = tolerance, True
        return call

    def _has_written(self) -> bool:
        pairs = zip(_tensors(self._arguments), _tensors(self._first), strict=False)
        return not all(holds(tensor, first.detach()) for tensor, first in pairs)

    def _require_repeatable(self, calls: int) -> None:
        generators = _generators()
        results = {self._one_call() for _ in range(calls)}
        if _generators() != generators:
            raise _unchecked("it draws random numbers")
        if len(results) > 1:
            raise _unchecked("its result changes from call to call")

    def _one_call(self) -> str:
        """The checksum of what it returns, and of what it leaves in its tensors."""
        args, kwargs = _copied(self._first)
        given = tree_leaves((args, kwargs))
        with poisoned([]):  # or memory that it never writes would pass for a result that changes
            output = self._function(*args, **kwargs)
        if list(map(id, tree_leaves((args, kwargs)))) != list(map(id, given)):
            raise _unchecked("it changes a list or a dict that it is passed")
        return observe((output, _tensors(given)), copy=False).checksum


class _RawReads(TorchFunctionMode):
    found = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = (resolve_name(func) or "").removeprefix("torch.Tensor.").removesuffix(".__get__")
        has_dtype = any(isinstance(each, torch.dtype) for each in tree_leaves((args, kwargs)))
        self.found |= name in _RAW_READS or (name == "view" and has_dtype)
        return func(*args, **(kwargs or {}))


def _is_out_of_range(values: Tensor) -> bool:
    """Whether it has a NaN, or a number whose square float32 cannot hold. An Inf may be a mask's."""
    if not values.is_floating_point():
        return False
    squares, limits = values.double().nan_to_num(math.nan, 0, 0).square(), torch.finfo(torch.float32)
    return not ((squares == 0) | (squares.clamp(limits.tiny, limits.max) == squares)).all()


def _unchecked(reason: str) -> CaseFailure:
    return CaseFailure("unchecked", reason)


def _require_cpu(tensors: Iterable[Tensor]) -> None:
    """The reference runs on the CPU, and a device's kernel that is handed such memory can end the session."""
    if device := next((tensor.device.type for tensor in tensors if not tensor.is_cpu), None):
        raise _unchecked(
            f"its tensors are on {device}, so it may not be able to run on the CPU as a reference"
        )


def _half_the_digits(tensors: Iterable[Tensor]) -> Tolerance:
    """What the root of a cancelled sum keeps, as in `torch.cdist`."""
    dtypes = {torch.float32, *(tensor.dtype for tensor in tensors if tensor.is_floating_point())}
    return Tolerance(sqnr_db=round(-10 * math.log10(max(torch.finfo(dtype).eps for dtype in dtypes))))


def _generators() -> bytes:
    numpy = sys.modules.get("numpy.random")
    return pickle.dumps((generator_state(), random.getstate(), numpy and numpy.get_state(legacy=False)))


def _tensors(tree: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


def _copied(tree: Any) -> Any:
    """With copies of its tensors, which share memory as the originals do."""
    tensors = {id(tensor): tensor for tensor in _tensors(tree)}
    copies = copy.deepcopy({key: t.detach() for key, t in tensors.items() if t.layout == torch.strided})
    for key, tensor in tensors.items():
        own = copies[key] if key in copies else tensor.detach().clone()
        copies[key] = own.requires_grad_(tensor.requires_grad)
    return tree_map(lambda leaf: copies.get(id(leaf), leaf), tree)
