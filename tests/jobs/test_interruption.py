"""A run that is cut short leaves nothing running, and can be finished."""

import json
import os
import resource
import signal
import subprocess
import sys
import time

import psutil
import pytest

SUITE = """
- {name: first, op: custom, call: torch.exp, args: [{shape: 9}]}
- {name: stuck, op: custom, call: "kernels.py:kernel", args: [{shape: 9}]}
- {name: last, op: custom, call: torch.sin, args: [{shape: 9}]}
"""
KERNELS = """
def kernel(x):
    if not os.path.exists("reached"):
        open("reached", "w").close()
        while True:
            pass
    return x * 2
"""


def eventually(condition):
    deadline = time.monotonic() + 120  # only so that a failure ends
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def interrupt(suite, how, *options):
    folder = suite.parent
    (folder / "tmp").mkdir()
    command = [sys.executable, "-m", "bench", "run", suite, *options]
    env = {**os.environ, "TMPDIR": str(folder / "tmp")}
    with subprocess.Popen(
        command,
        cwd=folder,
        env=env,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as run:
        eventually((folder / "reached").exists)
        eventually(lambda: any(path.stat().st_size for path in folder.glob("results/*/visits.jsonl")))
        family = psutil.Process(run.pid).children(recursive=True)
        os.killpg(run.pid, how)
        stderr = run.communicate()[1]
    assert len(family) >= 2
    eventually(lambda: all(map(gone, family)))
    assert list((folder / "tmp").glob("bench-*")) == []
    return run.returncode, stderr


@pytest.mark.parametrize(
    ("how", "isolation"), [(signal.SIGINT, "fork"), (signal.SIGKILL, "fork"), (signal.SIGKILL, "spawn")]
)
def test_an_interrupted_run_can_be_shown_and_finished(bench, write_suite, how, isolation):
    suite = write_suite(SUITE, KERNELS)
    status, stderr = interrupt(suite, how, "--isolation", isolation)
    if how == signal.SIGINT:
        assert (status, "--resume" in stderr, "Traceback" in stderr) == (130, True, False)
    partial = json.loads(bench("show", "--json").stdout)
    assert ([r["name"] for r in partial["results"]], partial["finished"], partial["pending"]) == (
        [],  # the first case has been checked, and none has been timed
        False,
        3,
    )

    finished = json.loads(bench("run", suite, "--resume", "--json").stdout)
    assert finished["run"] == partial["run"]
    assert [(r["status"], r["rounds"]) for r in finished["results"]] == [("ok", 9)] * 3


def test_a_run_is_not_resumed_on_another_build_or_with_other_code(bench, write_suite, tmp_path):
    suite = write_suite(SUITE, KERNELS)
    interrupt(suite, signal.SIGKILL)
    other = bench("run", "--resume", env={**os.environ, "ATEN_CPU_CAPABILITY": "default"})
    assert (other.returncode, "another build" in other.stderr) == (2, True)
    assert "these suites do not" in bench("run", "smoke", "--resume").stderr
    (tmp_path / "kernels.py").write_text("def kernel(x): return x * 3")
    assert "kernels.py has changed" in bench("run", "--resume").stderr


def test_a_disk_that_fills_in_mid_run_gives_a_clear_error_and_loses_nothing(bench, write_suite):
    suite = write_suite("- {name: b, op: custom, call: torch.exp, args: [{shape: 9}]}")
    full = bench(
        "run",
        suite,
        "--rounds",
        "30",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000)),
    )
    assert full.returncode == 2
    assert "cannot write to results" in full.stderr
    assert 0 < json.loads(bench("show", "--json").stdout)["results"][0]["rounds"] < 30
    assert json.loads(bench("run", "--resume", "--json").stdout)["results"][0]["rounds"] == 30


DAEMON = """
import subprocess
def kernel(x):
    if not os.path.exists("daemon"):
        script = "sleep 600 >/dev/null 2>&1 & echo $! > daemon"
        subprocess.run(["/bin/sh", "-c", script], start_new_session=True, env={"PATH": os.defpath})
    return x * 2
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux marks a worker's descendants")
@pytest.mark.parametrize("isolation", ["fork", "spawn"])
def test_an_orphan_in_a_session_of_its_own_ends_with_the_run(bench, write_suite, tmp_path, isolation):
    suite = write_suite('- {name: a, op: custom, call: "kernels.py:kernel", args: [{shape: 9}]}', DAEMON)
    assert bench("check", suite, "--isolation", isolation).returncode == 0
    pid = int((tmp_path / "daemon").read_text())
    eventually(lambda: all(gone(each) for each in psutil.process_iter() if each.pid == pid))


def test_a_run_is_not_resumed_once_a_module_that_a_case_imported_has_changed(bench, write_suite, tmp_path):
    suite = write_suite(f"{SUITE}imports: [helper]\n", KERNELS)
    (tmp_path / "helper.py").write_text("BLOCK = 1")
    interrupt(suite, signal.SIGKILL)
    (tmp_path / "helper.py").write_text("BLOCK = 2")
    refused = bench("run", "--resume")
    assert (refused.returncode, f"{tmp_path / 'helper.py'} has changed" in refused.stderr) == (2, True)
