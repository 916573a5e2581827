"""Finds and opens stored runs, finished or not."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench import wording
from bench.errors import BenchError
from bench.records import Case, Manifest, Run, Visit, from_json
from bench.stats.estimate import summarise
from bench.store import layout
from bench.store.table import SCHEMA, from_table, to_table


class DamagedRun(BenchError):
    """A run's files cannot be read. Other runs in the store are not affected."""


@dataclass(frozen=True)
class StoredRun:
    folder: Path
    manifest: Manifest

    @property
    def finished(self) -> bool:
        return (self.folder / layout.RESULTS).exists()

    def cases(self) -> list[Case]:
        with _reading(self.folder / layout.CASES) as path, path.open("rb") as lines:
            return [from_json(Case, json.loads(line)) for line in lines]

    def visits(self) -> dict[str, list[Visit]]:
        """The journal by case. A last line without its newline is a write that was cut short."""
        by_case: dict[str, list[Visit]] = {}
        with _reading(self.folder / layout.JOURNAL) as path, path.open("rb") as lines:
            for line in lines:
                if line.endswith(b"\n"):
                    visit = from_json(Visit, json.loads(line))
                    by_case.setdefault(visit.case_id, []).append(visit)
        return by_case

    def read(self) -> Run:
        cases = self.cases()
        if self.finished:
            with _reading(self.folder / layout.RESULTS):
                return Run(self.manifest, tuple(from_table(self.table(), {case.id: case for case in cases})))
        visits = self.visits()
        results = tuple(summarise(case, visits[case.id]) for case in cases if case.id in visits)
        return Run(self.manifest, results, finished=False, pending=len(cases) - len(results))

    def table(self, columns: Sequence[str] | None = None) -> pa.Table:
        """The results, or only some of their columns."""
        wanted = list(columns or SCHEMA.names)
        if not self.finished:
            return to_table(self.manifest, self.read().results).select(wanted)
        with _reading(self.folder / layout.RESULTS) as path, pq.ParquetFile(path) as file:
            return file.read(wanted).select(wanted)


@dataclass(frozen=True)
class Store:
    """The runs in a folder, oldest first, and a message for each one whose manifest is damaged."""

    folder: Path
    runs: tuple[StoredRun, ...]
    damaged: tuple[str, ...]

    def find(self, name: str | None = None) -> StoredRun:
        """The run with this id, else the latest with this label; with no name, the latest of all."""
        if name is None:
            if not self.runs:
                raise BenchError(
                    "\n".join([f"no runs in {self.folder}; `bench run` makes one", *self.damaged])
                )
            return self.runs[-1]
        matches = [run for run in self.runs if run.manifest.id == name]
        matches = matches or [run for run in self.runs if run.manifest.label == name]
        if not matches:
            names = [run.manifest.label or run.manifest.id for run in self.runs]
            missing = f"no run {name!r} in {self.folder}{wording.suggestion(name, names)}"
            raise BenchError("\n".join([missing, *self.damaged]))
        return matches[-1]


def open_store(folder: Path) -> Store:
    runs: dict[str, StoredRun] = {}
    damaged = []
    for path in sorted(folder.glob(f"*/{layout.MANIFEST}")):
        try:
            manifest = _manifest(path)
        except DamagedRun as error:
            damaged.append(str(error))
            continue
        # Merging stores by copying may bring one run in twice, once from before it finished.
        if manifest.id not in runs or not runs[manifest.id].finished:
            runs[manifest.id] = StoredRun(path.parent, manifest)
    in_order = sorted(runs.values(), key=lambda run: (run.manifest.time, run.manifest.id))
    return Store(folder, tuple(in_order), tuple(damaged))


def _manifest(path: Path) -> Manifest:
    with _reading(path):
        data = json.loads(path.read_bytes())
        if data["format"] > layout.FORMAT_VERSION:
            raise BenchError(
                f"{path.parent} is in format {data['format']}, and this bench reads up to format "
                f"{layout.FORMAT_VERSION}; upgrade bench"
            )
        return from_json(Manifest, data)


@contextmanager
def _reading(path: Path) -> Iterator[Path]:
    try:
        yield path
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        cause = f"{type(error).__name__}: {error}"
        raise DamagedRun(f"run {path.parent.name} is damaged: cannot read {path} ({cause})") from error
