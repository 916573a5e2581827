"""`bench init`: writes a starter suite."""

import shlex
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from bench import wording
from bench.commands.options import Argument
from bench.errors import BenchError
from bench.suite.load.loader import SUFFIXES

DEFAULT_NAME = "suite.yaml"


def init(
    place: Annotated[Path, Argument("The file to write, or a folder for suite.yaml.", "PATH")] = Path(),
) -> Path:
    """Writes the starter suite to this file, or into this folder. It never overwrites a file."""
    path = place if place.suffix.lower() in SUFFIXES and not place.is_dir() else place / DEFAULT_NAME
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
        try:
            path.write_bytes(files("bench.commands.suites").joinpath("first_suite.yaml").read_bytes())
        except OSError:
            path.unlink()
            raise
    except FileExistsError as error:
        raise BenchError(f"{error.filename} exists already; name another file") from None
    except OSError as error:
        raise BenchError(f"cannot write {path}: {error.strerror}") from error
    return path


def command(path: Annotated[Path, init]) -> None:
    print(wording.printable(f"Wrote {path}. Run it with: bench run {shlex.quote(str(path))}"))
