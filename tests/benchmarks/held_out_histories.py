"""Made-up nightly series that the detector was not tuned on. Tune only on those in `tests/history/`."""

import numpy as np
from scipy import signal, stats

NIGHTS = 120
SPIKE_PERCENTS = 0, 1, 4, 10  # of the nights; the detector's prior is 4


def _two_night_memory(rng, size):
    """Logistic noise that depends on the two nights before."""
    noise = signal.lfilter([1], [1, -0.4, -0.2], rng.logistic(size=NIGHTS + 30))[30:]
    return 1 + size * noise / noise.std()


def _rough_spells(rng, size):
    """Each night's noise grows with the last night's error, so that it comes in spells."""
    errors, variance = [0.0], 1.0
    for shock in rng.normal(size=NIGHTS):
        variance = 0.15 + 0.2 * errors[-1] ** 2 + 0.65 * variance
        errors.append(shock * variance**0.5)
    return 1 + size * signal.lfilter([0.95], [1, -0.3], errors[1:])


def _reboots(rng, size):
    """Skewed noise around a level that each reboot, about weekly, moves by half of the noise."""
    boots = np.cumsum(rng.random(NIGHTS) < 1 / 7)
    noise = stats.skewnorm.rvs(5, size=NIGHTS, random_state=rng) / 0.62
    return 1 + size * (0.87 * noise + 0.5 * rng.normal(size=NIGHTS + 1)[boots])


def _busy_neighbour(rng, size):
    """Lognormal noise, and a neighbour that costs 5-80% for one to three nights, about once a month."""
    times = rng.lognormal(0, size, NIGHTS)
    for first in np.flatnonzero(rng.random(NIGHTS) < 1 / 30):
        spell = times[first : first + rng.choice([1, 1, 2, 3])]
        spell *= 1 + rng.uniform(0.05, 0.8) * rng.uniform(0.7, 1, len(spell))
    return times


NOISES = {"two-night memory": _two_night_memory, "rough spells": _rough_spells, "reboots": _reboots}
# Each has the number of its seeds, its noise and its share of spikes.
GENERATORS = {
    f"{name}, {percent}% spikes": (number, noise, percent / 100)
    for number, (name, noise) in enumerate(NOISES.items())
    for percent in SPIKE_PERCENTS
} | {"busy neighbour": (len(NOISES), _busy_neighbour, 0)}


def histories(seed, name):
    """400 pairs of log times and their steps' nights. 100 have a step of 6-30%, 5 or more from an end."""
    number, noise, spikes = GENERATORS[name]
    rng = np.random.default_rng([seed, number])
    for has_step in rng.permutation(400) < 100:
        times = noise(rng, rng.uniform(0.005, 0.03))
        if spikes:
            times *= 1 + rng.binomial(1, spikes, NIGHTS) * rng.uniform(0.1, 0.6, NIGHTS)
        nights = rng.integers(5, NIGHTS - 4, int(has_step)).tolist()
        for night in nights:
            times[night:] *= 1 + rng.choice([-1, 1]) * rng.uniform(0.06, 0.3)
        yield np.log(times), nights
