"""Cases take turns, and follow each other in one process: with real workers."""

import os
import signal
import sys
from dataclasses import replace

import pytest

from bench.records import Block, Case, Code, Evidence, GateResult, Settings
from bench.runner.processes import case_process
from bench.runner.visits import turns
from bench.runner.visits.sweeps import company_of
from bench.stats import slow_calls
from bench.suite.load.loader import load_cases
from tests.conftest import timed

forks = pytest.mark.skipif(sys.platform != "linux", reason="it needs a forked process for each sweep")

KERNELS = """
from pathlib import Path
LOG, last = Path(__file__).with_name("log"), [None]
def logged(name, x):
    '''Whether this call is in a turn of a sweep. Each turn has a line in the log.'''
    frame = sys._getframe()
    while frame and not (frame.f_code.co_name == "turn" and "handlers" in frame.f_code.co_filename):
        frame = frame.f_back
    if not frame or frame.f_locals["self"]._context.is_first_visit:
        return False
    if frame is not last[0]:
        last[0] = frame
        with LOG.open("a") as log: print(name, x.sum().item(), os.getpid(), len(x), file=log)
    return True
def plain(x): return logged("plain", x) * 0 + x * 2
def heavy(x):
    for _ in range(200): torch.cat([x, x]).sin()
    return logged("heavy", x) * 0 + x * 2
def dies(x): return os.abort() if logged("dies", x) else x * 2
def kills_its_worker(x):
    if logged("kills", x): os.kill(os.getppid(), 9); os.abort()
    return x * 2
def wrong(x): return x * 3
def reference(x): return x * 2

def fails_at_5(fault):
    return lambda x: fault(x) if logged("at_5", x) and len(x) == 5 else x * 2
crashes, errs, hangs = map(fails_at_5, (lambda x: os.abort(), wrong, lambda x: time.sleep(600)))
seen = set()
def harms_the_next(fault):
    def kernel(x):
        seen.add(len(x))
        return fault(x) if len(seen) > 1 else x * 2
    return kernel
crashes_the_next, spoils_the_next = map(harms_the_next, (lambda x: os.abort(), wrong))
def once_wrong(x):
    if logged("once", x) and len(seen) == 2 and not (flag := LOG.with_name("flag")).exists():
        seen.add("wrong"); flag.touch()
    seen.add(len(x))
    return wrong(x) if "wrong" in seen and len(seen) == 3 else x * 2
answers = {}
def late_cache(x):
    if logged("late", x) or answers:
        if (key := x.data_ptr(), len(x)) not in answers: answers[key, len(x)] = slow(x)
        return answers[key, len(x)]
    return slow(x)
def slow(x):
    time.sleep(0.01)
    return x * 2
hoard = {}
def hoards(x):
    if logged("hoards", x) and len(x) not in hoard: hoard[len(x)] = bytearray(b"x") * 2**26
    return x * 2
"""
REFERENCE = {"op": "custom", "reference": "kernels.py:reference"}


def of_sizes(call, sizes=(3, 4, 5, 6), **keys):
    sweep = {"args": [{"shape": ["$n", 2]}], "matrix": {"n": list(sizes)}}
    return [REFERENCE | {"name": "b", "call": f"kernels.py:{call}"} | sweep | keys]


def log_of(folder):
    return [line.split() for line in (folder / "log").read_text().splitlines()]


@forks
def test_a_row_takes_turns_on_the_same_inputs_and_a_crash_costs_one_case(measure, tmp_path):
    names = "heavy", "dies", "plain", "kills_its_worker", "wrong"
    row = REFERENCE | {"call": "$impl", "args": [{"shape": [32, 32]}]}
    matrix = {"impl": [f"kernels.py:{name}" for name in names]}
    results = measure([row | {"name": name, "matrix": matrix} for name in "ab"], KERNELS, Settings(3, 4))
    ranked = [("ok", 2), ("crashed", None), ("ok", 1), ("crashed", None), ("wrong", None)]
    assert [(result.status, result.rank) for result in results] == ranked * 2
    heavy, _, plain, *_ = results
    assert heavy.speedup == 1 < plain.speedup_low <= plain.speedup <= plain.speedup_high
    assert len(plain.timing.canaries_ns) == 3 and plain.margin > 0
    order, sums, *_ = zip(*log_of(tmp_path), strict=True)
    assert "".join(name[0] for name in order).count("hp") >= 3
    assert len(set(sums)) == 1


@forks
def test_a_sweep_has_one_process_for_all_its_cases_and_the_next_has_another(measure, tmp_path):
    results = measure(of_sizes("plain"), KERNELS, Settings(3, 1))
    assert [(r.status, len(r.samples_ns), r.evidence.notes) for r in results] == [("ok", 3, ())] * 4
    sizes = {}
    for _, _, pid, size in log_of(tmp_path):
        sizes.setdefault(pid, set()).add(size)
    assert list(sizes.values()) == [set("3456")] * 3


@forks
def test_a_process_that_is_slow_to_start_serves_every_sweep(measure, tmp_path):
    measure(of_sizes("plain", [3]), f"time.sleep({case_process.COSTLY_S})\n{KERNELS}", Settings(3, 1))
    assert len({pid for _, _, pid, _ in log_of(tmp_path)}) == 1


@forks
def test_a_process_that_keeps_growing_is_replaced(measure, tmp_path, monkeypatch):
    monkeypatch.setattr(case_process, "MAX_GROWTH_BYTES", 2**25)
    assert {result.status for result in measure(of_sizes("hoards"), KERNELS)} == {"ok"}
    assert len({pid for _, _, pid, _ in log_of(tmp_path)}) == 2


