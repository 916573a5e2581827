"""Profiles a prepared call over several turns. None of its calls gives a reported time.

Samples come from Linux's software clock. That needs no hardware counter, and no privilege while
`kernel.perf_event_paranoid` is 2 or less.
"""

import contextlib
import ctypes
import mmap
import struct
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import reduce
from operator import add
from pathlib import Path
from time import perf_counter_ns
from types import FrameType
from typing import NamedTuple

from bench.serialisation import Json, digest
from bench.worker.measure import profiling
from bench.worker.measure.call_timer import CallTimer
from bench.worker.measure.perf_events import TASK_CLOCK, ThreadEvents
from bench.worker.process.code_pages import mapped_code

TRACED_CALLS, TRACING_NS = 3, 100_000_000  # the fastest of so many counts, or of those that fit in this time
# A turn that is so much slower than the lower quartile of turns met another process, and is left out.
DISTURBED = 1.3
PERIOD_NS = 97_003  # not a round number, so that samples do not keep step with a timer
RING_BYTES = 2**16  # for each thread; a sample takes 16
MAX_SAMPLES_PER_CALL = 2000  # so that one long call cannot fill a ring
# glibc picks these functions' code for the CPU at load time, and a stripped library has no symbol for it.
CHOSEN_AT_LOAD = "memcpy memset memcmp exp expf exp2f log logf log2f pow powf sin sinf cos cosf tan atan"

MAX_SETTING = 2**32  # a larger integer is an address or a reading of the clock, which no two processes share

# From linux/perf_event.h.
_RECORD_SAMPLE = 9
_HEAD_AT, _TAIL_AT = 1024, 1032  # of the ring, in its first page


class CannotSample(Exception):
    """Its message says why."""


class Sampler:
    """Covers the threads that exist when it is made. It holds its files until `close`."""

    def __init__(self, call_ns: float) -> None:
        if sys.platform != "linux":
            raise CannotSample("sampling needs Linux")
        self._held, self._cpu_ns = contextlib.ExitStack(), 0
        self._addresses: Counter[int] = Counter()
        try:
            most_per_s = int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text())
            self._period_ns = int(max(PERIOD_NS, call_ns / MAX_SAMPLES_PER_CALL, 2e9 / most_per_s))
            self._events = ThreadEvents(TASK_CLOCK, self._period_ns)
            self._held.callback(self._events.close)
            rings = (mmap.mmap(file, mmap.PAGESIZE + RING_BYTES) for file in self._events.files)
            self._rings = list(map(self._held.enter_context, rings))
        except OSError as error:
            self.close()
            raise CannotSample(
                f"the system forbids sampling ({error.strerror}): it needs kernel.perf_event_paranoid at 2 "
                "or less, and in a container the capability PERFMON"
            ) from error

    @contextlib.contextmanager
    def sampling(self) -> Iterator[None]:
        with self._events.enabled():
            yield
        for ring in self._rings:
            self._addresses.update(_drained(ring))

    def take(self) -> tuple[Counter[int], int]:
        """The samples at each address, and the threads' CPU time, since the last call."""
        cpu_ns = self._events.totals().events
        taken = self._addresses, cpu_ns - self._cpu_ns
        self._addresses, self._cpu_ns = Counter(), cpu_ns
        return taken

    def described(self, addresses: Counter[int], cpu_ns: int) -> Json:
        """The fields of `bench.profiles.samples.Samples`."""
        libc = ctypes.CDLL(None)
        functions = {name: getattr(libc, name, None) for name in ("malloc", *CHOSEN_AT_LOAD.split())}
        return {
            "period_ns": self._period_ns,
            "cpu_ns": cpu_ns,
            "counts": list(addresses.items()),
            "mappings": [each[:4] for each in mapped_code()],
            "entries": {name: ctypes.cast(f, ctypes.c_void_p).value for name, f in functions.items() if f},
        }

    def close(self) -> None:
        self._held.close()


def _drained(ring: mmap.mmap) -> Iterator[int]:
    """The addresses of the ring's new samples."""
    head, tail = struct.unpack_from("=QQ", ring, _HEAD_AT)
    while tail < head:  # records are aligned to 8 bytes, so no field wraps around the ring's end
        kind, _, size = struct.unpack_from("=IHH", ring, mmap.PAGESIZE + tail % RING_BYTES)
        if kind == _RECORD_SAMPLE:
            yield struct.unpack_from("=Q", ring, mmap.PAGESIZE + (tail + 8) % RING_BYTES)[0]
        tail += size
    struct.pack_into("=Q", ring, _TAIL_AT, tail)


