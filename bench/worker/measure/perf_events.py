"""Linux's performance events, for each thread of this process. They leave out the system's own code."""

import contextlib
import ctypes
import os
import platform
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# From linux/perf_event.h, linux/prctl.h and each architecture's table of system calls.
TASK_CLOCK, INSTRUCTIONS = (1, 1), (0, 1)  # an event's type and its number
_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241, "riscv64": 241, "ppc64le": 319}
_SAMPLE_IP, _READ_BOTH_TIMES, _CLOSE_ON_EXEC = 1, 3, 8
_PMU_TYPE_SHIFT = 32  # in a hardware event's number
_DISABLED, _INHERIT, _EXCLUDE_KERNEL, _EXCLUDE_HYPERVISOR = 1 << 0, 1 << 1, 1 << 5, 1 << 6
_ATTRIBUTES = struct.Struct("=IIQQQQQ16x")  # type, size, number, period, sample type, read format, flags
_DISABLE_ALL, _ENABLE_ALL = 31, 32  # the events that this thread has opened


def instruction_events(units: Path = Path("/sys/bus/event_source/devices")) -> list[tuple[int, int]]:
    """One for each kind of core. On a hybrid Intel CPU, the plain event counts only on performance cores."""
    kinds = [int(path.with_name("type").read_text()) for path in sorted(units.glob("cpu_*/cpus"))]
    return [(INSTRUCTIONS[0], kind << _PMU_TYPE_SHIFT | INSTRUCTIONS[1]) for kind in kinds or [0]]


class Totals(NamedTuple):
    events: int
    enabled_ns: int
    running_ns: int  # less than enabled, if the CPU's counters were shared with others


class ThreadEvents:
    """Covers the threads that exist when it is made. Raises OSError where the system refuses. Close it."""

    def __init__(self, event: tuple[int, int], period: int = 0) -> None:
        """With a `period`, an address is sampled each time that the count has grown by so much.

        Without one, threads and processes that start later are covered too; Linux refuses that for samples.
        """
        if sys.platform != "linux" or platform.machine() not in _PERF_EVENT_OPEN:
            raise OSError(0, "this is not 64-bit Linux")
        self._libc = ctypes.CDLL(None, use_errno=True)
        self.files: list[int] = []
        flags, sampled = _DISABLED | _EXCLUDE_KERNEL | _EXCLUDE_HYPERVISOR, _SAMPLE_IP * bool(period)
        flags |= 0 if period else _INHERIT
        fields = event[0], _ATTRIBUTES.size, event[1], period, sampled, _READ_BOTH_TIMES, flags
        try:
            for thread in Path("/proc/self/task").iterdir():
                with contextlib.suppress(ProcessLookupError):  # it has just ended
                    self.files.append(self._open(_ATTRIBUTES.pack(*fields), int(thread.name)))
        except OSError:
            self.close()
            raise

    @contextlib.contextmanager
    def enabled(self) -> Iterator[None]:
        self._libc.prctl(_ENABLE_ALL, 0, 0, 0, 0)
        try:
            yield
        finally:
            self._libc.prctl(_DISABLE_ALL, 0, 0, 0, 0)

    def totals(self) -> Totals:
        readings = (struct.unpack("=QQQ", os.read(file, 24)) for file in self.files)
        return Totals(*map(sum, zip(*readings, strict=True)))

    def close(self) -> None:
        while self.files:
            os.close(self.files.pop())

    def _open(self, attributes: bytes, thread: int) -> int:
        number, *rest = map(
            ctypes.c_long, (_PERF_EVENT_OPEN[platform.machine()], thread, -1, -1, _CLOSE_ON_EXEC)
        )
        if (file := int(self._libc.syscall(number, ctypes.create_string_buffer(attributes), *rest))) < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return file
