"""The files and folders that a user names."""

import os
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NoReturn

from bench.errors import BenchError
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
