"""Finds again the steps that an earlier night reported and later runs have blurred.

A step near the threshold, or near the noise, would otherwise come and go from night to night. Nothing is
remembered between nights, so the series is fitted again as it stood when the step first looked real.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from math import hypot
from typing import Any

import numpy as np

from bench.history.detect.levels import Level, Levels, locate
from bench.history.detect.noise import INTERVAL_SIGMAS, MIN_LEVEL_RUNS, SPIKE_SIGMAS, FloatArray
from bench.history.detect.shifts import LEAST_SHARE, shifts_of

NEAR_SHARE = 0.9  # of the threshold, that the step must have reached on a night for it to be fitted again
REPLAYS = 24  # such nights at most: each costs a fit


def with_lapsed_steps(
    values: FloatArray, levels: Levels, threshold: float, fit_of: Callable[[int], Levels]
) -> Levels:
    """`fit_of` fits the first so many runs. Such a step stays until its interval is under the threshold."""
    if levels.noise.two_modes:
        return levels
    shifts, noise = shifts_of(levels, threshold), levels.noise
    is_first = np.arange(len(values)) < MIN_LEVEL_RUNS  # low runs there may be the level before a step
    offsets = np.where(is_first, values - levels.level, np.abs(values - levels.level))
    clean = np.where(offsets < SPIKE_SIGMAS * noise.sigmas, values, levels.level)
    for start, end in pairwise([0, *(s.place.at for s in shifts if s.shape == "step"), len(values)]):
        if end - start < MIN_LEVEL_RUNS + 2 or any(s.size > 0 and start < s.place.at < end for s in shifts):
            continue
        sums, splits = np.cumsum(clean[start:end]), np.arange(2, end - start - MIN_LEVEL_RUNS + 1)
        split = int(splits[_rises(sums, splits, end - start)[1].argmax()])
        at, stops = start + split, np.arange(split + MIN_LEVEL_RUNS, end - start + 1)
        sizes, strengths = _rises(sums, split, stops)
        half_width = INTERVAL_SIGMAS * hypot(noise.error(start, at), noise.error(at, end))
        if sizes[-1] < max(LEAST_SHARE * threshold, threshold - half_width):
            continue
        nights = (
            start + stops[(sizes >= NEAR_SHARE * threshold) & (strengths >= SPIKE_SIGMAS * noise.gaps[at])]
        )
        earlier = (s for night in nights[:REPLAYS] for s in shifts_of(fit_of(night), threshold))
        places_then = (s.place for s in earlier if s.size > 0 and s.undone is None)
        if any(p.earliest - MIN_LEVEL_RUNS <= at <= p.latest + MIN_LEVEL_RUNS for p in places_then):
            old, new = Level(start, at, clean[start:at].mean()), Level(at, end, clean[at:end].mean())
            place, level = locate(values, old, new, noise), levels.level.copy()
            level[start : place.at], level[place.at : end] = old.value, new.value
            places = sorted([place, *(each for each in levels.places if not start < each.at < end)])
            levels = replace(levels, level=level, places=places, lapsed=levels.lapsed | {place.at})
    return levels


def _rises(sums: FloatArray, split: Any, stop: Any) -> tuple[FloatArray, FloatArray]:
    """The rise at `split` in the runs up to `stop`, and its strength. Either may be an array."""
    sizes = (sums[stop - 1] - sums[split - 1]) / (stop - split) - sums[split - 1] / split
    return sizes, sizes / np.sqrt(1 / split + 1 / (stop - split))
