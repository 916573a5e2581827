"""Speed-ups over the fewest threads, for cases that differ only in their number of threads."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import geometric_mean

from bench.grouping import group_by
from bench.records import Result

Speedups = tuple[Result, list[float]]  # a case at its fewest threads, and its speed-up at each count


@dataclass(frozen=True)
class ThreadScaling:
    """One op's cases that have checked times at the same thread counts."""

    op: str
    threads: tuple[int, ...]
    cases: list[Speedups]  # the worst first
    means: dict[str, list[float]]  # geometric, by contender


def scalings_of(results: Sequence[Result]) -> list[ThreadScaling]:
    if len({result.case.threads for result in results}) < 2:
        return []
    sets: dict[tuple[str, tuple[int, ...]], list[Speedups]] = defaultdict(list)
    for alike in group_by(results, _without_threads).values():
        timed = {r.case.threads: (r, r.checked_ns) for r in alike if r.case.threads and r.checked_ns}
        if len(threads := tuple(sorted(timed))) > 1:
            first, time = timed[threads[0]]
            op = first.case.code.call or first.case.op
            sets[op, threads].append((first, [time / timed[n][1] for n in threads]))
    return [
        ThreadScaling(op, threads, sorted(cases, key=lambda case: case[1][-1]), _means(cases))
        for (op, threads), cases in sets.items()
    ]


def _without_threads(result: Result) -> object:
    case = result.case
    return replace(case, threads=0).row, case.code.call, case.contender


def _means(cases: Iterable[Speedups]) -> dict[str, list[float]]:
    return {
        name: list(map(geometric_mean, zip(*(speedups for _, speedups in own), strict=True)))
        for name, own in group_by(cases, lambda case: case[0].case.contender).items()
    }
