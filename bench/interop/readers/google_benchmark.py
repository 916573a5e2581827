"""Reads Google Benchmark's JSON and CSV, which have a row for each repetition and each statistic of them."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel

from bench import wording
from bench.errors import UnreadableInput
from bench.interop.dates_and_numbers import parse_date
from bench.interop.imported_results import UNKNOWN_MACHINE, ImportedResult, ImportedRun, InputFile
from bench.interop.json_documents import MeasuredValue, any_has, benchmarks_in, validated
from bench.interop.spreadsheet import Sheet, SheetRow, at_line
from bench.records import Timing
from bench.serialisation import Json
from bench.units import nanoseconds_in

TOOL = "Google Benchmark"
SUITE = "google-benchmark"
_CENTRES = "median", "mean", ""  # best first; the last is an aggregate that does not say which it is
_FITS = "BigO", "RMS"  # over a family of benchmarks; they are not measurements
_SUFFIXED = re.compile(r"(.+)_(mean|median|stddev|cv|BigO|RMS)")

COLUMNS = "name", "iterations", "real_time", "cpu_time"

_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:Z|[-+]\d\d:\d\d)?")
_CPUS = re.compile(r"Run on \((\d{1,9}) X ")
_CACHE = re.compile(r"L(\d) \w+ (\d{1,12}) ?K")
_NOT_TIMES = "_BigO", "_RMS", "_cv"  # whose rows have a formula, or nothing, in place of a unit


class GoogleRow(BaseModel):
    name: str
    run_name: str | None = None
    run_type: Literal["iteration", "aggregate"] | None = None
    aggregate_name: str | None = None
    aggregate_unit: str = "time"
    iterations: int = 1
    real_time: MeasuredValue = math.nan
    time_unit: Literal["ns", "us", "ms", "s"] = "ns"
    label: str | None = None
    error_occurred: bool = False
    error_message: str = "it failed"
    skipped: bool = False
    skip_message: str = "it was skipped"

    @property
    def has_time(self) -> bool:
        return "real_time" in self.model_fields_set

    @property
    def time_ns(self) -> float:
        return self.real_time * (nanoseconds_in(self.time_unit) or 1)


class _CpuCache(BaseModel):
    level: int
    size: int


class GoogleContext(BaseModel):
    date: str | None = None
    num_cpus: int = 0
    caches: list[_CpuCache] = []
    json_schema_version: Literal[1] = 1


class _GoogleFile(BaseModel):
    context: GoogleContext = GoogleContext()
    benchmarks: list[GoogleRow]


def fits(document: Any) -> bool:
    keys = "real_time", "cpu_time", "run_type", "error_occurred"
    is_empty = any_has([document], "context", "benchmarks") and document["benchmarks"] == []
    return is_empty or any(any_has(benchmarks_in(document), "name", key) for key in keys)


def read(document: Any, file: InputFile) -> list[ImportedRun]:
    found = validated(_GoogleFile, document)
    return [run_of([(row.name, row) for row in found.benchmarks], found.context, file)]


def run_of(rows: Sequence[tuple[str, GoogleRow]], context: GoogleContext, file: InputFile) -> ImportedRun:
    """Each row comes with its place in the file."""
    by_name = {row.name: row for _, row in rows}
    benchmarks: dict[str, dict[str | None, list[GoogleRow]]] = {}
    for _, row in rows:
        name, statistic = _identify(row, by_name)
        if statistic not in _FITS:
            benchmarks.setdefault(name, {}).setdefault(statistic, []).append(row)
    results, used = [], set[int]()
    for name, by_statistic in benchmarks.items():
        for result, sources in _results(name, by_statistic):
            results.append(result)
            used.update(map(id, sources))
    for place, row in rows:
        if id(row) not in used:
            file.skip(place, "a statistic or a fit of other rows")
    # The file names no CPU, and its clock rate changes with the load. The caches tell most models apart.
    caches = ", ".join(f"L{cache.level} {wording.memory(cache.size)}" for cache in context.caches)
    cpu = f"a CPU with {caches}" if caches else UNKNOWN_MACHINE.cpu
    machine = replace(UNKNOWN_MACHINE, cpu=cpu, cores=context.num_cpus)
    date = parse_date(context.date) if context.date else None
    return ImportedRun(TOOL, tuple(results), date, machine=machine)


def _identify(row: GoogleRow, names: Mapping[str, GoogleRow]) -> tuple[str, str | None]:
    """The row's benchmark, and the statistic that it holds; None for a repetition."""
    if row.run_type == "iteration":
        return row.run_name or row.name, None
    if row.aggregate_name:
        return row.run_name or row.name.removesuffix(f"_{row.aggregate_name}"), row.aggregate_name
    # CSV and old JSON mark a statistic only by its name, and always give a mean with a deviation.
    found = _SUFFIXED.fullmatch(row.name)
    if found and (row.run_type or not row.has_time or f"{found[1]}_stddev" in names):
        return found[1], found[2]
    # A statistic of the user's own counts the repetitions as its iterations, as the deviation does.
    name, _, statistic = row.name.rpartition("_")
    deviation = (
        names.get(f"{name}_stddev") if not row.run_type and f"{row.name}_stddev" not in names else None
    )
    if deviation and deviation.iterations == row.iterations > 1:
        return name, statistic
    return row.run_name or row.name, "" if row.run_type else None


