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
from bench.records import Case, LoadedFile, Verdict, Visit, resolve_path
from bench.runner.builds.build_fingerprint import is_binary
from bench.runner.builds.git import Repository
from bench.runner.builds.sides import BASE, HEAD, SIDE_NAMES, ProjectCopy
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


def refuse_other_sides_files(
    base: Case, head: Case, visit: Visit, copies: Sequence[ProjectCopy] = ()
) -> None:
    """A side that loads the other's copy of a file would be compared with itself."""
    if not (visit.verdict and (copies or head.code.judged_by)):
        return
    records = visit.verdict.base_loaded, visit.gate.evidence.loaded
    folders: Sequence[tuple[Path, str, Path | None]]
    for side, (name, case, record) in enumerate(zip(SIDE_NAMES, (base, head), records, strict=True)):
        if copies:
            owners = {copies[side].top: "working tree"} | dict(
                zip((c.tree for c in copies), SIDE_NAMES, strict=True)
            )
            folders = [(folder, owner, copies[side].tree) for folder, owner in owners.items()]
        else:
            folders = _folders_of_sides(base.code.root, head.code.root)
        # A library comes first, as it is more likely the kernel than a package's __init__.py is.
        for file in sorted(record, key=lambda each: each.path.endswith(".py")):
            _refuse_if_foreign(file, path_of(file, case.code.root), name, folders, bool(copies))
    if copies:
        _refuse_if_unbuilt(head, visit.verdict, records[HEAD], copies)


def _refuse_if_foreign(
    file: LoadedFile, path: Path, side: str, folders: Sequence[tuple[Path, str, Path | None]], is_ref: bool
) -> None:
    source = Path(file.installed_from or path)
    if not (file.is_users and (around := [each for each in folders if source.is_relative_to(each[0])])):
        return
    folder, owner, twin = max(around, key=lambda each: len(each[0].parts))
    if owner == side:
        return
    with suppress(OSError):
        if twin and not file.installed and file_digest(twin / path.relative_to(folder)) == file.digest:
            return  # its own copy is the same
    how = f"was installed from {source}" if file.installed else f"lies in {folder}"
    if not is_ref:
        remedy = (
            f"Build the {side}'s own copy{f' in {twin}' if twin else ''}, and name the folder to import it "
            f"from with --{side}-env PYTHONPATH=DIR, or an environment that has it with --{side}."
        )
    elif file.installed:
        remedy = "Install each side's own, as with --build 'pip install --no-build-isolation .'."
    else:
        remedy = "Have the code find it by a relative path, and not by an absolute one or an absolute link."
    raise BenchError(
        f"the {side} loads {path}, which is the {owner}'s: it {how}. Both sides would run that code. {remedy}"
    )


def _refuse_if_unbuilt(head: Case, verdict: Verdict, loaded: Record, copies: Sequence[ProjectCopy]) -> None:
    """A base that lacks a build's products fails or falls back on Python, and any head passes for a gain."""
    base, has_failed = copies[BASE], verdict.base_status == "error" and verdict.verdict != "new"
    if base.command and not has_failed:
        return  # the branch may have added the extension
    has_binary = any(file.is_users and is_binary(file.path) for file in verdict.base_loaded)
    for file in loaded:
        path = path_of(file, head.code.root)
        is_projects = file.is_users and Path(file.installed_from or path).is_relative_to(base.top)
        if not is_projects or (not file.installed and base.own(path).exists()):
            continue
        is_generated = has_failed and not file.installed and Repository(base.top).ignores(path)
        if is_generated or (is_binary(file.path) and not has_binary):
            usual = "pip install --no-build-isolation ." if file.installed else "python setup.py build_ext -i"
            remedy = f"Name the command that makes it, as in --build '{usual}'."
            if base.command:
                remedy = f"--build must make it in place, or install it. The case is {verdict.explanation}"
            raise BenchError(f"the head loads {path}, and the base has no build of it. {remedy}")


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
