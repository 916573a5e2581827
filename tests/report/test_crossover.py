import pytest

from bench.report.views.run import RunView
from bench.report.views.sweeps import crossings
from tests.report.stores import in_turns, sparse

DENSITIES = 0.001, 0.01, 0.1


def line(times, backend="sparse_csr"):
    return [sparse(backend, *point) for point in times.items()]


FLAT = line(dict.fromkeys(DENSITIES, 100.0), "dense")


def in_words(results):
    [sweep] = RunView(results).density_sweeps
    return f"{sweep.fares(sweep.speedups['sparse_csr'])}."


def words(*times):
    return in_words(FLAT + line(dict(zip(DENSITIES, times, strict=True))))


def test_two_power_laws_cross_exactly_where_algebra_says():
    densities = (0.5, 0.001, 0.1)
    found = line({d: 1000 * d for d in densities}) + line({d: 200 * d**0.5 for d in densities}, "dense")
    [crossing] = crossings(RunView(found).density_sweeps[0].speedups["sparse_csr"])
    assert crossing == pytest.approx((0.04, 40))
    assert in_words(found) == "is faster than dense below about 4% density, and slower above."


@pytest.mark.parametrize(("times", "word"), [((1, 10, 95), "faster"), ((105, 200, 300), "slower")])
def test_a_crossover_is_never_extrapolated(times, word):
    assert words(*times) == f"is {word} than dense from 0.1% to 10%: no crossover in the measured range."


def test_several_crossings_are_all_named():
    assert (
        words(200, 50, 200)
        == "crosses dense 2 times, at about 0.32% and 3.2%, and is slower below the first."
    )


def test_a_tie_is_one_crossing_if_the_lead_changes_and_none_if_it_does_not():
    assert "below about 1% density" in words(50, 100, 400)
    assert words(50, 98, 50) == "is faster than dense from 0.1% to 10%. They tie at 1%."
    assert words(50, 98, 102) == "is faster than dense at 0.1%. They tie at 1% and 10%."
    assert words(99, 100, 102) == "ties with dense from 0.1% to 10%."


def test_the_speed_ups_from_turns_decide_and_not_the_times():
    figures = {0.001: (2, 1, 3.9, 4.1), 0.01: (1, 1, 0.9, 1.6), 0.1: (1, 2, 0.2, 0.3)}
    rows = [
        in_turns((sparse("dense", d, 100.0), rank), (sparse("sparse_csr", d, 10.0), *own))
        for d, (rank, *own) in figures.items()
    ]
    found = [result for row in rows for result in row]
    assert in_words(found) == "is faster than dense below about 1% density, and slower above. They tie at 1%."


def test_only_densities_that_both_were_timed_at_count():
    assert "faster than dense from 1% to 10%:" in in_words(line({0.01: 1, 0.1: 2, 0.5: 900}) + FLAT)
    assert "too few" in in_words(line({0.1: 2, 0.5: 900}) + FLAT)
