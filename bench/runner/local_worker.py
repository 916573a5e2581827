"""Stands in for a worker where the calls are objects of this process, as those of `bench.time` are."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from bench.records import Case, GateResult
from bench.serialisation import from_json

SILENT_S = 2.0  # that a first call may take before the user is told why nothing happens


Visit = Callable[[], contextlib.AbstractContextManager[Callable[..., Any]]]  # gives what answers its requests


class LocalWorker:
    """It has no limit on time or memory, and a crash ends the process."""

    isolates = forks = False

    def __init__(self, visits: Mapping[str, Visit], say: Callable[[str], None]) -> None:
        """`visits` are by case."""
        self._visits, self._say = visits, say

    def end_processes(self, keeps: Callable[[str, bool], bool]) -> None:
        """There is only the caller's."""

    @contextlib.contextmanager
    def hold(self, case: Case, company: str | None = None) -> Iterator["LocalCase"]:
        with self._visits[case.id]() as ask:
            yield LocalCase(ask, lambda: self._say(f"{case.contender}: compiling, or being checked"))


class LocalCase:
    def __init__(self, ask: Callable[..., Any], say_slow: Callable[[], None]) -> None:
        self._ask, self._say_slow = ask, say_slow
        self.gate, self.has_company = GateResult("ok"), False

    def open(self, **options: Any) -> bool:
        (timer := threading.Timer(SILENT_S, self._say_slow)).start()
        try:
            return bool(self.ask("open", **options)["timeable"])
        finally:
            timer.cancel()

    def ask(self, command: str, **arguments: Any) -> Any:
        return self._ask(command, **arguments)

    def confirm(self) -> None:
        self.gate = from_json(GateResult, self.ask("confirm"))

    def pause(self, look_again: bool = True) -> None:
        """The rivals share one pool of threads, so none spins beside another."""

    def pin(self, cores: Sequence[int]) -> None:
        """The threads are the caller's, and stay where they are."""
