"""A real Dask scheduler and its worker processes, on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

from distributed import Client

from bench.runner.processes.reaper import kill_process_trees

DASK = [sys.executable, "-m", "dask"]
NO_DASHBOARD = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def dask_cluster(folder, workers, *options):
    """Gives the address. `workers` has the Python statements that each worker runs first.

    A worker's kernels find its process id in DASK_PID.
    """
    started = []

    def start(*arguments):
        env = {**os.environ, "TMPDIR": str(folder)}
        with (folder / f"dask-{len(started)}.log").open("w") as log:
            command = [*DASK, *arguments, "--host", "127.0.0.1", *NO_DASHBOARD]
            started.append(subprocess.Popen(command, cwd=folder, env=env, stderr=log, start_new_session=True))

    try:
        start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        for statements in workers:
            preload = f"import os\nos.environ['DASK_PID'] = str(os.getpid())\n{statements}"
            start(
                "worker",
                "--scheduler-file",
                "scheduler.json",
                "--nthreads",
                "1",
                "--preload",
                preload,
                *options,
            )
        while not (file := folder / "scheduler.json").exists() or not file.read_text().endswith("}"):
            assert started[0].poll() is None, (folder / "dask-0.log").read_text()
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        if workers:
            with Client(address) as client:
                client.wait_for_workers(len(workers), timeout=300)
        yield address
    finally:
        for process in started:
            kill_process_trees({process.pid})
            process.wait()
