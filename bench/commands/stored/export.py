"""`bench export`: writes a stored run in another tool's format."""

import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated

from bench import wording
from bench.commands import options
from bench.commands.options import Option
from bench.commands.timing.show import read_run
from bench.errors import BenchError, NothingToMeasure, as_bench_errors
from bench.interop.writers import bencher, github_action, junit, pytest_benchmark, pytorch_v3, results_csv
from bench.metrics import measurements
from bench.records import Location, Result, Run
from bench.report.text import output
from bench.report.text.markdown import as_markdown
from bench.store import run_files


@dataclass(frozen=True)
class _Format:
    write: Callable[[Run], str]
    can_hold: Callable[[Result], object] = lambda _: True  # a format that cannot mark a failure omits it


@dataclass(frozen=True)
class Export:
    text: str
    run: Run
    left_out: tuple[Result, ...]  # that the format cannot hold
    damaged: tuple[str, ...]  # a message for each run that was skipped


FORMATS = {
    "pytest-benchmark": _Format(pytest_benchmark.write, pytest_benchmark.can_hold),
    "csv": _Format(results_csv.write),
    "junit": _Format(junit.write),
    "markdown": _Format(as_markdown),
    "github-action-benchmark": _Format(github_action.write, github_action.can_hold),
    "bencher": _Format(bencher.write, measurements),
    "bencher-v1": _Format(partial(bencher.write, version=1), measurements),
    "pytorch-v3": _Format(pytorch_v3.write, measurements),
}
_BY_SUFFIX = {".csv": "csv", ".xml": "junit", ".md": "markdown"}


@as_bench_errors()
def export(
    run: options.RunName = None,
    format: Annotated[str | None, Option(f"One of {', '.join(FORMATS)}.", "NAME")] = None,
    out: Annotated[Location | None, Option("Write to this file, not stdout.", "FILE")] = None,
    results: options.Results = "results",
    select: options.Select = None,
) -> Export:
    """Exports a run, by default the latest. It is also written to `out`, whose suffix can name the format."""
    name = (format or _BY_SUFFIX.get(Path(out or "").suffix.lower(), "")).lower().replace("_", "-")
    if name not in FORMATS:
        problem = f"unknown format {format!r}" if format else "give a --format"
        raise BenchError(f"{problem}{wording.suggestion(name, FORMATS)}")
    chosen = FORMATS[name]
    found, damaged = read_run(results, run, select)
    if select and not found.results:
        raise NothingToMeasure(f"no case of run {found.id} matches -k")
    if not (kept := tuple(filter(chosen.can_hold, found.results))):
        raise NothingToMeasure(f"run {found.id} has no result that {name} can hold")
    text = chosen.write(replace(found, results=kept))
    if out is not None:
        run_files.save(Path(out), text.encode())
    return Export(text, found, tuple(r for r in found.results if not chosen.can_hold(r)), damaged)


def command(job: Annotated[partial[Export], export]) -> None:
    done = job()
    output.say_skipped(done.damaged)
    if not done.run.finished:
        output.say(
            f"Run {done.run.id} is unfinished: it did not reach {wording.count(done.run.pending, 'case')}."
        )
    if done.left_out:
        kinds = Counter("not a time" if result.figure else result.status for result in done.left_out)
        counted = ", ".join(f"{number:,} {kind}" for kind, number in kinds.items())
        output.say(f"This format cannot hold {wording.count(len(done.left_out), 'case')}: {counted}.")
    if job.keywords["out"] is None:
        sys.stdout.buffer.write(done.text.encode())
