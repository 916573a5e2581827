"""Copies of a torch, kept under a name, for comparing a checkout with itself after a rebuild."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from bench.errors import BenchError
from bench.records import Build
from bench.serialisation import from_json

NAME = re.compile(r"\w[\w.+-]{0,99}")  # never a path, so that `--base ./name` always means a folder
DESCRIPTION = "snapshot.json"
PACKAGES, LIBRARIES = "site", "lib"
_SIBLING_PACKAGES = ("torchgen", "functorch", "torch.libs")  # built with torch, and found beside it


@dataclass(frozen=True)
class Snapshot:
    folder: Path
    python: str
    torch: str
    fingerprint: str
    time: str

    @property
    def name(self) -> str:
        return self.folder.name

    def environment(self, given: Mapping[str, str]) -> dict[str, str]:
        """The variables under which its interpreter imports the copy."""
        libraries = [self.folder / PACKAGES / "torch" / "lib", self.folder / LIBRARIES]
        first = {"PYTHONPATH": [self.folder / PACKAGES], "LD_LIBRARY_PATH": libraries}
        env = dict(given)
        for name, folders in first.items():
            rest = given.get(name, os.environ.get(name))
            env[name] = os.pathsep.join([*map(str, folders), *filter(None, [rest])])
        return env

    def is_loaded_by(self, build: Build, given: Mapping[str, str]) -> bool:
        # A preloaded allocator is part of the fingerprint, and no part of the copy.
        return build.fingerprint == self.fingerprint or "LD_PRELOAD" in {**given, **build.env}


def root_folder() -> Path:
    return platformdirs.user_data_path("bench") / "snapshots"


def find(name: object) -> Snapshot | None:
    if isinstance(name, str) and NAME.fullmatch(name) and (root_folder() / name / DESCRIPTION).exists():
        return read(root_folder() / name)
    return None


def list_all() -> list[Snapshot]:
    return [read(path.parent) for path in sorted(root_folder().glob(f"[!.]*/{DESCRIPTION}"))]


def read(folder: Path) -> Snapshot:
    try:
        return from_json(Snapshot, json.loads((folder / DESCRIPTION).read_bytes()), folder=folder)
    except (OSError, ValueError, TypeError) as error:
        remedy = f"`bench snapshot {folder.name} --delete` removes it"
        raise BenchError(f"snapshot {folder.name} is damaged ({error!r}); {remedy}") from error


def write_description(snapshot: Snapshot) -> None:
    facts = {name: value for name, value in vars(snapshot).items() if name != "folder"}
    (snapshot.folder / DESCRIPTION).write_text(json.dumps(facts, indent=2) + "\n")


def copy_torch(root: Path, libraries: Iterable[Path], folder: Path) -> None:
    """The package at `root` and the libraries outside it. Links, as into a build tree, are followed."""
    siblings = [*map(root.with_name, _SIBLING_PACKAGES), *root.parent.glob("torch-*-info")]
    for package in (root, *siblings):
        if package.is_dir():
            shutil.copytree(package, folder / PACKAGES / package.name, ignore_dangling_symlinks=True)
    (folder / LIBRARIES).mkdir()
    for library in libraries:
        shutil.copy2(library, folder / LIBRARIES)
        # The loader asks for a library by the name of one of its links.
        for alias in library.parent.glob(f"{library.name.partition('.so')[0]}.so*"):
            if alias != library and alias.resolve() == library:
                (folder / LIBRARIES / alias.name).symlink_to(library.name)
