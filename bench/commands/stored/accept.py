"""`bench accept`: adds open regressions to the file of accepted changes."""

import shlex
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Annotated

from bench import wording
from bench.commands import options
from bench.commands.options import Argument, Option
from bench.commands.stored import history_output
from bench.commands.stored.regressions import read_histories, refuse_incomplete
from bench.errors import BenchError
from bench.history.accepted_changes import DEFAULT_FILE, add_accepted, entries_for, same_commit
from bench.history.analysis import HistoryAnalysis, most_urgent
from bench.history.changes import Change
from bench.records import DEFAULT_THRESHOLD
from bench.report.text import output
from bench.suite.selection import parse_selection


def accept(
    names: Annotated[
        Sequence[str] | None,
        Argument("Commits, or ids of runs, cases or events, from `bench regressions`.", "WHERE"),
    ],
    reason: Annotated[str, Option("Why the change is accepted.", "TEXT")],
    results: options.Results = "results",
    *,
    select: options.Select = None,
    series: options.SeriesToRead = None,
    threshold: options.Threshold = DEFAULT_THRESHOLD,
    accepted: options.Accepted = None,
) -> tuple[list[Change], Path, dict[str, int]]:
    """Accepts the open regressions at these commits, run ids or case ids; with none, all of one series.

    It also gives how many stay open in each other series, unless one was named.
    """
    if not reason.strip():
        raise BenchError("--reason must say why the change is accepted")
    selected, path = parse_selection(select or ""), Path(accepted or DEFAULT_FILE)
    histories = read_histories(Path(results), series, threshold, path if path.exists() else None)
    history = histories[0]
    if series is None:
        # The history that `bench regressions` shows, unless only another has a regression at these names.
        having = [each for each in histories if any(_named(each, name) for name in names or ())]
        history = most_urgent(having or histories)
    runs = history.timeline.runs
    pending = [(event, c) for event in history.events for c in event.changes if c.is_finding]
    if not pending:
        refuse_incomplete(history.incomplete)
    if select:
        last_runs = {change.series.last_run for _, change in pending}
        selected.check_keys(case for index in last_runs for case in runs[index].stored.cases())
        ids_in = cache(lambda index: {case.id for case in runs[index].stored.cases() if selected(case)})
        pending = [(e, c) for e, c in pending if c.series.id in ids_in(c.series.last_run)]
    chosen: dict[int, Change] = {} if names else {id(change): change for _, change in pending}
    for name in names or ():
        named = _named(history, name)
        matches = {id(change): change for _, change in pending if id(change) in named}
        if not matches:
            places = dict.fromkeys(e.run.manifest.commit or e.run.manifest.id for e, _ in pending)
            elsewhere = f"; there are some at {', '.join(places)}" if places else ""
            raise BenchError(f"no open regression at {name!r}{' matches -k' if select else ''}{elsewhere}")
        chosen |= matches
    if entries := entries_for(chosen.values(), runs, reason.strip(), threshold):
        add_accepted(path, entries, {change.series.id: change.series.title for change in chosen.values()})
    others = (each for each in histories if series is None and each is not history and each.findings)
    return list(chosen.values()), path, {each.name: len(each.findings) for each in others}


def command(
    job: Annotated[partial[tuple[list[Change], Path, dict[str, int]]], accept],
    everything: Annotated[bool, Option("Accept every open regression of one series.", flag="--all")] = False,
) -> None:
    names, select = job.keywords["names"], job.keywords["select"]
    if (names and everything) or not (names or everything or select):
        raise BenchError("name what to accept: a commit, a run id or a case id, or else give -k or --all")
    changes, path, still_open = job()
    if changes:
        history_output.print_changes(output.console(), changes)
        count = wording.count(len(changes), "change")
        print(wording.printable(f"Accepted {count} in {path}. Commit that file to your repository."))
    else:
        output.say("no open regression to accept")
    for name, number in still_open.items():
        has, option = wording.count(number, "open regression"), shlex.join(["--series", name])
        print(wording.printable(f"Series {name} still has {has}. To accept there too, add {option}."))


def _named(history: HistoryAnalysis, name: str) -> set[int]:
    """The `id` of each open regression at this commit or run, or of this case or event."""
    return {
        id(change)
        for event in history.events
        for change in event.changes
        for manifest in (event.run.manifest, history.timeline.runs[change.run].manifest)
        if change.is_finding
        and (name in (manifest.id, change.series.id, event.id) or same_commit(name, manifest.commit))
    }
