"""Turns imported runs into runs for the store, and leaves out the results that it already has."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta, timezone

from bench import __version__
from bench.errors import BenchError
from bench.grouping import group_by
from bench.interop.imported_results import ImportedResult, ImportedRun
from bench.records import Build, Figure, Manifest, Result, Run, Settings
from bench.serialisation import digest
from bench.store.reader import Store

Fingerprint = tuple[object, ...]
KnownResults = Counter[int]  # counts the hash of each fingerprint, and of each case id

SOURCE_KEY = "occasion"  # under which a manifest's details hold the digest of its source
_FIGURE_COLUMNS = "value", "unit", "higher_is_better"
UNPACKED_SOURCES = 4  # enough for the reruns of a few commits to alternate


class _CountsBySource:
    """A Counter of hashes for each source. All but the latest are packed, at a tenth of the memory."""

    def __init__(self, initial: Callable[[str], Iterable[int]] = lambda _: ()) -> None:
        self._initial = initial
        self._packed: dict[str, array[int]] = {}
        self._latest: dict[str, KnownResults] = {}

    def of(self, source: str) -> KnownResults:
        if source not in self._latest:
            if len(self._latest) == UNPACKED_SOURCES:
                oldest = next(iter(self._latest))
                self._packed[oldest] = array("q", self._latest.pop(oldest).elements())
            self._latest[source] = Counter(self._packed.pop(source, ()) or self._initial(source))
        return self._latest[source]


class Deduplicator:
    """Takes files one by one, and keeps only the results that are new.

    A source is one run of a tool: on a machine, at a commit and a time. A result is known if the store has
    it from the same source, so a history that has grown adds only its new rows. Any other tool's run is
    kept whole, unless all of it is known.
    """

    def __init__(self, store: Store, label: str | None, series: str) -> None:
        self.known = 0  # results that were left out
        self._label, self._series = label, series
        self._stored = group_by(store.runs, lambda stored: stored.manifest.details.get(SOURCE_KEY))
        self._known = _CountsBySource(self._stored_from)  # `new_runs` counts new results into these too
        self._ids = {stored.manifest.id for stored in store.runs}
        self._times = {stored.manifest.time for stored in store.runs}
        self._next_time: dict[datetime, datetime] = {}
        self._now = datetime.now(timezone.utc)

    def new_runs(self, file: Iterable[ImportedRun]) -> Iterator[Run]:
        counted = _CountsBySource()
        for run in file:
            # Only a history has runs that nothing but their environment tells apart.
            environment = [run.environment] if run.environment and run.grows else []
            source = digest(
                [self._series, run.tool, run.machine.key, run.commit, str(run.time), *environment]
            )
            known, in_file = self._known.of(source), counted.of(source)
            seen_before = bool(known)
            results, new = [imported.to_result(run.tool) for imported in run.results], []
            for imported, result in zip(run.results, results, strict=True):
                fingerprint = _hash(_fingerprint(result))
                in_file[fingerprint] += 1
                if in_file[fingerprint] > known[fingerprint]:
                    if seen_before:
                        _refuse_reinterpretation(imported, known)
                    known[fingerprint] += 1
                    known[_hash(result.case.id)] = 1
                    new.append(result)
            if new and not run.grows:
                new = results
            self.known += len(results) - len(new)
            if new:
                yield Run(self._manifest(run, source, new), tuple(new))

    def _stored_from(self, source: str) -> Iterator[int]:
        for run in self._stored.get(source, ()):
            for row in run.table(["id", "status", "time_ns", *_FIGURE_COLUMNS]).to_pylist():
                figure = [row[name] for name in _FIGURE_COLUMNS] if row["value"] is not None else []
                yield _hash((row["id"], row["status"], row["time_ns"], *figure))
                yield _hash(row["id"])

    def _manifest(self, run: ImportedRun, source: str, results: list[Result]) -> Manifest:
        time = self._free_time(run.time or self._now)
        # The id comes from the content, so that two stores which imported one file merge without duplicates.
        name = digest([source, [_fingerprint(result) for result in results]])
        while (run_id := f"{time:%Y%m%d-%H%M%S}-{name[:6]}") in self._ids:
            name = digest(name)
        self._ids.add(run_id)
        return Manifest(
            id=run_id,
            time=_iso(time),
            build=Build(run.torch, commit="", python=run.python, config="", capability="", fingerprint=""),
            machine=run.machine,
            settings=Settings(rounds=1, visit_ms=0, allow_unchecked=True),
            label=self._label,
            series=self._series,
            commit=run.commit,
            commit_date=run.commit_date.isoformat() if run.commit_date else None,
            bench=__version__,
            kind="import",
            details={"tool": run.tool, SOURCE_KEY: source}
            | ({"environment": run.environment} if run.environment else {}),
        )

    def _free_time(self, wanted: datetime) -> datetime:
        """The store orders runs by time, so runs of one date are a microsecond apart, in the file's order."""
        time = self._next_time.get(wanted, wanted)
        while _iso(time) in self._times:
            time += timedelta(microseconds=1)
        self._times.add(_iso(time))
        self._next_time[wanted] = time
        return time


def _iso(time: datetime) -> str:
    return time.isoformat(timespec="microseconds")


def _fingerprint(result: Result) -> Fingerprint:
    figure = [getattr(result.figure, name) for name in _FIGURE_COLUMNS] if result.figure else []
    return result.case.id, result.status, result.time_ns, *figure


def _hash(value: object) -> int:
    """By its text, since Python gives some different numbers, such as -1 and -2, one hash."""
    return hash(repr(value))


def _refuse_reinterpretation(imported: ImportedResult, known: KnownResults) -> None:
    """Importing a file again with another unit or direction would store its history twice."""
    if not (written := imported.written):
        return
    opposite = imported.with_direction(not written.higher_is_better).to_result("")
    unitless = replace(imported, written=Figure(0), timing=None).to_result("")
    if written.unit and _hash(unitless.case.id) in known:
        how = "with no unit"
    elif _hash(_fingerprint(opposite)) in known:
        how = f"as better when {'lower' if written.higher_is_better else 'higher'}"
    else:
        return
    remedy = "remove those runs from the store, or use another --series"
    raise BenchError(f"{imported.name!r} was imported {how} before; {remedy}")
