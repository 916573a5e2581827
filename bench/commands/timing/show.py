"""`bench show`: prints one stored run."""

from dataclasses import replace
from pathlib import Path

from bench.commands import options
from bench.commands.terminal import stored_runs
from bench.errors import BenchError
from bench.records import Location, Run
from bench.report.text import output
from bench.store.reader import open_store
from bench.suite.selection import parse_selection


def read_run(results: Location, name: str | None, select: str | None) -> tuple[Run, tuple[str, ...]]:
    """The run with its selected cases, and a message for each damaged run that was skipped."""
    selected, store = parse_selection(select or ""), open_store(Path(results))
    run = (store.as_latest(store.find()) if name is None else store.find(name)).read()
    selected.check_keys(result.case for result in run.results)
    kept = tuple(result for result in run.results if selected(result.case))
    return replace(run, results=kept), store.damaged


def command(
    run: options.RunName,
    select: options.Select,
    results: options.Results = "results",
    markdown: options.Markdown = None,
    as_json: options.AsJson = False,
) -> None:
    found, damaged = read_run(results, run, select)
    output.say_skipped(damaged)
    if markdown and found.manifest.kind != "compare":
        raise BenchError(f"--markdown is for a comparison, which run {found.id} is not")
    stored_runs.print_stored(found, as_json)
    stored_runs.write_markdown(found, markdown)
