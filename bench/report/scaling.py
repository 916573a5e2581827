"""Cases that differ only in their number of threads, as speed-ups over the fewest."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import geometric_mean

from bench.report.entries import Entry


@dataclass(frozen=True)
class Scaling:
    """One op's cases that have checked times at the same thread counts."""

    op: str
    threads: tuple[int, ...]
    cases: list[tuple[Entry, list[float]]]  # the case at the fewest threads, and its speed-ups; worst first
    means: dict[str, list[float]]  # geometric, by backend


def scalings_of(entries: Iterable[Entry]) -> list[Scaling]:
    alike: dict[object, dict[int, Entry]] = defaultdict(dict)
    for e in entries:
        if e.checked_ns and e.threads:
            key = e.suite, e.name, e.call, e.params, e.backend, e.dtype, e.mode, e.pass_, e.cold
            alike[key][e.threads] = e
    sets: dict[tuple[str, tuple[int, ...]], list[tuple[Entry, list[float]]]] = defaultdict(list)
    for by_threads in alike.values():
        if len(threads := tuple(sorted(by_threads))) > 1:
            first = by_threads[threads[0]]
            times = [time for count in threads if (time := by_threads[count].checked_ns)]
            sets[first.call or first.op, threads].append((first, [times[0] / time for time in times]))
    return [
        Scaling(op, threads, sorted(cases, key=lambda case: case[1][-1]), _means(cases))
        for (op, threads), cases in sets.items()
    ]


def _means(cases: Iterable[tuple[Entry, list[float]]]) -> dict[str, list[float]]:
    by_backend = defaultdict(list)
    for entry, speedups in cases:
        by_backend[entry.backend].append(speedups)
    return {name: list(map(geometric_mean, zip(*rows, strict=True))) for name, rows in by_backend.items()}
