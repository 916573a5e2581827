"""The regressions that paired comparisons show, each from its first run.

Either the series' values are themselves ratios to a base, or they are times, of which a few were measured
again in turns with the last good build.
"""

from dataclasses import dataclass, replace
from statistics import median

import numpy as np
from numpy.typing import NDArray

from bench.history.detect.levels import ChangePoint, Levels
from bench.history.detect.noise import FAR_SIGMAS, MIN_LEVEL_RUNS, FloatArray
from bench.history.detect.shifts import Shift


@dataclass(frozen=True)
class Paired:
    """Each array has an entry for each run."""

    sizes: FloatArray  # the ratio to the base; NaN where there is none
    half_widths: FloatArray
    slower: NDArray[np.bool_]
    no_slower: NDArray[np.bool_]  # an inconclusive verdict is neither
    bases: NDArray[np.integer]
    are_values: bool  # whether the series is of these ratios


def with_verdicts(
    fitted: list[Shift], values: FloatArray, levels: Levels, paired: Paired, threshold: float
) -> list[Shift]:
    """Confirms the fitted step that a verdict shows, or adds one."""
    shifts = list(fitted)
    risen = paired.slower & (paired.sizes >= threshold)
    if paired.are_values:
        risen[1:] |= (paired.sizes - paired.half_widths)[1:] - values[:-1] >= threshold
    for at in np.flatnonzero(risen).tolist():
        holding = [each for each in shifts if each.size > 0 and each.holds_at(at)]
        recent = [each for each in holding if at - each.place.at < MIN_LEVEL_RUNS and each.shape != "creep"]
        same = recent[-1] if recent and not recent[-1].paired else None
        since = max(
            (each.place.at for each in holding if each.is_regression and each is not same), default=None
        )
        if not (step := _step(values, levels, paired, at, since, threshold)):
            continue
        if same:
            shifts.remove(same)
            better = step if same.by_machine or step.half_width < same.half_width else same
            step = replace(better, shape="step", place=same.place, undone=same.undone, paired=True)
        shifts.append(replace(step, undone=_undone(step, at, values, paired)))
        shifts.sort(key=lambda shift: shift.place.at)
    return shifts


def _step(
    values: FloatArray, levels: Levels, paired: Paired, at: int, since: int | None, threshold: float
) -> Shift | None:
    """None if the run only repeats a regression that holds. `since` is the first run of the latest such."""
    size, half_width = float(paired.sizes[at]), float(np.nan_to_num(paired.half_widths[at]))
    start = max(at - MIN_LEVEL_RUNS + 1, since or 0)
    level = median(values[start:at].tolist()) if start < at else 0.0
    earlier = np.flatnonzero(np.isfinite(paired.sizes[:at]) & (paired.bases[:at] == paired.bases[at]))
    earlier = earlier[earlier >= (since or 0)][1 - MIN_LEVEL_RUNS :]
    if len(earlier):
        highest = median((paired.sizes + paired.half_widths)[earlier].tolist())
        is_measured = paired.are_values and at >= 2 * MIN_LEVEL_RUNS
        further = size - half_width - highest >= max(
            threshold, FAR_SIGMAS * levels.noise.sigmas[at] * is_measured
        )
    else:  # a new base may well have the changes that hold, so the times must have risen too
        further = not paired.are_values and values[at] - level >= size / 2
    if not (further or (since is None and paired.slower[at] and size >= threshold)):
        return None
    if paired.are_values:
        before, after = level if size - level >= threshold else 0.0, size
    else:
        repeated = median(paired.sizes[earlier].tolist()) if since is not None and len(earlier) else 0.0
        before, after = level, level + size - repeated
    first = at  # an inconclusive verdict may have come first
    while before and first > start + 1 and values[first - 1] > (before + after) / 2:
        first -= 1
    return Shift("step", ChangePoint(first, first, at), before, after, half_width, paired=True)


def _undone(step: Shift, at: int, values: FloatArray, paired: Paired) -> int | None:
    """A verdict against the same base ends the step. So do enough values, unless a verdict objects."""
    gone = (
        paired.no_slower
        & (paired.bases == paired.bases[at])
        & (paired.sizes < paired.sizes[at] - step.size / 4)
    )
    if paired.are_values and step.before < 0:  # it is no slower than the base, and may still be a regression
        gone &= paired.sizes - step.before < step.size / 2
    back = (values - step.before < step.size / 2) & ~(
        paired.slower & (not paired.are_values or not step.before)
    )
    gone |= np.convolve(back, np.ones(MIN_LEVEL_RUNS))[MIN_LEVEL_RUNS - 1 :] == MIN_LEVEL_RUNS
    if step.undone is not None and (paired.are_values or not paired.slower[step.undone]):
        gone[step.undone] = True
    return next((each for each in np.flatnonzero(gone).tolist() if each > at), None)
