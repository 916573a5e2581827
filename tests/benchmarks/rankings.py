"""How well the rankings of `bench run` repeat, beside torch's Timer. Run it alone on the machine.

python tests/benchmarks/rankings.py [SUITE] [--runs 3] [--busy] [--no-peer]

Each run is set against the one before it. The peer times each case once, one after another, for 0.2 s,
and its winner is the case with the lowest median.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

from lockstep import busy_cores

import bench
from bench.commands.comparing.diff import diff
from bench.grouping import group_by

PEER_SCRIPT = """
import json, sys, torch
from pathlib import Path
from torch.utils.benchmark import Timer
from types import SimpleNamespace
from contextlib import ExitStack
from bench.suite.load.loader import load_cases
from bench.worker.case_context import CaseContext
from bench.worker.placement.switches import switched
suite, seconds, scratch = sys.argv[1], float(sys.argv[2]), Path(sys.argv[3])
resources = {"memory_bytes": 2**40, "libraries": scratch, "build": "", "own_process": False}
channel = SimpleNamespace(step=lambda *a, **k: 0, slow_step=print)
times = {}
for case in load_cases([suite]):
    with ExitStack() as settings, torch.no_grad():
        context = CaseContext(case, resources, channel, scratch, settings)
        context.load()
        settings.enter_context(switched(context.backend.switches))
        call = context.prepare(context.inputs.draw()).call
        names = {"torch": torch, "kernel": call.kernel, **call.variables}
        timer = Timer(call.statement, globals=names, num_threads=case.threads)
        times[case.id] = timer.blocked_autorange(min_run_time=seconds).median
print(json.dumps(times))
"""


def ours(run):
    """For each row, each case's rank, speed-up and interval."""
    rows = group_by((r for r in run.results if r.rank), lambda r: r.case.row).values()
    return [{r.case.id: (r.rank, r.speedup, r.speedup_low, r.speedup_high) for r in row} for row in rows]


def peer(suite, rows, seconds, folder):
    command = [sys.executable, "-c", PEER_SCRIPT, suite, str(seconds), folder]
    times = json.loads(subprocess.check_output(command))
    ranked = [sorted(row, key=times.get) for row in rows]
    return [
        {name: (order.index(name) + 1, *[times[next(iter(row))] / times[name]] * 3) for name in row}
        for row, order in zip(rows, ranked, strict=True)
    ]


def score(name, runs, seconds):
    def winners(row):
        return {case for case, (rank, *_) in row.items() if rank == 1}

    rows = [pair for a, b in pairwise(runs) for pair in zip(a, b, strict=True) if len(pair[0]) > 1]
    rivals = [(a[case], b[case]) for a, b in rows for case in list(a)[1:]]
    moves = statistics.quantiles([abs(math.log(a[1] / b[1])) for a, b in rivals], n=10)
    single = statistics.fmean(len(winners(row)) == 1 for run in runs for row in run if len(row) > 1)
    overlap = statistics.fmean(a[2] <= b[3] and b[2] <= a[3] for a, b in rivals)
    width = statistics.median(math.sqrt(a[3] / a[2]) - 1 for a, _ in rivals)
    print(
        f"{name}: {sum(not winners(a) & winners(b) for a, b in rows)} of {len(rows)} rows changed winner; "
        f"{single:.0%} have a single winner; speed-ups move {math.expm1(moves[4]):.1%} at the median and "
        f"{math.expm1(moves[8]):.1%} at the 90th percentile; {overlap:.0%} of intervals overlap, and the "
        f"median one is ±{width:.1%}; {', '.join(f'{each:.3f}' for each in seconds)} s a case",
        flush=True,
    )


def main(folder):
    parser = argparse.ArgumentParser()
    parser.add_argument("suite", nargs="?", default="resnet50")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--busy", action="store_true")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--results", type=Path, default=folder / "results")
    given = parser.parse_args()
    runs, peers, seconds, peer_seconds = [], [], [], []
    with busy_cores(os.cpu_count() if given.busy else 0):
        for _ in range(given.runs):
            start = time.perf_counter()
            runs.append(run := bench.run(given.suite, results=given.results))
            seconds.append((time.perf_counter() - start) / len(run.results))
            if not given.no_peer:
                start = time.perf_counter()
                peers.append(peer(given.suite, ours(run), 0.2, folder))
                peer_seconds.append((time.perf_counter() - start) / len(run.results))
    score("bench run", list(map(ours, runs)), seconds)
    if peers:
        score("torch's Timer", peers, peer_seconds)
    for before, after in pairwise(runs):
        verdicts = [r.verdict for r in diff(before.id, after.id, given.results).run.results]
        held = sum(v.ratio_low <= 1 <= v.ratio_high for v in verdicts if v.ratio)
        print(f"bench diff: {dict(Counter(v.verdict for v in verdicts))}; {held} intervals hold 1")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
