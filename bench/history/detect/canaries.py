"""Tells the shifts that the machine made from those that the code made, by the canaries timed beside them.

A kernel follows the machine's speed anywhere from not at all to somewhat more than the canary that moved
most, so the canaries give a limit to what the machine did, and no correction.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bench.history.detect.noise import MIN_LEVEL_RUNS, FloatArray
from bench.history.detect.shifts import Shift, with_undoing

SENSITIVITY = 1.5  # the most that a kernel's time is taken to move, over the largest move of a canary's
NEARBY_RUNS = 12  # on each side of a shift, whose canaries are compared


@dataclass(frozen=True)
class Canaries:
    times: NDArray[np.floating]  # a row for each run; NaN in a run that has none

    def moves(self, before: slice, sign: float = 1) -> FloatArray:
        """For each run, that of the canary that moved furthest in this direction; NaN if there are none."""
        old = self.times[before][self.times[before].min(axis=1) > 0]
        usual = np.median(old, axis=0) if len(old) else np.nan
        return np.asarray(sign * (sign * np.log(self.times / usual)).max(axis=1))

    def move(self, before: slice, after: slice, sign: float = 1) -> float | None:
        moves = self.moves(before, sign)[after]
        return float(np.nanmedian(moves)) if np.isfinite(moves).any() else None


def explains(move: float | None, size: float, threshold: float) -> bool:
    """Whether the canaries' move covers most of a shift, and leaves less than the threshold."""
    left = abs(size) - SENSITIVITY * (move or 0) * np.sign(size)
    return bool(left < min(threshold, abs(size) / 2))


def runs_before(at: int, start: int = 0) -> slice:
    return slice(max(at - NEARBY_RUNS, start), at)


def with_causes(shifts: list[Shift], level: FloatArray, canaries: Canaries, threshold: float) -> list[Shift]:
    """Gives each shift its canaries' move, and marks those that it explains. The shifts are in order."""
    edges = [0, *(shift.place.at for shift in shifts if shift.shape != "creep"), len(level)]
    judged = []
    for shift in shifts:
        at = shift.place.at
        start, end = max(e for e in edges if e < at), min(e for e in edges if e > at)
        before, after = runs_before(at, start), slice(at, min(at + NEARBY_RUNS, end))
        if shift.shape == "creep":
            first = shift.place.earliest - 1
            before, after = slice(first, first + MIN_LEVEL_RUNS), slice(max(end - MIN_LEVEL_RUNS, at), end)
        move = canaries.move(before, after, np.sign(shift.size))
        shift = replace(shift, canaries=move, by_machine=explains(move, shift.size, threshold))
        if shift.by_machine and shift.size > 0:
            rises = (each.place.at for each in shifts if each.size > 0 and each.place.at > at)
            shift = _outlasting(shift, level[: next(rises, None)], canaries.moves(before), threshold)
        judged.append(shift)
    return [_not_undone_by_machine(shift, judged, level, canaries, threshold) for shift in judged]


def _outlasting(shift: Shift, level: FloatArray, moves: FloatArray, threshold: float) -> Shift:
    """What is left of a rise once the machine has recovered for enough runs in a row is the code's."""
    at = shift.place.at
    rises = level[at : shift.undone] - shift.before
    alone = (rises >= threshold) & (SENSITIVITY * moves[at : at + len(rises)] < rises / 2)
    ends = at + np.flatnonzero(np.convolve(alone, np.ones(MIN_LEVEL_RUNS)) == MIN_LEVEL_RUNS)
    if not len(ends):
        return shift
    return replace(shift, after=float(level[ends[0]]), canaries=float(moves[ends[0]]), by_machine=False)


def _not_undone_by_machine(
    shift: Shift, shifts: list[Shift], level: FloatArray, canaries: Canaries, threshold: float
) -> Shift:
    """A regression stays open where only a faster machine has brought the time back."""
    if shift.undone is None or shift.size < 0 or shift.by_machine:
        return shift
    gain, net = np.zeros(len(level)), 0.0
    for later in (each for each in shifts if each.by_machine and each.place.at > shift.place.at):
        at, net = later.place.at, net + later.size
        move = canaries.move(runs_before(shift.place.at), slice(at, at + MIN_LEVEL_RUNS), -1)
        gain[at:] = -net if net < 0 and explains(move, net, threshold) else 0
    return with_undoing(shift, level + gain, threshold) if gain[shift.undone] else shift
