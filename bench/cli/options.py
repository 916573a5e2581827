"""The arguments and options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from bench.cli import completion

_SELECTING = "Selecting cases"
_FINDINGS = "Failing on missing evidence"


def axis(name: str) -> Any:
    help_ = f"Override the suites' {name} axis. For several values, repeat the option or use commas."
    return typer.Option(f"--{name}", help=help_, metavar="LIST", rich_help_panel=_SELECTING)


def number_in(unit: str) -> Callable[[str], float]:
    """A parser for a number that may be typed with its unit, as in 5% or 30s."""

    def parse(text: str) -> float:
        try:
            return float(str(text).strip().removesuffix(unit))
        except ValueError:
            raise typer.BadParameter(f"expected a number, such as 5 or 5{unit}, not {text!r}") from None

    return parse


Suites = Annotated[
    list[str] | None,
    typer.Argument(
        help="Suite files, folders of them, or names of built-in suites.",
        metavar="SUITE",
        show_default=False,
        autocompletion=completion.suites,
    ),
]
Select = Annotated[
    str | None,
    typer.Option(
        "-k",
        help="Keep the cases that match, as in 'conv and not mkldnn and groups=32'.",
        rich_help_panel=_SELECTING,
    ),
]
Threads = Annotated[list[str] | None, axis("threads")]
Shrink = Annotated[
    str | None,
    typer.Option(
        help="Scale each problem down until no tensor has over N elements.",
        metavar="N",
        rich_help_panel=_SELECTING,
    ),
]

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Results = Annotated[Path, typer.Option("--results", help="The folder of stored runs.", metavar="DIR")]
Python = Annotated[
    str | None,
    typer.Option("--python", help="The Python whose torch to use: an interpreter, or its environment."),
]
Isolation = Annotated[
    Literal["fork", "spawn"] | None,
    typer.Option(help="fork: a new process per case (the default on Linux). spawn: one reused process."),
]
Threshold = Annotated[
    float, typer.Option(help="The smallest change to report.", metavar="PERCENT", parser=number_in("%"))
]
FailOn = Annotated[
    list[str] | None,
    typer.Option(
        help="Any of: unchecked, inconclusive, unconfirmed.", metavar="LIST", rich_help_panel=_FINDINGS
    ),
]
Require = Annotated[
    list[str] | None,
    typer.Option(
        help="Fail unless a case ran on each of these backends, as in metal,mkldnn.",
        metavar="LIST",
        rich_help_panel=_FINDINGS,
    ),
]
Count = Annotated[bool, typer.Option("--count", help="Also count the instructions of each call.")]
CountOnly = Annotated[
    bool, typer.Option("--count-only", help="Count instructions and time nothing, as on a hosted runner.")
]
