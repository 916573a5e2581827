"""`bench compare` against its peers, on the same workloads. Run it alone on the machine.

python tests/benchmarks/lockstep.py peers          24 cases, half of them 5% slower: all three tools
python tests/benchmarks/lockstep.py planted 3      24 cases, all 3% slower; or 5 or 7, and --threshold 5
python tests/benchmarks/lockstep.py unchanged 200  add --busy to load every core, and --threads 2
python tests/benchmarks/lockstep.py diff           two runs of one build, unpaired
python tests/benchmarks/lockstep.py counts --busy  the 24 cases' instructions, with 5% planted and with none

Both sides run the same binaries, and so share their layout in memory. With --scattered each gets random
addresses, and differs from the other by as much luck as two different builds do. With --copy the head
is a copy of torch whose main library has some more bytes at its end.
"""

import argparse
import contextlib
import importlib.util
import json
import math
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from lockstep_workloads import SIZES

GIVEN = argparse.Namespace()  # the command line
HERE = Path(__file__).resolve().parent
ROUNDS = {7: 14, 5: 20, 3: 33}  # of which one more is so many percent

PYTEST_FILE = """
import json, os, pytest, torch
from lockstep_workloads import input_of, repeated
CASES = json.loads(os.environ["CASES"])
@pytest.mark.parametrize("index", range(len(CASES)))
def test_case(benchmark, index):
    size, *rest = CASES[index]
    torch.set_num_threads(1)
    benchmark(repeated, input_of(size), *rest)
"""
TIMER_SCRIPT = """
import json, os
from torch.utils.benchmark import Timer
from lockstep_workloads import input_of, repeated
timers = [
    Timer("repeated(x, *rest)", globals={"repeated": repeated, "x": input_of(size), "rest": rest})
    for size, *rest in json.loads(os.environ["CASES"])
]
print(json.dumps([timer.blocked_autorange(min_run_time=1).median for timer in timers]))
"""


def workloads(rounds, planted):
    """The 24 cases, as the arguments of `repeated`. `planted` says which of them get the extra round."""
    points = [(size, op) for op, sizes in SIZES.items() for size in sizes]
    return [[size, op, rounds, planted(index)] for index, (size, op) in enumerate(points)]


def unchanged_workloads(count):
    """The same ops and sizes, from a single call of a microsecond or two to twenty rounds."""
    rounds = (1, 20, 2, 12, 3, 8, 5, 16, 4, 10)
    return [case for each in rounds for case in workloads(each, lambda index: False)][:count]


def write_suite(folder, cases, threads=1):
    kernels = HERE / "lockstep_workloads.py"
    benchmarks = [
        {
            "name": f"{op}-{size}-x{rounds}",
            "op": "custom",
            "call": f"{kernels}:repeated",
            "reference": f"{kernels}:once",
            "args": [{"shape": [size, size]}, op, rounds, planted],
            "threads": threads,
        }
        for size, op, rounds, planted in cases
    ]
    path = folder / "suite.yaml"
    path.write_text(json.dumps({"benchmarks": benchmarks}))
    return path


