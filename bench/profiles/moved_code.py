"""Finds a change of speed in machine code that has not changed, but lies elsewhere in its cache lines.

An edit to one function moves those after it, which can slow a tight loop by tens of percent.
"""

import re
import subprocess
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from bench.profiles.causes import EXPLAINED
from bench.profiles.differences import ProfiledSide
from bench.profiles.symbols import library_name

CACHE_LINE = 64  # bytes, which is also the most that a CPU fetches at once
MAX_RATIO = 1.5  # beyond it, a caller that asks for more work is likelier than a move
MAX_LIBRARY_BYTES = 2**26  # torch's own are larger, and would take minutes to disassemble

_FUNCTION = re.compile(r"^([0-9a-f]+) <(.+)>:\n((?:.+\n)*)", re.MULTILINE)
_NAME = re.compile(r"<([^>@+]+)")
# What depends on where things lie: addresses, distances to data, and the padding after a function.
_PLACEMENT = re.compile(
    r"^ *[0-9a-f]+:\t|-?0x[0-9a-f]+(?=\(%rip\))| *# [0-9a-f]+ <[^>]*[+-]0x[0-9a-f]+>|\b[0-9a-f]+ (?=<)", re.M
)
_PADDING = re.compile(r"\b(nop[wl]?|int3)\b|xchg +%ax,%ax|\.\.\.")


class _Function(NamedTuple):
    address: int
    code: str


def has_only_moved(base: ProfiledSide, head: ProfiledSide, ratio: float) -> bool:
    """Whether the sides do the same work, and spend enough of their time in moved code to differ by `ratio`.

    The profiles need not show that ratio: what a move costs can differ between processes.
    """
    sides, change = (base, head), max(ratio, 1 / ratio) - 1
    samples = [side.recording.samples for side in sides if side.recording.samples]
    work = {(side.facts.operators, side.recording.python_digest) for side in sides}
    if len(samples) < len(sides) or len(work) > 1 or 1 + change >= MAX_RATIO:
        return False
    before, after = ({library_name(path): (path, ran) for path, ran in s.symbols().items()} for s in samples)
    has_moved = False
    for name in before.keys() | after.keys():
        (old, ran_before), (new, ran_after) = (each.get(name, ("", set())) for each in (before, after))
        if old != new and max(_share(side, name) for side in sides) >= EXPLAINED * change / (1 + change):
            has_moved = bool(old and new) and is_moved(Path(old), Path(new), ran_before | ran_after)
            if not has_moved:
                return False
    return has_moved


def _share(side: ProfiledSide, library: str) -> float:
    return sum(ns for place, ns in side.times.items() if place.library == library) / sum(side.times.values())


def is_moved(base: Path, head: Path, ran: set[str]) -> bool:
    """Whether these functions, their callers and their callees are the same, and one is aligned otherwise."""
    before, after = _functions(base), _functions(head)
    if not ran <= before.keys() & after.keys():
        return False
    callees = {name: set(_NAME.findall(each.code)) & after.keys() for name, each in after.items()}
    callers: dict[str, set[str]] = {name: set() for name in after}
    for name, own in callees.items():
        for callee in own:
            callers[callee].add(name)
    related = _reached(ran, callers) | _reached(ran, callees)
    return all(name in before and before[name].code == after[name].code for name in related) and any(
        (before[name].address - after[name].address) % CACHE_LINE for name in ran
    )


def _reached(first: set[str], edges: Mapping[str, set[str]]) -> set[str]:
    found, latest = set(first), first
    while latest := set().union(*(edges[name] for name in latest)) - found:
        found |= latest
    return found


def _functions(library: Path) -> dict[str, _Function]:
    """Empty if there is no objdump, which comes with the linker."""
    try:
        status = library.stat()
        return _disassembled(library, status.st_ctime_ns) if status.st_size <= MAX_LIBRARY_BYTES else {}
    except OSError:
        return {}


@lru_cache(maxsize=4)
def _disassembled(library: Path, changed_ns: int) -> dict[str, _Function]:
    command = ["objdump", "--disassemble", "--no-show-raw-insn", "--section=.text", str(library)]
    listing = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False).stdout
    found: dict[str, _Function] = {}
    for address, name, body in _FUNCTION.findall(listing):
        lines = _PLACEMENT.sub("", body).splitlines()
        while lines and _PADDING.search(lines[-1]):
            lines.pop()
        earlier = found[name].code if name in found else ""  # two files may have static ones of one name
        found[name] = _Function(int(address, 16), "\n".join([earlier, *lines]))
    return found
