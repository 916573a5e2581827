"""Real workers for the tests, and the command line.

Importing takes most of a short command's time. So commands run in the tests' process, and workers are forks
of a warm interpreter. A test whose subject is the process itself has the mark `new_processes`.
"""

import gc
import io
import json
import os
import subprocess
import sys
import textwrap
from contextlib import chdir, closing, redirect_stderr, redirect_stdout
from functools import cache
from types import SimpleNamespace

import pytest

from bench import environment
from bench.commands.app import main
from bench.commands.measuring.measurement import stage_data
from bench.plans import roofline
from bench.plans.gating import check_case
from bench.plans.rounds import timing_plan
from bench.records import Settings
from bench.runner.hardware import peaks
from bench.runner.processes import worker_process
from bench.runner.processes.worker import Launch, Worker
from bench.runner.processes.workspace import open_workspace
from bench.runner.scheduler import schedule
from bench.stats.summary import summarise_all
from bench.suite.load.loader import load_cases
from tests.warm_workers import WarmInterpreter, warm_folder

# An idle OpenMP thread spins, and beside other tests it keeps the core from the thread that it waits for.
# That makes small operators many times as slow. It is read as torch is imported, here and in workers.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

QUICK = Settings(rounds=1, visit_ms=1)

# Tests of what a system lacks, by a part of their ids. Tests of Linux's features alone say so themselves.
NEED_LINUX = (
    "test_output_to_a_full_disk",  # /dev/full
    "test_a_full_disk_is_a_clear_error",
    "test_a_case_runs_on_its_own_cores",  # affinity
    "test_threads_wait_on_cores_of_their_own",
    "test_a_row_takes_turns_on_the_same_inputs",  # a forked process for each visit
    "test_what_a_kernel_starts_ends_with_its_case",
    "test_a_case_that_fails_in_a_later_round",
    "test_a_rebuild_in_place_changes_the_fingerprint",  # the list of mapped libraries
)
NEED_POSIX = (
    "test_bisect.py",  # shell scripts
    "test_refs.py",
    "test_pull_request.py",
    "report/test_commands.py",
    "test_nightly.py",
    "test_extensions.py",  # and GCC's flags and messages
    "test_faults.py",  # signals
    "test_every_verdict_is_reached",
    "test_a_side_that_cannot_import_torch",
    "test_the_idle_side_is_stopped",
    "test_a_failure_names_its_cause_and_writes_nothing",
    "test_a_build_that_defines_the_ops",  # a cache in XDG_CACHE_HOME
)
# These files start first, so that the run does not end with one core on a long file and the others idle.
SLOWEST = (
    *("worker/test_extensions", "worker/test_known_faults", "worker/test_mutation", "compare/test_compare"),
    *("worker/test_right_answers", "test_secrets", "report/test_commands", "profiles/test_counts"),
    *("capture/test_whole_models", "worker/test_users_builds", "jobs/test_interruption", "report/"),
    "compare/test_pull_request",
)
IS_WINDOWS = sys.platform == "win32"
# These import pty or resource.
collect_ignore = ["cli/test_commands.py", "cli/test_first_use.py", "jobs/test_interruption.py"] * IS_WINDOWS


def timed(cases, worker, settings=QUICK):
    """Each case's result, from the phases of `bench time` in this worker."""
    plan = timing_plan(cases, settings)
    job = plan.job_on(SimpleNamespace(workers=[worker]))
    list(schedule(plan, job))
    return list(summarise_all(cases, job.visits))


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [not item.nodeid.startswith(f"tests/{name}") for name in SLOWEST])
    lacking = NEED_LINUX * (sys.platform != "linux") + NEED_POSIX * IS_WINDOWS
    for item in items:
        if any(part in item.nodeid for part in lacking):
            item.add_marker(pytest.mark.skip(reason=f"it needs what {sys.platform} lacks"))


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """No test sees a library that an earlier run of the tests compiled."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("COLUMNS", raising=False)  # which readline sets for xdist's workers, and tables follow
        if sys.platform == "linux":  # or torch.compile builds and loads a test of each instruction set first
            patch.setenv("TORCHINDUCTOR_VEC_ISA_OK", "1")
        yield


@pytest.fixture(scope="session", autouse=True)
def warm_start(own_cache):
    """Also measures the machine's peaks once, where a run would try again whenever the machine is busy."""
    peaks_once = cache(lambda threads: peaks.peaks_for(threads, lambda _: False))
    with pytest.MonkeyPatch.context() as patch, warm_folder() as folder:
        warm = WarmInterpreter(folder)
        if sys.platform == "linux":
            patch.setattr(worker_process, "subprocess", warm)
        patch.setattr(roofline, "peaks_for", lambda threads, _: peaks_once(threads))
        yield
    warm.wait()


