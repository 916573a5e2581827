"""Stored runs as a static site."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from bench.errors import BenchError
from bench.report.entries import COLUMNS, RunResults
from bench.report.site import Site
from bench.store.reader import DamagedRun, StoredRun, open_store


@dataclass(frozen=True)
class Report:
    index: Path
    damaged: tuple[str, ...]  # a message for each run that was left out


def report(
    results: str | PathLike[str] = "results", out: str | PathLike[str] = "reports", run: str | None = None
) -> Report:
    """Writes a page for every run. The index shows `run`, or else the latest that can be read."""
    store = open_store(Path(results))
    wanted = store.find(run)
    front = _read(wanted) if run is not None else None
    site = Site(Path(out), [stored.manifest.id for stored in store.runs])
    damaged = list(store.damaged)
    for stored in reversed(store.runs):
        try:
            read = front if front and stored is wanted else _read(stored)
        except DamagedRun as error:
            damaged.append(str(error))
            continue
        site.add(read)
        front = front or read
    if front is None:
        raise BenchError("\n".join([f"no run in {store.folder} can be read", *damaged]))
    return Report(site.finish(front, tuple(damaged)), tuple(damaged))


def _read(stored: StoredRun) -> RunResults:
    finished = stored.finished
    frame = stored.table(COLUMNS).to_pandas()
    pending = 0 if finished else len(stored.cases()) - len(frame)
    return RunResults(stored.manifest, frame, finished, pending)
