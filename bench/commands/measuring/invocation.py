"""Records how a run was started: its commit, and the options with which a page can offer to repeat it."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from bench.dates import DateOutOfRange, in_utc
from bench.errors import BenchError
from bench.paths import each_path
from bench.records import Invocation, Locations
from bench.serialisation import Json
from bench.store import hidden_values
from bench.suite.load.loader import OVERRIDES, axis_overrides


def invocation_of(suites: Iterable[Locations], axes: Mapping[str, Any] | None, **options: Any) -> Invocation:
    """`options` are the job's arguments that choose what is measured, each named as its option is."""
    given = {name: [",".join(map(str, values))] for name, values in axis_overrides(axes or {}).items()}
    given |= {name.replace("_", "-"): _words(value) for name, value in options.items() if value}
    typed = Invocation(str(Path.cwd()), tuple(path.as_posix() for path in each_path(suites)), given)
    return hidden_values.in_invocation(typed, os.environ, os.environ)


def arguments_of(invocation: Invocation) -> tuple[list[str], Json]:
    """The suites, and the `python`, `isolation` and `axes`, with which `run` was called, for any folder."""

    def found(name: str) -> str:
        path = Path(invocation.folder, name)
        return str(path) if path.exists() else name  # or else a built-in suite, a snapshot or a program

    given = {name: values[0] for name, values in invocation.options.items()}
    return list(map(found, invocation.suites)), {
        "python": given.get("python") and found(given["python"]),
        "isolation": given.get("isolation"),
        "axes": {name: given[name].split(",") for name in OVERRIDES if name in given},
    }


def _words(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{name}={each}" for name, each in value.items()]
    if isinstance(value, str | os.PathLike):
        return [os.fspath(value)]
    return [",".join(value)]


def commit_and_date(commit: str | None, date: str | None) -> tuple[str | None, str | None]:
    """The given commit and date, completed from the current folder's repository if it has the commit.

    A name such as HEAD becomes its hash, since it will mean another commit tomorrow.
    """
    if commit and (known := _from_git(commit)):
        date = date or known[1]
        if not known[0].startswith(commit.lower()):
            commit = known[0]
    if not date:
        return commit, None
    try:
        return commit, in_utc(datetime.fromisoformat(str(date))).isoformat()
    except DateOutOfRange as error:
        raise BenchError(f"{date} is not a commit's date: {error}") from None
    except ValueError:
        forms = "2026-03-31 or 2026-03-31T14:00Z"
        raise BenchError(f"a commit's date is written as {forms}, not {date!r}") from None


def _from_git(commit: str) -> list[str]:
    """The commit's hash and date; empty if git does not know it."""
    command = ["git", "log", "-1", "--no-show-signature", "--format=%H %cI", "--end-of-options", commit, "--"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    except (OSError, subprocess.CalledProcessError):
        return []
