"""Measures this machine's peak arithmetic and bandwidth with peaks.c, and keeps them in the user's cache."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import platformdirs

from bench.environment import hide
from bench.records import Machine, MemoryLevel, Peaks
from bench.runner.hardware import canaries, machine
from bench.serialisation import digest, from_json, to_json
from bench.stats.machine_speed import quietest

SOURCE = Path(__file__).with_suffix(".c")
PARTS, PART_S = 4, 0.5  # the canaries are timed between the parts
CANARY_REPEATS = 20
MAX_BUFFER_BYTES = 2**30
TIMEOUT_S = 120
_FLAGS = "-O2", "-march=native", "-ffp-contract=fast", "-pthread"
# The CPU features that do a dtype's arithmetic faster than float32's, whether or not peaks.c measures them.
_FASTER_WITH = {
    "bfloat16": {"avx512_bf16", "amx_bf16", "bf16"},
    "float16": {"avx512_fp16", "amx_fp16", "asimdhp"},
}
_UNMEASURED_VECTORS = {"sve", "sme"}


def peaks_for(threads: int, seem_too_low: Callable[[Peaks], bool]) -> Peaks:
    """Peaks that seem too low are measured again, and the higher of each pair is kept."""
    host = machine.describe_machine()
    cores = machine.cores_for(threads)
    caches = cache_sizes(cores)
    if sys.platform != "linux" or not caches:
        return Peaks(host.key, threads, why_none="that needs the sizes of the caches, from Linux's /sys")
    name = digest([host.key, len(cores), caches, canaries.runtime(), SOURCE.read_text()])
    path = platformdirs.user_cache_path("bench") / "peaks" / f"{name}.json"
    known = None
    with contextlib.suppress(OSError, ValueError, TypeError):
        known = replace(from_json(Peaks, json.loads(path.read_text())), threads=threads)
    if known and not seem_too_low(known):
        return known
    try:
        found = measure(host, threads, cores, caches)
        if known or seem_too_low(found):
            found = highest([found, known or measure(host, threads, cores, caches)])
    except (OSError, subprocess.SubprocessError) as error:
        cause = hide(getattr(error, "stderr", None) or str(error)).strip().splitlines()[-1]
        return known or Peaks(host.key, threads, why_none=f"that needs a C compiler, `cc` or $CC: {cause}")
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(to_json(found)))
    return found


def cache_sizes(cores: Sequence[int], root: Path = Path("/sys/devices/system/cpu")) -> dict[str, int]:
    """The bytes that these cores have together at each level of data cache, nearest first."""
    caches = {}
    for folder in (each for core in cores for each in root.glob(f"cpu{core}/cache/index*")):
        level, kind, size, sharers = (
            machine.read_system_file(folder / name).strip()
            for name in ("level", "type", "size", "shared_cpu_list")
        )
        if size and kind != "Instruction":
            caches[f"L{level}", sharers] = int(size.removesuffix("K")) * 2**10
    names = sorted({name for name, _ in caches})
    return {name: sum(size for (own, _), size in caches.items() if own == name) for name in names}


def measure(host: Machine, threads: int, cores: Sequence[int], caches: Mapping[str, int]) -> Peaks:
    sizes = [max(size // len(cores), 2**13) for size in _working_sets(list(caches.values()))]
    with tempfile.TemporaryDirectory(prefix="bench-peaks-") as folder:
        program = str(Path(folder, "peaks"))
        _output_of([*shlex.split(os.environ.get("CC") or "cc"), *_FLAGS, str(SOURCE), "-o", program])
        rates: dict[str, float] = {}
        canaries_ns = []
        for _ in range(PARTS):
            lines = _output_of([program, str(PART_S), ",".join(map(str, cores)), *map(str, sizes)])
            for name, rate in map(str.split, lines.splitlines()):
                rates[name] = max(float(rate), rates.get(name, 0))
            with machine.running_on(cores[:1]):
                canaries_ns += [canaries.time_canaries() for _ in range(CANARY_REPEATS)]
    levels = enumerate({**caches, "DRAM": None}.items())
    memory = tuple(MemoryLevel(name, size, rates[str(index)]) for index, (name, size) in levels)
    return Peaks(host.key, threads, arithmetic_peaks(rates, host.isa), memory, quietest(canaries_ns))


def arithmetic_peaks(rates: Mapping[str, float], isa: Sequence[str]) -> dict[str, float]:
    """A dtype has no peak if the CPU has a feature for it that was not measured."""
    if _UNMEASURED_VECTORS & set(isa):
        return {}
    peaks = {dtype: rates[dtype] for dtype in ("float32", "float64")}
    for dtype, features in _FASTER_WITH.items():
        if (present := features & set(isa)) <= rates.keys():
            peaks[dtype] = max(rates[name] for name in ("float32", *present))
    return peaks


def highest(tries: Sequence[Peaks]) -> Peaks:
    first = tries[0]
    levels = zip(*(each.memory for each in tries), strict=False)
    return replace(
        first,
        gflops={dtype: max(each.gflops.get(dtype, 0) for each in tries) for dtype in first.gflops},
        memory=tuple(max(level, key=lambda each: each.gb_per_s) for level in levels),
        canaries_ns=quietest(each.canaries_ns for each in tries),
    )


def _working_sets(caches: Sequence[int]) -> list[int]:
    """Well within each cache, since neighbours take a part of the last; and then far beyond them all."""
    below = [caches[0], *caches[:-1]]
    within = [min(size // 2, 4 * nearer) for size, nearer in zip(caches, below, strict=True)]
    return [*within, min(4 * sum(caches), MAX_BUFFER_BYTES, machine.free_memory() // 2)]


def _output_of(command: Sequence[str]) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=TIMEOUT_S).stdout
