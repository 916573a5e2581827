"""Sweeps: one process for each side goes through many cases, in a new random order each time.

A new process costs several times what a visit's blocks take, and many visits are what make a figure steady.
"""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from bench.catalog.memory_cost import HEAP_BLOCK_BYTES, input_bytes
from bench.catalog.ops import OPS
from bench.grouping import group_by
from bench.records import Case, Code, Evidence, GateResult
from bench.runner.processes.holders import Holder
from bench.runner.scheduler import CaseGroup
from bench.runner.visits.turns import SideOutcome, TurnSettings, timed_visit
from bench.runner.visits.visit import Side
from bench.serialisation import digest, to_json

TRIES_ALONE = 3  # of a case that failed in company, since a fault of its own need not show every time
WHILE_TIMED = "notes", "gpu_clock_mhz", "gpu_memory_clock_mhz", "throttling"  # fields of `Evidence`


def company_of(case: Case, gate: GateResult) -> str:
    """A key that is the same for cases which can follow each other in a process, and keep their times.

    They are torch's own operators, or one function of the user's with the same files and settings.
    """
    workload, code = OPS[case.op].workload(case.params), case.code
    if (gate.evidence.peak_bytes or 0) + input_bytes(case, workload, workload.operands) > HEAP_BLOCK_BYTES:
        return case.id  # whether its blocks are fresh pages would depend on the holes that others left
    return digest(
        [to_json(Code() if code.is_torchs else code), case.mode, case.threads, gate.evidence.device]
    )


class Sweeps:
    def __init__(self, settings: TurnSettings, rng: random.Random) -> None:
        self._settings, self._rng = settings, rng
        self._alone: set[str] = set()  # the cases that have failed in company
        self._before: dict[tuple[Holder, str | None], Side] = {}  # the last case of each process

    def order(
        self, groups: Iterable[CaseGroup], sides_of: Callable[[CaseGroup], Sequence[Side]]
    ) -> list[CaseGroup]:
        """A random order, in which the groups that can use the same processes come together."""
        shuffled = list(groups)
        self._rng.shuffle(shuffled)
        together = group_by(shuffled, lambda group: frozenset(map(self._company, sides_of(group))))
        return [group for own in together.values() for group in own]

    def visit(self, sides: Sequence[Side], number: int, lengths: int = 1) -> list[SideOutcome]:
        """A failure in company may be an earlier case's doing, so only one that repeats alone is blamed.

        The sides are timed for so many `lengths` of a usual visit.
        """
        settings = self._settings._replace(span_ns=lengths * self._settings.span_ns)
        sides = [side._replace(company=self._company(side)) for side in sides]
        wanted = {side.company for side in sides}
        for worker in {side.worker for side in sides}:
            worker.end_processes(lambda company, is_costly: company in wanted)
        made = timed_visit(sides, settings, number, self._rng)
        suspects = {at: each.gate for at, each in enumerate(made) if each.had_company and not each.blocks}
        self._alone |= {sides[at].case.id for at in suspects}
        left = [at for at, each in enumerate(made) if each.blocks or at in suspects]
        for _ in range(TRIES_ALONE):
            if suspects.keys().isdisjoint(left):
                break
            alone = [sides[at]._replace(company=None) for at in left]
            for at, outcome in zip(left, timed_visit(alone, settings, number, self._rng), strict=True):
                made[at] = outcome
            left = [at for at in left if made[at].blocks]
        for at in suspects.keys() & left:
            if suspects[at].status == "wrong" and not self._repeats_in_company(sides[at], number):
                reason = f"in one visit of several, {suspects[at].reason}"
                made[at] = SideOutcome(replace(suspects[at], reason=reason), None)
                continue
            note = f"it failed once after other cases in its process, and not alone: {suspects[at].reason}"
            evidence = replace(made[at].gate.evidence, notes=(note,))
            made[at] = made[at]._replace(gate=replace(made[at].gate, evidence=evidence))
        self._before |= {
            (side.worker, side.company): side for side in sides if side.case.id not in self._alone
        }
        return made

    def _repeats_in_company(self, side: Side, number: int) -> bool:
        """Whether a wrong answer is the earlier case's doing. If not, it is a race or the like in the kernel.

        Only a function of the user's is tried again so: torch's own cases may have had any other before them.
        """
        before = self._before.get((side.worker, side.company))
        if side.case.code.is_torchs or not side.worker.forks or not before:
            return True
        side.worker.end_processes(lambda company, is_costly: company != side.company)
        visits = [timed_visit([each], self._settings, number, self._rng) for each in (before, side)]
        return not visits[-1][0].blocks

    def end(self, workers: Iterable[Holder]) -> None:
        """The next sweep has new processes, and so new pages, wherever they are quick to start."""
        for worker in workers:
            worker.end_processes(lambda company, is_costly: is_costly)

    def _company(self, side: Side) -> str | None:
        assert side.gate
        return None if side.case.id in self._alone else company_of(side.case, side.gate)


def observed_by(gate: GateResult, *notes: str) -> GateResult:
    """What a timed visit that passed adds to the evidence of the gate."""
    seen = Evidence(**{name: getattr(gate.evidence, name) for name in WHILE_TIMED})
    return GateResult(gate.status, gate.reason, replace(seen, notes=(*seen.notes, *notes)))
