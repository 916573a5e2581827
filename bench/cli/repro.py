"""`bench repro`."""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli import options


def repro(
    case: Annotated[str, typer.Argument(help="A stored case's id, or the start of it.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder.", metavar="DIR")] = Path("repro"),
    run: Annotated[
        str | None, typer.Option(help="The run to take it from; else the latest that has it.")
    ] = None,
    results: options.Results = Path("results"),
    python: options.Python = None,
) -> None:
    """Write a script that shows a case's fault, or times it, with nothing but torch."""
    from bench.cli.output import say
    from bench.jobs.repro import repro as job

    script, notes = job(case, out, results, run, python)
    for note in notes:
        say(f"note: {note}")
    print(script)
