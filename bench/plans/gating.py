"""The first phase of every plan: each case is checked in a process of its own, with its variations."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle

from bench.catalog.backends import backend_named
from bench.catalog.memory_cost import memory_needed
from bench.catalog.ops import OPS
from bench.plans.agreement import Agreements
from bench.records import Case, GateResult, Result, Status, Verdict, Visit
from bench.runner.builds.sides import BASE, HEAD
from bench.runner.processes.holders import Holder
from bench.runner.scheduler import SMALL_BYTES, CaseGroup, Job, Phase, Round, compiles
from bench.runner.visits.gate_visit import gate_case
from bench.runner.visits.visit import Side
from bench.stats.status_verdicts import base_verdict, by_status

WIDE_ROW = 16  # cases: more are checked side by side, and only their leaders get all the rounds
TOO_SOON = "not enough time to decide: the case was not timed; raise --budget, or leave it out"
# How a worker says that a function or an operator is not there.
_LACKS = re.compile(
    r"^\S+ has no '|(module '\S+'|'_OpNamespace' '\S+' object) has no attribute|cannot import name"
)


@dataclass
class Gating(Phase):
    allow_unchecked: bool = False
    to_time: bool = True
    _agreements: Agreements = field(default_factory=Agreements, kw_only=True)

    def rounds(self, job: Job) -> Iterator[Round]:
        began = job.now()
        self._in_wide_rows = {case.id for group in job.groups if len(group) > WIDE_ROW for case in group}
        parts = (part for g in job.groups for part in (zip(g) if len(g) > WIDE_ROW else [g]))
        due = [group for group in parts if any(case.id not in job.visits for case in group)]
        yield Round("checking", due, partial(self.visit, job), overlaps=partial(self.overlaps, job))
        job.gate_s = job.now() - began

    def visit(self, job: Job, group: CaseGroup) -> Iterator[Visit]:
        for case in group:
            if case.id not in job.visits:
                yield Visit(case.id, 0, self.gate(job.sides.workers[0], case))

    def gate(self, worker: Holder, case: Case) -> GateResult:
        """In a wide row, the search for slow calls is left until the leaders are known."""
        to_time = self.to_time and case.id not in self._in_wide_rows
        options = {"allow_unchecked": self.allow_unchecked, "to_time": to_time}
        if case.code.panel:
            return self._agreements.gate(worker, case, gate_with_variations, **options)
        return gate_with_variations(worker, case, **options)

    def overlaps(self, job: Job, group: CaseGroup) -> bool:
        return is_small(job, group)


@dataclass
class PairGating(Gating):
    """Base goes first, and leaves in the cache the inputs and references that head then gets."""

    listed: Collection[str] | None = (
        None  # if the base is a commit: the ids of the cases that its suites have
    )

    def visit(self, job: Job, group: CaseGroup) -> Iterator[Visit]:
        (base_case, head_case), workers = group, job.sides.workers
        base = job.base_gates[head_case.id] = self.gate(workers[BASE], base_case)
        if self._is_new(head_case, base):
            yield new_case_visit(group, base, self.gate(workers[HEAD], judged_by_itself(head_case)))
            return
        if (
            head_case.code.judged_by
            and base.status != "ok"
            and not _cache_references(workers[BASE], base_case.judged_as_in(base.evidence))
        ):
            head_case = judged_by_itself(head_case)
        if head_case.code.judged_by and base.evidence.reference_kwargs:
            head = self.gate(workers[HEAD], head_case.judged_as_in(base.evidence))
            head = replace(
                head, evidence=replace(head.evidence, reference_kwargs=base.evidence.reference_kwargs)
            )
        else:
            head = self.gate(workers[HEAD], head_case)
        if base.call_ns and head.call_ns:
            verdict = replace(base_verdict("inconclusive", base_case.id, base), explanation=TOO_SOON)
            yield Visit(head_case.id, 0, head, verdict=verdict)
        else:
            yield _untimed_pair(group, (base, head))

    def _is_new(self, case: Case, base: GateResult) -> bool:
        """A case that the base can run is compared, even if only the head's suite lists it."""
        if self.listed is None or base.call_ns or base.status == "ok":
            return False
        return case.id not in self.listed or bool(base.status == "error" and _LACKS.search(base.reason or ""))


