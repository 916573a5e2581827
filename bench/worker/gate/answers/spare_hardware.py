"""The cores and the GPU that a check may use, since nothing is timed while it runs."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from bench.worker.process.thread_affinity import on_all_cores

THREADED_ELEMENTS = 2**18  # of a case: fewer are not worth waking other threads for
OFFLOADED_ELEMENTS = 2**18  # of a product's operands: fewer are not worth the trip to a GPU


class _Spare(NamedTuple):
    cores: bool
    gpu: str | None


_NOTHING = _Spare(False, None)
_spare = ContextVar("spare", default=_NOTHING)


@contextmanager
def checking(device: str, may_use_cores: bool) -> Iterator[None]:
    """Starts on one thread. Without `may_use_cores` it stays so, and leaves no pool beside timed calls."""
    threads = torch.get_num_threads()
    token = _spare.set(_Spare(may_use_cores, device if device.startswith("cuda") else None))
    _set_threads(1)
    try:
        with on_all_cores() if may_use_cores else nullcontext():
            yield
    finally:
        _spare.reset(token)
        _set_threads(threads)


@contextmanager
def withheld() -> Iterator[None]:
    """For a float64 case. Its kernel may be the GPU's own, and its errors as small as a new order of sums."""
    token = _spare.set(_NOTHING)
    try:
        yield
    finally:
        _spare.reset(token)


def take_cores(elements: int, count: Callable[[], int]) -> None:
    """`count` should give idle ones: threads that share a core spend their time waiting for each other."""
    if _spare.get().cores and elements >= THREADED_ELEMENTS:
        _set_threads(count())


def on_gpu(function: Callable[[Sequence[Tensor]], Any], operands: Sequence[Tensor]) -> Any:
    """The result of a float64 product, on the CPU. If that pays, it is computed on the case's GPU."""
    gpu = _spare.get().gpu
    if gpu and sum(operand.numel() for operand in operands) >= OFFLOADED_ELEMENTS:
        with suppress(RuntimeError):  # the GPU is full, or has no float64 kernel for this
            result = function([operand.to(gpu) for operand in operands])
            return (
                result.cpu()
                if isinstance(result, Tensor)
                else tuple(t if t is None else t.cpu() for t in result)
            )
    return function(operands)


def _set_threads(count: int) -> None:
    if torch.get_num_threads() != count:  # torch would drop oneDNN's primitives even for the same number
        torch.set_num_threads(count)


def idle_cores() -> int:
    everyone = os.cpu_count() or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else everyone
    try:
        running = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[0])
        tasks = Path("/proc/self/task").glob("*/stat")
        own = sum(task.read_text().rpartition(")")[2].split()[0] == "R" for task in tasks)
    except OSError:
        running = own = 0
    return max(1, min(allowed, _quota() or allowed, everyone - max(running - own, 0)))


@cache
def _quota() -> int | None:
    """The cores' worth of time that a container may use."""
    try:
        allowed, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return max(1, int(allowed) // int(period))
    except (OSError, ValueError):  # it has no limit
        return None
