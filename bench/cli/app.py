"""The `bench` command."""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

from bench import __version__
from bench.cli import check, listing, report, run, schema, show
from bench.errors import BenchError

app = typer.Typer(
    help="Correctness-gated benchmarks for PyTorch operators.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("list")(listing.list_cases)
app.command()(check.check)
app.command()(run.run)
app.command()(show.show)
app.command()(report.report)
app.command()(schema.schema)
for _name in ("compare", "diff", "snapshot", "bisect", "doctor", "regressions", "accept", "prune", "importing", "export", "repro", "capture", "init"):  # fmt: skip
    if find_spec(f"bench.cli.{_name}"):
        app.command("import" if _name == "importing" else _name)(
            getattr(import_module(f"bench.cli.{_name}"), _name)
        )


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
    try:
        app(prog_name="bench")
    except BenchError as error:
        from bench.cli import findings, output

        output.say(f"error: {error}")
        sys.exit(findings.BAD_INPUT)