@pytest.fixture(autouse=True)
def cold_start(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.node.get_closest_marker("new_processes"):
            patch.setattr(worker_process, "subprocess", subprocess)
            patch.setattr(roofline, "peaks_for", peaks.peaks_for)
        yield


@pytest.fixture(scope="session")
def workspace():
    with open_workspace() as opened:
        yield opened


@pytest.fixture(scope="session")
def worker(workspace):
    with closing(Worker(Launch(), workspace)) as started:
        yield started


@pytest.fixture
def write_suite(tmp_path):
    """Writes a suite of these benchmarks, beside a kernels.py that has torch imported."""

    def write(benchmarks, kernels=""):
        preamble = "import os, sys, time\nimport torch\nimport torch.nn.functional as F\n"
        (tmp_path / "kernels.py").write_text(preamble + textwrap.dedent(kernels))
        path = tmp_path / "suite.yaml"
        if isinstance(benchmarks, str):
            path.write_text("benchmarks:\n" + textwrap.dedent(benchmarks))
        else:
            path.write_text(json.dumps({"benchmarks": benchmarks}))
        return path

    return write


@pytest.fixture
def measure(write_suite, worker, workspace):
    """Gates and times a suite in a real worker, and gives its results in order."""

    def run(benchmarks, kernels="", settings=QUICK, on=worker):
        cases = load_cases([write_suite(benchmarks, kernels)])
        stage_data(cases, workspace)
        return timed(cases, on, settings)

    return run


@pytest.fixture
def gate(write_suite, worker):
    """As `measure`, without the timing."""
    return lambda *suite: [check_case(worker, case) for case in load_cases([write_suite(*suite)])]


@pytest.fixture
def custom(measure):
    """The result of `kernel(x)` from this source, judged by `reference` if the source has one."""

    def run(kernels, settings=QUICK, **keys):
        benchmark = {"name": "b", "op": "custom", "call": "kernels.py:kernel", "args": [{"shape": [32, 48]}]}
        if "def reference(" in kernels or "reference =" in kernels:
            benchmark["reference"] = "kernels.py:reference"
        (result,) = measure([benchmark | keys], kernels, settings)
        return result

    return run


def in_process(folder, *args):
    """Runs the command here, and gives what `subprocess.run` would."""
    words, thresholds = list(map(str, args)), gc.get_threshold()
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", write_through=True) for _ in "12")
    with (
        pytest.MonkeyPatch.context() as patch,
        chdir(folder),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ending,
    ):
        patch.setattr(sys, "argv", ["bench", *words])
        patch.setattr(environment, "_remembered", set())
        main()
    gc.set_threshold(*thresholds)
    texts = (io.TextIOWrapper(io.BytesIO(each.buffer.getvalue()), "utf-8").read() for each in (out, err))
    return subprocess.CompletedProcess(words, ending.value.code or 0, *texts)


@pytest.fixture
def bench(tmp_path, request):
    """Runs the command in a folder of its own. With options for `subprocess.run`, in a new process."""

    def run(*args, **options):
        if not (options or request.node.get_closest_marker("new_processes")):
            return in_process(tmp_path, *args)
        command = [sys.executable, "-m", "bench", *map(str, args)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False, **options)

    return run
