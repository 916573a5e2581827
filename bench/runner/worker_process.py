"""One worker process: its pipes, its recent output, and its end."""

import contextlib
import json
import os
import queue
import subprocess
import sysconfig
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from bench import environment
from bench.errors import BenchError, explaining_os_errors
from bench.runner import crash_messages
from bench.runner.address_layout import fixed_addresses
from bench.runner.reaper import OWN_SESSION, kill_process_trees, mark_descendants
from bench.runner.worker_copy import WorkerCopy
from bench.runner.workspace import Workspace
from bench.serialisation import Json

KEPT_OUTPUT_BYTES = 2**13  # of what kernels print: enough to explain a crash, however much they print
OUTPUT_WAIT_S = 0.05  # for what a dying process wrote to come through the pipe
COPY_S = 300  # for the imports that come before a fork, even from a cold network disk

_BOOT = Path(__file__).resolve().parents[1] / "worker" / "process" / "boot.py"
_FIXED_ENV = {"KINETO_LOG_LEVEL": "6", "PYTORCH_ENABLE_MPS_FALLBACK": "0"}  # no profiler log; no CPU fallback


def _with_ninja(env: Mapping[str, str]) -> str:
    """PATH, followed by the controller's scripts: torch needs ninja, which the measured build may lack."""
    return os.pathsep.join(
        [env.get("PATH", os.environ.get("PATH", os.defpath)), sysconfig.get_path("scripts")]
    )


def start_interpreter(
    command: Sequence[str], env: Mapping[str, str], layout: int | None, workspace: Workspace
) -> "WorkerProcess":
    environment.remember(env)  # the worker may print them
    pipe = subprocess.PIPE
    addresses = contextlib.nullcontext() if layout is None else fixed_addresses()
    with explaining_os_errors("start", command[0]), addresses:
        # In a session of its own: Ctrl-C reaches the controller alone, and the reaper can find it all.
        popen = subprocess.Popen(
            [*command, str(_BOOT), str(workspace.folder), str(layout or 0)],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env={**os.environ, **env, **_FIXED_ENV, "PATH": _with_ninja(env)},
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
        process._release()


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
        if isinstance(self._popen, WorkerCopy):
            return not self._closed and self._popen.is_running()
        return self._popen.poll() is None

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
            self._wait(1)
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

    def _release(self) -> None:
        """Once it has been killed."""
        self._wait(None)
        self._workspace.unregister_worker(self._popen.pid)
        assert self._popen.stdin
        with contextlib.suppress(OSError):
            self._popen.stdin.close()

    def _wait(self, timeout_s: float | None) -> None:
        if not isinstance(self._popen, WorkerCopy):
            self._popen.wait(timeout_s)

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
