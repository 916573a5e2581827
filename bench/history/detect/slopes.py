"""Replaces levels by a straight line, where that fits as well."""

from dataclasses import replace

import numpy as np

from bench.history.detect.levels import Levels
from bench.history.detect.noise import SPIKE_SIGMAS, FloatArray

# In log likelihood. A line must fit a little better than one step, which is more common.
LEVEL_COST, SLOPE_COST = 9.0, 10.0


def with_slopes(values: FloatArray, levels: Levels) -> Levels:
    """The cheapest cover by levels and lines, each from one break to another."""
    noise, runs = levels.noise, np.arange(len(values))
    residuals = values - levels.level
    clean = levels.level + residuals * (np.abs(residuals) < SPIKE_SIGMAS * noise.sigmas)
    weights = (1 - noise.correlation) / (1 + noise.correlation) / noise.sigmas**2
    edges = np.array([0, *(place.at for place in levels.places), len(values)])
    rises = clean - clean[0]
    terms = weights * np.array([runs**0, runs, runs**2, rises, runs * rises, rises**2])
    sums = np.append(np.zeros((6, 1)), terms.cumsum(axis=1), axis=1)[:, edges]
    costs, last = np.zeros(len(edges)), []
    for end in range(1, len(edges)):
        count, x, xx, y, xy, yy = sums[:, end, None] - sums[:, :end]
        spread = xx - x * x / count + 1e-9
        slopes = (xy - x * y / count) / spread
        gains = slopes**2 * spread / 2 - SLOPE_COST
        if gains[-1] < 0:  # one level may stay flat, but several may not become one
            gains[-1] = slopes[-1] = 0
        totals = costs[:end] + LEVEL_COST + (yy - y * y / count) / 2 - gains
        start = int(totals.argmin())
        costs[end], slope = totals[start], slopes[start]
        last.append((start, slope, clean[0] + (y[start] - slope * x[start]) / count[start]))
    level, end, kept = levels.level.copy(), len(last), []
    while end:
        start, slope, intercept = last[end - 1]
        level[edges[start] : edges[end]] = intercept + slope * runs[edges[start] : edges[end]]
        kept += levels.places[start - 1 : start] if start else []
        end = start
    return replace(levels, level=level, places=kept[::-1])
