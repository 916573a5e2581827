import math
import random
from collections import Counter
from dataclasses import replace
from statistics import fmean, median

import pytest

from bench.commands.terminal.exit_status import Policy
from bench.records import Blocks, CaseFailure
from bench.stats import paired


def outcomes(results):
    return Counter(result.verdict.verdict for result in results)


def coverage(results, truths):
    return fmean(
        r.verdict.ratio_low <= t <= r.verdict.ratio_high for r, t in zip(results, truths, strict=True)
    )


@pytest.mark.parametrize("slowed_in_gate", [(1, 15), (15, 1)])
def test_a_side_that_was_slow_only_in_the_gate_gets_the_same_blocks(fake_sides, compare_on, slowed_in_gate):
    sides = fake_sides([1.0] * 20, seed=0)
    sides.call_ns, sides.cold_ns = 83_000, 60_000  # 2 or 3 calls a block
    sides.slowed_in_gate = slowed_in_gate
    assert outcomes(compare_on(sides, threshold=3)[0]) == {"same": 20}


@pytest.mark.parametrize("threshold", [2, 5])
def test_intervals_cover_the_truth_under_drift_spikes_and_biases(fake_sides, compare_on, threshold):
    rng = random.Random(threshold)
    ratios = [math.exp(rng.uniform(-0.08, 0.08)) for _ in range(300)]
    assert coverage(compare_on(fake_sides(ratios, seed=threshold), threshold)[0], ratios) >= 0.95


def test_intervals_cover_the_truth_where_processes_are_far_more_biased_than_is_assumed(
    fake_sides, compare_on
):
    results, _ = compare_on(fake_sides([1.01] * 300, seed=0, process_bias=0.02))
    assert coverage(results, [1.01] * 300) >= 0.95


def test_a_change_of_half_the_threshold_is_seldom_an_alarm_however_long_it_is_looked_at(
    fake_sides, compare_on
):
    results, _ = compare_on(fake_sides([1.01] * 300, seed=7, interpreter_bias=0.0028), budget=1e6)
    assert coverage(results, [1.01] * 300) >= 0.95
    assert outcomes(results)["slower"] <= 2


def test_intervals_hold_the_truth_where_stopping_is_hardest_on_the_threshold(fake_sides, compare_on):
    results, _ = compare_on(fake_sides([1.02] * 200, seed=7, interpreter_bias=0.0028), budget=1e6)
    assert coverage(results, [1.02] * 200) >= 0.95


def test_a_slowdown_just_past_the_threshold_fails_the_job(fake_sides, compare_on):
    results, _ = compare_on(fake_sides([1.06] * 100, seed=9), threshold=5)
    assert outcomes(results)["slower"] >= 90
    assert Policy.parse(None, None).exit_status(results) == 1


def test_a_very_noisy_machine_raises_at_most_one_false_alarm_in_200(fake_sides, compare_on):
    results, _ = compare_on(fake_sides([1.0] * 1000, seed=10, process_bias=0.03, jitter=0.08))
    assert outcomes(results)["slower"] + outcomes(results)["faster"] <= 5


def test_strongly_biased_interpreters_raise_at_most_one_false_alarm_in_200(fake_sides, compare_on):
    results = [
        r for seed in range(100) for r in compare_on(fake_sides([1.0] * 16, seed, interpreter_bias=0.013))[0]
    ]
    assert outcomes(results)["slower"] + outcomes(results)["faster"] <= len(results) / 200


def test_the_luck_of_two_layouts_raises_no_alarm_and_hides_no_large_change(fake_sides, compare_on):
    layout_sd = 0.04  # the most that has been measured, and more than is assumed

    def compared(ratio, seed):
        return compare_on(
            fake_sides([ratio] * 20, seed, interpreter_bias=layout_sd / math.sqrt(2), dispatches=1000)
        )[0]

    unchanged = [result for seed in range(10) for result in compared(1.0, seed)]
    assert outcomes(unchanged)["slower"] + outcomes(unchanged)["faster"] <= 1
    assert coverage(unchanged, [1.0] * 200) >= 0.95
    assert outcomes(compared(1.2, 0)) == {"slower": 20}


def test_the_lasting_luck_of_a_librarys_copy_is_no_alarm_for_a_call_that_is_all_dispatch(
    fake_sides, compare_on
):
    results, _ = compare_on(fake_sides([1.018, 1.06], seed=12, dispatches=1000), 1, budget=200)
    assert [result.verdict.verdict for result in results] == ["inconclusive", "slower"]
    assert "memory layout alone" in results[0].verdict.explanation


def test_layouts_matter_only_as_far_as_a_call_is_dispatch():
    assert paired.layout_sd(20, 40_000) == paired.layout_sd(0, 500) == paired.LAYOUT_SD
    assert paired.layout_sd(1, 1_000_000) < paired.INTERPRETER_SD / 10


