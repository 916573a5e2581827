"""What opens a regression at once, what keeps it open, and what is put down to the machine."""

from math import log, log1p

import numpy as np
import pytest

from bench.commands.stored.regressions import regressions
from bench.history.detect.alerts import find_shifts
from bench.history.detect.canaries import Canaries
from bench.history.detect.verdicts import Paired
from tests.history import varied
from tests.history.nights import against, commit, judged, timed, with_canaries, write
from tests.history.seeded import noise

FIVE = log1p(0.05)


def nights(*stretches):
    """Logarithms, from pairs of a factor and its number of nights."""
    return np.log(np.repeat(stretches[::2], stretches[1::2]))


def quiet(count, seed=0):
    return noise(np.random.default_rng(seed), count, sigma=0.01, spikes=0)


def regressions_in(code, machine=None, paired=None):
    """The night, state and closing night of each change for the worse. With no `machine`, no canaries."""
    values, canaries = code + quiet(len(code)), None
    if machine is not None:
        values = values + machine
        canaries = Canaries(
            np.exp(np.stack([machine + quiet(len(code), seed) for seed in (1, 2, 3)], axis=1))
        )
    return [
        (s.place.at, "machine" if s.by_machine else "paired" if s.paired else s.shape, s.undone)
        for s in find_shifts(values, FIVE, canaries, paired).shifts
        if s.size > 0
    ]


@pytest.mark.parametrize(
    ("code", "machine", "expected"),
    [
        (nights(1, 1, 3.5, 1), None, [(1, "step", None)]),
        (nights(1, 1, 3.5, 1, 1, 1), nights(1, 3), [(1, "step", 2)]),
        (nights(1, 1, 3.5, 1, 1, 1), None, []),
        (nights(1, 1, 3.5, 1, 1.5, 1), None, [(1, "step", None)]),
        (nights(1, 1, 3.5, 1, 1, 20), nights(1, 22), []),
        (nights(1, 9, 1.4, 1, 1, 20, 1.4, 5, 1, 20, 1.4, 1, 1, 20), None, []),
        (nights(1, 3, 2, 11), None, [(3, "step", None)]),
        (nights(1, 3, 1.2, 40), None, [(3, "step", None)]),
        (nights(1, 20, 1.6, 1), None, [(20, "unconfirmed", None)]),
        (nights(1, 20, 2, 30, 1, 1), None, [(20, "step", 50)]),
        (nights(1, 20, 2, 2, 1, 5, 2, 1), nights(1, 28), [(20, "step", 22), (27, "step", None)]),
        (nights(1, 20, 1.4, 1), nights(1, 21), [(20, "step", None)]),
        (nights(1, 2, 1.4, 1), nights(1, 3), [(2, "unconfirmed", None)]),
        (nights(1, 21), nights(1, 20, 2, 1), []),
        (nights(1, 20, 2, 2), nights(1, 20, 2, 1, 1, 1), [(20, "step", None)]),
    ],
)
def test_a_rise_far_beyond_the_noise_and_the_canaries_opens_at_once(code, machine, expected):
    assert regressions_in(code, machine) == expected


@pytest.mark.parametrize(
    ("code", "machine", "expected"),
    [
        (nights(1, 24), nights(1, 20, 1.2, 4), [(20, "machine", None)]),
        (nights(1, 40), nights(1, 20, 1.2, 4, 1, 16), [(20, "machine", 24)]),
        (nights(1, 20, 1.2, 4), nights(1, 24), [(20, "step", None)]),
        (nights(1, 20, 1.3, 4), nights(1, 20, 1.2, 4), [(20, "step", None)]),
        (nights(1, 30, 1.1, 10), nights(1, 20, 1.2, 20), [(20, "machine", None), (30, "step", None)]),
        (nights(1, 20, 1.12, 20), nights(1, 20, 1.3, 8, 1, 12), [(20, "step", None)]),
        (nights(1, 20, 1.2, 30), nights(1, 35, 1 / 1.2, 15), [(20, "step", None)]),
        (nights(1, 20, 2, 16), nights(1, 35, 0.5, 1), [(20, "step", None)]),
        (nights(1, 20, 1.2, 25, 1, 15), nights(1, 35, 1 / 1.2, 25), [(20, "step", 45)]),
    ],
)
def test_the_machine_neither_opens_nor_hides_nor_closes_a_regression(code, machine, expected):
    assert regressions_in(code, machine) == expected


def test_a_regression_that_a_slow_machine_would_explain_opens_once_the_machine_recovers():
    machine = nights(1, 20, 1.2, 6, 1, 6)
    assert regressions_in(nights(1, 20, 1.2, 12) - machine, machine) == [(20, "step", None)]


