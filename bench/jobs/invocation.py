"""Records how a run was started, so that a page can offer the command that measures one of its cases."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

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
