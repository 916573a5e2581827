"""The phase that times the rows of one build, in a set number of sweeps."""

import math
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bench.catalog.backends import backend_named
from bench.grouping import group_by
from bench.plans.gating import Gating, memory_of, sides_of
from bench.records import Case, Settings, Visit
from bench.runner.hardware import machine
from bench.runner.scheduler import CaseGroup, Job, Phase, Plan, Round
from bench.runner.visits.sweeps import Sweeps, observed_by
from bench.runner.visits.turns import MIN_BLOCKS, TurnSettings

# Cases of a row that have a process at one time: as forks, and as interpreters or with a device's memory.
MAX_FORKS, MAX_AT_ONCE = 48, 8
MEMORY_SHARE = 0.5  # of what is free, that the cases with a process may be expected to take together
EXTRA_IN_VISITS = 3  # a row gets every extra round unless a visit takes longer than so many times `visit_ms`
SLOW_SET_UP_S = 0.5  # and none if its first took longer than this to set up, as one that compiles does
_OUT_OF_MEMORY = re.compile(r"out of memory|memory runs out|machine's memory|allocate memory|MemoryError")


def rows_of(cases: Iterable[Case]) -> list[CaseGroup]:
    return [tuple(row) for row in group_by(cases, lambda case: case.row).values()]


def timing_plan(cases: Iterable[Case], settings: Settings, *later: Phase, **options: Any) -> Plan:
    """Checks the cases and times them. `options` are those of `TimingRows`."""
    gating = Gating(settings.allow_unchecked, to_time=bool(settings.visit_ms))
    return Plan(rows_of(cases), [gating, *[TimingRows(settings, **options)] * gating.to_time, *later])


@dataclass
class TimingRows(Phase):
    settings: Settings
    interpreters: int = 1  # among which the sweeps are divided
    min_blocks: float = 0  # for each case; sweeps are added until it has so many

    def __post_init__(self) -> None:
        self.visits_expected = self._sweeps = self.settings.rounds + self.settings.extra_rounds
        self.interpreters = min(self.interpreters, self._sweeps)

    def prepare(self, sides: Any) -> None:
        sides.start_later(self.interpreters - 1)

    def is_done(self, made: Sequence[Visit]) -> bool:
        return not (is_timed(made) and self._visits_needed(made, self._sweeps, self._rounds_for(made)))

    def rounds(self, job: Job) -> Iterator[Round]:
        self._job, self._free_memory = job, machine.free_memory()
        self._too_large: set[str] = set()  # rows whose cases do not fit in memory together
        self._slow_to_set_up: set[str] = set()  # rows
        self._interpreter = 0
        self._sweeper = Sweeps(TurnSettings(self.settings.visit_ms * 1e6, absolute=True), random.Random())
        if self.interpreters > 1:
            job.sides.await_later()
        sweep = 0
        while left := sum(self._rounds_needed(row, self._sweeps) for row in job.groups):
            sweep += 1
            if not (due := [row for row in job.groups if self._rounds_needed(row, sweep)]):
                continue
            if self._interpreter < (min(sweep, self._sweeps) - 1) * self.interpreters // self._sweeps:
                job.sides.renew()
                self._interpreter += 1
            rows = self._sweeper.order(due, lambda row: sides_of(job, self._timed(row)))
            yield Round(f"round {sweep}", rows, self._visit, left - len(due))
            self._sweeper.end(job.sides.workers)

    def _visit(self, row: CaseGroup) -> Iterator[Visit]:
        """Cases that a stopped run left a visit behind catch up first."""
        counts = {case.id: len(self._job.visits[case.id]) for case in self._timed(row)}
        behind = [case for case in row if counts.get(case.id) == min(counts.values())]
        for cases in self._batches(behind):
            yield from self._visit_cases(cases)

    def _visit_cases(self, cases: Sequence[Case]) -> Iterator[Visit]:
        """A case that ran out of memory beside others is visited again alone, since they may have had it."""
        number = sum(bool(each.blocks) for each in self._job.visits[cases[0].id])
        outcomes = self._sweeper.visit(sides_of(self._job, cases), number)
        if outcomes[0].set_up_s > SLOW_SET_UP_S and not outcomes[0].had_company:
            self._slow_to_set_up.add(cases[0].row)
        for case, (gate, blocks, *_) in zip(cases, outcomes, strict=True):
            if len(cases) > 1 and _OUT_OF_MEMORY.search(gate.reason or ""):
                self._too_large.add(case.row)
                yield from self._visit_cases([case])
            elif blocks:
                yield Visit(
                    case.id, number, observed_by(gate), replace(blocks, interpreter=self._interpreter)
                )
            else:
                yield Visit(case.id, number, gate)

    def _batches(self, cases: Sequence[Case]) -> Iterator[Sequence[Case]]:
        """The cases that take turns with each other. A row that is too wide or too large is split."""
        fitting = int(MEMORY_SHARE * self._free_memory / max(1, *map(memory_of, cases)))
        on_cpu = all(backend_named(case.backend).device == "cpu" for case in cases)
        most = MAX_FORKS if on_cpu and self._job.sides.workers[0].forks else MAX_AT_ONCE
        size = 1 if cases[0].row in self._too_large else max(1, min(most, fitting))
        count = -(-len(cases) // size)
        return (cases[start::count] for start in range(count))

    def _timed(self, row: CaseGroup) -> list[Case]:
        return [case for case in row if is_timed(self._job.visits[case.id])]

    def _rounds_needed(self, row: CaseGroup, sweep: int) -> int:
        """The visits that a row lacks of those that it should have had by the end of this sweep."""
        made = [self._job.visits[case.id] for case in self._timed(row)]
        most = min(map(self._rounds_for, made), default=0)
        most = self.settings.rounds if row[0].row in self._slow_to_set_up else most
        return max((self._visits_needed(own, sweep, most) for own in made), default=0)

    def _rounds_for(self, made: Sequence[Visit]) -> int:
        gate, settings = made[0].gate, self.settings
        visit_ns = max(gate.mean_calls, MIN_BLOCKS) * gate.call_ns
        affordable = int(self._sweeps * EXTRA_IN_VISITS * settings.visit_ms * 1e6 / visit_ns)
        return max(settings.rounds, min(self._sweeps, affordable))

    def _visits_needed(self, made: Sequence[Visit], sweep: int, rounds: int) -> int:
        """A case that gets fewer rounds than there are sweeps has them spread over all the sweeps."""
        blocks = [len(each.blocks.samples_ns) for each in made if each.blocks]
        due = math.ceil(rounds * min(1, sweep / self._sweeps))
        return max(due - len(blocks), int(sweep >= self._sweeps and sum(blocks) < self.min_blocks))


def is_timed(made: Sequence[Visit]) -> bool:
    """Whether a case has a call to time, and has not failed since the gate."""
    return bool(made[0].gate.call_ns) and all(each.blocks or each.count for each in made[1:])
