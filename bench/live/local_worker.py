"""Stands in for a worker where the calls are objects of this process, as those of `bench.time` are."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

from bench.catalog.variations import Answer, Ask
from bench.records import Case
from bench.runner.processes.holders import HeldCase
from bench.worker.in_process import LiveRival

SILENT_S = 2.0  # that a first call may take before the user is told why nothing happens


class LocalWorker:
    """It has no limit on time or memory, and a crash ends the process."""

    isolates = forks = False

    def __init__(self, rival_of: Callable[[Case], LiveRival], say: Callable[[str], None]) -> None:
        self._rival_of, self._say = rival_of, say
        self.answers: dict[str, Answer] = {}

    def asking(self, case: Case) -> contextlib.AbstractContextManager[Ask]:
        return self._rival_of(case).asking()

    def end_processes(self, keeps: Callable[[str, bool], bool]) -> None:
        """There is only the caller's."""

    @contextlib.contextmanager
    def hold(self, case: Case, company: str | None = None) -> Iterator["LocalCase"]:
        with self._rival_of(case).visit() as ask:
            yield LocalCase(ask, lambda: self._say(f"{case.contender}: compiling, or being checked"))


class LocalCase(HeldCase):
    """The rivals share the caller's pool of threads, so none spins beside another."""

    def __init__(self, ask: Callable[..., Any], say_slow: Callable[[], None]) -> None:
        self._ask, self._say_slow = ask, say_slow

    def open(self, **options: Any) -> bool:
        (timer := threading.Timer(SILENT_S, self._say_slow)).start()
        try:
            return bool(self.ask("open", **options)["timeable"])
        finally:
            timer.cancel()

    def ask(self, command: str, **arguments: Any) -> Any:
        return self._ask(command, **arguments)
