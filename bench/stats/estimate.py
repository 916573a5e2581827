"""From a case's visits to its result."""

from collections.abc import Sequence
from statistics import median

from bench.records import Case, Result, Visit


def summarise(case: Case, visits: Sequence[Visit]) -> Result:
    """The fastest block of any round is the time: noise only ever adds.

    The last visit decides the status, so a case that fails in a later round loses its time.
    """
    first, last = visits[0], visits[-1]
    if not last.samples_ns:
        reason = last.reason if last is first else f"in round {last.round + 1}: {last.reason}"
        return Result(case, last.status, reason, last.evidence)
    samples = [sample for visit in visits for sample in visit.samples_ns]
    fastest = min(samples)
    return Result(
        case,
        first.status,
        first.reason,
        first.evidence,
        time_ns=fastest,
        spread=median(samples) / fastest - 1,
        calls=tuple(visit.calls for visit in visits),
        samples_ns=tuple(visit.samples_ns for visit in visits),
    )
