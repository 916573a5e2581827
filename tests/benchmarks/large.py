"""What checking costs at the sizes that people use: large.py [--repeats N] [--growth] [--huge] [PAIR ...]

Each pair of rivals is timed by `bench time`, and by its peer: a script with `allclose` and torch's `Timer`,
for 1 s a rival. Both are whole processes. Then one element of the second rival is spoilt, and `bench time`
must find it. Memory is the peak of the proportional set sizes of all processes, mapped files included.

`--growth` checks two ops at one size and at ten times that. `--huge` checks a problem with a 4 GiB input.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import psutil

KERNELS = Path(__file__).with_name("large_kernels.py")
GIB = 2**30


class Pair(NamedTuple):
    rivals: tuple[str, str]
    shapes: list[tuple[int, ...]]  # the output is as large as the first
    dtype: str = "float32"
    pass_: str = "forward"

    @property
    def own_bytes(self):
        """Of one rival's inputs and output, and in a backward pass of their gradients too."""
        elements = sum(map(math.prod, [*self.shapes, self.shapes[0]])) * (1 + (self.pass_ == "backward"))
        return elements * (2 if self.dtype == "bfloat16" else 4)


PAIRS = {
    "matmul": Pair(("matmul", "matmul_by_halves"), [(2048, 2048)] * 2),
    "rms_norm": Pair(("rms_norm", "fused_rms_norm"), [(4096, 4096), (4096,)], "bfloat16"),
    "relu": Pair(("relu", "clamp"), [(8192, 8192)]),
    "attention": Pair(("attention", "flash"), [(1, 16, 2048, 64)] * 3),
    "conv": Pair(("conv", "conv_channels_last"), [(16, 64, 128, 128), (64, 64, 3, 3)]),
    "backward": Pair(("layer_norm", "fused_layer_norm"), [(4096, 4096), (4096,), (4096,)], pass_="backward"),
    "quantiser": Pair(("quantise", "quantise_by_reciprocal"), [(4096, 4096)]),
}
PEER = """
import runpy, torch
from torch.utils.benchmark import Timer
torch.set_num_threads(1)
kernels, backward = runpy.run_path({file!r}), {pair.pass_!r} == "backward"
args = [torch.randn(shape, dtype=torch.{pair.dtype}, requires_grad=backward) for shape in {pair.shapes}]
seed = torch.randn_like(args[0]) if backward else None
def call_of(kernel):
    output = kernel(*args) if backward else None
    if backward:
        return lambda: torch.autograd.grad(output, args, seed, retain_graph=True)
    return lambda: [kernel(*args)]
calls = [call_of(kernels[name]) for name in {pair.rivals}]
print([torch.allclose(*both, rtol=1e-2, atol=1e-2) for both in zip(*(call() for call in calls))])
for call in calls:
    print(Timer("call()", globals={{"call": call}}).blocked_autorange(min_run_time=1).median)
"""
PROBLEM = """
import torch
class Model(torch.nn.Module):
    def forward(self, x): return torch.nn.functional.silu(x)
batch_size, width = 4096, 262144
def get_inputs(): return [torch.randn(batch_size, width)]
def get_init_inputs(): return []
"""


def run(command, watch_memory=False):
    """The seconds, the peak bytes and the output. Watching memory takes time, so it is a run of its own."""
    with tempfile.TemporaryFile("w+") as output:
        start, peak = perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=subprocess.DEVNULL)
        known = {process}
        while watch_memory and process.poll() is None:
            total = 0
            with suppress(psutil.Error):
                # A worker's copies are not the command's children, but they have its environment.
                known |= {*process.children(recursive=True), *workers_like(known)}
            for each in known:
                with suppress(psutil.Error):
                    total += each.memory_full_info().pss
            peak = max(peak, total)
            with suppress(psutil.TimeoutExpired):
                process.wait(0.03)
        process.wait()
        seconds = perf_counter() - start
        output.seek(0)
        return seconds, peak, output.read()


def workers_like(known):
    commands = set()
    for each in known:
        with suppress(psutil.Error):
            commands.add(tuple(each.cmdline()))
    return [
        p
        for p in psutil.process_iter(["cmdline"])
        if p.info["cmdline"] and tuple(p.info["cmdline"]) in commands
    ]


def bench_time(pair, rivals, **options):
    args = [part for shape in pair.shapes for part in ("--arg", json.dumps({"shape": shape}))]
    calls = [f"{KERNELS}:{name}" for name in rivals]
    command = (
        sys.executable,
        "-m",
        "bench",
        "time",
        *calls,
        *args,
        "--dtype",
        pair.dtype,
        "--pass",
        pair.pass_,
    )
    seconds, peak, output = run([*command, "--json"], **options)
    return seconds, peak, json.loads(output)["results"]


def beside_peer(names, repeats):
    print("| Pair | `bench time` | Peer | Ratio | With a bad element | Memory | One rival's tensors |")
    print("|---" * 7 + "|")
    for name, pair in ((name, PAIRS[name]) for name in names):
        own, peer = [], []
        for _ in range(repeats):
            seconds, _, results = bench_time(pair, pair.rivals)
            assert [each["status"] for each in results] == ["ok", "ok"], results
            own.append(seconds)
            seconds, _, output = run([sys.executable, "-c", PEER.format(file=str(KERNELS), pair=pair)])
            assert len(output.splitlines()) == 3, output
            peer.append(seconds)
        own, peer = statistics.median(own), statistics.median(peer)
        spoilt, _, (_, bad) = bench_time(pair, (pair.rivals[0], f"bad_{pair.rivals[1]}"))
        found = (
            "found" if bad["status"] == "wrong" and "; 1 of " in bad["reason"] else bad["reason"] or "missed"
        )
        peak = bench_time(pair, pair.rivals, watch_memory=True)[1]
        times = f"{own:.1f} s | {peer:.1f} s | {own / peer:.1f} | {found} in {spoilt:.1f} s"
        print(f"| {name} | {times} | {peak / GIB:.2f} GiB | {pair.own_bytes / GIB:.2f} GiB |", flush=True)


def growth():
    for name in "rms_norm", "backward":
        for rows in 2048, 20480:
            pair = PAIRS[name]._replace(shapes=[(rows, 4096), *PAIRS[name].shapes[1:]])
            seconds, peak = (
                bench_time(pair, pair.rivals, watch_memory=watch)[watch] for watch in (False, True)
            )
            print(f"{name}, {rows}x4096: {seconds:.1f} s, {peak / GIB:.2f} GiB", flush=True)


def huge():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "silu.py").write_text(PROBLEM)
        (suite := Path(folder, "suite.yaml")).write_text(
            "benchmarks: [{name: silu, op: problem, problem: silu.py}]"
        )
        seconds, peak, output = run(
            [sys.executable, "-m", "bench", "check", suite, "--json"], watch_memory=True
        )
    (result,) = json.loads(output)["results"]
    print(
        f"a 4 GiB input: {result['status']} in {seconds:.0f} s, {peak / GIB:.1f} GiB", result["reason"] or ""
    )


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("pairs", nargs="*", default=list(PAIRS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--growth", action="store_true")
    parser.add_argument("--huge", action="store_true")
    options = parser.parse_args()
    if options.growth or options.huge:
        (growth if options.growth else huge)()
    else:
        beside_peer(options.pairs, options.repeats)


if __name__ == "__main__":
    main()
