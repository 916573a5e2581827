"""`bench time`: gates, times and ranks the calls on a command line."""

from pathlib import Path

from bench.errors import BenchError, explaining_os_errors
from bench.jobs.measuring import measuring
from bench.jobs.storing import store_finished
from bench.paths import resolved, with_home
from bench.plans.rounds import timing_plan
from bench.records import Location, Run, Settings
from bench.runner.scheduler import Watcher
from bench.runner.sides import BuildChoice
from bench.runner.work import Work
from bench.store.run_files import whole_file
from bench.suite.load.loader import SUFFIXES, cases_in
from bench.suite.load.yaml_document import TypedText
from bench.suite.write.command_line import TypedCalls
from bench.suite.write.yaml_writer import suite_text

SAVED_MARK = "# Written by `bench time --save`, which may replace this file while it has this line.\n"


def time_typed(
    typed: TypedCalls,
    build: BuildChoice,
    allow_unchecked: bool = False,
    save: Path | None = None,
    results: Location | None = None,
    label: str | None = None,
    watch: Watcher | None = None,
) -> Run:
    """Stores the run only if it is given `results`."""
    cases = cases_in([TypedText(_text(typed, Path.cwd()))])
    if save:
        _save(typed, with_home(save))
    settings = Settings.for_rounds(None, Settings.visit_ms, allow_unchecked)
    with measuring(Work(timing_plan(cases, settings), [build]), watch) as measurement:
        manifest = measurement.new_manifest(settings=settings, label=label)
        run = Run(manifest, measurement.results(cases))
    if results is not None:
        store_finished(run, results)
    return run


def _text(typed: TypedCalls, folder: Path) -> str:
    head, benchmarks = typed.suite(folder)
    return suite_text(head, {"": benchmarks}, ())


def _save(typed: TypedCalls, path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise BenchError(f"--save: a suite's file ends in .yaml, and {path} does not")
    with explaining_os_errors("write", path):
        if path.exists() and not path.read_text("utf-8", "replace").startswith(SAVED_MARK):
            raise BenchError(f"--save: {path} exists, and `bench time` did not write it; name another file")
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(resolved(path)) as file:
            file.write((SAVED_MARK + _text(typed, resolved(path.parent))).encode())
