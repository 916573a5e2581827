"""`bench report`: writes the stored runs as a static site, or one of them as a single page."""

import gc
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from bench.commands import options
from bench.commands.options import Argument, Option
from bench.errors import BenchError
from bench.history.accepted_changes import read_accepted
from bench.history.analysis import HistoryAnalysis, analyse, most_urgent
from bench.history.timeline import choose_history, read_timeline
from bench.records import DEFAULT_THRESHOLD, Location
from bench.report.site.commands import Commands
from bench.report.site.links import CommitLinks, page_name
from bench.report.site.processes import in_background
from bench.report.site.writer import write_single, write_site
from bench.report.text import output
from bench.store.reader import open_store

# At Python's usual 700, collecting garbage takes a tenth of the report's time.
OBJECTS_PER_COLLECTION = 100_000


@dataclass(frozen=True)
class Report:
    index: Path
    damaged: tuple[str, ...]  # a message for each run that was left out
    unfinished: tuple[str, ...] = ()  # the ids of runs that have a page, but are not in the history


def report(
    results: options.Results = "results",
    out: Annotated[
        Location, Option("The site's folder. With --single-file it may be FILE.html.", "DIR")
    ] = "reports",
    run: Annotated[
        str | None, Argument("The id or label of a run to show in place of the overview.", "RUN")
    ] = None,
    *,
    single_file: Annotated[bool, Option("Write RUN, or the latest run, as one HTML file.")] = False,
    series: options.SeriesToRead = None,
    threshold: options.Threshold = DEFAULT_THRESHOLD,
    accepted: options.Accepted = None,
    repo: Annotated[str | None, Option("The repository that commits link to.", "URL")] = None,
    _parallel: bool = False,
) -> Report:
    """The index shows `run`, or a store's only run, and otherwise the overview of `series`.

    With no `series`, that is one with an open regression, if any has one. `_parallel` starts processes that
    import the main module, so a script that does not expect that must not set it.
    """
    options.check_threshold(threshold)
    store, commits, target = open_store(Path(results)), CommitLinks(repo), Path(out)
    commands = Commands(Path(results), target, threshold, Path(accepted) if accepted else None, repo)
    wanted = store.find(run)
    home = choose_history(store, wanted.manifest.series if run is not None and series is None else series)
    if single_file:
        if run is None:
            own = [each for each in store.runs if series in (None, each.manifest.series)]
            wanted = store.as_latest(own[-1])
        if target.suffix.lower() not in (".html", ".htm"):
            target /= Path(page_name(wanted.manifest.id)).name
        return Report(write_single(target, wanted, commits, commands), store.damaged)
    if target.suffix.lower() in (".html", ".htm") and not target.is_dir():
        raise BenchError(f"the site is a folder; for {target} as one page, add --single-file")
    if run is not None:
        wanted.table()  # so that a damaged one is refused before anything is written
    entries = read_accepted(Path(accepted) if accepted else None)
    with in_background(store.runs, _parallel) as background:
        timeline = read_timeline(store)
        readable = [*(dated.stored for dated in timeline.runs), *timeline.unfinished]
        if not readable:
            raise BenchError("\n".join([f"no run in {store.folder} can be read", *timeline.damaged]))
        names = dict.fromkeys([home, *(each.manifest.series for each in readable)])

        def histories() -> list[HistoryAnalysis]:
            found = [analyse(timeline, name, threshold, entries) for name in names]
            first = most_urgent(found) if run is None and series is None else found[0]
            return sorted(found, key=lambda history: history is not first)

        # An unfinished run's own page says that it is. The page of the run before a damaged one would not.
        is_alone = len(readable) == 1 and not (timeline.incomplete and timeline.runs)
        index_run = wanted if run is not None else readable[0] if is_alone else None
        index, damaged = write_site(target, timeline, histories, commits, commands, index_run, background)
    return Report(index, damaged, tuple(each.manifest.id for each in timeline.unfinished))


def command(job: Annotated[partial[Report], report]) -> None:
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    written = job(_parallel=True)
    output.say_skipped(written.damaged)
    for unfinished in written.unfinished:
        output.say(f"run {unfinished} is unfinished: it has a page, and is left out of the history")
    print(written.index)
