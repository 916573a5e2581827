"""What a series does by itself, and how likely its residuals are as noise alone.

The noise has heavy tails, is correlated from run to run, and may grow or shrink over the months. Some runs
are spikes, and a spike makes another more likely.
"""

from dataclasses import dataclass
from math import pi, sqrt

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]

MIN_LEVEL_RUNS = 4  # with spikes on 4% of nights, a case gets three in a row once in 40 years
SPIKE_SIGMAS = 3.0  # from its level, beyond which a run is left out of means
FAR_SIGMAS = 4.0  # from its level, beyond which a run may be a brief level of its own
INTERVAL_SIGMAS = 1.96  # a 95% interval
ASSUMED_NOISE = 0.03  # typical of a shared machine; it counts as one run beside the series' own
LOCAL_RUNS = 21  # whose gaps give the noise at their middle
LOCAL_WEIGHT = 0.7  # of those, beside the whole series' gaps
ABSOLUTE_QUARTILES = 0.32, 0.67  # in sigmas: the first two of the absolute values of normal noise
TWO_MODE_SHARE = 0.25  # of neighbours that are far apart: 4% of spikes give 8%, and even modes 50%
# Spikes and runs that are added to the series' own record: after a usual run, and after a spike.
SPIKE_PRIOR, NEXT_SPIKE_PRIOR = (1, 25), (1.6, 4)
SPIKE_SCALE = 0.25  # of a Cauchy distribution: spikes are tens of percent, and may be anything


@dataclass(frozen=True)
class Noise:
    gaps: FloatArray  # for each run, the sigma that the gaps around it would mean with no correlation
    spike_chance: float  # after a usual run
    next_spike_chance: float  # after a spike
    two_modes: bool
    correlation: float = 0.0

    @property
    def sigmas(self) -> FloatArray:
        return self.gaps / sqrt(1 - self.correlation)

    def error(self, start: int, end: int) -> float:
        """The standard error of the mean of these runs."""
        rho, runs = self.correlation, end - start
        inflation = (1 + rho) / (1 - rho) - 2 * rho * (1 - rho**runs) / (runs * (1 - rho) ** 2)
        return sqrt(inflation / float((self.sigmas[start:end] ** -2).sum()))

    def log_densities(self, now: FloatArray, before: FloatArray, rho: FloatArray) -> FloatArray:
        """Of each run's residual in `now`, given that of the run before it. The last axis is the runs'."""
        sigmas, first, again = self.gaps / np.sqrt(1 - rho), self.spike_chance, self.next_spike_chance
        spike = _spike_density(now)
        was_spike = first * _spike_density(before) / _usual_density(before, sigmas)  # as odds
        after_usual = (1 - first) * _usual_density(now - rho * before, sigmas * np.sqrt(1 - rho**2))
        after_spike = (1 - again) * _usual_density(now, sigmas) + again * spike
        return np.log((after_usual + first * spike + was_spike * after_spike) / (1 + was_spike))


def noise_of(values: FloatArray, threshold: float, errors: FloatArray | None = None) -> Noise:
    """Goes by the gaps between neighbours, which steps hardly change. `errors` are the runs' own."""
    gaps, assumed = np.abs(np.diff(values)) / sqrt(2), min(ASSUMED_NOISE, threshold)
    sigma, two_modes = assumed, False
    if len(values) >= 2 * MIN_LEVEL_RUNS:
        # The lower quartile stays within one mode, even where half of the gaps are between two.
        quartiles = np.sort(gaps)[[len(gaps) // 4, (len(gaps) - 1) // 2]] / ABSOLUTE_QUARTILES
        within_mode, sigma = np.maximum(quartiles, assumed / sqrt(len(values))).tolist()
        apart = np.count_nonzero(gaps > 2 * SPIKE_SIGMAS * within_mode)
        two_modes = bool(apart > TWO_MODE_SHARE * len(gaps) + sqrt(len(gaps)))
    usual = np.append(False, gaps < FAR_SIGMAS * sigma)
    squares, window = np.append(0, gaps**2) * usual, np.ones(min(LOCAL_RUNS, len(values)))
    whole = (squares.sum() + assumed**2) / (usual.sum() + 1)
    local = (np.convolve(squares, window, "same") + whole) / (np.convolve(usual, window, "same") + 1)
    variances = LOCAL_WEIGHT * local + (1 - LOCAL_WEIGHT) * whole
    if two_modes:  # the flipping counts as noise
        variances[:] = np.mean(np.diff(values) ** 2)
    if errors is not None:
        variances += np.maximum(errors**2 - np.median(errors) ** 2, 0)
    spikes = np.abs(values - running_median(values, MIN_LEVEL_RUNS - 1)) > SPIKE_SIGMAS * np.sqrt(variances)
    count, repeats = int(spikes.sum()), int((spikes[1:] & spikes[:-1]).sum())
    first = (count - repeats + SPIKE_PRIOR[0]) / (len(values) - count + SPIKE_PRIOR[1])
    again = (repeats + NEXT_SPIKE_PRIOR[0]) / (count + NEXT_SPIKE_PRIOR[1])
    return Noise(np.sqrt(variances), first, again, two_modes)


def running_median(values: FloatArray, radius: int) -> FloatArray:
    """The runs at each end share one median."""
    width = min(2 * radius + 1, len(values))
    starts = np.clip(np.arange(len(values)) - radius, 0, len(values) - width)
    return np.sort(values[starts[:, None] + np.arange(width)])[:, (width - 1) // 2]


def _spike_density(residuals: FloatArray) -> FloatArray:
    return SPIKE_SCALE / pi / (SPIKE_SCALE**2 + residuals**2)


def _usual_density(residuals: FloatArray, sigmas: FloatArray) -> FloatArray:
    """Student's t with 7 degrees of freedom: heavy enough that one far run decides nothing."""
    variances = 5 * sigmas**2
    falling = (variances / (variances + residuals**2)) ** 2
    return np.asarray(16 / (5 * pi) / np.sqrt(variances) * falling**2)
