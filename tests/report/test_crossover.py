import pytest

from bench.report.crossover import crossover, in_words

FLAT = {0.001: 100.0, 0.01: 100.0, 0.1: 100.0}


def words(*times):
    return in_words(crossover(dict(zip(FLAT, times, strict=True)), FLAT))


def test_two_power_laws_cross_exactly_where_algebra_says():
    densities = (0.5, 0.001, 0.1)
    found = crossover({d: 1000 * d for d in densities}, {d: 200 * d**0.5 for d in densities})
    [crossing] = found.crossings
    assert (crossing.density, crossing.time_ns) == pytest.approx((0.04, 40))
    assert in_words(found) == "is faster than dense below about 4% density, and slower above."


@pytest.mark.parametrize(("times", "word"), [((1, 10, 99), "faster"), ((101, 200, 300), "slower")])
def test_a_crossover_is_never_extrapolated(times, word):
    assert words(*times) == f"is {word} than dense from 0.1% to 10%: no crossover in the measured range."


def test_several_crossings_are_all_named():
    assert (
        words(200, 50, 200)
        == "crosses dense 2 times, at about 0.32% and 3.2%, and is slower below the first."
    )


def test_a_tie_is_one_crossing_if_the_lead_changes_and_none_if_it_does_not():
    assert "below about 1% density" in words(50, 100, 400)
    assert "no crossover" in words(50, 100, 50)
    assert words(100, 100, 100) == "takes the same time as dense from 0.1% to 10%."


def test_only_densities_that_both_were_timed_at_count():
    assert crossover({0.01: 1, 0.1: 2, 0.5: 900}, FLAT).highest == 0.1
    assert "too few" in in_words(crossover({0.1: 2, 0.5: 900}, FLAT))
