"""Counts of instructions: real ones under Valgrind, and made-up ones in history."""

import contextlib
import json
import mmap
import os
import platform
import shutil
import sys
import threading

import pytest

import bench as api
from bench.worker.measure import instructions, perf_events
from tests.history.nights import commit, evidenced, timed, write
from tests.history.test_analysis import told
from tests.profiles.test_explain import custom, needs_sampling

needs_x86_linux = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="Valgrind counts on x86-64 Linux"
)
KERNELS = """
ROUNDS = range(10 if os.environ.get("SIDE") == "head" else 8)
def plain(x): return x * 2
def repeated(x):
    for _ in ROUNDS: y = x * 2
    return y
def wrong(x): return x * 3
"""


def counted(night, count, source="valgrind-3.19.0 AVX2"):
    return [evidenced(timed(night), instructions=count, count_source=source)]


@needs_x86_linux
@pytest.mark.skipif(not (shutil.which("valgrind") or instructions.has_counters()), reason="no Valgrind")
@pytest.mark.new_processes
def test_counts_alone_find_a_planted_change_and_a_wrong_kernel_gets_none(bench, write_suite):
    suite = write_suite(list(map(custom, ("plain", "repeated", "wrong"))), KERNELS)
    done = bench("compare", suite, "--head-env", "SIDE=head", "--count-only", "--json")
    plain, repeated, wrong = json.loads(done.stdout)["results"]
    assert done.returncode == 1
    assert [each["verdict"] for each in (plain, repeated)] == ["same", "slower"]
    assert plain["instructions"] == pytest.approx(plain["base_instructions"], rel=0.01)
    assert repeated["instructions"] / repeated["base_instructions"] == pytest.approx(10 / 8, rel=0.01)
    assert repeated["base_instructions"] / plain["base_instructions"] == pytest.approx(8, rel=0.1)
    assert (plain["time_ns"], repeated["cause"]) == (None, "more instructions")
    assert (wrong["status"], wrong["instructions"]) == ("wrong", None)


@needs_x86_linux
@pytest.mark.skipif(instructions.has_counters(), reason="the CPU's counters need no Valgrind")
def test_without_valgrind_it_says_how_to_install_it_and_stores_nothing(bench, write_suite, tmp_path):
    done = bench("run", write_suite([custom("plain")], KERNELS), "--count", env=os.environ | {"PATH": ""})
    assert (done.returncode, "apt install valgrind" in done.stderr) == (2, True)
    assert not list(tmp_path.rglob("manifest.json"))


@needs_sampling
def test_the_kernels_counters_are_read_for_the_last_block_alone():
    """With a software event, which the kernel reports just as it does a hardware one."""
    with contextlib.closing(instructions.Counters([perf_events.TASK_CLOCK])) as counters:
        with counters.counting():
            sum(range(10**7))
        busy = counters.count
        sum(range(10**7))
        with counters.counting():
            pass
    assert 0 < counters.count < busy / 2


@needs_sampling
def test_threads_that_a_call_starts_are_counted():
    pages, page_faults, nothing = 2000, (1, 2), (1, 9)  # software events

    def touch_pages():
        with mmap.mmap(-1, pages * mmap.PAGESIZE) as memory:
            memory.madvise(mmap.MADV_NOHUGEPAGE)
            for page in range(pages):
                memory[page * mmap.PAGESIZE] = 1

    with contextlib.closing(instructions.Counters([nothing, page_faults])) as counters:
        for _ in range(2):
            with counters.counting():
                (thread := threading.Thread(target=touch_pages)).start()
                thread.join()
            assert pages <= counters.count < 1.5 * pages


def test_a_hybrid_cpu_has_an_event_for_each_kind_of_core(tmp_path):
    def add(name, **files):
        (tmp_path / name).mkdir()
        for file, text in files.items():
            (tmp_path / name / file).write_text(f"{text}\n")

    add("software", type=1)
    assert perf_events.instruction_events(tmp_path) == [perf_events.INSTRUCTIONS]
    add("cpu_core", type=4, cpus="0-15")
    add("cpu_atom", type=10, cpus="16-23")
    assert perf_events.instruction_events(tmp_path) == [(0, 0xA_0000_0001), (0, 0x4_0000_0001)]


def test_a_small_change_in_a_count_is_open_on_its_first_night(tmp_path):
    write(tmp_path, range(4), lambda night: counted(night, 1.06e6 if night == 3 else 1e6))
    assert told(tmp_path, "others") == [(commit(3), "more instructions", "open")]
    assert told(tmp_path) == []


def test_counts_from_another_source_have_a_history_of_their_own(tmp_path):
    def results(night):
        return (
            counted(night, 5e5 * (1.2 if night >= 9 else 1), "counters AVX512")
            if night % 2
            else counted(night, 1e6)
        )

    write(tmp_path, range(12), results)
    assert told(tmp_path, "others", "commit", "ratio") == [(commit(9), pytest.approx(1.2))]


@pytest.mark.parametrize("form", ["csv", "github-action-benchmark", "bencher", "pytorch-v3"])
def test_a_count_is_exported(tmp_path, form):
    write(tmp_path, [0], lambda night: counted(night, 1_234_567), label="counted")
    assert "1234567" in api.export("counted", form, results=tmp_path).text