def test_unchanged_cases_are_the_same_and_slowdowns_are_found(fake_sides, compare_on):
    results, _ = compare_on(fake_sides([1.0] * 200 + [1.05] * 30 + [0.9] * 10, seed=1), budget=600)
    assert set(outcomes(results[:200])) <= {"same", "inconclusive"}
    assert outcomes(results[:200])["inconclusive"] <= 30
    assert outcomes(results[200:230])["slower"] >= 27
    assert outcomes(results[230:]) == {"faster": 10}


def test_an_alert_that_new_interpreters_do_not_repeat_is_not_raised(fake_sides, compare_on):
    sides = fake_sides([1.0], seed=3)
    sides.true_ratio = lambda name: 1.3 if sides.generation == 0 else 1.0
    assert compare_on(sides)[0][0].verdict.verdict in ("same", "inconclusive")


def test_time_goes_where_the_doubt_is_and_stays_within_the_budget(fake_sides, compare_on):
    sides = fake_sides([3.0, 1.0, 1.017], seed=4)
    results, _ = compare_on(sides, threshold=2, budget=14)
    clear, same, near = (result.verdict for result in results)
    assert (clear.verdict, same.verdict, near.verdict) == ("slower", "same", "inconclusive")
    assert len(near.replica_ratios) > 2 * max(len(clear.replica_ratios), len(same.replica_ratios))
    assert "--budget" in near.explanation or "--threshold " in near.explanation
    assert sides.start_s + sides.now_s < 14.2


def test_a_case_that_cannot_be_decided_does_not_use_up_a_large_budget(fake_sides, compare_on):
    sides = fake_sides([1.0] * 30, seed=11)
    sides.true_ratio = lambda name: 1.0 if int(name) else math.exp(sides.rng.gauss(0, 0.5))
    wild, *others = (len(result.verdict.replica_ratios) for result in compare_on(sides, budget=1000)[0])
    assert wild == 100 > min(others) and sides.now_s < 200


def test_a_visit_is_short_on_a_quiet_machine_and_whole_on_a_noisy_one(fake_sides, compare_on):
    def turns(jitter):
        sides = fake_sides([1.0], seed=14, jitter=jitter)
        sides.call_ns = 250_000
        return median(len(visit.blocks.turns_ns) for visit in compare_on(sides)[1][0] if visit.blocks)

    assert turns(0.005) < 16 and turns(0.1) > 28


def test_the_default_budget_does_not_cut_off_a_likely_slowdown(fake_sides, compare_on):
    def found(budget):
        return outcomes(compare_on(fake_sides([1.05] * 24, seed=13, process_bias=0.015), 2, budget)[0])[
            "slower"
        ]

    assert found(None) >= 22 > found(33.6)


def test_a_budget_too_short_for_a_verdict_says_so(fake_sides, compare_on):
    results, _ = compare_on(fake_sides([3.0] * 4, seed=5), budget=3.3)
    assert outcomes(results) == {"inconclusive": 4}
    assert all("raise --budget" in result.verdict.explanation for result in results)


def test_a_side_that_dies_in_a_later_replica_costs_that_case_and_its_time(fake_sides, compare_on):
    sides = fake_sides([1.0] * 3, seed=6)

    def open_(name, side, visit):
        if visit == 4 and name == str(side):
            raise CaseFailure("crashed", "it died")

    sides.open = open_
    results, _ = compare_on(sides, threshold=10)
    assert [(r.verdict.verdict, r.status, r.time_ns is None) for r in results] == [
        ("fixed", "ok", True),
        ("broken", "crashed", True),
        ("same", "ok", False),
    ]
    assert results[1].verdict == replace(
        results[1].verdict, ratio=None, explanation="crashed in head: in replica 4: it died"
    )


def test_a_spike_leaves_a_replicas_ratio_alone_unless_the_slow_calls_are_the_kernels_own():
    base, head = Blocks((1.0,) * 10), Blocks((1.05,) * 9 + (9.0,))
    assert math.exp(paired.replica_of(base, head).ratio) == pytest.approx(1.05)
    by_mean = paired.replica_of(replace(base, mean_ns=1.0), replace(head, mean_ns=1.845))
    assert math.exp(by_mean.ratio) == pytest.approx(1.845)


def test_compiling_does_not_use_up_the_budget(fake_sides, compare_on):
    sides = fake_sides([1.5, 1.0], seed=8)

    def open_(name, side, visit):
        sides.now_s += 2.5 if visit else 30

    sides.open = open_
    results, _ = compare_on(sides, threshold=10, budget=20)
    assert [result.verdict.verdict for result in results] == ["slower", "same"]


def test_a_comparison_that_had_no_time_for_any_verdict_exits_3(fake_sides, compare_on):
    def status(ratios, budget):
        return Policy.parse(None, None).exit_status(compare_on(fake_sides(ratios, seed=5), 2, budget)[0])

    assert [status([3.0] * 4, 0.1), status([3.0] * 4, 3.3), status([1.017], 10)] == [3, 3, 0]
