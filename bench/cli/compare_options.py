"""The options that the commands which compare have in common."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from bench.cli.options import number_in
from bench.errors import BenchError

_SIDES = "The two sides: base is the old version, and head the new one"


def _build(side: str) -> Any:
    help_ = f"The {side}'s interpreter, environment folder or snapshot. By default, bench's own interpreter."
    return typer.Option(help=help_, metavar="BUILD", rich_help_panel=_SIDES)


def _env(side: str) -> Any:
    return typer.Option(
        help=f"An environment variable for the {side}. Can be repeated.",
        metavar="NAME=VALUE",
        rich_help_panel=_SIDES,
    )


def _root(side: str) -> Any:
    help_ = f"Load the {side}'s kernels from this copy of the suite's folder."
    return typer.Option(help=help_, metavar="DIR", rich_help_panel=_SIDES)


class SideOptions(NamedTuple):
    """What the two sides of a comparison are."""

    base: Annotated[str | None, _build("base")] = None
    head: Annotated[str | None, _build("head")] = None
    base_env: Annotated[list[str] | None, _env("base")] = None
    head_env: Annotated[list[str] | None, _env("head")] = None
    base_root: Annotated[Path | None, _root("base")] = None
    head_root: Annotated[Path | None, _root("head")] = None
    across: Annotated[
        list[str] | None,
        typer.Option(
            help="Within one build, compare each value of this axis or matrix key with the first value. "
            "Can be repeated, or list several with commas.",
            metavar="KEY",
            rich_help_panel=_SIDES,
        ),
    ] = None

    def arguments(self) -> dict[str, Any]:
        """The options as `bench.compare` takes them."""
        base_env, head_env = _variables(self.base_env, "--base-env"), _variables(self.head_env, "--head-env")
        return self._asdict() | {"base_env": base_env, "head_env": head_env}


Budget = Annotated[
    float | None,
    typer.Option(
        help="The time limit. By default 1.8 s per case, and at least 30 s. Compiling does not count.",
        metavar="SECONDS",
        parser=number_in("s"),
    ),
]
Markdown = Annotated[
    Path | None, typer.Option(help="Also write the verdicts as a pull-request comment.", metavar="FILE")
]


def _variables(given: list[str] | None, option: str) -> dict[str, str]:
    parts = [each.partition("=") for each in given or ()]
    for name, equals, _ in parts:
        if not (name.strip() and equals):
            raise BenchError(f"{option} takes NAME=VALUE, and was given no {'name' if equals else '='}")
    return {name.strip(): value for name, _, value in parts}
