"""The `bench` command."""

import subprocess
import sys
from collections import Counter
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from bench import __version__
from bench.commands.parameters import for_typer
from bench.commands.terminal.failures import ending_on_bugs, ending_on_errors

# By heading: each command's module, and what it does. Only the command that runs is imported.
COMMANDS = {
    "Suites": {
        "suites.init": "Write a starter suite, with comments that explain it.",
        "suites.capture": "Write a suite with a benchmark for each call of a model, or of a trace.",
        "suites.list": "Validate suites and list their cases, without running any of their code.",
        "suites.schema": "Print the JSON Schema of suite files, for an editor to check them with.",
    },
    "Checking and timing": {
        "timing.time": "Check, time and rank functions, with no suite file.",
        "timing.check": "Check each case against a float64 reference. Nothing is timed or stored.",
        "timing.run": "Check each case, time those that are right, and store the run.",
        "timing.show": "Print a stored run, finished or not.",
        "timing.repro": "Write a script that checks and times a stored case, and needs only torch.",
    },
    "Comparing builds": {
        "comparing.compare": "Time two builds, kernels or backends in turns, and store the verdicts.",
        "comparing.explain": "Show the time in each native function, and why a case is slower.",
        "comparing.diff": "Compare two stored runs. As they took no turns, only large changes show.",
        "comparing.snapshot": "Save a copy of torch, for `bench compare --base NAME` after a rebuild.",
        "comparing.bisect": "Find the first slower build, or judge one commit for `git bisect run`.",
        "comparing.doctor": "Test each device, and find the smallest change that this machine shows.",
    },
    "Stored results": {
        "stored.report": "Write the stored runs as an offline HTML dashboard, and print its path.",
        "stored.regressions": "Find lasting changes in the history. Exit with 1 if a regression is open.",
        "stored.confirm": "Time the latest run's doubtful cases in turns with the last good build.",
        "stored.accept": "Accept open regressions, so that `bench regressions` no longer fails on them.",
        "stored.prune": "List old runs that the history does not need. With --yes, delete them.",
        "stored.import": "Add other tools' results, or a history in a CSV file, to the store.",
        "stored.export": "Write a stored run in another tool's format. A failed case has no time.",
    },
}
MODULE_NAMES = {
    "suites.list": "suites.listing",
    "stored.import": "stored.importing",
}  # not Python's own words
GIT_ANSWERS = 0, 1, 125  # the exit statuses that `git bisect run` reads as good, bad and skip
GIT_ABORT = 128  # git takes any lower status, such as bad input's 2, to mean that the commit is bad


class _Command(TyperCommand):
    """Refuses a second value for an option that takes one, where typer would drop the first unsaid."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            repeatable = option.multiple or getattr(option, "is_flag", False)
            if times > 1 and not repeatable and not ctx.resilient_parsing:
                hint = "; join expressions with `and` or `or`" if option.name == "select" else ""
                ctx.fail(f"{option.opts[0]} takes one value, and was given {times} times{hint}")
        return super().parse_args(ctx, args)


class _Commands(TyperGroup):
    """Handles errors before typer does, which would end a closed pipe with a finding's status."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with ending_on_errors():
            return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, listed, rest = super().resolve_command(ctx, args)
        return name, listed and load_command(str(name)), rest

    def invoke(self, ctx: Any) -> Any:
        with ending_on_errors():
            return super().invoke(ctx)


app = typer.Typer(
    cls=_Commands,
    help="Correctness-gated benchmarks for PyTorch operators.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for _panel, _own in COMMANDS.items():
    for _module, _help in _own.items():
        app.command(_module.rpartition(".")[2], help=_help, rich_help_panel=_panel)(lambda: None)


def load_command(name: str) -> Any:
    """The command with its options, in place of the entry that `bench --help` lists."""
    module, help_ = next(
        each for own in COMMANDS.values() for each in own.items() if each[0].endswith(f".{name}")
    )
    command = import_module(f"bench.commands.{MODULE_NAMES.get(module, module)}").command
    own = typer.Typer(add_completion=False)
    own.command(name, cls=_Command, help=help_)(for_typer(command))
    return typer.main.get_command(own)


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
    sys.meta_path.insert(0, no_pandas := _NoPandas())
    try:
        with ending_on_bugs(), ending_on_errors():
            app(prog_name="bench")
    except SystemExit as ending:
        # Whatever is no answer, such as a mistyped option, must stop a `git bisect run`.
        if sys.argv[1:2] == ["bisect"] and ending.code not in GIT_ANSWERS and _git_is_bisecting():
            raise SystemExit(GIT_ABORT) from None
        raise
    finally:
        sys.meta_path.remove(no_pandas)


class _NoPandas:
    """No command uses it, and Arrow would import it as it makes its first array, in a third of a second."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name, name=name)


def _git_is_bisecting() -> bool:
    command = ["git", "bisect", "log"]
    try:
        return subprocess.run(command, capture_output=True, check=False).returncode == 0
    except OSError:
        return False
