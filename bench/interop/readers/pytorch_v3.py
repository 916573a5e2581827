"""Reads records of PyTorch's benchmark database, version 3. Each record holds one metric."""

import re
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from bench.grouping import group_by
from bench.interop import direction
from bench.interop.dates_and_numbers import parse_date
from bench.interop.imported_results import (
    UNKNOWN_MACHINE,
    ImportedResult,
    ImportedRun,
    ImportOptions,
    InputFile,
    split_repeats,
    unit_in_heading,
)
from bench.interop.json_documents import MeasuredValue, any_has, validated
from bench.records import Machine
from bench.serialisation import Json
from bench.units import is_rate, nanoseconds_in

TOOL = "PyTorch's benchmark database"
DIRECTION_KEY = "higher_is_better"  # in a metric's `extra_info`
_UNIT_IN_NAME = re.compile(r".*\((.+)\)|(?!.*per[_ ]).*[_ ](ns|us|ms|sec|seconds)")
# A file mixes metrics, so a unit of time from --unit applies only to metrics with such a name.
_TIME = re.compile(r"(?!.*(count|ratio\b|speedup)).*(latency|time|duration|elapsed)", re.IGNORECASE)
# The keys of `extra_info` that say what was measured. The others may change from run to run.
_IDENTIFYING_KEYS = "device", "arch", "use_compile", "is_dynamic", "input_config"


class _RecordBenchmark(BaseModel):
    name: str = "pytorch"
    mode: str | None = None
    dtype: str | None = None
    extra_info: Json = {}


class _RecordModel(BaseModel):
    name: str | None = None
    backend: str | None = None
    extra_info: Json = {}


class _RecordMetric(BaseModel):
    name: str
    benchmark_values: list[MeasuredValue] = []
    unit: str | None = None
    extra_info: Json = {}


class _RecordRunner(BaseModel):
    type: str = ""
    cpu_info: str = ""
    cpu_count: int = 0
    gpu_info: str = ""


class _DatabaseRecord(BaseModel):
    benchmark: _RecordBenchmark = _RecordBenchmark()
    model: _RecordModel = _RecordModel()
    metric: _RecordMetric | None = None  # without one, PyTorch's own uploader drops the record
    inputs: Json = {}
    runners: list[_RecordRunner] = []
    timestamp: float | None = None
    head_sha: str | None = None
    workflow_id: int | str | None = None
    run_attempt: int | str | None = None

    @property
    def details(self) -> Json:
        own = self.metric.extra_info if self.metric else {}
        return {**self.inputs, **self.benchmark.extra_info, **self.model.extra_info, **own}


def fits(entries: list[Any]) -> bool:
    return any_has(entries, "metric", "benchmark") or any_has(entries, "metric", "model")


def read(document: Any, file: InputFile) -> list[ImportedRun]:
    records = validated(list[_DatabaseRecord], document)
    for number in (number for number, record in enumerate(records, 1) if not record.metric):
        file.skip(f"record {number}", "no metric")
    records.sort(key=lambda record: record.timestamp or 0)
    pairs = [(record, _result(record, record.metric, file.options)) for record in records if record.metric]
    jobs = group_by(pairs, lambda p: (p[0].head_sha, p[0].workflow_id, p[0].run_attempt, _machine(p[0])))
    return [run for job in jobs.values() for run in _runs(job)]


def _runs(job: list[tuple[_DatabaseRecord, ImportedResult]]) -> list[ImportedRun]:
    """Records of one name are told apart by their details. If those are equal too, they are repeats."""
    labelled = []
    for group in group_by(job, lambda pair: pair[1].key).values():
        details = [record.details for record, _ in group]
        keys = {key for each in details for key in each}
        differing = sorted(
            key for key in keys if any(each.get(key) != details[0].get(key) for each in details)
        )
        for (record, result), each in zip(group, details, strict=True):
            label = " ".join([result.label, *(f"{key}={each.get(key)}" for key in differing)]).strip()
            labelled.append((record, replace(result, label=label)))
    return [
        ImportedRun(
            TOOL,
            tuple(result for _, result in run),
            time=parse_date(f"{first.timestamp:.3f}") if (first := run[0][0]).timestamp else None,
            commit=run[0][0].head_sha or None,
            machine=_machine(run[0][0]),
        )
        for run in split_repeats(labelled, key=lambda pair: pair[1].key)
    ]


def _result(record: _DatabaseRecord, metric: _RecordMetric, options: ImportOptions) -> ImportedResult:
    named = _UNIT_IN_NAME.fullmatch(metric.name)
    unit = metric.unit or metric.extra_info.get("unit") or (named and unit_in_heading(named[1] or named[2]))
    if not unit and is_rate(metric.name):
        unit = metric.name
    if not unit and (_TIME.match(metric.name) or not nanoseconds_in(options.unit or "")):
        unit = options.unit
    benchmark, details = record.benchmark, record.details
    name = record.model.name or benchmark.name
    higher = direction.parse(metric.extra_info.get(DIRECTION_KEY))
    result = ImportedResult.from_samples(
        benchmark.name, name, metric.benchmark_values, str(unit or ""), higher
    )
    words = [metric.name, record.model.backend, benchmark.mode, benchmark.dtype]
    words += [f"{key}={details[key]}" for key in _IDENTIFYING_KEYS if details.get(key) not in (None, "")]
    return replace(result, label=" ".join(filter(None, words)), params=details, metric=metric.name)


def _machine(record: _DatabaseRecord) -> Machine:
    if not record.runners:
        return UNKNOWN_MACHINE
    runner = record.runners[0]
    cpu = ", ".join(filter(None, (runner.cpu_info, runner.gpu_info, runner.type)))
    return replace(UNKNOWN_MACHINE, cpu=cpu or UNKNOWN_MACHINE.cpu, cores=runner.cpu_count)
