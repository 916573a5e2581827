"""`bench list`."""

from bench import wording
from bench.cli import options
from bench.cli.option_groups import CaseOptions


def list_cases(selection: CaseOptions, as_json: options.AsJson = False) -> None:
    """Validate suites and list their cases, without running any of their code."""
    from bench.catalog.axes import AXES
    from bench.cli.columns import print_grid
    from bench.cli.output import console, print_json
    from bench.suite.load.loader import load_cases

    cases = load_cases(selection.suites or [], selection.select, selection.axes)
    if as_json:
        print_json({"cases": [case.public() for case in cases]})
        return
    out = console()
    header = "id", "suite", "benchmark", "op", "rival", *AXES, "parameters"
    rows = [[c.id, c.suite, c.name, c.op, c.rival or "", *map(str, c.axes.values()), c.label] for c in cases]
    if rows:
        print_grid(out, header, rows)
    out.print(wording.count(len(cases), "case"), style="bold")
