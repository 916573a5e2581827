"""The phase that times the rows of one build, in a set number of sweeps.

A wide or tuned row is screened first. Those sweeps choose its finalists, whose figures come from the others.
"""

import itertools
import math
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from bench.catalog.backends import backend_named
from bench.grouping import group_by
from bench.plans.gating import WIDE_ROW, Gating, is_small, memory_of, sides_of
from bench.records import Blocks, Case, Settings, Visit
from bench.runner.hardware import machine
from bench.runner.scheduler import CaseGroup, Job, Phase, Plan, Round
from bench.runner.visits.gate_visit import gate_case
from bench.runner.visits.sweeps import Sweeps, observed_by
from bench.runner.visits.turns import MIN_BLOCKS, TurnSettings
from bench.stats import ranking

# Cases of a row that have a process at one time: as forks, and as interpreters or with a device's memory.
MAX_FORKS, MAX_AT_ONCE = 128, 8
FORK_BYTES = 2**25  # of its parent's pages, that a fork comes to copy
MEMORY_SHARE = 0.5  # of what is free, that the cases with a process may be expected to take together
EXTRA_IN_VISITS = 3  # a row gets every extra round unless a visit takes longer than so many times `visit_ms`
SLOW_SET_UP_S = 0.5  # and none if its first took longer than this to set up, as one that compiles does
SCREENING_SWEEPS = 5  # that the finalists have had at least, or else as many as the row's rounds
# A screening sweep shares out the time of so many visits, as the few cases that are left differ by little.
SCREENING_LENGTHS, MAX_LENGTHS = 80, 6  # the second is for one case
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

    def is_settled(self, made: Sequence[Sequence[Visit]]) -> bool:
        """A case that was screened and no more has been dropped, once others have had their rounds."""
        timed = list(filter(is_timed, made))
        kept = [own for own in timed if _blocks(own) or not _blocks(own, screening=True)]
        return all(map(self.is_done, kept or timed))

    def rounds(self, job: Job) -> Iterator[Round]:
        self._job, self._free_memory = job, machine.free_memory()
        self._too_large: set[str] = set()  # rows whose cases do not fit in memory together
        self._slow_to_set_up: set[str] = set()  # rows
        self._interpreter = 0
        self._rng = random.Random()
        self._sweeper = Sweeps(TurnSettings(self.settings.visit_ms * 1e6, absolute=True), self._rng)
        if self.interpreters > 1:
            job.sides.await_later()
        for row in job.groups:
            yield from self._screen(row, len(job.groups) * self._sweeps)
        finals = list(filter(None, map(self._finalists, job.groups)))
        sweep = 0
        while left := sum(self._rounds_needed(row, self._sweeps) for row in finals):
            sweep += 1
            if not (due := [row for row in finals if self._rounds_needed(row, sweep)]):
                continue
            if self._interpreter < (min(sweep, self._sweeps) - 1) * self.interpreters // self._sweeps:
                job.sides.renew()
                self._interpreter += 1
            rows = self._sweeper.order(due, lambda row: sides_of(job, self._timed(row)))
            yield Round(f"round {sweep}", rows, self._visit, left - len(due))
            self._sweeper.end(job.sides.workers)

    def _races(self, row: CaseGroup) -> Iterable[list[Case]]:
        return group_by(self._timed(row), ranking.race_of).values()

    def _screened(self, field: list[Case]) -> tuple[list[Case], list[Case]]:
        """The cases that are still in a race, and those that need a visit before more can be dropped.

        It follows from the visits alone, so a resumed run goes on where it was, and a leader that fails
        gives its place back.
        """
        if not (field[0].config or (len(field) > WIDE_ROW and self.settings.extra_rounds)):
            return field, []
        for sweeps in itertools.count(1):
            least = min(SCREENING_SWEEPS, self._most_rounds(field))
            if len(field) == 1 or (len(field) <= ranking.FINALISTS and sweeps > least):
                break
            made = {c.id: _blocks(self._job.visits[c.id], screening=True)[:sweeps] for c in field}
            if behind := [case for case in field if len(made[case.id]) < sweeps]:
                return field, behind
            kept = ranking.contenders(made, {name: self._job.visits[name][0].gate.call_ns for name in made})
            field = [case for case in field if case.id in kept]
        return field, []

    def _to_screen(self, row: CaseGroup) -> CaseGroup:
        return tuple(case for race in self._races(row) for case in self._screened(race)[1])

    def _finalists(self, row: CaseGroup) -> CaseGroup:
        """The cases that get the rounds: those that any screening leaves, and the baseline.

        One with slow calls may be slower than it seemed in the screening, so the next best joins it.
        """
        visits, timed = self._job.visits, self._timed(row)
        checked = [case for case in timed if visits[case.id][0].gate.status == "ok"] or timed
        chosen = {ranking.baseline_of(checked).id} if timed else set()
        for race in self._races(row):
            seats, names = len(self._screened(race)[0]), [case.id for case in race]
            if seats < len(race):
                names = ranking.by_screening({name: _blocks(visits[name], screening=True) for name in names})
            for name in names:
                if seats:
                    chosen.add(name)
                    seats -= not visits[name][0].gate.mean_calls
        return tuple(case for case in timed if case.id in chosen)

    def _screen(self, row: CaseGroup, later: int) -> Iterator[Round]:
        """The gate looked for no slow calls in a wide row, so that is done here for its finalists."""
        job, searched, is_wide = self._job, set[str](), len(row) > WIDE_ROW
        while True:
            if due := self._to_screen(row):
                yield Round("screening", [due], partial(self._visit, screening=True), later)
                # So many new processes cost more than they tell: they serve again, with new buffers.
                if len(self._to_screen(row)) <= WIDE_ROW:
                    self._sweeper.end(job.sides.workers)
            elif is_wide and (new := [case for case in self._finalists(row) if case.id not in searched]):
                searched |= {case.id for case in new}
                yield Round("checking", list(zip(new)), self._search, later, overlaps=partial(is_small, job))
            else:
                return

    def _search(self, group: CaseGroup) -> Iterator[Visit]:
        """For slow calls, in a visit of the gate."""
        ((worker, case, *_),), made = sides_of(self._job, group), self._job.visits[group[0].id]
        gate = gate_case(worker, case, self.settings.allow_unchecked, to_time=True)
        if gate.call_ns:
            made[0] = replace(made[0], gate=replace(made[0].gate, mean_calls=gate.mean_calls))
        else:
            yield Visit(case.id, len(made) - 1, gate)

    def _visit(self, row: CaseGroup, screening: bool = False) -> Iterator[Visit]:
        """Cases that a stopped run left a visit behind catch up first."""
        counts = {case.id: len(_blocks(self._job.visits[case.id], screening)) for case in self._timed(row)}
        number = min(counts.values())
        behind = [case for case in row if counts.get(case.id) == number]
        if screening:  # so that no case is always in the batch that meets a busy machine
            self._rng.shuffle(behind)
        for cases in self._batches(behind):
            yield from self._visit_cases(cases, number, screening)

    def _visit_cases(self, cases: Sequence[Case], number: int, screening: bool) -> Iterator[Visit]:
        """A case that ran out of memory beside others is visited again alone, since they may have had it."""
        lengths = min(MAX_LENGTHS, math.ceil(SCREENING_LENGTHS / len(cases))) if screening else 1
        outcomes = self._sweeper.visit(sides_of(self._job, cases), number, lengths)
        if (
            outcomes[0].set_up_s > SLOW_SET_UP_S * math.ceil(len(cases) / MAX_AT_ONCE)
            and not outcomes[0].had_company
        ):
            self._slow_to_set_up.add(cases[0].row)
        for case, (gate, blocks, *_) in zip(cases, outcomes, strict=True):
            if len(cases) > 1 and _OUT_OF_MEMORY.search(gate.reason or ""):
                self._too_large.add(case.row)
                yield from self._visit_cases([case], number, screening)
            elif blocks:
                blocks = replace(blocks, interpreter=self._interpreter, screening=screening)
                yield Visit(case.id, number, observed_by(gate), blocks)
            else:
                yield Visit(case.id, number, gate)

    def _batches(self, cases: Sequence[Case]) -> Iterator[Sequence[Case]]:
        """The cases that take turns with each other. A row that is too wide or too large is split."""
        fitting = int(MEMORY_SHARE * self._free_memory / (FORK_BYTES + max(map(memory_of, cases))))
        on_cpu = all(backend_named(case.backend).device == "cpu" for case in cases)
        most = MAX_FORKS if on_cpu and self._job.sides.workers[0].forks else MAX_AT_ONCE
        size = 1 if cases[0].row in self._too_large else max(1, min(most, fitting))
        count = -(-len(cases) // size)
        return (cases[start::count] for start in range(count))

    def _timed(self, row: Sequence[Case]) -> list[Case]:
        return [case for case in row if is_timed(self._job.visits[case.id])]

    def _rounds_needed(self, row: CaseGroup, sweep: int) -> int:
        """The visits that a row lacks of those that it should have had by the end of this sweep."""
        made, most = (self._job.visits[case.id] for case in self._timed(row)), self._most_rounds(row)
        return max((self._visits_needed(own, sweep, most) for own in made), default=0)

    def _most_rounds(self, row: Sequence[Case]) -> int:
        if row[0].row in self._slow_to_set_up:
            return self.settings.rounds
        return min((self._rounds_for(self._job.visits[case.id]) for case in self._timed(row)), default=0)

    def _rounds_for(self, made: Sequence[Visit]) -> int:
        gate, settings = made[0].gate, self.settings
        visit_ns = max(gate.mean_calls, MIN_BLOCKS) * gate.call_ns
        affordable = int(self._sweeps * EXTRA_IN_VISITS * settings.visit_ms * 1e6 / visit_ns)
        return max(settings.rounds, min(self._sweeps, affordable))

    def _visits_needed(self, made: Sequence[Visit], sweep: int, rounds: int) -> int:
        """A case that gets fewer rounds than there are sweeps has them spread over all the sweeps."""
        blocks = [len(each.samples_ns) for each in _blocks(made)]
        due = math.ceil(rounds * min(1, sweep / self._sweeps))
        return max(due - len(blocks), int(sweep >= self._sweeps and sum(blocks) < self.min_blocks))


def _blocks(made: Sequence[Visit], screening: bool = False) -> list[Blocks]:
    return [each.blocks for each in made if each.blocks and each.blocks.screening == screening]


def is_timed(made: Sequence[Visit]) -> bool:
    """Whether a case has a call to time, and has not failed since the gate."""
    return bool(made[0].gate.call_ns) and all(each.blocks or each.count for each in made[1:])
