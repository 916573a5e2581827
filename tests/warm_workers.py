"""Starts the tests' workers as forks of one interpreter that has imported torch, which takes over a second.

Run as a script, this is that interpreter. A fork runs the worker's own entry, with the pipes, folder and
variables that a new interpreter would get.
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
import time

# Python, the loader or torch may read these as they start, so another value needs a new interpreter.
READ_AT_START = re.compile(
    r"(PYTHON(?!HASHSEED)|(PY)?TORCH|ATEN|LD_|G?OMP|KMP|MKL|(ONE)?DNN|MALLOC|GLIBC|CUDA|TMP|HOME|LANG|LC_)"
)


def read_at_start(env):
    return {name: value for name, value in env.items() if READ_AT_START.match(name)}


class WarmInterpreter:
    """Stands in for the `subprocess` module where the runner starts a worker."""

    PIPE, TimeoutExpired = subprocess.PIPE, subprocess.TimeoutExpired

    def __init__(self):
        self._settings, self._server = read_at_start(os.environ), None

    def Popen(self, command, env, **options):
        fixed = {"PYTORCH_ENABLE_MPS_FALLBACK": "0"}  # by the runner, for every worker
        if command[0] != sys.executable or read_at_start(env) != self._settings | fixed:
            return subprocess.Popen(command, env=env, **options)
        if not self._server:
            self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with theirs:
                self._server = subprocess.Popen(
                    [sys.executable, "-P", __file__], stdin=theirs, env=env, start_new_session=True
                )
        return Fork(self._requests, {"argv": command[1:], "env": env, "folder": os.getcwd()})  # noqa: PTH109

    def close(self):
        if self._server:
            self._requests.close()
            self._server.wait()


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
    from bench.worker import main

    main._fill_caches()
    gc.freeze()
    requests, reports = socket.socket(fileno=os.dup(0)), {}

    def report_exits(*_):
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                with contextlib.suppress(BrokenPipeError):
                    os.write(reports[ended[0]], b"%d\n" % os.waitstatus_to_exitcode(ended[1]))
                os.close(reports.pop(ended[0]))

    signal.signal(signal.SIGCHLD, report_exits)
    while (received := socket.recv_fds(requests, 2**20, 4))[0]:
        *pipes, report = received[1]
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
        for descriptor in (*pipes, report, *reports.values(), requests.detach()):
            os.close(descriptor)
        become_worker(**json.loads(received[0]))
        break


def become_worker(argv, env, folder):
    from bench.worker.kernels import loaded_files

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    loaded_files._STARTED_NS = time.time_ns()
    sys.argv, sys.modules["__main__"].__file__ = argv, argv[0]
    runpy.run_path(argv[0], run_name="__main__")


if __name__ == "__main__":
    serve()
