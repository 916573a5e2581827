"""Where the two sides' code and threads lie."""

import json
import os
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from bench.commands.comparing.pairing import Pair
from bench.plans.comparison import TimingPairs, comparison_plan
from bench.runner.builds.sides import BuildChoice, Sides
from bench.runner.hardware.machine import usable_cores
from bench.runner.processes.worker import Launch, Worker
from bench.runner.scheduler import schedule
from bench.stats import paired
from bench.suite.load.loader import load_cases

MAY_FIX_ADDRESSES = subprocess.run("setarch -R true", shell=True, capture_output=True).returncode == 0
THRICE = "def kernel(x): return x.softmax(0).exp().sum()"


def case_of(write_suite, kernels, **keys):
    benchmark = {"name": "b", "op": "custom", "call": "kernels.py:kernel", "args": [{"shape": [4]}]}
    return load_cases([write_suite([benchmark | keys], kernels)])[0]


@pytest.mark.skipif(not MAY_FIX_ADDRESSES, reason="this system keeps addresses random")
@pytest.mark.new_processes
def test_a_layout_fixes_the_addresses_of_a_workers_code_and_of_no_later_process(workspace):
    seeded = {"PYTHONHASHSEED": "7"}  # as in a comparison: the seed moves libraries that are loaded late
    workers = [
        Worker(Launch(env=seeded, layout=layout), workspace) for layout in (12345, 12345, 99999, None, None)
    ]
    addresses = []
    for worker in workers:
        with closing(worker):
            addresses.append(worker.build and tuple(worker.code_places))
    assert addresses[0] == addresses[1]
    assert len(set(addresses)) == 4


@pytest.mark.new_processes
def test_luck_is_allowed_for_unless_the_sides_run_one_code_at_one_address(
    write_suite, workspace, monkeypatch
):
    case, rival = (case_of(write_suite, THRICE, name=name) for name in "ab")
    allowed, estimate = [], paired.estimate
    monkeypatch.setattr(paired, "estimate", lambda *args: allowed.append(args[1]) or estimate(*args))
    with closing(Sides([BuildChoice()] * 2, workspace, seed=0)) as sides:
        monkeypatch.setattr(sides, "renew", lambda: setattr(sides, "generation", sides.generation + 1))
        for head in case, rival:
            plan = comparison_plan([Pair(case, head)], TimingPairs(threshold=1000))
            assert next(iter(list(schedule(plan, plan.job_on(sides))))).gate.dispatches == 3
    assert (allowed[0] == 0) == MAY_FIX_ADDRESSES
    assert 0 < allowed[-1] <= paired.LAYOUT_SD


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process copy its code")
def test_code_gets_new_pages_unless_both_sides_have_its_file(write_suite, worker):
    def copied(pid):
        code = re.findall(r" r-xp [^\n]*/(\S+)\n.*?^Anonymous: +(\d+)", smaps(pid), re.DOTALL | re.MULTILINE)
        return {name.partition(".")[0] for name, kib in code if int(kib)}

    def smaps(pid):
        return Path(f"/proc/{pid}/smaps").read_text()

    with worker.hold(case_of(write_suite, THRICE)) as holder:
        holder.open()
        holder.ask("warm_up", block_ns=1e5)
        assert not copied(holder.pid)
        own = int(re.search(r"(\d+) +/.*/libtorch_cpu\.so", smaps(holder.pid))[1])
        holder.ask("warm_up", block_ns=1e5, shared_code=list(set(worker.code_places.values()) - {own}))
        assert {"libtorch_cpu", "libc10"} & copied(holder.pid) == {"libtorch_cpu"}
        holder.ask("turn", calls=1)
        holder.confirm()
    assert holder.gate.status == "ok"


def test_a_block_is_filled_though_the_call_was_slow_in_the_gate(write_suite, worker):
    with worker.hold(case_of(write_suite, THRICE)) as holder:
        holder.open()
        holder.ask("turn", calls=1, blocks=100)
        assert holder.ask("warm_up", block_ns=1e7, call_ns=1e9)[0] > 1


@pytest.mark.skipif(len(usable_cores()) < 2, reason="it needs two cores")
def test_threads_wait_on_cores_of_their_own_and_are_free_during_a_turn(write_suite, worker, tmp_path):
    seen, cores = tmp_path / "seen", sorted(os.sched_getaffinity(0))[-2:]
    kernels = f"""
    def kernel(x):
        print(sorted(os.sched_getaffinity(0)), file=open({str(seen)!r}, "w"))
        return x + torch.ones(2**18).sum()
    """
    with worker.hold(case_of(write_suite, kernels, threads=2)) as holder:
        holder.open()
        holder.pin(cores)
        for _ in range(2):
            holder.ask("turn", calls=1)
            waiting = {t.id: os.sched_getaffinity(t.id) for t in psutil.Process(holder.pid).threads()}
            assert json.loads(seen.read_text()) == cores
            assert waiting.pop(holder.pid) == {cores[1]}
            assert set(map(frozenset, waiting.values())) == {frozenset(cores[:1])}
