"""A process while it holds one case: its requests, its time and memory limits, and its end."""

import contextlib
from collections.abc import Sequence
from time import monotonic
from typing import Any

import psutil

from bench import wording
from bench.catalog.modes import MODES
from bench.records import Case, CaseFailure, GateResult, Status
from bench.runner.hardware import machine
from bench.runner.processes import crash_messages
from bench.runner.processes.holders import HeldCase
from bench.runner.processes.worker_process import WorkerProcess
from bench.runner.processes.workspace import Wait, Workspace
from bench.serialisation import Json, from_json, to_json

START_S = 300  # to import torch, even from a cold network disk
DEFAULT_TIMEOUT_S = 60  # for one step of a case: a thousand times a slow layer
HARNESS_TIMEOUT_S = 1800  # for the harness's own steps, such as the float64 reference of a very large case
WATCH_S = 0.1  # between checks of a silent case's memory
REPORT_S = 1.0  # between reports of a long step, each of which takes the controller under a millisecond
COSTLY_S = 0.5  # a process whose first case took longer to open, as with a model, is worth keeping
MAX_GROWTH_BYTES = 2**30  # that a process may hold between cases, beyond what it did after its first
_COMPILING_STEPS = "starting", "preparing it", "the forward call", "its first call"  # in a mode that compiles
BACKWARD_IMPORTS = ("torch.fx.experimental.symbolic_shapes",)  # half a second that each child would repeat
_OBVIOUS_STEPS = "loading its code", "compiling its sources", "its first call"  # which a reason need not name


def preloads(case: Case) -> list[str]:
    """The slow imports that a worker makes before it forks a process for the case."""
    return [*MODES[case.mode].preload, *(BACKWARD_IMPORTS if case.pass_ == "backward" else ())]


