"""Finds the files that a suite names, relative to its folder, and reads each only once."""

import posixpath
import re
from functools import cache
from pathlib import Path

from bench import wording
from bench.catalog.parsers import Invalid
from bench.catalog.tensor_specs import DataFileInfo
from bench.records import resolve_path
from bench.serialisation import file_digest

_DOTTED = r"[^\W\d]\w*(?:\.\w+)*"


class ReferencedFiles:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.digest = cache(self._digest)
        self._describe = cache(_describe_data)

    def describe(self, name: str) -> DataFileInfo:
        return self._describe(self.find(name))

    def _digest(self, name: str) -> str:
        try:
            return file_digest(self.find(name))
        except OSError as error:
            raise Invalid(f"cannot read {name}: {error.strerror}") from error

    def locate(self, name: str) -> Path:
        try:
            return resolve_path(self.root, name)
        except RuntimeError as error:
            raise Invalid(f"cannot read {name}: there is no such home directory") from error

    def find(self, name: str) -> Path:
        path = self.locate(name)
        try:
            if path.is_file():
                return path
        except OSError as error:
            raise Invalid(f"cannot read {name}: {error.strerror}") from error
        beside = sorted(other.name for other in path.parent.glob("*") if other.suffix == path.suffix)
        raise Invalid(f"no file {name} (looked for {path}){wording.suggestion(path.name, beside)}")


def _describe_data(path: Path) -> DataFileInfo:
    from bench.suite.formats.data_files import read_data  # SciPy takes as long to import as all the rest

    return read_data(path).describe()


def parse_function(value: object) -> tuple[str, str | None]:
    """The canonical name of a callable, and the file that holds it if the name gives one."""
    text = str(value).strip().replace("::", ":")
    place, colon, name = text.rpartition(":")
    if colon and place.lower().endswith(".py") and re.fullmatch(_DOTTED, name):
        file = posixpath.normpath(place.replace("\\", "/"))
        return f"{file}:{name}", file
    if re.fullmatch(f"{_DOTTED}[:.]{_DOTTED}", text) and not text.endswith(".py"):
        return text, None
    raise Invalid(f"expected file.py:function, package.module:function or torch.function, not {value!r}")
