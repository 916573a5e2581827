"""The processes of one visit."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from bench.catalog.backends import backend_named
from bench.records import Case, CaseFailure, GateResult
from bench.runner.hardware import machine
from bench.runner.processes.holders import HeldCase, Holder


class Side(NamedTuple):
    worker: Holder
    case: Case
    gate: GateResult | None = None  # once the case has passed it
    company: str | None = None  # cases with the same may use one process in turn; None for one of its own
    cores: Sequence[int] = ()  # that it is pinned to from the start, as a library may size a pool by them


class SideProcesses(contextlib.ExitStack):
    """The processes of a visit's sides, by index. A side that fails drops out, and the others go on.

    Untimed steps use as many cores as there are. The sides go one at a time if they are `in_order`, and on
    a device, where each step may measure the clock's cost.
    """

    def __init__(self, sides: Sequence[Side], in_order: bool = False) -> None:
        super().__init__()
        self._sides, self._in_order = sides, in_order
        # Whether a checksum stands in for the gate's calls.
        self._is_checked = all(side.gate and side.gate.checksum for side in sides)
        self._held = [self.enter_context(contextlib.ExitStack()) for _ in sides]
        self.running: dict[int, HeldCase] = {}
        self.gates: dict[int, GateResult] = {}  # of the sides that have ended
        self.failed: set[int] = set()
        self.had_company: set[int] = set()  # the sides whose process has held another case

    def prepare(self, **options: Any) -> None:
        """Takes the options of `CaseProcess.open`. The sides that have a call to time stay running."""

        def prepare_side(index: int) -> None:
            worker, case, gate, company, cores = self._sides[index]
            process = self.running[index] = self._held[index].enter_context(worker.hold(case, company))
            process.pin(cores)
            if process.has_company:
                self.had_company.add(index)
            passed = {"allow_unchecked": gate.status != "ok"} if gate else {}
            if process.open(first_visit=not gate, checksum=gate and gate.checksum, **passed, **options):
                process.pause()
            else:
                self._end(index)

        self.each(prepare_side, not self._is_checked, range(len(self._sides)))

    def finish(self) -> None:
        """Makes the checks after the timing, and lets the processes go."""

        def finish_side(index: int) -> None:
            self.running[index].confirm()
            self._end(index)

        self.each(finish_side, not self._is_checked)

    def pin(self, cores_of: Callable[[Side], Sequence[int]]) -> None:
        for index, process in self.running.items():
            process.pin(cores_of(self._sides[index]))

    @contextlib.contextmanager
    def dropping_on_failure(self, index: int) -> Iterator[None]:
        try:
            yield
        except CaseFailure as failure:
            self.running.pop(index, None)
            self.failed.add(index)
            self.gates[index] = GateResult(failure.status, failure.reason, failure.evidence)
            with contextlib.suppress(CaseFailure), self._held[index]:
                raise  # into `Worker.hold`, which decides whether the worker can be used again

    def each(self, step: Callable[[int], None], calls: bool, indices: Sequence[int] | None = None) -> None:
        """Takes an untimed step for each side that is running, or for these.

        A step that `calls` the kernel takes as many cores as the case has threads.
        """
        threads = max(side.case.threads for side in self._sides)

        def take(index: int) -> None:
            with self.dropping_on_failure(index):
                step(index)

        indices = sorted(self.running) if indices is None else indices
        at_once = min(len(indices), machine.core_count() // (threads if calls else 1))
        on_device = any(backend_named(self._sides[index].case.backend).device != "cpu" for index in indices)
        if at_once <= 1 or on_device or self._in_order or not self._sides[0].worker.isolates:
            for index in indices:
                take(index)
            return
        pool = ThreadPoolExecutor(at_once)
        try:
            list(pool.map(take, indices))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a compiler

    def _end(self, index: int) -> None:
        self.gates[index] = self.running.pop(index).gate
        self._held[index].close()
