"""What the record of loaded files says: which differ between sides, which are shared, and which changed."""

import csv
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import zip_longest
from pathlib import Path

from bench.errors import BenchError
from bench.paths import projects_around
from bench.records import Case, LoadedFile, Visit, resolve_path
from bench.serialisation import file_digest

Record = Sequence[LoadedFile]


def path_of(file: LoadedFile, root: str) -> Path:
    return Path(os.path.normpath(resolve_path(root, file.path)))


def differing(base: Record, head: Record) -> Iterator[str]:
    """The head's own files that the base lacks or has with other content, and packages in two versions.

    A file that only the base loads says nothing, since only the base runs the reference.
    """
    known = {(Path(each.path).name, each.digest) for each in base}
    names = {name for name, _ in known}
    versions = {each.package[0]: each.package[1] for each in base if each.package}
    for each in head:
        if each.package:
            name, version = each.package
            if versions.get(name, version) != version:
                yield f"{name} ({versions[name]} and {version})"
        elif (name := Path(each.path).name, each.digest) not in known and (name in names or each.is_users):
            yield each.path


def refuse_other_sides_files(base: Case, head: Case, visit: Visit) -> None:
    """A side that loads the other's copy of a file would be compared with itself."""
    if not (head.code.judged_by and visit.verdict):
        return
    roots = {"base": base.code.root, "head": head.code.root}
    for side, record in (("base", visit.verdict.base_loaded), ("head", visit.gate.evidence.loaded)):
        # A library comes first, as it is more likely the kernel than a package's __init__.py is.
        for file in sorted(record, key=lambda each: each.path.endswith(".py")):
            _refuse_if_foreign(file, side, roots["base"], roots["head"])


def _refuse_if_foreign(file: LoadedFile, side: str, base_root: str, head_root: str) -> None:
    if not file.is_users:
        return
    path = path_of(file, base_root if side == "base" else head_root)
    source = Path(file.installed_from or path)
    around = [each for each in _folders_of_sides(base_root, head_root) if source.is_relative_to(each[0])]
    if not around:
        return
    folder, owner, twin = max(around, key=lambda each: len(each[0].parts))
    if owner == side:
        return
    with suppress(OSError):
        if twin and not file.installed and file_digest(twin / path.relative_to(folder)) == file.digest:
            return  # its own copy is the same
    how = f"was installed from {source}" if file.installed else f"lies in {folder}"
    raise BenchError(
        f"the {side} loads {path}, which is the {owner}'s: it {how}. Both sides would run that code. "
        f"Build the {side}'s own copy{f' in {twin}' if twin else ''}, and name the folder to import it from "
        f"with --{side}-env PYTHONPATH=DIR, or an environment that has it with --{side}."
    )


@cache
def _folders_of_sides(base_root: str, head_root: str) -> list[tuple[Path, str, Path | None]]:
    """Each folder that is one side's alone, with that side, and the other's folder that corresponds to it."""
    pairs = zip_longest(*(projects_around(Path(root)) for root in (base_root, head_root)))
    return [
        (folder, side, twin)
        for base, head in pairs
        if base != head
        for folder, side, twin in ((base, "base", head), (head, "head", base))
        if folder
    ]


def changed_files(files: Iterable[tuple[Path, LoadedFile]], since: datetime) -> Iterator[Path]:
    """Those that are gone or have other content now. For a package, also its files that were edited."""
    for path, file in sorted(set(files), key=lambda each: each[0]):
        try:
            if file_digest(path) != file.digest:
                yield path
            elif file.package:
                rows = csv.reader(path.with_name("RECORD").read_text("utf-8", "replace").splitlines())
                listed = (path.parents[1] / row[0] for row in rows if row and not row[0].endswith(".pyc"))
                yield from (e for e in listed if e.exists() and e.stat().st_mtime > since.timestamp())
        except OSError:
            yield path
