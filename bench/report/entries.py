"""A run as the pages see it: its DataFrame's rows, typed, with None for what is missing."""

from dataclasses import dataclass, fields

import pandas as pd

from bench.records import FAILURES, Manifest, Status

BASELINE = "dense"  # what torch picks unasked, so what a speed-up is measured against


@dataclass(frozen=True, slots=True)
class Entry:
    """One case's result. The fields are columns of the store's table; `params` and `matrix` are JSON."""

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
    threads: int
    flops: float | None
    bytes: float | None
    density: float | None
    tolerance: str | None
    expect_status: Status | None
    expect_reason: str | None
    status: Status
    reason: str | None
    time_ns: float | None
    spread: float | None
    reference: str | None
    notes: tuple[str, ...]

    @property
    def known_fault(self) -> bool:
        return self.expect_status == self.status

    @property
    def failed(self) -> bool:
        return self.status in FAILURES and not self.known_fault

    @property
    def fault_gone(self) -> bool:
        return self.expect_status is not None and self.status == "ok"

    @property
    def checked_ns(self) -> float | None:
        """The time, if it passed the gate: no other may win, set a speed-up or lie on a curve."""
        return self.time_ns if self.status == "ok" else None

    @property
    def axes(self) -> tuple[str, ...]:
        """Every axis but the backend, in words."""
        return self.dtype, self.mode, self.pass_, f"{self.threads} thread{'' if self.threads == 1 else 's'}"

    @property
    def benchmark(self) -> tuple[object, ...]:
        """All that tells cases apart, besides backend and parameters."""
        return self.suite, self.name, self.op, self.call, self.dtype, self.mode, self.pass_, self.threads


COLUMNS = tuple(field.name.removesuffix("_") for field in fields(Entry))


@dataclass(frozen=True)
class RunResults:
    manifest: Manifest
    frame: pd.DataFrame  # with at least COLUMNS
    finished: bool
    pending: int  # cases that have had no visit


def entries_of(frame: pd.DataFrame) -> list[Entry]:
    plain = frame.astype(object).where(frame.notna(), None)
    columns = {name: plain[name].tolist() for name in COLUMNS}
    columns["notes"] = [() if notes is None else tuple(notes) for notes in columns["notes"]]
    return [Entry(*values) for values in zip(*columns.values(), strict=True)]
