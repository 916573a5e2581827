"""The check of one case: the gate, and the variations that the case asks for."""

from dataclasses import replace

from bench.records import Case, GateResult, Result
from bench.runner.gate_visit import gate_case
from bench.runner.holders import Holder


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
        return search(case, gate, ask)
