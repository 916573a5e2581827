"""A suite's cases as tests. Each is gated and timed in a worker, so a crash fails one test and no more."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain, repeat
from typing import Any

import pytest

from bench.commands.measuring.measurement import stage_data
from bench.errors import BenchError
from bench.interop.writers import case_names
from bench.live.session_results import OUTCOME, BenchmarkOutcome, discard_time, session_results_of, setting
from bench.plans.gating import made_thorough
from bench.plans.rounds import timing_plan
from bench.records import Case, Result, Settings
from bench.runner.builds.sides import BuildChoice, Sides
from bench.runner.processes.workspace import Workspace, open_workspace
from bench.runner.scheduler import schedule
from bench.stats.summary import summarise
from bench.suite.load.loader import load_cases

_SIDES = pytest.StashKey[tuple[Sides, Workspace]]()


class SuiteFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        if not self.config.pluginmanager.hasplugin("pytest-benchmark"):
            raise self.CollectError("running a suite needs pytest-benchmark, which is not loaded")
        try:
            cases = made_thorough(load_cases([self.path]), self.config.getoption("bench_thorough"))
        except BenchError as error:
            raise self.CollectError(str(error)) from None
        session_results_of(self.config)
        for case in cases:
            replay = _BlockReplay()
            item = _CaseTest.from_parent(self, name=case_names.title(case), callobj=_test_of(case, replay))
            item.add_marker(pytest.mark.benchmark(group=case_names.group(case), timer=replay.worker_clock))
            item.extra_keyword_matches.update((case.id, case.op, *case.tags))
            yield item


class _CaseTest(pytest.Function):
    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, self.name


class _BlockReplay:
    """Gives a worker's blocks to pytest-benchmark as rounds, through a clock that each call advances."""

    def __init__(self) -> None:
        self._now_s = 0.0

    def worker_clock(self) -> float:
        return self._now_s

    def replay(self, benchmark: Any, samples_ns: Sequence[float], calls: int) -> None:
        steps = chain.from_iterable(repeat(sample / 1e9, calls) for sample in samples_ns)

        def call() -> None:
            self._now_s += next(steps, 0.0)

        benchmark.pedantic(call, rounds=len(samples_ns), iterations=calls)


def _test_of(case: Case, replay: _BlockReplay) -> Any:
    def test(request: pytest.FixtureRequest, benchmark: Any) -> None:
        result = _measure(case, request.node, timed=benchmark.enabled)
        request.node.stash[OUTCOME] = BenchmarkOutcome(
            result.status, result.reason, result.evidence, case.expect
        )
        benchmark.params = {**case.matrix, **case.axes}
        benchmark.param = request.node.name.removeprefix(case.name)[1:-1]
        if result.time_ns:
            benchmark.extra_info.update(id=case.id, reference=result.evidence.reference)
            replay.replay(benchmark, result.all_samples_ns, result.calls[0])
        else:
            discard_time(benchmark)
        if result.known_fault and case.expect:
            pytest.xfail(f"{result.status}: {case.expect.reason}")
        if result.failed:
            pytest.fail(f"{result.status}: {result.evidence.explained(result.reason)}", pytrace=False)
        if result.status != "ok":
            pytest.skip(f"{result.status}: {result.reason}")

    return test


def _measure(case: Case, item: pytest.Item, timed: bool) -> Result:
    """Visits for --benchmark-max-time in all, and for longer if --benchmark-min-rounds needs it."""
    settings = Settings(visit_ms=timed * max(setting(item, "max_time"), 1e-6) * 1e3 / Settings.rounds)
    plan = timing_plan([case], settings, min_blocks=setting(item, "min_rounds"))
    try:
        sides, workspace = _sides_of(item.config)
        stage_data([case], workspace)
        return summarise(case, list(schedule(plan, plan.job_on(sides))))
    except BenchError as error:
        return Result(case, "error", str(error))


def _sides_of(config: pytest.Config) -> tuple[Sides, Workspace]:
    """One worker serves the whole session."""
    if _SIDES not in config.stash:
        opened = ExitStack()
        config.add_cleanup(opened.close)
        workspace = opened.enter_context(open_workspace())
        config.stash[_SIDES] = opened.enter_context(closing(Sides([BuildChoice()], workspace))), workspace
    return config.stash[_SIDES]