class CaseProcess(HeldCase):
    """The process that holds one case. Its first request picks the handlers in `bench.worker.main`."""

    def __init__(
        self,
        process: WorkerProcess,
        case: Case,
        memory_bytes: int,
        fork: bool,
        extensions: Json,
        workspace: Workspace,
    ) -> None:
        self._extensions, self._workspace = extensions, workspace
        self._reported_at = 0.0
        self._process, self.case, self._memory_bytes, self._fork = process, case, memory_bytes, fork
        self._ended = self._paused = False
        self._threaded: psutil.Process | None = None
        self._step = "starting"
        self.pid = 0  # until it has begun
        self.is_costly = False  # whether its first case was slow to open
        self._most_bytes: int | None = None  # that it may hold between cases

    def begin(self, kept: "CaseProcess | None") -> None:
        """In a new process, or in one that another case has released."""
        self._process.forget_output()
        if kept:
            kept._resume()
            self.pid, self.is_costly, self._most_bytes = kept.pid, kept.is_costly, kept._most_bytes
        self._process.send(do="next" if kept else "begin", fork=self._fork, preload=preloads(self.case))
        self.pid = int(self._await("began"))

    def open(self, **options: Any) -> bool:
        began = monotonic()
        reply = self.start("open", **options)
        self.is_costly |= self._most_bytes is None and monotonic() - began > COSTLY_S
        self.gate = from_json(GateResult, reply["gate"])
        return bool(reply["timeable"])

    def start(self, command: str, **arguments: Any) -> Any:
        """The first request, which sends the case."""
        resources = {"memory_bytes": self._memory_bytes, "own_process": self._fork, **self._extensions}
        resources["shares"] = command != "vary"  # no other process needs a variation's inputs or references
        return self.ask(command, case=to_json(self.case), resources=resources, **arguments)

    def ask(self, command: str, **arguments: Any) -> Any:
        self._resume()
        self._process.send(do=command, **arguments)
        return self._await("reply")

    def pause(self, look_again: bool = True) -> None:
        """Suspends the process until its next request if it has threads, since an idle pool spins."""
        with contextlib.suppress(psutil.Error):
            if look_again and not self._threaded and (found := psutil.Process(self.pid)).num_threads() > 1:
                self._threaded = found
            if self._threaded and not self._paused:
                self._threaded.suspend()
                self._paused = True

    def pin(self, cores: Sequence[int]) -> None:
        """With no cores, it may use any."""
        machine.pin(self.pid, cores or machine.usable_cores())
        self._process.read_on(machine.other_cores(cores))

    def _resume(self) -> None:
        if self._threaded and self._paused:
            self._paused = False
            with contextlib.suppress(psutil.Error):
                self._threaded.resume()

    def release(self) -> bool:
        """Frees the case and keeps the process. Says whether that is fit to hold another."""
        if not self._fork:  # the worker is that process
            return False
        try:
            self.ask("release")
            held = psutil.Process(self.pid).memory_info().rss
        except (CaseFailure, psutil.Error):  # the case has passed its checks, and the next gets a new process
            return False
        self.pause()
        self._most_bytes = self._most_bytes or held + MAX_GROWTH_BYTES
        return held <= self._most_bytes

    def end(self) -> None:
        if not self._ended and self._process.is_running:
            self._resume()
            self._process.send(do="end")
            self._await_end()

    def _await(self, wanted: str) -> Any:
        timeout = self.case.timeout or DEFAULT_TIMEOUT_S
        limit, since = (timeout if self.pid else START_S), monotonic()
        while True:
            message = self._process.receive(min(WATCH_S, limit))
            if message is None:
                self._enforce_limits(limit, monotonic() - since)
                self._report_wait(since)
            elif wanted in message:
                return message[wanted]
            elif "step" in message:
                self._step, since = message["step"], monotonic()
                limit = max(timeout, HARNESS_TIMEOUT_S) if message["may_be_slow"] else timeout
            elif "failure" in message:
                self.gate = from_json(GateResult, message["failure"])
                status, reason = self.gate.status, str(self.gate.reason)
                names_step = status in ("error", "crashed") and self._step not in _OBVIOUS_STEPS
                raise self._failure(status, f"in {self._step}, {reason}" if names_step else reason)
            elif "ended" in message or "died" in message:
                self._ended = True
                if "died" in message:
                    self._process.close()
                cause = crash_messages.explain_exit(
                    message["died"] if "died" in message else message["ended"], self._process.recent_output()
                )
                raise self._failure("crashed", f"in {self._step}, {cause}")

    def _report_wait(self, since: float) -> None:
        if (now := monotonic()) - max(since, self._reported_at) >= REPORT_S:
            self._reported_at = now
            compiles = MODES[self.case.mode].compiles and self._step in _COMPILING_STEPS
            verb = "building" if self._step == "compiling its sources" else "compiling" * compiles
            self._workspace.on_wait(self.case, Wait(self._step, now - since, verb))

    def _failure(self, status: Status, reason: str) -> CaseFailure:
        return CaseFailure(status, reason, self.gate.evidence)

    def _enforce_limits(self, limit_s: float, waited_s: float) -> None:
        if waited_s >= limit_s:
            self._kill()
            printed = crash_messages.quote(self._process.recent_output())
            raise self._failure("timeout", f"{self._step} did not end within {limit_s:g} s{printed}")
        with contextlib.suppress(psutil.Error):
            usage = psutil.Process(self.pid).memory_info() if self.pid else None
            if usage and usage.rss - getattr(usage, "shared", 0) > self._memory_bytes:
                self._kill()
                most = wording.memory(self._memory_bytes)
                raise self._failure(
                    "crashed", f"in {self._step}, the case ran out of memory, and was stopped above {most}"
                )

    def _kill(self) -> None:
        if not (self._fork and self.pid):
            self._process.close()
            return
        with contextlib.suppress(psutil.Error):
            child = psutil.Process(self.pid)
            for member in (*child.children(recursive=True), child):
                with contextlib.suppress(psutil.Error):
                    member.kill()
        self._await_end()

    def _await_end(self) -> None:
        while (message := self._process.receive(DEFAULT_TIMEOUT_S)) and not {"ended", "died"} & set(message):
            continue
        if message is None:
            self._process.close()
        self._ended = True
