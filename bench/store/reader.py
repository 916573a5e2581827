"""Finds and opens stored runs, finished or not."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench import wording
from bench.errors import BenchError, explaining_os_errors
from bench.records import Case, Manifest, Result, Run, Visit
from bench.serialisation import from_json
from bench.stats.geometric_means import groups_of
from bench.stats.ranking import with_ranks_in_order
from bench.stats.summary import add_visit, summarise_all
from bench.store import hidden_values, run_files, shard_groups
from bench.store.manifest_checks import check_manifest, with_bytes_escaped
from bench.store.results_table import REQUIRED_COLUMNS, SCHEMA, from_table, to_table, with_columns


class DamagedRun(BenchError):
    """A run's files cannot be read. Other runs in the store are not affected."""


@dataclass(frozen=True)
class StoredRun:
    folder: Path
    manifest: Manifest

    @property
    def finished(self) -> bool:
        return (self.folder / run_files.RESULTS).exists()

    @property
    def parts(self) -> tuple["StoredRun", ...]:
        """A run for each of its folders: more than one in a group of shards."""
        return (self,)

    def cases(self, ids: Collection[str] | None = None) -> list[Case]:
        """With `ids`, only lines that hold one of them are parsed, since those few are all that is wanted."""
        wanted = re.compile(b"|".join(re.escape(json.dumps(each).encode()) for each in ids or ()))
        with _reading(self.folder / run_files.CASES) as path, path.open("rb") as lines:
            return [from_json(Case, json.loads(line)) for line in lines if wanted.search(line)]

    def visits(self) -> dict[str, list[Visit]]:
        """The journal by case. A last line without its newline is a write that was cut short."""
        by_case: dict[str, list[Visit]] = {}
        with _reading(self.folder / run_files.JOURNAL) as path, path.open("rb") as lines:
            for line in lines:
                if line.endswith(b"\n"):
                    visit = from_json(Visit, json.loads(line))
                    add_visit(by_case, hidden_values.in_visit(visit))
        return by_case

    def read(self, ids: Collection[str] | None = None, without: Collection[str] = ()) -> Run:
        """A finished run is quicker to read for only a few `ids`, or `without` some columns."""
        cases = self.cases(ids)
        if self.finished:
            table = self.table([name for name in SCHEMA.names if name not in without])
            if ids is not None:
                table = table.filter(pa.array([each in ids for each in table["id"].to_pylist()], pa.bool_()))
            with _reading(self.folder / run_files.RESULTS):
                stored = list(from_table(self.manifest, table, {case.id: case for case in cases}))
                return Run(self.manifest, with_ranks_in_order(stored))
        visits = self.visits()
        if self.manifest.kind == "run" and self.manifest.settings.visit_ms:  # a check alone is not all
            visits = {name: made for name, made in visits.items() if made[1:] or not made[0].gate.call_ns}
        results = summarise_all([case for case in cases if case.id in visits], visits)
        return Run(self.manifest, results, finished=False, pending=len(cases) - len(results))

    def table(self, columns: Sequence[str] | None = None) -> pa.Table:
        """The results, or only some of their columns."""
        wanted = list(columns or SCHEMA.names)
        if not self.finished:
            return to_table(self.manifest, self.read().results).select(wanted)
        with _reading(self.folder / run_files.RESULTS) as path, pq.ParquetFile(path) as file:
            stored = file.schema_arrow.names
            if lacking := [name for name in REQUIRED_COLUMNS if name not in stored]:
                raise KeyError(lacking[0])
            read = [name for name in wanted if name in stored]
            table = hidden_values.in_table(file.read(read or REQUIRED_COLUMNS))
            return with_columns(self.manifest, table, wanted)


@dataclass(frozen=True)
class ShardGroup(StoredRun):
    """Shards that read as one run. It has the folder and the id of the first of them."""

    shards: tuple[StoredRun, ...]
    missing: tuple[int, ...]

    @property
    def finished(self) -> bool:
        return all(shard.finished for shard in self.shards)

    @property
    def parts(self) -> tuple[StoredRun, ...]:
        return self.shards

    def cases(self, ids: Collection[str] | None = None) -> list[Case]:
        return [case for shard in self.shards for case in shard.cases(ids)]

    def visits(self) -> dict[str, list[Visit]]:
        unfinished = (shard for shard in self.shards if not shard.finished)
        return {case: made for shard in unfinished for case, made in shard.visits().items()}

    def read(self, ids: Collection[str] | None = None, without: Collection[str] = ()) -> Run:
        runs = [shard.read(ids, without) for shard in self.shards]
        results = tuple(self._with_machine_key(run, result) for run in runs for result in run.results)
        manifest = self.manifest
        if manifest.kind == "compare":
            manifest = replace(manifest, details={**manifest.details, "groups": groups_of(results)})
        return Run(manifest, results, self.finished, sum(run.pending for run in runs), self.missing)

    def table(self, columns: Sequence[str] | None = None) -> pa.Table:
        table = pa.concat_tables([shard.table(columns) for shard in self.shards])
        if "run" in table.column_names:
            ids = pa.repeat(self.manifest.id, len(table))
            table = table.set_column(table.column_names.index("run"), "run", ids)
        return table

    def _with_machine_key(self, shard: Run, result: Result) -> Result:
        if shard.manifest.machine == self.manifest.machine:
            return result
        key = shard.manifest.machine_key(result.evidence)
        own = key == self.manifest.machine.key_with(result.evidence.device)
        return replace(result, evidence=replace(result.evidence, machine=None if own else key))


