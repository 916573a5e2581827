"""Whether a case's time depends on the other cases of its suite. Run it alone on the machine.

python tests/benchmarks/company.py [ROUNDS]

Each case is timed twice in one row, so that both meet the same machine: in a process that goes through all
the other cases, large and small, and in a process of its own. The interval of their ratio should hold 1.
"""

import json
import sys
import tempfile
from pathlib import Path

import bench
from bench.runner.visits import sweeps

KERNELS = """
import torch
import torch.nn.functional as F
OPS = {
    "add": lambda x: x + x,
    "temporaries": lambda x: (x * 2 + 1).relu() - x,
    "softmax": lambda x: x.softmax(-1),
    "conv2d": lambda x: F.conv2d(x.view(1, 16, len(x) // 4, -1), x.view(-1)[:576].view(4, 16, 3, 3)),
}
def together(x, op): return OPS[op](x)
def alone(x, op): return OPS[op](x)
"""
SIDES = 24, 192, 512, 1536  # of a square input: from 2 KiB to 9 MiB, with up to three times that in a call
LARGE_SIDE = 3072  # 36 MiB, which has its own process


def main(folder, rounds):
    (folder / "kernels.py").write_text(KERNELS)
    rivals = {name: f"kernels.py:{name}" for name in ("alone", "together")}
    points = [(op, side) for op in ("add", "temporaries", "softmax", "conv2d") for side in SIDES]
    benchmarks = [
        {"name": f"{op}-{side}", "op": "custom", "rivals": rivals, "args": [{"shape": [side, side]}, op]}
        for op, side in [*points, ("add", LARGE_SIDE)]
    ]
    (folder / "suite.yaml").write_text(json.dumps({"benchmarks": benchmarks}))
    company_of = sweeps.company_of
    sweeps.company_of = lambda case, gate: case.id if case.rival == "alone" else company_of(case, gate)
    run = bench.run(folder / "suite.yaml", results=folder / "results", rounds=rounds)
    together = [result for result in run.results if result.case.rival == "together"]
    for r in together:
        print(
            f"{r.case.name:18} {r.speedup:.3f} ({r.speedup_low:.3f} to {r.speedup_high:.3f}), rank {r.rank}"
        )
    held = sum(result.speedup_low <= 1 <= result.speedup_high for result in together)
    print(f"{held} of {len(together)} intervals hold 1")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else None)
