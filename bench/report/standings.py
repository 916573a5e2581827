"""Which backend wins how often in a table, and by how much."""

from dataclasses import dataclass
from statistics import geometric_mean

from bench.report.tables import Table


@dataclass(frozen=True)
class Standing:
    backend: str
    wins: int
    contests: int  # rows in which it and a rival both have a checked time
    speedup: float | None  # the geometric mean, over the rows in which the baseline has one too


def standings_of(table: Table) -> list[Standing]:
    """In the order of the table's columns, without the backends that never met a rival."""
    standings = []
    for backend in table.backends:
        cells = [cell for row in table.rows if (cell := row.cells.get(backend)) and cell.share]
        if cells:
            speedups = [cell.speedup for cell in cells if cell.speedup]
            mean = geometric_mean(speedups) if speedups else None
            standings.append(Standing(backend, sum(cell.fastest for cell in cells), len(cells), mean))
    return standings
