"""Ranks and speed-ups from the visits in which a row's cases took turns."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bench.records import Blocks, Ranking
from bench.stats import paired

TIE = math.log(1.03)  # a smaller lead does not last from one machine, or one day, to the next
MISS = 0.05  # the share of intervals that may miss the truth


class Rival(NamedTuple):
    visits: Sequence[Blocks]  # those at the same index of two rivals were taken in turns
    time_ns: float


def rank_row(rivals: Mapping[str, Rival], baseline: str) -> dict[str, Ranking]:
    rankings = {}
    for name, rival in rivals.items():
        leads = (lead_of(other, rival) for other in rivals.values() if other is not rival)
        ahead = sum(low > 1 and math.log(lead) >= TIE for low, lead, _ in leads)
        low, speedup, high = (1.0, 1.0, 1.0) if name == baseline else lead_of(rival, rivals[baseline])
        rankings[name] = Ranking(1 + ahead, speedup, low, high, baseline)
    return rankings


def lead_of(first: Rival, second: Rival) -> tuple[float, float, float]:
    """How many times faster the first is, between the ends of its interval.

    A busy neighbour slows each kernel by a different amount. So the interval also holds the ratio of the
    reported times, which are those of the undisturbed machine, unless slow calls make the means count.
    """
    replicas = list(map(paired.replica_of, first.visits, second.visits))
    low, lead, high = paired.estimate(replicas).interval(MISS)
    undisturbed = lead if first.visits[0].mean_ns else second.time_ns / first.time_ns
    return min(low, undisturbed), lead, max(high, undisturbed)
