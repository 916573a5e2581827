"""Finds the first build that differs from a good one, by comparing each build tried with the good one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from bench.errors import BenchError
from bench.jobs.argument_checks import check_budget, check_threshold
from bench.jobs.measuring import measure
from bench.jobs.pairing import pair_builds
from bench.plans.comparison import TimingPairs, comparison_plan
from bench.records import DEFAULT_THRESHOLD, Case, Location, Result
from bench.runner.paired_sides import BASE, HEAD, SideError, launch_side
from bench.runner.scheduler import Watcher
from bench.runner.sides import BuildChoice
from bench.runner.work import Work
from bench.suite.load.loader import require_cases

SoughtChange = Literal["slower", "faster", "broken"]
Answer = Literal["good", "bad", "skip"]


@dataclass(frozen=True)
class BisectStep:
    build: str
    answer: Answer
    why: str
    results: tuple[Result, ...] = ()


@dataclass(frozen=True)
class Bisection:
    steps: tuple[BisectStep, ...]
    # The first bad build; several if some were skipped; none if the last is not bad.
    suspects: tuple[str, ...]


def bisect(
    *suites: Location,
    good: str | None,
    builds: Sequence[str | None],
    good_root: Location | None = None,
    find: SoughtChange = "slower",
    threshold: float = DEFAULT_THRESHOLD,
    budget: float | None = None,
    select: str | None = None,
    axes: Mapping[str, Any] | None = None,
    _watch: Watcher | None = None,
    _report_step: Callable[[BisectStep], None] | None = None,
) -> Bisection:
    """`builds` are in order, and come after `good`. None is this interpreter. Nothing is stored."""
    check_threshold(threshold)
    check_budget(budget)
    cases = require_cases(suites, select, axes)
    if len(builds) > 1:  # a mistyped name must not pass for a broken build, half an hour in
        for side, build in ((BASE, good), *((HEAD, build) for build in builds)):
            launch_side(side, BuildChoice(build))
    names = [build or "this build" for build in builds]
    steps: list[BisectStep] = []

    def test(index: int) -> Answer:
        try:
            pairs = pair_builds(cases, good_root, None)
            plan = comparison_plan(pairs, TimingPairs(threshold, budget))
            work = Work(plan, [BuildChoice(good), BuildChoice(builds[index])])
            found = measure(work, [pair.head for pair in pairs], _watch, data_of=cases)
            step = BisectStep(names[index], *judge(found, find), found)
        except SideError as error:
            if error.side == BASE:
                raise BenchError(f"the good build cannot be used: {error}") from error
            step = BisectStep(names[index], "skip", str(error))
        if not steps:  # later steps need only the cases that show the change
            cases[:] = _cases_with_verdict(step.results, find)
        steps.append(step)
        if _report_step:
            _report_step(step)
        return step.answer

    suspects = search(len(builds), test)
    return Bisection(tuple(steps), tuple(names[index] for index in suspects))


def search(count: int, test: Callable[[int], Answer]) -> range:
    """The indices at which the first bad build may be. The last is tested first, and must be bad."""
    if test(count - 1) != "bad":
        return range(0)
    good, bad, skipped = -1, count - 1, set()
    while untested := [index for index in range(good + 1, bad) if index not in skipped]:
        middle = untested[len(untested) // 2]
        match test(middle):
            case "good":
                good = middle
            case "bad":
                bad = middle
            case "skip":
                skipped.add(middle)
    return range(good + 1, bad + 1)


def judge(results: Sequence[Result], find: SoughtChange) -> tuple[Answer, str]:
    """A build is good only if each case that could have shown the change is known not to show it."""
    verdicts = [(result.case, result.verdict) for result in results if result.verdict]
    for case, verdict in verdicts:
        if verdict.verdict == find:
            how = f"{verdict.ratio:.2f}x" if verdict.ratio else verdict.explanation
            return "bad", f"{case.name} {case.label} is {find}: {how}"
    comparable = [(case, verdict) for case, verdict in verdicts if verdict.base_status == "ok"]
    if find != "broken":
        for case, verdict in comparable:
            if verdict.verdict in ("broken", "inconclusive"):
                return "skip", f"{case.name} {case.label} is {verdict.verdict}: {verdict.explanation}"
        comparable = [(case, verdict) for case, verdict in comparable if verdict.ratio]
    return ("good", f"no case is {find}") if comparable else ("skip", "no case could be compared")


def _cases_with_verdict(results: Sequence[Result], find: SoughtChange) -> list[Case]:
    return [result.case for result in results if result.verdict and result.verdict.verdict == find]
