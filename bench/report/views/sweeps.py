"""Sweeps: rows that differ in one number, and how each rival fares along it. Threads are one such number."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from statistics import geometric_mean
from typing import NamedTuple

from bench import wording
from bench.grouping import group_by
from bench.records import Case, Result
from bench.report.views.ranks import Row, Standing
from bench.report.views.results import matrix_words, unusual_axes, weaker_checks
from bench.stats.ranking import baseline_of

MIN_SIZES = 3  # two points show no trend, so they are a sweep only between named rivals

Line = dict[float, Standing]  # by rising size
Speedups = tuple[Result, list[float]]  # a case at its fewest threads, and its speed-up at each count


class Crossing(NamedTuple):
    size: float
    time_ns: float


@dataclass(frozen=True)
class Sweep:
    key: str
    rows: dict[float, Row]  # by size
    fixed: list[str]  # what tells it from the other sweeps of its benchmark

    @property
    def case(self) -> Case:
        return next(iter(self.rows.values())).case

    @property
    def results(self) -> list[Result]:
        return [each.result for row in self.rows.values() for each in row.standings]

    @property
    def left_out(self) -> int:
        return sum(not result.checked_ns and result.status != "unsupported" for result in self.results)

    @property
    def caveats(self) -> list[str]:
        return list(dict.fromkeys(text for result in self.results for text in weaker_checks(result)))

    @property
    def notes(self) -> list[str]:
        return list(
            dict.fromkeys(f"{r.case.contender}: {note}" for r in self.results for note in r.evidence.notes)
        )

    @cached_property
    def sizes(self) -> list[float]:
        return sorted(self.rows)

    @cached_property
    def lines(self) -> dict[str, Line]:
        """The cases that have a checked time, by contender."""
        timed = ((at, s) for at in self.sizes for s in self.rows[at].standings if s.result.checked_ns)
        return {name: dict(own) for name, own in group_by(timed, lambda pair: pair[1].case.contender).items()}

    @cached_property
    def baseline(self) -> str | None:
        """Where it has no time, another stands in for it in the row, and nothing is compared."""
        named = {
            s.baseline.case.contender for line in self.lines.values() for s in line.values() if s.baseline
        }
        cases = [result.case for result in self.results if result.case.contender in named]
        return baseline_of(cases).contender if cases else None

    @cached_property
    def speedups(self) -> dict[str, Line]:
        """Each line but the baseline's, at the sizes where it was compared with that."""
        compared = {
            name: {
                at: s for at, s in line.items() if s.baseline and s.baseline.case.contender == self.baseline
            }
            for name, line in self.lines.items()
        }
        return {name: line for name, line in compared.items() if line and name != self.baseline}

    def sentences(self) -> list[str]:
        """One for each rival of the baseline, such as "mine is faster from n = 1024, up to 2.10x"."""
        return [f"{name} {self.fares(line)}" for name, line in self.speedups.items()]

    def fares(self, line: Line) -> str:
        clauses = []
        for side, word, limit, pick in ((1, "faster", "up to", max), (-1, "slower", "down to", min)):
            if found := {size: each.ratio for size, each in line.items() if each.side == side}:
                clauses.append(
                    f"{word} {self._where([*found])}, {limit} {wording.factor(pick(found.values()))}"
                )
        text = f"is {', and '.join(clauses)}" if clauses else f"ties {self._where([*line])}"
        lacking = [size for size in self.sizes if size not in line]
        return f"{text}; it was not compared {self._where(lacking)}" if lacking else text

    def crossing_text(self, size: float) -> str:
        return f"{self.key} ≈ {float(f'{size:.2g}'):g}"

    def _where(self, some: Sequence[float]) -> str:
        key, sizes, start = self.key, self.sizes, self.sizes.index(some[0])
        if len(some) == len(sizes):
            return f"at every value of {key}"
        if some == sizes[start:]:
            return f"from {key} = {some[0]}"
        if len(some) > 2 and some == sizes[start : start + len(some)]:
            return f"for {key} = {some[0]} to {some[-1]}"
        return f"at {key} = {', '.join(map(str, some))}"


@dataclass(frozen=True)
class ThreadScaling:
    """One op's cases that have checked times at the same thread counts."""

    op: str
    threads: tuple[int, ...]
    cases: list[Speedups]  # the worst first
    means: dict[str, list[float]]  # geometric, by contender


def sweeps_of(rows: Iterable[Row]) -> list[Sweep]:
    """A benchmark is swept along the numeric key that has the most values: of several, the first written."""
    sweeps = []
    swept = (row for row in rows if row.case.matrix)
    for alike in group_by(swept, lambda row: _benchmark(row.case)).values():
        matrices = [row.case.matrix for row in alike]
        numeric = [key for key in matrices[0] if all(_is_number(each[key]) for each in matrices)]
        if key := max(numeric, key=lambda key: len({each[key] for each in matrices}), default=None):
            for own in _with_the_rest_fixed(alike, key):
                fixed = [*matrix_words(own[0].case, key), *unusual_axes(own[0].case)]
                sweeps.append(Sweep(key, {row.case.matrix[key]: row for row in own}, fixed))
    return [sweep for sweep in sweeps if _shows_a_trend(sweep)]


def scalings_of(results: Sequence[Result]) -> list[ThreadScaling]:
    """Speed-ups over the fewest threads, for cases that differ only in their number of threads."""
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


def crossings(line: Line) -> list[Crossing]:
    """Where a clear lead changes sides: amid any ties there, or else interpolated on logarithmic axes."""
    sizes, standings, found = list(line), list(line.values()), []
    for before, after in pairwise(index for index, each in enumerate(standings) if each.side):
        if standings[before].side == standings[after].side:
            continue
        start, end = (math.log(standings[index].ratio) for index in (before, after))
        low, high, part = before, after, start / (start - end)
        if after - before > 1:
            low, high, part = before + 1, after - 1, 0.5
        size = sizes[low] + (sizes[high] - sizes[low]) * part
        if sizes[0] > 0:
            size = sizes[low] * (sizes[high] / sizes[low]) ** part
        first, last = standings[low].baseline_ns, standings[high].baseline_ns
        found.append(Crossing(size, first * (last / first) ** part))
    return found


def _benchmark(case: Case) -> object:
    return case.suite, case.name, *unusual_axes(case), frozenset(case.matrix)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _with_the_rest_fixed(rows: Sequence[Row], key: str) -> Iterator[list[Row]]:
    """Two benchmarks may share a name and a matrix, so a size that is taken already starts another sweep."""
    seen: Counter[object] = Counter()

    def sweep_of(row: Row) -> object:
        others = repr(sorted((name, repr(value)) for name, value in row.case.matrix.items() if name != key))
        seen[place := (others, row.case.matrix[key])] += 1
        return others, seen[place]

    yield from group_by(rows, sweep_of).values()


def _shows_a_trend(sweep: Sweep) -> bool:
    """A sweep of density has a chart of its own."""
    if sweep.case.density and sweep.sizes[-1] <= 1:
        return False
    needed = 2 if sweep.case.rival else MIN_SIZES
    return any(len(line) >= needed for line in sweep.lines.values())


def _without_threads(result: Result) -> object:
    case = result.case
    return replace(case, threads=0).row, case.code.call, case.contender


def _means(cases: Iterable[Speedups]) -> dict[str, list[float]]:
    return {
        name: list(map(geometric_mean, zip(*(speedups for _, speedups in own), strict=True)))
        for name, own in group_by(cases, lambda case: case[0].case.contender).items()
    }
