"""What `run`, `compare` and `show` share: printing a stored run, and ending a command that makes one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.commands.terminal import exit_status
from bench.commands.terminal.exit_status import Policy
from bench.errors import NothingToMeasure
from bench.records import Run
from bench.report.text import comparison_table, json_documents, output, run_table
from bench.report.text.markdown import as_markdown
from bench.serialisation import Json
from bench.store.run_files import save

MAX_SUMMARY_BYTES = 1_000_000  # under GitHub's 1 MiB a step, past which it drops the whole summary


def print_stored(run: Run, as_json: bool) -> None:
    compared = run.manifest.kind == "compare"
    if as_json:
        output.print_json(json_documents.comparison_json(run) if compared else json_documents.run_json(run))
    elif compared:
        comparison_table.print_comparison(run)
    else:
        run_table.print_run(run)


@contextmanager
def early_exits(policy: Policy, empty_json: Json | None, hint: str = "") -> Iterator[None]:
    """Exits on Ctrl-C, with `hint` in its message, or if no case is selected, printing any `empty_json`."""
    try:
        yield
    except KeyboardInterrupt:
        output.say(f"Interrupted. `bench show` prints the results so far{hint}.")
        raise SystemExit(exit_status.INTERRUPTED) from None
    except NothingToMeasure:
        if empty_json:
            output.print_json(empty_json)
        raise SystemExit(policy.exit_status([])) from None


def finish(run: Run, policy: Policy) -> int:
    """Writes the job summary, and gives the exit status that the run's results call for."""
    write_job_summary(run)
    if run.manifest.shard and not run.results:
        output.say("This shard has no cases.")
        return exit_status.SUCCESS
    return policy.exit_status(run.results)


def write_markdown(run: Run, path: Path | None) -> None:
    if path:
        save(path, as_markdown(run).encode())


def write_job_summary(run: Run) -> None:
    """Adds the run to what the step has written so far. Outside GitHub Actions, does nothing."""
    if not (name := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    try:
        with Path(name).open("ab", buffering=0) as file:
            room = MAX_SUMMARY_BYTES - (before := file.tell())
            text = f"\n{as_markdown(run, max(room - 1, 1))}".encode()
            if len(text) > room:
                output.say("The job summary is full, so this run is not in it.")
            elif file.write(text) < len(text):
                file.truncate(before)  # half a table would spoil what later commands add
                output.say(f"cannot write the job summary to {name}: there is no room on its disk")
    except OSError as error:  # the run is stored, so this must not change the exit status
        output.say(f"cannot write the job summary to {name}: {error.strerror}")
