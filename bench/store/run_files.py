"""The names of a run's files, and atomic writing of a file."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from bench.errors import BenchError
from bench.paths import resolved

FORMAT_VERSION = 1

MANIFEST = "manifest.json"
CASES = "cases.jsonl"
JOURNAL = "visits.jsonl"
RESULTS = "results.parquet"
LOCK = ".lock"
PRUNED = "pruned"  # a folder of the store, with what history reads of each run that `prune` deleted


@contextmanager
def writing(where: Path) -> Iterator[None]:
    """Turns a full or read-only disk into an error that says so."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise BenchError(f"cannot write to {where}: {cause}. Earlier runs are unharmed.") from error


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes its name only once all of it is on the disk."""
    draft = _draft_of(path)
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def save(path: Path, content: bytes) -> None:
    with writing(path):
        if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
            path.write_bytes(content)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(resolved(path)) as file:
            file.write(content)


@contextmanager
def draft_folder(path: Path) -> Iterator[Path]:
    """A new hidden folder beside `path`. Whatever has not been moved out of it by the end is removed."""
    draft = _draft_of(path)
    try:
        draft.mkdir(parents=True)
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def drafts_in(folder: Path) -> Iterator[tuple[Path, Path, int]]:
    """Each file that is named as a draft, with the path that it is to take and the id of its process."""
    for draft in folder.glob(".*.*"):
        name, _, process = draft.name[1:].rpartition(".")
        if name and re.fullmatch("[0-9]{1,9}", process) and draft.is_file():
            yield draft, folder / name, int(process)


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}")
