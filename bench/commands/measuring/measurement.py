"""Carries out a job's work, here or on a cluster, and turns its visits into results."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import datetime, timezone
from importlib.util import find_spec
from itertools import chain
from typing import Any

from bench import __version__
from bench.catalog.ops import OPS
from bench.catalog.parsers import Invalid
from bench.commands.measuring.loaded_code import refuse_other_sides_files
from bench.errors import BenchError, explaining_os_errors, reraising
from bench.paths import with_home
from bench.records import TIMING_METHOD, Case, Location, Machine, Manifest, Result, Run, Visit, resolve_path
from bench.runner.builds.sides import BuildChoice
from bench.runner.processes.worker import Worker
from bench.runner.processes.workspace import Workspace, open_workspace
from bench.runner.scheduler import Watcher, reporting_waits
from bench.runner.work import Events, Finished, Started, Work
from bench.stats.summary import add_visit, summarise_all


class Measurement:
    """Work whose interpreters have started."""

    def __init__(self, events: Events, comparison: Work | None = None) -> None:
        self._pairs = {head.id: (base, head) for base, head in comparison.plan.groups} if comparison else {}
        self._copies = [each.project for each in comparison.builds if each.project] if comparison else []
        started = next(events)
        assert isinstance(started, Started)
        self._events, self.started, self.finished = events, started, Finished()

    def new_manifest(self, **fields: Any) -> Manifest:
        from bench.store.writer import new_run_id  # pyarrow is slow to import, and `check` stores nothing

        now, (*base, build) = datetime.now(timezone.utc), self.started.builds
        return Manifest(
            new_run_id(now),
            now.isoformat(timespec="microseconds"),
            build,
            self.started.machine,
            bench=__version__,
            timing_method=TIMING_METHOD,
            base=base[0] if base else None,
            other_machines=self.started.other_machines,
            **fields,
        )

    def results(
        self,
        cases: Sequence[Case],
        record: Callable[[Visit], None] | None = None,
        earlier: dict[str, list[Visit]] | None = None,
    ) -> tuple[Result, ...]:
        """Does the rest of the work. `record` is given each visit as it ends, and so is `earlier`."""
        visits = {} if earlier is None else earlier
        for event in self._events:
            if isinstance(event, Finished):
                self.finished = self.finished.joined(event)
            elif isinstance(event, Visit):
                if pair := self._pairs.get(event.case_id):
                    refuse_other_sides_files(*pair, event, self._copies)
                if record:
                    record(event)
                # Only the last verdict counts, and each lists every replica before it.
                if (made := visits.get(event.case_id)) and made[-1].verdict:
                    made[-1] = replace(made[-1], verdict=None)
                add_visit(visits, event)
        return summarise_all(cases, visits)


@contextmanager
def measuring(
    work: Work,
    watch: Watcher | None,
    cluster: str | None = None,
    run_machine: Machine | None = None,
    data_of: Iterable[Case] | None = None,
) -> Iterator[Measurement]:
    """Starts the work here, or on the Dask cluster at this address.

    `run_machine` is that of a resumed run. `data_of` has the data files, if the plan's own cases do not.
    """
    if cluster is not None and not find_spec("distributed"):
        raise BenchError("--cluster needs Dask: pip install 'torch-opbench[cluster]'")
    with ExitStack() as stack:
        workspace = stack.enter_context(open_workspace())
        stage_data(chain.from_iterable(work.plan.groups) if data_of is None else data_of, workspace)
        if cluster is None:
            if watch:
                watch, workspace.on_wait = reporting_waits(watch)
            events = work.events(workspace, watch)
        else:
            from bench.runner.cluster.dispatch import dispatch

            events = dispatch(cluster, work, workspace.data, watch, run_machine)
        yield Measurement(stack.enter_context(closing(events)), work if work.plan.paired else None)


def measure(
    work: Work, cases: Sequence[Case], watch: Watcher | None, data_of: Iterable[Case] | None = None
) -> tuple[Result, ...]:
    """The results of these cases, for work that is done here and not stored."""
    with measuring(work, watch, data_of=data_of) as measurement:
        return measurement.results(cases)


@contextmanager
def worker_for(cases: Iterable[Case], python: Location | None) -> Iterator[tuple[Worker, Workspace]]:
    launch = BuildChoice(python).launch()
    with open_workspace() as workspace, closing(Worker(launch, workspace)) as worker:
        stage_data(cases, workspace)
        yield worker, workspace


def stage_data(cases: Iterable[Case], workspace: Workspace) -> None:
    """Writes each data file as raw arrays, which a worker can read with torch alone."""
    wanted = {
        operand.spec.digest: resolve_path(case.code.root, operand.spec.file)
        for case in cases
        for operand in OPS[case.op].workload(case.params).operands.values()
        if operand.spec.file
    }
    for digest, path in wanted.items():
        from bench.suite.formats.data_files import read_data  # SciPy is slow to import

        with reraising(Invalid, BenchError), explaining_os_errors("write to", workspace.data):
            if (data := read_data(path)).digest != digest:
                raise BenchError(f"{path} has changed since the run began")
            data.write_raw(workspace.data)


def store_finished(run: Run, results: Location) -> None:
    from bench.store import writer  # pyarrow is slow to import

    with explaining_os_errors("make", results):
        (folder := with_home(results)).mkdir(parents=True, exist_ok=True)
    writer.add_finished(folder, [run])
