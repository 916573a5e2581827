"""Reads a store as time series: each case's results on one machine key, in the order of their commits.

Results stay in flat arrays, a few bytes each, so that a year of a large suite fits in memory.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bench import wording
from bench.dates import in_utc
from bench.errors import BenchError
from bench.grouping import group_by
from bench.metrics import EVIDENCE_METRICS, FIGURE, RATIO, TIME, Metric, figure_metric
from bench.records import FAILURES, STATUSES, Case, Manifest, Outcome
from bench.serialisation import Json
from bench.store.reader import DamagedRun, ShardGroup, Store, StoredRun

DEFAULT_SERIES = "default"
# A failure that the suite expects is a state of its own, so that a known fault raises no alert.
STATES = (*STATUSES, *(f"{status}, known" for status in FAILURES))
OK = STATES.index("ok")
VERDICTS = (None, *get_args(Outcome))
DEFAULT_AXES = Case("", "", "", "", backend="").axes

_METRIC_COLUMNS = [metric.column for metric in (TIME, *EVIDENCE_METRICS)]
_SOURCE_COLUMNS = [metric.source_column for metric in EVIDENCE_METRICS if metric.source_column]
# By kind of run: the columns that may hold the primary metric, and those that tell its series apart.
_PRIMARY_COLUMNS = {"compare": [RATIO.column], "import": [FIGURE.column, TIME.column]}
_KEY_COLUMNS = {"compare": ["base_id"], "import": ["unit"]}
_VERDICT_COLUMNS = ["verdict", "ratio", "ratio_high", "base_extensions"]
_ALWAYS_COLUMNS = ["id", "machine", *_METRIC_COLUMNS, *_SOURCE_COLUMNS, "status", "expect_status", "reason"]
# All that history reads of a measured run, unless it is a case's latest. `prune` keeps them.
HISTORY_COLUMNS = [*_ALWAYS_COLUMNS, *_VERDICT_COLUMNS, *_KEY_COLUMNS["compare"], "canaries_ns"]
_PAIRED = ["verdict", "ratio", "half_width"]  # the fields of a point that a comparison fills
_ACROSS = "across "
CONFIRMS = "confirms"  # in a comparison's details: the id of the run whose doubtful cases it measured again
CANARIES = 3

POINT = np.dtype(
    [
        ("run", "i4"),  # an index into Timeline.runs
        ("state", "u1"),  # an index into STATES
        ("verdict", "u1"),  # an index into VERDICTS
        ("value", "f8"),  # of the primary metric. A missing value is NaN, here and in the next fields.
        ("ratio", "f4"),  # from the run's own comparison, or from one that was made to confirm it
        ("half_width", "f4"),  # of that ratio's 95% interval, as a logarithm
        ("base", "u2"),  # of a confirming comparison: the same number for the same base
        ("method", "u1"),  # by which its run was timed; 0 where that cannot move the primary metric
        ("canaries", "f4", CANARIES),  # their times
        *((column, "f4") for column in _METRIC_COLUMNS),
        *((column, "u1") for column in _SOURCE_COLUMNS),  # the same number for the same source
        ("reason", "i4"),  # an index into Timeline.reasons
    ]
)
Points = NDArray[np.void]


@dataclass(frozen=True)
class DatedRun:
    """A finished run, with the date that orders it in history."""

    stored: StoredRun
    date: datetime  # of its commit, or else of the run itself
    counts: dict[str, int]  # of its results, by state
    pruned: bool = False  # whether only its manifest and HISTORY_COLUMNS are left

    @property
    def manifest(self) -> Manifest:
        return self.stored.manifest


@dataclass(frozen=True)
class CaseSeries:
    """One case's results on one machine key, oldest first."""

    history: str  # the name given to --series
    base: str  # what a series of ratios is measured against; otherwise empty
    latest: Json  # the newest result, as a row of the store's table
    points: Points
    environment: str = ""  # of an imported case that has a series in each of several

    @property
    def id(self) -> str:
        return str(self.latest["id"])

    @property
    def machine(self) -> str:
        return str(self.latest["machine"])

    @property
    def last_run(self) -> int:
        """An index into Timeline.runs."""
        return int(self.points["run"][-1])

    @property
    def between_builds(self) -> bool:
        """Whether the values are ratios to an older version, and not times or ratios to a rival."""
        return bool(self.base) and not self.base.startswith(_ACROSS)

    @cached_property
    def metric(self) -> Metric:
        """The primary metric."""
        row = self.latest
        if row[FIGURE.column] is not None:
            return figure_metric(row["unit"] or "", bool(row["higher_is_better"]))
        return RATIO if self.base else TIME

    def values_of(self, metric: Metric) -> NDArray[Any]:
        return self.points["value" if metric == self.metric else metric.column]

    @property
    def title(self) -> str:
        """The case in a few words, without the axes that have their default value."""
        row = self.latest
        axes = {name: row[name] for name, usual in DEFAULT_AXES.items() if row[name] and row[name] != usual}
        words = [
            wording.count(value, "thread") if name == "threads" else value for name, value in axes.items()
        ]
        words += ["cold" if row["cold"] else "", self.environment and f"({self.environment})"]
        return " ".join(filter(None, [row["name"], row["label"], row["rival"], *words]))


