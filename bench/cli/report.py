"""`bench report`."""

from pathlib import Path
from typing import Annotated

import typer


def report(
    run: Annotated[
        str | None,
        typer.Argument(metavar="[RUN]", help="The id or label of the run to open on; the latest by default."),
    ] = None,
    results: Annotated[Path, typer.Option(metavar="DIR", help="The store of runs.")] = Path("results"),
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the site goes.")] = Path("reports"),
) -> None:
    """Write the stored runs as an offline HTML site, and print the path of its first page."""
    # Imported here, so that `bench --help` does not wait for pandas.
    from bench.jobs.report import report as write_report

    written = write_report(results, out, run)
    for message in written.damaged:
        typer.echo(f"skipped: {message}", err=True)
    typer.echo(written.index)
