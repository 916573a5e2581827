"""What every reader of another tool's file is given, and the records that it returns."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from itertools import count
from pathlib import Path
from statistics import median
from typing import Literal, NamedTuple, TypeVar

from bench.errors import UnreadableInput
from bench.grouping import group_by
from bench.records import Case, Evidence, Figure, KnownFault, Machine, Result, Status, Timing
from bench.serialisation import Json, digest
from bench.units import nanoseconds_in

Repeated = TypeVar("Repeated")

UNKNOWN_MACHINE = Machine(cpu="unknown", arch="", isa=(), cores=0, os="")
CACHED_CASES = 20_000  # as many as the store keeps converted
_NO_EVIDENCE = Evidence()
_NO_AXES: Json = {"op": "", "backend": "", "mode": "", "dtype": "", "pass_": "", "threads": 0}
# What a heading may have in brackets, in place of a unit. `min` there is seldom minutes.
_STATISTIC = re.compile(r"min|max|minimum|maximum|mean|avg|average|median|best|total|p\d+")


@dataclass(frozen=True, slots=True)
class ImportedResult:
    """One benchmark's outcome: a time, a figure, or a failure with neither."""

    suite: str
    name: str
    label: str = ""  # tells it from others of the same name
    params: Json = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    status: Status = "unchecked"
    reason: str | None = None
    evidence: Evidence = _NO_EVIDENCE
    written: Figure | None = None  # the value in the file's own unit
    timing: Timing | None = None  # the same value, if that is a unit of time
    direction_stated: bool = True  # by the file. If not, `Directions` gives it one.
    metric: str = ""  # the file's name for what it measures
    expect: KnownFault | None = None
    alias: str | None = None  # replaces the name in its id, where files spell the name in several ways

    @classmethod
    def from_value(
        cls, suite: str, name: str, value: float, unit: str, higher: bool | None = False
    ) -> "ImportedResult":
        """`higher` is whether higher is better. None if the file does not say."""
        if not math.isfinite(value):
            raise UnreadableInput(f"the value of {name!r} is {value}, which is not a measurement")
        ns = nanoseconds_in(unit)
        timing = Timing(value * ns) if ns and 0 < value * ns < math.inf else None
        if ns and not timing and not higher:
            raise UnreadableInput(f"{name!r} took {value:g} {unit}; a time must be above zero, and finite")
        written = Figure(float(value), unit.strip(), bool(higher))
        return cls(suite, name, written=written, timing=timing, direction_stated=higher is not None)

    @classmethod
    def from_samples(
        cls,
        suite: str,
        name: str,
        values: Sequence[float],
        unit: str,
        higher: bool | None = False,
        calls: int = 1,
    ) -> "ImportedResult":
        """Takes the median. Tools write zero, NaN or nothing for a time that they failed to take."""
        ns = None if higher else nanoseconds_in(unit)
        if not values or not all(map(math.isfinite, values)) or (ns and 0 in values):
            found = f"{', '.join(f'{value:g}' for value in values[:3])} {unit}" if values else "no value"
            return cls(suite, name, status="error", reason=f"the file holds {found.strip()} for it")
        least = cls.from_value(suite, name, min(values), unit, higher)  # which refuses a negative time
        if len(values) == 1:
            return least
        result = cls.from_value(suite, name, median(values), unit, higher)
        return result.with_samples(values, calls) if ns else result

    def with_samples(self, samples: Sequence[float], calls: int) -> "ImportedResult":
        """Adds the samples, in the file's own unit, that a tool has taken its time from."""
        if not (self.timing and self.written and samples and all(0 < each < math.inf for each in samples)):
            return self
        ns = nanoseconds_in(self.written.unit) or 1
        calls = calls if 0 < calls < 2**63 else 1
        spread, in_ns = median(samples) / min(samples) - 1, tuple(each * ns for each in samples)
        return replace(self, timing=Timing(self.timing.time_ns, spread, (calls,), (in_ns,)))

    @property
    def figure(self) -> Figure | None:
        """A duration is stored as a time unless higher is better, as it is for a battery's life."""
        return self.written if self.written and (self.written.higher_is_better or not self.timing) else None

    @property
    def measure(self) -> str:
        """What decides its direction: its unit, or else its metric."""
        return (self.written.unit if self.written else "") or self.metric

    @property
    def key(self) -> tuple[str | None, ...]:
        """What its id comes from. Times in any unit share an id, while each unit of a figure has its own."""
        unit = self.figure.unit.casefold() if self.figure else None
        return self.suite, self.alias or self.name, self.label, unit

    def with_direction(self, higher_is_better: bool) -> "ImportedResult":
        written = self.written and replace(self.written, higher_is_better=higher_is_better)
        return replace(self, written=written, direction_stated=True)

    def to_result(self, tool: str) -> Result:
        case = _plain_case(self.key, self.suite, self.name, self.label)
        if self.params or self.tags or self.expect:
            case = replace(case, params=self.params, tags=self.tags, expect=self.expect)
        reason = self.reason or (f"imported from {tool}" if self.status == "unchecked" else None)
        timing = None if self.figure else self.timing
        return Result(case, self.status, reason, self.evidence, timing, figure=self.figure)


