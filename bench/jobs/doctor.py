"""Tests each device, and measures this machine's noise by comparing a build with itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median, stdev
from typing import Any

from bench.errors import NothingToMeasure
from bench.jobs.argument_checks import check_budget
from bench.jobs.measuring import measure
from bench.jobs.self_test import SelfTest, self_test
from bench.plans.comparison import PairedCase, TimingPairs, comparison_plan
from bench.records import Case, Location, Machine, Result
from bench.runner import noise_advice
from bench.runner.machine import describe_machine
from bench.runner.scheduler import Watcher
from bench.runner.sides import BuildChoice
from bench.runner.work import Work
from bench.stats.stopping_rules import MISS, resolvable
from bench.suite.load.loader import load_cases

OWN_SUITE = Path(__file__).with_name("doctor.yaml")
SECONDS_PER_CASE = (1, 3, 10)  # for which the resolution is given


@dataclass(frozen=True)
class CaseNoise:
    """The noise that one case met. Changes are fractions."""

    case: Case
    time_ns: float
    replicas: int
    unpaired: float  # how far one side's time moves from a replica to the next, at the median
    paired: float  # the standard deviation of the ratio between replicas
    ratio: float  # whose true value is 1
    ratio_low: float
    ratio_high: float
    # By seconds for a case: the threshold that they can decide between builds.
    resolves: dict[int, float | None]


@dataclass(frozen=True)
class Diagnosis:
    machine: Machine
    noise: tuple[CaseNoise, ...]
    advice: tuple[str, ...]
    self_test: SelfTest


def doctor(
    *suites: Location,
    python: Location | None = None,
    budget: float = 20.0,
    select: str | None = None,
    axes: Mapping[str, Any] | None = None,
    only_self_test: bool = False,
    _watch: Watcher | None = None,
) -> Diagnosis:
    """Measures for about `budget` seconds, or as long as the fewest replicas take. Stores nothing."""
    check_budget(budget)
    cases = load_cases(suites or [OWN_SUITE], select, axes)
    machine = describe_machine()
    if only_self_test:
        return Diagnosis(machine, (), (), self_test(python, cases, _watch))
    advice = [*noise_advice.load_advice(), *noise_advice.settings_advice(machine.cores)]
    if machine.power not in (None, "mains"):
        advice.append(f"It runs on {machine.power}, which lowers its speed. Plug it in, at full power.")
    timing = TimingPairs(budget_s=budget, decides=False)
    plan = comparison_plan([(case, case) for case in cases], timing)
    results = measure(Work(plan, [BuildChoice(python)] * 2), cases, _watch)
    noise = tuple(_noise(result, timing.undecided[result.case.id]) for result in results if result.timing)
    if not noise:
        raise NothingToMeasure("no selected case passes the gate and has a call to time")
    return Diagnosis(machine, noise, tuple(advice), self_test(python, cases, _watch))


def _noise(result: Result, paired: PairedCase) -> CaseNoise:
    assert paired.estimate
    low, ratio, high = paired.estimate.interval(MISS)
    times = [median(blocks) for blocks in result.samples_ns]
    spread = stdev(replica.ratio for replica in paired.replicas)
    layout_sd = paired.layout_sd  # two builds would add this, though a build against itself does not show it
    return CaseNoise(
        result.case,
        min(times),
        len(times),
        unpaired=median(max(pair) / min(pair) - 1 for pair in pairwise(times)),
        paired=spread,
        ratio=ratio,
        ratio_low=low,
        ratio_high=high,
        resolves={s: resolvable(spread, layout_sd, int(s / paired.replica_s)) for s in SECONDS_PER_CASE},
    )
