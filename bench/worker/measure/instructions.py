"""Counts the instructions of a call on all threads, with the CPU's counters or under Valgrind."""

import contextlib
import ctypes
import mmap
import os
import re
from collections.abc import Callable, Iterator, Sequence
from operator import sub
from pathlib import Path
from statistics import median

from bench.records import CaseFailure
from bench.worker.measure import perf_events
from bench.worker.measure.call_timer import CallTimer

# A call of fewer instructions is counted in blocks, several times, as the allocator's work varies.
SHORT_CALL, SHORT_CALLS_IN_BLOCK, REPEATS = 1_000_000, 16, 5
LEAST_COUNTED = 0.999  # of a block's time: the counters of two kinds of core do not start at the same instant

# From valgrind.h and callgrind.h: x86-64 code that does nothing natively, and is a request to Valgrind.
_REQUEST = bytes.fromhex("4889f8 31d2 48c1c703 48c1c70d 48c1c73d 48c1c733 4887db 4889d0 c3")
_DUMP, _ZERO, _START_INSTRUMENTING, _STOP_INSTRUMENTING = (0x4354_0000 + each for each in (0, 1, 4, 5))


def has_counters() -> bool:
    """A virtual machine may offer a counter that never counts."""
    with contextlib.suppress(OSError, CaseFailure), contextlib.closing(Counters()) as counters:
        with counters.counting():
            pass
        return counters.count > 0
    return False


class Counters:
    def __init__(self, events: Sequence[tuple[int, int]] = ()) -> None:
        """Each of the events counts on one kind of core. By default they are those of instructions."""
        with contextlib.ExitStack() as opened:
            self._kinds = [
                opened.enter_context(contextlib.closing(perf_events.ThreadEvents(event)))
                for event in events or perf_events.instruction_events()
            ]
            self.close = opened.pop_all().close
        self.count = 0  # of the last `counting`

    @contextlib.contextmanager
    def counting(self) -> Iterator[None]:
        before = [kind.totals() for kind in self._kinds]
        with self._kinds[0].enabled():  # which enables all that this thread has opened
            yield
        changes = (map(sub, kind.totals(), start) for kind, start in zip(self._kinds, before, strict=True))
        counts, enabled_ns, running_ns = zip(*changes, strict=True)
        if sum(running_ns) < LEAST_COUNTED * min(enabled_ns):
            raise CaseFailure("error", "the CPU's counter was not free for the whole call")
        self.count = sum(counts)


class Callgrind:
    """In a process that runs under callgrind with its instrumentation off, and dumps into this folder."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.count = folder, 0
        self._code = mmap.mmap(-1, mmap.PAGESIZE, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
        self._code.write(_REQUEST)
        address = ctypes.addressof(ctypes.c_char.from_buffer(self._code))
        self._send = ctypes.CFUNCTYPE(ctypes.c_ulong, ctypes.c_void_p)(address)
        self._request(_START_INSTRUMENTING)

    @contextlib.contextmanager
    def counting(self) -> Iterator[None]:
        self._request(_ZERO)
        yield
        self._request(_DUMP)
        (dump,) = self._folder.glob(f"callgrind.{os.getpid()}.*")
        self.count = int(re.findall(rb"^totals: (\d+)", dump.read_bytes(), re.MULTILINE)[-1])
        dump.unlink()

    def close(self) -> None:
        self._request(_STOP_INSTRUMENTING)

    def _request(self, number: int) -> None:
        self._send((ctypes.c_ulong * 6)(number))


def count_call(timer: CallTimer, block: Callable[[int], int], counter: Counters | Callgrind) -> float:
    """The difference between a block and one of twice the calls, which leaves out the counting itself."""

    def count(calls: int) -> int:
        timer.around_loop = counter.counting
        try:
            block(calls)
        finally:
            timer.around_loop = contextlib.nullcontext
        return counter.count

    if (first := count(1)) >= SHORT_CALL:
        return max(count(2) - first, 0)
    calls = 1 if timer.changed else SHORT_CALLS_IN_BLOCK  # more might take its values out of range
    for _ in range(SHORT_CALLS_IN_BLOCK // calls):  # Python specialises code that has run a few times
        count(calls)
    return max(median(count(2 * calls) - count(calls) for _ in range(REPEATS)), 0) / calls