def bench(folder, *args):
    command = [sys.executable, "-m", "bench", *map(str, args), "--json", "--results", folder / "results"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode in (0, 1), done.stderr
    results = json.loads(done.stdout)["results"]
    assert all(result["status"] == "ok" for result in results), [r["reason"] for r in results if r["reason"]]
    return results


def copy_torch(folder):
    original = Path(importlib.util.find_spec("torch").origin).parent
    shutil.copytree(original, folder / "copy/torch")
    with next((folder / "copy/torch/lib").glob("libtorch_cpu.*")).open("ab") as library:
        library.write(b"some more bytes")


def ours(folder, cases, threads=1):
    sides = "--head-env", "EXTRA_ROUNDS=1", "--threshold", GIVEN.threshold
    if "--scattered" in sys.argv:
        python = folder / "python"
        python.write_text(f'#!/bin/sh\nexec setarch "$(uname -m)" {shlex.quote(sys.executable)} "$@"\n')
        python.chmod(0o755)
        sides += "--base", python, "--head", python
    if "--copy" in sys.argv:
        sides += "--head-env", f"PYTHONPATH={folder / 'copy'}"
    results = bench(folder, "compare", write_suite(folder, cases, threads), *sides)
    for result, (*_, planted) in zip(results, cases, strict=True):
        if not (GIVEN.each or (result["verdict"] in ("slower", "faster") and not planted)):
            continue
        ratios = result["replica_ratios"]
        print(
            f"  {result['name']:22} {result['time_ns'] / 1e3:9.1f} us {result['verdict']:13}"
            f"{result['ratio']:.3f} ({result['ratio_low']:.3f} to {result['ratio_high']:.3f}),"
            f" {len(ratios)} replicas, deviation {statistics.stdev(ratios):.1%}"
        )
    return [(result["verdict"], result["ratio"]) for result in results]


def one_after_the_other(measure, cases):
    """A peer's way: all of base, all of head, and an alert wherever the medians differ by the threshold."""
    env = {**os.environ, "CASES": json.dumps(cases), "PYTHONPATH": str(HERE)}
    base, head = measure(env), measure({**env, "EXTRA_ROUNDS": "1"})
    ratios = [after / before for before, after in zip(base, head, strict=True)]
    limit = 1 + GIVEN.threshold / 100
    return [("slower" if r > limit else "faster" if r < 1 / limit else "same", r) for r in ratios]


def pytest_benchmark(folder, cases):
    def measure(env):
        (folder / "test_peer.py").write_text(PYTEST_FILE)
        command = [sys.executable, "-m", "pytest", "-q", "test_peer.py", "--benchmark-json=peer.json"]
        subprocess.run(command, cwd=folder, env=env, capture_output=True, check=True)
        return [
            each["stats"]["median"] for each in json.loads((folder / "peer.json").read_text())["benchmarks"]
        ]

    return one_after_the_other(measure, cases)


def torch_timer(folder, cases):
    def measure(env):
        return json.loads(subprocess.check_output([sys.executable, "-c", TIMER_SCRIPT], cwd=folder, env=env))

    return one_after_the_other(measure, cases)


def score(name, tool, folder, cases, *more):
    start = time.perf_counter()
    verdicts = tool(folder, cases, *more)
    parts = [f"{name}: {time.perf_counter() - start:.0f} s"]
    for planted in (False, True):
        if own := [verdict for verdict, case in zip(verdicts, cases, strict=True) if case[-1] == planted]:
            counts = ", ".join(f"{n} {kind}" for kind, n in Counter(kind for kind, _ in own).most_common())
            sizes = [math.log(ratio) if planted else abs(math.log(ratio)) for _, ratio in own if ratio]
            typical = f"median {'change' if planted else 'error'} {math.expm1(statistics.median(sizes)):.1%}"
            parts.append(f"{len(own)} {'slowed' if planted else 'unchanged'}: {counts}, {typical}")
    print("; ".join(parts), flush=True)


def score_unpaired(folder, cases):
    """Not at 2%, which is below the least margin that separate runs are given."""
    suite = write_suite(folder, cases)
    for label in ("a", "b"):
        bench(folder, "run", suite, "--label", label)
    for threshold in (5, 10, 20):
        results = bench(folder, "diff", "a", "b", "--threshold", threshold)
        print(f"bench diff at {threshold}%: {dict(Counter(result['verdict'] for result in results))}")
    width = statistics.median(result["ratio_high"] / result["ratio"] for result in results)
    covered = sum(result["ratio_low"] <= 1 <= result["ratio_high"] for result in results)
    print(f"{covered} intervals hold 1; the median reaches {width:.2f}x")


def score_counts(folder, cases, truth, threads):
    start, options = time.perf_counter(), ("--head-env", "EXTRA_ROUNDS=1", "--threshold", GIVEN.threshold)
    results = bench(folder, "compare", write_suite(folder, cases, threads), *options, "--count-only")
    errors = [abs(each["instructions"] / each["base_instructions"] / truth - 1) for each in results]
    for each in results if "--each" in sys.argv else ():
        print(f"  {each['name']:22} {each['base_instructions']:14,.0f} {each['instructions']:14,.0f}")
    print(
        f"a true ratio of {truth}: {sum(error <= 0.01 for error in errors)} of {len(errors)} within 1%; "
        f"the error is {statistics.median(errors):.3%} at the median and {max(errors):.3%} at most; "
        f"{dict(Counter(each['verdict'] for each in results))}; {time.perf_counter() - start:.0f} s",
        flush=True,
    )


@contextlib.contextmanager
def busy_cores(count):
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def main(folder):
    parser = argparse.ArgumentParser()
    parser.add_argument("part", choices=["peers", "planted", "unchanged", "diff", "counts"])
    parser.add_argument("number", nargs="?", type=int)
    parser.add_argument("--busy", action="store_true")
    parser.add_argument("--scattered", action="store_true")
    parser.add_argument("--no-timer", action="store_true", help="of the peers, only pytest-benchmark")
    parser.add_argument("--copy", action="store_true")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--each", action="store_true", help="print every case, and not only false alarms")
    parser.add_argument("--threshold", type=float, default=2)
    given = parser.parse_args(namespace=GIVEN)
    if given.copy:
        copy_torch(folder)
    with busy_cores(os.cpu_count() if given.busy else 0):
        if given.part == "peers":
            cases = workloads(ROUNDS[5], lambda index: index % 2 == (given.number or 0))
            tools = {
                "bench compare": ours,
                "pytest-benchmark": pytest_benchmark,
                "torch's Timer": torch_timer,
            }
            for name, tool in list(tools.items())[: 2 if given.no_timer else None]:
                score(name, tool, folder, cases)
        elif given.part == "counts":
            for truth in (1.05, 1):
                score_counts(
                    folder, workloads(ROUNDS[5], lambda index, truth=truth: truth > 1), truth, given.threads
                )
        elif given.part == "planted":
            cases = workloads(ROUNDS[given.number or 5], lambda index: True)
            score("bench compare", ours, folder, cases, given.threads)
        elif given.part == "unchanged":
            score("bench compare", ours, folder, unchanged_workloads(given.number or 200), given.threads)
        else:
            score_unpaired(folder, unchanged_workloads(given.number or 48))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
