"""Decides ranks and speed-ups, from the visits in which a row's cases took turns."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from bench.grouping import group_by
from bench.records import Blocks, Case, Ranking, Result
from bench.stats import paired

TIE = math.log(1.03)  # a smaller lead does not last from one machine, or one day, to the next
MISS = 0.05  # the share of intervals that may miss the truth
FINALISTS = 6  # the most cases that a screening leaves
SPARED_ONE_IN = 4  # cases, after one visit: the gate's times are rough, as it checks several at once


class Rival(NamedTuple):
    visits: Sequence[Blocks]  # those at the same index of two rivals were taken in turns
    time_ns: float

    @staticmethod
    def of(visits: Sequence[Blocks]) -> "Rival":
        return Rival(visits, min(min(each.samples_ns) for each in visits))


def baseline_of(row: Sequence[Case]) -> Case:
    """The first rival's case that is dense and eager, or else the first case."""
    first = [case for case in row if case.rival == row[0].rival]
    return next((case for case in first if (case.backend, case.mode) == (Case.backend, Case.mode)), row[0])


def rankings_of(row: Sequence[Case], visits: Mapping[str, Sequence[Blocks]]) -> dict[str, Ranking]:
    """A finalist's speed-up comes from the rounds alone, so that it holds none of the luck that chose it.

    Its rank comes from the screening too, unless slow calls count, which that did not time.
    """
    rounds = {name: [each for each in own if not each.screening] for name, own in visits.items()}
    screening = {name: [each for each in own if each.screening] for name, own in visits.items()}
    finalists = [case for case in row if rounds[case.id]]

    def ranked(cases: Sequence[Case], counted: Callable[[str], Sequence[Blocks]]) -> dict[str, Ranking]:
        return rank_row({case.id: Rival.of(counted(case.id)) for case in cases}, baseline_of(cases).id)

    if not (finalists and any(screening.values())):  # a run may have stopped in its screening
        return ranked(row, visits.__getitem__)
    final = ranked(finalists, rounds.__getitem__)
    if not rounds[finalists[0].id][0].mean_ns:
        for name, own in ranked(finalists, lambda name: rounds[name] + screening[name]).items():
            final[name] = replace(final[name], rank=own.rank)
    races = group_by((case for case in row if screening[case.id]), race_of).values()
    return _with_dropped(final, ({case.id: screening[case.id] for case in race} for race in races))


def rank_row(rivals: Mapping[str, Rival], baseline: str) -> dict[str, Ranking]:
    rankings = {}
    for name, rival in rivals.items():
        leads = (lead_of(other, rival) for other in rivals.values() if other is not rival)
        ahead = sum(is_clear(lead, low) for low, lead, _ in leads)
        low, speedup, high = (1.0, 1.0, 1.0) if name == baseline else lead_of(rival, rivals[baseline])
        rankings[name] = Ranking(1 + ahead, speedup, low, high, baseline)
    return in_order(rankings, {name: rival.time_ns for name, rival in rivals.items()})


def race_of(case: Case) -> object:
    """Each tuned call is screened by itself, so that it has a best however the other rivals fare."""
    return bool(case.config) and (case.rival_name, case.backend, case.mode, case.dtype)


def contenders(visits: Mapping[str, Sequence[Blocks]], rough_ns: Mapping[str, float]) -> set[str]:
    """Of cases that have had as many visits, the faster half, without those that the leader clearly beats.

    One visit may meet a bad memory layout. So it drops only cases that are clearly beaten, and spares those
    which were the quickest in the gate, by `rough_ns`.
    """
    order = by_screening(visits)
    unbeaten = [name for name in order if not _beats(visits[order[0]], visits[name])]
    if len(visits[order[0]]) == 1:
        return {
            *unbeaten,
            *sorted(order, key=rough_ns.__getitem__)[: max(FINALISTS, len(order) // SPARED_ONE_IN)],
        }
    return set(unbeaten[: max(FINALISTS, math.ceil(len(order) / 2))])


def by_screening(visits: Mapping[str, Sequence[Blocks]]) -> list[str]:
    """Those that lasted longest first, and among them the fastest.

    Cases of a split row did not all take turns together, so the turns and the fastest blocks count alike.
    """
    order = []
    for _, names in sorted(group_by(visits, lambda name: len(visits[name])).items(), reverse=True):
        rivals = {name: Rival.of(visits[name]) for name in names}
        quickest = min(rivals.values(), key=lambda each: each.time_ns)
        order += sorted(names, key=lambda name: rivals[name].time_ns / lead_of(rivals[name], quickest)[1])
    return order


def _with_dropped(
    final: Mapping[str, Ranking], races: Iterable[Mapping[str, Sequence[Blocks]]]
) -> dict[str, Ranking]:
    """Adds to the ranks of a row's finalists the winner of each race, and the cases that it dropped.

    A race has the screening visits of its cases. They choose the winner, unless another finalist outranks it.
    """
    rankings = dict(final)
    for visits in (each for each in races if each.keys() & final.keys()):
        order = by_screening(visits)
        winner = min((name for name in order if name in final), key=lambda name: final[name].rank)
        best = final[winner]
        for at, name in enumerate(order):
            if name in final:
                rankings[name] = replace(final[name], stage="winner" if name == winner else "finalist")
                continue
            low, lead, high = lead_of(*_in_common(visits[name], visits[winner]))
            ahead = bisect_left(order, True, hi=at, key=lambda other: not _beats(visits[other], visits[name]))
            figures = lead * best.speedup, low * best.speedup_low, high * best.speedup_high
            rank = best.rank + max(ahead, is_clear(1 / lead, 1 / high))
            rankings[name] = Ranking(rank, *figures, best.baseline_id, "dropped")
    if len(rankings) > len(final):
        lows, rank = sorted(-each.speedup_low for each in rankings.values()), 1
        for name, own in sorted(rankings.items(), key=lambda item: -item[1].speedup):
            if own.stage == "dropped" or own.rank > 1:  # it ranks no higher than those that look faster
                rank = max(rank, own.rank, 1 + bisect_left(lows, -own.speedup_high * math.exp(TIE)))
                rankings[name] = replace(own, rank=rank)
    return rankings


def _in_common(*visits: Sequence[Blocks]) -> list[Rival]:
    return [Rival.of(own[: min(map(len, visits))]) for own in visits]


def _beats(first: Sequence[Blocks], second: Sequence[Blocks]) -> bool:
    low, lead, _ = lead_of(*_in_common(first, second))
    return is_clear(lead, low)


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
    screened = {r.ranking.baseline_id for r in results if r.ranking and r.stage}
    ranked = ((r.case.id, r.ranking, r.time_ns) for r in results if r.ranking and r.time_ns)
    for row in group_by(ranked, lambda each: each[1].baseline_id).values():
        if len(row) > 2 and row[0][1].baseline_id not in screened:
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
