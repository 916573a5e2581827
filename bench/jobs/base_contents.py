"""A digest of the code in a comparison's base folder, by which history tells one base from the next."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from bench.jobs.pairing import Pair
from bench.records import Result
from bench.serialisation import digest, file_digest

# The whole folder counts, and not what its cases load, so that a choice of cases does not make another base.
CODE_SUFFIXES = {".py", ".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hpp", ".mm", ".metal"}
CODE_SUFFIXES |= {".so", ".dylib", ".dll", ".pyd"}


def base_contents(pairs: Sequence[Pair]) -> str | None:
    """None if both sides load their kernels from one folder."""
    roots = {(Path(base.code.root), Path(head.code.root)) for base, head in pairs if head.code.judged_by}
    files = {each for base, head in roots for each in _code_files(base, head)}
    return digest(sorted(files), 8) if roots else None


def with_outside_files(contents: str | None, results: Sequence[Result]) -> str | None:
    """Adds the files that the base alone loaded from elsewhere, such as its build of an extension."""
    files = {
        (Path(file.path).name, file.digest)
        for result in results
        if result.verdict
        for file in set(result.verdict.base_loaded) - set(result.evidence.loaded)
        if file.is_users and Path(file.path).is_absolute()
    }
    return digest([contents, sorted(files)], 8) if contents and files else contents


def _code_files(root: Path, head: Path) -> Iterator[tuple[str, str]]:
    """Leaves out hidden folders, virtual environments, and the head's folder if it lies inside."""
    for folder, inner, names in os.walk(root):
        inner[:] = [
            name
            for name in inner
            if not (name.startswith(".") or Path(folder, name) == head)
            and not any(Path(folder, name).glob("pyvenv.cfg"))
        ]
        for path in (Path(folder, name) for name in names):
            with suppress(OSError):  # a file that cannot be read cannot be loaded either
                if path.suffix in CODE_SUFFIXES and path.is_file():
                    yield path.relative_to(root).as_posix(), file_digest(path)
