"""--thorough on the built-in suites, or on others: thorough_suites.py [-k SELECTION] [--part I N] [SUITE ...]

It prints each status and note, with the answers to variations that no case before it had needed.
"""

import argparse
import time
from collections import Counter
from contextlib import closing

from bench.plans.gating import check_case
from bench.runner.processes.worker import Launch, Worker
from bench.runner.processes.workspace import open_workspace
from bench.suite.built_in_suites import built_in_names
from bench.suite.load.loader import load_cases


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("suites", nargs="*", default=sorted({*built_in_names()} - {"known_faults"}))
    parser.add_argument("-k")
    parser.add_argument("--part", type=int, nargs=2, default=(0, 1), help="the Ith of N runs of like cases")
    options = parser.parse_args()
    cases = load_cases(options.suites, options.k)
    cases.sort(key=lambda case: (case.op, case.code.call or "", str(case.axes)))
    part, parts = options.part
    counts = Counter()
    with open_workspace() as workspace, closing(Worker(Launch(), workspace)) as worker:
        for case in cases[part * len(cases) // parts : (part + 1) * len(cases) // parts]:
            began, known = time.monotonic(), len(worker.answers)
            result = check_case(worker, case, thorough=True)
            counts[result.status] += 1
            cost = f"{time.monotonic() - began:.1f} s, {len(worker.answers) - known} new answers:"
            found = result.status, result.reason or "", *result.evidence.notes
            print(case.suite, case.name, case.op, case.backend, case.variant, cost, *found, flush=True)
    print(f"{counts.total()} of {len(cases)} cases: {dict(counts)}")


if __name__ == "__main__":
    main()
