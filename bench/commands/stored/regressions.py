"""`bench regressions`: finds lasting changes in the stored history."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from bench import wording
from bench.commands import options
from bench.commands.options import Option
from bench.commands.stored import history_output
from bench.commands.terminal import exit_status
from bench.errors import BenchError, as_bench_errors
from bench.history.accepted_changes import read_accepted
from bench.history.analysis import HistoryAnalysis, analyse, most_urgent
from bench.history.timeline import IncompleteRun, choose_history, read_timeline
from bench.records import DEFAULT_THRESHOLD
from bench.report.text import output
from bench.store.reader import open_store


@as_bench_errors()
def regressions(
    results: options.Results = "results",
    *,
    series: options.SeriesToRead = None,
    threshold: options.Threshold = DEFAULT_THRESHOLD,
    accepted: options.Accepted = None,
) -> HistoryAnalysis:
    """Analyses one history. `accepted` is the file of accepted changes, if it is not the default one.

    With no `series`, it is one that has an open regression, if any has.
    """
    histories = read_histories(Path(results), series, threshold, Path(accepted) if accepted else None)
    chosen = most_urgent(histories) if series is None else histories[0]
    unmatched = [entry for entry in chosen.unmatched if all(entry in each.unmatched for each in histories)]
    others = {each.name: len(each.findings) for each in histories if each is not chosen and series is None}
    read = histories if series is None else [chosen]
    unreadable = tuple(dict.fromkeys(message for each in read for message in each.timeline.unreadable))
    timeline = replace(chosen.timeline, unreadable=unreadable)
    return replace(chosen, timeline=timeline, unmatched=unmatched, other_series=others)


def command(
    job: Annotated[partial[HistoryAnalysis], regressions],
    everything: Annotated[
        bool, Option("List every case, and closed and accepted events too.", flag="--all")
    ] = False,
    fail_on: exit_status.FailOn = None,
    as_json: options.AsJson = False,
) -> int:
    policy, found = exit_status.Policy.parse(fail_on), job()
    output.say_skipped(found.timeline.skipped)
    for entry in found.unmatched:
        where = f"commit {entry.commit}" if entry.commit else f"run {entry.run}"
        output.say(f"warning: the accepted entry for {where} matches no regression ({entry.reason})")
    if as_json:
        output.print_json(found.public())
    else:
        results, threshold, accepted = (job.keywords[name] for name in ("results", "threshold", "accepted"))
        given = ["--results", results] * (results != "results")
        given += ["--threshold", f"{threshold:.12g}"] * (threshold != DEFAULT_THRESHOLD)
        given += ["--accepted", accepted] * (accepted is not None)
        history_output.print_history(found, everything, given)
    unconfirmed = any(change.worse and change.state == "unconfirmed" for change in found.changes)
    if found.findings or (unconfirmed and "unconfirmed" in policy.fail_on):
        return exit_status.FINDING
    if unreadable := found.timeline.unreadable:
        count = wording.count(len(unreadable), "run")
        raise BenchError(f"{count} could not be read, and may hide a regression; mend or remove each")
    if not found.analyses:
        output.say("no finished run has a result")
        return exit_status.NOTHING_MEASURED
    refuse_incomplete(found.incomplete)
    return exit_status.SUCCESS


def refuse_incomplete(runs: Iterable[IncompleteRun]) -> None:
    """Every command that reads history calls this before it says that nothing is wrong."""
    for run in runs:
        remedy = "Run it again, finish it with `bench run --resume`, or delete its folder"
        raise BenchError(f"the latest run of series {run.series} may hide a regression: {run.why}. {remedy}.")


def read_histories(
    results: Path, series: str | None, threshold: float, accepted: Path | None
) -> list[HistoryAnalysis]:
    """The named history first. The others follow if none is named, or if an accepted entry may be theirs."""
    options.check_threshold(threshold)
    entries, store = read_accepted(accepted), open_store(results)
    first = choose_history(store, series)
    histories = [analyse(read_timeline(store, first), first, threshold, entries)]
    if series is None or histories[0].unmatched:
        names = dict.fromkeys(run.manifest.series for run in store.runs if run.manifest.series != first)
        histories += [analyse(read_timeline(store, name), name, threshold, entries) for name in names]
    return histories
