"""`bench repro`: writes a stored case as a script that needs only torch."""

import contextlib
import os
import shutil
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Annotated

from bench import wording
from bench.commands import options
from bench.commands.comparing.pairing import move_to_root
from bench.commands.measuring.measurement import worker_for
from bench.commands.options import Argument, Option
from bench.errors import BenchError, explaining_os_errors
from bench.records import Case, CaseFailure, Code, Manifest, Result, resolve_path
from bench.report.text import output
from bench.runner.cluster.suite_bundle import headers_of
from bench.runner.processes.worker import Worker
from bench.serialisation import Json, file_digest
from bench.store.reader import Store, open_store
from bench.store.run_files import draft_folder
from bench.suite.load.loader import cases_in
from bench.suite.load.yaml_document import TypedText

FOLDER = "repro"
SCRIPT = "repro.py"
CODE = "code"


def repro(
    case: Annotated[str, Argument("A stored case's id, or the start of it.")],
    out: Annotated[
        Path | None, Option("A new or empty folder to fill. By default repro, or repro-2 and so on.", "DIR")
    ] = None,
    results: options.Results = "results",
    run: Annotated[str | None, Option("The run to read. By default, the latest that has the case.")] = None,
    python: options.Python = None,
) -> tuple[Path, list[str]]:
    """The script's path, and what a reader should know of it. `case` is an id, or the start of one."""
    out = out or _unused_folder()
    manifest, result = _find(open_store(Path(results)), case, run)
    root, base_root = _root_here(Path(result.case.code.root), manifest), result.case.code.judged_by
    here = replace(result.case.code, root=str(root), judged_by=None)
    result = replace(result, case=replace(result.case, code=here).judged_as_in(result.evidence))
    if result.evidence.counterexample and result.case.code.root:  # a live call's is no suite
        suite = TypedText(result.evidence.counterexample, root)
        result = replace(result, case=replace(cases_in([suite])[-1], suite=result.case.suite))
    named = {Path(os.path.normpath(resolve_path(root, n))): d for n, d in result.case.code.files.items()}
    if missing := [path for path in named if not path.is_file()]:
        raise BenchError(f"the case needs {missing[0]}, which is no longer there")
    if _in_use(out):
        raise BenchError(f"{out} is not an empty folder; name a new one with --out")
    notes = [
        f"{path} has changed since the run" for path, known in named.items() if file_digest(path) != known
    ]
    with explaining_os_errors("write to", out), draft_folder(out.absolute()) as draft:
        with worker_for([result.case], python) as (worker, _):
            imported, doubts = _save_reference(worker, result.case, draft)
            if base_root:
                base = _root_here(Path(base_root), manifest)
                doubts = _use_bases_reference(worker, result.case, base, draft, doubts)
            moved = _copy_code(result.case.code, {*named, *imported, *headers_of(result.case.code)}, draft)
            _write_script(worker, result, manifest, moved, draft)
        draft.replace(out)
    return out / SCRIPT, notes + doubts


def command(written: Annotated[tuple[Path, list[str]], repro]) -> None:
    script, notes = written
    for note in notes:
        output.say(f"note: {note}")
    print(script)


def _root_here(root: Path, manifest: Manifest) -> Path:
    """The suite's folder, which is looked for in this clone if the run comes from another, as in CI."""
    started = manifest.invocation
    if started and not root.exists() and root.is_relative_to(started.folder):
        here = Path.cwd() / root.relative_to(started.folder)
        return here if here.is_dir() else root
    return root


def _unused_folder() -> Path:
    """An earlier script may have been edited, so it is never replaced."""
    names = chain([FOLDER], (f"{FOLDER}-{number}" for number in count(2)))
    return next(folder for folder in map(Path, names) if not _in_use(folder))


def _in_use(folder: Path) -> bool:
    return folder.exists() and (not folder.is_dir() or any(folder.iterdir()))


def _find(store: Store, wanted: str, run: str | None) -> tuple[Manifest, Result]:
    """The case's result in the named run, or else in the latest run that has it."""
    known: list[str] = []
    for stored in [store.find(run)] if run or not store.runs else reversed(store.runs):
        ids = stored.table(["id"])["id"].to_pylist() if stored.manifest.kind != "import" else []
        known += ids
        if len(matches := [each for each in ids if each.startswith(wanted.lower())]) > 1:
            raise BenchError(
                f"{len(matches)} ids start with {wanted!r}; give more of one, such as {matches[0]}"
            )
        if matches:
            return stored.manifest, next(r for r in stored.read().results if r.case.id == matches[0])
    hint = wording.suggestion(wanted, known[:1000]) or "; `bench show --json` and `bench list` give the ids"
    raise BenchError(f"no case {wanted!r} in the runs in {store.folder}{hint}")


def _save_reference(worker: Worker, case: Case, folder: Path) -> tuple[list[Path], list[str]]:
    """Saves it in a process of its own, in case the code crashes. Returns the modules imported, and notes."""
    reply: Json = {"modules": []}
    try:
        with worker.hold(case) as holder:
            reply["modules"] = holder.start("load")
            reply = holder.ask("save_reference", folder=str(folder))
    except CaseFailure as failure:
        reply["notes"] = [f"the script makes the call but cannot check it: {failure.reason}"]
    return list(map(Path, reply["modules"])), reply["notes"]


def _use_bases_reference(worker: Worker, case: Case, root: Path, folder: Path, notes: list[str]) -> list[str]:
    """As in the gate, it replaces the head's if the base can give one. `notes` are about the head's."""
    with contextlib.suppress(BenchError):
        if not _save_reference(worker, move_to_root(root, "base")(case), folder)[1]:
            return []
    return notes or [f"the base in {root} gives no reference now, so the script has the head's"]


def _copy_code(code: Code, files: Iterable[Path], folder: Path) -> Code:
    """Copies the code into one folder, keeping its relative paths, and returns it as the script finds it."""
    root, files = Path(code.root), list(files)
    top = Path(os.path.commonpath([root, *files]))
    for path in files:
        (folder / CODE / path.relative_to(top)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / CODE / path.relative_to(top))

    def relative(name: str) -> str:
        with contextlib.suppress(ValueError):  # on another drive
            return os.path.relpath(path, root) if (path := Path(name).expanduser()).is_absolute() else name
        return name

    if files:
        (folder / CODE / root.relative_to(top)).mkdir(parents=True, exist_ok=True)
    return code.moved((CODE / root.relative_to(top)).as_posix(), relative)


def _write_script(worker: Worker, result: Result, manifest: Manifest, code: Code, folder: Path) -> None:
    case = result.case
    outcome = f"{result.status}: {result.reason}" if result.reason else result.status
    heading = [
        f"{case.suite}/{case.name} {case.label}".strip(),
        ", ".join(f"{name} {value}" for name, value in case.axes.items()),
        f"On torch {manifest.build.torch} and {manifest.machine.cpu}, the status was {outcome}",
        *([f"A call took {wording.duration(result.time_ns)}."] if result.time_ns else []),
    ]
    try:
        with worker.hold(replace(case, code=code)) as holder:
            holder.start("write_script", path=str(folder / SCRIPT), heading=heading, env=manifest.build.env)
    except CaseFailure as failure:
        raise BenchError(f"cannot write a script for {case.id}: {failure.reason}") from failure
