"""Which rows get a visit when, with a stand-in for the visit itself."""

import threading
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest

from bench.grouping import group_by
from bench.plans import gating, rounds
from bench.records import Blocks, Case, GateResult, Settings, Visit
from bench.runner.hardware import machine
from bench.runner.scheduler import Phase, Plan, Round, schedule
from bench.runner.visits import sweeps
from bench.runner.visits.turns import SideOutcome

CALL_NS = {"quick": 1e4, "wrong": 0, "middling": 8e6, "slow": 1e9}
CASES = [Case(name, "suite", name, "custom", params={"args": [], "kwargs": {}}) for name in CALL_NS]


@pytest.fixture
def visit_all(monkeypatch):
    def gate(worker, case, **options):
        return GateResult("ok" if CALL_NS[case.id] else "wrong", call_ns=CALL_NS[case.id])

    monkeypatch.setattr(gating, "gate_with_variations", gate)
    monkeypatch.setattr(
        sweeps, "timed_visit", lambda sides, *_: [SideOutcome(GateResult("ok"), Blocks((1,)))]
    )

    def run(settings, earlier=(), watch=None, **options):
        plan, made = rounds.timing_plan(CASES, settings, **options), {}
        for visit in earlier:
            made.setdefault(visit.case_id, []).append(visit)
        worker = type("Worker", (), {"forks": False, "end_processes": lambda *_: None})()
        sides = SimpleNamespace(workers=[worker], await_later=lambda: None, renew=lambda: None)
        plan = replace(plan, earlier=made)
        return list(schedule(plan, plan.job_on(sides), watch))

    return run


def timed(visits):
    return Counter(visit.case_id for visit in visits if visit.blocks)


def test_all_are_checked_and_then_each_sweep_visits_those_that_passed_in_a_new_order(visit_all):
    seen = []
    visits = visit_all(Settings(rounds=20), watch=seen.append)
    assert [visit.case_id for visit in visits[:4]] == list(CALL_NS)
    orders = [tuple(visit.case_id for visit in visits[at : at + 3]) for at in range(4, len(visits), 3)]
    assert len(orders) == 20 and len(set(orders)) > 1
    assert set(map(frozenset, orders)) == {frozenset({"quick", "middling", "slow"})}
    assert [(p.done, p.total, p.doing) for p in (seen[0], seen[4], seen[-1])] == [
        (0, 84, "checking"),
        (4, 64, "round 1"),
        (63, 64, "round 20"),
    ]


def test_slow_rows_get_fewer_rounds_and_still_meet_every_interpreter(visit_all):
    visits = visit_all(Settings.for_rounds(None, Settings.visit_ms, False), interpreters=3)
    assert timed(visits) == {"quick": 9, "middling": 5, "slow": 3}
    for name in timed(visits):
        assert {v.blocks.interpreter for v in visits if v.case_id == name and v.blocks} == {0, 1, 2}


def test_a_run_cut_off_anywhere_goes_on_with_exactly_what_is_left(visit_all):
    settings = Settings.for_rounds(None, Settings.visit_ms, False)
    whole = visit_all(settings)
    for cut in range(len(whole) + 1):
        rest, made = visit_all(settings, whole[:cut]), group_by(whole[:cut], lambda visit: visit.case_id)
        plan = rounds.timing_plan(CASES, settings)
        assert {row[0].id for row in plan.groups if not plan.is_settled(row, made)} == {
            v.case_id for v in rest
        }
        assert sorted((v.case_id, v.round) for v in rest) == sorted((v.case_id, v.round) for v in whole[cut:])


def test_rounds_are_added_until_a_case_has_the_fewest_blocks(visit_all):
    assert set(timed(visit_all(Settings(rounds=3), min_blocks=5)).values()) == {5}


@pytest.mark.parametrize("one_at_a_time", [False, True])
def test_untimed_visits_overlap_where_they_may_and_are_recorded_in_order(monkeypatch, one_at_a_time):
    monkeypatch.setattr(machine, "core_count", lambda: 2)
    second_ended, running, beside = threading.Event(), set(), {}

    class Overlapping(Phase):
        def rounds(self, job):
            yield Round("checking", job.groups, self.visit, overlaps=lambda group: group[0].id != "middling")

        def visit(self, group):
            running.add(name := group[0].id)
            assert name != "quick" or one_at_a_time or second_ended.wait(60)
            beside[name] = running - {name}
            running.remove(name)
            if name == "wrong":
                second_ended.set()
            return [Visit(name, 0, GateResult("ok"))]

    plan = Plan([(case,) for case in CASES], [Overlapping()], one_at_a_time=one_at_a_time)
    assert [visit.case_id for visit in schedule(plan, plan.job_on(None))] == list(CALL_NS)
    assert not beside["middling"] and not (one_at_a_time and any(beside.values()))
