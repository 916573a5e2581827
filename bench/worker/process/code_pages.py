"""Gives this process's code new physical pages.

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

# In /proc/PID/maps: the start, the end and the inode of each file's code.
_CODE = re.compile(rb"^(\w+)-(\w+) r-xp \w+ \S+ ([1-9]\d*)", re.MULTILINE)
ENTRY_BYTES = 8  # in /proc/PID/pagemap, for each page
_IN_USE = re.compile(rb"[\xa0-\xbf]+")  # the last byte of an entry, for a file's page that is mapped


def move_code(but_for: Collection[int]) -> None:
    """Copies the pages that have been run since the last call, except those of the files with these inodes.

    Writing a page's own bytes to /proc/self/mem copies it, as a debugger's breakpoint does. A system that
    forbids this leaves the pages where they are.
    """
    if sys.platform != "linux":
        return
    with contextlib.suppress(OSError), contextlib.ExitStack() as files:
        mappings = _CODE.findall(Path("/proc/self/maps").read_bytes())
        pagemap = files.enter_context(Path("/proc/self/pagemap").open("rb", 0)).fileno()
        memory = files.enter_context(Path("/proc/self/mem").open("r+b", 0)).fileno()
        for start, end in ((int(a, 16), int(b, 16)) for a, b, inode in mappings if int(inode) not in but_for):
            first, count = start // mmap.PAGESIZE, (end - start) // mmap.PAGESIZE
            entries = os.pread(pagemap, count * ENTRY_BYTES, first * ENTRY_BYTES)
            for run in _IN_USE.finditer(entries[ENTRY_BYTES - 1 :: ENTRY_BYTES]):
                at = start + run.start() * mmap.PAGESIZE
                os.pwrite(memory, os.pread(memory, len(run[0]) * mmap.PAGESIZE, at), at)
