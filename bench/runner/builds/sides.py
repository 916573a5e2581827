"""The interpreters that a plan runs on, one for each side, started from what the user named."""

import os
import random
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from time import monotonic

from bench.errors import BenchError
from bench.paths import with_home
from bench.records import Build, Location
from bench.runner.builds import snapshots
from bench.runner.processes.worker import (
    DEFAULT_ISOLATION,
    Isolation,
    Launch,
    Worker,
    close_workers,
    torch_changed,
)
from bench.runner.processes.workspace import Workspace
from bench.runner.visits.counting import start_counter

BASE, HEAD = 0, 1
SIDE_NAMES = "base", "head"
# In pages, up to 4 GiB, as branch predictors go by an address's low 32 bits. The distance from Python's
# code to torch's changes the time of a call that is mostly dispatch by up to 10%.
LAYOUTS = range(1, 2**20)


@dataclass(frozen=True)
class ProjectCopy:
    """A side's copy of the user's repository."""

    top: Path  # of the working tree
    tree: Path  # which is `top`, unless the side is a commit
    description: Path  # for the worker's `own_project`
    command: str | None  # that built it

    def own(self, path: Path) -> Path:
        return self.tree / path.relative_to(self.top) if path.is_relative_to(self.top) else path

    def environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        """The variables to set besides, for a process to load this copy."""
        changed = {"BENCH_PROJECT": str(self.description)}
        for name in filter(variables.get, ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")):
            given = [Path(each).resolve() for each in variables[name].split(os.pathsep)]
            # The working tree's folder stays for what no commit has, such as an environment inside it.
            folders = dict.fromkeys(str(path) for each in given for path in (self.own(each), each))
            changed[name] = os.pathsep.join(folders)
        return changed


@dataclass(frozen=True)
class BuildChoice:
    """A build as the user names it. The name is resolved on the machine that measures."""

    name: Location | None = None  # an interpreter, its environment's folder, or a snapshot
    env: Mapping[str, str] = field(default_factory=dict)
    isolation: Isolation | None = None
    project: ProjectCopy | None = None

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


class SideError(BenchError):
    """One side's interpreter cannot be used."""

    def __init__(self, side: int, cause: object) -> None:
        super().__init__(f"{SIDE_NAMES[side]}: {cause}")
        self.side = side


@dataclass(frozen=True)
class InterpreterSeeds:
    """What decides the memory layout of a pair of interpreters. Both sides get the same."""

    hash_seed: int  # PYTHONHASHSEED, which decides where much of Python's memory lies
    layout: int  # as in Launch


def launch_side(side: int, choice: BuildChoice) -> Launch:
    """As `choice.launch()`, where the name may be a snapshot's and an error names the side."""
    launch = replace(choice, name=None).launch()
    for name, value in choice.env.items():
        if not name or "=" in name or not isinstance(value, str) or "\0" in name + value:
            raise SideError(side, f"{name.partition('=')[0]}=... cannot be an environment variable")
    try:
        kept = snapshots.find(choice.name)
        python = find_python(kept.python if kept else choice.name)
    except BenchError as error:
        names = ", ".join(each.name for each in snapshots.list_all())
        raise SideError(side, f"{error}{names and f' (the snapshots are {names})'}") from error
    env = kept.environment(choice.env) if kept else dict(choice.env)
    env |= choice.project.environment({**os.environ, **env}) if choice.project else {}
    return replace(launch, python=python, env=env)


class Sides:
    """A worker for each build, which starts at once. Close it when done.

    Two builds are the sides of a comparison. Their memory layouts follow `seed`, and they raise SideError.
    """

    def __init__(self, choices: Sequence[BuildChoice], workspace: Workspace, seed: int = 0) -> None:
        began, self.seed = monotonic(), seed
        self._choices, self._workspace, self._paired = choices, workspace, len(choices) > 1
        self._launches = (
            list(map(launch_side, (BASE, HEAD), choices)) if self._paired else [choices[0].launch()]
        )
        self._counters: Sequence[Worker] = ()
        self._later: list[list[Worker]] = []  # that will replace the workers, and have begun to start
        self.generation = 0  # how many times the interpreters have been replaced
        self.workers = self._start(0)
        if self._paired:
            self._await(self.workers)
        self.start_s = monotonic() - began  # that a pair of interpreters takes to start

    @property
    def seeds(self) -> tuple[InterpreterSeeds, ...]:
        """Of each pair of interpreters that has been used."""
        return tuple(map(self._seeds_of, range(self.generation + 1))) if self._paired else ()

    @property
    def share_layout(self) -> bool:
        """Whether the sides have the same files' code at the same addresses."""
        base, head = (worker.code_places for worker in self.workers)
        return bool(base) and base == head

    @property
    def shared_code(self) -> list[int]:
        """The inodes of the binaries that both sides have loaded."""
        base, head = (set(worker.code_places.values()) for worker in self.workers)
        return sorted(base & head)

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
            if build == before[side]:
                continue
            if self._paired:
                raise SideError(side, "torch changed during the comparison; compare a snapshot instead")
            raise torch_changed(self._launches[side].python)

    def close(self) -> None:
        close_workers([*self.workers, *self._counters, *chain.from_iterable(self._later)])
        self.workers, self._counters, self._later = [], (), []

    def _seeds_of(self, generation: int) -> InterpreterSeeds:
        rng = random.Random(f"{self.seed} {generation}")
        return InterpreterSeeds(rng.randrange(1, 2**32), rng.choice(LAYOUTS))

    def _start(self, generation: int) -> list[Worker]:
        seeds, workers = self._seeds_of(generation), list[Worker]()
        for side, launch in enumerate(self._launches):
            seeded = replace(
                launch, env={"PYTHONHASHSEED": str(seeds.hash_seed), **launch.env}, layout=seeds.layout
            )
            with self._errors_of(side):
                workers.append(Worker(seeded if self._paired else launch, self._workspace))
        return workers

    def _await(self, workers: Sequence[Worker]) -> None:
        for side, (worker, choice) in enumerate(zip(workers, self._choices, strict=True)):
            with self._errors_of(side):
                build, kept = worker.build, snapshots.find(choice.name)
                if kept and not kept.is_loaded_by(build, choice.env):
                    raise BenchError(
                        f"snapshot {kept.name} no longer loads the libraries that were saved in it"
                    )

    @contextmanager
    def _errors_of(self, side: int) -> Iterator[None]:
        """The workspace's reaper ends any worker that has started."""
        try:
            yield
        except BenchError as error:
            if not self._paired:
                raise
            raise SideError(side, error) from error
