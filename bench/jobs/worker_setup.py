"""Starts a single worker for a job, and writes the suite's data files where workers can read them."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from bench.catalog.ops import OPS
from bench.catalog.parsers import Invalid
from bench.errors import BenchError, explaining_os_errors, reraising
from bench.records import Case, Location, resolve_path
from bench.runner.sides import BuildChoice
from bench.runner.worker import Worker
from bench.runner.workspace import Workspace, open_workspace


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
        from bench.suite.formats.data_files import (
            read_data,  # SciPy is slow to import, and most suites have no file
        )

        with reraising(Invalid, BenchError), explaining_os_errors("write to", workspace.data):
            if (data := read_data(path)).digest != digest:
                raise BenchError(f"{path} has changed since the run began")
            data.write_raw(workspace.data)
