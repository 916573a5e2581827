"""What the runner does otherwise on Windows, and for cases on a device. No real process is started."""

import threading
from contextlib import nullcontext
from dataclasses import dataclass
from types import SimpleNamespace

import psutil
import pytest

from bench.records import Case, GateResult
from bench.runner.hardware import machine
from bench.runner.processes import reaper
from bench.runner.visits.visit import Side, SideProcesses


@dataclass(frozen=True)
class Listed:
    pid: int
    parent: int
    began: float

    def ppid(self):
        return self.parent

    def create_time(self):
        return self.began


def test_on_windows_an_orphan_whose_dead_parent_had_a_workers_pid_is_not_killed(monkeypatch):
    controller, worker, compiler = Listed(4, 0, 10), Listed(8, 4, 20), Listed(12, 8, 30)
    left_by_dead_worker = Listed(20, 16, 40)
    strangers = Listed(24, 8, 15), Listed(28, 24, 50), Listed(32, 16, 5), Listed(36, 12, 25)
    running = {each.pid: each for each in (controller, worker, compiler, left_by_dead_worker, *strangers)}

    def find(pid=controller.pid):
        if pid not in running:
            raise psutil.NoSuchProcess(pid)
        return running[pid]

    errors = {"Error": psutil.Error, "NoSuchProcess": psutil.NoSuchProcess}
    windows = SimpleNamespace(WINDOWS=True, Process=find, process_iter=running.values, **errors)
    for name, value in {"psutil": windows, "os": SimpleNamespace(), "_CAN_MARK": False}.items():
        monkeypatch.setattr(reaper, name, value)
    assert reaper._descendants({8, 16}) == {worker, compiler, left_by_dead_worker}


@pytest.mark.parametrize(
    ("cores", "threads", "order"),
    [(3, 6, (4, 2, 0, 5, 3, 1)), (4, 6, (2, 0, 5, 4, 3, 1)), (3, 3, (2, 1, 0))],
)
def test_on_windows_a_cores_second_thread_is_used_last(monkeypatch, cores, threads, order):
    windows = SimpleNamespace(
        WINDOWS=True,
        Process=type("Process", (), {"cpu_affinity": lambda self: list(range(threads))}),
        cpu_count=lambda logical=True: threads if logical else cores,
    )
    monkeypatch.setattr(machine, "psutil", windows)
    assert machine.usable_cores.__wrapped__() == order


@pytest.mark.parametrize(("backend", "side_by_side"), [("dense", True), ("cuda", False), ("metal", False)])
def test_cases_on_a_device_are_never_prepared_side_by_side(monkeypatch, backend, side_by_side):
    """Each measures what waiting for the device costs, and another's work would count as that."""
    monkeypatch.setattr(machine, "core_count", lambda: 2)
    threads = set()
    held = SimpleNamespace(
        open=lambda **options: threads.add(threading.current_thread()),
        gate=None,
        has_company=False,
        pin=lambda cores: None,
    )
    worker = SimpleNamespace(isolates=True, hold=lambda case, company: nullcontext(held))
    side = Side(worker, Case("id", "s", "b", "relu", backend=backend), GateResult("ok", checksum="0"))
    with SideProcesses([side, side]) as processes:
        processes.prepare()
    assert (threads != {threading.current_thread()}) == side_by_side
