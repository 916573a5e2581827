"""Decides ranks and speed-ups, from the visits in which a row's cases took turns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from bench.grouping import group_by
from bench.records import Blocks, Case, Ranking, Result
from bench.stats import paired

TIE = math.log(1.03)  # a smaller lead does not last from one machine, or one day, to the next
MISS = 0.05  # the share of intervals that may miss the truth


class Rival(NamedTuple):
    visits: Sequence[Blocks]  # those at the same index of two rivals were taken in turns
    time_ns: float


def baseline_of(row: Sequence[Case]) -> Case:
    """The first rival's case that is dense and eager, or else the first case."""
    first = [case for case in row if case.rival == row[0].rival]
    return next((case for case in first if (case.backend, case.mode) == (Case.backend, Case.mode)), row[0])


def rank_row(rivals: Mapping[str, Rival], baseline: str) -> dict[str, Ranking]:
    rankings = {}
    for name, rival in rivals.items():
        leads = (lead_of(other, rival) for other in rivals.values() if other is not rival)
        ahead = sum(is_clear(lead, low) for low, lead, _ in leads)
        low, speedup, high = (1.0, 1.0, 1.0) if name == baseline else lead_of(rival, rivals[baseline])
        rankings[name] = Ranking(1 + ahead, speedup, low, high, baseline)
    return in_order(rankings, {name: rival.time_ns for name, rival in rivals.items()})


def is_clear(lead: float, low: float) -> bool:
    """Whether a lead, whose interval begins at `low`, is both sure and large enough to count."""
    return low > 1 and math.log(lead) >= TIE


def in_order(rankings: Mapping[str, Ranking], times_ns: Mapping[str, float]) -> dict[str, Ranking]:
    """Lets no case rank above one that looks faster, by its speed-up or by its time.

    No rival is clearly faster than a very noisy case, which would otherwise share the first place however
    slow it is. Where the two figures contradict each other, the first place is still never left empty.
    """
    base_ns = times_ns.get(next(iter(rankings.values())).baseline_id or "")
    figures = {}
    for name, own in rankings.items():
        # The times' ratio lies outside the interval only if slow calls count, and then it misleads.
        by_time = min(max(base_ns / times_ns[name], own.speedup_low), own.speedup_high) if base_ns else 0
        figures[name] = own.speedup, by_time
    not_behind = {
        name: [name, *(other for other, its in figures.items() if its[0] > own[0] or its[1] > own[1])]
        for name, own in figures.items()
    }
    ranks = {name: own.rank for name, own in rankings.items()}
    while True:
        lowered = {name: max(ranks[other] for other in others) for name, others in not_behind.items()}
        if lowered == ranks or min(lowered.values()) > min(ranks.values()):
            return {
                n: own if own.rank == ranks[n] else replace(own, rank=ranks[n]) for n, own in rankings.items()
            }
        ranks = lowered


def with_ranks_in_order(results: Sequence[Result]) -> tuple[Result, ...]:
    """Applies `in_order` to stored results, as earlier releases did not."""
    rankings: dict[str, Ranking] = {}
    ranked = ((r.case.id, r.ranking, r.time_ns) for r in results if r.ranking and r.time_ns)
    for row in group_by(ranked, lambda each: each[1].baseline_id).values():
        if len(row) > 2:
            rankings |= in_order({name: own for name, own, _ in row}, {name: time for name, _, time in row})
    return tuple(
        r if (own := rankings.get(r.case.id, r.ranking)) is r.ranking else replace(r, ranking=own)
        for r in results
    )


def lead_of(first: Rival, second: Rival) -> tuple[float, float, float]:
    """How many times faster the first is, between the ends of its interval.

    A busy neighbour slows each kernel by a different amount. So the interval also holds the ratio of the
    reported times, which are those of the undisturbed machine, unless slow calls make the means count.
    """
    replicas = list(map(paired.replica_of, first.visits, second.visits))
    low, lead, high = paired.estimate(replicas).interval(MISS)
    undisturbed = lead if first.visits[0].mean_ns else second.time_ns / first.time_ns
    return min(low, undisturbed), lead, max(high, undisturbed)
