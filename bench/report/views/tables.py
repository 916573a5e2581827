"""A suite's rows as a table of shape by backend, and how often each backend is the fastest."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import geometric_mean

from bench import wording
from bench.grouping import group_by
from bench.records import Case, config_text
from bench.report.views.ranks import Row, Standing
from bench.report.views.results import axis_words, matrix_words


@dataclass(frozen=True, slots=True)
class TableLine:
    """The cases of a row that differ only in their backend."""

    anchor: str
    case: Case  # the first of them
    details: tuple[str, ...]  # what tells it from other lines, besides name and label
    cells: dict[str, Standing]
    continues: bool  # whether it is another mode or rival of the line above, and so is ranked with it

    @property
    def is_compared(self) -> bool:
        return any(cell.is_compared for cell in self.cells.values())


@dataclass(frozen=True)
class BackendRanking:
    name: str  # of the backend, with its mode and its rival
    wins: int  # rows in which it alone is the fastest
    ties: int  # rows in which it shares the first place
    compared_rows: int  # rows in which it and a rival both have a checked time
    speedup: float | None  # the geometric mean, over the rows in which it is not the baseline


@dataclass(frozen=True)
class BackendTable:
    anchor: str
    suite: str
    shared_axes: tuple[str, ...]
    backends: tuple[str, ...]
    lines: tuple[TableLine, ...]

    @cached_property
    def compared(self) -> list[Standing]:
        every = (line.cells.get(backend) for line in self.lines for backend in self.backends)
        return [cell for cell in every if cell and cell.is_compared]

    @property
    def in_turns(self) -> bool:
        return any(cell.interval for cell in self.compared)

    @property
    def baseline_name(self) -> str:
        return common_name(cell.baseline.case for cell in self.compared if cell.baseline)

    @cached_property
    def rankings(self) -> list[BackendRanking]:
        """In the order of the cells, without backends that had no rival in any row."""
        rankings = []
        for name, cells in group_by(self.compared, lambda cell: cell.case.contender).items():
            speedups = [cell.speedup for cell in cells if cell.speedup]
            first = Counter(cell.tied for cell in cells if cell.fastest)
            mean = geometric_mean(speedups) if speedups else None
            rankings.append(BackendRanking(name, first[False], first[True], len(cells), mean))
        return rankings

    def sentences(self) -> list[str]:
        """Which backends are ever the fastest, if any had a rival."""
        leading = sorted((each for each in self.rankings if each.wins or each.ties), key=lambda r: -r.wins)
        counts = (
            f"{each.name} in {each.wins:,} of {wording.count(each.compared_rows, 'row')}"
            + f" (tied in {each.ties:,})" * bool(each.ties)
            for each in leading
        )
        return [f"The fastest is {', '.join(counts)}."] if leading else []


def tables_of(rows: Iterable[Row]) -> list[BackendTable]:
    """One table for each suite. Suites and rows keep the order that they were run in."""
    suites = group_by(rows, lambda row: row.case.suite).values()
    return [_table(f"suite-{number}", members) for number, members in enumerate(suites, 1)]


def common_name(baselines: Iterable[Case]) -> str:
    names = {case.contender for case in baselines}
    return names.pop() if len(names) == 1 else "each row's baseline"


def _table(anchor: str, rows: Sequence[Row]) -> BackendTable:
    groups = [(index > 0, cells) for row in rows for index, cells in enumerate(_by_line(row))]
    firsts = [next(iter(cells.values())).case for _, cells in groups]
    axes = list(map(axis_words, firsts))
    shared = tuple(values[0] for values in zip(*axes, strict=True) if len(set(values)) == 1 and values[0])
    titles = [(case.name, case.label, case.rival, *own) for case, own in zip(firsts, axes, strict=True)]
    uses, lines = Counter(titles), []
    for number, ((continues, cells), case, title) in enumerate(zip(groups, firsts, titles, strict=True), 1):
        details = [words for words in title[2:] if words and words not in shared]
        details += [text] if (text := config_text(case.config)) not in (case.rival or "") else []
        details += matrix_words(case) if uses[title] > 1 else []
        lines.append(TableLine(f"{anchor}-row-{number}", case, tuple(details), cells, continues))
    names = dict.fromkeys(backend for _, cells in groups for backend in cells)
    backends = tuple(sorted(names, key=lambda name: name != Case.backend))
    return BackendTable(anchor, rows[0].case.suite, shared, backends, tuple(lines))


def _by_line(row: Row) -> Iterable[dict[str, Standing]]:
    """Cases that look alike get a line each, so that neither is hidden."""
    lines: dict[object, dict[str, Standing]] = defaultdict(dict)
    repeats: Counter[object] = Counter()
    for standing in row.standings:
        case = standing.case
        key = case.code.call, case.rival, case.mode, case.dtype
        repeats[key, case.backend] += 1
        lines[key, repeats[key, case.backend]][case.backend] = standing
    return lines.values()
