"""`bench show`."""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli import options, sides
from bench.errors import BenchError
from bench.records import Run


def show(
    run: Annotated[str | None, typer.Argument(help="An id or a label; the latest run if left out.")] = None,
    select: options.Select = None,
    results: options.Results = Path("results"),
    markdown: sides.Markdown = None,
    as_json: options.AsJson = False,
) -> None:
    """Print a stored run, finished or not."""
    from bench.cli.output import say
    from bench.cli.verdicts import write_markdown
    from bench.jobs.show import show as job

    found, damaged = job(results, run, select)
    for message in damaged:
        say(f"skipped: {message}")
    if markdown and found.manifest.kind != "compare":
        raise BenchError(f"--markdown is for a comparison, which run {found.id} is not")
    print_stored(found, as_json)
    write_markdown(found, markdown)


def print_stored(run: Run, as_json: bool) -> None:
    from bench.cli import output, tables, verdicts

    if run.manifest.kind == "compare":
        if as_json:
            output.print_json(verdicts.comparison_json(run))
        else:
            verdicts.print_comparison(run)
    elif as_json:
        state = {"run": run.id, "finished": run.finished, "pending": run.pending}
        output.print_json({**state, "results": [result.public() for result in run.results]})
    else:
        tables.print_run(run)
