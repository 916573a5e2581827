"""The phase that counts instructions after the timing: of one build's cases, or of both sides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from bench.plans.gating import is_compared, sides_of
from bench.plans.rounds import is_timed
from bench.records import InstructionCount, Verdict, Visit
from bench.runner.processes.worker import Worker
from bench.runner.scheduler import CaseGroup, Job, Phase, Round
from bench.runner.visits import counting
from bench.stats.status_verdicts import by_counts


@dataclass
class Counting(Phase):
    threshold: float | None = None  # percent, if the counts are to give a comparison's verdicts

    def prepare(self, sides: Any) -> None:
        for worker in sides.workers:
            counting.require_source(worker)

    def is_done(self, made: Sequence[Visit]) -> bool:
        latest = made[-1]
        return bool(latest.count) or not (is_compared(latest.verdict) if latest.verdict else is_timed(made))

    def rounds(self, job: Job) -> Iterator[Round]:
        """A count does not depend on what else runs. A pair has two processes already."""
        is_paired = len(job.sides.workers) > 1
        groups = job.groups if is_paired else [(case,) for row in job.groups for case in row]
        if due := [group for group in groups if not self.is_done(job.visits[group[-1].id])]:
            visit = partial(self._visit, job, job.sides.counters())
            yield Round("counting", due, visit, overlaps=lambda group: not is_paired)

    def _visit(self, job: Job, counters: Sequence[Worker], group: CaseGroup) -> Iterator[Visit]:
        latest = job.visits[group[-1].id][-1]
        *base, head = counting.count_sides(sides_of(job, group, counters), not counters[-1].has_counters)
        if not latest.verdict:
            yield Visit(latest.case_id, latest.round + 1, latest.gate, count=head)
            return
        verdict = replace(latest.verdict, base_instructions=base[0].instructions)
        if self.threshold:
            verdict = _by_counts(verdict, base[0], head, self.threshold)
        yield replace(latest, blocks=None, verdict=verdict, count=head)


def _by_counts(verdict: Verdict, base: InstructionCount, head: InstructionCount, threshold: float) -> Verdict:
    if not (base.instructions and head.instructions):
        name, side = ("head", head) if base.instructions else ("base", base)
        return replace(verdict, verdict="skipped", explanation=f"{name} has no count: {side.why_none}")
    return by_counts(verdict, head.instructions / base.instructions, threshold)
