"""The screening of wide and tuned rows, with seeded noise in place of real visits."""

import io
import math
from collections import Counter
from dataclasses import replace
from random import Random
from statistics import fmean
from types import SimpleNamespace

import pytest

from bench.grouping import group_by
from bench.plans import gating, rounds
from bench.records import Blocks, Case, GateResult, Settings
from bench.report.text.output import plain_console
from bench.report.text.run_table import print_results
from bench.runner.scheduler import schedule
from bench.runner.visits import sweeps
from bench.runner.visits.turns import SideOutcome
from bench.stats.summary import summarise_all

DEFAULT = Settings.for_rounds(None, Settings.visit_ms, False)


def row_of(count, tuned=True):
    case = Case("", "suite", "name", "custom", params={"args": [], "kwargs": {}})
    return [replace(case, id=str(n), rival=f"n={n}", config={"n": n} if tuned else {}) for n in range(count)]


@pytest.fixture
def race(monkeypatch):
    """`times` has 0 for a wrong case. Slow calls triple the mean of the cases in `slow`."""

    def run(cases, times, seed=0, noise=0.02, slow=(), settings=DEFAULT, earlier=()):
        rng = Random(seed)

        def gate(worker, case, allow_unchecked=False, to_time=False):
            time = times[int(case.id)]
            return GateResult(
                "ok" if time else "wrong", call_ns=time, mean_calls=200 * (to_time and int(case.id) in slow)
            )

        def visit(sides, *_):
            by_mean, machine = any(side.gate.mean_calls for side in sides), 1 + rng.expovariate(1 / noise)
            for number in (int(side.case.id) for side in sides):
                turns = (machine * times[number] * math.exp(rng.gauss(0, noise)),) * 3
                mean = turns[0] * (3 if number in slow else 1) if by_mean else None
                yield SideOutcome(GateResult("ok"), Blocks(turns, 1, (1.0, 1.0, 1.0), turns, mean))

        monkeypatch.setattr(gating, "gate_with_variations", gate)
        monkeypatch.setattr(rounds, "gate_case", gate)
        monkeypatch.setattr(sweeps, "timed_visit", lambda *given: list(visit(*given)))
        monkeypatch.setattr(rounds.random, "Random", lambda *given: Random(*given or [seed]))
        worker = type("Worker", (), {"forks": False, "end_processes": lambda *_: None})()
        plan = replace(rounds.timing_plan(cases, settings), earlier=group_by(earlier, lambda v: v.case_id))
        visits = [*earlier, *schedule(plan, plan.job_on(SimpleNamespace(workers=[worker])))]
        return summarise_all(cases, group_by(visits, lambda visit: visit.case_id)), visits

    return run


def winner_of(results):
    (winner,) = (result for result in results if result.stage == "winner")
    return winner


def test_a_hundred_configurations_get_few_visits_a_good_winner_and_a_few_lines(race):
    for seed in range(5):
        rng = Random(seed)
        times = [0 if n % 10 == 3 else 1e5 * rng.uniform(1, 2) for n in range(100)]
        results, visits = race(row_of(100), times, seed)
        winner = winner_of(results)
        assert winner.rank == 1 and times[int(winner.case.id)] <= 1.03 * min(filter(None, times))
        assert sum(bool(visit.blocks) for visit in visits) < 4 * 90
        ranks = [(times[int(result.case.id)], result.rank) for result in results if result.rank]
        assert all(rank < other for time, rank in ranks for its, other in ranks if its > 1.5 * time)
    print_results(results, plain_console(text := io.StringIO()))
    assert len(text.getvalue().splitlines()) <= 16 and f"The best is {winner.case.rival}," in text.getvalue()


def test_the_winner_among_equals_is_given_no_speed_up(race):
    winners = [winner_of(race(row_of(20), [1e5] * 20, seed, noise=0.04)[0]) for seed in range(30)]
    assert abs(fmean(math.log(each.speedup) for each in winners)) < 0.01  # the best of 20 looks 0.04 ahead


def test_leaders_with_slow_calls_give_way_to_cases_that_were_dropped(race):
    results, _ = race(row_of(30), [1e5 * (1 + n / 20) for n in range(30)], slow=range(12), noise=0.005)
    assert winner_of(results).case.id == "12"


def test_a_tuned_call_has_a_winner_even_if_another_rival_beats_it(race):
    cases = [replace(row_of(1, tuned=False)[0], rival="torch"), *row_of(20)[1:]]
    results, _ = race(cases, [1e4, *(1e5 * (1 + n / 10) for n in range(19))])
    assert (results[0].rank, winner_of(results).rank, winner_of(results).case.id) == (1, 2, "1")


def test_any_wide_row_is_screened_unless_its_rounds_are_given(race):
    times = [1e5 * (1 + n / 10) for n in range(20)]
    assert Counter(r.stage for r in race(row_of(20, tuned=False), times)[0])["dropped"] >= 14
    for cases, settings in (
        (row_of(20, tuned=False), Settings(rounds=4)),
        (row_of(16, tuned=False), DEFAULT),
    ):
        results, _ = race(cases, times, settings=settings)
        assert {(r.stage, len(r.samples_ns)) for r in results} == {
            (None, settings.rounds + settings.extra_rounds)
        }


def test_a_screening_that_is_cut_off_goes_on_where_it_was(race):
    cases, times = row_of(20), [1e5 * (1 + (19 - n) / 10) for n in range(20)]
    whole, plan = race(cases, times, noise=0.001)[1], rounds.timing_plan(cases, DEFAULT)
    for cut in range(0, len(whole) + 1, 3):
        results, visits = race(cases, times, noise=0.001, earlier=whole[:cut])
        assert winner_of(results).case.id == "19" and len(visits) == len(whole)
        made = group_by(whole[:cut], lambda visit: visit.case_id)
        assert plan.is_settled(plan.groups[0], made) == (cut == len(whole))
        summarise_all([case for case in cases if case.id in made], made)