def _results(
    name: str, by_statistic: dict[str | None, list[GoogleRow]]
) -> Iterator[tuple[ImportedResult, list[GoogleRow]]]:
    """Each result, with the rows that it stands for."""
    every = [row for rows in by_statistic.values() for row in rows]
    for row in every:
        if row.error_occurred:
            yield ImportedResult(SUITE, name, status="error", reason=row.error_message), every
            return
        if row.skipped:
            yield ImportedResult(SUITE, name, status="unsupported", reason=row.skip_message), every
            return
        if not row.has_time:
            raise UnreadableInput(f"{row.name!r} has no real_time")
    for statistic in (None, *_CENTRES):
        if rows := [row for row in by_statistic.get(statistic, ()) if row.aggregate_unit == "time"]:
            times = [row.time_ns for row in rows]
            result = ImportedResult.from_samples(SUITE, name, times, "ns", calls=rows[0].iterations)
            if statistic is not None and result.timing:  # a statistic is not a sample
                result = replace(result, timing=Timing(result.timing.time_ns))
            yield replace(result, params={"label": rows[0].label} if rows[0].label else {}), rows
            return
    for statistic, rows in by_statistic.items():
        timed = rows[0].aggregate_unit == "time"
        values = [row.time_ns if timed else row.real_time for row in rows]
        unit = f"ns of {statistic}" if timed else "fraction"
        yield replace(ImportedResult.from_samples(SUITE, name, values, unit), label=statistic or ""), rows


def read_csv(sheet: Sheet, file: InputFile) -> list[ImportedRun]:
    """The CSV has the rows of the JSON, and says less about each."""
    sheet.refuse_repeats(sheet.names[: sheet.columns.get("error_message", len(COLUMNS)) + 1], COLUMNS)
    # A user's counter may be called as one of the fixed columns is, and comes after them.
    columns = {name: at for at, name in reversed(list(enumerate(sheet.names)))}
    rows = [row._replace(columns=columns) for row in sheet.rows(file, [columns["real_time"]])]
    times = sheet.numbers(rows, file, "real_time")
    parsed = []
    for row in rows:
        with at_line(row.line):
            parsed.append((f"line {row.line}", validated(GoogleRow, _fields(row, times.get(row.line)))))
    if not any(map(_CPUS.search, sheet.title)):
        sheet.skip_title(file)
    return [run_of(parsed, _context(sheet.title), file)]


def _fields(row: SheetRow, time: float | None) -> Json:
    """The row as the JSON would have it."""
    name, message = row.required("name"), row.cell("error_message")
    fields: Json = {"name": name, "label": row.cell("label")}
    if row.cell("error_occurred").lower() == "true":
        return fields | {"error_occurred": True, "error_message": message or "it failed"}
    if message and time is None:
        return fields | {"skipped": True, "skip_message": message}
    if name.endswith(_NOT_TIMES[:2]) and not row.cell("iterations"):
        return fields
    row.required("real_time")
    if iterations := re.sub(r"[.,]0{1,2}$|\D", "", row.cell("iterations")):
        fields["iterations"] = iterations
    if "time_unit" in row.columns:  # the first versions always wrote nanoseconds
        if name.endswith(_NOT_TIMES) and not row.cell("time_unit"):
            fields["aggregate_unit"] = "percentage"
        else:
            fields["time_unit"] = row.required("time_unit").lower()
    return fields | {"real_time": time}


def _context(title: Sequence[str]) -> GoogleContext:
    """With --benchmark_out, the description of the machine is written above the header."""
    text = "".join(title)
    if not (cpus := _CPUS.search(text)):
        return GoogleContext()
    date = _DATE.search(text)
    caches = [{"level": level, "size": 1024 * int(size)} for level, size in _CACHE.findall(text)]
    return validated(GoogleContext, {"date": date and date[0], "num_cpus": cpus[1], "caches": caches})
