"""Tells by a file's content which tool wrote it, and reads it."""

from pathlib import Path

from bench.errors import BenchError
from bench.interop import history_csv
from bench.interop.foreign import BadEntry, Batch, Hints
from bench.interop.sheet import read_sheet

MOST_BYTES = 2**30  # a file is held in memory, at about ten times its size


def read_file(path: Path, hints: Hints) -> list[Batch]:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise BenchError(f"{path} is larger than the limit of 1 GiB; split it")
        batches = _read(path.read_text(encoding="utf-8-sig"), hints)
    except OSError as error:
        raise BenchError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BenchError(f"{path} is not UTF-8 text; save it as that, or as CSV UTF-8") from None
    except BadEntry as error:
        raise BenchError(f"{path}: {error}") from None
    if not any(batch.readings for batch in batches):
        raise BenchError(f"{path} holds no results")
    return batches


def _read(text: str, hints: Hints) -> list[Batch]:
    if sheet := read_sheet(text, history_csv.COLUMNS):
        return history_csv.read(sheet, hints)
    raise BadEntry("no line of it names the columns commit, date, name and value")
