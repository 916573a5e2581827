"""What a visit needs of whatever holds its cases: a worker's processes, or the caller's own process."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from bench.catalog.variations import Answer, Ask
from bench.records import Case, GateResult
from bench.serialisation import from_json


class HeldCase(ABC):
    """Its requests may raise CaseFailure. In the caller's own process it is neither paused nor pinned."""

    gate = GateResult("ok")  # as it stands after the last request
    has_company = False  # whether the process has held another case

    @abstractmethod
    def open(self, **options: Any) -> bool:
        """Prepares and gates the case, and says whether there is a call to time. See `VisitHandlers.open`."""

    @abstractmethod
    def ask(self, command: str, **arguments: Any) -> Any: ...

    def confirm(self) -> None:
        """The checks after the timing."""
        self.gate = from_json(GateResult, self.ask("confirm"))

    def pause(self, look_again: bool = True) -> None: ...  # noqa: B027
    def pin(self, cores: Sequence[int]) -> None: ...  # noqa: B027


class Holder(Protocol):
    """See `Worker`."""

    isolates: bool  # whether each case has a process of its own, so that it can be pinned and run at any time
    forks: bool  # whether a process is quick to start, so that many cases can have one at a time
    answers: dict[str, Answer]  # to the variations that its cases have had, as `search` keeps them

    def hold(self, case: Case, company: str | None = None) -> AbstractContextManager[HeldCase]: ...
    def asking(self, case: Case) -> AbstractContextManager[Ask]: ...
    def end_processes(self, keeps: Callable[[str, bool], bool]) -> None: ...
