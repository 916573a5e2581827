"""The two sides of a comparison: interpreters with seeded memory layouts."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from time import monotonic

from bench.errors import BenchError
from bench.runner import snapshots
from bench.runner.sides import BuildChoice, Sides, find_python
from bench.runner.worker import Launch, Worker
from bench.runner.workspace import Workspace

BASE, HEAD = 0, 1
SIDE_NAMES = "base", "head"
# In pages, up to 4 GiB, as branch predictors go by an address's low 32 bits. The distance from Python's
# code to torch's changes the time of a call that is mostly dispatch by up to 10%.
LAYOUTS = range(1, 2**20)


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
    return replace(launch, python=python, env=kept.environment(choice.env) if kept else choice.env)


class PairedSides(Sides):
    """Its methods may raise SideError."""

    def __init__(self, choices: Sequence[BuildChoice], workspace: Workspace, seed: int) -> None:
        began, self.seed = monotonic(), seed
        self._choices = choices
        super().__init__([launch_side(side, choice) for side, choice in enumerate(choices)], workspace)
        self._await(self.workers)
        self.start_s = monotonic() - began  # that a pair of interpreters takes to start

    @property
    def seeds(self) -> list[InterpreterSeeds]:
        """Of each pair of interpreters that has been used."""
        return list(map(self._seeds_of, range(self.generation + 1)))

    @property
    def share_layout(self) -> bool:
        """Whether the sides have the same binaries at the same addresses."""
        base, head = ((worker.addresses, worker.build.fingerprint) for worker in self.workers)
        return base[0] is not None and base == head

    def _seeds_of(self, generation: int) -> InterpreterSeeds:
        rng = random.Random(f"{self.seed} {generation}")
        return InterpreterSeeds(rng.randrange(1, 2**32), rng.choice(LAYOUTS))

    def _start(self, generation: int) -> list[Worker]:
        seeds, workers = self._seeds_of(generation), list[Worker]()
        for side, launch in enumerate(self._launches):
            env = {"PYTHONHASHSEED": str(seeds.hash_seed), **launch.env}
            with _errors_of(side):
                workers.append(Worker(replace(launch, env=env, layout=seeds.layout), self._workspace))
        return workers

    def _await(self, workers: Sequence[Worker]) -> None:
        for side, (worker, choice) in enumerate(zip(workers, self._choices, strict=True)):
            with _errors_of(side):
                build, kept = worker.build, snapshots.find(choice.name)
                if kept and not kept.is_loaded_by(build, choice.env):
                    raise BenchError(
                        f"snapshot {kept.name} no longer loads the libraries that were saved in it"
                    )

    def _changed(self, side: int) -> BenchError:
        return SideError(side, "torch changed during the comparison; compare a snapshot instead")


@contextmanager
def _errors_of(side: int) -> Iterator[None]:
    """The workspace's reaper ends any worker that has started."""
    try:
        yield
    except BenchError as error:
        raise SideError(side, error) from error
