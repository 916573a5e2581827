"""The two sides of a comparison: interpreters with seeded memory layouts, and replicas taken in turns."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from time import monotonic
from typing import TypeVar

from bench.errors import BenchError
from bench.profiles.differences import ProfiledSide
from bench.records import Case, GateResult
from bench.runner import machine, snapshots, turn_taking
from bench.runner.profile_visit import profile_sides
from bench.runner.row_visit import check_only
from bench.runner.scheduler import CaseGroup
from bench.runner.sides import BuildChoice, Sides, find_python
from bench.runner.turn_taking import BASE, HEAD, TurnTaker
from bench.runner.visit import Side, SideFailure, SideProcesses
from bench.runner.worker import Launch, Worker
from bench.runner.workspace import Workspace
from bench.stats.paired_ratio import Block, layout_deviation

Found = TypeVar("Found")

SIDE_NAMES = "base", "head"
MAX_SPAN_S = 1.0  # of a noisy replica's blocks
SPAN_IN_SET_UPS = 2.5  # and at most this many times what the replica's set-up took
# Enough blocks, up to 2**18 bytes each, to fill the holes in an interpreter's heap. Where a case's buffers
# fall among those holes changes its time by up to 35%, alike in all of that interpreter's children.
PADDING_BLOCKS, PADDING_BITS = range(300, 400), range(4, 19)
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


@dataclass(frozen=True)
class Turns:
    calls: int  # in a block of the head's
    blocks: Sequence[Block]
    layout_sd: float = 0.0  # the standard deviation by which the interpreters' layouts may favour one side
    set_up_s: float = 0.0  # before the first turn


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
        self._choices, self._workspace, self._seed = choices, workspace, seed
        self._launches = [launch_side(side, choice) for side, choice in enumerate(choices)]
        self._rng = random.Random(seed)
        self.workers = []
        self._next: list[Worker] = []  # the second pair, which starts on the cores that the gate leaves idle
        self.start_s = 0.0  # that a pair of interpreters takes to start
        self.seeds: list[InterpreterSeeds] = []
        self.extensions: tuple[set[str], set[str]] = set(), set()  # that each side has imported
        self._start()

    @property
    def generation(self) -> int:
        """How many times the interpreters have been replaced."""
        return len(self.seeds) - 1

    def renew(self) -> None:
        """Starts new interpreters, and so a new layout of code and memory."""
        before = self.builds
        super().close()
        self._start()
        for side, build in enumerate(self.builds):
            if build != before[side]:
                raise SideError(side, "torch changed during the comparison; compare a snapshot instead")

    def close(self) -> None:
        self.workers += self._next
        self._next = []
        super().close()

    def gate(self, group: CaseGroup, allow_unchecked: bool = False) -> list[GateResult]:
        """Base goes first, and leaves in the cache the inputs and references that head then gets."""
        base_case, head_case = group
        if not (self._next or self.generation):
            self._launch_pair(self._next)
        base = check_only(self.workers[BASE], base_case, allow_unchecked)
        if head_case.code.judged_by and base.status != "ok" and not self._cache_references(base_case):
            head_case = replace(head_case, code=replace(head_case.code, judged_by=None))
        gates = [base, check_only(self.workers[HEAD], head_case, allow_unchecked)]
        for imported, gate in zip(self.extensions, gates, strict=True):
            imported.update(gate.evidence.extensions)
        return gates

    def replica(
        self, group: CaseGroup, gates: Sequence[GateResult], number: int, threshold: float
    ) -> Turns | None:
        """Times the sides in turns in new processes; None if there is no call to time. Raises SideFailure."""
        return self._visit(group, lambda: self._replica(group, gates, number, threshold))

    def profile(self, group: CaseGroup, gates: Sequence[GateResult], span_ns: float) -> list[ProfiledSide]:
        """Samples the sides in turns in new processes. Raises SideFailure."""
        sides = list(map(Side, self.workers, group, gates))
        return self._visit(group, lambda: profile_sides(sides, span_ns, self._padding()))

    def _visit(self, group: CaseGroup, visit: Callable[[], Found]) -> Found:
        self._await_pair(self._next)  # nothing may run beside a timing
        try:
            return visit()
        except SideFailure as failure:
            if failure.status != "unchecked" or not group[HEAD].code.judged_by:
                raise
        # The cache has dropped base's reference since the gate, and only base can make it again.
        check_only(self.workers[BASE], group[BASE])
        return visit()

    def _padding(self) -> list[int]:
        rng = self._rng
        return [rng.randrange(1, 2 ** rng.choice(PADDING_BITS)) for _ in range(rng.choice(PADDING_BLOCKS))]

    def _cache_references(self, case: Case) -> bool:
        """For a base that failed before it had made them all: its reference stands in as the kernel."""
        code = replace(case.code, call=case.code.reference, setup=None)
        return bool(code.call) and check_only(self.workers[BASE], replace(case, code=code)).status == "ok"

    def _replica(
        self, group: CaseGroup, gates: Sequence[GateResult], number: int, threshold: float
    ) -> Turns | None:
        began, rng, padding = monotonic(), self._rng, self._padding()
        # A side whose output cannot be matched by checksum is gated in full, which base must do first.
        order = None if all(gate.checksum for gate in gates) else (BASE, HEAD)
        with SideProcesses(list(map(Side, self.workers, group, gates)), order) as processes:
            processes.prepare(allow_unchecked=any(gate.status != "ok" for gate in gates), padding=padding)
            processes.raise_any_failure()
            if len(processes.running) < len(group):
                return None
            takers = [TurnTaker(side, processes.running[side]) for side in (BASE, HEAD)]
            for side, case in enumerate(group):
                processes.running[side].pin(machine.cores_for(case.threads, number))
            turn_taking.warm_up(takers, max(case.threads for case in group) > 1, rng)
            set_up_s = monotonic() - began
            max_span_s = min(set_up_s * SPAN_IN_SET_UPS, MAX_SPAN_S)
            blocks = turn_taking.take_turns(takers, threshold, max_span_s * 1e9, rng)
            processes.finish()
            processes.raise_any_failure()
        if self._same_layout and group[BASE].id == group[HEAD].id:  # rivals run different code
            return Turns(takers[HEAD].calls, blocks, set_up_s=set_up_s)
        dispatches, time_ns = max(gate.dispatches for gate in gates), min(b.time_ns for b in blocks)
        return Turns(takers[HEAD].calls, blocks, layout_deviation(dispatches, time_ns), set_up_s)

    def _launch_pair(self, workers: list[Worker]) -> None:
        """Starts the next pair of interpreters, and does not wait for them."""
        seeds = self._next_seeds()
        for side, launch in enumerate(self._launches):
            env = {"PYTHONHASHSEED": str(seeds.hash_seed), **launch.env}
            with self._errors_of(side):
                workers.append(Worker(replace(launch, env=env, layout=seeds.layout), self._workspace))

    def _await_pair(self, workers: Sequence[Worker]) -> None:
        for side, worker in enumerate(workers):
            with self._errors_of(side):
                worker.await_start()

    def _next_seeds(self) -> InterpreterSeeds:
        rng = random.Random(f"{self._seed} {len(self.seeds)}")
        return InterpreterSeeds(rng.randrange(1, 2**32), rng.choice(LAYOUTS))

    @contextmanager
    def _errors_of(self, side: int) -> Iterator[None]:
        try:
            yield
        except BenchError as error:
            self.close()
            raise SideError(side, error) from error

    def _start(self) -> None:
        self.workers, self._next = self._next, []
        if not self.workers:
            began = monotonic()
            self._launch_pair(self.workers)
            self._await_pair(self.workers)
            self.start_s = monotonic() - began
        self.seeds.append(self._next_seeds())
        for side, choice in enumerate(self._choices):
            with self._errors_of(side):
                build, kept = self.workers[side].build, snapshots.find(choice.name)
                if kept and not kept.is_loaded_by(build, choice.env):
                    raise BenchError(
                        f"snapshot {kept.name} no longer loads the libraries that were saved in it"
                    )
        base, head = ((worker.addresses, worker.build.fingerprint) for worker in self.workers)
        self._same_layout = base[0] is not None and base == head  # the same code at the same addresses
