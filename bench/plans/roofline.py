"""Sets each timed case against the least time that the machine's peaks allow for its cost."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bench import wording
from bench.catalog.dtypes import BYTES, FLOATING
from bench.catalog.ops import OPS
from bench.grouping import group_by
from bench.records import Peaks, Result
from bench.runner.hardware.peaks import peaks_for
from bench.runner.scheduler import Job, Phase, Round
from bench.stats.machine_speed import DISTURBED, quietest, slowdown
from bench.stats.paired import DISPATCH_NS
from bench.stats.summary import summarise

PEAK_ERROR = 1.1  # how far the peaks may be off: a time beats its limit only beyond this
MAX_NOISE = 2.0  # a neighbour cannot have lowered the peaks by more, so measuring again would not help
NOTABLE_SHARE = 0.15  # of a time; a smaller part does not explain it
COLD_WORKING_SET = 2  # of the last cache's size: what a cold case rotates through
_NARROW_KERNELS = re.compile(r"quantized|onednn::q|_int_mm|_scaled_mm|dyn_quant|fbgemm")


@dataclass
class MeasuringPeaks(Phase):
    """The last phase of a run. It ends the interpreters first, and visits no case."""

    earlier_threads: Collection[int] = ()  # of the timed cases of a resumed run, which need peaks too

    def rounds(self, job: Job) -> Iterator[Round]:
        job.sides.close()
        results = (summarise(case, job.visits[case.id]) for row in job.groups for case in row)
        by_threads = group_by(filter(can_have_limit, results), lambda result: result.case.threads)
        job.peaks = tuple(
            peaks_for(threads, partial(seem_too_low, results=by_threads.get(threads, ())))
            for threads in sorted({*by_threads, *self.earlier_threads})
        )
        return iter(())


def with_limit(result: Result, dispatches: int, peaks: Peaks) -> Result:
    if not (found := _limit(result, peaks)):
        return result
    assert result.timing
    (limit_ns, resource), evidence = found, result.evidence
    share = limit_ns / result.timing.time_ns
    beats = share > PEAK_ERROR * max(1, _slowdown_while_measured(peaks, [result]))
    if beats:
        cost = "arithmetic" if resource == "arithmetic" else "memory traffic"
        note = (
            f"it beats this machine's limit: its {cost} takes at least {wording.duration(limit_ns)}. "
            "Its cost is overstated, or the kernel does less than that"
        )
        evidence = replace(evidence, notes=(*evidence.notes, note))
    bound_by = (
        resource if beats or not _is_overhead(dispatches, limit_ns, result.timing.time_ns) else "overhead"
    )
    evidence = replace(evidence, limit_ns=limit_ns, limit_share=share, bound_by=bound_by, beats_limit=beats)
    return replace(result, evidence=evidence)


def can_have_limit(result: Result) -> bool:
    return bool(result.time_ns and (result.flops or result.bytes) and not result.evidence.device)


def seem_too_low(peaks: Peaks, results: Sequence[Result]) -> bool:
    """Whether the machine may have been busier when the peaks were measured than for these results."""
    shares = (found[0] / r.time_ns for r in results if r.time_ns and (found := _limit(r, peaks)))
    return (
        any(1 < share < MAX_NOISE for share in shares) or _slowdown_while_measured(peaks, results) > DISTURBED
    )


def memory_ns(moved: float, peaks: Peaks) -> float:
    """As if each cache, nearest first, kept as much of the data from call to call as it can hold."""
    time_ns = 0.0
    for level in peaks.memory:
        held = min(moved, level.size or math.inf)
        time_ns, moved = time_ns + held / level.gb_per_s, moved - held
    return time_ns


def _is_overhead(dispatches: int, limit_ns: float, time_ns: float) -> bool:
    """A call that takes far longer than its dispatch is a slow kernel, unless it has next to no work."""
    dispatch_ns = max(1, dispatches) * DISPATCH_NS
    return limit_ns < dispatch_ns * (1 if dispatch_ns > NOTABLE_SHARE * time_ns else NOTABLE_SHARE)


def _limit(result: Result, peaks: Peaks) -> tuple[float, str] | None:
    """The least time, and the resource that takes it."""
    if not (peaks.memory and can_have_limit(result)):
        return None
    arithmetic_ns = 0.0
    if result.flops:
        if not (gflops := _peak_gflops(result, peaks)):
            return None
        arithmetic_ns = result.flops / gflops
    moved, rotated = result.bytes or 0, COLD_WORKING_SET * (peaks.memory[-2].size or 1)
    # What a cold call allocates can stay in the cache, and so can its inputs if a note says so.
    is_cold = result.case.cold and not result.evidence.notes
    cold = max(moved - (result.evidence.peak_bytes or 0), 0) if is_cold else 0
    moving_ns = max(memory_ns(moved, peaks), cold * memory_ns(rotated, peaks) / rotated)
    return max((arithmetic_ns, "arithmetic"), (moving_ns, "memory"))


def _peak_gflops(result: Result, peaks: Peaks) -> float | None:
    """Of the fastest dtype among the operands. None for a kernel that may compute in 8 bits."""
    case = result.case
    dtypes = {each.spec.dtype or case.dtype for each in OPS[case.op].workload(case.params).operands.values()}
    has_narrow_operands = any(BYTES[dtype] == 1 for dtype in dtypes - {"bool"})
    if (case.code.call and has_narrow_operands) or any(map(_NARROW_KERNELS.search, result.evidence.kernels)):
        return None
    floating = dtypes & FLOATING.keys() or {case.dtype}
    return max(map(peaks.gflops.__getitem__, floating)) if floating <= peaks.gflops.keys() else None


def _slowdown_while_measured(peaks: Peaks, results: Sequence[Result]) -> float:
    quiet_ns = quietest(result.timing.canaries_ns for result in results if result.timing)
    return slowdown(peaks.canaries_ns, quiet_ns) if quiet_ns and peaks.canaries_ns else 1