class IncompleteRun(NamedTuple):
    """A series' latest run that is damaged, unfinished or short of a shard. It may hide a regression."""

    series: str
    why: str
    confirms: bool = False  # whether it is a comparison by `bench confirm`


@dataclass(frozen=True)
class Timeline:
    runs: list[DatedRun]  # oldest first
    series: list[CaseSeries]
    reasons: list[str | None]
    unreadable: tuple[str, ...]  # a message for each run that cannot be read
    missing_shards: tuple[str, ...]
    unfinished: tuple[StoredRun, ...]
    incomplete: tuple[IncompleteRun, ...] = ()

    @property
    def damaged(self) -> tuple[str, ...]:
        return *self.unreadable, *self.missing_shards

    @property
    def skipped(self) -> list[str]:
        return [*self.damaged, *(f"run {run.manifest.id} is unfinished" for run in self.unfinished)]

    def last_run_of(self, series: CaseSeries) -> DatedRun:
        return self.runs[series.last_run]


def choose_history(store: Store, name: str | None) -> str:
    """The value of --series: the one given, or else `default`, or else the latest run's."""
    latest = store.find().manifest.series
    known = dict.fromkeys(run.manifest.series for run in store.runs)
    if name is not None and name not in known:
        raise BenchError(f"no series {name!r} in {store.folder}{wording.suggestion(name, known)}")
    return name if name is not None else DEFAULT_SERIES if DEFAULT_SERIES in known else latest


def read_timeline(store: Store, history: str | None = None) -> Timeline:
    """Reads the runs of one --series name, or of all names. Runs with different names share no series."""
    unreadable = {**store.pruned.unreadable, **store.unreadable}
    own = [run for run in store.runs if history in (None, run.manifest.series)]
    pruned = {run.manifest.id: run for run in store.pruned.runs if history in (None, run.manifest.series)}
    dated = [(_date_of(run.manifest), run) for run in own if run.finished]
    dated += [(_date_of(run.manifest), run) for run in pruned.values()]
    finished = {run.manifest.id for _, run in dated}
    unfinished = tuple(run for run in own if run.manifest.id not in finished)
    dated.sort(key=lambda pair: (pair[0], pair[1].manifest.time, pair[1].manifest.id))
    confirming = [run for _, run in dated if CONFIRMS in run.manifest.details]
    dated = [(date, run) for date, run in dated if CONFIRMS not in run.manifest.details]
    confirmations = _read_confirmations(confirming, [run for _, run in dated], unreadable)
    builder, runs = _SeriesBuilder(), []
    for date, run in reversed(dated):
        try:
            counts = builder.add(run, confirmations.get(run.manifest.id, []), run.manifest.id in pruned)
            runs.append(DatedRun(run, date, counts, run.manifest.id in pruned))
        except DamagedRun as error:
            unreadable[run.manifest.id] = str(error)
    series = group_by(own, lambda run: run.manifest.series).values()
    incomplete = tuple(each for stored in series for each in _incomplete(stored, store, unreadable))
    left_out = tuple(unreadable.values()), store.missing_shards, unfinished, incomplete
    return Timeline(runs[::-1], builder.series(), list(builder.reasons), *left_out)