@dataclass(frozen=True)
class Store:
    """The runs in a folder, oldest first."""

    folder: Path
    runs: tuple[StoredRun, ...]
    unreadable: Mapping[str, str]  # a message for each run that cannot be opened, by its folder's name
    missing_shards: tuple[str, ...]  # a message for each group that lacks some

    @property
    def damaged(self) -> tuple[str, ...]:
        return *self.unreadable.values(), *self.missing_shards

    def unreadable_after(self, run: StoredRun) -> list[str]:
        """The messages of those that may be later than this run, whatever their series. Ids sort by time."""
        return [why for name, why in self.unreadable.items() if name > run.manifest.id]

    def as_latest(self, run: StoredRun) -> StoredRun:
        """Refuses if a later run cannot be opened, since this one would pass for its result."""
        if later := self.unreadable_after(run):
            raise BenchError(f"{later[-1]}. The latest run that can be read is {run.manifest.id}.")
        return run

    @cached_property
    def pruned(self) -> "Store":
        """What is left of the pruned runs, apart from any that have been copied back."""
        left = open_store(self.folder / run_files.PRUNED)
        whole = {part.manifest.id for run in self.runs for part in run.parts}
        runs = (run for run in left.runs if whole.isdisjoint(part.manifest.id for part in run.parts))
        return replace(left, runs=tuple(runs))

    def find(self, name: str | None = None) -> StoredRun:
        """The run with this id, the latest with this label or group, or the one whose id starts so.

        With no name, the latest of all.
        """
        if name is None:
            if not self.runs:
                raise BenchError(
                    "\n".join([f"no runs in {self.folder}; `bench run` makes one", *self.damaged])
                )
            return self.runs[-1]
        manifests = [(run, part.manifest) for run in self.runs for part in run.parts]
        matches = [run for run, each in manifests if each.id == name]
        matches = matches or [run for run, each in manifests if each.label == name]
        matches = matches or [run for run, each in manifests if each.shard and each.shard.group == name]
        if not matches and len(begun := [run for run in self.runs if run.manifest.id.startswith(name)]) == 1:
            return begun[0]
        if not matches:
            names = [run.manifest.label or run.manifest.id for run in self.runs]
            missing = f"no run {name!r} in {self.folder}{wording.suggestion(name, names)}"
            raise BenchError("\n".join([missing, *self.damaged]))
        return matches[-1]


def open_store(folder: Path) -> Store:
    runs: dict[str, StoredRun] = {}
    unreadable, missing = {}, []
    for path in _entries(folder):
        try:
            if not _is_run(path):
                continue
            manifest = _manifest(path / run_files.MANIFEST)
        except DamagedRun as error:
            unreadable[path.name] = str(error)
            continue
        # Merging stores by copying may bring one run in twice, once from before it finished.
        if manifest.id not in runs or not runs[manifest.id].finished:
            runs[manifest.id] = StoredRun(path, manifest)
    joined = [run for run in runs.values() if not shard_groups.is_grouped(run.manifest)]
    for group in shard_groups.group_shards(
        [run.manifest for run in runs.values()], lambda run_id: runs[run_id].finished
    ):
        shards = tuple(runs[manifest.id] for manifest in group.shards)
        joined.append(ShardGroup(shards[0].folder, group.manifest, shards, group.missing))
        missing += [group.missing_message] if group.missing else []
    in_order = sorted(joined, key=lambda run: (run.manifest.time, run.manifest.id))
    return Store(folder, tuple(in_order), unreadable, tuple(missing))


def _entries(folder: Path) -> list[Path]:
    """Hidden folders are runs on their way in or out, and a disk's own folder is closed to its users."""
    with explaining_os_errors("read", folder):
        try:
            return sorted(
                p for p in folder.iterdir() if not p.name.startswith(".") and p.name != "lost+found"
            )
        except FileNotFoundError:
            return []


def _is_run(path: Path) -> bool:
    """A folder with only cases and a journal is a run that has yet to write its manifest."""
    with _reading(path / run_files.MANIFEST):
        for name in (run_files.MANIFEST, run_files.RESULTS):
            with suppress(FileNotFoundError, NotADirectoryError):
                (path / name).lstat()
                return True
        if path.is_symlink():
            path.stat()  # which raises if the link leads nowhere
    return False


def _manifest(path: Path) -> Manifest:
    with _reading(path):
        data = json.loads(path.read_bytes())
        if data["format"] > run_files.FORMAT_VERSION:
            raise BenchError(
                f"{path.parent} is in format {data['format']}, and this bench reads up to format "
                f"{run_files.FORMAT_VERSION}; upgrade bench"
            )
        check_manifest(manifest := from_json(Manifest, data))
        return hidden_values.in_manifest(with_bytes_escaped(manifest))


@contextmanager
def _reading(path: Path) -> Iterator[Path]:
    try:
        yield path
    except (OSError, ValueError, KeyError, TypeError, RecursionError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        raise DamagedRun(f"run {path.parent.name} is damaged: cannot read {path} ({cause})") from error
