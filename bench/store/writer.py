"""Creates a run, appends its visits, and seals it."""

import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import filelock
import pyarrow.parquet as pq

from bench.errors import BenchError
from bench.records import Case, Manifest, Result, Run, Visit
from bench.serialisation import Json, to_json
from bench.store import hidden_values, run_files
from bench.store.manifest_checks import refuse_bytes
from bench.store.reader import StoredRun
from bench.store.results_table import once_per_case, to_table


def new_run_id(now: datetime) -> str:
    """Sorts by time, and is unique across the machines whose stores may be merged."""
    return f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def create(results: Path, manifest: Manifest, cases: Iterable[Case]) -> StoredRun:
    """An unfinished run with no visits. The manifest comes last: without one, a folder is no run."""
    refuse_bytes(manifest)
    folder = results / manifest.id
    with run_files.writing(results):
        folder.mkdir(parents=True)
        try:
            with run_files.whole_file(folder / run_files.CASES) as file:
                file.writelines(map(_case_line, cases))
            (folder / run_files.JOURNAL).touch()
            _write_manifest(folder, manifest)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
    return StoredRun(folder, manifest)


@contextmanager
def importing_into(results: Path) -> Iterator[None]:
    """Imports take turns, since each adds only what the store lacks."""
    with run_files.writing(results):
        results.mkdir(parents=True, exist_ok=True)
        held = filelock.FileLock(results / run_files.LOCK).acquire()
    with held:
        yield


def add_finished(results: Path, runs: Iterable[Run]) -> list[StoredRun]:
    """Adds all of these runs or none: they are written to a hidden folder, and then moved in."""
    with run_files.writing(results), tempfile.TemporaryDirectory(prefix=".adding-", dir=results) as temporary:
        written = []
        for run in runs:
            written.append(create(Path(temporary), run.manifest, (result.case for result in run.results)))
            Journal(written[-1]).seal(run.results)
        moved = []
        try:
            for stored in written:
                moved.append(replace(stored, folder=stored.folder.rename(results / stored.manifest.id)))
        except BaseException:
            for stored in moved:
                shutil.rmtree(stored.folder, ignore_errors=True)
            raise
    return moved


def prune(run: StoredRun, columns: Sequence[str]) -> None:
    """Deletes a finished run, once its manifest and these columns are among the store's pruned runs."""
    for part in run.parts:
        target = part.folder.parent / run_files.PRUNED / part.manifest.id
        with run_files.writing(target), run_files.draft_folder(target) as draft:
            _write_manifest(draft, part.manifest)
            with run_files.whole_file(draft / run_files.RESULTS) as file:
                pq.write_table(
                    part.table(columns), file, compression="zstd", store_schema=False, write_statistics=False
                )
            shutil.rmtree(target, ignore_errors=True)
            draft.rename(target)
    for folder in (part.folder for part in run.parts):
        with run_files.writing(folder):
            if folder.is_symlink():
                folder.unlink()
            else:
                # A hidden folder is not a run, so an interruption leaves no damaged one.
                shutil.rmtree(folder.rename(folder.with_name(f".deleting-{folder.name}")))


class Journal:
    """The one writer of an unfinished run."""

    def __init__(self, run: StoredRun) -> None:
        self._run = run
        self._path = run.folder / run_files.JOURNAL

    def append(self, visit: Visit) -> None:
        with run_files.writing(self._run.folder), self._path.open("ab") as file:
            file.write(_line(hidden_values.in_visit(visit)))

    def complete_details(self, details: Json) -> None:
        """The one change that a manifest allows: adding what is known only at the run's end."""
        with run_files.writing(self._run.folder):
            _write_manifest(self._run.folder, replace(self._run.manifest, details=details))

    def seal(self, results: Iterable[Result]) -> None:
        with run_files.writing(self._run.folder):
            with run_files.whole_file(self._run.folder / run_files.RESULTS) as file:
                table = hidden_values.in_table(to_table(self._run.manifest, results))
                pq.write_table(table, file, compression="zstd")
            self._path.unlink()


@contextmanager
def journal_of(run: StoredRun) -> Iterator[Journal]:
    """Holds the run's lock, which the system releases however the process ends."""
    lock = filelock.FileLock(run.folder / run_files.LOCK, timeout=0)
    with run_files.writing(run.folder):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise BenchError(f"run {run.manifest.id} is still being written by another process") from None
    try:
        with run_files.writing(run.folder):
            _drop_torn_line(run.folder / run_files.JOURNAL)
        yield Journal(run)
    finally:
        lock.release()
        if run.finished:
            (run.folder / run_files.LOCK).unlink(missing_ok=True)


def _write_manifest(folder: Path, manifest: Manifest) -> None:
    with run_files.whole_file(folder / run_files.MANIFEST) as file:
        document = {"format": run_files.FORMAT_VERSION, **to_json(manifest)}
        file.write(json.dumps(document, indent=2).encode() + b"\n")


def _drop_torn_line(journal: Path) -> None:
    with journal.open("rb") as lines:
        whole = sum(len(line) for line in lines if line.endswith(b"\n"))
    os.truncate(journal, whole)


def _line(record: Case | Visit) -> bytes:
    return json.dumps(to_json(record), separators=(",", ":")).encode() + b"\n"


@once_per_case
def _case_line(case: Case) -> bytes:
    refuse_bytes(case)
    return _line(case)
