"""How a parameter is declared as an option, and the options that several commands share.

A parameter's annotation says how it is typed, so one signature serves Python and the command line.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from bench.errors import BenchError
from bench.records import Location, Locations


@dataclass(frozen=True)
class Option:
    help: str
    metavar: str | None = None
    panel: str | None = None  # its heading in --help
    flag: str | None = None  # if it is not the parameter's name with hyphens
    unit: str | None = None  # that a number may be typed with, as in 5% or 30s
    min: int | None = None
    max: int | None = None
    show_default: bool | str = True
    complete: Callable[[str], list[str]] | None = None


class Argument(Option):
    """An option that is given by its position."""


_SELECTING = "Selecting cases"
_SIDES = "The two sides: base is the old version, and head the new one"
_HISTORY = "Placing the run in history"
_MACHINES = "Many machines"


def _complete_suites(incomplete: str) -> list[str]:
    """The built-in suites, suite files and folders whose names start with `incomplete`."""
    from bench.suite.built_in_suites import built_in_names
    from bench.suite.load.loader import SUFFIXES  # pydantic is slow to import

    folder, slash, _ = incomplete.rpartition("/")
    paths = Path(folder + slash).glob("[!.]*")
    names = [f"{folder}{slash}{p.name}" for p in sorted(paths) if p.is_dir() or p.suffix.lower() in SUFFIXES]
    return [name for name in (*built_in_names(), *names) if name.startswith(incomplete)]


def _axis(name: str) -> Option:
    help_ = f"Override the suites' {name} axis. For several values, repeat the option or use commas."
    return Option(help_, "LIST", _SELECTING)


Threads = Annotated[Sequence[str], _axis("threads")]


def _axes(
    backend: Annotated[Sequence[str], _axis("backend")],
    mode: Annotated[Sequence[str], _axis("mode")],
    dtype: Annotated[Sequence[str], _axis("dtype")],
    pass_: Annotated[Sequence[str], _axis("pass")],
    threads: Threads,
    shrink: Annotated[
        str | None, Option("Scale each problem down until no tensor has over N elements.", "N", _SELECTING)
    ],
) -> dict[str, Any]:
    given = {"backend": backend, "mode": mode, "dtype": dtype, "pass": pass_, "threads": threads}
    return {name: values or None for name, values in (*given.items(), ("shrink", shrink))}


Suites = Annotated[
    Locations,
    Argument(
        "Suite files, folders of them, or names of built-in suites.", "SUITE", complete=_complete_suites
    ),
]
Select = Annotated[
    str | None,
    Option("Keep the cases that match, as in 'conv and not mkldnn and groups=32'.", None, _SELECTING, "-k"),
]
Axes = Annotated[Mapping[str, Any] | None, _axes]

AsJson = Annotated[bool, Option("Print one JSON document and nothing else.", flag="--json")]
Markdown = Annotated[Path | None, Option("Also write the verdicts as a pull-request comment.", "FILE")]
Results = Annotated[Location, Option("The folder of stored runs.", "DIR")]
RunName = Annotated[str | None, Argument("A run's id or label. By default the latest.")]

Python = Annotated[
    Location | None, Option("The Python whose torch to use: an interpreter, or its environment.")
]
Isolation = Annotated[
    Literal["fork", "spawn"] | None,
    Option("fork: a new process per case (the default on Linux). spawn: one reused process."),
]
AllowUnchecked = Annotated[bool, Option("Also measure cases that cannot be checked.")]
Thorough = Annotated[
    bool, Option("Also check on other sizes and strides, on extreme values, and between guard pages.")
]
Count = Annotated[bool, Option("Also count the instructions of each call.")]
CountOnly = Annotated[bool, Option("Count instructions and time nothing, as on a hosted runner.")]
Threshold = Annotated[float, Option("The smallest change to report.", "PERCENT", unit="%")]
Budget = Annotated[
    float | None,
    Option(
        "The time limit. By default 1.4 s per case, and at least 30 s. Compiling does not count.",
        "SECONDS",
        unit="s",
    ),
]

Build = Annotated[
    Location | None,
    Option("The side's interpreter, environment or snapshot. By default, bench's own.", "BUILD", _SIDES),
]
Variables = Annotated[
    Mapping[str, str] | None,
    Option("An environment variable for the side. Can be repeated.", "NAME=VALUE", _SIDES),
]
Root = Annotated[
    Location | None, Option("Load the side's kernels from this copy of the suite's folder.", "DIR", _SIDES)
]
BaseRef = Annotated[
    str | None,
    Option("Compare the working tree with its merge base with this branch, tag or commit.", "REF", _SIDES),
]
BuildCommand = Annotated[
    str | None,
    Option(
        "With --base-ref: the shell command that builds a side, at the repository's top.", "COMMAND", _SIDES
    ),
]
Across = Annotated[
    str | Sequence[str] | None,
    Option(
        "Within one build, compare each value of this axis or matrix key with the first value. "
        "Can be repeated, or list several with commas.",
        "KEY",
        _SIDES,
    ),
]

Label = Annotated[str | None, Option("A name to find the run by.", panel=_HISTORY)]
Series = Annotated[str, Option("The history that the run belongs to.", panel=_HISTORY)]
Commit = Annotated[str | None, Option("The commit that was measured.", panel=_HISTORY)]
CommitDate = Annotated[
    str | None, Option("The commit's date, if git in this folder does not know it.", panel=_HISTORY)
]
SeriesToRead = Annotated[
    str | None,
    Option("The history to read. By default one with an open regression, or else `default`.", "NAME"),
]
Accepted = Annotated[
    Location | None, Option("The file of accepted changes. By default bench-accepted.yaml.", "FILE")
]

Shard = Annotated[str | None, Option("Run part I of N, as in 2/4.", "I/N", _MACHINES)]
Group = Annotated[str | None, Option("Shards with this KEY form one run.", "KEY", _MACHINES)]
Cluster = Annotated[str | None, Option("Measure on this Dask scheduler's workers.", "ADDRESS", _MACHINES)]


def check_threshold(threshold: float) -> None:
    if not 0 < threshold < math.inf:
        raise BenchError(f"--threshold is a percentage above 0, such as 5, not {threshold:g}")


def check_rounds(rounds: int | None, visit_ms: float) -> None:
    if (rounds is not None and rounds < 1) or not 0 < visit_ms < math.inf:
        raise BenchError("a run needs at least one round, and a visit of more than 0 ms")


def check_budget(budget: float | None) -> None:
    if budget is not None and not 0 < budget < math.inf:
        raise BenchError(f"--budget is a number of seconds above 0, not {budget:g}")
