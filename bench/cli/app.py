"""The `bench` command."""

import sys
from collections.abc import Callable
from io import TextIOWrapper
from typing import Annotated

import typer

from bench import __version__
from bench.cli import (
    accept,
    bisect,
    capture,
    check,
    compare,
    diff,
    doctor,
    export,
    importing,
    init,
    listing,
    prune,
    regressions,
    report,
    repro,
    run,
    schema,
    show,
    snapshot,
)
from bench.errors import BenchError, NothingToMeasure

app = typer.Typer(
    help="Correctness-gated benchmarks for PyTorch operators.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_COMMANDS: dict[str, dict[str, Callable[..., None]]] = {
    "Suites": {
        "init": init.init,
        "capture": capture.capture,
        "list": listing.list_cases,
        "schema": schema.schema,
    },
    "Checking and timing": {"check": check.check, "run": run.run, "show": show.show, "repro": repro.repro},
    "Comparing builds": {
        "compare": compare.compare,
        "diff": diff.diff,
        "snapshot": snapshot.snapshot,
        "bisect": bisect.bisect,
        "doctor": doctor.doctor,
    },
    "Stored results": {
        "report": report.report,
        "regressions": regressions.regressions,
        "accept": accept.accept,
        "prune": prune.prune,
        "import": importing.importing,
        "export": export.export,
    },
}
for _panel, _commands in _COMMANDS.items():
    for _name, _command in _commands.items():
        app.command(_name, rich_help_panel=_panel)(_command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"bench {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None: ...


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # its encoding may lack µ or ×
    try:
        _run()
    except SystemExit as ending:
        raise SystemExit(
            bisect.status_for_git(ending.code) if sys.argv[1:2] == ["bisect"] else ending.code
        ) from None


def _run() -> None:
    try:
        app(prog_name="bench")
    except BenchError as error:
        from bench.cli import findings, output

        nothing = isinstance(error, NothingToMeasure)
        output.say(str(error) if nothing else f"error: {error}")
        sys.exit(findings.NOTHING_MEASURED if nothing else findings.BAD_INPUT)
