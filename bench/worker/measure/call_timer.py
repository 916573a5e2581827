"""Runs a prepared call in the timed loop: single calls for the gate, and blocks for the time."""

import math
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch

from bench.worker.measure import timed_loop
from bench.worker.measure.clocks import Clock
from bench.worker.measure.cold_cache import InputCopies, Variables
from bench.worker.placement.buffers import is_sparse, stored_values
from bench.worker.placement.prepared_call import PreparedCall

MAX_FLUSHED_CALLS = 10  # in a block: a flush can take a hundred times as long as the call that follows it


class CallTimer:
    runs_python = True  # whether the kernel's Python, and so torch's dispatcher, runs in each timed call

    def __init__(self, call: PreparedCall, clock: Clock, rotates: bool = False) -> None:
        """With `rotates`, each call of a block takes the next of `copies`."""
        self.call, self.clock, self._rotates = call, clock, rotates
        self.flush: Callable[[], object] | None = None  # of the device's cache, before each timed call
        self.around_loop: Callable[[], AbstractContextManager[object]] = nullcontext  # for a profiler
        self.most_calls = sys.maxsize  # in a block
        self.changed: list[str] = []  # the inputs that the call writes to, restored before each block
        self.copies: InputCopies | None = None
        self.last_output: Any = None  # of the last block
        self.fastest_ns = math.inf  # of a call in any block
        self.total_ns = 0  # of all blocks
        self.calls_per_block = 1  # in the last one
        self._loop = timed_loop.compile_loop(call.statement, list(call.variables), clock, rotates)

    def once(self) -> tuple[int, Any]:
        return self.repeat(1)

    def repeat(self, calls: int, restore: bool = True) -> tuple[int, Any]:
        """The nanoseconds and the last output of calls on the original buffers, in the timed loop."""
        if restore:
            self.restore()
        if self.changed:  # more calls in a row than were timed might take its values out of range
            calls = min(calls, self.calls_per_block)
        return self._run([self.call.variables] * (calls if self._rotates else 1), calls)

    def call_directly(self) -> Any:
        """One call of the kernel itself, for a profiler to watch."""
        return self._loop(self.call.kernel, [self.call.variables], 1)[1]

    def restore(self) -> None:
        self.call.restore(self.changed, [self.call.variables])

    def calibrate(
        self, block_ns: float, block: timed_loop.BlockTimer | None = None, call_ns: float = math.inf
    ) -> int:
        """Warms up, and gives the calls for a block of this length, or longer if the clock is costly."""
        block_ns = max(block_ns, self.clock.overhead_ns / timed_loop.CLOCK_SHARE)
        most = MAX_FLUSHED_CALLS if self.flush else self.most_calls
        calls = self._steady_calls(timed_loop.calibrate(block or self.block, block_ns, most, call_ns))
        if self.changed and self.copies:  # warming up may have used a copy twice over
            self.copies.used = self.copies.all
        return calls

    def block(self, calls: int) -> int:
        """The nanoseconds that so many calls take."""
        call, copies = self.call, self.copies
        self.last_output = None  # freed first, so that the call gets the same memory as in any other block
        # With copies, those last used are restored, since restoring brings them into the cache.
        call.restore(self.changed, copies.used if copies else [call.variables])
        if self.flush:
            elapsed = 0
            for _ in range(calls):
                self.last_output = None
                one_call, self.last_output = self._run_after(self.flush)
                elapsed += one_call
        else:
            sets = copies.take(calls) if copies else [call.variables] * (calls if self._rotates else 1)
            elapsed, self.last_output = self._run(sets, calls)
        self.fastest_ns = min(self.fastest_ns, elapsed / calls)
        self.total_ns, self.calls_per_block = self.total_ns + elapsed, calls
        return elapsed

    def _run(self, sets: Sequence[Variables], calls: int) -> tuple[int, Any]:
        with self.around_loop():
            return self._loop(self.call.kernel, sets, calls)

    def _run_after(self, flush: Callable[[], object]) -> tuple[int, Any]:
        """The clock waits for the flush to end, or work on another stream could hide behind it."""
        flush()
        return self._run([self.call.variables], 1)

    def _steady_calls(self, calls: int) -> int:
        """At most `calls`: as many as an in-place op can make before its values leave the normal range.

        Inf, NaN and subnormals have speeds of their own, which are not the op's.
        """
        if self.changed and self.copies:
            return min(calls, len(self.copies.all))
        start = self._count_abnormal(1) if self.changed else None
        while start and calls > 1:
            abnormal, zeros, total = self._count_abnormal(calls)
            # A sum may cancel to zero here and there. If most values are zero, they have decayed.
            if abnormal <= start[0] and zeros - start[1] <= (total - start[1]) // 2:
                break
            calls //= 2
        return calls

    def _count_abnormal(self, calls: int) -> tuple[int, int, int]:
        """After a block: how many values are not finite or subnormal, how many are zero, and of how many."""
        self.block(calls)
        abnormal = zeros = total = 0
        for tensor in map(self.call.inputs.__getitem__, self.changed):
            if tensor.is_floating_point():
                size = (
                    (stored_values(tensor) if is_sparse(tensor) else tensor.to_dense()).cpu().abs().double()
                )
                # float16 is computed as float32, in which its subnormals are normal.
                tiny = torch.finfo(torch.promote_types(tensor.dtype, torch.float32)).tiny
                abnormal += int((~size.isfinite() | ((size > 0) & (size < tiny))).sum())
                zeros, total = zeros + int((size == 0).sum()), total + size.numel()
        return abnormal, zeros, total
