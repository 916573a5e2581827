"""The workers that count instructions, and a visit to them. They start after all the timing."""

import platform
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from bench.catalog.backends import backend_named
from bench.errors import BenchError
from bench.records import InstructionCount
from bench.runner.processes.case_process import DEFAULT_TIMEOUT_S
from bench.runner.processes.worker import Worker
from bench.runner.visits.visit import Side, SideProcesses

VALGRIND_SLOWDOWN = 100  # the factor on a case's time limit
# A thread that spins while it waits would count for as long as the machine makes it wait.
_ENV = {"OMP_WAIT_POLICY": "passive", "GOMP_SPINCOUNT": "0", "KMP_BLOCKTIME": "0", "PYTHONHASHSEED": "0"}
# Valgrind counts nothing inside these. Their work follows the free chunks that a process happens to have,
# which moves the count of a small call by up to 3%.
_ALLOCATOR = "malloc", "free", "posix_memalign", "memalign", "aligned_alloc"
_NO_COUNTERS = "--count cannot read this CPU's counters"


def require_source(worker: Worker) -> None:
    if worker.has_counters:
        return
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise BenchError(f"{_NO_COUNTERS}, and can use Valgrind only on x86-64 Linux")
    if not shutil.which("valgrind"):
        raise BenchError(
            f"{_NO_COUNTERS}, so it needs Valgrind: `sudo apt install valgrind`, "
            "or `conda install -c conda-forge valgrind`"
        )


def start_counter(worker: Worker) -> Worker:
    """Another interpreter of this worker's build. Close it when done."""
    if worker.has_counters:
        return worker.another(_ENV)
    # Uninstrumented, Valgrind imports torch several times faster.
    dumps = f"--callgrind-out-file={str(worker.scratch).replace('%', '%%')}/callgrind.%p"
    options = "--quiet", "--tool=callgrind", "--instr-atstart=no", "--vgdb=no", "--dump-line=no", dumps
    # A toggle turns collection off at the start, so that has to be turned on again after them.
    left_out = *(f"--toggle-collect={name}" for name in _ALLOCATOR), "--collect-atstart=yes"
    return worker.another(_ENV, (str(shutil.which("valgrind")), *options, *left_out))


def count_sides(sides: Sequence[Side], under_valgrind: bool) -> list[InstructionCount]:
    """Each side's output is checked again, since under Valgrind a call may run other kernels."""
    on_cpu = [index for index, side in enumerate(sides) if backend_named(side.case.backend).device == "cpu"]
    counts = dict.fromkeys(range(len(sides)), InstructionCount(why_none="its work is on a device"))
    counted = _count([sides[index] for index in on_cpu], under_valgrind) if on_cpu else []
    return list((counts | dict(zip(on_cpu, counted, strict=True))).values())


def _count(sides: Sequence[Side], under_valgrind: bool) -> list[InstructionCount]:
    source = _valgrind_version() if under_valgrind else "counters"
    counts = [InstructionCount(why_none="it has no call to count")] * len(sides)

    def patient(side: Side) -> Side:
        timeout = VALGRIND_SLOWDOWN * (side.case.timeout or DEFAULT_TIMEOUT_S)
        return side._replace(case=replace(side.case, timeout=timeout)) if under_valgrind else side

    # A head that has other kernels than the base is checked against the references that the base leaves.
    in_order = any(side.case.code.judged_by for side in sides)
    with SideProcesses(list(map(patient, sides)), in_order) as processes:

        def count(index: int) -> None:
            instructions, isa = processes.running[index].ask("count", under_valgrind=under_valgrind)
            counts[index] = InstructionCount(instructions, f"{source} {isa}")

        processes.prepare()
        processes.each(count, calls=False)
        processes.finish()
    for index in processes.failed:
        failure, where = processes.gates[index], " under Valgrind" * under_valgrind
        counts[index] = InstructionCount(why_none=f"{failure.status}{where}: {failure.reason}")
    return counts


@cache
def _valgrind_version() -> str:
    """Each version offers a program its own choice of the CPU's features."""
    return subprocess.check_output(["valgrind", "--version"], text=True).strip()
