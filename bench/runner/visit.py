"""One visit to one case: gate, time, and gate again."""

from bench.records import Case, CaseFailure, Evidence, Settings, Visit
from bench.runner.machine import cores_for
from bench.runner.worker import Worker


def visit(worker: Worker, settings: Settings, case: Case, round_: int, first: Visit | None) -> Visit:
    """`first` is the case's first visit, if it has had one. With no `visit_ms`, it is only checked."""
    holder = None
    try:
        with worker.hold(case, cores_for(case.threads, round_)) as holder:
            if not holder.open(settings.allow_unchecked, first.output if first else None):
                return Visit(case.id, round_, "ok", evidence=holder.evidence)
            calls = holder.ask("calibrate")
            samples = []
            if settings.visit_ms:
                samples = holder.ask("sample", calls=calls, budget_ns=settings.visit_ms * 1e6)
            verdict = holder.confirm(renew=first is None)
    except CaseFailure as failure:
        return Visit(
            case.id, round_, failure.status, failure.reason, holder.evidence if holder else Evidence()
        )
    return Visit(
        case.id,
        round_,
        "unchecked" if verdict["unchecked"] else "ok",
        verdict["unchecked"],
        holder.evidence,
        verdict["output"],
        calls if samples else 0,
        tuple(samples),
        dispatches=verdict["dispatches"],
    )


def probe(worker: Worker, case: Case, repeats: int = 0, second_order: bool = False) -> CaseFailure | None:
    """The gate's first check alone, and then `repeats` more checked calls."""
    try:
        with worker.hold(case, cores_for(case.threads)) as holder:
            if holder.open(second_order=second_order):
                holder.ask("repeat", calls=repeats)
    except CaseFailure as failure:
        return failure
    return None
