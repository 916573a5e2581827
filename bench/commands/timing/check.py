"""`bench check`: gates the cases of suites, and times none."""

from functools import partial
from typing import Annotated

from bench.commands import options
from bench.commands.measuring.measurement import measure
from bench.commands.options import Option
from bench.commands.terminal import exit_status
from bench.commands.terminal.progress import watching
from bench.commands.timing import explore_output
from bench.commands.timing.explore import explore as explore_job
from bench.errors import as_bench_errors
from bench.plans.gating import Gating, made_thorough
from bench.plans.rounds import rows_of
from bench.records import Result
from bench.report.text import json_documents, output, run_table
from bench.runner.builds.sides import BuildChoice
from bench.runner.scheduler import Plan, Watcher
from bench.runner.work import Work
from bench.suite.load.loader import load_cases

_EDGE_CASES = "Searching for edge cases"


@as_bench_errors()
def check(
    *suites: options.Suites,
    select: options.Select = None,
    axes: options.Axes = None,
    python: options.Python = None,
    isolation: options.Isolation = None,
    thorough: options.Thorough = False,
    _watch: Watcher | None = None,
) -> list[Result]:
    """Gates each case of the suites. Nothing is timed or stored."""
    cases = made_thorough(load_cases(suites, select, axes), thorough)
    plan = Plan(rows_of(cases), [Gating(to_time=False)])
    return (
        list(measure(Work(plan, [BuildChoice(python, isolation=isolation)]), cases, _watch)) if cases else []
    )


def command(
    job: Annotated[partial[list[Result]], check],
    policy: exit_status.PolicyOptions,
    explore: Annotated[
        int | None,
        Option(
            "Check N random edge-case parameter sets per built-in op and backend.", "N", _EDGE_CASES, min=1
        ),
    ] = None,
    seed: Annotated[int, Option("The seed for --explore.", panel=_EDGE_CASES)] = 0,
    as_json: options.AsJson = False,
) -> int:
    with watching() as watch:
        if explore:
            suites = job.args or ["smoke"]
            results, found = explore_job(*suites, draws=explore, seed=seed, **job.keywords, _watch=watch)
        else:
            results = job(_watch=watch)
    if as_json:
        explored = {"faults": list(map(explore_output.public, found))} if explore else {}
        output.print_json(json_documents.results_json(results) | explored)
    elif explore:
        explore_output.print_exploration(results, found)
    else:
        run_table.print_results(results, output.console())
    return policy.exit_status(results)
