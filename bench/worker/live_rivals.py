"""The requests of a visit, for callables that are timed in the user's own process."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from bench.catalog.backends import parse_backend
from bench.catalog.dtypes import BYTES, FLOATING
from bench.records import Block, CaseFailure, Evidence, GateResult, Status, Tolerance
from bench.serialisation import Json
from bench.worker.gate.reference import dtype_name
from bench.worker.in_process import GatedCall
from bench.worker.kernels.build_cache import BuildCache
from bench.worker.kernels.users_builds import USERS_BUILDS
from bench.worker.measure import profiling
from bench.worker.measure.turns import Turns
from bench.worker.placement import devices
from bench.worker.placement.buffers import refill
from bench.worker.placement.constant_inputs import is_constant
from bench.worker.process.build_info import describe_build as describe_build
from bench.worker.process.error_messages import explain
from bench.worker.process.heap import padded, warm_up_heap

_NO_INPUT = "it is passed no tensor, so it was not tried on new values; pass its tensors as arguments"
_CONSTANT = "{} holds one value throughout, which can hide a fault in its use; pass random values"


def describe(args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Json, Json]:
    """The arguments as a suite's `op: custom` would give them, and the axes that they imply."""
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    dtype = next((name for t in tensors if (name := dtype_name(t.dtype)) in FLOATING), "float32")

    def described(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            own = dtype_name(value.dtype)
            if own not in BYTES:
                return f"{own}{list(value.shape)}"
            return {"shape": list(value.shape)} | ({} if own == dtype else {"dtype": own})
        if isinstance(value, Mapping | list | tuple):
            return [described(item) for item in (value.items() if isinstance(value, Mapping) else value)]
        if value is None or isinstance(value, bool | int | float | str):
            return value
        return str(value) if isinstance(value, torch.dtype | torch.device) else type(value).__name__

    params = {"args": described(args), "kwargs": {name: described(each) for name, each in kwargs.items()}}
    device = next((t.device for t in tensors if not t.is_cpu), "cpu")
    return params, {"dtype": dtype, "backend": parse_backend(f"dense@{device}")}


@contextmanager
def building_in(libraries: str, build: str) -> Iterator[None]:
    """What a call builds with `load` or `load_inline` meanwhile is kept in this folder, as in a worker."""
    with (
        tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True) as scratch,
        USERS_BUILDS.taken_through(BuildCache(Path(libraries), build, Path(scratch), str(Path.cwd()))),
    ):
        yield


@contextmanager
def rivals(
    kernels: Sequence[Callable[..., Any]],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    reference: Callable[..., Any] | None,
    canonical: Callable[[Any], Any] | None,
    tolerance: Tolerance | None,
    threads: int,
) -> Iterator[list["LiveRival"]]:
    """With no `reference`, the first kernel is one. torch's settings are put back afterwards."""
    warm_up_heap()
    original = GatedCall(kernels[0], args, kwargs, reference, canonical)
    original.tolerance = tolerance
    original.keep_cudnn_tf32()
    with original.settings(), _buffers_kept([*kernels, *tree_leaves((args, kwargs))]):
        torch.set_num_threads(threads)
        yield [LiveRival(original, kernel, threads) for kernel in kernels]


@contextmanager
def _buffers_kept(values: Sequence[Any]) -> Iterator[None]:
    """A module in training mode updates its running statistics in each call."""
    owners = (getattr(value, "__self__", value) for value in values)
    buffers = (buffer for owner in owners if isinstance(owner, torch.nn.Module) for buffer in owner.buffers())
    kept = [(buffer, buffer.detach().clone()) for buffer in buffers if not torch.nn.parameter.is_lazy(buffer)]
    try:
        yield
    finally:
        for buffer, before in kept:
            refill(buffer, before)


class LiveRival:
    """Each visit has new copies of the tensors, so that no rival can change another's, or the user's."""

    def __init__(self, original: GatedCall, kernel: Callable[..., Any], threads: int) -> None:
        self._original, self._kernel, self._threads = original, kernel, threads
        self._call: GatedCall | None = None
        self._observed: Json = {}  # the evidence that is not the judge's

    def open(
        self, first_visit: bool, checksum: str | None, allow_unchecked: bool, padding: Sequence[int] = ()
    ) -> None:
        self._is_first_visit = first_visit
        with self._request():
            self._padding = padded(padding[::2])
            self._call = call = self._original.of_rival(self._kernel)
            self._timer, self._checks = call.timer_and_checks(checksum=checksum, first_visit=first_visit)
            self._padding += padded(padding[1::2])
            self._turns = Turns(self._timer, self._timer.block, call.device == "cpu")
            if checksum is None:
                self._checks.before_timing(allow_unchecked)
            call.written = self._timer.changed
            if not call.inputs:
                call.judge.notes.append(_NO_INPUT)
            if checksum is None and any(map(is_constant, call.draw.values.values())):
                seen = call.scaled_inputs(1, call.renewable).values  # the most varied that the gate tries
                unvaried = (name for name in seen if name not in call.written and is_constant(seen[name]))
                call.judge.notes += map(_CONSTANT.format, unvaried)

    def warm_up(self, block_ns: float, call_ns: float | None = None) -> tuple[int, float]:
        with self._request():
            return self._turns.warm_up(block_ns, call_ns)

    def turn(self, calls: int, blocks: int) -> list[Block]:
        with self._request():
            return self._turns.turn(calls, blocks)

    def confirm(self) -> GateResult:
        checks = self._checks
        with self._request():
            if self._is_first_visit:
                checks.after_timing(profile=self._profile)
            else:
                checks.after_later_timing(self._turns.gate_ns)
        status: Status = "unchecked" if checks.unchecked else "ok"
        return GateResult(status, checks.unchecked, self._evidence(), checks.checksum)

    def close(self) -> None:
        """Frees the visit's tensors."""
        self._call = None
        for name in ("_timer", "_checks", "_turns", "_padding"):
            vars(self).pop(name, None)

    def _profile(self) -> int | None:
        assert self._call
        operators = None
        if not torch._C._autograd._profiler_enabled():  # the user's own, which cannot be nested
            self._timer.restore()
            kernels, peak, _, operators = profiling.profile(self._timer.call_directly, self._call.device)
            self._observed |= {"kernels": kernels, "peak_bytes": peak}
        self._observed["counted_flops"], self._observed["counted_bytes"] = self._original.cost
        return operators

    def _evidence(self) -> Evidence:
        if not self._call:
            return Evidence()
        device = devices.device_name(self._call.device)
        return replace(self._call.judge.evidence, device=device, **self._observed)

    @contextmanager
    def _request(self) -> Iterator[None]:
        """Whatever a rival raises is its own failure, and the settings that it changes reach no other."""
        try:
            with torch.set_grad_enabled(torch.is_grad_enabled()):
                yield
            if (threads := torch.get_num_threads()) != self._threads:
                change = f"from {self._threads} to {threads}"
                raise CaseFailure("wrong", f"the call changed the number of threads {change}")
        except (Exception, SystemExit) as error:
            torch.set_num_threads(self._threads)
            failure = error if isinstance(error, CaseFailure) else explain(error)
            raise CaseFailure(failure.status, failure.reason, self._evidence()) from error
