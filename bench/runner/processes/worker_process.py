"""One worker process: its pipes, its recent output, and its end."""

import contextlib
import ctypes
import json
import os
import queue
import subprocess
import sys
import sysconfig
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import psutil

from bench import environment
from bench.errors import BenchError, explaining_os_errors
from bench.runner.processes import crash_messages
from bench.runner.processes.reaper import OWN_SESSION, kill_process_trees, mark_descendants
from bench.runner.processes.workspace import Workspace
from bench.serialisation import Json

KEPT_OUTPUT_BYTES = 2**13  # of what kernels print: enough to explain a crash, however much they print
OUTPUT_WAIT_S = 0.05  # for what a dying process wrote to come through the pipe
COPY_S = 300  # for the imports that come before a fork, even from a cold network disk

_BOOT = Path(__file__).resolve().parents[2] / "worker" / "process" / "boot.py"
_FIXED_ENV = {"KINETO_LOG_LEVEL": "6", "PYTORCH_ENABLE_MPS_FALLBACK": "0"}  # no profiler log; no CPU fallback
_QUERY_PERSONALITY, _ADDR_NO_RANDOMIZE = 0xFFFFFFFF, 0x0040000  # of personality(2)


@contextlib.contextmanager
def _fixed_addresses() -> Iterator[None]:
    """Turns off Linux's random addresses for the programs that this thread starts meanwhile.

    Where the system refuses, as Docker's default profile does, their addresses stay random.
    """
    if sys.platform != "linux":
        yield
        return
    personality = ctypes.CDLL(None).personality
    personality.argtypes = [ctypes.c_ulong]
    before = personality(_QUERY_PERSONALITY)
    personality(before | _ADDR_NO_RANDOMIZE)
    try:
        yield
    finally:
        personality(before)


def start_interpreter(
    command: Sequence[str], env: Mapping[str, str], layout: int | None, workspace: Workspace
) -> "WorkerProcess":
    environment.remember(env)  # the worker may print them
    pipe = subprocess.PIPE
    # The controller's scripts come last: torch needs ninja, which the measured build may lack.
    path = env.get("PATH", os.environ.get("PATH", os.defpath)), sysconfig.get_path("scripts")
    addresses = contextlib.nullcontext() if layout is None else _fixed_addresses()
    with explaining_os_errors("start", command[0]), addresses:
        # In a session of its own: Ctrl-C reaches the controller alone, and the reaper can find it all.
        popen = subprocess.Popen(
            [*command, str(_BOOT), str(workspace.folder), str(layout or 0)],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env={**os.environ, **env, **_FIXED_ENV, "PATH": os.pathsep.join(path)},
            **OWN_SESSION,
        )
    return WorkerProcess(popen, workspace)


def close_all(processes: Sequence["WorkerProcess"]) -> None:
    """Together, as finding what a worker started takes a look at every process on the machine."""
    running = [process for process in processes if not process._closed]
    for process in running:
        process._closed = True
    kill_process_trees({process._popen.pid for process in running})
    for process in running:
        process._popen.wait()
        process._workspace.unregister_worker(process._popen.pid)
        assert process._popen.stdin
        with contextlib.suppress(OSError):
            process._popen.stdin.close()


class WorkerCopy:
    """A forked copy of a worker, which saves importing torch again. It has the parts of `Popen` in use."""

    returncode = None  # only a parent can learn it, and the copy is no child of this process

    def __init__(self, scratch: Path, fork: Callable[[str], int]) -> None:
        """`fork` has a worker open the named pipes in a folder and copy itself, and gives the copy's pid."""
        with tempfile.TemporaryDirectory(dir=scratch) as folder:

            def pipe(name: str, flags: int) -> int:
                os.mkfifo(path := Path(folder, name))
                return os.open(path, flags)

            # These flags open a pipe without waiting for its other end.
            self.stdin = os.fdopen(pipe("commands", os.O_RDWR), "wb")
            self.stdout = os.fdopen(pipe("replies", os.O_RDONLY | os.O_NONBLOCK), "rb")
            self.stderr = os.fdopen(pipe("output", os.O_RDONLY | os.O_NONBLOCK), "rb")
            self.pid = fork(folder)
        for opened in (self.stdout, self.stderr):
            os.set_blocking(opened.fileno(), True)
        self._process = psutil.Process(self.pid)

    def poll(self) -> int | None:
        with contextlib.suppress(psutil.NoSuchProcess):
            if self._process.is_running() and self._process.status() != psutil.STATUS_ZOMBIE:
                return None
        return 0

    def wait(self, timeout: float | None = None) -> None:
        """There is no exit code to wait for."""


class WorkerProcess:
    def __init__(self, popen: subprocess.Popen[bytes] | WorkerCopy, workspace: Workspace) -> None:
        self._popen, self._workspace = popen, workspace
        mark_descendants(self._popen.pid)
        workspace.register_worker(self._popen.pid)
        self._messages: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        self._output = b""
        self._closed = False
        self._reader = threading.Thread(target=self._read_messages, args=[self._popen.stdout], daemon=True)
        self._reader.start()
        self._listener = threading.Thread(target=self._read_output, args=[self._popen.stderr], daemon=True)
        self._listener.start()

    @property
    def is_running(self) -> bool:
        return not self._closed and self._popen.poll() is None

    @property
    def is_forked(self) -> bool:
        return isinstance(self._popen, WorkerCopy)

    def copy(self, preload: Sequence[str]) -> "WorkerProcess":
        """The worker must be waiting for a case, and must have run none in its own process."""

        def fork(pipes: str) -> int:
            self.send(do="copy", pipes=pipes, preload=preload)
            while (reply := self.receive(COPY_S)) and "died" not in reply:
                if "copied" in reply:
                    return int(reply["copied"])
            raise BenchError(f"the worker could not copy itself{crash_messages.quote(self.recent_output())}")

        with explaining_os_errors("make pipes in", self._workspace.folder):
            return WorkerProcess(WorkerCopy(self._workspace.folder, fork), self._workspace)

    def send(self, **command: Any) -> None:
        assert self._popen.stdin
        with contextlib.suppress(OSError, ValueError):  # it has died, which the next `receive` reports
            self._popen.stdin.write(json.dumps(command).encode() + b"\n")
            self._popen.stdin.flush()

    def receive(self, wait_s: float) -> Json | None:
        """The next message, or None if none comes in time. The process's end is {"died": exit code}."""
        try:
            if (message := self._messages.get(timeout=wait_s)) is not None:
                return message
        except queue.Empty:
            if self.is_running:
                return None
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._popen.wait(1)
        self.close()
        return {"died": self._popen.returncode}

    def read_on(self, cores: Sequence[int]) -> None:
        """Keeps the thread that reads its messages on these cores."""
        if cores and hasattr(os, "sched_setaffinity") and self._reader.is_alive() and self._reader.native_id:
            with contextlib.suppress(OSError):
                os.sched_setaffinity(self._reader.native_id, cores)

    def forget_output(self) -> None:
        self._output = b""

    def recent_output(self) -> str:
        self._listener.join(OUTPUT_WAIT_S)
        return self._output.decode(errors="replace")

    def close(self) -> None:
        close_all([self])

    def _read_messages(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in pipe:
                # Anything else is a start-up script's greeting, or a line that a crash cut short.
                if line.startswith(b"{"):
                    with contextlib.suppress(ValueError):
                        self._messages.put(json.loads(line))
        self._messages.put(None)

    def _read_output(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := os.read(pipe.fileno(), 2**16):
                self._output = (self._output + chunk)[-KEPT_OUTPUT_BYTES:]
