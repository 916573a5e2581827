"""The files that cases need on another machine: their code, the modules beside it, and their data."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, product
from pathlib import Path, PurePosixPath

from bench import wording
from bench.errors import BenchError, explaining_os_errors
from bench.records import Case, Code, resolve_path

MAX_BYTES = 2**30  # the scheduler holds them in memory, once for each machine
_MODULE_SUFFIXES = ".py", ".so", ".pyd", ".dylib"
_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)
_INSTALLED = "torch", "bench"  # a suite may lie in a checkout of either; a machine uses its own


@dataclass(frozen=True)
class SuiteBundle:
    """Each file is unpacked at its full path under a new root, so relative paths still work."""

    code: dict[str, bytes]  # by path at the caller
    data: dict[str, bytes]  # a workspace's raw arrays, by name
    home: str  # what `~` means at the caller

    def unpack(self, folder: Path, data: Path) -> None:
        for name, content in self.code.items():
            _under(folder, name).parent.mkdir(parents=True, exist_ok=True)
            _under(folder, name).write_bytes(content)
        for name, content in self.data.items():
            (data / name).write_bytes(content)

    def moved(self, case: Case, folder: Path) -> Case:
        """The case as it is once its files are unpacked into the folder."""
        code = case.code

        def place(name: str) -> str:
            """An absolute path moves if the bundle has files from it. One such as /usr/include stays."""
            if not name.startswith(("/", "~")):
                return name
            target = _under(folder, self.home + name[1:] if name.startswith("~") else name)
            return str(target) if target.exists() else name

        (root := _under(folder, code.root)).mkdir(parents=True, exist_ok=True)
        judged_by = code.judged_by and str(_under(folder, code.judged_by))
        return replace(case, code=replace(code.moved(str(root), place), judged_by=judged_by))


def pack(cases: Iterable[Case], data: Path) -> SuiteBundle:
    codes = {repr(case.code): case.code for case in cases}
    paths = {path for code in codes.values() for path in _needed(code) if path.is_file()}
    arrays = list(data.iterdir())
    with explaining_os_errors("read"):
        if (size := sum(path.stat().st_size for path in (*paths, *arrays))) > MAX_BYTES:
            most = wording.memory(MAX_BYTES)
            raise BenchError(
                f"the suite's files come to {wording.memory(size)}, and the limit for a cluster is {most}"
            )
        code = {path.as_posix(): path.read_bytes() for path in paths}
        return SuiteBundle(code, {path.name: path.read_bytes() for path in arrays}, Path.home().as_posix())


def _under(folder: Path, path: str) -> Path:
    parts = PurePosixPath(path.replace("\\", "/")).parts
    return folder.joinpath(*(part.strip(":") for part in parts if part not in ("/", "//")))


def _needed(code: Code) -> set[Path]:
    """What the case names, and whatever those import from the suite's folder or their own."""
    root = Path(code.root)
    found = {Path(os.path.normpath(resolve_path(root, name))) for name in code.files}
    found |= headers_of(code)
    folders = {root, *(path.parent for path in found)}
    named = (name for name in (code.call, code.reference, code.setup, code.canonical, *code.imports) if name)
    waiting = [name.replace(":", ".").partition(".")[0] for name in named]
    waiting += [module for path in found for module in _imported_by(path)]
    seen = set(_INSTALLED)
    while waiting:
        if (module := waiting.pop()) not in seen and module.isidentifier():
            seen.add(module)
            for path in (path for folder in folders for path in _files_of(folder, module)):
                found.add(path)
                waiting += _imported_by(path)
    return found


def headers_of(code: Code) -> set[Path]:
    """Those that the sources may include, for a copy of code that has not been built or does not build."""
    flags = (flag[2:] or after for flag, after in pairwise((*code.cflags, "")) if flag[:2] in ("-I", "/I"))
    folders = [resolve_path(code.root, name) for name in (*code.include, *flags)]
    found: set[Path] = set()
    waiting = [resolve_path(code.root, name) for name in code.sources]
    while waiting:
        file = waiting.pop()
        for name, folder in product(_INCLUDE.findall(file.read_bytes()), (file.parent, *folders)):
            header = Path(os.path.normpath(folder / os.fsdecode(name)))
            if header.is_file() and header not in found:
                found.add(header)
                waiting.append(header)
    return found


def _files_of(folder: Path, module: str) -> Iterator[Path]:
    for path in (*folder.glob(f"{module}.*"), *(folder / module).rglob("*")):
        if path.suffix in _MODULE_SUFFIXES and path.is_file():
            yield path


def _imported_by(path: Path) -> Iterator[str]:
    try:
        nodes = ast.walk(ast.parse(path.read_bytes())) if path.suffix == ".py" else ()
    except (OSError, SyntaxError, ValueError):  # the case will say so itself, when it loads the file
        return
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
