"""Tries the clocks and the gate on each device that a build can use, with kernels whose outcome is known."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from bench import wording
from bench.catalog.backends import backend_named
from bench.commands.measuring.measurement import measuring
from bench.plans.each_device import OnEachDevice, on_device
from bench.records import Build, Case, Code, Location, Result, Settings, resolve_path
from bench.runner.builds.sides import BuildChoice
from bench.runner.scheduler import CaseGroup, Plan, Watcher
from bench.runner.work import Work
from bench.suite.load.loader import load_cases

OWN_SUITE = Path(__file__).with_name("self_test.yaml")
TORCHS_DEVICES = "cpu", "cuda", "mps", "xpu"
SETTINGS = Settings(rounds=1, visit_ms=100)  # enough blocks for one to go undisturbed on a busy machine
WAIT_RANGE_NS = 1.98e6, 2.2e6  # for a wait of 2 ms: the call and the clock add a little
WORK_RANGE_NS = 14e6, 28e6  # for 20 ms of work: it is a whole number of ops, and a GPU's speed varies


class Expectation(NamedTuple):
    words: str
    range_ns: tuple[float, float] | None = None  # of its time; None for a kernel that must be `wrong`
    only_on: Collection[str] = ()
    not_on: Collection[str] = ()


EXPECTED = {
    "wait": Expectation("a wait of 2 ms is timed", WAIT_RANGE_NS),
    "work": Expectation("20 ms of queued work is timed", WORK_RANGE_NS, not_on=["cpu"]),
    "stream": Expectation("20 ms left on another stream is timed", WORK_RANGE_NS, ["cuda", "xpu"]),
    "graph": Expectation("20 ms in a CUDA graph is timed", WORK_RANGE_NS, ["cuda"]),
    "cold": Expectation("20 ms after a flush of L2 is timed", WORK_RANGE_NS, ["cuda"]),
    "wrong": Expectation("one wrong element is refused"),
    "thread": Expectation("work left to a thread is refused", only_on=["cpu"]),
    "unwritten": Expectation("elements never written are refused"),
}


@dataclass(frozen=True)
class DeviceCheck:
    device: str
    device_name: str | None
    check: str
    passed: bool
    found: str  # the time, or the status and its reason


@dataclass(frozen=True)
class SelfTest:
    build: Build
    checks: tuple[DeviceCheck, ...]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)


def self_test(python: Location | None, users_cases: Iterable[Case], watch: Watcher | None) -> SelfTest:
    phase = OnEachDevice(SETTINGS)
    with measuring(
        Work(Plan(self_test_groups(users_cases), [phase]), [BuildChoice(python)]), watch
    ) as measurement:
        measurement.results([])
        return SelfTest(measurement.started.builds[0], tuple(map(judged, phase.results)))


def self_test_groups(users_cases: Iterable[Case]) -> list[CaseGroup]:
    """A device that the user's cases name is tested with their `imports`, which may be what adds it."""
    kinds = dict.fromkeys(TORCHS_DEVICES, Code())
    kinds |= {_kind(case): case.code for case in users_cases if case.code.imports and _kind(case) != "cpu"}
    own = load_cases([OWN_SUITE])
    return [_group(own, kind, code) for kind, code in kinds.items()]


def judged(result: Result) -> DeviceCheck:
    expected, time_ns = EXPECTED[result.case.name], result.time_ns
    if expected.range_ns:
        passed = time_ns is not None and expected.range_ns[0] <= time_ns <= expected.range_ns[1]
    else:
        passed = result.status == "wrong"
    if time_ns is not None:
        found = wording.duration(time_ns) if expected.range_ns else result.status
    else:
        found = result.status if passed else f"{result.status}: {result.reason}"
    device = backend_named(result.case.backend).device
    return DeviceCheck(device, result.evidence.device, expected.words, passed, found)


def _kind(case: Case) -> str:
    return backend_named(case.backend).device.partition(":")[0]


def _group(own: Iterable[Case], kind: str, users_code: Code) -> CaseGroup:
    def applies(expected: Expectation) -> bool:
        return kind in (expected.only_on or [kind]) and kind not in expected.not_on

    def with_imports(code: Code) -> Code:
        moved = code.moved(users_code.root or code.root, lambda name: str(resolve_path(code.root, name)))
        return replace(moved, imports=users_code.imports)

    cases = (case for case in own if applies(EXPECTED[case.name]))
    return tuple(on_device(replace(case, code=with_imports(case.code)), kind) for case in cases)