@pytest.mark.parametrize(
    ("call", "status"), [("crashes", "crashed"), ("errs", "wrong"), ("hangs", "timeout")]
)
def test_a_fault_in_a_sweep_costs_only_its_own_case(measure, call, status):
    results = measure(of_sizes(call, timeout=2 if call == "hangs" else 60), KERNELS, Settings(2, 1))
    expected = [("ok", 2), ("ok", 2), (status, 0), ("ok", 2)]
    assert [(result.status, len(result.samples_ns)) for result in results] == expected


@forks
@pytest.mark.parametrize("call", ["crashes_the_next", "spoils_the_next"])
def test_a_failure_that_an_earlier_case_caused_is_noted_and_not_blamed(measure, call):
    results = measure(of_sizes(call, [3, 4]), KERNELS, Settings(3, 1))
    assert [(result.status, len(result.samples_ns)) for result in results] == [("ok", 3)] * 2
    (note,) = (note for result in results for note in result.evidence.notes)
    assert note.startswith("it failed once after other cases in its process, and not alone: ")


@forks
def test_a_wrong_answer_that_no_earlier_case_explains_costs_its_case_its_time(measure):
    results = measure(of_sizes("once_wrong", [3, 4]), KERNELS, Settings(2, 1))
    assert sorted((result.status, result.time_ns is None) for result in results) == [
        ("ok", False),
        ("wrong", True),
    ]


def test_a_kernel_that_begins_to_skip_work_only_after_the_gate_gets_no_time(measure):
    (result,) = measure(of_sizes("late_cache", [3]), KERNELS)
    assert (result.status, result.time_ns) == ("wrong", None)


@forks
def test_a_process_that_dies_between_two_cases_costs_neither(write_suite, worker):
    first, second = load_cases([write_suite(of_sizes("plain", [3, 4]), KERNELS)])
    with worker.hold(first, "company") as held:
        held.open()
    os.kill(held.pid, signal.SIGKILL)
    with worker.hold(second, "company") as again:
        assert again.open() and again.pid != held.pid
    worker.end_processes(lambda company, is_costly: False)


def test_only_cases_that_cannot_move_each_others_times_share_a_process():
    small = Case("a", "s", "b", "custom", params={"args": [{"shape": [4]}], "kwargs": {}})

    def company(peak_bytes=0, **changes):
        return company_of(
            replace(small, **changes), GateResult("ok", evidence=Evidence(peak_bytes=peak_bytes))
        )

    mine, other = (Code(call=f"k.py:{name}", files={"k.py": "0"}) for name in ("mine", "other"))
    assert company() == company(id="b", backend="mkldnn") == company(code=Code(call="torch.sin"))
    assert company(code=mine) == company(code=mine, id="b")
    apart = {"code": mine}, {"code": other}, {"threads": 2}, {"mode": "compile"}, {"peak_bytes": 2**25}
    assert len({company(), company(2**25, id="b"), *(company(**changes) for changes in apart)}) == 7


@pytest.mark.parametrize(("call_ns", "blocks"), [(10**6, 20), (2 * 10**7, 3), (10**9, 1)])
def test_a_slow_call_gets_fewer_blocks(call_ns, blocks):
    taker = turns._Taker(1, call_ns)
    while not taker.made or taker.needs_more(20e6):
        taker.add_turn([Block(call_ns, call_ns)])
    assert len(taker.made) == blocks


@pytest.mark.parametrize(("call_ns", "calls"), [((1500, 1600), [160, 160]), ((1500, 250_000), [170, 160])])
def test_like_sides_get_like_blocks(call_ns, calls):
    takers = {0: turns._Taker(170, call_ns[0]), 1: turns._Taker(160, call_ns[1])}
    turns._match_blocks(takers, turns.TurnSettings(1e6, False), long_turns=False)
    assert [taker.calls for taker in takers.values()] == calls


RARE = """
import itertools
def plain(x):
    end = time.thread_time_ns() + 200_000
    while time.thread_time_ns() < end: pass
    return x * 2
calls = itertools.count(1)
def rare(x):
    if next(calls) % 100 == 0: time.sleep(0.2)
    return plain(x)
"""


def test_one_slow_call_in_100_decides_the_rank_and_the_mean(write_suite, worker):
    rivals = {name: f"kernels.py:{name}" for name in ("plain", "rare")}
    suite = write_suite([{"name": "b", "op": "custom", "args": [{"shape": [4]}], "rivals": rivals}], RARE)
    plain, rare = timed(load_cases([suite]), worker, Settings(3, 1))
    assert (plain.rank, rare.rank) == (1, 2) and rare.speedup < 0.5
    assert rare.mean_ns > 3 * rare.time_ns and plain.mean_ns < rare.mean_ns / 2


@pytest.mark.parametrize(
    ("times", "preempted", "share"),
    [
        ([1] * 99 + [101], False, 1),
        ([1] * 9 + [2.5], False, 0.15),
        ([1, 3], False, 1),
        ([1] * 90 + [9] * 10, False, 0.7),  # a burst
        ([1] * 30 + [1.9] * 19 + [1, 1.9], False, None),  # a neighbour on the same physical core
        ([1] * 9 + [4], True, None),  # caches that another program emptied
        ([1] * 99 + [101], True, 1),
    ],
)
def test_a_kernels_slow_calls_are_told_from_the_machines(times, preempted, share):
    blocks = [Block(time, time, preempted and time > 1) for time in times * (200 // len(times))]
    assert slow_calls.has_slow_calls(blocks) == bool(share)
    assert not share or slow_calls.slow_share(blocks) == pytest.approx(share, rel=0.25)
