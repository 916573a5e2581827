"""The parts of a verdict that need no timing: the base's evidence, a change of status, and counts."""

import math
from dataclasses import replace

from bench.metrics import base_fields
from bench.records import FAILURES, GateResult, Outcome, Result, Verdict
from bench.stats.stopping_rules import outcome_of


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


def by_counts(verdict: Verdict, ratio: float, threshold: float) -> Verdict:
    """`ratio` is of the instructions, and `threshold` is in percent."""
    outcome = outcome_of(math.log(ratio), 0, math.log1p(threshold / 100))
    cause = "more instructions" if outcome == "slower" else None
    return replace(verdict, verdict=outcome, explanation=None, cause=cause)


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
