"""What a reader must see before any time: failures, known faults, and faults that have gone."""

from collections.abc import Iterable
from dataclasses import dataclass

from bench.report.entries import Entry
from bench.report.tables import Row, Table

Finding = tuple[Row, Entry]


@dataclass(frozen=True)
class Findings:
    failures: list[Finding]
    known: list[Finding]
    gone: list[Finding]


def findings_of(tables: Iterable[Table]) -> Findings:
    every = [(row, cell.entry) for table in tables for row in table.rows for cell in row.cells.values()]
    return Findings(
        failures=[(row, entry) for row, entry in every if entry.failed],
        known=[(row, entry) for row, entry in every if entry.known_fault],
        gone=[(row, entry) for row, entry in every if entry.fault_gone],
    )
