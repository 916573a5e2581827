"""A suite's results as a table of shape by backend."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bench.report.entries import BASELINE, Entry


@dataclass(frozen=True, slots=True)
class Cell:
    entry: Entry
    fastest: bool
    speedup: float | None  # the baseline's time over this one
    share: float | None  # this time over the row's slowest: the length of its bar


@dataclass(frozen=True, slots=True)
class Row:
    """Cases that differ only in their backend."""

    anchor: str
    first: Entry
    details: tuple[str, ...]  # what tells it from other rows, besides name and label
    cells: dict[str, Cell]


@dataclass(frozen=True)
class Table:
    anchor: str
    suite: str
    shared_axes: tuple[str, ...]
    backends: tuple[str, ...]
    rows: tuple[Row, ...]


def tables_of(entries: Iterable[Entry]) -> list[Table]:
    """A table a suite. Suites and rows keep the order that they were run in."""
    suites: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        suites[entry.suite].append(entry)
    return [_table(f"suite-{number}", members) for number, members in enumerate(suites.values(), 1)]


def _table(anchor: str, entries: Sequence[Entry]) -> Table:
    groups: dict[object, dict[str, Entry]] = defaultdict(dict)
    repeats: Counter[object] = Counter()
    for entry in entries:
        # Cases that the store's columns cannot tell apart get a row each, so that neither is hidden.
        key = entry.benchmark, entry.params
        repeats[key, entry.backend] += 1
        groups[key, repeats[key, entry.backend]][entry.backend] = entry
    firsts = [next(iter(group.values())) for group in groups.values()]
    axes = zip(*(first.axes for first in firsts), strict=True)
    shared = tuple(values[0] for values in axes if len(set(values)) == 1 and values[0])
    namesakes = Counter((first.name, first.label, first.axes) for first in firsts)
    rows = []
    for number, (first, group) in enumerate(zip(firsts, groups.values(), strict=True), 1):
        details = [axis for axis in first.axes if axis and axis not in shared]
        if namesakes[first.name, first.label, first.axes] > 1:
            details += matrix_words(first)
        rows.append(Row(f"{anchor}-row-{number}", first, tuple(details), _cells(group)))
    return Table(anchor, entries[0].suite, shared, backends_of(entries), tuple(rows))


def backends_of(entries: Iterable[Entry]) -> tuple[str, ...]:
    """The baseline, then the others as they first appear."""
    names = dict.fromkeys(entry.backend for entry in entries)
    return tuple(sorted(names, key=lambda name: name != BASELINE))


def matrix_words(entry: Entry) -> list[str]:
    return [f"{key}={value}" for key, value in json.loads(entry.matrix).items()]


def _cells(group: dict[str, Entry]) -> dict[str, Cell]:
    times = {backend: time for backend, entry in group.items() if (time := entry.checked_ns)}
    baseline = times.get(BASELINE)
    cells = {}
    for backend, entry in group.items():
        if backend in times and len(times) > 1:
            time = times[backend]
            speedup = baseline / time if baseline and backend != BASELINE else None
            cells[backend] = Cell(entry, time == min(times.values()), speedup, time / max(times.values()))
        else:
            cells[backend] = Cell(entry, fastest=False, speedup=None, share=None)
    return cells
