"""Reads pytest-benchmark's JSON, from version 2.5 on. Its times are seconds per call."""

from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from bench.interop.dates_and_numbers import parse_date
from bench.interop.imported_results import ImportedResult, ImportedRun, InputFile, python_environment
from bench.interop.json_documents import MeasuredValue, any_has, benchmarks_in, validated
from bench.records import Machine
from bench.serialisation import Json

TOOL = "pytest-benchmark"
# A key of `extra_info`. bench's time is the fastest block, while an import would otherwise take the median.
BENCH_TIME_KEY = "bench_time_ns"
_NO_COMMIT = (None, "", "unversioned", "unknown")


class _Stats(BaseModel):
    min: MeasuredValue
    median: MeasuredValue
    rounds: int = 0
    iterations: int = 1
    data: list[Any] = []


class _PytestBenchmark(BaseModel):
    name: str
    fullname: str | None = None
    group: Any = None
    params: Json | None = None
    extra_info: Json = {}
    stats: _Stats


class _Cpu(BaseModel):
    brand_raw: str | None = None
    brand: str | None = None
    count: int | None = None


class _MachineInfo(BaseModel):
    processor: str = ""
    machine: str = ""
    system: str = ""
    release: str = ""
    python_version: str = ""
    python_implementation: str = ""
    cpu: _Cpu = _Cpu()


class _CommitInfo(BaseModel):
    id: str | None = None
    time: str | None = None


class _PytestFile(BaseModel):
    benchmarks: list[_PytestBenchmark]
    machine_info: _MachineInfo = _MachineInfo()
    commit_info: _CommitInfo = _CommitInfo()
    datetime: str | None = None


def fits(document: Any) -> bool:
    stats = [row.get("stats") for row in benchmarks_in(document) if isinstance(row, dict) and "name" in row]
    return any_has([document], "machine_info", "benchmarks") or any_has(stats, "min", "median")


def read(document: Any, _file: InputFile) -> list[ImportedRun]:
    file = validated(_PytestFile, document)
    host, commit = file.machine_info, file.commit_info
    cpu = host.cpu.brand_raw or host.cpu.brand or host.processor or "unknown"
    run = ImportedRun(
        TOOL,
        time=parse_date(file.datetime) if file.datetime else None,
        commit=None if commit.id in _NO_COMMIT else commit.id,
        commit_date=parse_date(commit.time) if commit.time else None,
        machine=Machine(cpu, host.machine, (), host.cpu.count or 0, host.system, host.release),
        python=host.python_version,
        environment=python_environment(host.python_version, host.python_implementation),
    )
    return run.with_results(map(_result, file.benchmarks)) or [run]


def suite_of(name: str, fullname: str | None) -> str:
    """The test's file and class."""
    return (fullname or TOOL).removesuffix(f"::{name}")


def _result(benchmark: _PytestBenchmark) -> ImportedResult:
    stats, bench_time_ns = benchmark.stats, benchmark.extra_info.get(BENCH_TIME_KEY)
    names = suite_of(benchmark.name, benchmark.fullname), benchmark.name
    # An export that has been edited since is read by its statistics, like any other file.
    exported = isinstance(bench_time_ns, float) and bench_time_ns / 1e9 in (stats.min, stats.median)
    result = (
        ImportedResult.from_samples(*names, [bench_time_ns], "ns")
        if bench_time_ns and exported
        else ImportedResult.from_samples(*names, [stats.median], "s")
    )
    tags = (str(benchmark.group),) if benchmark.group else ()
    result = replace(result, params=benchmark.params or {}, tags=tags)
    if not (result.timing and 0 < stats.min <= stats.median):
        return result
    timing = replace(result.timing, spread=stats.median / stats.min - 1)
    if len(stats.data) == stats.rounds > 0 and all(type(t) is float and t > 0 for t in stats.data):
        samples = tuple(seconds * 1e9 for seconds in stats.data)
        timing = replace(timing, samples_ns=(samples,), calls=(stats.iterations,))
    return replace(result, timing=timing)
