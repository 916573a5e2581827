"""`bench check`."""

import typer

from bench.cli import options


def check(
    suites: options.Suites = None,
    select: options.Select = None,
    backend: options.Backend = None,
    mode: options.Mode = None,
    dtype: options.Dtype = None,
    pass_: options.Pass = None,
    threads: options.Threads = None,
    python: options.Python = None,
    isolation: options.Isolation = None,
    fail_on: options.FailOn = None,
    require: options.Require = None,
    as_json: options.AsJson = False,
) -> None:
    """Check each case against a float64 reference. Nothing is timed or stored."""
    from bench.cli import findings, output, progress, tables
    from bench.jobs.check import check as job

    policy = findings.Policy.parse(fail_on, require)
    axes = options.axes(backend, mode, dtype, pass_, threads)
    with progress.watching() as watch:
        results = job(
            *suites or [], select=select, axes=axes, python=python, isolation=isolation, _watch=watch
        )
    if as_json:
        output.print_json({"results": [result.public() for result in results]})
    else:
        tables.print_results(results, output.console())
    raise typer.Exit(policy.exit_status(results))
