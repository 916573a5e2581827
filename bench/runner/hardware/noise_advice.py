"""Finds what makes this machine noisy, and gives the remedy for each cause."""

import re
from collections.abc import Iterator
from pathlib import Path

import psutil

from bench.runner.hardware.machine import read_system_file

BUSY_PERCENT = 10  # of all cores: more than an idle system's daemons take
STOLEN_PERCENT = 2  # of the time, taken by the hypervisor for other guests
SAMPLE_S = 0.5  # long enough for the kernel's 10 ms ticks to give a percentage


def load_advice() -> Iterator[str]:
    """Watches the machine for a moment, so it must be asked while nothing of ours runs."""
    times = psutil.cpu_times_percent(SAMPLE_S)
    if (busy := times.user + times.system + getattr(times, "nice", 0)) > BUSY_PERCENT:
        yield f"Other processes keep {busy:.0f}% of the CPU busy. Stop them, and verdicts will come sooner."
    if (stolen := getattr(times, "steal", 0)) > STOLEN_PERCENT:
        yield f"The hypervisor takes {stolen:.0f}% of the time for other guests. A dedicated host is quieter."


def settings_advice(cores: int, root: Path = Path("/")) -> Iterator[str]:
    """Advice from Linux's /sys and /proc under `root`; none on other systems."""

    def read(pattern: str) -> list[str]:
        """Files that cannot be read, such as the governor of a core that is offline, are left out."""
        return [text.strip() for text in map(read_system_file, sorted(root.glob(pattern))) if text]

    cpu = "sys/devices/system/cpu"
    if governors := set(read(f"{cpu}/cpu[0-9]*/cpufreq/scaling_governor")) - {"performance"}:
        yield (
            f"The CPU governor is {', '.join(sorted(governors))}, so the clock speed varies with the load. "
            "`cpupower frequency-set -g performance` keeps the speed constant."
        )
    if read(f"{cpu}/intel_pstate/no_turbo") == ["0"] or read(f"{cpu}/cpufreq/boost") == ["1"]:
        yield "Turbo is on, so the clock speed varies with temperature. `run` suffers more than `compare`."
    if read(f"{cpu}/smt/active") == ["1"]:
        yield (
            "SMT is on, so work on a sibling thread slows a case. Keep the siblings idle, "
            f"or write `off` to /{cpu}/smt/control."
        )
    limits = read("sys/fs/cgroup/cpu.max") or [
        " ".join(read("sys/fs/cgroup/cpu/cpu.cfs_quota_us") + read("sys/fs/cgroup/cpu/cpu.cfs_period_us"))
    ]
    quota = re.fullmatch(r"(\d+) (\d+)", limits[0])
    if quota and (share := int(quota[1]) / int(quota[2])) < cores:
        yield (
            f"A cgroup quota allows {share:g} of the {cores} cores, and pauses processes that use more. "
            "Give the container whole cores (--cpuset-cpus) in place of a quota (--cpus)."
        )
    if any(re.search(r"\bhypervisor\b", text) for text in read("proc/cpuinfo")):
        yield (
            "This is a virtual machine, so other guests can change its speed for seconds at a time. "
            "Prefer `compare`, which times both sides in turns, to `diff` of two runs."
        )
