"""What a waiting user is told, on a fake clock, and by a real worker."""

import random
from functools import partial

import pytest

from bench.commands.terminal.progress import ProgressText
from bench.commands.terminal.time_left import Estimate, TimeLeft
from bench.records import Case
from bench.runner.processes import case_process
from bench.runner.processes.workspace import Wait
from bench.runner.scheduler import Phase, Plan, Round, reporting_waits, schedule


class Rounds(Phase):
    """Three rounds on a fake clock. `cost` gives the seconds of a visit."""

    clock = 0.0

    def rounds(self, job):
        for number in range(3):
            visit = partial(self.visit, job.sides, number)
            yield Round(f"round {number + 1}", job.groups, visit, (2 - number) * len(job.groups))

    def visit(self, cost, number, group):
        spent = cost(group[0], number)
        self.clock += spent
        return []

    def run(self, cases, cost, watch):
        plan = Plan([(case,) for case in cases], [self])
        list(schedule(plan, plan.job_on(cost), watch))


def estimates(cases, cost):
    """At each visit: its round, the estimate, and the time that was really left."""
    plan, left, made = Rounds(), TimeLeft(), []

    def watch(progress):
        left.update(progress, plan.clock)
        made.append((progress.round, left.estimate(plan.clock), plan.clock))

    plan.run(cases, cost, watch)
    return [(round_, estimate, plan.clock - then) for round_, estimate, then in made]


def case(number, **more):
    return Case(str(number), "s", f"n{number}", "custom", **more)


@pytest.mark.parametrize("seed", range(5))
def test_later_rounds_are_foreseen_from_each_rows_own_cost(seed):
    """The costly rows come last, so a mean pace would be wrong by a factor of ten."""
    rng = random.Random(seed)
    sizes = sorted(rng.lognormvariate(0, 1.5) for _ in range(40))
    share = rng.uniform(0.3, 0.8)

    def cost(visited, round_):
        return sizes[int(visited.id)] * (share if round_ else 1) * rng.uniform(0.9, 1.1)

    for _, (least, most), truth in estimates(map(case, range(40)), cost)[40:]:
        assert least / 1.25 <= truth <= most * 1.25


def test_no_end_is_promised_until_a_compiler_has_been_seen():
    cases = [case(number, mode="compile" if number >= 8 else "eager") for number in range(12)]
    made = estimates(cases, lambda visited, round_: 30 if visited.mode == "compile" and not round_ else 1)
    assert [estimate.most is None for _, estimate, _ in made[:12]] == [True] * 9 + [False] * 3
    assert all(estimate.least <= truth for _, estimate, truth in made[1:9])
    assert all(estimate.most >= truth for _, estimate, truth in made[9:12])


def test_an_estimate_is_no_more_precise_than_it_is_known():
    estimates = (None, None), (41, None), (None, 600), (58, 64), (12, 200), (9000, 9000)
    assert [str(Estimate(*each)).removesuffix(" left") for each in estimates] == [
        *("", "at least 40 s", "at most 10 min", "about 60 s", "12 s to 3 min", "about 2.5 h")
    ]


def test_a_log_says_at_once_that_a_case_compiles_and_then_keeps_its_pace():
    lines, plan = [], Rounds()
    watch, on_wait = reporting_waits(
        ProgressText(lambda _, doing, __: lines.append(doing), 10, lambda: plan.clock)
    )

    def cost(visited, round_):
        for second in range(1, 1 if round_ else 15):
            plan.clock += 1
            on_wait(visited, Wait("preparing it", second, "compiling"))
        return 0

    plan.run([case(0, mode="compile", rival="mine")], cost, watch)
    assert lines == [
        "round 1: n0 mine compile",
        *(f"round 1: compiling n0 mine compile ({s} s)" for s in (1, 11)),
    ]


def test_a_worker_names_its_long_steps(custom, workspace, monkeypatch):
    waits = []
    monkeypatch.setattr(case_process, "REPORT_S", 0.0)
    monkeypatch.setattr(workspace, "on_wait", lambda visited, wait: waits.append((visited.name, *wait[::2])))
    custom("time.sleep(0.3)\nkernel = torch.tanh")
    assert ("b", "loading its code", "") in waits
