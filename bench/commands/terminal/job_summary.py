"""Adds a run to the job summary of GitHub Actions."""

import os
from pathlib import Path

from bench.records import Run
from bench.report.text.markdown import as_markdown
from bench.report.text.output import say

MAX_SUMMARY_BYTES = 1_000_000  # under GitHub's 1 MiB a step, past which it drops the whole summary


def write_job_summary(run: Run) -> None:
    """Adds the run to what the step has written so far. Outside GitHub Actions, does nothing."""
    if not (name := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    try:
        with Path(name).open("ab", buffering=0) as file:
            room = MAX_SUMMARY_BYTES - (before := file.tell())
            text = f"\n{as_markdown(run, max(room - 1, 1))}".encode()
            if len(text) > room:
                say("The job summary is full, so this run is not in it.")
            elif file.write(text) < len(text):
                file.truncate(before)  # half a table would spoil what later commands add
                say(f"cannot write the job summary to {name}: there is no room on its disk")
    except OSError as error:  # the run is stored, so this must not change the exit status
        say(f"cannot write the job summary to {name}: {error.strerror}")
