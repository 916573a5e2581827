"""Records how each benchmark's test ended, discards the times of failed ones, and stores the session."""

import json
import sys
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pytest
from pytest_benchmark.utils import safe_dumps

from bench import wording
from bench.catalog.variations import left_untried
from bench.errors import BenchError
from bench.grouping import group_by
from bench.records import Evidence, GateResult, KnownFault, Status


@dataclass(frozen=True)
class BenchmarkOutcome:
    """The status of a test's benchmark, from the gate or from the way that the test ended."""

    status: Status
    reason: str | None = None
    evidence: Evidence = field(default_factory=Evidence)
    expect: KnownFault | None = None


OUTCOME = pytest.StashKey[BenchmarkOutcome]()
WHY_UNGATED = pytest.StashKey[str]()  # of a plain `benchmark` that --bench-check could not check
_BENCHMARK = pytest.StashKey[Any]()
_SESSION_RESULTS = pytest.StashKey["SessionResults"]()
_NO_GATE = "timed by a plain `benchmark`, with no gate"


def session_results_of(config: pytest.Config) -> "SessionResults":
    if _SESSION_RESULTS not in config.stash:
        config.stash[_SESSION_RESULTS] = SessionResults(config)
        config.pluginmanager.register(config.stash[_SESSION_RESULTS], "bench-session-results")
    return config.stash[_SESSION_RESULTS]


def watch(item: pytest.Item, benchmark: Any) -> None:
    """`item.funcargs` lacks a fixture that the test asks for as it runs."""
    item.stash[_BENCHMARK] = benchmark
    session_results_of(item.config)


def conclude(item: pytest.Item, gate: GateResult) -> None:
    """Fails the test unless its call is `ok`."""
    __tracebackhide__ = True
    item.stash[OUTCOME] = BenchmarkOutcome(gate.status, gate.reason, gate.evidence)
    if gate.status != "ok":
        pytest.fail(f"{gate.status}: {gate.evidence.explained(gate.reason)}", pytrace=False)


def setting(item: pytest.Item, name: str) -> float:
    """A setting of pytest-benchmark, such as `max_time`: from the test's mark, or else the command line."""
    mark = item.get_closest_marker("benchmark")
    return float((mark.kwargs if mark else {}).get(name, item.config.getoption(f"benchmark_{name}")))


