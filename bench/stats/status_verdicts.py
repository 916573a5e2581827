"""The parts of a verdict that come from the gate: the base's evidence, and a change of status."""

from bench.metrics import base_fields
from bench.records import FAILURES, GateResult, Outcome, Result, Verdict


def base_verdict(outcome: Outcome, base_id: str, base: GateResult | Result) -> Verdict:
    """A verdict with what the gate found on the base's side, and no ratio yet."""
    return Verdict(
        outcome,
        base_id=base_id,
        base_status=base.status,
        base_kernels=base.evidence.kernels,
        base_extensions=base.evidence.extensions,
        base_loaded=base.evidence.loaded,
        **base_fields(base.evidence),
    )


def by_status(
    base: GateResult | Result, head: GateResult | Result, rivals: bool = False
) -> tuple[Outcome, str]:
    """The outcome of a case that has no pair of times, and its explanation.

    A build that no longer supports a case breaks it. A rival that does not support it is skipped.
    """
    faults = [(name, side) for name, side in (("base", base), ("head", head)) if side.status != "ok"]
    if not faults:
        return "skipped", "there is no time to compare"
    if len(faults) == 2 and (base.status, base.reason) == (head.status, head.reason):
        faults = [("both", head)]
    why = "; ".join(
        f"{side.status} in {name}" + (f": {side.reason}" if side.reason else "") for name, side in faults
    )
    name, side = faults[0]
    if len(faults) == 2 or name == "both" or (rivals and side.status not in FAILURES):
        return "skipped", why
    return "broken" if name == "head" else "fixed", why
