import math
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import stdtr

from bench.records import CaseFailure
from bench.runner.lockstep import SideFailure
from bench.stats import paired, verdicts
from bench.stats.paired import Block, Replica


def outcomes(results):
    return Counter(result.verdict.verdict for result in results)


@pytest.mark.parametrize("threshold", [2, 5])
def test_intervals_cover_the_truth_under_drift_spikes_and_biases_however_often_they_are_looked_at(
    fake_sides, contest, threshold
):
    chance = random.Random(threshold)
    ratios = [math.exp(chance.uniform(-0.08, 0.08)) for _ in range(300)]
    _, visits = contest(fake_sides(ratios, seed=threshold), threshold)
    looks = [[made.verdict for made in own if made.round >= paired.FEWEST_REPLICAS] for own in visits]
    assert all(looks)
    always = [all(v.ratio_low <= truth <= v.ratio_high for v in own) for own, truth in zip(looks, ratios, strict=True)]
    assert np.mean(always) >= 0.95


def test_intervals_cover_the_truth_where_few_interpreters_serve_and_their_bias_is_twice_that_assumed(
    fake_sides, contest
):
    results = [r for seed in range(50) for r in contest(fake_sides([1.0] * 4, seed, interpreter_bias=0.007))[0]]
    assert np.mean([r.verdict.ratio_low <= 1 <= r.verdict.ratio_high for r in results]) >= 0.95
    assert not {"slower", "faster"} & set(outcomes(results))


def test_the_allowances_for_repeated_looks_hold_up_to_the_last_replica():
    """With no allowance for interpreters, which only widens an interval."""
    draws = np.random.default_rng(0).normal(size=(5000, paired.MOST_REPLICAS))
    tails = []
    for count in range(paired.FEWEST_REPLICAS, paired.MOST_REPLICAS + 1):
        ordered, cut = np.sort(draws[:, :count]), int(count * paired.TRIMMED_SHARE)
        kept = ordered[:, cut : count - cut]
        size = kept.shape[1]
        error = np.sqrt(np.clip(ordered, kept[:, :1], kept[:, -1:]).var(1) * count / size / (size - 1))
        tails.append(stdtr(size - 1, kept.mean(1) / error))
    own = paired.estimate([Replica(ratio, index) for index, ratio in enumerate(draws[0])])
    assert (own.ratio, own.error) == pytest.approx((kept[0].mean(), error[0]), rel=1e-3)
    below, above = np.min(tails, 0), 1 - np.max(tails, 0)
    sampling_error = math.sqrt(0.05 * 0.95 / len(draws))
    assert 0.03 < np.mean(np.minimum(below, above) < paired.LOOK_ERROR / 2) <= 0.05 + 2 * sampling_error
    assert np.mean(below * paired.LOOKS_WORTH < 0.01) <= 0.01


def test_unchanged_cases_are_the_same_and_slowdowns_are_found(fake_sides, contest):
    results, _ = contest(fake_sides([1.0] * 200 + [1.05] * 30 + [0.9] * 10, seed=1))
    assert set(outcomes(results[:200])) <= {"same", "inconclusive"}
    assert outcomes(results[:200])["inconclusive"] <= 30
    assert outcomes(results[200:230])["slower"] >= 27
    assert outcomes(results[230:]) == {"faster": 10}


def test_changes_of_just_the_threshold_are_not_discoveries(fake_sides, contest):
    assert outcomes(contest(fake_sides([1.02] * 150, seed=2))[0])["slower"] <= 1


def test_an_alert_that_new_interpreters_do_not_repeat_is_not_raised(fake_sides, contest):
    sides = fake_sides([1.0], seed=3)
    sides.true_ratio = lambda name: 1.3 if sides.generation == 0 else 1.0
    assert contest(sides)[0][0].verdict.verdict in ("same", "inconclusive")


def test_time_goes_where_the_doubt_is_and_stays_within_the_budget(fake_sides, contest):
    sides = fake_sides([3.0, 1.0, 1.1], seed=4)
    results, _ = contest(sides, threshold=10, budget=14)
    clear, same, near = (result.verdict for result in results)
    assert (clear.verdict, same.verdict, near.verdict) == ("slower", "same", "inconclusive")
    assert len(near.replica_ratios) > 2 * max(len(clear.replica_ratios), len(same.replica_ratios))
    assert "--threshold 1" in near.explanation
    assert sides.start_s + sides.now_s < 14.2


def test_a_budget_too_short_for_a_verdict_says_so(fake_sides, contest):
    results, _ = contest(fake_sides([3.0] * 4, seed=5), budget=4)
    assert outcomes(results) == {"inconclusive": 4}
    assert all("raise --budget" in result.verdict.explanation for result in results)


def test_a_side_that_dies_in_a_later_replica_costs_that_case_and_its_time(fake_sides, contest):
    sides = fake_sides([1.0] * 3, seed=6)
    honest = sides.replica

    def replica(pair, gates, number):
        if number == 4 and pair.head.id != "2":
            raise SideFailure(int(pair.head.id), CaseFailure("crashed", "it died"))
        return honest(pair, gates, number)

    sides.replica = replica
    results, _ = contest(sides, threshold=10)
    assert [(r.verdict.verdict, r.status, r.time_ns is None) for r in results] == [
        ("fixed", "ok", True),
        ("broken", "crashed", True),
        ("same", "ok", False),
    ]
    assert results[1].verdict == replace(results[1].verdict, ratio=None, explanation="crashed in head: in replica 4: it died")


def test_a_steady_drift_and_a_spike_leave_a_replicas_ratio_alone():
    blocks = [Block(bool(turn % 2), 1.03**turn * (1.05 if turn % 2 else 1)) for turn in range(41)]
    assert math.exp(paired.ratio_of(blocks)) == pytest.approx(1.05, abs=0.002)
    steady = [Block(bool(turn % 2), (1.05 if turn % 2 else 1) * (9 if turn == 7 else 1)) for turn in range(20)]
    assert math.exp(paired.ratio_of(steady)) == pytest.approx(1.05)


def test_the_bar_for_a_discovery_rises_with_the_cases_and_falls_with_the_other_discoveries():
    assert verdicts.discovery_cutoff([0.004], 10) == pytest.approx(0.005)
    assert verdicts.discovery_cutoff([0.004], 100) == 0
    assert verdicts.discovery_cutoff([0.004, *[1e-9] * 9, 0.9], 100) == pytest.approx(0.005)