def test_a_lasting_step_once_open_stays_open():
    rng, opened = np.random.default_rng(11), 0
    for number in range(28):
        values = varied.noise(rng, 70, varied.NOISES[number % len(varied.NOISES)])
        at = int(rng.integers(1, 8 if number % 2 else 30))
        values[at:] += log(rng.choice([1.055, 1.07, 1.1, 1.3, 2]))
        states = [
            any(
                s.size > 0 and s.shape != "unconfirmed" and s.undone is None
                for s in find_shifts(values[:count], FIVE).shifts
            )
            for count in [*range(at + 1, at + 14), *range(at + 14, 70, 5)]
        ]
        assert states == sorted(states), (number, at)
        opened += states[-1]
    assert opened >= 20


def ratios(sizes, widths):
    half = np.log(np.broadcast_to(widths, sizes.shape))
    return Paired(sizes, half, sizes - half > FIVE, sizes + half < FIVE, np.zeros(len(sizes), int), True)


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        (nights(1.1, 1), [(0, "paired", None)]),
        (nights(1.1, 30), [(0, "paired", None)]),
        (nights(1.1, 30, 1, 1), [(0, "paired", 30)]),
        (nights(1, 1, 1.1, 1), [(1, "paired", None)]),
        (nights(1, 20, 1.1, 20), [(20, "paired", None)]),
        (nights(1, 20, 1.1, 6, 1.3, 1), [(20, "paired", None), (26, "paired", None)]),
        (nights(1, 2, 1.1, 1, 1.3, 1), [(2, "paired", None), (3, "paired", None)]),
        (nights(0.5, 3, 0.6, 1), [(3, "paired", None)]),
        (nights(0.5, 3, 0.6, 2, 0.5, 1), [(3, "paired", 5)]),
        (nights(1, 20, 0.8, 1, 1, 1), []),
    ],
)
def test_a_paired_verdict_opens_and_closes_at_once(sizes, expected):
    assert regressions_in(sizes, paired=ratios(sizes + quiet(len(sizes)), 1.01)) == expected


def test_a_ratio_counts_by_its_interval():
    sizes = nights(1, 20, 1.15, 5)
    assert regressions_in(sizes, paired=ratios(sizes, np.repeat([1.01, 1.3], [20, 5]))) == []
    assert regressions_in(sizes, paired=ratios(sizes, np.repeat([1.01, 1.04], [20, 5])))[0][0] == 20


def test_a_slow_machine_gives_no_finding_and_a_commit_that_slows_everything_does(tmp_path, capsys):
    def results(night):
        machine = 1.2 if 10 <= night < 14 else 1
        return [with_canaries(timed(night, str(k), [(20, 1.2)]), machine) for k in range(10)]

    write(tmp_path, range(14), results)
    found = regressions(tmp_path)
    [event] = found.public()["events"]
    assert (found.findings, event["state"], event["canaries"]) == ([], "machine", pytest.approx(1.2))
    write(tmp_path, range(14, 21), results)
    assert regressions(tmp_path).outlier_runs == []
    write(tmp_path, range(21, 24), results)
    found = regressions(tmp_path)
    [event] = found.events_in("open")
    assert (len(found.findings), event.run.manifest.commit, event.machine_wide) == (10, commit(20), False)


def test_a_confirming_comparison_decides_a_doubtful_night(tmp_path):
    steps = {"real": [(3, 1.1), (5, 1 / 1.1)], "spike": [(3, 2), (4, 0.5)], "unclear": [(3, 1.2)]}

    def night(number, **sizes):
        [run] = write(tmp_path, [number], lambda n: [timed(n, name, own) for name, own in steps.items()])
        verdicts = [judged(timed(number, name), size) for name, size in sizes.items()]
        if sizes:
            more = {"id": f"{run.id}-2", "details": {"confirms": run.id}, **against("good")}
            write(tmp_path, [number], lambda n: verdicts, **more)
        found = regressions(tmp_path)
        assert (len(found.runs), len(found.analyses)) == (number + 1, 3)
        return {c.series.latest["name"]: (c.state, c.paired) for c in found.changes if c.worse}

    assert [night(number) for number in range(3)] == [{}] * 3
    doubt = {"unclear": ("unconfirmed", False)}
    assert night(3, real=1.1, spike=1, unclear=1.06) == {"real": ("open", True), **doubt}
    assert night(4, real=1.1)["real"] == ("open", True)
    assert night(5, real=1)["real"] == ("closed", True)
