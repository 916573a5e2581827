"""A scratch folder for workers. The reaper removes it, and kills the workers, when the job ends."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from bench.errors import explaining_os_errors
from bench.records import Case
from bench.runner.processes import reaper


class Wait(NamedTuple):
    """A step of a case that is taking long."""

    step: str
    seconds: float
    verb: str = ""  # "compiling" or "building", if the step is one of those


class Workspace:
    def __init__(self, folder: Path, to_reaper: IO[bytes]) -> None:
        self.folder = folder
        self.data = folder / "data"  # where workers look for the raw arrays of data files
        self.on_wait: Callable[[Case, Wait], None] = lambda case, wait: None
        self._to_reaper = to_reaper

    def register_worker(self, pid: int) -> None:
        self._to_reaper.write(b"+%d\n" % pid)

    def unregister_worker(self, pid: int) -> None:
        self._to_reaper.write(b"-%d\n" % pid)


@contextmanager
def open_workspace() -> Iterator[Workspace]:
    with explaining_os_errors("make", "a temporary folder"):
        folder = Path(tempfile.mkdtemp(prefix="bench-"))
        (folder / "data").mkdir()
    command = [sys.executable, "-P", reaper.__file__, str(folder)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, bufsize=0, **reaper.OWN_SESSION
    ) as process:
        assert process.stdin
        yield Workspace(folder, process.stdin)
