"""The pytest plugin's entry point. docs/guides/pytest.md describes it, and `bench.live` does the work.

It lies outside the package and imports it only on use, so that it cannot disturb a project which has a
`bench.py` or a `bench/` of its own.
"""

import random
import re
from collections.abc import Generator
from importlib import import_module
from pathlib import Path
from typing import Any

import pytest

_SUITE_KEY = re.compile(rb"""(^|[{,]\s*|\xef\xbb\xbf)["']?(suite|benchmarks)["']?\s*:""", re.MULTILINE)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("bench", "bench: correctness-gated benchmarks")
    group.addoption(
        "--bench-check", action="store_true", help="Also check the calls that plain `benchmark` tests time."
    )
    group.addoption(
        "--bench-store", metavar="DIR", help="Save this session's benchmarks as a run in this store."
    )
    group.addoption(
        "--bench-thorough", action="store_true", help="Also check on other sizes, strides and extreme values."
    )
    group.addoption("--bench-label", metavar="TEXT", help="A name to find that run by.")
    group.addoption(
        "--bench-series", metavar="NAME", default="default", help="The history that it belongs to."
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "skip_variations(*names): those that --bench-thorough leaves out")
    config.addinivalue_line("markers", "skip_bench_check: --bench-check leaves this test alone")
    if config.getoption("bench_store") is not None:
        _load("session_results").session_results_of(config)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """Only a suite that is named on the command line: a suite runs code, and most YAML is no suite."""
    named = file_path.suffix.lower() in (".yaml", ".yml") and parent.session.isinitpath(file_path)
    if not (named and _SUITE_KEY.search(file_path.read_bytes())):
        return None
    collector: pytest.Collector = _load("suite_tests").SuiteFile.from_parent(parent, path=file_path)
    return collector


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(request: pytest.FixtureRequest) -> Generator[None, Any, Any]:
    value = yield
    if request.fixturename == "benchmark" and request.config.getoption("bench_check"):
        _load("plain_benchmark").add_gate(request.node, value)
    return value


@pytest.hookimpl(trylast=True)  # below pytest-benchmark's table
def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    reports = [each for group in terminalreporter.stats.values() for each in group if hasattr(each, "bench")]
    if reports:
        terminalreporter.section("bench")
        for line in _load("session_results").summary(reports, config.getoption("bench_thorough")):
            terminalreporter.write_line(line)


@pytest.fixture
def checked_benchmark(request: pytest.FixtureRequest, benchmark: Any) -> Any:
    """`checked_benchmark(fn, *args, reference=None, **kwargs)` checks a call, and then times it."""
    return _load("fixture").CheckedBenchmark(request.node, benchmark)


def _load(name: str) -> Any:
    state = random.getstate()  # the test's, from which rich draws as it is imported
    try:
        return import_module(f"bench.live.{name}")
    except ModuleNotFoundError as error:
        if error.name != "bench.live":
            raise
        other = import_module("bench")
        place = other.__file__ or other.__path__
        raise pytest.UsageError(f"{place} hides torch-opbench's package `bench`; rename it") from None
    finally:
        random.setstate(state)
