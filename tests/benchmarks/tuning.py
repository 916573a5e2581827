"""How often tuning names a right winner, and how long it takes, beside torch's Timer. Run it alone.

python tests/benchmarks/tuning.py [--trials 20] [--truth FILE] [--shape 240x384x512] [--no-peer] [--busy N]

The kernel is the blocked matrix product in tuning_kernel.c, in 100 configurations. Where `block_k` does not
divide K it drops the rest of each sum, so those 20 are wrong, and the fastest of all is one of them.

The truth is a long measurement that uses none of bench: all the right configurations take turns for a minute
and a half, on new buffers every few turns. FILE keeps it for later calls. The peer times each configuration
for 0.2 s and takes the lowest median, once among all of them and once among those that pass `allclose`.
Both times are of a whole command, from the start of Python.
"""

import argparse
import itertools
import json
import math
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

GRID = {"rows": [2, 3, 4, 6], "block_n": [32, 64, 128, 256, 512], "block_k": [16, 32, 64, 128, 256]}
CONFIGS = [dict(zip(GRID, values, strict=True)) for values in itertools.product(*GRID.values())]
NEAR = 1.03
PEER_S = 0.2
KERNEL = """
import ctypes, pathlib, torch
library = ctypes.CDLL(str(pathlib.Path(__file__).with_name("blocked.so")))

def matmul(a, b, rows, block_n, block_k):
    (m, k), n = a.shape, b.shape[1]
    c = torch.empty(m, n)
    library.blocked(*(ctypes.c_void_p(t.data_ptr()) for t in (a, b, c)), m, k, n, rows, block_n, block_k)
    return c
"""


def name_of(config):
    return " ".join(f"{key}={config[key]}" for key in GRID)


def loaded(folder):
    import torch

    torch.set_num_threads(1)
    sys.path.insert(0, str(folder))
    from kernel import matmul

    return torch, matmul


def measure_truth(folder, m, k, n, seconds):
    """Each right configuration's time over the best's, from its median ratio to a turn's mean."""
    torch, matmul = loaded(folder)
    right = [config for config in CONFIGS if k % config["block_k"] == 0]
    ratios, end = defaultdict(list), time.monotonic() + seconds
    for turn in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
        if turn % 4 == 0:
            _padding = bytearray(random.randrange(2**16))
            a, b = torch.randn(m, k), torch.randn(k, n)
        logs = {}
        for config in random.sample(right, len(right)):
            matmul(a, b, **config)
            start = time.perf_counter_ns()
            matmul(a, b, **config)
            logs[name_of(config)] = math.log(time.perf_counter_ns() - start)
        mean = statistics.fmean(logs.values())
        for name, value in logs.items():
            ratios[name].append(value - mean)
    medians = {name: statistics.median(own) for name, own in ratios.items()}
    return {name: math.exp(value - min(medians.values())) for name, value in medians.items()}


def time_as_peer(folder, m, k, n):
    torch, matmul = loaded(folder)
    from torch.utils.benchmark import Timer

    a, b = torch.randn(m, k), torch.randn(k, n)
    expected, times, passed = a @ b, {}, []
    for config in CONFIGS:
        timer = Timer("matmul(a, b, **config)", globals={"matmul": matmul, "a": a, "b": b, "config": config})
        times[name_of(config)] = timer.blocked_autorange(min_run_time=PEER_S).median
        passed += [name_of(config)] * torch.allclose(matmul(a, b, **config), expected, atol=1e-3)
    print(json.dumps([min(times, key=times.get), min(passed, key=times.get)]))


def timed(command, folder):
    start = time.monotonic()
    done = subprocess.run(
        [sys.executable, *map(str, command)], cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.stdout, done.stderr
    return json.loads(done.stdout), time.monotonic() - start


def tune(folder, m, k, n, truth):
    """The winner, the seconds taken, and its printed speed-up over the true one."""
    options = [f"--tune={key}={','.join(map(str, values))}" for key, values in GRID.items()]
    options += [f"--arg={m}x{k}", f"--arg={k}x{n}", "--reference=torch.matmul", "--json"]
    found, seconds = timed(["-m", "bench", "time", "kernel.py:matmul", *options], folder)
    timed_ones = {name_of(each["config"]) for each in found["results"] if each["time_ns"]}
    assert timed_ones == truth.keys(), f"wrong and timed, or right and refused: {timed_ones ^ truth.keys()}"
    best = found["tuned"][0]["best"]
    baseline = next(each["config"] for each in found["results"] if each["id"] == best["baseline_id"])
    true_speedup = truth[name_of(baseline)] / truth[name_of(best["config"])]
    return name_of(best["config"]), seconds, best["speedup"] / true_speedup


def score(title, winners, seconds, truth):
    near, wrong = (
        sum(truth.get(name, math.inf) <= NEAR for name in winners),
        sum(n not in truth for n in winners),
    )
    worst = max((truth[name] for name in winners if name in truth), default=math.nan)
    times = f"{statistics.median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f})"
    print(
        f"{title}: within 3% in {near} of {len(winners)}, wrong in {wrong}; "
        f"the worst right one {worst - 1:+.1%}; {times}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--truth", type=Path)
    parser.add_argument("--truth-seconds", type=float, default=90)
    parser.add_argument("--shape", default="240x384x512", help="MxKxN; M a multiple of 12, and N of 16")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--busy", type=int, default=0, help="cores to keep busy in the trials")
    parser.add_argument("--as-peer", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    sizes = list(map(int, options.shape.split("x")))
    if sizes[0] % 12 or sizes[2] % 16:
        parser.error("the kernel needs M to be a multiple of 12, and N of 16")
    if options.as_peer:
        return time_as_peer(options.as_peer, *sizes)
    from lockstep import busy_cores

    with tempfile.TemporaryDirectory() as temporary:
        (folder := Path(temporary)).joinpath("kernel.py").write_text(KERNEL)
        source = Path(__file__).resolve().with_name("tuning_kernel.c")
        subprocess.run(
            ["cc", "-O3", "-march=native", "-shared", "-fPIC", source, "-o", folder / "blocked.so"],
            check=True,
        )
        saved = json.loads(options.truth.read_text()) if options.truth and options.truth.exists() else {}
        if options.shape not in saved:
            saved[options.shape] = measure_truth(folder, *sizes, options.truth_seconds)
            if options.truth:
                options.truth.write_text(json.dumps(saved, indent=1))
        truth = saved[options.shape]
        near = sum(ratio <= NEAR for ratio in truth.values())
        print(
            f"{len(truth)} right, {near} within 3% of {min(truth, key=truth.get)}; "
            f"the slowest {max(truth.values()):.2f}x"
        )
        ours, peers = [], []
        with busy_cores(options.busy):
            for trial in range(options.trials):
                ours.append(tune(folder, *sizes, truth))
                name, seconds, _ = ours[-1]
                print(f"trial {trial + 1}: {name} {truth[name] - 1:+.1%}, {seconds:.1f} s", flush=True)
                if not options.no_peer:
                    peers.append(
                        timed(
                            [Path(__file__).resolve(), "--as-peer", folder, "--shape", options.shape], folder
                        )
                    )
    if ours:
        winners, seconds, claims = zip(*ours, strict=True)
        score("bench", winners, seconds, truth)
        print(
            f"  its printed speed-up over the true one: median {statistics.median(claims):.3f}, "
            f"{min(claims):.3f} to {max(claims):.3f}"
        )
    for at, title in enumerate(["peer", "peer with allclose"] * bool(peers)):
        score(title, [found[at] for found, _ in peers], [seconds for _, seconds in peers], truth)
    return None


if __name__ == "__main__":
    main()
