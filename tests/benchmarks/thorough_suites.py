"""--thorough on the built-in suites: thorough_suites.py [--seed N] [-k SELECTION]

It takes one case, which the seed picks, for each op and backend that they use. Each refusal is printed.
"""

import argparse
from collections import Counter
from contextlib import closing
from random import Random

from bench.grouping import group_by
from bench.plans.gating import check_case, memory_of
from bench.runner.processes.worker import Launch, Worker
from bench.runner.processes.workspace import open_workspace
from bench.suite.built_in_suites import built_in_names
from bench.suite.load.loader import load_cases

MAX_BYTES = 2**27  # that a case's own check may need, if its op and backend have such a case


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-k")
    options = parser.parse_args()
    cases = load_cases([name for name in built_in_names() if name != "known_faults"], options.k)
    usable = [case for case in cases if case.mode != "compile" and not (case.code.sources or case.expect)]
    counts = Counter()
    with open_workspace() as workspace, closing(Worker(Launch(), workspace)) as worker:
        for key, own in group_by(usable, lambda case: (case.op, case.backend)).items():
            Random(f"{options.seed} {key}").shuffle(own)
            own.sort(key=lambda case: memory_of(case) > MAX_BYTES)
            results = (check_case(worker, case, thorough=True) for case in own[:3])
            if result := next((each for each in results if each.status != "unsupported"), None):
                counts[result.status] += 1
                text = result.evidence.explained(result.reason) if result.reason else ""
                print(*key, result.case.variant, result.status, text, *result.evidence.notes, flush=True)
    print(f"{sum(counts.values())} of {len(cases)} cases: {dict(counts)}")


if __name__ == "__main__":
    main()
