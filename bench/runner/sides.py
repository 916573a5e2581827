"""The interpreters that a plan runs on, one for each side, started from what the user named."""

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from bench.errors import BenchError
from bench.paths import with_home
from bench.records import Build, Location
from bench.runner.counting import start_counter
from bench.runner.worker import DEFAULT_ISOLATION, Isolation, Launch, Worker, close_workers
from bench.runner.workspace import Workspace


@dataclass(frozen=True)
class BuildChoice:
    """A build as the user names it. The name is resolved on the machine that measures."""

    name: Location | None = None  # an interpreter, its environment's folder, or a snapshot
    env: Mapping[str, str] = field(default_factory=dict)
    isolation: Isolation | None = None

    def launch(self) -> Launch:
        if self.isolation not in (None, "fork", "spawn"):
            raise BenchError(f"isolation is fork or spawn, not {self.isolation!r}")
        if self.isolation == "fork" and not hasattr(os, "fork"):
            raise BenchError("this system cannot fork a process; use --isolation spawn")
        return Launch(find_python(self.name), self.env, self.isolation or DEFAULT_ISOLATION)


def find_python(given: Location | None) -> str:
    """An interpreter from its path, its name, or its environment's folder.

    Symbolic links are not resolved, since a virtual environment's interpreter is one.
    """
    if given is None:
        return sys.executable
    path = with_home(given)
    inside = [path / name for name in ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe")]
    for candidate in inside if path.is_dir() else [os.path.expanduser(given)]:  # noqa: PTH111
        if found := shutil.which(candidate):
            return str(Path(found).absolute())
    raise BenchError(f"no Python interpreter at {given}")


class Sides:
    """A worker for each build, which starts at once. Close it when done."""

    def __init__(self, launches: Sequence[Launch], workspace: Workspace) -> None:
        self._launches, self._workspace = launches, workspace
        self._counters: Sequence[Worker] = ()
        self._later: list[list[Worker]] = []  # that will replace the workers, and have begun to start
        self.generation = 0  # how many times the interpreters have been replaced
        self.workers = self._start(0)

    @property
    def builds(self) -> list[Build]:
        return [worker.build for worker in self.workers]

    def counters(self) -> Sequence[Worker]:
        """For each side, a worker that counts instructions."""
        self._counters = self._counters or tuple(map(start_counter, self.workers))
        return self._counters

    def start_later(self, generations: int) -> None:
        """Starts the interpreters that `renew` will take, so that they use the cores that are idle now."""
        while len(self._later) < generations:
            self._later.append(self._start(self.generation + 1 + len(self._later)))

    def await_later(self) -> None:
        """Nothing may run beside a timing."""
        for workers in self._later:
            self._await(workers)

    def renew(self) -> None:
        """Takes new interpreters, and so a new layout of code and memory."""
        before = self.builds
        self.start_later(1)
        close_workers(self.workers)
        self.workers, self.generation = self._later.pop(0), self.generation + 1
        self._await(self.workers)
        self.await_later()
        for side, build in enumerate(self.builds):
            if build != before[side]:
                raise self._changed(side)

    def close(self) -> None:
        close_workers([*self.workers, *self._counters, *chain.from_iterable(self._later)])
        self.workers, self._counters, self._later = [], (), []

    def _start(self, generation: int) -> list[Worker]:
        return [Worker(launch, self._workspace) for launch in self._launches]

    def _await(self, workers: Sequence[Worker]) -> None:
        for worker in workers:
            worker.await_start()

    def _changed(self, side: int) -> BenchError:
        python = self._launches[side].python
        return BenchError(f"the torch of {python} changed during the run, so the run cannot continue")
