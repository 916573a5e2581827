"""`bench export`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from bench import wording
from bench.cli import options

_FORMATS = (
    "pytest-benchmark, csv, junit, markdown, github-action-benchmark, bencher, bencher-v1 or pytorch-v3."
)


def export(
    run: Annotated[str | None, typer.Argument(help="A run's id or label. By default the latest.")] = None,
    format_: Annotated[str | None, typer.Option("--format", help=_FORMATS, metavar="NAME")] = None,
    out: Annotated[Path | None, typer.Option(help="Write to this file, not stdout.", metavar="FILE")] = None,
    select: options.Select = None,
    results: options.Results = Path("results"),
) -> None:
    """Write a stored run in another tool's format. A failed case is exported without a time."""
    from bench.cli.output import say, say_skipped
    from bench.jobs.export import export as job

    done = job(run, format_, out, results, select)
    say_skipped(done.damaged)
    if not done.run.finished:
        say(f"Run {done.run.id} is unfinished: it did not reach {wording.count(done.run.pending, 'case')}.")
    if done.left_out:
        kinds = Counter("not a time" if result.figure else result.status for result in done.left_out)
        counted = ", ".join(f"{number:,} {kind}" for kind, number in kinds.items())
        say(f"This format cannot hold {wording.count(len(done.left_out), 'case')}: {counted}.")
    if out is None:
        sys.stdout.buffer.write(done.text.encode())
