"""Takes out of a series what a change to bench's own timing did to it. Values are logarithms."""

import math

import numpy as np
from numpy.typing import NDArray

from bench.history.detect.alerts import find_shifts
from bench.history.detect.noise import ASSUMED_NOISE, FAR_SIGMAS, FloatArray

# The most that another method is taken to move a time. It can meet far better layouts of memory, and
# quieter moments, than the last one did, but hardly worse ones.
MOST_SLOWER, MOST_FASTER = math.log(1.25), math.log(2)


def method_offsets(values: FloatArray, methods: NDArray[np.uint8], threshold: float) -> FloatArray:
    """For each value, what the later methods have added. Without it, the series has no step at them."""
    offsets = np.zeros(len(values))
    edges = [0, *(np.flatnonzero(methods[1:] != methods[:-1]) + 1).tolist(), len(values)]
    for start, at, end in zip(edges, edges[1:], edges[2:], strict=False):
        before, after = _levels(values[start:at], -1, threshold), _levels(values[at:end], 0, threshold)
        step = min((new - old for old in before for new in after), key=abs)
        offsets[at:] += step if -MOST_FASTER <= step <= MOST_SLOWER else 0
    return offsets


def _levels(values: FloatArray, end: int, threshold: float) -> list[float]:
    """What the level at one end may be.

    A value there that stands apart is a real step's only run, or else a spike, but noise only ever adds.
    """
    fit = find_shifts(values, threshold)
    level, last = float(fit.level[end]), float(values[end])
    if abs(last - level) <= max(threshold, FAR_SIGMAS * (fit.noise or ASSUMED_NOISE)):
        return [level]
    return [level, last] if last > level else [last]
