"""The record of what a process has loaded besides Python, torch and `bench`: modules, libraries, headers."""

import builtins
import csv
import io
import json
import os
import stat
import sys
import sysconfig
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache, wraps
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any
from urllib.parse import unquote, urlsplit

import torch

from bench.paths import projects_around
from bench.records import LoadedFile
from bench.serialisation import Json, file_digest
from bench.worker.inputs.disk_cache import Cache
from bench.worker.process.code_pages import mapped_code

MAX_READ_BYTES = 2**20  # a file that code opens is a source or a setting up to this size, and data above it
_SITE_NAMES = "site-packages", "dist-packages"


def _folders(*paths: str | Path) -> tuple[str, ...]:
    """As prefixes for `str.startswith`, with and without their symbolic links."""
    return tuple({f"{each}{os.sep}" for path in map(Path, paths) for each in (path, path.resolve())})


def _libraries() -> set[str]:
    if sys.platform != "linux":
        return set(torch.ops.loaded_libraries)
    return {each.path for each in mapped_code() if each.inode}


def _modules(but_for: Collection[str] = ()) -> dict[str, str]:
    """Their names, by file. A forked process copies the pages of each module that it looks at."""
    found = ((name, sys.modules.get(name)) for name in list(sys.modules) if name not in but_for)
    # A lazy module runs code when it is asked for any attribute.
    modules = ((name, each) for name, each in found if issubclass(type(each), ModuleType))
    files = ((name, object.__getattribute__(each, "__dict__").get("__file__")) for name, each in modules)
    return {file: name for name, file in files if isinstance(file, str)}


def _site_of(path: Path) -> Path | None:
    return next((folder for folder in path.parents if folder.name in _SITE_NAMES), None)


TORCH_AND_BENCH = _folders(
    *(Path(torch.__file__).parents[1] / name for name in ("torch", "torchgen", "functorch")),
    Path(__file__).parents[2],
)
_STANDARD_LIBRARY = _folders(sysconfig.get_path("stdlib"))
_SYSTEM = _folders(
    *(Path(prefix, part) for prefix in (sys.prefix, sys.base_prefix, "/usr") for part in ("lib", "include")),
    *("/lib", "/lib64", "/usr/lib64", "/usr/local/cuda", "/Library/Developer", "/Applications"),
)
_STARTED_NS = time.time_ns()
# What came with torch is part of the build. A plugin of the user's that torch imports by itself is not.
_PART_OF_BUILD = (_libraries() - _modules().keys()) | {
    name for name in _modules() if name.startswith(TORCH_AND_BENCH + _SYSTEM) or "-packages" in name
}
_BUILDS_MODULES = {name for file, name in _modules().items() if file in _PART_OF_BUILD}
_used: set[str] = set()  # that neither `sys.modules` nor the memory map shows
_opened: set[str] = set()
_built: set[str] = set()


def is_installed(path: str) -> bool:
    """Whether the file belongs to the system or to a Python environment."""
    return path.startswith(_SYSTEM) or _site_of(Path(path)) is not None


def note_build(library: Path, inputs: Iterable[str]) -> None:
    """The files that a library was built from stand for it in the record."""
    _built.add(os.path.realpath(library))
    _used.update(inputs)


