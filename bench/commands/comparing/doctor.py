"""`bench doctor`: tests each device, and measures the machine's noise by comparing a build with itself."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median, stdev
from typing import Annotated

from rich.console import Console

from bench import __version__, wording
from bench.commands import options
from bench.commands.comparing.self_test import SelfTest, self_test
from bench.commands.measuring.measurement import measure
from bench.commands.options import Option
from bench.commands.terminal import exit_status
from bench.commands.terminal.progress import watching
from bench.errors import NothingToMeasure
from bench.plans.comparison import PairedCase, TimingPairs, comparison_plan
from bench.records import Case, Machine, Result
from bench.report.text import columns, output
from bench.report.views.comparison import Change, case_text
from bench.runner.builds.sides import BuildChoice
from bench.runner.hardware import noise_advice
from bench.runner.hardware.machine import describe_machine
from bench.runner.scheduler import Watcher
from bench.runner.work import Work
from bench.serialisation import to_json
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
    *suites: options.Suites,
    python: options.Python = None,
    budget: Annotated[float, Option("The time to spend.", "SECONDS", unit="s")] = 20.0,
    select: options.Select = None,
    threads: options.Threads = (),
    only_self_test: Annotated[
        bool, Option("Only test the devices, and do not measure the noise.", flag="--self-test")
    ] = False,
    _watch: Watcher | None = None,
) -> Diagnosis:
    """Measures for about `budget` seconds, or as long as the fewest replicas take. Stores nothing."""
    options.check_budget(budget)
    cases = load_cases(suites or [OWN_SUITE], select, {"threads": threads or None})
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


def command(job: Annotated[partial[Diagnosis], doctor], as_json: options.AsJson = False) -> int:
    with watching() as watch:
        found = job(_watch=watch)
    if as_json:
        _print_json(found)
    else:
        _print_self_test(out := output.console(), found)
        if found.noise:
            out.print()
            _print_noise(out, found)
    return exit_status.SUCCESS if found.self_test.passed else exit_status.FINDING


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


def _print_json(found: Diagnosis) -> None:
    noise = [
        {**each.case.public(), **{k: v for k, v in vars(each).items() if k != "case"}} for each in found.noise
    ]
    output.print_json(
        {
            "machine": to_json(found.machine),
            "build": to_json(found.self_test.build),
            "self_test": [vars(check) for check in found.self_test.checks],
            "noise": noise,
            "advice": list(found.advice),
        }
    )


def _print_self_test(out: Console, found: Diagnosis) -> None:
    machine, build, checks = found.machine, found.self_test.build, found.self_test.checks
    out.print(wording.printable(f"{machine.cpu}, {wording.count(machine.cores, 'core')}"), style="bold")
    system = f"{machine.os} {machine.os_version} {machine.arch}"
    output.line(out, f"bench {__version__}, torch {build.torch}, Python {build.python}, {system}")
    rows: list[list[columns.Cell]] = []
    for before, check in zip((None, *checks), checks, strict=False):
        is_first = before is None or before.device != check.device
        name = f" ({check.device_name})" if check.device_name not in (None, check.device) else ""
        result = ("passed", "green") if check.passed else ("FAILED", "red")
        rows.append([f"{check.device}{name}" if is_first else "", check.check, result, check.found])
    columns.print_grid(out, ["device", "self-test", "result", "found"], rows)
    if failed := dict.fromkeys(check.device for check in checks if not check.passed):
        output.line(out, f"Do not trust results on {', '.join(failed)} until this passes on a quiet machine.")


def _print_noise(out: Console, found: Diagnosis) -> None:
    header = ["benchmark", "case", "time", "unpaired noise", "paired noise", "against itself"]
    rows = [
        [
            each.case.name,
            case_text(each.case),
            wording.duration(each.time_ns),
            f"{each.unpaired:.1%}",
            f"{each.paired:.1%}",
            Change(None, each.ratio_low, each.ratio_high).interval,
            *(f"{change:.1%}" if change else "too short" for change in each.resolves.values()),
        ]
        for each in found.noise
    ]
    columns.print_grid(
        out, [*header, *(f"in {seconds} s" for seconds in SECONDS_PER_CASE)], rows, right=range(2, 9)
    )
    output.line(
        out, "\nThe last three columns give the smallest useful --threshold for that much time per case."
    )
    for line in found.advice or ["Nothing was found that would make this machine quieter."]:
        output.line(out, f"- {line}")