@dataclass(frozen=True)
class ImportedRun:
    """The results of one run of another tool. No two have the same key."""

    tool: str
    results: tuple[ImportedResult, ...] = ()
    time: datetime | None = None
    commit: str | None = None
    commit_date: datetime | None = None
    machine: Machine = UNKNOWN_MACHINE
    python: str = ""
    torch: str = ""
    grows: bool = False  # whether a later copy of the file may hold more results of this same run
    environment: str = ""  # results from different environments share no history; by default, from `python`

    def with_results(self, results: Iterable[ImportedResult]) -> list["ImportedRun"]:
        """This run with these results, and a further run for each time that a key is repeated."""
        return [replace(self, results=part) for part in split_repeats(results, lambda result: result.key)]


@lru_cache(CACHED_CASES)
def _plain_case(key: tuple[str | None, ...], suite: str, name: str, label: str) -> Case:
    """The runs of a history share one object for each case, which the store then converts only once."""
    return Case(digest(["import", *key]), suite, name, label=label, **_NO_AXES)


def python_environment(version: str, implementation: str) -> str:
    """The environment of a run on PyPy and the like. On CPython, its version says it all."""
    usual = implementation.casefold() in ("", "cpython")
    return "" if usual else f"{implementation} {'.'.join(version.split('.')[:2])}"


def unit_in_heading(text: str) -> str:
    return "" if _STATISTIC.fullmatch(text.strip().casefold()) else text


def split_repeats(
    items: Iterable[Repeated], key: Callable[[Repeated], Hashable]
) -> list[tuple[Repeated, ...]]:
    """Splits results into runs: a key that occurs a second time goes to a second run, and so on."""
    counters: dict[Hashable, Iterator[int]] = defaultdict(count)
    return [tuple(run) for run in group_by(items, lambda item: next(counters[key(item)])).values()]


@dataclass(frozen=True)
class ImportOptions:
    """The options of `bench import` that supply what a file does not state."""

    unit: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal["point", "comma"] | None = None
    x_names: tuple[str, ...] = ()


class Remark(NamedTuple):
    file: str
    place: str  # such as `line 3`, or a benchmark's name
    reason: str


@dataclass(frozen=True)
class InputFile:
    """Remarks are keys of a dict, so that a reader may pass over its rows twice."""

    path: Path
    options: ImportOptions = field(default_factory=ImportOptions)
    skipped: dict[Remark, None] = field(default_factory=dict)
    warnings: dict[Remark, None] = field(default_factory=dict)

    def skip(self, place: str, reason: str) -> None:
        """Names a part of the file that is in no result."""
        self.skipped[Remark(str(self.path), place, reason)] = None

    def warn(self, place: str, reason: str) -> None:
        """Names a part that was imported, and that may have been meant otherwise."""
        self.warnings[Remark(str(self.path), place, reason)] = None