@cache
def watch_reading() -> None:
    """From now on, notes modules that fail or are not put in `sys.modules`, and files opened for reading.

    An audit hook would see the same, and would slow each call through ctypes.
    """
    get_code, open_file = SourceFileLoader.get_code, io.open

    def noting_module(loader: SourceFileLoader, fullname: str) -> CodeType | None:
        _used.add(os.fspath(loader.path))
        return get_code(loader, fullname)

    @wraps(open_file)
    def noting_file(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        opened = open_file(file, mode, *args, **kwargs)
        if mode in ("r", "rb", "rt") and not isinstance(file, int):
            _opened.add(str(Path(os.fsdecode(file)).absolute()))
        return opened

    setattr(SourceFileLoader, "get_code", noting_module)  # noqa: B010
    builtins.open = io.open = noting_file


class LoadedFiles:
    def __init__(self, root: str, scratch: Path, cache: Cache) -> None:
        self._root, self._scratch, self._cache = Path(root).resolve(), scratch.resolve(), cache
        self._project, self._temporary = (
            projects_around(self._root)[-1],
            Path(tempfile.gettempdir()).resolve(),
        )
        self._began_ns = time.time_ns()
        self._seen: set[str] = set()
        self._found: dict[str, LoadedFile] = {}
        self._from_index: tuple[str, ...] = ()  # the folders of the packages that have their entry
        self._packages: dict[Path, Json] = {}
        watch_reading()

    def record(self) -> tuple[LoadedFile, ...]:
        """Each file keeps the digest that it had when it was first seen."""
        code = (_modules(but_for=_BUILDS_MODULES).keys() | _libraries() | _used) - _PART_OF_BUILD - self._seen
        opened = _opened - code - self._seen
        self._seen |= code | opened
        for name in (*code, *filter(self._is_input, opened)):
            with suppress(OSError):  # a module's `__file__` need not be a file
                for each in self._entries(name):
                    self._found.setdefault(each.path, each)
        return tuple(self._found[path] for path in sorted(self._found))

    def _entries(self, name: str) -> Iterator[LoadedFile]:
        if name.startswith(TORCH_AND_BENCH) or (
            name.startswith(_STANDARD_LIBRARY) and "-packages" not in name
        ):
            return
        if name.startswith(self._from_index):
            return
        given = Path(name).absolute()
        # Not resolved yet, since an environment's files may be links into a store.
        site = _site_of(given)
        owners = self._packages_in(site).get(given.relative_to(site).parts[0], []) if site else []
        if site and owners and not any(source for _, source in owners):
            self._from_index += (f"{site / given.relative_to(site).parts[0]}{os.sep}",)
            paths = (site / package / "METADATA" for package, _ in owners)
            yield from (self._entry(path, True) for path in paths if str(path) not in self._found)
        elif str(path := given.resolve()) not in _built and not self._is_generated(path):
            sources = (source for _, source in owners if source)
            yield self._entry(path, is_installed(str(path)), next(sources, None))

    def _entry(self, path: Path, installed: bool, installed_from: str | None = None) -> LoadedFile:
        status = path.stat()
        if status.st_size <= MAX_READ_BYTES:
            digest = file_digest(path)
        else:
            key = ["digest", str(path), status.st_size, status.st_ctime_ns, status.st_mtime_ns]
            digest = self._cache.fetch(key, lambda: (file_digest(path), {}))[0]
        # A cluster's machine has its copy of the suite's files in the scratch folder.
        is_near = not installed and any(map(path.is_relative_to, (self._root, self._scratch)))
        name = Path(os.path.relpath(path, self._root)) if is_near else path
        return LoadedFile(name.as_posix(), digest, installed, installed_from)

    def _is_input(self, name: str) -> bool:
        """Whether an opened file is a source or a setting of the project, and not the code's own notes."""
        with suppress(OSError, ValueError):  # it is gone, or lies elsewhere
            path = Path(name).resolve()
            inside, status = path.relative_to(self._project), path.stat()
            return (
                stat.S_ISREG(status.st_mode)
                and status.st_size <= MAX_READ_BYTES
                and (status.st_mtime_ns < self._began_ns or path.suffix == ".py")
                and not any(part.startswith(".") for part in inside.parts)
                and not is_installed(name)
            )
        return False

    def _is_generated(self, path: Path) -> bool:
        """Whether a compiler or the case itself wrote the file, from others that are in the record."""
        caches = os.environ.get("TORCHINDUCTOR_CACHE_DIR"), os.environ.get("TRITON_CACHE_DIR")
        if ".triton" in path.parts or any(
            each and path.is_relative_to(os.path.realpath(each)) for each in caches
        ):
            return True
        is_temporary = path.is_relative_to(self._temporary) and not path.is_relative_to(self._project)
        return is_temporary and path.stat().st_mtime_ns >= _STARTED_NS

    def _packages_in(self, site: Path) -> Json:
        if site not in self._packages:
            key = ["packages", str(site), site.stat().st_mtime_ns]
            self._packages[site] = self._cache.fetch(key, lambda: (_packages_by_name(site), {}))[0]
        return self._packages[site]


def _packages_by_name(site: Path) -> Json:
    """For each name in a site-packages: the .dist-info folders that list it, each with its local source."""
    owners: Json = {}
    for listing in sorted(site.glob("*.dist-info/RECORD")):
        origin, source = listing.with_name("direct_url.json"), None
        if origin.exists() and (url := urlsplit(json.loads(origin.read_bytes())["url"])).scheme == "file":
            source = unquote(url.path).removeprefix("/" if os.name == "nt" else "")
        rows = csv.reader(listing.read_text("utf-8", "replace").splitlines())
        for name in {row[0].partition("/")[0] for row in rows if row}:
            owners.setdefault(name, []).append([listing.parent.name, source])
    return owners
