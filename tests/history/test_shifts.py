"""The detector, on seeded series of log times."""

from math import log, log1p

import numpy as np
import pytest

from bench.history.detect.alerts import find_shifts
from bench.history.detect.shifts import LEAST_SHARE
from tests.history import varied
from tests.history.seeded import histories, noise, score

FIVE = log1p(0.05)


def quiet(nights, seed=0):
    return noise(np.random.default_rng(seed), nights, sigma=0.01, spikes=0)


def shapes(values, threshold=FIVE):
    return [(shift.shape, shift.place.at) for shift in find_shifts(values, threshold).shifts]


@pytest.mark.parametrize("series", [histories(seed=7), varied.histories(7, "near the end")])
def test_steps_are_found_and_noise_is_not(series):
    def lasting(values):
        return [at for shape, at in shapes(values) if shape != "unconfirmed"]

    found, false = score(lasting, series)
    assert found >= 95
    assert false <= 4


@pytest.mark.parametrize("last_nights", [(0.5, 0.25), (0.6, 0.35)])
def test_a_spike_that_fades_by_the_size_of_a_step_is_not_its_revert(last_nights):
    values = quiet(26) + 0.25 * (np.arange(26) >= 12)
    values[-2:] += last_nights
    [step] = [shift for shift in find_shifts(values, FIVE).shifts if shift.place.at == 12]
    assert step.undone is None


def test_an_interval_covers_the_true_size_at_about_its_stated_rate():
    rng = np.random.default_rng(1)
    fits = [find_shifts(noise(rng, 120) + 0.2 * (np.arange(120) >= 60), FIVE) for _ in range(200)]
    steps = [shift for fit in fits for shift in fit.shifts if shift.shape == "step"]
    assert 0.88 <= np.mean([abs(step.size - 0.2) <= step.half_width for step in steps]) <= 0.99


@pytest.mark.parametrize("length", [1, 2, 3])
@pytest.mark.parametrize("start", [0, 30])
def test_a_spike_is_no_alert(length, start):
    values = quiet(60)
    values[start : start + length] += 0.5
    assert shapes(values) == []


@pytest.mark.parametrize(("runs", "shape"), [(1, "unconfirmed"), (3, "unconfirmed"), (4, "step")])
def test_a_new_step_is_unconfirmed_until_its_fourth_run(runs, shape):
    values = quiet(40)
    values[-runs:] += 0.3
    assert shapes(values) == [(shape, 40 - runs)]


def test_a_brief_step_in_a_long_history_is_found_and_closed():
    values = quiet(365)
    values[200:205] += 0.2
    up, down = find_shifts(values, FIVE).shifts
    assert (up.place.at, up.undone, down.place.at) == (200, 205, 205)


def test_a_step_that_is_only_partly_undone_stays_open():
    values = quiet(90) + np.repeat([0, 0.4, 0.15], 30)
    assert [shift.undone for shift in find_shifts(values, FIVE).shifts] == [None, None]


@pytest.mark.parametrize("noisy", [0, 1])
def test_a_slope_is_one_creep_placed_where_it_passed_the_threshold(noisy):
    [creep] = find_shifts(noisy * quiet(100) + np.linspace(0, 0.2, 100), FIVE).shifts
    assert creep.shape == "creep"
    assert creep.size == pytest.approx(0.2, abs=0.015)
    assert creep.place.at == pytest.approx(100 * FIVE / 0.2, abs=3)


def test_small_steps_add_up_to_a_creep_and_are_steps_at_a_lower_threshold():
    values = np.log(np.repeat([100.0, 103, 106], 30))
    assert shapes(values) == [("creep", 60)]
    assert shapes(values, log1p(0.02)) == [("step", 30), ("step", 60)]


def test_a_step_on_a_slope_has_its_own_size():
    values = quiet(200) + np.linspace(0, 0.2, 200) + 0.2 * (np.arange(200) >= 120)
    [step] = [shift for shift in find_shifts(values, FIVE).shifts if shift.shape == "step"]
    assert (step.place.at, step.size) == (120, pytest.approx(0.2, abs=0.03))


def test_a_series_that_flips_between_two_modes_is_no_alert():
    rng = np.random.default_rng(2)
    flipping = [quiet(200, seed) + log(30) * (rng.random(200) < 0.4) for seed in range(40)]
    assert [found for values in flipping if (found := shapes(values))] == []


def test_scale_and_direction_change_nothing():
    for values, _ in histories(seed=3, count=40):
        assert shapes(values) == shapes(values + 12) == shapes(-values)


def test_any_series_gives_shifts_in_order_and_a_level_for_each_point():
    rng = np.random.default_rng(4)
    for _ in range(600):
        count = int(rng.integers(0, 50))
        values = np.repeat(rng.choice([0, 0.05, 1, 9], 50), rng.integers(1, 7, 50))[:count]
        fit = find_shifts(values + rng.choice([0, 0.02]) * rng.normal(size=count), FIVE)
        assert np.isfinite(fit.level).sum() == count
        for shift in fit.shifts:
            assert 0 < shift.place.earliest <= shift.place.at <= shift.place.latest < count
            assert abs(shift.size) >= LEAST_SHARE * FIVE
