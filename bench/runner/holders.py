"""What a visit needs of whatever holds its cases: a worker's processes, or the caller's own process."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from bench.catalog.variations import Ask
from bench.records import Case, GateResult


class HeldCase(Protocol):
    """See `CaseProcess`."""

    gate: GateResult
    has_company: bool

    def open(self, **options: Any) -> bool: ...
    def ask(self, command: str, **arguments: Any) -> Any: ...
    def confirm(self) -> None: ...
    def pause(self, look_again: bool = True) -> None: ...
    def pin(self, cores: Sequence[int]) -> None: ...


class Holder(Protocol):
    """See `Worker`."""

    isolates: bool  # whether each case has a process of its own, so that it can be pinned and run at any time
    forks: bool  # whether a process is quick to start, so that many cases can have one at a time

    def hold(self, case: Case, company: str | None = None) -> AbstractContextManager[HeldCase]: ...
    def asking(self, case: Case) -> AbstractContextManager[Ask]: ...
    def end_processes(self, keeps: Callable[[str, bool], bool]) -> None: ...
