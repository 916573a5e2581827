"""Options that commands take together. Each group is a named tuple, whose fields typer sees as options."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, NamedTuple

import typer

from bench.cli import options

_HISTORY = "Placing the run in history"
_MACHINES = "Many machines"


def _option(panel: str, help_: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help_, metavar=metavar, rich_help_panel=panel)


class CaseOptions(NamedTuple):
    """Which cases a command works on."""

    suites: options.Suites = None
    select: options.Select = None
    backend: Annotated[list[str] | None, options.axis("backend")] = None
    mode: Annotated[list[str] | None, options.axis("mode")] = None
    dtype: Annotated[list[str] | None, options.axis("dtype")] = None
    pass_: Annotated[list[str] | None, options.axis("pass")] = None
    threads: options.Threads = None
    shrink: options.Shrink = None

    @property
    def axes(self) -> dict[str, list[str] | str | None]:
        names = "backend", "mode", "dtype", "pass_", "threads", "shrink"
        return {name.removesuffix("_"): getattr(self, name) or None for name in names}


class HistoryOptions(NamedTuple):
    """Where a new run belongs in the history. The fields are named as the jobs' arguments are."""

    label: Annotated[str | None, _option(_HISTORY, "A name to find the run by.")] = None
    series: Annotated[str, _option(_HISTORY, "The history that the run belongs to.")] = "default"
    commit: Annotated[str | None, _option(_HISTORY, "The commit that was measured.")] = None
    commit_date: Annotated[
        str | None, _option(_HISTORY, "The commit's date, if git in this folder does not know it.")
    ] = None


class MachineOptions(NamedTuple):
    """How a run is split among machines. The fields are named as the jobs' arguments are."""

    shard: Annotated[str | None, _option(_MACHINES, "Run part I of N, as in 2/4.", "I/N")] = None
    group: Annotated[str | None, _option(_MACHINES, "Shards with this KEY form one run.", "KEY")] = None
    cluster: Annotated[
        str | None, _option(_MACHINES, "Measure on this Dask scheduler's workers.", "ADDRESS")
    ] = None


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer needs it: each parameter that is a group is replaced by the group's fields."""
    declared = inspect.signature(command).parameters
    groups = {name: p.annotation for name, p in declared.items() if hasattr(p.annotation, "_fields")}
    if not groups:
        return command
    parameters: list[inspect.Parameter] = []
    for name, parameter in declared.items():
        parameters += inspect.signature(groups[name]).parameters.values() if name in groups else [parameter]

    @wraps(command)
    def expanded(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(*map(given.pop, group._fields))
        command(**given)

    by_keyword = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    expanded.__signature__ = inspect.Signature(by_keyword)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded
