"""Ranks and speed-ups, on noise that is unlike the estimator's own model."""

import json
import math
import random
from itertools import combinations
from pathlib import Path
from statistics import fmean, variance

import pytest

from bench.records import Blocks, Case, GateResult, Visit
from bench.stats import paired, ranking, stopping_rules
from bench.stats.summary import summarise_all

RECORDED = json.loads((Path(__file__).parent / "recorded_noise.json").read_text())


def visit_of(times, interpreter=0):
    return Blocks(tuple(times), 1, (1,), tuple(times), interpreter=interpreter)


def rank_row(visits, baseline):
    fastest = {name: min(min(visit.samples_ns) for visit in own) for name, own in visits.items()}
    return ranking.rank_row(
        {name: ranking.Rival(own, fastest[name]) for name, own in visits.items()}, baseline
    )


def simulated(rng, quiet, slow=None, process_sd=0.025, tail=0.03):
    """Each rival's time on the quiet machine and on the slow one. Noise only adds, and has a heavy tail."""
    slow = slow or {name: 1.4 * time for name, time in quiet.items()}
    rivals, is_slow = {name: [] for name in quiet}, rng.random() < 0.5
    for number in range(9):
        speeds = [is_slow := is_slow != (rng.random() < 0.3) for _ in range(3)]
        for name, visits in rivals.items():
            bias = math.exp(process_sd * rng.expovariate(1))
            times = [
                (slow if s else quiet)[name] * bias * (1 + tail * (rng.paretovariate(2) - 1)) for s in speeds
            ]
            visits.append(visit_of(times, number // 3))
    return rivals


def ranks(rivals):
    return [ranking.rank for ranking in rank_row(rivals, next(iter(rivals))).values()]


def test_clear_differences_are_ranked_and_those_under_three_percent_tie():
    exact = {"a": 100, "b": 102.5, "c": 50, "d": 200}
    rivals = simulated(random.Random(0), exact, process_sd=0, tail=0)
    assert ranks(rivals) == [2, 2, 1, 4]
    rankings = rank_row(rivals, "a")
    assert [each.speedup for each in rankings.values()] == pytest.approx([1, 100 / 102.5, 2, 0.5])
    assert (rankings["a"].speedup_low, rankings["a"].speedup_high) == (1, 1)


def test_equal_kernels_are_seldom_told_apart_and_intervals_hold_the_truth():
    rng = random.Random(1)
    rows = [rank_row(simulated(rng, {"a": 100, "b": 100, "c": 80}), "a") for _ in range(400)]
    assert fmean(row["a"].rank != row["b"].rank and row["c"].rank == 1 for row in rows) <= 0.05
    assert fmean(row["c"].speedup_low <= 1.25 <= row["c"].speedup_high for row in rows) >= 0.95
    assert fmean(row["a"].rank > row["c"].rank for row in rows) >= 0.9


def test_a_kernel_that_leads_at_only_one_of_the_machines_speeds_ties():
    rng = random.Random(2)
    rows = [simulated(rng, {"a": 100, "b": 90}, {"a": 120, "b": 160}) for _ in range(200)]
    assert fmean(ranks(row) == [1, 1] for row in rows) >= 0.95
    intervals = [rank_row(row, "a")["b"] for row in rows]
    assert fmean(each.speedup_low < 1 and each.speedup_high > 1.05 for each in intervals) >= 0.9


def test_one_interpreters_interval_is_the_textbook_t_interval_with_the_assumed_variances_added():
    ratios = [0.10, 0.13, 0.08, 0.11]
    found = paired.estimate(list(map(paired.Replica, ratios)))
    pooled = (paired.VISIT_SD**2 + 3 * variance(ratios)) / 4
    assert (found.ratio, found.error**2) == pytest.approx((0.105, pooled / 4 + paired.INTERPRETER_SD**2))
    assert paired.Estimate(0, 1, 4).half_width(0.05) == pytest.approx(2.776, abs=0.001)


def test_recorded_replicas_of_one_build_raise_no_alarm_at_any_look_and_hold_one():
    for case in RECORDED["replicas"]:
        replicas = [paired.Replica(ratio, number) for number, (ratio, *_) in enumerate(case)]
        layout_sd = case[0][2] * paired.LAYOUT_SD
        looks = {stopping_rules.decide(replicas[:n], layout_sd, 0.02) for n in range(1, len(case) + 1)}
        assert looks <= {"same", "inconclusive"}
        assert abs((found := paired.estimate(replicas, layout_sd)).ratio) < found.half_width(0.05)


def test_recorded_runs_agree_with_each_other():
    overlaps, single = [], []
    for row in RECORDED["rows"]:
        cases = {str(n): list(map(visit_of, case)) for n, case in enumerate(row["cases"])}
        runs = [rank_row({name: v[at : at + 3] for name, v in cases.items()}, "0") for at in (0, 3, 6)]
        winners = [{name for name in run if run[name].rank == 1} for run in runs]
        assert all(a & b for a, b in combinations(winners, 2))
        single += [len(each) == 1 for each in winners]
        pairs = [(a[name], b[name]) for a, b in combinations(runs, 2) for name in list(cases)[1:]]
        overlaps += [
            max(a.speedup_low, b.speedup_low) <= min(a.speedup_high, b.speedup_high) for a, b in pairs
        ]
    assert fmean(overlaps) >= 0.95
    assert fmean(single) >= 0.5


def test_the_baseline_is_dense_and_eager_and_an_unchecked_case_outranks_no_checked_one():
    cases = [Case(name, "s", "b", "linear", backend=name) for name in ("mkldnn", "dense", "native")]
    visits = {
        case.id: [Visit(case.id, n, GateResult(status), visit_of([time] * 3)) for n in range(3)]
        for case, status, time in zip(cases, ("ok", "ok", "unchecked"), (50, 100, 1), strict=True)
    }
    results = summarise_all(cases, visits)
    assert [(r.rank, r.speedup) for r in results] == [(1, pytest.approx(2)), (2, 1), (None, None)]
