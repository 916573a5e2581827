"""Reads nvbench's JSON. A benchmark has a state for each device and point of its axes; times are seconds."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator

from bench.interop.imported_results import ImportedResult, ImportedRun, InputFile
from bench.interop.json_documents import MeasuredValue, any_has, at_place, benchmarks_in, validated
from bench.records import Evidence

TOOL = SUITE = "nvbench"
# The summaries that can be a state's time, best first, each with the word that it adds to the label.
# The first versions named a summary, where later ones tag it.
_TIMES = {
    "nv/cold/time/gpu/mean": "",
    "Average GPU Time (Cold)": "",
    "nv/cpu_only/time/cpu/mean": "",
    "nv/batch/time/gpu/mean": "batch",
    "Average GPU Time (Batch)": "batch",
}


def _listed(given: Any) -> Any:
    """An empty list is written as null, and the first versions wrote a list as an object, by name."""
    if isinstance(given, dict):
        return [{**item, "name": name} if isinstance(item, dict) else item for name, item in given.items()]
    return given or []


_AS_LIST = BeforeValidator(_listed)


class _NamedValue(BaseModel):
    name: str
    value: Any = None  # a number is written as text, which keeps all of its digits


class _Summary(BaseModel):
    tag: str = ""
    name: str = ""
    data: Annotated[list[_NamedValue], _AS_LIST] = []
    value: dict[str, Any] = {}  # in place of `data`, in the first versions

    def number(self) -> Any:
        return next((each.value for each in self.data if each.name == "value"), self.value.get("value"))


class _State(BaseModel):
    name: str
    device: int | None = None
    axis_values: Annotated[list[_NamedValue], _AS_LIST] = []
    summaries: Annotated[list[_Summary], _AS_LIST] = []
    is_skipped: bool = False
    skip_reason: str = "it was skipped"


class _NvBenchmark(BaseModel):
    name: str
    states: Annotated[list[_State], _AS_LIST]


class _Device(BaseModel):
    id: int
    name: str


class _NvbenchFile(BaseModel):
    devices: Annotated[list[_Device], _AS_LIST] = []
    benchmarks: list[_NvBenchmark]


def fits(document: Any) -> bool:
    return any_has(benchmarks_in(document), "name", "states")


def read(document: Any, file: InputFile) -> list[ImportedRun]:
    found = validated(_NvbenchFile, document)
    devices: dict[int | None, str] = {device.id: device.name for device in found.devices}
    results = []
    for benchmark in found.benchmarks:
        if not benchmark.states:
            file.skip(benchmark.name, "no results")
        for state in benchmark.states:
            with at_place(f"{benchmark.name}, {state.name}"):
                result = _result(benchmark.name, state)
            params = {axis.name: axis.value for axis in state.axis_values}
            results.append(
                replace(result, params=params, evidence=Evidence(device=devices.get(state.device)))
            )
    return ImportedRun(TOOL).with_results(results)


def _result(name: str, state: _State) -> ImportedResult:
    if state.is_skipped:
        return ImportedResult(SUITE, name, state.name, status="unsupported", reason=state.skip_reason)
    summaries = {summary.tag or summary.name: summary for summary in state.summaries}
    tag = next((tag for tag in _TIMES if tag in summaries), "")
    seconds = validated(dict[str, MeasuredValue], {"value": summaries[tag].number()} if tag else {})
    result = ImportedResult.from_samples(SUITE, name, list(seconds.values()), "s")
    return replace(result, label=f"{state.name} {_TIMES.get(tag, '')}".strip())
