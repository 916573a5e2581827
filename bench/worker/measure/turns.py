"""A side's part in taking turns: its warm-up, and its blocks with what other programs took from each."""

import math
import sys
from time import perf_counter_ns, thread_time_ns
from typing import NamedTuple

from bench.records import Block
from bench.worker.measure.call_timer import CallTimer
from bench.worker.measure.timed_loop import BlockTimer

if sys.platform == "linux":
    import resource

SETTLING_BLOCKS = 10  # glibc may give each of the first blocks fresh pages, at up to four times the cost...
SETTLING_NS = 200_000_000  # ...and the warm-up waits no longer than this for that to end
QUIET_NS_PER_FAULT = 50_000  # page faults that are rarer than this take no more than a few percent of a block
MISLEADING_FACTOR = 2  # a call that took so many times as long in the gate met page faults or a busy core


class _Usage(NamedTuple):
    """Of this thread so far. Only Linux tells."""

    off_cpu_ns: int = 0
    sleeps: int = 0  # the times that it gave up the CPU
    preemptions: int = 0  # the times that it was made to
    page_faults: int = 0


def _usage() -> _Usage:
    if sys.platform != "linux":
        return _Usage()
    usage = resource.getrusage(resource.RUSAGE_THREAD)
    return _Usage(perf_counter_ns() - thread_time_ns(), usage.ru_nvcsw, usage.ru_nivcsw, usage.ru_minflt)


class Turns:
    def __init__(self, timer: CallTimer, block: BlockTimer, on_cpu: bool) -> None:
        self._timer, self._block, self._on_cpu = timer, block, on_cpu
        self.gate_ns = 0.0  # the time of a call in the gate, once it is known

    def warm_up(self, block_ns: float, call_ns: float | None) -> tuple[int, float]:
        """Gives the calls for a block of this length, and the time of the fastest call so far.

        `call_ns` is that time in the gate. Only after the gate does it wait for page faults to end.
        """
        timer, faults, self.gate_ns = self._timer, 0, call_ns or 0.0

        def block(calls: int) -> int:
            nonlocal faults
            before = _usage().page_faults
            elapsed = self._block(calls)
            faults = _usage().page_faults - before
            return elapsed

        calls = timer.calibrate(block_ns, block, call_ns or math.inf)
        for _ in range(SETTLING_BLOCKS if call_ns else 0):
            last_ns = timer.fastest_ns * timer.calls_per_block
            if faults * QUIET_NS_PER_FAULT <= last_ns or timer.total_ns + last_ns > SETTLING_NS:
                break
            block(calls)
        if timer.fastest_ns * MISLEADING_FACTOR < self.gate_ns:
            calls = timer.calibrate(block_ns, block, timer.fastest_ns)
        return calls, max(timer.fastest_ns, 1)

    def turn(self, calls: int, blocks: int) -> list[Block]:
        return [self._timed(calls) for _ in range(blocks)]

    def _timed(self, calls: int) -> Block:
        before = _usage()
        elapsed = max(self._block(calls), 1)
        after = _usage()
        # A thread that never slept was off the CPU only because another program, or another guest, had it.
        was_running = self._on_cpu and after.sleeps == before.sleeps
        lost = max(after.off_cpu_ns - before.off_cpu_ns, 0) if was_running else 0
        own = max(elapsed - lost, self._timer.fastest_ns * calls, 1)
        return Block(elapsed, own, after.preemptions > before.preemptions)
