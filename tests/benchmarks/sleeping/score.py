"""Sleeping faults and honest kernels: score.py [--peers] [-k SELECTION] [SUITE_OR_FOLDER ...]

A benchmark's name starts with fault_ or honest_. With --peers, each is also tried with `assert_close` against
its reference and with `opcheck`, both on the case's own inputs; a missing fake kernel does not count.
 Suites named *triton* need triton, with
TRITON_INTERPRET=1 set before Python starts.
"""

import argparse
import importlib.util
import multiprocessing
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from unittest.mock import MagicMock

from bench.commands.measuring.measurement import stage_data
from bench.plans.gating import check_case
from bench.runner.builds.build_fingerprint import library_cache
from bench.runner.processes.worker import Launch, Worker
from bench.runner.processes.workspace import open_workspace
from bench.suite.load.loader import load_cases


def peers(case, resources, verdicts):
    """Sets a verdict to 0 once that peer has passed the case, since the kernel may crash."""
    import torch
    from torch.utils._pytree import tree_leaves

    from bench.worker.case_context import CaseContext
    from bench.worker.variations.contract import RegisteredOps

    with ExitStack() as stack:
        context = CaseContext(
            case, resources, MagicMock(), Path(stack.enter_context(tempfile.TemporaryDirectory())), stack
        )
        draw = context.load_inputs()
        with RegisteredOps() as ops:
            timer = context.prepare(draw)
            got = tree_leaves(timer.once()[1])
        program, values = context.program, {name: t.clone() for name, t in timer.call.draw.values.items()}
        expected = tree_leaves(
            (program.solver.run if case.pass_ == "backward" else program.run_reference)(values)
        )
        try:
            torch.testing.assert_close(got, expected, equal_nan=True)
            verdicts[0] = 0
        except AssertionError:
            pass
        verdicts[1] = bool(ops.fault())


def refused_by_peers(case, worker):
    resources = {"memory_bytes": 2**34, "own_process": True, **library_cache(worker.build)}
    fork = multiprocessing.get_context("fork")
    process = fork.Process(target=peers, args=(case, resources, verdicts := fork.Array("b", [1, 1])))
    process.start()
    process.join()
    return dict(zip(("assert_close", "opcheck"), map(bool, verdicts), strict=True))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("suites", nargs="*", type=Path, default=[Path(__file__).parent])
    parser.add_argument("-k")
    parser.add_argument("--peers", action="store_true")
    options = parser.parse_args()
    files = [file for given in options.suites for file in (sorted(given.rglob("*.yaml")) or [given])]
    files = [file for file in files if "triton" not in file.name or importlib.util.find_spec("triton")]
    cases = [case for file in files for case in load_cases([file], options.k)]
    # A problem's own model is a case too.
    cases = [case for case in cases if case.op != "problem" or case.code.call != case.code.reference]
    if options.peers:
        import torch._dynamo  # noqa: F401  (once, and not in each fork)
    totals, refusals = Counter(), Counter()
    with open_workspace() as workspace, closing(Worker(Launch(), workspace)) as worker:
        stage_data(cases, workspace)
        for case in cases:
            kind, began = case.name.partition("_")[0], time.monotonic()
            result = check_case(worker, case, thorough=True)
            seconds = time.monotonic() - began
            is_default = result.status != "ok" and not (result.reason or "").startswith(
                ("with ", "after calls")
            )
            refused = {"default": is_default, "--thorough": result.status != "ok"}
            refused |= refused_by_peers(case, worker) if options.peers else {}
            totals[kind] += 1
            refusals.update({(tool, kind): int(verdict) for tool, verdict in refused.items()})
            mark = " " if refused["--thorough"] == (kind == "fault") else "!"
            tools = ",".join(tool for tool, verdict in refused.items() if verdict)
            print(
                f"{mark} {case.name} {seconds:.1f} s [{tools}] {result.status} {result.reason or ''}"[:330],
                flush=True,
            )
    for tool in dict.fromkeys(tool for tool, _ in refusals):
        caught, refused = (f"{refusals[tool, kind]} of {totals[kind]}" for kind in ("fault", "honest"))
        print(f"{tool}: {caught} faults caught, {refused} honest kernels refused")


if __name__ == "__main__":
    main()
