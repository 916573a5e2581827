"""Where an alert opens: finds a series' shifts, and decides which have the evidence to count."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bench.history.detect.brief_levels import RISE_IN_CALM_SERIES, FarRuns
from bench.history.detect.canaries import Canaries, with_causes
from bench.history.detect.lapsed_steps import with_lapsed_steps
from bench.history.detect.levels import Levels, lasting_levels
from bench.history.detect.noise import FAR_SIGMAS, INTERVAL_SIGMAS, MIN_LEVEL_RUNS, FloatArray, noise_of
from bench.history.detect.shifts import Shift, shifts_of
from bench.history.detect.slopes import with_slopes
from bench.history.detect.verdicts import Paired, with_verdicts

SPIKE_LISTED_RUNS = 7  # for which a regression that lasted one run is listed as closed; then it is a spike


@dataclass(frozen=True)
class SeriesFit:
    shifts: list[Shift]  # in order
    level: FloatArray  # what each value would have been without noise
    noise: float | None = None  # the sigma of one run; None with too few runs
    two_modes: bool = False


def find_shifts(
    values: FloatArray,
    threshold: float,
    canaries: Canaries | None = None,
    paired: Paired | None = None,
    at_once: bool = True,
) -> SeriesFit:
    """Every shift of at least `threshold`. Without `at_once`, no rise is so large that one run opens it."""
    if not (count := len(values)):
        return SeriesFit([], values)
    canaries = canaries if canaries and np.isfinite(canaries.times).any() else None
    errors = np.nan_to_num(paired.half_widths) / INTERVAL_SIGMAS if paired and paired.are_values else None
    refuted = paired.no_slower if paired and not paired.are_values else np.zeros(count, bool)

    def fit_of(runs: int) -> Levels:
        noise = noise_of(values[:runs], threshold, None if errors is None else errors[:runs])
        return with_slopes(values[:runs], lasting_levels(values[:runs], noise, bool(canaries)))

    lasting = with_lapsed_steps(values, fit_of(count), threshold, fit_of)
    far = FarRuns(values, lasting, threshold, canaries, ~refuted & at_once)
    levels, doubtful = far.levels()

    def judged() -> list[Shift]:
        shifts = _with_evidence(shifts_of(levels, threshold), levels, far, doubtful)
        shifts = with_causes(shifts, levels.level, canaries, threshold) if canaries else shifts
        return with_verdicts(shifts, values, levels, paired, threshold) if paired else shifts

    shifts = judged()
    if spikes := [shift for shift in shifts if _is_spike(shift, refuted, threshold)]:
        for spike in spikes:
            if spike.size > 0 or not any(each.undone == spike.place.at for each in spikes):
                levels.level[spike.place.at : spike.undone] -= spike.size
        shifts = [shift for shift in judged() if not _is_spike(shift, refuted, threshold)]
    residuals = values - levels.level
    usual = residuals[np.abs(residuals) < FAR_SIGMAS * levels.noise.sigmas]
    sigma = float(np.sqrt(np.mean(usual**2))) if len(usual) and count >= 2 * MIN_LEVEL_RUNS else None
    return SeriesFit(shifts, levels.level, sigma, levels.noise.two_modes)


def _with_evidence(shifts: list[Shift], levels: Levels, far: FarRuns, doubtful: set[int]) -> list[Shift]:
    """A step needs MIN_LEVEL_RUNS to open, and as many to close, unless it is large."""
    judged: list[Shift] = []
    for shift in shifts:
        at, undone, count = shift.place.at, shift.undone, len(levels.level)
        lasts = (undone or count) - at >= MIN_LEVEL_RUNS and at not in doubtful
        was_a_fix = undone and any(each.is_regression and each.undone == at for each in judged)
        if shift.shape == "step" and not lasts and not was_a_fix:
            end = min(edge for edge in levels.edges if edge > at)
            shift = shift if far.is_sudden(at, end, shift.before) else replace(shift, shape="unconfirmed")
        reach = FAR_SIGMAS * levels.noise.sigmas[at]
        is_large = abs(shift.size) >= max(2 * reach, RISE_IN_CALM_SERIES - reach)
        stays = undone and undone > count - MIN_LEVEL_RUNS and lasts and not is_large
        judged.append(replace(shift, undone=None) if stays else shift)
    return judged


def _is_spike(shift: Shift, refuted: NDArray[np.bool_], threshold: float) -> bool:
    """`refuted` marks the runs that a paired comparison found no slower."""
    at, count = shift.place.at, len(refuted)
    if shift.shape == "unconfirmed":
        too_small = at == count - 1 and abs(shift.size) < 2 * threshold
        return bool(too_small or shift.by_machine or shift.undone or (shift.size > 0 and refuted[at:].all()))
    if shift.undone is None or shift.size < 0:
        return False
    if shift.canaries is None and not shift.paired:  # nothing says that it was not the machine
        return shift.undone - at < MIN_LEVEL_RUNS
    return shift.undone - at == 1 and shift.undone < count - SPIKE_LISTED_RUNS
