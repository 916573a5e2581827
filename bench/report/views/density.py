"""Sweeps of density: where sparse and dense cross over, and the sparsity at which a pruned weight gains."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, NamedTuple

from bench.grouping import group_by
from bench.records import Case
from bench.report.views.ranks import Row, Standing, leaders_of
from bench.report.views.results import matrix_words, unusual_axes
from bench.report.views.sweeps import Line, Sweep, crossings
from bench.serialisation import Json


class DensitySweep(Sweep):
    def fares(self, line: Line) -> str:
        if len(line) < 2:
            return f"has too few checked times in common with {self.baseline} to compare"
        decided, tied = ([at for at, each in line.items() if bool(each.side) == it] for it in (True, False))
        if not decided:
            return f"ties with {self.baseline} {_span(tied)}"
        first, then = ("faster", "slower") if line[decided[0]].side > 0 else ("slower", "faster")
        places = [crossing.size for crossing in crossings(line)]
        ties = f". They tie at {_listed(tied)}" if tied else ""
        if not places:
            ending = ties or ": no crossover in the measured range"
            return f"is {first} than {self.baseline} {_span(decided)}{ending}"
        if len(places) == 1:
            below = f"below about {_listed(places)} density"
            return f"is {first} than {self.baseline} {below}, and {then} above{ties}"
        crosses = f"crosses {self.baseline} {len(places)} times, at about {_listed(places)}"
        return f"{crosses}, and is {first} below the first{ties}"

    def crossing_text(self, size: float) -> str:
        return percent(size)


class SparsityLevel(NamedTuple):
    sparsity: float
    leaders: list[Standing]  # the fastest sparse case, and those that tie with it


@dataclass(frozen=True)
class BreakEven:
    case: Case
    levels: list[SparsityLevel]  # by rising sparsity
    sparsity: float | None  # from which a sparse backend leads at each level measured; None if none does
    backends: list[str]  # those that lead from the lowest sparsity

    @property
    def words(self) -> str:
        """The break-even sparsity, never extrapolated beyond the measured range."""
        if self.sparsity is None:
            return f"not by {sparsity_text(self.levels[-1].sparsity)}"
        if self.sparsity == self.levels[0].sparsity:
            return f"{sparsity_text(self.sparsity)} or less"
        return f"about {sparsity_text(self.sparsity)}"


def density_sweeps_of(rows: Iterable[Row]) -> list[DensitySweep]:
    """Each set of rows that differ only in density, if some line of it has two checked times."""
    alike: dict[object, list[tuple[Row, list[float]]]] = defaultdict(list)
    for row in (row for row in rows if row.case.density):
        params = deepcopy(row.case.params)
        if densities := [spec.pop("density") for spec in list(_tensor_specs(params)) if "density" in spec]:
            alike[replace(row.case, params=params).row, row.standings[0].result.evidence.machine].append(
                (row, densities)
            )
    parts = [own for sweep in alike.values() for own in _split_by_other_inputs(sweep)]
    labels = [_shared([row.case.label.split() for row in own]) for own in parts]
    titles = [
        (own[0].case.suite, own[0].case.name, *label, *unusual_axes(own[0].case))
        for own, label in zip(parts, labels, strict=True)
    ]
    uses, sweeps = Counter(titles), []
    for own, label, title in zip(parts, labels, titles, strict=True):
        matrix = _shared([matrix_words(row.case) for row in own]) if uses[title] > 1 else []
        sweeps.append(_sweep(own, [*label, *matrix, *unusual_axes(own[0].case)]))
    return [sweep for sweep in sweeps if any(len(line) > 1 for line in sweep.lines.values())]


def break_evens_of(rows: Iterable[Row]) -> list[BreakEven]:
    """One for each benchmark with FQNs whose cases differ in the density of a weight."""
    pruned = (row for row in rows if row.case.fqns and row.case.density and row.baseline)
    found = []
    for own in group_by(pruned, lambda row: _without_weight(row.case)).values():
        sweep = _sweep(own, [])
        rivals = {at: [line[at] for line in sweep.speedups.values() if at in line] for at in sweep.sizes}
        levels = [SparsityLevel(1 - at, leaders_of(each)) for at, each in reversed(rivals.items()) if each]
        leads = {name: 1 - below for name, line in sweep.speedups.items() if (below := _leads_below(line))}
        soonest = min(leads.values(), default=None)
        first = [name for name, at in leads.items() if sparsity_text(at) == sparsity_text(soonest or 0)]
        if levels:
            found.append(BreakEven(sweep.case, levels, soonest, first))
    return found


def percent(density: float) -> str:
    """A density to two digits, which is all the precision that interpolation gives."""
    return f"{float(f'{100 * density:.2g}'):g}%"


def sparsity_text(sparsity: float) -> str:
    """Has more decimals near 100%, where the small remainder is what matters."""
    return f"{round(100 * sparsity, 0 if sparsity < 0.985 else 1 if sparsity < 0.9985 else 3):g}%"


def _sweep(rows: Sequence[Row], fixed: list[str]) -> DensitySweep:
    return DensitySweep("density", {row.case.density or 0: row for row in rows}, fixed)


def _tensor_specs(value: Any) -> Iterator[Json]:
    """The specs of the generated tensors. A matrix from a file has a fixed density, so it is left out."""
    if isinstance(value, dict) and "shape" in value:
        if "file" not in value:
            yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tensor_specs(item)


def _split_by_other_inputs(sweep: Sequence[tuple[Row, list[float]]]) -> list[list[Row]]:
    """If several inputs' densities vary independently, a sweep varies the first and fixes the others."""
    together = len({row.case.density for row, _ in sweep}) == len(sweep)
    parts = group_by(sweep, lambda pair: () if together else tuple(pair[1][1:])).values()
    return [[row for row, _ in part] for part in parts]


def _shared(texts: Sequence[list[str]]) -> list[str]:
    """The words that all the texts have. That leaves out the word which gives the density."""
    return [word for word in texts[0] if all(word in text for text in texts)]


def _without_weight(case: Case) -> str:
    weight = "weight" if case.op == "linear" else "input"
    return replace(case, params=case.params | {weight: None}).row


def _leads_below(line: Line) -> float | None:
    """The density up to which it is clearly faster. A tie is no lead."""
    if not (leading := list(takewhile(lambda density: line[density].side > 0, line))):
        return None
    return next((crossing.size for crossing in crossings(line)), leading[-1])


def _span(densities: Sequence[float]) -> str:
    first, last = percent(densities[0]), percent(densities[-1])
    return f"at {first}" if first == last else f"from {first} to {last}"


def _listed(densities: Sequence[float]) -> str:
    *others, last = map(percent, densities)
    return f"{', '.join(others)} and {last}" if others else last
