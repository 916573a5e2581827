"""Where this process's machine code lies, and new physical pages for it.

A core's caches and predictors go by physical address. A file keeps its place in the page cache for as long as
it is in use, so two copies of one library differ by a few percent, in every process that maps them.
"""

import contextlib
import mmap
import os
import re
import sys
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

_CODE = re.compile(r"^(\w+)-(\w+) ..xp (\w+) \S+ (\d+) *(.*)", re.MULTILINE)  # a line of /proc/PID/maps
ENTRY_BYTES = 8  # in /proc/PID/pagemap, for each page
_IN_USE = re.compile(rb"[\xa0-\xbf]+")  # the last byte of an entry, for a file's page that is mapped


class Mapping(NamedTuple):
    start: int
    end: int
    offset: int  # in the file
    path: str  # empty, or a name in brackets, for code that is in no file
    inode: int


def mapped_code() -> list[Mapping]:
    """Only Linux tells. Memory that is shared with other processes is left out."""
    found = _CODE.findall(os.fsdecode(Path("/proc/self/maps").read_bytes()))
    return [Mapping(int(a, 16), int(b, 16), int(at, 16), path, int(inode)) for a, b, at, inode, path in found]


def move_code(but_for: Collection[int]) -> None:
    """Copies the pages that have been run since the last call, except those of the files with these inodes.

    Writing a page's own bytes to /proc/self/mem copies it, as a debugger's breakpoint does. A system that
    forbids this leaves the pages where they are.
    """
    if sys.platform != "linux":
        return
    with contextlib.suppress(OSError), contextlib.ExitStack() as files:
        pagemap = files.enter_context(Path("/proc/self/pagemap").open("rb", 0)).fileno()
        memory = files.enter_context(Path("/proc/self/mem").open("r+b", 0)).fileno()
        for start, end in (each[:2] for each in mapped_code() if each.inode and each.inode not in but_for):
            first, count = start // mmap.PAGESIZE, (end - start) // mmap.PAGESIZE
            entries = os.pread(pagemap, count * ENTRY_BYTES, first * ENTRY_BYTES)
            for run in _IN_USE.finditer(entries[ENTRY_BYTES - 1 :: ENTRY_BYTES]):
                at = start + run.start() * mmap.PAGESIZE
                os.pwrite(memory, os.pread(memory, len(run[0]) * mmap.PAGESIZE, at), at)
