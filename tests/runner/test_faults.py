"""A kernel that misbehaves costs its own case, whichever way cases are kept apart."""

from contextlib import closing

import psutil
import pytest

from bench.errors import BenchError
from bench.records import Settings
from bench.runner.builds.sides import find_python
from bench.runner.processes.worker import Launch, Worker

KERNELS = """
import ctypes, subprocess
def good(x): return x * 2
def segfault(x): ctypes.string_at(0)
def abort(x):
    print("the last straw", file=sys.stderr, flush=True)
    os.abort()
def hang(x): time.sleep(600)
def hard_exit(x): os._exit(0)
def soft_exit(x): sys.exit(3)
def fail(x): raise ValueError("no such luck")
def interrupt(x): raise KeyboardInterrupt
def huge(x): return torch.empty(2**50)
def hog(x):
    held = []
    while len(held) < 100:
        held.append(torch.ones(2**22))
    time.sleep(600)
def chatter(x):
    print('{"failure": ["wrong", "forged"]}')
    os.write(1, b"\\xff no newline")
    return x * 2
def read_stdin(x): return x * 2 + len(sys.stdin.read())
"""
FAULTS = {
    "segfault": ("crashed", "SIGSEGV"),
    "abort": ("crashed", "the last straw"),
    "hang": ("timeout", "its first call did not end within 1 s"),
    "hard_exit": ("crashed", "exited with status 0"),
    "soft_exit": ("crashed", "sys.exit(3)"),
    "fail": ("error", "ValueError: no such luck (kernels.py:"),
    "interrupt": ("error", "KeyboardInterrupt"),
    "huge": ("error", "out of memory"),
    "missing": ("error", "kernels.py has no 'missing'"),
}


def benchmark(name, **keys):
    call = {"call": f"kernels.py:{name}", "reference": "kernels.py:good"}
    return {"name": name, "op": "custom", "args": [{"shape": [8, 8]}], **call, **keys}


def check_faults(measure, names, on):
    benchmarks = [benchmark(name, timeout=1 if name == "hang" else 60) for name in names]
    *failed, chatty, reader, last = measure(
        [*benchmarks, benchmark("chatter"), benchmark("read_stdin"), benchmark("good")], KERNELS, on=on
    )
    for name, result in zip(names, failed, strict=True):
        assert (result.status, result.time_ns) == (FAULTS[name][0], None), result.reason
        assert FAULTS[name][1] in result.reason
    for result in (chatty, reader, last):
        assert result.status == "ok", result.reason
        assert result.time_ns > 0


def test_each_fault_costs_one_forked_case(measure, worker):
    check_faults(measure, list(FAULTS), worker)


def test_a_spawned_worker_is_replaced_after_each_fault(measure, workspace):
    with closing(Worker(Launch(isolation="spawn"), workspace)) as spawned:
        check_faults(measure, ["segfault", "hang", "soft_exit"], spawned)


def test_a_spawned_worker_is_reused_and_keeps_no_setting_of_the_last_case(measure, workspace, tmp_path):
    kernels = f"""
    def kernel(x):
        with open({str(tmp_path / "seen")!r}, "a") as log:
            print(os.getpid(), torch.backends.mkldnn.enabled, file=log)
        return x * 2
    def good(x): return x * 2
    """
    with closing(Worker(Launch(isolation="spawn"), workspace)) as spawned:
        results = measure([benchmark("kernel", backend=["native", "dense"])], kernels, on=spawned)
    assert [result.status for result in results] == ["ok", "ok"]
    seen = [line.split() for line in dict.fromkeys((tmp_path / "seen").read_text().splitlines())]
    assert [enabled for _, enabled in seen[:2]] == ["False", "True"]
    assert seen[0][0] == seen[1][0]


def test_memory_is_refused_beforehand_and_watched_afterwards(measure, workspace):
    vast = {"name": "vast", "op": "linear", "params": {"input": [10**6, 10**6], "out_features": 10}}
    with closing(Worker(Launch(memory_bytes=2**29), workspace)) as small:
        refused, hog, good = measure([vast, benchmark("hog"), benchmark("good")], KERNELS, on=small)
    assert refused.status == "error"
    assert "too large for this machine's memory" in refused.reason
    assert (hog.status, good.status) == ("crashed", "ok")
    assert "ran out of memory" in hog.reason


def test_what_a_kernel_starts_ends_with_its_case(custom, tmp_path):
    result = custom(f"""
    import subprocess
    child = subprocess.Popen(["sleep", "600"])
    open({str(tmp_path / "pid")!r}, "w").write(str(child.pid))
    def kernel(x): return x * 2
    """)
    assert result.status == "ok"
    pid = int((tmp_path / "pid").read_text())
    if psutil.pid_exists(pid):
        _, alive = psutil.wait_procs([psutil.Process(pid)], timeout=10)
        assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_a_case_runs_on_its_own_cores_with_its_own_threads(custom, tmp_path):
    result = custom(
        f"""
        def kernel(x):
            with open({str(tmp_path / "seen")!r}, "w") as log:
                print(len(os.sched_getaffinity(0)), torch.get_num_threads(), end="", file=log)
            return x * 2
        def reference(x): return x * 2
        """,
        threads=3,
    )
    assert result.status == "ok", result.reason
    assert (tmp_path / "seen").read_text() == f"{min(3, len(psutil.Process().cpu_affinity()))} 3"


def test_a_case_that_fails_in_a_later_round_loses_its_time(custom, tmp_path):
    result = custom(
        f"""
        second = os.path.exists({str(tmp_path / "visited")!r})
        open({str(tmp_path / "visited")!r}, "w").close()
        def kernel(x): return x * (3 if second else 2)
        def reference(x): return x * 2
        """,
        Settings(rounds=3, visit_ms=1),
    )
    assert (result.status, result.time_ns) == ("wrong", None)
    assert result.reason.startswith("in round 1: after the timing, output[")


def test_an_interpreter_that_cannot_serve_is_named_with_the_cause(workspace, tmp_path):
    with pytest.raises(BenchError, match=r"no Python interpreter at .*nowhere"):
        find_python(tmp_path / "nowhere")
    for source, cause in (
        ("raise ModuleNotFoundError(\"No module named 'torch'\")", "has no torch"),
        ("import os; os.abort()", "SIGABRT"),
    ):
        (tmp_path / "torch.py").write_text(source)
        launch = Launch(env={"PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"})
        with closing(Worker(launch, workspace)) as broken, pytest.raises(BenchError, match=cause):
            _ = broken.build
