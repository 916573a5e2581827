"""This computer: what it is, its cores, and its free memory."""

import contextlib
import os
import platform
import re
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import psutil

from bench.records import Machine

# The extensions that kernels dispatch on. Other flags come and go with microcode and the hypervisor.
_DISPATCHED = re.compile(r"sse4_2|avx|avx2|fma|f16c|avx512.*|avx_vnni|amx_.*|asimd.*|sve.*|sme.*|bf16|i8mm")
_visits_on, _choosing = Counter[int](), threading.Lock()  # by core


def describe_machine() -> Machine:
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", read_system_file("/proc/cpuinfo"), re.MULTILINE))
    cpu = (
        facts.get("model name") or " ".join(facts.get(n, "") for n in ("CPU implementer", "CPU part")).strip()
    )
    if platform.system() == "Darwin":
        cpu = subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True).strip()
    flags = (facts.get("flags") or facts.get("Features", "")).split()
    return Machine(
        cpu=cpu or platform.processor(),
        arch=platform.machine(),
        isa=tuple(sorted(filter(_DISPATCHED.fullmatch, flags))),
        cores=core_count(),
        os=platform.system(),
        os_version=platform.mac_ver()[0] or platform.release(),
        memory_bytes=psutil.virtual_memory().total,
        power=_power(),
    )


def _power() -> str | None:
    """The power source of a laptop. It runs slower on its battery, and a Mac in Low Power Mode too."""
    if (battery := psutil.sensors_battery()) is None:
        return None
    source = "mains" if battery.power_plugged else "battery"
    settings = subprocess.check_output(["pmset", "-g"], text=True) if platform.system() == "Darwin" else ""
    return f"{source}, low power mode" if re.search(r"(low)?powermode\s+1", settings) else source


@cache
def usable_cores() -> tuple[int, ...]:
    """Usable cores, best first: physical ones before siblings, and core 0, with its interrupts, last.

    Empty where the system does not let a process choose.
    """
    if not hasattr(psutil.Process, "cpu_affinity"):
        return ()

    def is_sibling(core: int) -> bool:
        shared = read_system_file(f"/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list")
        return int(re.split("[,-]", shared)[0] or core) != core

    def top_speed(core: int) -> int:
        """The top clock in steps of 0.5 GHz, which separate efficiency cores and not turbo bins."""
        khz = read_system_file(f"/sys/devices/system/cpu/cpu{core}/cpufreq/cpuinfo_max_freq")
        return int(khz or 0) // 500_000

    cores = psutil.Process().cpu_affinity() or []
    if psutil.WINDOWS:
        # It numbers the cores that have two threads first, in pairs. Any others are efficiency cores.
        threads = psutil.cpu_count() or 0
        paired = 2 * (threads - (psutil.cpu_count(logical=False) or threads))
        return tuple(sorted(cores, key=lambda core: (core < paired and core % 2, core >= paired, -core)))
    return tuple(sorted(cores, key=lambda core: (is_sibling(core), -top_speed(core), -core)))


def core_count() -> int:
    return len(usable_cores()) or psutil.cpu_count() or 1


def cores_for(threads: int, turn: int = 0) -> list[int]:
    """The cores for a round. They change each round, so one busy core cannot spoil all of them."""
    cores = usable_cores()
    return [cores[(turn + offset) % len(cores)] for offset in range(min(threads, len(cores)))]


@contextlib.contextmanager
def least_used(threads: int) -> Iterator[list[int]]:
    """Cores for one of the untimed visits that run side by side."""
    with _choosing:
        cores = sorted(usable_cores(), key=_visits_on.__getitem__)[:threads]
        _visits_on.update(cores)
    try:
        yield cores
    finally:
        with _choosing:
            _visits_on.subtract(cores)


def other_cores(cores: Sequence[int]) -> list[int]:
    """Where the controller can work without interrupting a case on these; all cores if there is no other."""
    return [core for core in usable_cores() if core not in cores] or list(usable_cores())


def pin(pid: int, cores: Sequence[int]) -> None:
    """Pins each of the process's threads to these cores. Threads that start later inherit that."""
    with contextlib.suppress(psutil.Error, OSError):
        if cores and sys.platform == "linux":
            for thread in Path(f"/proc/{pid}/task").iterdir():
                os.sched_setaffinity(int(thread.name), cores)
        elif cores:
            psutil.Process(pid).cpu_affinity(list(cores))


@contextlib.contextmanager
def running_on(cores: Sequence[int]) -> Iterator[None]:
    """Keeps this thread on these cores, where the system allows it."""
    if not cores or not hasattr(os, "sched_setaffinity"):
        yield
        return
    before = os.sched_getaffinity(0)
    with contextlib.suppress(OSError):
        os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, before)


def free_memory() -> int:
    """The free memory in bytes, within a container's limit if there is one."""
    free = psutil.virtual_memory().available
    for limit, stats, held in (
        ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory.stat", "anon"),
        ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "/sys/fs/cgroup/memory/memory.stat", "total_rss"),
    ):
        if (most := read_system_file(limit).strip()).isdigit():
            used = re.search(rf"^{held} (\d+)", read_system_file(stats), re.MULTILINE)
            free = min(free, int(most) - (int(used[1]) if used else 0))
    return free


def read_system_file(path: str | Path) -> str:
    """The text of a file under /proc or /sys; empty if this system lacks it."""
    try:
        return Path(path).read_text()
    except OSError:
        return ""
