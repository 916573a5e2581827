"""The files and folders that a user names, and the one place where their bytes become text."""

import gzip
import io
import os
import zlib
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NoReturn

from bench import wording
from bench.errors import BenchError, UnreadableInput
from bench.records import Locations


def each_path(given: Iterable[Locations]) -> Iterator[Path]:
    """Python callers pass several paths one by one, or in a list."""
    for item in given:
        if isinstance(item, str | os.PathLike):
            yield Path(item)
        elif isinstance(item, Iterable) and not isinstance(item, bytes | dict):
            yield from each_path(item)
        else:
            raise BenchError(f"expected a path or a list of paths, not {item!r}")


def with_home(given: str | os.PathLike[str]) -> Path:
    """The path with its leading ~ or ~user replaced."""
    try:
        return Path(given).expanduser()
    except RuntimeError:
        raise BenchError(f"cannot find {given}: {Path(given).parts[0]} is no user's home folder") from None


def resolved(path: Path) -> Path:
    """The path without symbolic links."""
    try:
        return path.resolve()
    except RuntimeError:
        raise BenchError(f"cannot find {path}: it is a symbolic link that leads to itself") from None


def projects_around(folder: Path) -> list[Path]:
    """The folder, and each above it that is the top of a Python project, up to the top of its checkout."""
    found = [folder]
    for inner, outer in pairwise((folder, *folder.parents)):
        if (inner / ".git").exists():
            break
        if any((outer / name).exists() for name in (".git", "pyproject.toml", "setup.py")):
            found.append(outer)
    return found


def files_below(folder: Path, hidden_folders: bool) -> list[Path]:
    """The files that are not hidden, in order. Unlike `rglob`, it raises at a folder that it cannot list."""

    def refuse(error: OSError) -> NoReturn:
        raise error

    found = []
    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if hidden_folders or not name.startswith(".")]
        found += [Path(parent, name) for name in files if not name.startswith(".")]
    return sorted(found)


def read_content(path: Path, max_bytes: int) -> bytes:
    """A file's bytes, unpacked if its name ends in .gz."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            if path.stat().st_size <= max_bytes and len(content := file.read(max_bytes + 1)) <= max_bytes:
                return bytes(content)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UnreadableInput(f"it cannot be unpacked ({error})") from None
    raise UnreadableInput(f"the file is larger than the limit of {wording.memory(max_bytes)}")


def decoded(content: bytes) -> str:
    """UTF-8 text, without a byte-order mark, and with plain line endings."""
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = len(error.object[: error.end].splitlines())
        raise UnreadableInput(f"line {line} is not UTF-8 text; save the file as UTF-8") from None