class SessionResults:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._ended: dict[str, tuple[Any, BenchmarkOutcome]] = {}  # by test: its `benchmark`, and its outcome
        self._closing_message: str | None = None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        benchmark = item.stash.get(_BENCHMARK, getattr(item, "funcargs", {}).get("benchmark"))
        if benchmark is not None and call.when == "call":
            gated, why_ungated = item.stash.get(OUTCOME, None), item.stash.get(WHY_UNGATED, None)
            outcome = _final_outcome(gated, why_ungated or _NO_GATE, call, report)
            # On the report, which xdist sends to the process that prints the summary.
            if outcome.status == "ok":
                vars(report)["bench"] = {"reference": outcome.evidence.reference}
            elif why_ungated and outcome.status == "unchecked":
                vars(report)["bench"] = {"unchecked": why_ungated}
            if gated and outcome.status != "ok":
                discard_time(benchmark)
            if gated or call.excinfo or benchmark.stats:
                self._ended[item.nodeid] = benchmark, outcome
        return report

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if (store := self._config.getoption("bench_store")) is None:
            return
        if not self._ended or any(benchmark.disabled for benchmark, _ in self._ended.values()):
            self._closing_message = (
                "nothing was stored: no benchmark was timed, as under xdist or --benchmark-disable"
            )
            return
        try:
            self._closing_message = (
                f"stored run {self._store(self._config.invocation_params.dir / store)} in {store}"
            )
        except BenchError as error:
            self._closing_message, session.exitstatus = f"error: {error}", pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._closing_message:
            terminalreporter.write_line(f"bench: {self._closing_message}")

    def _store(self, folder: Path) -> str:
        """Stores the session through pytest-benchmark's JSON, so that it continues an imported history."""
        from bench.commands.stored.importing import store_new_results
        from bench.interop.imported_results import ImportedResult, InputFile
        from bench.interop.readers import pytest_benchmark

        config, hook = self._config, self._config.hook
        machine = hook.pytest_benchmark_generate_machine_info(config=config)
        hook.pytest_benchmark_update_machine_info(config=config, machine_info=machine)
        commit = hook.pytest_benchmark_generate_commit_info(config=config)
        hook.pytest_benchmark_update_commit_info(config=config, commit_info=commit)
        timed = [
            b.stats
            for b, outcome in self._ended.values()
            if b.stats and outcome.status in ("ok", "unchecked")
        ]
        document = hook.pytest_benchmark_generate_json(
            config=config, benchmarks=timed, include_data=True, machine_info=machine, commit_info=commit
        )
        (run,) = pytest_benchmark.read(json.loads(safe_dumps(document)), InputFile(folder))
        times = {(result.suite, result.name): result for result in run.results}
        results = []
        for benchmark, outcome in self._ended.values():
            names = pytest_benchmark.suite_of(benchmark.name, benchmark.fullname), benchmark.name
            result = times.get(names, ImportedResult(*names))
            results.append(result if result.status == "error" else replace(result, **vars(outcome)))
        torch = str(getattr(sys.modules.get("torch"), "__version__", ""))
        run = replace(run, results=tuple(results), torch=torch)
        label, series = config.getoption("bench_label"), config.getoption("bench_series")
        return store_new_results([[run]], folder, label, series).stored[0].manifest.id


def summary(reports: Sequence[Any], is_thorough: bool) -> Iterator[str]:
    """Says which tests' passing shows less than it may seem to."""
    checked = [report for report in reports if "reference" in report.bench]
    unchecked = [report for report in reports if "unchecked" in report.bench]
    if checked:
        yield f"{wording.count(len(checked), 'test')} passed the checks"
        yield from [] if is_thorough else [left_untried("--bench-thorough")]
    if own := [report for report in checked if report.bench["reference"] == "self"]:
        yield ""
        yield "Only their own reference, so a wrong formula would pass; give `checked_benchmark` one:"
        yield from (f"  {report.nodeid}" for report in own)
    if unchecked:
        yield from [""] * bool(checked)
        yield f"{wording.count(len(unchecked), 'test')} could not be checked, and ran as usual:"
    for reason, alike in group_by(unchecked, lambda report: report.bench["unchecked"]).items():
        yield f"  {reason}"
        yield from (f"    {report.nodeid}" for report in alike)


def _final_outcome(
    gated: BenchmarkOutcome | None, why_ungated: str, call: pytest.CallInfo[None], report: pytest.TestReport
) -> BenchmarkOutcome:
    """The final outcome, since a test may fail or skip itself after its call has been timed."""
    outcome = gated or BenchmarkOutcome("unchecked", why_ungated)
    if call.excinfo and (not gated or gated.status == "ok"):
        status: Status = "error"
        if call.excinfo.errisinstance(pytest.skip.Exception):
            status = "unsupported"
        elif call.excinfo.errisinstance((AssertionError, pytest.fail.Exception)):
            status = "wrong"
        outcome = replace(outcome, status=status, reason=call.excinfo.exconly().partition("\n")[0])
    if report.skipped and hasattr(report, "wasxfail") and not outcome.expect:
        outcome = replace(outcome, expect=KnownFault(outcome.status, report.wasxfail))
    return outcome


def discard_time(benchmark: Any) -> None:
    """Setting `has_error` keeps the time out of the files, and clearing the rounds out of the table."""
    benchmark.has_error = True
    benchmark._mode = benchmark._mode or "bench's gate"  # or it warns that the test forgot to use it
    if benchmark.stats is not None:
        benchmark.stats.stats.data.clear()
