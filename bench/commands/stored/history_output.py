"""Prints a history's events in the terminal."""

import shlex
import textwrap
from collections import Counter
from collections.abc import Sequence

from rich.console import Console

from bench import wording
from bench.history.analysis import HistoryAnalysis
from bench.history.changes import Change
from bench.history.detect.noise import MIN_LEVEL_RUNS
from bench.history.events import HistoryEvent
from bench.history.timeline import DEFAULT_SERIES, DatedRun
from bench.report.text import output
from bench.report.text.columns import Cell, print_grid

MAX_CASES = 5  # of each group in an event, without --all: the heading has said what they share
MAX_OUTLIER_RUNS = 3  # the newest, without --all
PAST_STATES = "accepted", "closed", "ended"  # listed only with --all


def print_history(history: HistoryAnalysis, everything: bool, given: Sequence[str] = ()) -> None:
    """`given` has the options that the commands which it offers must repeat."""
    out = output.console()
    cases = wording.count(len({analysis.series.id for analysis in history.analyses}), "case")
    runs = wording.count(len(history.runs), "run")
    output.line(out, f"Series {history.name}: {runs}, {cases}, threshold {history.threshold:g}%", "dim")
    sections = {
        "Open regressions": history.events_in("open", worse=True),
        "Unconfirmed: too new to tell from a spike": history.events_in("unconfirmed"),
        "Improvements": history.events_in("open", worse=False),
        "The machine's speed changed: the canaries moved too": history.events_in("machine") * everything,
        "The timing method changed, with an upgrade of bench": history.events_in("upgrade") * everything,
        **{state.capitalize(): history.events_in(state) for state in PAST_STATES if everything},
    }
    for heading, events in sections.items():
        if events:
            output.line(out, f"\n{heading}", "bold underline")
        for event in events:
            _print_event(out, event, history, everything)
    print(file=out.file)
    for event in [] if everything else _newest(history.events_in("machine")):
        at, moved = _commit_and_date(event.run), wording.percent_change(event.canaries or 1)
        output.line(
            out, f"{_cases(event)} moved with the machine at {at}: its canaries' times moved by {moved}."
        )
    for event in [] if everything else _newest(history.events_in("upgrade")):
        at = _commit_and_date(event.run)
        output.line(
            out, f"{_cases(event)} moved at {at}, where an upgrade of bench changed the timing method."
        )
    for outlier in history.outlier_runs[0 if everything else -MAX_OUTLIER_RUNS :]:
        moved = f"{wording.percent_change(outlier.ratio)} at {_commit_and_date(outlier.run)}"
        output.line(out, f"Nearly every time moved by {moved}. The machine is the likely cause.")
    needed = 2 * MIN_LEVEL_RUNS
    if short_series := sum(analysis.level.size < needed for analysis in history.analyses):
        output.line(
            out,
            f"With under {needed} runs, only a large or a paired step is found: {short_series:,} series.",
            "dim",
        )
    _print_totals(out, history, everything, given)


def print_changes(out: Console, changes: Sequence[Change], machines: bool = False) -> None:
    rows: list[list[Cell]] = [
        [
            "  " + change.series.title,
            (
                "" if change.ratio is None else wording.percent_change(change.ratio),
                "red" if change.worse else "blue",
            ),
            (change.interval_text, "dim"),
            *change.levels_text,
            (change.series.machine if machines else "", "dim"),
            (change.series.id, "dim"),
        ]
        for change in changes
    ]
    print_grid(out, ["  case", "change", "95% interval", "before", "after", "machine", "id"], rows, {1, 3, 4})


def _print_event(out: Console, event: HistoryEvent, history: HistoryAnalysis, everything: bool) -> None:
    first, previous = _commit_and_date(event.run), _commit_and_date(event.previous)
    if event.changes[0].creep:
        output.line(out, f"\nCreep since {previous}, past the threshold from {first}", "bold")
    elif event.from_the_start:
        output.line(out, f"\nSince the first run, at {first}", "bold")
    else:
        output.line(out, f"\nAt {first}, after {previous}", "bold")
    old, new = event.previous.manifest.build, event.run.manifest.build
    if old.torch != new.torch:
        output.line(out, f"  torch went from {old.torch} to {new.torch}.")
    if any(change.paired for change in event.changes):
        output.line(out, "  A paired comparison confirmed it.")
    if event.canaries:
        output.line(out, f"  The canaries' times moved by {wording.percent_change(event.canaries)}.", "dim")
    elif event.machine_wide:
        output.line(
            out, "  Nearly every case moved, on one machine. The machine is the likely cause.", "yellow"
        )
    for reason in dict.fromkeys(change.reason for change in event.changes if change.reason):
        output.line(out, f"  Accepted: {reason}")
    for group in event.groups:
        output.line(out, f"  {group.summary}", "red" if group.first.worse else "blue")
        shown = group.changes if everything else group.changes[:MAX_CASES]
        print_changes(out, shown, len(history.machines) > 1)
        if left := len(group.changes) - len(shown):
            output.line(out, f"  and {left:,} more", "dim")
        for reason in filter(None, dict.fromkeys(history.timeline.reasons[each.cause] for each in shown)):
            output.line(out, textwrap.indent(reason, "    "))
    if event.state == "open" and event.worse and not any(map(history.is_still_measured, event.changes)):
        output.line(
            out, "  The latest runs do not measure this on its machine, so they cannot close it.", "dim"
        )


def _print_totals(out: Console, history: HistoryAnalysis, everything: bool, given: Sequence[str]) -> None:
    states: Counter[str] = Counter(change.state for change in history.changes if change.worse)
    opened = states.pop("open", 0)
    none = "No verdict on the latest run" if history.incomplete else "No open regressions"
    counts = [wording.count(opened, "open regression") if opened else none]
    counts += [f"{states[state]:,} {state}" for state in ("unconfirmed", *PAST_STATES) if states[state]]
    hidden = not everything and history.events_in(*PAST_STATES, "machine", "upgrade")
    output.line(out, ", ".join(counts) + ("; --all lists the rest." if hidden else "."), "bold")
    if opened:
        series = [] if history.name == DEFAULT_SERIES else ["--series", history.name]
        unnamed = (event.id for event in history.events_in("open") if not event.run.manifest.commit)
        which = next(unnamed, "COMMIT")
        command = shlex.join(["bench", "accept", which, *series, *given, "--reason", "TEXT"])
        output.line(out, f"To accept an intended change: {command}", "dim")
    for name, count in history.other_series.items():
        has = wording.count(count, "open regression") if count else "none open"
        command = shlex.join(["bench", "regressions", "--series", name, *given])
        output.line(out, f"Series {name} has {has}: {command}", "bold" if count else "dim")


def _cases(event: HistoryEvent) -> str:
    return wording.count(len({change.series.id for change in event.changes}), "case")


def _newest(events: Sequence[HistoryEvent]) -> list[HistoryEvent]:
    return sorted(events, key=lambda event: event.run.date)[-MAX_OUTLIER_RUNS:]


def _commit_and_date(run: DatedRun) -> str:
    commit = run.manifest.commit
    return f"{commit[:12] if commit else 'run ' + run.manifest.id} ({run.date:%Y-%m-%d})"
