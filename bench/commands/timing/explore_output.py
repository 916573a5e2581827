"""What `check --explore` found."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from bench import wording
from bench.plans.explore import Fault
from bench.records import STATUSES, Result
from bench.report.text.columns import print_grid
from bench.report.text.output import console
from bench.serialisation import Json
from bench.suite.derived_cases import as_yaml
from bench.wording import printable


def public(fault: Fault) -> Json:
    ids = [failure.case.id for failure in fault.failures]
    return {"smallest": fault.smallest.public(), "yaml": as_yaml(fault.smallest.case), "ids": ids}


def print_exploration(results: Sequence[Result], faults: Sequence[Fault]) -> None:
    out = console()
    tallies: dict[tuple[str, ...], Counter[str]] = {}
    for result in results:
        case = result.case
        subject = case.op, case.backend, replace(case, label=case.code.call or "").variant
        tallies.setdefault(subject, Counter())[result.status] += 1
    rows = [
        [*subject, *(str(tally[status] or "") for status in STATUSES)] for subject, tally in tallies.items()
    ]
    if rows:
        print_grid(out, ["op", "backend", "", *STATUSES], rows, right=range(3, 3 + len(STATUSES)))
    else:
        out.print("--explore works on built-in ops only, and no built-in op is selected.")
    for fault in faults:
        smallest, draws = fault.smallest, wording.count(len(fault.failures), "draw")
        subject_text = f"{smallest.case.op} on {smallest.case.backend}"
        heading = f"# {subject_text}: {smallest.status} in {draws}. The smallest case:"
        out.print(f"\n{heading}", style="bold red", soft_wrap=True)
        out.print(printable(f"# {smallest.reason}\n{as_yaml(smallest.case)}"), end="", soft_wrap=True)
    out.print(f"\n{wording.count(len(results), 'draw')}, {wording.count(len(faults), 'fault')}", style="bold")
