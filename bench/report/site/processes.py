"""Other processes, which read the runs of a large store while the report analyses its history."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.history.timeline import DatedRun
from bench.report.site.history.results_by_run import noise_of
from bench.store.reader import StoredRun

MAX_PROCESSES = 3  # with more, the analysis is all that is left to wait for
TASKS_AT_A_TIME = 4  # sent to a process together, since most take a few milliseconds
PARALLEL_FROM_RUNS = 50  # with fewer, starting a process takes about as long as it saves


class Background:
    """Begins with what needs nothing but the runs, so that it is done while they are read as a timeline."""

    def __init__(self, runs: Sequence[StoredRun], map_: Callable[..., Iterator[Any]]) -> None:
        self.map = map_  # starts at once in other processes, or is the plain one, which works when asked
        finished = [run for run in runs if run.finished]
        self._noise = zip([run.manifest.id for run in finished], map_(noise_of, finished), strict=True)

    def noise_of(self, runs: Sequence[DatedRun]) -> list[NDArray[np.void] | None]:
        by_id = dict(self._noise)
        return [by_id.get(run.manifest.id) for run in runs]


@contextmanager
def in_background(runs: Sequence[StoredRun], parallel: bool) -> Iterator[Background]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    size = min(cores - 1, MAX_PROCESSES) if parallel and len(runs) >= PARALLEL_FROM_RUNS else 0
    if not (pool := _pool(size) if size else None):
        yield Background(runs, map)
        return
    try:
        yield Background(runs, partial(pool.map, chunksize=TASKS_AT_A_TIME))
    finally:
        pool.shutdown(cancel_futures=True)


def _pool(size: int) -> ProcessPoolExecutor | None:
    try:
        # A fork would copy Arrow's locks without the threads that hold them.
        return ProcessPoolExecutor(size, multiprocessing.get_context("spawn"), _follow_parent)
    except (OSError, NotImplementedError):  # a sandbox with no semaphores
        return None


def _follow_parent() -> None:
    """Leaves Ctrl-C to the parent, and ends when it does, even if it is killed."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
