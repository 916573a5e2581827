"""The phases that count instructions after the timing: of one build's cases, or of both sides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from bench.plans.gating import gates_of, is_compared
from bench.plans.rounds import is_timed
from bench.records import InstructionCount, Verdict, Visit
from bench.runner import counting
from bench.runner.paired_sides import HEAD
from bench.runner.scheduler import CaseGroup, Job, Phase, Round
from bench.runner.visit import Side
from bench.stats.status_verdicts import by_counts


class Counting(Phase):
    def prepare(self, sides: Any) -> None:
        for worker in sides.workers:
            counting.require_source(worker)

    def is_done(self, made: Sequence[Visit]) -> bool:
        return bool(made[-1].count) or not is_timed(made)

    def rounds(self, job: Job) -> Iterator[Round]:
        """A count does not depend on what else runs."""
        due = [(case,) for row in job.groups for case in row if not self.is_done(job.visits[case.id])]
        if due:
            yield Round(
                "counting", due, partial(self._visit, job, *job.sides.counters()), overlaps=lambda _: True
            )

    def _visit(self, job: Job, counter: Any, group: CaseGroup) -> Iterator[Visit]:
        (case,), made = group, job.visits[group[0].id]
        (count,) = counting.count_sides([Side(counter, case, made[0].gate)], not counter.has_counters)
        yield Visit(case.id, made[-1].round + 1, made[-1].gate, count=count)


@dataclass
class CountingPairs(Counting):
    threshold: float | None = None  # percent, if the counts are to give the verdicts

    def is_done(self, made: Sequence[Visit]) -> bool:
        return bool(made[-1].count) or not is_compared(made[-1].verdict)

    def rounds(self, job: Job) -> Iterator[Round]:
        due = [group for group in job.groups if not self.is_done(job.visits[group[HEAD].id])]
        yield Round("counting", due, partial(self._visit_pair, job))

    def _visit_pair(self, job: Job, group: CaseGroup) -> Iterator[Visit]:
        latest = job.visits[group[HEAD].id][-1]
        assert latest.verdict
        sides = list(map(Side, job.sides.counters(), group, gates_of(job, group)))
        base, head = counting.count_sides(sides, not job.sides.workers[HEAD].has_counters)
        verdict = replace(latest.verdict, base_instructions=base.instructions)
        if self.threshold:
            verdict = _by_counts(verdict, base, head, self.threshold)
        yield replace(latest, blocks=None, verdict=verdict, count=head)


def _by_counts(verdict: Verdict, base: InstructionCount, head: InstructionCount, threshold: float) -> Verdict:
    if not (base.instructions and head.instructions):
        name, side = ("head", head) if base.instructions else ("base", base)
        return replace(verdict, verdict="skipped", explanation=f"{name} has no count: {side.why_none}")
    return by_counts(verdict, head.instructions / base.instructions, threshold)
