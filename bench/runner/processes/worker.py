"""A worker as the controller sees it: an interpreter of the measured build, restarted when it dies."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import psutil

from bench.catalog.backends import backend_named
from bench.catalog.variations import Answer, Ask, Question
from bench.errors import BenchError
from bench.records import Build, Case, CaseFailure
from bench.runner.builds.build_fingerprint import code_places, fingerprint, library_cache
from bench.runner.hardware import machine
from bench.runner.processes import crash_messages
from bench.runner.processes.case_process import START_S, CaseProcess, preloads
from bench.runner.processes.worker_process import WorkerProcess, close_all, start_interpreter
from bench.runner.processes.workspace import Workspace
from bench.serialisation import Json, from_json

MEMORY_SHARE = 0.9  # of what is free that one case may take, so that the system never has to kill a process

Isolation = Literal["fork", "spawn"]
DEFAULT_ISOLATION: Isolation = "fork" if sys.platform == "linux" else "spawn"


@dataclass(frozen=True)
class Launch:
    """How to start a worker."""

    python: str = sys.executable
    env: Mapping[str, str] = field(default_factory=dict)
    isolation: Isolation = DEFAULT_ISOLATION
    memory_bytes: int | None = None  # that a case may take; None for most of what is free
    layout: int | None = None  # the pages between Python's code and torch's; None leaves addresses to chance
    wrapper: Sequence[str] = ()  # a command that runs the interpreter


class Worker:
    """Starts importing torch at once. Close it when done."""

    isolates = True

    def __init__(self, launch: Launch, workspace: Workspace, original: "Worker | None" = None) -> None:
        """With an `original`, it is another interpreter of that build: a fork of it, where that is safe."""
        self._launch, self._workspace, self.forks = launch, workspace, launch.isolation == "fork"
        self._build: Build | None = original.build if original else None
        self._preloaded: set[str] = set(original._preloaded) if original else set()
        forked: WorkerProcess | None = (
            original._process.copy(sorted(self._preloaded)) if original and original._can_copy else None
        )
        self._process: WorkerProcess = forked or self._new_process()
        self._ready = bool(forked)
        self._copies: list[Worker] = []
        self._lock = threading.Lock()  # several visits may ask for a process at once
        self._kept: CaseProcess | None = None  # that has held a case, and waits for another
        self._company: str | None = None  # of the cases that it may hold
        self._is_holding = self._has_counters = self._is_closed = False
        self._pid = 0
        self.answers: dict[str, Answer] = {}
        self.code_places: Mapping[str, int] = {}  # once it has started
        self._loaded_code: list[Any] | None = None  # of the cases that it has run without forking, if any

    @property
    def build(self) -> Build:
        if self._build is None:
            self.await_start()
        assert self._build
        return self._build

    @property
    def has_counters(self) -> bool:
        """Whether it can read the CPU's count of instructions."""
        self.await_start()
        return self._has_counters

    @property
    def scratch(self) -> Path:
        return self._workspace.folder

    def another(self, env: Mapping[str, str], wrapper: Sequence[str] = ()) -> "Worker":
        """A new interpreter of this build. A wrapper is given the real one, as the user's may be a script."""
        self.await_start()
        process = psutil.Process(self._pid)
        launch = replace(self._launch, python=process.cmdline()[0], env={**process.environ(), **env})
        return Worker(replace(launch, layout=None, wrapper=wrapper), self._workspace)

    def close(self) -> None:
        close_workers([self])

    @contextlib.contextmanager
    def hold(self, case: Case, company: str | None = None) -> Iterator[CaseProcess]:
        """A process for the case, whose requests may raise CaseFailure.

        With a `company`, the process is kept afterwards for the next case that names the same.
        """
        with self._lock:
            worker = self._spare(case, company)
            worker._is_holding = True
        try:
            with worker._hold_itself(case, company) as process:
                yield process
        finally:
            worker._is_holding = False

    @contextlib.contextmanager
    def asking(self, case: Case) -> Iterator[Ask]:
        """For the variations of a case, which share a process until one of them ends it."""
        process: CaseProcess | None = None

        def ask(case: Case, question: Question, limit: int = 0, alone: bool = False) -> Answer:
            nonlocal process
            try:
                if alone or not process:
                    held.close()
                    process = None
                    process = held.enter_context(self.hold(case))
                process.case = case
                return from_json(Answer, process.start("vary", question=question, limit=limit))
            except CaseFailure as failure:
                process = None
                with contextlib.suppress(CaseFailure), held:
                    raise  # into `hold`, which decides whether the worker can be used again
                is_references = question == "probe" or failure.reason.startswith("in the reference")
                is_own = case.code.reference in (None, case.code.call) and question != "probe"
                return Answer("unchecked" if is_references and not is_own else failure.status, failure.reason)

        with contextlib.ExitStack() as held:
            yield ask

    def end_processes(self, keeps: Callable[[str, bool], bool]) -> None:
        """Ends waiting processes. `keeps` is given each one's company, and whether it was slow to start."""
        for worker in self, *self._copies:
            if worker._kept and not keeps(str(worker._company), worker._kept.is_costly):
                worker._kept.end()
                worker._kept = None

    def _spare(self, case: Case, company: str | None) -> "Worker":
        """A worker of this build that holds no case, and has imported what this one needs."""
        if self._can_copy or not self._ready:
            self.await_start()
        self._preloaded |= (wanted := set(preloads(case)))
        for each in [each for each in self._copies if not each._is_holding]:
            is_stale = self._can_copy and not (wanted <= each._preloaded or each._kept)
            if is_stale or not each._process.is_running:
                each.close()
                self._copies.remove(each)
        # A worker that can be copied holds no case itself, since it could not be copied meanwhile.
        idle = [each for each in (self, *self._copies)[self._can_copy :] if not each._is_holding]
        kept = (each for each in idle if each._kept and company and each._company == company)
        if spare := next(kept, None) or next((each for each in idle if not each._kept), None):
            return spare
        self._copies.append(Worker(self._launch, self._workspace, self))
        return self._copies[-1]

    @property
    def _can_copy(self) -> bool:
        return self.forks and self._loaded_code is None

    @contextlib.contextmanager
    def _hold_itself(self, case: Case, company: str | None) -> Iterator[CaseProcess]:
        # Apple's frameworks are not safe in a forked child.
        on_metal = sys.platform == "darwin" and backend_named(case.backend).device == "mps"
        fork = self.forks and not on_metal
        if on_metal and self._process.is_forked:
            self._process.close()
        had_cases = self._restart_if_needed(case, fork)
        memory = self._launch.memory_bytes or int(machine.free_memory() * MEMORY_SHARE)
        process = CaseProcess(self._process, case, memory, fork, self._extensions, self._workspace)
        kept, self._kept, self._company = self._kept, None, company
        process.has_company = had_cases or bool(kept and (kept.has_company or kept.case.id != case.id))
        try:
            try:
                process.begin(kept)
            except CaseFailure:
                if not kept:
                    raise
                self.await_start()  # that process died while it waited, which is no fault of this case
                process = CaseProcess(self._process, case, memory, fork, self._extensions, self._workspace)
                process.begin(None)
            yield process
        except CaseFailure as failure:
            # A worker that is reused may have been harmed by a kernel that went wrong in it.
            if not fork and failure.status not in ("unsupported", "unchecked"):
                self._process.close()
            process.end()
            raise
        except BaseException:
            self._process.close()
            raise
        if company and process.release():
            self._kept = process
        else:
            process.end()

    def _restart_if_needed(self, case: Case, fork: bool) -> bool:
        """A worker that has run cases itself cannot fork, nor load a namespace a second time.

        Says whether it has run any since it started.
        """
        code = case.code
        wanted = (
            [code.root, code.sources, code.cflags, code.ldflags, code.library]
            if code.call or code.imports
            else []
        )
        if self._loaded_code is not None and (fork or (wanted and self._loaded_code not in ([], wanted))):
            self._process.close()
        self.await_start()
        had_cases = self._loaded_code is not None
        self._loaded_code = None if fork else wanted or self._loaded_code or []
        return had_cases

    @cached_property
    def _extensions(self) -> Json:
        return library_cache(self.build)

    def _new_process(self) -> WorkerProcess:
        launch = self._launch
        return start_interpreter([*launch.wrapper, launch.python], launch.env, launch.layout, self._workspace)

    def await_start(self) -> None:
        """Returns once it has imported torch, and starts it again if it has died."""
        if self._is_closed:  # by Ctrl-C, while another thread was visiting a case
            raise BenchError("the worker has been closed")
        if self._ready and not self._process.is_running:
            self._process.close()
            self._process, self._ready = self._new_process(), False
        if self._ready:
            return
        self._loaded_code = self._kept = None
        python, message = self._launch.python, self._process.receive(START_S)
        if message is None:
            raise BenchError(f"{python} did not import torch within {START_S} s")
        if "ready" not in message:
            output = self._process.recent_output()
            if "No module named 'torch'" in output:
                raise BenchError(f"{python} has no torch; install one there, or name another interpreter")
            raise BenchError(
                f"{python} cannot run a worker: {crash_messages.explain_exit(message.get('died', 0), output)}"
            )
        binaries = fingerprint(message["pid"], Path(message["ready"]["root"]))
        build = from_json(Build, {**message["ready"], "fingerprint": binaries})
        if self._build and build != self._build:
            raise torch_changed(python)
        self._build, self._ready, self.code_places = build, True, code_places(message["pid"])
        self._pid, self._has_counters = message["pid"], message["has_counters"]


def torch_changed(python: str) -> BenchError:
    return BenchError(f"the torch of {python} changed during the run, so the run cannot continue")


def close_workers(workers: Sequence[Worker]) -> None:
    with_copies = [each for worker in workers for each in (worker, *worker._copies)]
    for worker in with_copies:
        worker._is_closed = True
    close_all([worker._process for worker in with_copies])
