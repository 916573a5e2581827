"""Which core each thread starts a turn on, when two processes share the same cores."""

import contextlib
import os
import sys
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

# Whoever sets one of these has chosen the threads' cores, and may be comparing that very choice.
BINDING_VARIABLES = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")
_ALL_CORES = os.sched_getaffinity(0) if sys.platform == "linux" else set()  # before any case is pinned


@contextlib.contextmanager
def on_all_cores() -> Iterator[None]:
    """For work that is not the kernel's, such as a build. It frees this thread, and those that it starts."""
    if sys.platform != "linux":
        yield
        return
    pinned = os.sched_getaffinity(0)
    os.sched_setaffinity(0, _ALL_CORES)
    try:
        yield
    finally:
        os.sched_setaffinity(0, pinned)


class ThreadAffinity:
    """Each thread is pinned to one core between turns, and may use every core during a turn.

    Left to Linux, two threads often wake on one core, where one spins for milliseconds while it waits for
    the other. And the two sides' main threads may keep to different cores, which differ in speed.
    """

    def __init__(self) -> None:
        self._cores: list[int] = []
        if sys.platform == "linux" and not any(name in os.environ for name in BINDING_VARIABLES):
            self._cores = sorted(os.sched_getaffinity(0), reverse=True)

    @contextlib.contextmanager
    def freed(self) -> Iterator[None]:
        """Unpins the threads for a turn, since threads that a kernel starts would inherit the pinning."""
        if len(self._cores) < 2:
            yield
            return
        for thread in (os.getpid(), *_other_threads()):
            _allow(thread, self._cores)
        yield
        _allow(os.getpid(), self._cores[:1])
        # A pool's threads are made one after another, so each gets a core of its own.
        for thread, core in zip(_other_threads(), cycle(self._cores[1:])):
            _allow(thread, [core])


def _other_threads() -> list[int]:
    return sorted({int(entry.name) for entry in Path("/proc/self/task").iterdir()} - {os.getpid()})


def _allow(thread: int, cores: list[int]) -> None:
    with contextlib.suppress(ProcessLookupError):  # it has just ended
        os.sched_setaffinity(thread, cores)