def judged_by_itself(case: Case) -> Case:
    return replace(case, code=replace(case.code, judged_by=None))


def new_case_visit(group: CaseGroup, base: GateResult, head: GateResult) -> Visit:
    why = f"the base lacks it: {base.reason or base.status}"
    why += f"; {head.status} in head: {head.reason}" * (head.status != "ok")
    verdict = replace(base_verdict("new", group[BASE].id, base), explanation=why)
    return Visit(group[HEAD].id, 0, head, verdict=verdict)


def failed_pair(job: Job, group: CaseGroup, failures: Mapping[int, GateResult], where: str) -> Visit:
    """Ends a case of which these sides have failed since the gate."""
    gates = gates_of(job, group)
    for side, failure in failures.items():
        gates[side] = replace(gates[side], status=failure.status, reason=f"in {where}: {failure.reason}")
    return _untimed_pair(group, gates)


def _untimed_pair(group: CaseGroup, gates: Sequence[GateResult]) -> Visit:
    """Ends a case that has no pair of times, and drops any times that it had."""
    outcome, why = by_status(gates[BASE], gates[HEAD], rivals=group[BASE].id != group[HEAD].id)
    verdict = replace(base_verdict(outcome, group[BASE].id, gates[BASE]), explanation=why)
    return Visit(group[HEAD].id, 0, gates[HEAD], verdict=verdict)


def gates_of(job: Job, group: Sequence[Case]) -> list[GateResult]:
    """Of a comparison's two sides, or of the cases of a row."""
    if group and (base := job.base_gates.get(group[-1].id)):
        return [base, job.visits[group[HEAD].id][0].gate]
    return [job.visits[case.id][0].gate for case in group]


def sides_of(job: Job, group: Sequence[Case], workers: Sequence[Holder] = ()) -> list[Side]:
    """For a visit after the gate. The cases of a row share one worker."""
    gates = gates_of(job, group)
    cases = (case.judged_as_in(gate.evidence) for case, gate in zip(group, gates, strict=True))
    return list(map(Side, cycle(workers or job.sides.workers), cases, gates))


def remade_reference(job: Job, group: CaseGroup, status: Status) -> bool:
    """Whether a side's failure may be that the cache has dropped base's reference. Only base can make it."""
    if is_dropped := status == "unchecked" and bool(group[HEAD].code.judged_by):
        gate_case(*sides_of(job, group)[BASE][:2])
    return is_dropped


def is_compared(verdict: Verdict | None) -> bool:
    """Whether neither side has failed."""
    return verdict is not None and verdict.verdict not in ("broken", "fixed", "new", "skipped")


def is_small(job: Job, group: CaseGroup) -> bool:
    """Whether untimed work on it is known to need only a fork, one core and little memory."""
    return (
        all(worker.forks for worker in job.sides.workers)
        and not compiles(group)
        and all(
            case.threads == 1
            and backend_named(case.backend).device == "cpu"
            and case.op not in ("model", "problem")
            and memory_of(case) <= SMALL_BYTES
            for case in group
        )
    )


def memory_of(case: Case) -> int:
    return memory_needed(case, OPS[case.op].workload(case.params))


def _cache_references(worker: Holder, case: Case) -> bool:
    """For a base that failed before it had made them all: its reference stands in as the kernel."""
    code = replace(case.code, call=case.code.reference, setup=None, kwargs=case.code.kwargs_of_reference)
    return bool(code.call) and gate_case(worker, replace(case, code=code)).status == "ok"


def made_thorough(cases: list[Case], thorough: bool) -> list[Case]:
    return [replace(case, thorough=True) for case in cases] if thorough else cases


def check_case(worker: Holder, case: Case, thorough: bool = False) -> Result:
    gate = gate_with_variations(worker, *made_thorough([case], thorough))
    return Result(case, gate.status, gate.reason, gate.evidence)


def gate_with_variations(worker: Holder, case: Case, **options: bool) -> GateResult:
    """`options` are those of `gate_case`."""
    gate = GateResult("ok") if case.variation else gate_case(worker, case, **options)
    if not (case.thorough or case.variation):
        return gate
    from bench.plans.thorough.search import search  # which few commands need

    with worker.asking(case) as ask:
        return search(case, gate, ask, worker.answers)
