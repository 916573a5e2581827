"""On a Dask worker: does one assignment in a thread, and reports its events when the caller polls.

The work never waits for Dask, so Dask's latency is no part of a run's time.
"""

import os
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

import dask.config
import filelock
from distributed import get_worker

from bench.errors import BenchError
from bench.runner.cluster.suite_bundle import SuiteBundle
from bench.runner.processes.workspace import open_workspace
from bench.runner.scheduler import Progress
from bench.runner.work import Event, Started, Work

REPORT_S = 1.0  # between reports: seldom enough not to disturb the timing, and little to lose
LEASE_S = 60.0  # without a poll, after which the caller is taken to be gone
LOCK_NAME = "bench-measuring.lock"


@dataclass(frozen=True)
class Update:
    events: list[Event | Progress]
    ended: bool


class _CallerGone(Exception):
    """The caller has said to stop, or has stopped asking."""


class _RunningAssignment:
    def __init__(self, token: str, work: Work, bundle: SuiteBundle, hidden: Sequence[str]) -> None:
        # If so, each visit waits until the caller knows of it, so that a lost worker points to one case.
        self._token, self._announces_cases = token, work.plan.one_at_a_time
        self._changed = threading.Condition()
        self._events: list[Event | Progress] = []  # those that the caller has not yet acknowledged
        self._received = 0
        self._urgent = self._ended = self.stopped = False
        self._error: Exception | None = None
        self._asked = monotonic()
        threading.Thread(target=self._run, args=(work, bundle, hidden), name="bench", daemon=True).start()

    def report(self, received: int) -> Update:
        with self._changed:
            del self._events[: received - self._received]
            self._received, self._asked = received, monotonic()
            self._urgent = self._urgent and bool(self._events)
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._urgent or self._ended, REPORT_S)
            if self._ended and not (self._error and self._events):
                _RUNNING.pop(self._token, None)
                if self._error:
                    raise self._error
            return Update(list(self._events), self._ended and not self._error)

    def _run(self, work: Work, bundle: SuiteBundle, hidden: Sequence[str]) -> None:
        try:
            with self._machine_lock(), _without_variables(hidden), open_workspace() as workspace:
                files = workspace.folder / "files"
                bundle.unpack(files, workspace.data)
                groups = [tuple(bundle.moved(case, files) for case in group) for group in work.plan.groups]
                with closing(work.with_plan(groups=groups).events(workspace, self._before_visit)) as events:
                    for event in events:
                        self._queue(event, urgent=isinstance(event, Started))
        except _CallerGone:
            _RUNNING.pop(self._token, None)
            self._error = BenchError("the worker stopped, because it lost contact with this command")
        except OSError as error:
            self._error = BenchError(f"cannot use {error.filename}: {error.strerror}")
        except BenchError as error:  # a subclass need not survive pickling
            self._error = BenchError(str(error))
        except Exception as error:
            self._error = error
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _queue(self, event: Event | Progress, urgent: bool) -> None:
        with self._changed:
            self._events.append(event)
            if urgent:
                self._urgent = True
                self._changed.notify_all()

    def _before_visit(self, progress: Progress) -> None:
        self._check_caller()
        self._queue(progress, urgent=self._announces_cases)
        with self._changed:
            while self._announces_cases and self._events:
                self._changed.wait(REPORT_S)
                self._check_caller()

    def _check_caller(self) -> None:
        if self.stopped or monotonic() - self._asked > LEASE_S:
            raise _CallerGone

    @contextmanager
    def _machine_lock(self) -> Iterator[None]:
        """Other workers on this machine, and other callers, wait for their turn."""
        lock = filelock.FileLock(Path(tempfile.gettempdir(), LOCK_NAME), mode=0o666)
        while not lock.is_locked:
            self._check_caller()
            with suppress(filelock.Timeout):
                lock.acquire(timeout=REPORT_S, poll_interval=REPORT_S / 2)
        try:
            yield
        finally:
            lock.release()


_RUNNING: dict[str, _RunningAssignment] = {}


def begin(token: str, work: Work, bundle: SuiteBundle) -> Update | None:
    # A nanny sets these for Dask's own sake. One of them makes malloc return every large block to the system.
    preset = dask.config.get("distributed.nanny.pre-spawn-environ") if get_worker().nanny else {}
    hidden = [name for name, value in preset.items() if os.environ.get(name, str(value)) == str(value)]
    _RUNNING[token] = _RunningAssignment(token, work, bundle, hidden)
    return poll(token, 0)


def poll(token: str, received: int) -> Update | None:
    """The events after the first `received`; None if this worker has no such assignment."""
    running = _RUNNING.get(token)
    return running.report(received) if running else None


def stop(token: str) -> None:
    if running := _RUNNING.pop(token, None):
        running.stopped = True


@contextmanager
def _without_variables(variables: Sequence[str]) -> Iterator[None]:
    removed = {name: os.environ.pop(name) for name in variables if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(removed)
