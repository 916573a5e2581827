"""Stands in for a worker where the calls are objects of this process, as those of `bench.time` are."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from bench.records import Block, Case, GateResult

SILENT_S = 2.0  # that a first call may take before the user is told why nothing happens


class Handlers(Protocol):
    """The requests of a visit. Each may raise CaseFailure."""

    def open(
        self, first_visit: bool, checksum: str | None, allow_unchecked: bool, padding: Sequence[int]
    ) -> None: ...
    def warm_up(self, block_ns: float, call_ns: float | None) -> tuple[int, float]: ...
    def turn(self, calls: int, blocks: int) -> list[Block]: ...
    def confirm(self) -> GateResult: ...
    def close(self) -> None: ...


class LocalWorker:
    """It has no limit on time or memory, and a crash ends the process."""

    isolates = forks = False

    def __init__(self, handlers: Mapping[str, Handlers], say: Callable[[str], None]) -> None:
        """`handlers` are by case."""
        self._handlers, self._say = handlers, say

    def end_processes(self, keeps: Callable[[str, bool], bool]) -> None:
        """There is only the caller's."""

    @contextlib.contextmanager
    def hold(self, case: Case, company: str | None = None) -> Iterator["LocalCase"]:
        with contextlib.closing(self._handlers[case.id]) as handlers:
            yield LocalCase(handlers, lambda: self._say(f"{case.contender}: compiling, or being checked"))


class LocalCase:
    def __init__(self, handlers: Handlers, say_slow: Callable[[], None]) -> None:
        self._handlers, self._say_slow = handlers, say_slow
        self.gate, self.has_company = GateResult("ok"), False

    def open(self, **options: Any) -> bool:
        (timer := threading.Timer(SILENT_S, self._say_slow)).start()
        try:
            self._handlers.open(**options)
        finally:
            timer.cancel()
        return True

    def ask(self, command: str, **arguments: Any) -> Any:
        return getattr(self._handlers, command)(**arguments)

    def confirm(self) -> None:
        self.gate = self._handlers.confirm()

    def pause(self, look_again: bool = True) -> None:
        """The rivals share one pool of threads, so none spins beside another."""

    def pin(self, cores: Sequence[int]) -> None:
        """The threads are the caller's, and stay where they are."""
