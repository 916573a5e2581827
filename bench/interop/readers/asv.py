"""Reads asv's results: a file for each commit, machine and environment, in format 1 or 2."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from bench.errors import UnreadableInput
from bench.interop.dates_and_numbers import from_milliseconds
from bench.interop.imported_results import UNKNOWN_MACHINE, ImportedResult, ImportedRun, InputFile
from bench.interop.json_documents import any_has, at_place, validated
from bench.records import Machine
from bench.serialisation import Json

TOOL = SUITE = "asv"
DESCRIPTIONS = "benchmarks.json"  # in the results folder, above the machines' folders
MACHINE = "machine.json"  # in each machine's folder; every file of results repeats it
_MAX_FAILED_COMBINATIONS = 100_000  # one null stands for all of them, so the file's size does not bound these
_NO_UNIT = "unit"  # what asv writes for a `track_` benchmark that names none
# asv tells a benchmark's kind by the start of its function's name.
_UNITS_BY_NAME = {"s": r"time(raw)?_|Time(raw)?[A-Z_]", "bytes": r"(peak)?mem_|(Peak)?Mem[A-Z_]"}


class _AsvFile(BaseModel):
    version: Literal[1, 2] = 2
    commit_hash: str
    date: float | None = None  # of the commit
    env_name: str = ""
    python: str = ""
    params: Json = {}  # of the machine and the environment
    result_columns: list[str] = []
    results: Json
    benchmark_version: dict[str, str | None] = {}  # in format 1


class _AsvResult(BaseModel):
    """Each list has an item for each combination of the parameters, the last of which varies fastest."""

    result: list[float | None] | float | None = None
    params: list[list[Any]] | None = None
    version: str | None = None
    samples: list[list[float] | None] | None = None
    stats_number: list[int | None] | None = None


class _Description(BaseModel):
    unit: str | None = None
    param_names: list[str] = []


def fits(document: Any) -> bool:
    return any_has([document], "commit_hash", "results") and isinstance(document["results"], dict)


def is_companion(path: Path) -> bool:
    """Whether this is one of the two files in a results folder that describe, and hold no results."""
    if path.name == DESCRIPTIONS:
        return any(path.parent.glob(f"*/{MACHINE}")) or _is_descriptions(path)
    return path.name == MACHINE and {"machine", "version"} <= set(_load(path))


def read(document: Any, file: InputFile) -> list[ImportedRun]:
    run = validated(_AsvFile, document)
    described = _descriptions(file.path.absolute().parent.parent / DESCRIPTIONS)
    results: list[ImportedResult] = []
    for name, given in run.results.items():
        with at_place(f"results.{name}"):
            found = validated(_AsvResult, _fields(run, name, given))
            results += _results(name, found, validated(_Description, described.get(name, {})), file)
    date = None if run.date is None else from_milliseconds(run.date)
    # asv keeps a history for each environment on each machine that has a name of its own.
    environment = " on ".join(filter(None, [run.env_name or run.python, str(run.params.get("machine", ""))]))
    about: Json = {"python": run.python, "environment": environment, "machine": _machine(run.params)}
    return ImportedRun(TOOL, (), date, run.commit_hash, date, grows=True, **about).with_results(results)


def _fields(run: _AsvFile, name: str, given: Any) -> Json:
    if run.version == 1:
        fields = given if isinstance(given, dict) else {"result": given}
        return {**fields, "samples": None, "version": run.benchmark_version.get(name)}
    if not isinstance(given, list) or "result" not in run.result_columns:
        raise UnreadableInput("expected a list, with the items that result_columns names")
    return dict(zip(run.result_columns, given, strict=False))  # empty items at the end are left off


def _results(
    name: str, found: _AsvResult, described: _Description, file: InputFile
) -> Iterator[ImportedResult]:
    params, values = found.params or [], found.result
    count = math.prod(map(len, params))
    if values is None:
        if count > _MAX_FAILED_COMBINATIONS:
            raise UnreadableInput(f"it has more than {_MAX_FAILED_COMBINATIONS:,} combinations of parameters")
        values = [None] * count
    values = values if isinstance(values, list) else [values]
    if len(values) != count:
        raise UnreadableInput(f"it has {len(values):,} values for {count:,} combinations of parameters")
    names = described.param_names
    names = names if len(names) == len(params) else [f"param{number + 1}" for number in range(len(params))]
    unit = _unit(name, described) or file.options.unit or ""
    for at, (value, point) in enumerate(zip(values, product(*params), strict=True)):
        if value is None:
            result = ImportedResult(SUITE, name, status="error", reason="it failed under asv")
        elif math.isnan(value):
            result = ImportedResult(SUITE, name, status="unsupported", reason="it skipped itself under asv")
        else:
            result = ImportedResult.from_samples(SUITE, name, [value], unit, None)
            result = result.with_samples(_item(found.samples, at) or [], _item(found.stats_number, at) or 1)
        # asv never compares results across an edit of the benchmark's code, which changes its version.
        alias = f"{name} {found.version}" if found.version else None
        label = ", ".join(map(str, point))
        yield replace(result, label=label, params=dict(zip(names, point, strict=True)), alias=alias)


def _item(items: list[Any] | None, at: int) -> Any:
    return items[at] if items and at < len(items) else None


def _unit(name: str, described: _Description) -> str:
    if described.unit not in (None, _NO_UNIT):
        return described.unit or ""
    function = name.rpartition(".")[2]
    return next((unit for unit, start in _UNITS_BY_NAME.items() if re.match(start, function)), "")


def _machine(params: Json) -> Machine:
    cpu, arch, cores, system = (str(params.get(key) or "") for key in ("cpu", "arch", "num_cpu", "os"))
    family, _, version = system.partition(" ")
    count = int(cores) if re.fullmatch(r"[0-9]{1,9}", cores) else 0
    return Machine(cpu or UNKNOWN_MACHINE.cpu, arch, (), count, family, version)


def _is_descriptions(path: Path) -> bool:
    document = _load(path)
    entries = [entry for name, entry in document.items() if name != "version"]
    return "version" in document and all(isinstance(entry, dict) and "unit" in entry for entry in entries)


def _descriptions(path: Path) -> Json:
    return _cached_load(path, path.stat().st_mtime_ns) if path.is_file() else {}


@lru_cache(maxsize=1)
def _cached_load(path: Path, _modified_ns: int) -> Json:
    """Thousands of files share one description, which holds the source of every benchmark."""
    return _load(path)


def _load(path: Path) -> Json:
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise UnreadableInput(f"{path.name} is not valid JSON ({error})") from None
    return document if isinstance(document, dict) else {}
