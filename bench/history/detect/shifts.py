"""A shift, and how the shifts are read from a series' fitted level."""

from dataclasses import dataclass, replace
from itertools import pairwise
from math import hypot
from typing import Literal

import numpy as np

from bench.history.detect.levels import ChangePoint, Levels
from bench.history.detect.noise import INTERVAL_SIGMAS, MIN_LEVEL_RUNS, FloatArray

LEAST_SHARE = 0.8  # of the threshold, that must be left of a step that was once open


@dataclass(frozen=True)
class Shift:
    shape: Literal["step", "creep", "unconfirmed"]
    place: ChangePoint  # for a creep, `at` is where it passed the threshold, and the range is its whole span
    before: float
    after: float
    half_width: float = 0.0  # of the 95% interval of its size
    undone: int | None = None  # the first run from which it no longer held
    paired: bool = False  # whether a paired comparison showed it
    canaries: float | None = None  # how far the canaries moved with it, if the runs have any
    by_machine: bool = False  # whether that explains it

    @property
    def size(self) -> float:
        return self.after - self.before

    @property
    def is_regression(self) -> bool:
        return self.size > 0 and self.shape != "unconfirmed" and not self.by_machine

    def holds_at(self, at: int) -> bool:
        return self.place.at <= at and (self.undone is None or at < self.undone)


def shifts_of(levels: Levels, threshold: float) -> list[Shift]:
    """Each break that reaches the threshold is a step. What adds up to it between two steps is a creep."""
    level, edges = levels.level, levels.edges

    def error(start: int, end: int) -> float:
        """A line's ends are half as precise as its middle."""
        return INTERVAL_SIGMAS * levels.noise.error(start, end) * (1 + bool(level[start] != level[end - 1]))

    # No break may move past its neighbours.
    places = [
        ChangePoint(at, max(earliest, start + 1), min(latest, end - 1))
        for (at, earliest, latest), start, end in zip(levels.places, edges, edges[2:], strict=False)
    ]
    steps = [
        Shift("step", place, float(level[at - 1]), float(level[at]), hypot(error(start, at), error(at, end)))
        for place, start, at, end in zip(places, edges, edges[1:], edges[2:], strict=False)
        if abs(level[at] - level[at - 1]) >= threshold * (LEAST_SHARE if at in levels.lapsed else 1)
    ]
    creeps = []
    for start, end in pairwise([0, *(step.place.at for step in steps), len(level)]):
        extremes = (start + int(each) for each in (level[start:end].argmin(), level[start:end].argmax()))
        if far := [at for at in extremes if abs(level[end - 1] - level[at]) >= threshold]:
            origin = max(far)
            passed = origin + int(np.argmax(np.abs(level[origin:] - level[origin]) >= threshold))
            place, ends = ChangePoint(passed, origin + 1, end - 1), level[[origin, end - 1]].tolist()
            creeps.append(Shift("creep", place, ends[0], ends[1], 2 * error(origin, end)))
    return _with_undoings(sorted(steps + creeps, key=lambda shift: shift.place.at), level, threshold)


def exact_shifts(values: FloatArray, threshold: float) -> list[Shift]:
    """For a series with no noise, such as a count. Smaller moves that add up to the threshold are a creep."""
    shifts, start = [], 0
    for at in (np.flatnonzero(np.diff(values)) + 1).tolist():
        previous, now = float(values[at - 1]), float(values[at])
        if abs(now - previous) >= threshold:
            shifts.append(Shift("step", ChangePoint(at, at, at), previous, now))
        elif abs(now - values[start]) >= threshold:
            began = start + int(np.argmax(values[start:] != values[start]))
            shifts.append(Shift("creep", ChangePoint(at, began, at), float(values[start]), now))
        else:
            continue
        start = at
    return _with_undoings(shifts, values, threshold)


def _with_undoings(shifts: list[Shift], level: FloatArray, threshold: float) -> list[Shift]:
    """A fall of just the size of an older rise is its revert, and leaves the rises after it standing."""
    shifts, levels = [with_undoing(shift, level, threshold) for shift in shifts], [level] * len(shifts)
    for number, fall in enumerate(shifts):
        at = fall.place.at
        holding = [n for n in range(number) if shifts[n].size > 0 > fall.size and shifts[n].holds_at(at - 1)]
        # Unless it is nearer to undoing every rise from some one on.
        slack = min(
            [threshold / 2 + fall.half_width, *(abs(levels[n][at] - shifts[n].before) for n in holding)]
        )
        if reverted := [n for n in holding[:-1] if abs(shifts[n].size + fall.size) < slack]:
            may_be_a_fading_spike = at - shifts[holding[-1]].place.at == 1
            if not may_be_a_fading_spike or len(level) - at >= MIN_LEVEL_RUNS:
                shifts[reverted[-1]] = replace(shifts[reverted[-1]], undone=at)
            for n in holding[holding.index(reverted[-1]) + 1 :]:
                levels[n] = levels[n] - fall.size * (np.arange(len(level)) >= at)
                shifts[n] = with_undoing(shifts[n], levels[n], threshold)
    return shifts


def with_undoing(shift: Shift, level: FloatArray, threshold: float) -> Shift:
    """Marks the shift as undone once most of it has gone, and the rest is under the threshold."""
    start = shift.place.latest if shift.shape == "creep" else shift.place.at
    left = (level[start:] - shift.before) * np.sign(shift.size)
    back = np.flatnonzero(left < min(threshold, abs(shift.size) / 2))
    return replace(shift, undone=start + int(back[0]) if len(back) else None)
