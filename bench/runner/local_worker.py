"""Stands in for a worker where the calls are objects of this process, as those of `bench.time` are."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from bench.catalog.variations import Ask
from bench.records import Case, GateResult
from bench.serialisation import from_json

SILENT_S = 2.0  # that a first call may take before the user is told why nothing happens


class Rival(Protocol):
    def visit(self) -> contextlib.AbstractContextManager[Callable[..., Any]]:
        """Gives what answers its requests."""

    def asking(self) -> contextlib.AbstractContextManager[Ask]: ...


class LocalWorker:
    """It has no limit on time or memory, and a crash ends the process."""

    isolates = forks = False

    def __init__(self, rivals: Mapping[str, Rival], say: Callable[[str], None]) -> None:
        """`rivals` are by case."""
        self._rivals, self._say = rivals, say

    def asking(self, case: Case) -> contextlib.AbstractContextManager[Ask]:
        return self._rivals[case.id].asking()

    def end_processes(self, keeps: Callable[[str, bool], bool]) -> None:
        """There is only the caller's."""

    @contextlib.contextmanager
    def hold(self, case: Case, company: str | None = None) -> Iterator["LocalCase"]:
        with self._rivals[case.id].visit() as ask:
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