def _incomplete(
    runs: Sequence[StoredRun], store: Store, unreadable: Mapping[str, str]
) -> Iterator[IncompleteRun]:
    """Of one series' runs, in the order that they ran. A commit may have one for each machine and suite."""
    nights = [run for run in runs if CONFIRMS not in run.manifest.details] or runs
    last = nights[-1].manifest
    of_commit = [run for run in nights if last.commit and run.manifest.commit == last.commit]
    latest = {
        (each.machine.key, each.kind, each.invocation and each.invocation.suites): run
        for run in [*of_commit, *runs[runs.index(nights[-1]) :]]
        for each in [run.manifest]
    }
    for run in latest.values():
        name, confirms = run.manifest.id, CONFIRMS in run.manifest.details
        if name in unreadable:
            yield IncompleteRun(last.series, unreadable[name], confirms)
        elif not run.finished:
            yield IncompleteRun(last.series, f"run {name} is unfinished", confirms)
        elif isinstance(run, ShardGroup) and run.missing:
            yield IncompleteRun(last.series, f"run {name} lacks {wording.count(len(run.missing), 'shard')}")
    yield from (IncompleteRun(last.series, why) for why in store.unreadable_after(nights[-1]))


def environment_of(manifest: Manifest) -> str:
    """Other tools keep several Pythons or environments side by side, and each has series of its own."""
    if manifest.kind != "import":
        return ""
    version = ".".join(manifest.build.python.split(".")[:2])
    return str(manifest.details.get("environment") or (version and f"Python {version}"))


def base_of(manifest: Manifest) -> str:
    """What a comparison's ratios are measured against. A different base starts new series."""
    if manifest.kind != "compare":
        return ""
    if across := manifest.details.get("across"):
        return f"{_ACROSS}{across}"
    build = f"torch {manifest.base.torch} ({manifest.base.key})" if manifest.base else "its base"
    contents = manifest.details.get("base_contents")
    return f"{build}, kernels {contents}" if contents else build


def _date_of(manifest: Manifest) -> datetime:
    return in_utc(datetime.fromisoformat(manifest.commit_date or manifest.time))


class _Confirmation(NamedTuple):
    base: str
    table: pa.Table


def _read_confirmations(
    comparisons: Iterable[StoredRun], runs: Sequence[StoredRun], unreadable: dict[str, str]
) -> dict[str, list[_Confirmation]]:
    """By the id of the run that each confirms. `runs` are oldest first."""
    unchanged = {
        run.manifest.id
        for own in group_by(runs, lambda run: run.manifest.series).values()
        for previous, run in pairwise(own)
        if run.manifest.commit and run.manifest.commit == previous.manifest.commit
    }
    found = defaultdict(list)
    for comparison in comparisons:
        details = comparison.manifest.details
        # If the commit changed and the sides do not differ, the base is not the earlier build.
        if not details.get("identical") or details[CONFIRMS] in unchanged:
            try:
                table = comparison.table(["id", "machine", *_VERDICT_COLUMNS])
                found[str(details[CONFIRMS])].append(_Confirmation(base_of(comparison.manifest), table))
            except DamagedRun as error:
                unreadable[comparison.manifest.id] = str(error)
    return found


def _case_keys(table: pa.Table) -> pa.Array:
    return pc.binary_join_element_wise(table["id"], table["machine"], " ").combine_chunks()


def _paired(table: pa.Table) -> Points:
    fields = np.zeros(len(table), [(name, POINT[name]) for name in _PAIRED])
    fields["verdict"] = pc.index_in(table["verdict"], pa.array(VERDICTS)).fill_null(0).to_numpy()
    fields["ratio"] = table["ratio"].to_numpy()
    fields["half_width"] = pc.ln(pc.divide(table["ratio_high"], table["ratio"])).to_numpy()
    return fields


