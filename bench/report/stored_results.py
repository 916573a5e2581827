"""The rows of a run's stored table as typed records, which are much quicker to read than `Result`s."""

import json
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache
from operator import attrgetter
from typing import NamedTuple, TypeVar

import pyarrow as pa

from bench import wording
from bench.metrics import EVIDENCE_METRICS, base_fields, figure_metric
from bench.records import FAILURES, Evidence, Status, StatusChecks, contender_name
from bench.report.result_text import slow_calls_text
from bench.serialisation import Json

BASELINE = "dense"  # torch's default backend, against which speed-ups are measured
EAGER = "eager"

_OF_THE_ROW = "suite", "name", "op", "params", "dtype", "pass_", "threads", "cold"
_IDENTITY = *_OF_THE_ROW, "call", "rival", "backend", "mode"
_METRIC_COLUMNS = [*(metric.column for metric in EVIDENCE_METRICS), *base_fields(Evidence())]


class AxisWords(NamedTuple):
    """Every axis but the backend, in words; empty where there is nothing to say."""

    dtype: str
    mode: str
    pass_: str
    threads: str
    cache: str

    def without(self, *names: str) -> tuple[str, ...]:
        return tuple(words for name, words in self._asdict().items() if name not in names)


@dataclass(frozen=True, slots=True)
class StoredResult(StatusChecks):
    """One case's result. Each field but the first is a stored column; `params` and `matrix` are JSON."""

    metric_columns: Json  # the columns of the evidence metrics, and of their values in a comparison's base
    id: str
    machine: str
    suite: str
    name: str
    label: str
    op: str
    call: str | None
    params: str
    matrix: str
    backend: str
    mode: str
    dtype: str
    pass_: str
    threads: int | None
    cold: bool
    flops: float | None
    bytes: float | None
    density: float | None
    tolerance: str | None
    expect_status: Status | None
    expect_reason: str | None
    status: Status
    reason: str | None
    time_ns: float | None
    mean_ns: float | None
    spread: float | None
    reference: str | None
    notes: list[str] | None
    prepare_ns: float | None
    value: float | None
    unit: str | None
    higher_is_better: bool | None
    count: int | None
    fqns: list[str] | None
    rival: str | None
    rank: int | None
    speedup: float | None
    speedup_low: float | None
    speedup_high: float | None
    baseline_id: str | None
    limit_ns: float | None
    limit_share: float | None
    bound_by: str | None
    beats_limit: bool | None

    @property
    def checked_ns(self) -> float | None:
        """The time, if the case passed the gate. Only such times are ranked, compared or charted."""
        return self.time_ns if self.status == "ok" else None

    @property
    def slow_calls_text(self) -> str:
        return slow_calls_text(self.time_ns, self.mean_ns)

    @property
    def state(self) -> str:
        """The status as the history has it."""
        return f"{self.status}, known" if self.known_fault and self.status in FAILURES else self.status

    @property
    def figure_text(self) -> str:
        metric = figure_metric(self.unit or "", bool(self.higher_is_better))
        return "" if self.value is None else metric.format(self.value)

    @property
    def axes(self) -> AxisWords:
        threads = wording.count(self.threads, "thread") if self.threads else ""
        return AxisWords(self.dtype, self.mode, self.pass_, threads, "cold cache" if self.cold else "")

    @property
    def is_whole_model(self) -> bool:
        return self.op == "model" and "module" not in json.loads(self.params)

    @property
    def other_modules(self) -> list[str]:
        """The modules that make this call, besides the one that it is named after."""
        return list(dict.fromkeys(self.fqns or ()))[1:]

    @property
    def row(self) -> object:
        """A key that is equal for the cases that are ranked together, as `Case.row` is."""
        return self.key_without("call", "rival", "backend", "mode")

    @property
    def contender(self) -> str:
        return contender_name(self.rival, self.backend, self.mode)

    def key_without(self, *ignored: str) -> object:
        """A key that is equal for cases that differ only in these fields."""
        return _key_getter(ignored)(self)


ResultKind = TypeVar("ResultKind", bound=StoredResult)


def columns_of(kind: type[StoredResult]) -> list[str]:
    return list({*_METRIC_COLUMNS, *(field.name.removesuffix("_") for field in fields(kind)[1:])})


def rows_as(kind: type[ResultKind], table: pa.Table) -> list[ResultKind]:
    columns = [table[field.name.removesuffix("_")].to_pylist() for field in fields(kind)[1:]]
    return [kind(*values) for values in zip(table.select(_METRIC_COLUMNS).to_pylist(), *columns, strict=True)]


@cache
def _key_getter(ignored: tuple[str, ...]) -> Callable[[StoredResult], object]:
    return attrgetter(*(name for name in _IDENTITY if name not in ignored))
