"""Starts the tests' workers as forks of one interpreter that has imported torch, which takes over a second.

Run as a script, this is that interpreter. A fork runs the worker's own entry, with the pipes, folder and
variables that a new interpreter would get. For a test's shell scripts, `warm_workers.py FOLDER ARGUMENT...`
is `bench ARGUMENT...` with such workers.
"""

import contextlib
import gc
import json
import os
import re
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

POLL_S = 0.2  # between an idle interpreter's looks at whether it is still wanted

# Python, the loader or torch may read these as they start, so another value needs a new interpreter.
READ_AT_START = re.compile(
    r"(PYTHON(?!HASHSEED)|(PY)?TORCH|ATEN|LD_|G?OMP|KMP|MKL|(ONE)?DNN|MALLOC|GLIBC|CUDA|TMP|HOME|LANG|LC_)"
)


def read_at_start(env):
    return {name: value for name, value in env.items() if READ_AT_START.match(name)}


class WarmInterpreter:
    """Stands in for the `subprocess` module where the runner starts a worker.

    Processes that name one folder share its interpreters, which end once it is removed.
    """

    PIPE, TimeoutExpired = subprocess.PIPE, subprocess.TimeoutExpired

    def __init__(self, folder, for_any_build=False):
        """With `for_any_build`, each other Python or setting gets a warm interpreter of its own."""
        self._folder, self._for_any_build, self._started = Path(folder), for_any_build, []
        self._settings = read_at_start(os.environ) | {
            "PYTORCH_ENABLE_MPS_FALLBACK": "0"
        }  # as the runner does

    def Popen(self, command, env, **options):
        from filelock import FileLock  # which no worker may find imported

        python, settings = Path(command[0]).absolute(), read_at_start(env)
        if not (self._for_any_build or (command[0], settings) == (sys.executable, self._settings)):
            return subprocess.Popen(command, env=env, **options)
        key = zlib.crc32(repr((python, python.stat().st_mtime_ns, sorted(settings.items()))).encode())
        address = self._folder / str(key)
        with FileLock(f"{address}.lock"), socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as requests:
            if not address.exists():
                self._start(python, env, address)
            requests.connect(str(address))
            return Fork(requests, {"argv": command[1:], "env": env, "folder": str(Path.cwd())})

    def _start(self, python, env, address):
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
            listener.bind(str(address))
            listener.listen()
            quiet = {
                "stdout": subprocess.DEVNULL,
                "stderr": subprocess.DEVNULL,
            }  # a test reads them to the end
            command = [python, "-P", __file__]
            self._started += [
                subprocess.Popen(command, stdin=listener, env=env, start_new_session=True, **quiet)
            ]

    def wait(self):
        for each in self._started:
            each.wait()


@contextlib.contextmanager
def warm_folder():
    """Its name is short enough for a socket, and holds the pid that its interpreters must not outlive."""
    with tempfile.TemporaryDirectory(prefix="warm-", suffix=f".{os.getpid()}") as folder:
        yield folder


class Fork:
    """The parts of `Popen` that the runner uses."""

    def __init__(self, requests, request):
        (commands, stdin), (stdout, replies) = os.pipe(), os.pipe()
        (stderr, output), (reports, report) = os.pipe(), os.pipe()
        theirs = [commands, replies, output, report]
        socket.send_fds(requests, [json.dumps(request).encode()], theirs)
        for descriptor in theirs:
            os.close(descriptor)
        self.stdin, self.stdout = os.fdopen(stdin, "wb"), os.fdopen(stdout, "rb")
        self.stderr, self._reports = os.fdopen(stderr, "rb"), os.fdopen(reports, "rb", buffering=0)
        self.pid, self.returncode = int(self._reports.readline()), None

    def poll(self):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._reports], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired("worker", timeout)
            with self._reports:
                self.returncode = int(self._reports.readline())
        return self.returncode


def serve():
    """Reports each worker's pid, and later its exit status. Ends when the tests do."""
    gc.disable()
    own_env, wrappers_env = dict(os.environ), None
    from bench.worker import main

    main._fill_caches()
    gc.freeze()
    listener, reports = socket.socket(fileno=os.dup(0)), {}

    def report_exits(*_):
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                with contextlib.suppress(BrokenPipeError):
                    os.write(reports[ended[0]], b"%d\n" % os.waitstatus_to_exitcode(ended[1]))
                os.close(reports.pop(ended[0]))

    signal.signal(signal.SIGCHLD, report_exits)
    while received := next_request(listener):
        request, (*pipes, report) = json.loads(received[0]), received[1]
        if wrappers_env is None:  # a "Python" may be a script that sets variables
            wrappers_env = dict(own_env.items() - request["env"].items())
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])  # until its pid is known
        if pid := os.fork():
            reports[pid] = report
            for descriptor in pipes:
                os.close(descriptor)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
            continue
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        os.setsid()
        os.write(report, b"%d\n" % os.getpid())
        for number, descriptor in enumerate(pipes):
            os.dup2(descriptor, number)
        for descriptor in (*pipes, report, *reports.values(), listener.detach()):
            os.close(descriptor)
        become_worker(request["argv"], request["env"] | wrappers_env, request["folder"])
        break


def next_request(listener):
    address = Path(listener.getsockname())
    while address.exists() and Path("/proc", address.parent.suffix[1:]).exists():
        if select.select([listener], [], [], POLL_S)[0]:
            with listener.accept()[0] as client:
                return socket.recv_fds(client, 2**20, 4)
    return None


def become_worker(argv, env, folder):
    from bench.worker.kernels import loaded_files

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    loaded_files._STARTED_NS = time.time_ns()
    sys.argv, sys.modules["__main__"].__file__ = argv, argv[0]
    runpy.run_path(argv[0], run_name="__main__")


def run_command():
    from bench.commands.app import main
    from bench.runner.processes import worker_process

    folder = sys.argv.pop(1)
    if sys.platform == "linux":
        worker_process.subprocess = WarmInterpreter(folder, for_any_build=True)
    main()


if __name__ == "__main__":
    run_command() if sys.argv[1:] else serve()
