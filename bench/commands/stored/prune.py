"""`bench prune`: deletes old runs, and keeps of each only what history reads."""

import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Annotated

from bench import wording
from bench.commands import options
from bench.commands.options import Option
from bench.history.accepted_changes import read_accepted
from bench.history.analysis import analyse
from bench.history.retention import prunable_runs
from bench.history.timeline import CONFIRMS, HISTORY_COLUMNS, read_timeline
from bench.records import DEFAULT_THRESHOLD
from bench.report.text import columns, output
from bench.store import writer
from bench.store.reader import open_store

KEEP_DAYS = 90  # a release cycle, within which any run may still be needed
MAX_DAYS = 36_500  # a century; much more would overflow a date


def command(
    keep_days: Annotated[
        int, Option("Keep every run of the last N days.", "N", min=0, max=MAX_DAYS)
    ] = KEEP_DAYS,
    yes: Annotated[bool, Option("Delete the runs that are listed.")] = False,
    threshold: options.Threshold = DEFAULT_THRESHOLD,
    accepted: options.Accepted = None,
    results: options.Results = "results",
) -> None:
    options.check_threshold(threshold)
    entries = read_accepted(Path(accepted) if accepted else None)
    store = open_store(Path(results))
    store.find()
    timeline = read_timeline(store)
    names = {series.history for series in timeline.series}
    changes = (change for name in names for change in analyse(timeline, name, threshold, entries).changes)
    before = datetime.now(timezone.utc) - timedelta(days=keep_days)
    prunable = prunable_runs(timeline, changes, entries, before)
    gone = {run.manifest.id for run in (*prunable, *store.pruned.runs)}
    prunable += [run for run in store.runs if run.manifest.details.get(CONFIRMS) in gone and run.finished]
    kept = len(store.runs) - len(prunable)
    for message in timeline.skipped:
        output.say(f"left alone: {message}")
    if not prunable:
        print(f"Nothing to delete: {wording.count(kept, 'run')} kept.")
        return
    manifests = [run.manifest for run in prunable]
    rows = [[m.id, m.kind, m.series, m.commit or "", m.label or ""] for m in manifests]
    columns.print_grid(output.console(), ["run", "kind", "series", "commit", "label"], rows)
    folders = [part.folder for run in prunable for part in run.parts]
    size = sum(path.stat().st_size for folder in folders for path in folder.iterdir() if path.is_file())
    amount = f"{wording.count(len(prunable), 'run')} ({wording.memory(size)})"
    if not yes:
        print(f"Would delete {amount}, and keep {kept:,}. Add --yes to do it.")
        return
    sys.stdout.flush()
    for run in prunable:
        writer.prune(run, HISTORY_COLUMNS)
    print(f"Deleted {amount}, and kept {kept:,}.")
