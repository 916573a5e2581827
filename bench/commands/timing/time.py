"""`bench time`: gates, times and ranks the calls on a command line."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from bench.commands import options
from bench.commands.measuring.measurement import measuring, store_finished
from bench.commands.options import Argument, Option
from bench.commands.terminal import exit_status
from bench.commands.terminal.progress import watching
from bench.errors import BenchError, explaining_os_errors
from bench.paths import resolved, with_home
from bench.plans.gating import made_thorough
from bench.plans.rounds import timing_plan
from bench.records import Run, Settings
from bench.report.text import json_documents, output, run_table
from bench.runner.builds.sides import BuildChoice
from bench.runner.work import Work
from bench.store.run_files import whole_file
from bench.suite.load.loader import SUFFIXES, cases_in
from bench.suite.load.yaml_document import TypedText
from bench.suite.write.command_line import TypedCalls
from bench.suite.write.yaml_writer import suite_text

SAVED_MARK = "# Written by `bench time --save`, which may replace this file while it has this line.\n"


_AXES = "How the calls run"
_KEEPING = "Keeping the answer"


def _axis(example: str) -> Option:
    return Option(f"Such as {example}.", "LIST", _AXES)


def _typed_calls(
    calls: Annotated[
        Sequence[str],
        Argument(
            "torch.tanh, mine.py:tanh, or with a name, and a mode, dtype or keyword of its own: "
            "fused=mine.py:tanh@compile@bfloat16@terms=5. The first is the baseline.",
            "CALL...",
        ),
    ],
    arg: Annotated[
        Sequence[str],
        Option(
            "One argument: a shape (256x256, or 256x for a vector), a value (1.5), or dim=-1. "
            "A list, as in 64x64,256x256, makes a sweep.",
            "ARG",
        ),
    ],
    tune: Annotated[
        Sequence[str],
        Option(
            "A keyword argument and the values to try, as in block=32,64,128. "
            "Of several calls, the first is not tuned.",
            "KEY=LIST",
        ),
    ],
    reference: Annotated[
        str | None, Option("What gives the right answer. By default, the first call.", "CALL")
    ],
    tolerance: Annotated[
        Sequence[str], Option("For approximate kernels, as in atol=1e-3 or sqnr_db=35.", "LIMITS")
    ],
    backend: Annotated[Sequence[str] | None, _axis("dense,channels_last or cuda")],
    mode: Annotated[Sequence[str] | None, _axis("eager,compile")],
    dtype: Annotated[Sequence[str] | None, _axis("float32,bfloat16")],
    pass_: Annotated[Sequence[str] | None, _axis("forward,backward")],
    threads: Annotated[Sequence[str] | None, _axis("1,4; 1 by default")],
    timeout: Annotated[
        float | None,
        Option("The limit for loading the code, and for each call; 60 by default.", "SECONDS", _AXES),
    ],
) -> TypedCalls:
    axes = {"backend": backend, "mode": mode, "dtype": dtype, "pass": pass_, "threads": threads}
    return TypedCalls(calls, arg, reference, tolerance, axes, timeout, tune)


def command(
    typed: Annotated[TypedCalls, _typed_calls],
    policy: exit_status.PolicyOptions,
    python: options.Python = None,
    isolation: options.Isolation = None,
    allow_unchecked: options.AllowUnchecked = False,
    thorough: options.Thorough = False,
    save: Annotated[Path | None, Option("Write the suite that this stands for.", "FILE", _KEEPING)] = None,
    results: Annotated[Path | None, Option("Store the run in this folder.", "DIR", _KEEPING)] = None,
    label: Annotated[str | None, Option("A name to find the stored run by.", panel=_KEEPING)] = None,
    as_json: options.AsJson = False,
) -> int:
    if label is not None and results is None:
        raise BenchError("--label names a stored run, so it needs --results")
    cases = made_thorough(cases_in([TypedText(_text(typed, Path.cwd()))]), thorough)
    if save:
        _save(typed, with_home(save))
    settings = Settings.for_rounds(None, Settings.visit_ms, allow_unchecked)
    work = Work(timing_plan(cases, settings), [BuildChoice(python, isolation=isolation)])
    with watching() as watch, measuring(work, watch) as measurement:
        manifest = measurement.new_manifest(settings=settings, label=label)
        run = Run(manifest, measurement.results(cases))
    if results is not None:
        store_finished(run, results)
    if as_json:
        output.print_json(json_documents.run_json(run) | {"run": None if results is None else run.id})
    elif results is None:
        run_table.print_results(run.results, output.console())
    else:
        run_table.print_run(run)
    if any(result.failed for result in run.results) and (hint := typed.hint()):
        output.say(hint)
    return policy.exit_status(run.results)


def _text(typed: TypedCalls, folder: Path) -> str:
    head, benchmarks = typed.suite(folder)
    return suite_text(head, {"": benchmarks}, ())


def _save(typed: TypedCalls, path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise BenchError(f"--save: a suite's file ends in .yaml, and {path} does not")
    with explaining_os_errors("write", path):
        if path.exists() and not path.read_bytes().startswith(SAVED_MARK.encode()):
            raise BenchError(f"--save: {path} exists, and `bench time` did not write it; name another file")
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(resolved(path)) as file:
            file.write((SAVED_MARK + _text(typed, resolved(path.parent))).encode())