class _Turn(NamedTuple):
    calls: int
    elapsed_ns: int
    page_faults: int
    addresses: Counter[int]
    cpu_ns: int

    @property
    def call_ns(self) -> float:
        return max(self.elapsed_ns, 1) / self.calls


class CallProfiler:
    def __init__(self, timer: CallTimer, device: str, clean_up: contextlib.ExitStack) -> None:
        self._timer, self._page_faults, self._sleeps = timer, 0, 0
        self._turns: list[_Turn] = []
        self._sampler, self._why_not = None, "the call's work is on a device, which is not sampled"
        if device == "cpu":
            try:
                self._sampler = clean_up.enter_context(contextlib.closing(Sampler(timer.fastest_ns)))
            except CannotSample as refusal:
                self._why_not = str(refusal)

    def turn(self, block: Callable[[int], int], calls: int, span_ns: float) -> float:
        """Samples blocks of so many calls for about this long, and gives the mean time of a call."""
        made = elapsed = self._page_faults = self._sleeps = 0
        self._timer.around_loop, end = self._watching, perf_counter_ns() + span_ns
        try:
            while not made or perf_counter_ns() < end:
                made, elapsed = made + calls, elapsed + block(calls)
        finally:
            self._timer.around_loop = contextlib.nullcontext
        addresses, cpu_ns = self._sampler.take() if self._sampler else (Counter(), 0)
        if cpu_ns and not self._sleeps:  # any more time than that went to other processes
            elapsed = min(elapsed, cpu_ns)
        self._turns.append(_Turn(made, elapsed, self._page_faults, addresses, cpu_ns))
        return self._turns[-1].call_ns

    def report(self) -> Json:
        """The fields of `bench.profiles.samples.Recording`."""
        timer, traces, operators = self._timer, [], []
        for _ in range(max(1, min(TRACED_CALLS, int(TRACING_NS / max(timer.fastest_ns, 1))))):
            timer.restore()
            traces.append(profiling.onednn_primitives(timer.call_directly))
            timer.restore()
            operators.append(profiling.operator_times(timer.call_directly))
        timer.restore()
        python = python_digest(timer.call_directly)
        quartile_ns = sorted(turn.call_ns for turn in self._turns)[len(self._turns) // 4]
        quiet = (turn for turn in self._turns if turn.call_ns <= DISTURBED * quartile_ns)
        calls, elapsed, faults, addresses, cpu_ns = (reduce(add, each) for each in zip(*quiet, strict=True))
        return {
            "calls": calls,
            "call_ns": max(elapsed, 1) / calls,
            "samples": self._sampler.described(addresses, cpu_ns) if self._sampler else None,
            "why_not_sampled": None if self._sampler else self._why_not,
            "page_faults": None if sys.platform == "win32" else faults / calls,
            "python_digest": python,
            "primitives": min(traces, key=lambda trace: sum(ns for *_, ns in trace)),
            **min(operators, key=lambda each: sum(each.operator_ns.values()))._asdict(),
        }

    @contextlib.contextmanager
    def _watching(self) -> Iterator[None]:
        faults, sleeps = _page_faults_and_sleeps()
        with self._sampler.sampling() if self._sampler else contextlib.nullcontext():
            yield
        faults_after, sleeps_after = _page_faults_and_sleeps()
        self._page_faults += faults_after - faults
        self._sleeps += sleeps_after - sleeps


def python_digest(call: Callable[[], object]) -> str:
    """Of the Python that one call runs: each function in turn, with the numbers and strings that it sees."""
    ran: list[object] = []

    def note(frame: FrameType, event: str, _: object) -> None:
        if event == "call":
            code = frame.f_code
            seen = *code.co_consts, *frame.f_locals.values(), *map(frame.f_globals.get, code.co_names)
            ran.append([code.co_code.hex(), code.co_names, list(filter(_is_setting, seen))])
        else:
            ran.append(event)

    before = sys.getprofile()
    sys.setprofile(note)
    try:
        call()
    finally:
        sys.setprofile(before)
    return digest(repr(ran))


def _is_setting(value: object) -> bool:
    return abs(value) < MAX_SETTING if type(value) is int else type(value) in (bool, float, str)


def _page_faults_and_sleeps() -> tuple[int, int]:
    if sys.platform == "win32":
        return 0, 0
    import resource

    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_minflt + usage.ru_majflt, usage.ru_nvcsw
