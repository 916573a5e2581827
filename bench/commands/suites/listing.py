"""`bench list`: lists the cases of suites."""

from bench import wording
from bench.catalog.axes import AXES
from bench.commands import options
from bench.report.text import columns, output
from bench.suite.load.loader import load_cases


def command(
    *suites: options.Suites, select: options.Select, axes: options.Axes, as_json: options.AsJson = False
) -> None:
    cases = load_cases(suites, select, axes)
    if as_json:
        output.print_json({"cases": [case.public() for case in cases]})
        return
    out = output.console()
    header = "id", "suite", "benchmark", "op", "rival", *AXES, "parameters"
    rows = [[c.id, c.suite, c.name, c.op, c.rival or "", *map(str, c.axes.values()), c.label] for c in cases]
    if rows:
        columns.print_grid(out, header, rows)
    out.print(wording.count(len(cases), "case"), style="bold")
