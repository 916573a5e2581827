"""`bench snapshot`: keeps the importable torch under a name."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Annotated

from bench import wording
from bench.commands import options
from bench.commands.options import Argument, Option
from bench.errors import BenchError, explaining_os_errors
from bench.records import Location
from bench.report.text import columns, output
from bench.runner.builds import snapshots, torch_location_probe
from bench.runner.builds.sides import find_python
from bench.runner.builds.snapshots import Snapshot
from bench.runner.processes import crash_messages
from bench.runner.processes.worker import Launch, Worker
from bench.runner.processes.workspace import open_workspace

_SYSTEM = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/")  # whose libraries no rebuild of torch touches
_PYTHON_MODULE = re.compile(r"\.(cpython-|abi3)")


def command(
    name: Annotated[str | None, Argument("The snapshot's name. Omit it to list all.")] = None,
    python: options.Python = None,
    force: Annotated[bool, Option("Replace a snapshot of this name.")] = False,
    delete_: Annotated[bool, Option("Delete the snapshot.")] = False,
) -> None:
    if name is None:
        if force or delete_ or python:
            raise BenchError("name the snapshot")
        if rows := [[each.name, each.torch, each.time, each.python] for each in snapshots.list_all()]:
            columns.print_grid(output.console(), ("name", "torch", "made", "interpreter"), rows)
        output.say(f"Snapshots are kept in {snapshots.root_folder()}{'' if rows else ', which has none'}.")
    elif delete_:
        delete(name)
    else:
        kept = snapshot(name, python, force)
        print(wording.printable(f"Saved torch {kept.torch} in {kept.folder}."))
        print(f"After a rebuild: bench compare SUITE --base {name}")


def snapshot(name: str, python: Location | None = None, force: bool = False) -> Snapshot:
    """Copies torch with its libraries, and keeps the copy only if the interpreter then loads it alone."""
    folder = _folder(name)
    if shutil.which(name):
        raise BenchError(
            f"{name} is also a program, so `--base {name}` would be ambiguous; choose another name"
        )
    if folder.exists() and not force:
        raise BenchError(f"there is a snapshot {name} already; --force replaces it")
    interpreter = find_python(python)
    root, libraries = _locate(interpreter, {})
    now = datetime.now(timezone.utc).isoformat(timespec="seconds")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as temporary:
            draft = Snapshot(Path(temporary, name).resolve(), interpreter, "", "", now)
            snapshots.copy_torch(
                root, [path for path in libraries if not _in_package(path, root)], draft.folder
            )
            _check_stands_alone(draft)
            launch = Launch(interpreter, draft.environment({}))
            with open_workspace() as workspace, closing(Worker(launch, workspace)) as worker:
                draft = replace(draft, torch=worker.build.torch, fingerprint=worker.build.fingerprint)
            snapshots.write_description(draft)
            if folder.exists():
                folder.rename(Path(temporary, ".replaced"))
            draft.folder.rename(folder)
    except OSError as error:
        raise BenchError(f"cannot write snapshot {name} to {folder.parent}: {str(error)[:300]}") from error
    return replace(draft, folder=folder)


def delete(name: str) -> None:
    if not (folder := _folder(name)).is_dir():
        names = [each.name for each in snapshots.list_all()]
        raise BenchError(f"no snapshot {name}{wording.suggestion(name, names)}")
    with explaining_os_errors("delete"):
        shutil.rmtree(folder)


def _folder(name: str) -> Path:
    if not snapshots.NAME.fullmatch(name):
        raise BenchError(f"a snapshot's name may have only letters, digits and _ . + -, not {name!r}")
    return snapshots.root_folder() / name


def _in_package(library: Path, root: Path) -> bool:
    """Whether copying the package copies it, if only through a link."""
    inside = (root.resolve(), root.resolve().with_name("torch.libs"))
    return any(map(library.is_relative_to, inside)) or (root / "lib" / library.name).resolve() == library


def _locate(python: str, env: Mapping[str, str]) -> tuple[Path, list[Path]]:
    """Torch's folder, and the libraries that it loads, without the system's and other packages'."""
    with explaining_os_errors("start", python):
        done = subprocess.run(
            [python, torch_location_probe.__file__],
            env={**os.environ, **env},
            capture_output=True,
            check=False,
        )
    if done.returncode:
        cause = crash_messages.explain_exit(done.returncode, done.stderr.decode(errors="replace"))
        raise BenchError(f"{python} cannot import torch{' from the copy' * bool(env)}: {cause}")
    found = json.loads(next(line for line in done.stdout.splitlines() if line.startswith(b'{"root"')))
    libraries = [Path(path) for path in found["libraries"] if not path.startswith(_SYSTEM)]
    others = [
        path for path in libraries if _PYTHON_MODULE.search(path.name) or path.parent.name == "numpy.libs"
    ]
    return Path(found["root"]), [path for path in libraries if path not in others]


def _check_stands_alone(draft: Snapshot) -> None:
    root, libraries = _locate(draft.python, draft.environment({}))
    own = [path for path in libraries if path.name.startswith(("libtorch", "libc10"))]
    if stray := [path for path in (root, *own) if not path.is_relative_to(draft.folder)]:
        raise BenchError(
            f"the copy would still load {stray[0]}, which a rebuild changes. An import hook or an absolute "
            "RPATH causes this. Install the build in a separate environment, and pass that to --base."
        )
