"""Splits a series into the levels under which its values are likeliest, at a fixed cost for each break."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bench.history.detect.noise import (
    ASSUMED_NOISE,
    MIN_LEVEL_RUNS,
    SPIKE_SIGMAS,
    FloatArray,
    Noise,
    running_median,
)

CORRELATIONS = 0.0, 0.35, 0.6, 0.8  # between neighbouring runs, of which the likeliest is taken
# In log likelihood, at a noise of 2%. A break comes about once a year, and with less noise it costs more,
# since fewer of all possible sizes then fit.
BREAK_COST = 8.0
PLAUSIBLE_ODDS = 0.002  # beside its best place, at which a break may still be at another


class ChangePoint(NamedTuple):
    """The first run at a new level: the best guess, and the earliest and latest that the data allow."""

    at: int
    earliest: int
    latest: int


class Level(NamedTuple):
    start: int
    end: int
    value: float


@dataclass(frozen=True)
class Levels:
    level: FloatArray  # for each run
    places: list[ChangePoint]
    noise: Noise
    lapsed: frozenset[int] = frozenset()  # the breaks that count though they are now under the threshold

    @property
    def edges(self) -> list[int]:
        return [0, *(place.at for place in self.places), len(self.level)]


def lasting_levels(values: FloatArray, noise: Noise, has_canaries: bool) -> Levels:
    """Only levels of MIN_LEVEL_RUNS or more. Any other run is in the level beside it that suits it best."""
    medians = running_median(values, 1)
    # Heights half a sigma apart are enough to find the breaks.
    heights = medians[np.unique(np.round(2 * medians / noise.gaps.min()), return_index=True)[1]]
    noise, likeliest = _likeliest(values, heights, noise)
    found = []
    for start, end, height in likeliest:
        own, sigmas = values[start:end], noise.sigmas[start:end]
        weights = (np.abs(own - height) < SPIKE_SIGMAS * sigmas) / sigmas**2
        # The newest level counts its spikes too. The first needs two runs if it is low, as noise only adds.
        runs = end - start if end == len(values) else np.count_nonzero(weights)
        is_low_start = not start and runs > 1 and end < len(values) and height < likeliest[1].value
        if weights.any() and (runs >= MIN_LEVEL_RUNS or is_low_start):
            found.append(Level(start, end, float(weights @ own / weights.sum())))
    found = found if has_canaries else _without_slow_spells(values, found, noise)
    if not found:
        return Levels(np.full(len(values), running_median(values, len(values))[0]), [], noise)
    places: list[ChangePoint] = []
    for old, new in pairwise(found):
        places.append(locate(values, old._replace(start=places[-1].at if places else 0), new, noise))
    lengths = np.diff([0, *(place.at for place in places), len(values)])
    return Levels(np.repeat([each.value for each in found], lengths), places, noise)


def _earlier(residuals: FloatArray) -> FloatArray:
    earlier = np.zeros_like(residuals)
    earlier[..., 1:] = residuals[..., :-1]
    return earlier


def _likeliest(values: FloatArray, heights: FloatArray, noise: Noise) -> tuple[Noise, list[Level]]:
    """The exact optimum among levels at these heights. Each pass allows one more break."""
    residuals = values - heights[:, None]
    guesses = np.array(CORRELATIONS)
    sums = np.zeros((len(guesses), len(heights), len(values) + 1))
    sums[..., 1:] = noise.log_densities(residuals, _earlier(residuals), guesses[:, None, None]).cumsum(axis=2)
    best = sums.max(axis=1)  # for each guess, the log likelihood of the first so many runs
    cost = BREAK_COST - 1.5 * np.log(min(np.median(noise.gaps), ASSUMED_NOISE) / 0.02)
    cost *= 1 + noise.two_modes  # the likelihood knows nothing of modes
    while True:
        before_break = best - cost
        before_break[:, 0] = 0
        better = (sums + np.maximum.accumulate(before_break[:, None] - sums, axis=2)).max(axis=1)
        if (better < best + 1e-6).all():
            break
        best = better
    guess, end, levels = int(best[:, -1].argmax()), len(values), []
    while end:
        totals = before_break[guess, :end] + sums[guess, :, end, None] - sums[guess, :, :end]
        height, start = divmod(int(totals.argmax()), end)
        levels.append(Level(start, end, float(heights[height])))
        end = start
    return replace(noise, correlation=float(guesses[guess])), levels[::-1]


def _without_slow_spells(values: FloatArray, levels: list[Level], noise: Noise) -> list[Level]:
    """Drops each short level at the height of most of the series' spikes: the machine's second speed."""
    kept = []
    for index, (start, end, value) in enumerate(levels):
        beside = [each.value for each in levels[max(index - 1, 0) : index + 2]]
        if end - start < 2 * MIN_LEVEL_RUNS and (height := value - min(beside)) > 0:
            residuals = np.concatenate([values[each.start : each.end] - each.value for each in levels])
            spikes = residuals[residuals > height / 2]
            alike = np.count_nonzero(
                np.abs(spikes - height) < min(SPIKE_SIGMAS * noise.sigmas[start], height / 5)
            )
            if alike >= max(2, 0.75 * len(spikes)):
                continue
        kept.append(levels[index])
    return kept


def locate(values: FloatArray, old: Level, new: Level, noise: Noise) -> ChangePoint:
    """The median of the break's likely places, and the unbroken range of plausible ones around it."""
    now = values - np.array([[old.value], [new.value], [new.value]])
    as_old, as_new, as_first = noise.log_densities(
        now, _earlier(now[[0, 1, 0]]), np.array(noise.correlation)
    )[:, old.start + 1 : new.end]
    total = np.cumsum(as_old) - as_old + as_first - np.cumsum(as_new)
    odds = np.exp(total - total.max())
    at = int(np.searchsorted(odds.cumsum(), odds.sum() / 2))
    unlikely = np.array([-1, *np.flatnonzero(odds < PLAUSIBLE_ODDS * odds[at]), len(odds)])
    first, last = unlikely[unlikely < at][-1] + 1, unlikely[unlikely > at][0] - 1
    return ChangePoint(*(old.start + 1 + int(each) for each in (at, first, last)))
