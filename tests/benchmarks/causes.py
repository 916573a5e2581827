"""Whether `bench compare` names the cause of planted slowdowns. Run it alone on the machine.

python tests/benchmarks/causes.py [--busy] [--scale 2] [--allocator libjemalloc.so.2]

--scale multiplies each input's first size. --allocator names a jemalloc to preload.
"""

import argparse
import json
import os
import tempfile
from collections import Counter
from pathlib import Path

from lockstep import busy_cores

import bench

HERE = Path(__file__).resolve().parent
KERNELS = HERE / "cause_kernels.py"


def trials(scale, allocator):
    """Each has the head's variables, and benchmarks by name with a part of the cause that is right."""

    def call(name, rows, *rest, more=(), **keys):
        args = [{"shape": [max(1, round(rows * scale)), *rest]}, *more]
        return {"op": "custom", "call": f"{KERNELS}:{name}", "args": args, **keys}

    extension = {"call": "torch.ops.planted.scaled", "sources": [str(HERE / "cause_kernels.cpp")]}
    weight = {"shape": [16, 16, 1, 1]}
    conv = {"input": [1, 32, round(28 * scale), 28], "out_channels": 32, "kernel_size": 3}
    yield (
        {"PLANTED": "1"},
        {
            "extra copy": (call("extra_copy", 256, 256), "more copies"),
            "small extra copy": (call("extra_copy", 4, 16), "more copies"),
            "transposed twice": (call("transposed_twice", 256, 256), "more copies"),
            "extra Python": (call("extra_python", 16, 256), "more time in Python"),
            "extra operators": (call("extra_operators", 4, 16), "more operator calls"),
            "another function": (call("another_function", 128, 256), "another function: Sleef_powf"),
            "extra function": (call("extra_function", 128, 256), "an extra function"),
            "scalar loop": (
                call("scaled", 128, 256, reference=f"{KERNELS}:scaled") | extension,
                "scalar_loop (cause_kernels_ops) in place of vector_loop",
            ),
            "reorders": (
                call("reordered", 2, 16, 56, 56, more=[weight], reference=f"{KERNELS}:two_layers"),
                "more oneDNN reorders",
            ),
            "all slower": (call("all_slower", 128, 256), "the same functions, all slower"),
            "asleep": (call("asleep", 128, 256), "not found: the head waits"),
            "unchanged": (call("unchanged", 128, 256), None),
            "unchanged, 2 threads": (call("unchanged", 512, 256, threads=2), None),
        },
    )
    yield (
        {"ONEDNN_MAX_CPU_ISA": "SSE41", "ATEN_CPU_CAPABILITY": "default"},
        {
            "oneDNN capped": ({"op": "conv2d", "params": conv}, "another oneDNN implementation"),
            "ATen capped": (call("unchanged", 128, 256), "another function"),
        },
    )
    temporaries = call("temporaries", 512, 256)
    yield {"MALLOC_MMAP_THRESHOLD_": "65536"}, {"fresh pages": (temporaries, "more page faults")}
    if allocator:
        env = {"LD_PRELOAD": allocator, "MALLOC_CONF": "dirty_decay_ms:0"}
        yield env, {"allocator": (temporaries, "another allocator")}


def main(folder):
    parser = argparse.ArgumentParser()
    parser.add_argument("--busy", action="store_true")
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--allocator")
    given, marks = parser.parse_args(), Counter()
    for env, cases in trials(given.scale, given.allocator):
        suite = folder / "causes.yaml"
        suite.write_text(json.dumps({"benchmarks": [{"name": n, **keys} for n, (keys, _) in cases.items()]}))
        with busy_cores(os.cpu_count() if given.busy else 0):
            run = bench.compare(suite, head_env=env, results=folder / "results")
        for result in run.results:
            verdict, wanted = result.verdict, cases[result.case.name][1]
            is_right = wanted in (verdict.cause or "") if wanted else not verdict.cause
            is_silent = (verdict.cause or "not found").startswith("not found")
            marks[mark := "right" if is_right else "no cause" if is_silent else "OTHER"] += 1
            said = verdict.cause or verdict.explanation or ""
            print(
                f"{mark:9}{result.case.name:22}{verdict.verdict:13}{verdict.ratio or 0:6.2f}x  {said}",
                flush=True,
            )
    print(dict(marks))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
