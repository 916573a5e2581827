"""`bench time`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bench.cli import options

_AXES = "How the calls run"
_KEEPING = "Keeping the answer"


def _axis(name: str, example: str) -> Any:
    return typer.Option(f"--{name}", help=f"Such as {example}.", metavar="LIST", rich_help_panel=_AXES)


def time(
    calls: Annotated[
        list[str],
        typer.Argument(
            metavar="CALL...",
            help="torch.tanh, mine.py:tanh, or with a name and a mode: fused=mine.py:tanh@compile. "
            "The first is the baseline.",
            show_default=False,
        ),
    ],
    arg: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ARG",
            help="One argument: a shape (256x256, or 256x for a vector), a value (1.5), or dim=-1. "
            "A list, as in 64x64,256x256, makes a sweep.",
        ),
    ] = None,
    reference: Annotated[
        str | None,
        typer.Option(metavar="CALL", help="What gives the right answer. By default, the first call."),
    ] = None,
    tolerance: Annotated[
        list[str] | None,
        typer.Option(metavar="LIMITS", help="For approximate kernels, as in atol=1e-3 or sqnr_db=35."),
    ] = None,
    backend: Annotated[list[str] | None, _axis("backend", "dense,channels_last or cuda")] = None,
    mode: Annotated[list[str] | None, _axis("mode", "eager,compile")] = None,
    dtype: Annotated[list[str] | None, _axis("dtype", "float32,bfloat16")] = None,
    pass_: Annotated[list[str] | None, _axis("pass", "forward,backward")] = None,
    threads: Annotated[list[str] | None, _axis("threads", "1,4; 1 by default")] = None,
    timeout: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="The limit for loading the code, and for each call; 60 by default.",
            rich_help_panel=_AXES,
        ),
    ] = None,
    python: options.Python = None,
    isolation: options.Isolation = None,
    allow_unchecked: Annotated[
        bool, typer.Option("--allow-unchecked", help="Also time calls that cannot be checked.")
    ] = False,
    save: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the suite that this stands for.", rich_help_panel=_KEEPING),
    ] = None,
    results: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Store the run in this folder.", rich_help_panel=_KEEPING),
    ] = None,
    label: Annotated[
        str | None, typer.Option(help="A name to find the stored run by.", rich_help_panel=_KEEPING)
    ] = None,
    fail_on: options.FailOn = None,
    require: options.Require = None,
    as_json: options.AsJson = False,
) -> None:
    """Check, time and rank functions, with no suite file."""
    from bench.cli import exit_status, output, progress, run_output, stored_runs
    from bench.errors import BenchError
    from bench.jobs.time_typed import time_typed
    from bench.runner.sides import BuildChoice
    from bench.suite.write.command_line import TypedCalls

    policy = exit_status.Policy.parse(fail_on, require)
    if label is not None and results is None:
        raise BenchError("--label names a stored run, so it needs --results")
    axes = {"backend": backend, "mode": mode, "dtype": dtype, "pass": pass_, "threads": threads}
    typed = TypedCalls(calls, arg or (), reference, tolerance or (), axes, timeout)
    build = BuildChoice(python, isolation=isolation)
    with progress.watching() as watch:
        run = time_typed(typed, build, allow_unchecked, save, results, label, watch)
    if as_json:
        output.print_json(stored_runs.run_json(run) | {"run": None if results is None else run.id})
    elif results is None:
        run_output.print_results(run.results, output.console())
    else:
        run_output.print_run(run)
    if any(result.failed for result in run.results) and (hint := typed.hint()):
        output.say(hint)
    raise typer.Exit(policy.exit_status(run.results))
