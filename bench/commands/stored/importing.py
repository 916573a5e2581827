"""`bench import`: adds other tools' results to the store."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Literal

from bench import wording
from bench.commands import options
from bench.commands.measuring.invocation import commit_and_date
from bench.commands.options import Argument, Option
from bench.errors import BenchError, as_bench_errors, explaining_os_errors
from bench.grouping import group_by
from bench.interop.dates_and_numbers import parse_date
from bench.interop.deduplication import Deduplicator
from bench.interop.direction import Directions
from bench.interop.format_detection import files_in, read_file
from bench.interop.imported_results import ImportedRun, ImportOptions, InputFile, Remark
from bench.paths import each_path
from bench.records import Locations, Run
from bench.report.text import output
from bench.store import writer
from bench.store.reader import StoredRun, open_store

MAX_REMARKS_LISTED = 20  # lines: more would scroll the first ones away
MAX_PLACES_LISTED = 5  # on each of those lines
MAX_IDS_LISTED = 4  # more no longer fit a line
MAX_UNITS_LISTED = 10  # of figures, so that a misread unit is seen at once
_PANEL = "If the file does not say"


@dataclass
class Imported:
    stored: list[StoredRun] = field(default_factory=list)  # that were added
    added: int = 0  # results
    known: int = 0  # results that the store had already
    times: int = 0  # among those added
    figures: Counter[tuple[str, bool]] = field(default_factory=Counter)  # by unit and direction
    skipped: tuple[Remark, ...] = ()
    warnings: tuple[Remark, ...] = ()

    @cached_property
    def runs(self) -> tuple[Run, ...]:
        """Read from the store when they are asked for, since a long history does not fit in memory."""
        return tuple(run.read() for run in self.stored)

    def count(self, run: Run) -> Run:
        self.added += len(run.results)
        self.times += sum(result.timing is not None for result in run.results)
        self.figures.update((r.figure.unit, r.figure.higher_is_better) for r in run.results if r.figure)
        return run


@as_bench_errors()
def import_results(
    *files: Annotated[Locations, Argument("Files, or folders of them.", "FILE")],
    results: options.Results = "results",
    unit: Annotated[
        str | None, Option("The unit of values that have none, such as ms or MB.", panel=_PANEL)
    ] = None,
    higher_is_better: Annotated[
        bool, Option("Higher is better for every figure, and in a file of only durations.", panel=_PANEL)
    ] = False,
    higher: Annotated[
        Sequence[str], Option("Higher is better in this unit, or for this benchmark.", "UNIT", _PANEL)
    ] = (),
    lower: Annotated[Sequence[str], Option("The same, where lower is better.", "UNIT", _PANEL)] = (),
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, Option("How to read a date such as 01/02/2026.", panel=_PANEL)
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, Option("How to read a number such as 1,234.", panel=_PANEL)
    ] = None,
    x_names: Annotated[
        str | Iterable[str] | None,
        Option("The columns of a Triton table that hold sizes, such as M,N,K.", "LIST", _PANEL),
    ] = None,
    label: options.Label = None,
    series: options.Series = "default",
    commit: options.Commit = None,
    commit_date: options.CommitDate = None,
) -> Imported:
    """Adds the results in these files or folders that the store lacks. On any error it adds nothing."""
    if not (paths := list(each_path(files))):
        raise BenchError("name a file to import")
    if date_order not in (None, "dmy", "mdy", "ymd"):
        raise BenchError(f"the date order is dmy, mdy or ymd, not {date_order!r}")
    if decimal not in (None, "point", "comma"):
        raise BenchError(f"the decimal mark is point or comma, not {decimal!r}")
    names = x_names.split(",") if isinstance(x_names, str) else x_names or ()
    options = ImportOptions(unit, date_order, decimal, tuple(name.strip() for name in names))
    named = ({each} if isinstance(each, str) else set(each) for each in (higher, lower))
    directions = Directions(higher_is_better, *named)
    commit, date = commit_and_date(commit, commit_date)

    def with_commit(run: ImportedRun) -> ImportedRun:
        if run.grows and (commit or date):
            raise BenchError(
                "a history names its own commits and dates; leave out --commit and --commit-date"
            )
        own_date = run.commit_date if commit in (None, run.commit) else None
        return replace(run, commit=commit or run.commit, commit_date=parse_date(date) if date else own_date)

    read: list[tuple[InputFile, Iterable[ImportedRun]]] = []
    for path in paths:
        with explaining_os_errors("read", path):
            inside = files_in(path, Path(results)) if path.is_dir() else [path]
        found = [(file := InputFile(each, options), read_file(file)) for each in inside]
        if not any(runs for _, runs in found):
            raise BenchError(f"{path} holds no results")
        read += found
    # In a folder, an empty file is no error: pytest-benchmark saves one when every test fails.
    for file in (file for file, runs in read if not runs):
        file.skip("the whole file", "no results")
    directed = directions.applied(read)
    done = store_new_results((map(with_commit, runs) for runs in directed), Path(results), label, series)
    skipped = tuple(remark for file, _ in read for remark in file.skipped)
    return replace(done, skipped=skipped, warnings=tuple(each for file, _ in read for each in file.warnings))


def store_new_results(
    files: Iterable[Iterable[ImportedRun]], results: Path, label: str | None, series: str
) -> Imported:
    """Holds one run at a time."""
    done = Imported()
    with writer.importing_into(results):
        deduplicator = Deduplicator(open_store(results), label, series)
        new: Iterator[Run] = (run for runs in files for run in deduplicator.new_runs(runs))
        stored = writer.add_finished(results, map(done.count, new))
    return replace(done, stored=stored, known=deduplicator.known)


def command(job: Annotated[partial[Imported], import_results], as_json: options.AsJson = False) -> None:
    done = job()
    _say_remarks("skipped", done.skipped)
    _say_remarks("warning", done.warnings)
    for (named, higher), number in done.figures.most_common(MAX_UNITS_LISTED):
        what = f"in {named!r}" if named else "with no unit (see --unit)"
        better = "higher" if higher else "lower"
        output.say(f"Not a time: {wording.count(number, 'value')} {what}, where {better} is better.")
    if job.keywords["higher_is_better"] and done.times:
        unchanged = wording.count(done.times, "time")
        output.say(f"--higher-is-better was not applied to {unchanged}, for which lower is better.")
    ids = [run.manifest.id for run in done.stored]
    if as_json:
        remarks = {key: [each._asdict() for each in getattr(done, key)] for key in ("skipped", "warnings")}
        output.print_json({"runs": ids, "added": done.added, "known": done.known, **remarks})
        return
    runs = wording.count(len(ids), "run")
    if len(ids) <= MAX_IDS_LISTED:
        runs += f" ({', '.join(ids)})"
    known = f"; the store had {done.known:,} already" if done.known else ""
    print(f"Imported {wording.count(done.added, 'result')}{f' as {runs}' if ids else ''}{known}.")


def _say_remarks(kind: str, remarks: Sequence[Remark]) -> None:
    """One line for each file and reason."""
    groups = list(group_by(remarks, lambda remark: (remark.file, remark.reason)).items())
    for (file, reason), alike in groups[:MAX_REMARKS_LISTED]:
        places = ", ".join(remark.place for remark in alike[:MAX_PLACES_LISTED])
        more = f" and {len(alike) - MAX_PLACES_LISTED:,} more" if len(alike) > MAX_PLACES_LISTED else ""
        output.say(f"{kind}: {file}: {places}{more}: {reason}")
    if rest := sum(len(alike) for _, alike in groups[MAX_REMARKS_LISTED:]):
        output.say(f"{kind}: {rest:,} more; --json lists them all")