@dataclass
class _SeriesBuilder:
    """Takes runs newest first, so that only the latest result of each case is read in full."""

    reasons: dict[str | None, int] = field(default_factory=lambda: {None: 0})
    _bases: dict[str, int] = field(default_factory=dict)
    _sources: dict[str | None, int] = field(default_factory=dict)
    _numbers: dict[tuple[str, str, str], dict[str, int]] = field(default_factory=dict)
    _described: list[tuple[tuple[str, str, str], str, Json]] = field(default_factory=list)
    _owners: list[NDArray[np.int32]] = field(default_factory=list)  # each point's series, run by run
    _points: list[Points] = field(default_factory=list)

    def add(self, run: StoredRun, confirmations: Sequence[_Confirmation], pruned: bool) -> dict[str, int]:
        """Adds the run's points, and returns their counts by state."""
        primary = _PRIMARY_COLUMNS.get(run.manifest.kind, [TIME.column])
        key = ["id", "machine", *_KEY_COLUMNS.get(run.manifest.kind, [])]
        compared = _VERDICT_COLUMNS if run.manifest.kind == "compare" else []
        timed = ["canaries_ns"] if run.manifest.kind == "run" else []
        table = run.table(list({*key, *primary, *compared, *timed, *_ALWAYS_COLUMNS}))
        points = np.zeros(len(table), POINT)
        points["ratio"] = points["canaries"] = np.nan
        if timed:
            whole = pc.equal(pc.list_value_length(table["canaries_ns"]), CANARIES).fill_null(False)
            times = pc.list_flatten(table["canaries_ns"].filter(whole)).to_numpy()
            points["canaries"][whole.to_numpy()] = times.reshape(-1, CANARIES)
        for comparison in confirmations:
            self._add_confirmation(points, table, comparison)
        points["state"] = _states(table, run.manifest)
        for column in _METRIC_COLUMNS:
            points[column] = table[column].to_numpy()
        points["value"] = pc.coalesce(*(table[column] for column in primary)).to_numpy()
        points["run"] = len(self._points)
        if timed or run.manifest.details.get("across"):
            points["method"] = run.manifest.timing_method
        parts = [table[column] for column in key]
        if compared:
            points[_PAIRED] = _paired(table)
            if not run.manifest.details.get("across"):
                parts.append(pc.binary_join(table["base_extensions"], ", "))
        keys = pc.binary_join_element_wise(*parts, " ", null_handling="replace")
        owners = self._series_numbers(run, keys.to_pylist(), pruned)
        points["reason"] = _numbered(table["reason"], self.reasons)
        for column in _SOURCE_COLUMNS:
            points[column] = _numbered(table[column], self._sources)
        self._owners.append(owners[owners >= 0])
        self._points.append(points.compress(owners >= 0))
        return {STATES[state]: int(n) for state, n in enumerate(np.bincount(points["state"])) if n}

    def _add_confirmation(self, points: Points, table: pa.Table, comparison: _Confirmation) -> None:
        rows = pc.index_in(*(_case_keys(each) for each in (comparison.table, table))).fill_null(-1).to_numpy()
        found = rows >= 0
        for name in _PAIRED:
            points[name][rows[found]] = _paired(comparison.table)[name][found]
        points["base"][rows[found]] = self._bases.setdefault(comparison.base, len(self._bases))

    def _series_numbers(self, run: StoredRun, keys: Sequence[str], pruned: bool) -> NDArray[np.int32]:
        """A pruned run cannot describe a case, so a series ends at its last whole run. After it, -1."""
        place = run.manifest.series, base_of(run.manifest), environment_of(run.manifest)
        numbers = self._numbers.setdefault(place, {})
        if not pruned and (new := {key: row for row, key in enumerate(keys) if key not in numbers}):
            for key, latest in zip(new, run.table().take(list(new.values())).to_pylist(), strict=True):
                numbers[key] = len(self._described)
                self._described.append((place, key, latest))
        return np.array([numbers.get(key, -1) for key in keys], np.int32)

    def series(self) -> list[CaseSeries]:
        if not self._described:
            return []
        owners, points = np.concatenate(self._owners[::-1]), np.concatenate(self._points[::-1])
        points["run"] = len(self._points) - 1 - points["run"]
        self._points.clear()
        points = points.take(np.argsort(owners, kind="stable"))  # indexing copies a field at a time
        parts: Iterable[Points] = np.split(points, np.cumsum(np.bincount(owners))[:-1])
        environments = Counter((history, base, key) for (history, base, _), key, _ in self._described)
        return [
            CaseSeries(
                history,
                base if base.startswith(_ACROSS) else ", ".join([base, *(latest["base_extensions"] or ())]),
                latest,
                own,
                environment if environments[history, base, key] > 1 else "",
            )
            for ((history, base, environment), key, latest), own in zip(self._described, parts, strict=True)
        ]


def _numbered(column: pa.ChunkedArray, numbers: dict[str | None, int]) -> NDArray[np.int32]:
    """Each text's number. A new text is added to `numbers`."""
    texts = column.combine_chunks().dictionary_encode("encode")
    codes = [numbers.setdefault(text, len(numbers)) for text in texts.dictionary.to_pylist()]
    return np.asarray(np.array(codes, np.int32)[texts.indices.to_numpy()])


def _states(table: pa.Table, manifest: Manifest) -> NDArray[Any]:
    codes = pc.index_in(table["status"], pa.array(STATUSES))
    if codes.null_count:
        raise DamagedRun(f"run {manifest.id} is damaged: it has a result with no known status")
    states = codes.to_numpy()
    expected = pc.equal(table["status"], table["expect_status"]).fill_null(False).to_numpy()
    known = np.array([STATES.index(f"{s}, known" if s in FAILURES else s) for s in STATUSES])
    return np.asarray(np.where(expected, known[states], states))
