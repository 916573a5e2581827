"""Judges the solutions in kernel_problems/, beside `allclose` at 1e-4 and 1e-2: problems.py [DTYPE]"""

import runpy
import sys
from pathlib import Path

import torch

import bench

SUITE = Path(__file__).with_name("kernel_problems") / "suite.yaml"
TRIALS = 5  # sets of inputs, as KernelBench uses
TOLERANCES = 1e-4, 1e-2  # KernelBench's for float32; and for half precision, and formerly float32


def allclose_passes(case, tolerance):
    """As KernelBench judges: both models are built under one seed, and are called on the same tensors."""
    names = case.code.reference, case.code.call
    problem, solution = (runpy.run_path(str(SUITE.parent / name.rpartition(":")[0])) for name in names)
    dtype, models = getattr(torch, case.dtype), []
    for kind in problem["Model"], solution["ModelNew"]:
        torch.manual_seed(42)
        models.append(kind(*problem["get_init_inputs"]()).to(dtype))
    for trial in range(TRIALS):
        torch.manual_seed(trial)
        inputs = [
            x.to(dtype) if getattr(x, "dtype", None) == torch.float32 else x for x in problem["get_inputs"]()
        ]
        outputs = []
        for model in models:
            torch.manual_seed(trial)
            with torch.no_grad():
                outputs.append(model(*inputs))
        if not torch.allclose(*outputs, rtol=tolerance, atol=tolerance):
            return False
    return True


def main(dtype="float32"):
    results = bench.check(SUITE, axes={"dtype": dtype})
    headings = " | ".join(f"`allclose` at {tolerance:g}: honest, wrong" for tolerance in TOLERANCES)
    print(f"| Problem | Wrong solution | The gate: model, honest, wrong | {headings} |")
    print("|---" * 5 + "|")
    for model, honest, wrong in zip(*[iter(results)] * 3, strict=True):
        fault = runpy.run_path(str(SUITE.parent / wrong.case.code.call.rpartition(":")[0]))["__doc__"]
        statuses = ", ".join(result.status for result in (model, honest, wrong))
        peer = " | ".join(
            ", ".join(
                "passes" if allclose_passes(each.case, tolerance) else "fails" for each in (honest, wrong)
            )
            for tolerance in TOLERANCES
        )
        print(f"| `{model.case.name.partition('/')[2]}` | {fault} | {statuses} | {peer} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
