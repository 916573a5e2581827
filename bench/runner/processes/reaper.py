"""Kills the workers and removes their scratch folder when the controller ends, however it ends.

Run as a script in a session of its own. The controller holds its standard input, so end of file means
that the controller is gone, even after `kill -9`. A worker that is hung or stopped could not notice that.
"""

import contextlib
import os
import shutil
import subprocess
import sys
from typing import Any

import psutil

# Linux no longer enforces the limit on file locks, and every descendant inherits it, whatever session, parent
# or environment it takes. So it can carry a mark: this number plus the worker's pid.
_MARK = 2**40
_CAN_MARK = hasattr(psutil, "RLIMIT_LOCKS")
# The arguments of Popen for a process that Ctrl-C does not reach. Windows ignores the first.
OWN_SESSION: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}


def mark_descendants(leader: int) -> None:
    """Lets `kill_process_trees` find those that leave the session, as a daemon does."""
    if _CAN_MARK:
        with contextlib.suppress(psutil.Error, OSError, ValueError):
            process = psutil.Process(leader)
            process.rlimit(psutil.RLIMIT_LOCKS, (_MARK + leader, process.rlimit(psutil.RLIMIT_LOCKS)[1]))


def kill_process_trees(leaders: set[int]) -> None:
    """The processes that lead these sessions, and all that they started, orphans included."""
    killed: set[psutil.Process] = set()
    while leaders and (found := _descendants(leaders) - killed):  # one may have forked since it was listed
        for member in found:
            with contextlib.suppress(psutil.Error):
                member.kill()
        killed |= found


def _descendants(leaders: set[int]) -> set[psutil.Process]:
    processes: set[psutil.Process] = set()
    children: dict[int, list[psutil.Process]] = {}
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if not (psutil.WINDOWS and _is_older_than_its_parent(process)):
                children.setdefault(process.ppid(), []).append(process)
            session = os.getsid(process.pid) if hasattr(os, "getsid") else process.pid
            if session in leaders or (
                _CAN_MARK and process.rlimit(psutil.RLIMIT_LOCKS)[0] - _MARK in leaders
            ):
                processes.add(process)
    parents = [*leaders, *(process.pid for process in processes)]
    while parents:
        found = children.pop(parents.pop(), [])
        processes.update(found)
        parents += [child.pid for child in found]
    return processes


def _is_older_than_its_parent(process: psutil.Process) -> bool:
    """On Windows an orphan keeps its dead parent's pid, which a worker may have been given since."""
    try:
        parent = psutil.Process(process.ppid())
    except psutil.NoSuchProcess:  # a worker that has ended began after this process did
        parent = psutil.Process()
    return process.create_time() < parent.create_time()


def main() -> None:
    leaders: set[int] = set()
    for line in sys.stdin:  # "+123" when a worker starts, and "-123" once it is gone
        (leaders.add if line.startswith("+") else leaders.discard)(abs(int(line)))
    kill_process_trees(leaders)
    shutil.rmtree(sys.argv[1], ignore_errors=True)


if __name__ == "__main__":
    main()
