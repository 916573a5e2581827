"""Inputs and references on disk for the length of a run, shared by backends, rounds and processes."""

import contextlib
import ctypes
import json
import mmap
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from time import perf_counter_ns
from typing import Any

import torch

from bench.serialisation import digest

MAX_BYTES = 2**30  # holds all of ResNet-50 at batch 1, and is small beside any disk that holds torch
DISK_SHARE = 0.5  # of the free space: the most that large cases may add to that
MIN_CHARGE_BYTES = 2**16  # for each entry, which bounds how many files there are too
MAPPED_BYTES = 2**25  # a larger entry is read back at once, so that processes share one copy of it
STORING_NS_PER_BYTE = 1  # about what it takes to write an entry to new pages, and to map it again
ALIGNMENT_BYTES = 64

# The worker's own variables, without those that differ between the interpreters of one side.
_STARTED_WITH = frozenset(os.environ) - {"PYTHONHASHSEED"}

Entry = tuple[Any, Mapping[str, torch.Tensor]]  # a JSON value, and dense tensors by name


def memory_of(tensor: torch.Tensor) -> memoryview:
    """The bytes of a contiguous CPU tensor, which the caller keeps alive. The worker has no NumPy."""
    return memoryview((ctypes.c_char * tensor.nbytes).from_address(tensor.data_ptr()))


def this_side() -> str:
    """For the key of what a user's code makes, which may differ with the build and the environment."""
    environment = {name: value for name, value in os.environ.items() if name in _STARTED_WITH}
    return digest([sys.executable, torch.__file__, environment])


class Cache:
    """The tensors that it returns must not be written to. With no folder, it keeps them in memory."""

    def __init__(self, folder: Path | None, most_bytes: int = MAX_BYTES) -> None:
        self._folder, self._most_bytes = folder, most_bytes
        self._in_memory: dict[str, Entry] = {}

    def reserve(self, size: int) -> None:
        """Makes room for a case whose entries take this many bytes."""
        if self._folder and 2 * size > self._most_bytes:
            free = shutil.disk_usage(self._folder.parent).free
            self._most_bytes = max(self._most_bytes, min(2 * size, int(free * DISK_SHARE)))

    def fetch(self, key: Any, make: Callable[[], Entry], only_if_slow: bool = False) -> Entry:
        """Of several processes that want one entry, one makes it and the others wait.

        With `only_if_slow`, an entry that is quicker to make again than to store is not kept.
        """
        name = digest(key, 32)
        if entry := self._find(name):
            return entry
        with _locked(self._folder and self._folder / f"{name}.lock"):
            if entry := self._find(name):
                return entry
            start = perf_counter_ns()
            facts, tensors = make()
            size = sum(tensor.nbytes for tensor in tensors.values())
            is_kept = not only_if_slow or perf_counter_ns() - start > size * STORING_NS_PER_BYTE
            entry = facts, {name: tensor.contiguous() for name, tensor in tensors.items()}
            if is_kept:
                self._keep(name, entry, max(size, MIN_CHARGE_BYTES))
        return (size > MAPPED_BYTES and self._find(name)) or entry

    def _find(self, name: str) -> Entry | None:
        if not self._folder:
            return self._in_memory.get(name)
        try:
            os.utime(path := self._folder / f"{name}.entry")  # the least recently used go first
            return _read(path)
        except FileNotFoundError:
            return None

    def _keep(self, name: str, entry: Entry, size: int) -> None:
        if not self._folder:
            self._in_memory[name] = entry
            return
        draft = self._folder / f"{name}.{os.getpid()}.draft"
        try:
            if self._make_room(self._folder, size):
                _write(draft, *entry)
                draft.replace(self._folder / f"{name}.entry")
        except OSError:  # with a full disk the run is slower, and still right
            draft.unlink(missing_ok=True)

    def _make_room(self, folder: Path, size: int) -> bool:
        """The ledger has the bytes that are held, and the most that any case has reserved."""
        folder.mkdir(exist_ok=True)
        with _locked(folder / "ledger.lock"):
            ledger = folder / "ledger"
            held, most = map(int, (ledger.read_text().split() if ledger.exists() else ()) or (0, 0))
            if size > (most := max(most, self._most_bytes)) // 2:
                return False
            if held + size > most:
                # Down to half, so that the folder is listed rarely.
                held = 0
                for path in sorted(folder.glob("*.entry"), key=os.path.getmtime, reverse=True):
                    charge = max(MIN_CHARGE_BYTES, path.stat().st_size)
                    if held + charge <= most // 2:
                        held += charge
                    else:
                        path.unlink()
            ledger.write_text(f"{held + size} {most}")
        return True


@contextlib.contextmanager
def _locked(path: Path | None) -> Iterator[None]:
    """It only saves work, so where no lock can be had, processes go on without one."""
    with contextlib.ExitStack() as stack:
        if path and sys.platform != "win32":
            import fcntl

            with contextlib.suppress(OSError):
                path.parent.mkdir(exist_ok=True)
                fcntl.flock(file := stack.enter_context(path.open("w")), fcntl.LOCK_EX)
                stack.callback(fcntl.flock, file, fcntl.LOCK_UN)  # which a forked child would otherwise keep
                stack.callback(path.unlink, missing_ok=True)
        yield


def _write(path: Path, facts: Any, tensors: Mapping[str, torch.Tensor]) -> None:
    listing = {name: [str(t.dtype).removeprefix("torch."), t.shape] for name, t in tensors.items()}
    with path.open("wb") as file:
        file.write(json.dumps([facts, listing]).encode() + b"\n")
        for tensor in tensors.values():
            file.write(bytes(-file.tell() % ALIGNMENT_BYTES))
            file.write(memory_of(tensor))


def _read(path: Path) -> Entry:
    with path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    facts, listing = json.loads(content.readline())
    offset, tensors = content.tell(), {}
    for name, (dtype_name, shape) in listing.items():
        dtype, count = getattr(torch, dtype_name), torch.Size(shape).numel()
        offset += -offset % ALIGNMENT_BYTES
        if count:
            tensors[name] = torch.frombuffer(content, dtype=dtype, count=count, offset=offset).view(shape)
        else:
            tensors[name] = torch.empty(shape, dtype=dtype)
        offset += tensors[name].nbytes
    return facts, tensors
