"""Reads pyperf's JSON, which pyperformance writes too. Its values are already per call."""

import re
from dataclasses import replace
from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, Field

from bench.grouping import group_by
from bench.interop.dates_and_numbers import parse_date
from bench.interop.imported_results import (
    UNKNOWN_MACHINE,
    ImportedResult,
    ImportedRun,
    InputFile,
    python_environment,
)
from bench.interop.json_documents import MeasuredValue, any_has, at_place, benchmarks_in, validated
from bench.records import Machine
from bench.serialisation import Json

TOOL = SUITE = "pyperf"


class _WorkerRun(BaseModel):
    """One process. Its warm-ups are no measurements, and a calibration has nothing else."""

    metadata: Json = {}
    values: list[MeasuredValue] = Field(default=[], validation_alias=AliasChoices("values", "samples"))


class _PyperfBenchmark(BaseModel):
    metadata: Json = Field(default={}, validation_alias=AliasChoices("metadata", "common_metadata"))
    runs: list[_WorkerRun] = Field(min_length=1)


class _PyperfFile(BaseModel):
    version: Literal["1.0", 5, 6] = "1.0"
    metadata: Json = {}
    benchmarks: list[_PyperfBenchmark]


class _Metadata(BaseModel):
    name: str
    unit: str = "second"
    loops: int = 1
    inner_loops: int = 1
    tags: list[str] = []
    date: str | None = None
    commit_id: str | None = None
    commit_date: str | None = None
    cpu_model_name: str = UNKNOWN_MACHINE.cpu
    cpu_count: int = 0
    platform: str = ""
    python_implementation: str = ""
    python_version: str = ""


def fits(document: Any) -> bool:
    runs = [each.get("runs") for each in benchmarks_in(document) if isinstance(each, dict)]
    keys = "values", "warmups", "samples"
    return any(isinstance(each, list) and any_has(each, key) for each in runs for key in keys)


def read(document: Any, file: InputFile) -> list[ImportedRun]:
    suite, found = validated(_PyperfFile, document), []
    for index, benchmark in enumerate(suite.benchmarks):
        with at_place(f"benchmarks[{index}]"):
            # What all runs have in common is written once, at the highest level that it holds for.
            first = next((run for run in benchmark.runs if run.values), benchmark.runs[0])
            about = validated(_Metadata, suite.metadata | benchmark.metadata | first.metadata)
            found.append((_run(about), _result(benchmark, about, file)))
    # Joined files may come from several machines or commits. Each benchmark has a date of its own.
    runs = []
    for pairs in group_by(found, lambda pair: replace(pair[0], time=None)).values():
        began = min((run.time for run, _ in pairs if run.time), default=None)
        runs += replace(pairs[0][0], time=began).with_results(result for _, result in pairs)
    return runs


def _result(benchmark: _PyperfBenchmark, about: _Metadata, file: InputFile) -> ImportedResult:
    values = [value for run in benchmark.runs for value in run.values]
    unit = {"byte": "bytes", "integer": file.options.unit or ""}.get(about.unit, about.unit)
    higher = None if about.unit == "integer" else False
    result = ImportedResult.from_samples(
        SUITE, about.name, values, unit, higher, about.loops * about.inner_loops
    )
    return replace(result, tags=tuple(about.tags))


def _run(about: _Metadata) -> ImportedRun:
    time, commit_date = (parse_date(text) if text else None for text in (about.date, about.commit_date))
    arch = re.search(r"x86_64|aarch64|arm64|ppc64le|s390x|i686", about.platform)
    system, version = about.platform.partition("-")[0], about.python_version.partition(" ")[0]
    machine = Machine(about.cpu_model_name, arch[0] if arch else "", (), about.cpu_count, system)
    environment = python_environment(version, about.python_implementation)
    return ImportedRun(
        TOOL, (), time, about.commit_id, commit_date, machine, version, environment=environment
    )
