"""How far two times from separate runs may differ by chance. Nothing cancels the machine's drift there.

Each result stores a margin. Two results differ by chance by up to the sum of theirs, and of what the
machine's speed differed between their runs. report/site/assets/side-by-side.js makes the same sum.
"""

import math
from collections.abc import Sequence
from statistics import geometric_mean, median_high
from typing import NamedTuple

from bench.grouping import group_by
from bench.records import Blocks, Manifest
from bench.stats.machine_speed import quietest, slowdown

MIN_MARGIN = 0.02  # memory layout alone moves a time by this much from one run to the next
UNKNOWN_MARGIN = 0.7  # what a busy neighbour on the same physical core can add, for seconds at a time
CANARY_NOISE = 1.03  # by so much, canaries differ on a quiet machine
SLOWDOWN_PER_CANARY = 2  # a neighbour costs some kernels this many times what it costs the canaries


class RunSpeed(NamedTuple):
    setting: str  # the machine, the canaries' software and the timing method: all must match
    canaries_ns: float  # the geometric mean of their fastest times


def margin_of(rounds: Sequence[Blocks], quiet_ns: Sequence[float]) -> float:
    """As a fraction. `quiet_ns` has the canaries' fastest times in the whole run.

    The fastest visit may have been lucky, so the margin reaches the typical one, and the best of each
    interpreter. If the canaries were slow beside all of them, the undisturbed time may be lower still.
    """
    times = [min(each.samples_ns) * (1 + each.slow_share) for each in rounds]
    by_interpreter = group_by(range(len(rounds)), lambda at: rounds[at].interpreter).values()
    reach = max(median_high(times), *(min(times[at] for at in own) for own in by_interpreter)) / min(times)
    disturbed = _cost_to_a_kernel(slowdown(quietest(each.canaries_ns for each in rounds), quiet_ns))
    return (1 + MIN_MARGIN) * reach * disturbed - 1 if len(rounds) > 1 else UNKNOWN_MARGIN


def speed_of(run: Manifest) -> RunSpeed | None:
    if not (fastest_ns := run.details.get("canaries", {}).get("fastest_ns")):
        return None
    setting = f"{run.machine.key} {run.details['canaries']['runtime']} {run.timing_method}"
    return RunSpeed(setting, geometric_mean(fastest_ns))


def half_width(margins: Sequence[float | None], base: RunSpeed | None, head: RunSpeed | None) -> float:
    """Of the logarithm of the ratio of two results that have these margins."""
    if not (base and head and base.setting == head.setting) or None in margins:
        return math.log1p(max(UNKNOWN_MARGIN, *(margin or 0 for margin in margins)))
    drift = max(base.canaries_ns, head.canaries_ns) / min(base.canaries_ns, head.canaries_ns)
    return sum(math.log1p(margin or 0) for margin in margins) + math.log(_cost_to_a_kernel(drift))


def _cost_to_a_kernel(of_canaries: float) -> float:
    return max(1.0, of_canaries / CANARY_NOISE) ** SLOWDOWN_PER_CANARY
