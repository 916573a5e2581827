"""Exports a stored run in another tool's format."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench import wording
from bench.errors import BenchError, NothingToMeasure, as_bench_errors
from bench.interop import bencher, github_action, junit, pytest_benchmark, pytorch_v3, results_csv
from bench.jobs.show import show
from bench.metrics import measurements
from bench.paths import resolved
from bench.records import Location, Result, Run
from bench.report.comparison_markdown import COMMENT_BYTES, comparison_markdown
from bench.report.run_markdown import run_markdown
from bench.store import run_files


@dataclass(frozen=True)
class _Format:
    write: Callable[[Run], str]
    can_hold: Callable[[Result], object] = lambda _: True  # a format that cannot mark a failure omits it


@dataclass(frozen=True)
class Export:
    text: str
    run: Run
    left_out: tuple[Result, ...]  # that the format cannot hold
    damaged: tuple[str, ...]  # a message for each run that was skipped


def as_markdown(run: Run, max_bytes: int | None = None) -> str:
    """With no limit, a comparison is still cut to fit a pull request's comment."""
    if run.manifest.kind == "compare":
        return comparison_markdown(run, COMMENT_BYTES if max_bytes is None else max_bytes)
    return run_markdown(run, max_bytes)


FORMATS = {
    "pytest-benchmark": _Format(pytest_benchmark.write, pytest_benchmark.can_hold),
    "csv": _Format(results_csv.write),
    "junit": _Format(junit.write),
    "markdown": _Format(as_markdown),
    "github-action-benchmark": _Format(github_action.write, github_action.can_hold),
    "bencher": _Format(bencher.write, measurements),
    "bencher-v1": _Format(partial(bencher.write, version=1), measurements),
    "pytorch-v3": _Format(pytorch_v3.write, measurements),
}
_BY_SUFFIX = {".csv": "csv", ".xml": "junit", ".md": "markdown"}


@as_bench_errors()
def export(
    run: str | None = None,
    format: str | None = None,
    out: Location | None = None,
    results: Location = "results",
    select: str | None = None,
) -> Export:
    """Exports a run, by default the latest. It is also written to `out`, whose suffix can name the format."""
    name = (format or _BY_SUFFIX.get(Path(out or "").suffix.lower(), "")).lower().replace("_", "-")
    if name not in FORMATS:
        problem = f"unknown format {format!r}" if format else "give a --format"
        raise BenchError(f"{problem}{wording.suggestion(name, FORMATS)}")
    chosen = FORMATS[name]
    found, damaged = show(Path(results), run, select)
    if select and not found.results:
        raise NothingToMeasure(f"no case of run {found.id} matches -k")
    if not (kept := tuple(filter(chosen.can_hold, found.results))):
        raise NothingToMeasure(f"run {found.id} has no result that {name} can hold")
    text = chosen.write(replace(found, results=kept)).encode(errors="backslashreplace").decode()
    if out is not None:
        save(Path(out), text.encode())
    return Export(text, found, tuple(r for r in found.results if not chosen.can_hold(r)), damaged)


def save(path: Path, content: bytes) -> None:
    with run_files.writing(path):
        if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
            path.write_bytes(content)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with run_files.whole_file(resolved(path)) as file:
            file.write(content)
