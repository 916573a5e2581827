"""Three short, fixed workloads that show how fast a core is running at this moment.

A neighbour slows arithmetic, memory and the interpreter by different amounts, so each has a canary. They run
in the controller, so that no change to the measured build can move them.
"""

import mmap
import platform
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from time import perf_counter_ns

# Each takes about 0.1 ms. Changing one would make its times incomparable with those in stored runs.
MATRIX_SIDE, PRODUCTS = 64, 16  # small enough for BLAS to use one thread
COPIED_BYTES, COPIES = 2**17, 32  # beyond the first-level cache, and little of the second
LOOP_STEPS = 3000


def time_canaries() -> tuple[float, ...]:
    """The nanoseconds of a matrix product, a copy and a Python loop."""
    times = []
    for canary in _canaries():
        start = perf_counter_ns()
        canary()
        times.append(float(perf_counter_ns() - start))
    return tuple(times)


def runtime() -> str:
    """The software that runs the canaries. Their times can be compared only where it is the same."""
    return f"Python {platform.python_version()}, NumPy {version('numpy')}"


@cache
def _canaries() -> tuple[Callable[[], None], ...]:
    import numpy as np

    # Each buffer starts on a page, since its alignment would change the time from run to run.
    def page_aligned(size: int) -> "np.ndarray":
        return np.frombuffer(mmap.mmap(-1, size), np.float32)

    left, right, product = (page_aligned(4 * MATRIX_SIDE**2).reshape(MATRIX_SIDE, -1) for _ in range(3))
    source, target = page_aligned(COPIED_BYTES), page_aligned(COPIED_BYTES)
    for buffer in (left, right, source):
        buffer.fill(1)

    def multiply() -> None:
        for _ in range(PRODUCTS):
            np.dot(left, right, out=product)

    def copy() -> None:
        for _ in range(COPIES):
            np.copyto(target, source)

    def interpret() -> None:
        total = 0
        for step in range(LOOP_STEPS):
            total += step % 7

    return multiply, copy, interpret
