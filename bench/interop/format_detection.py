"""Detects a file's format from its content, and calls the reader for it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from bench.errors import BenchError, UnreadableInput, explaining_os_errors, reraising
from bench.interop import json_documents
from bench.interop.imported_results import ImportedRun, InputFile
from bench.interop.readers import (
    asv,
    bencher,
    github_action,
    google_benchmark,
    history_csv,
    nvbench,
    operator_benchmark,
    pyperf,
    pytest_benchmark,
    pytorch_v3,
    results_csv,
    triton_csv,
)
from bench.interop.spreadsheet import Sheet, has_columns, possible_sheets
from bench.paths import decoded, files_below, read_content, resolved

MAX_BYTES = 2**30  # a file is held in memory; parsed, JSON takes about ten times its size
START_CHARACTERS = 2**16  # that tell JSON from a table
_ENDINGS = ".json", ".jsonl", ".json.gz", ".csv", ".tsv"  # of the files that a folder stands for
_SCRIPT = "data.js"

# Each format has a test and a reader. The first that fits is taken, so the loosest come last.
_SHEETS: list[tuple[Callable[[Sheet, InputFile], bool], Callable[..., Iterable[ImportedRun]]]] = [
    (has_columns(*results_csv.COLUMNS), results_csv.read),
    (history_csv.fits, history_csv.read),
    (has_columns(*operator_benchmark.COLUMNS), operator_benchmark.read),
    (has_columns(*google_benchmark.COLUMNS), google_benchmark.read_csv),
    (history_csv.fits_wide, history_csv.read_wide),
    (triton_csv.fits, triton_csv.read),
]
_DOCUMENTS: dict[str, tuple[Callable[[Any], bool], Callable[[Any, InputFile], list[ImportedRun]]]] = {
    "pytest-benchmark": (pytest_benchmark.fits, pytest_benchmark.read),
    "nvbench": (nvbench.fits, nvbench.read),
    "pyperf": (pyperf.fits, pyperf.read),
    "Google Benchmark": (google_benchmark.fits, google_benchmark.read),
    "asv": (asv.fits, asv.read),
    "github-action-benchmark": (github_action.fits, github_action.read),
    "its data.js": (github_action.fits_history, github_action.read_history),
    "Bencher": (bencher.fits, bencher.read),
}


def files_in(folder: Path, store: Path) -> list[Path]:
    """The files that may hold results, but for those of the store itself."""
    with explaining_os_errors("read"), reraising(UnreadableInput, BenchError, f"{folder}: "):
        inside = resolved(store)
        return [
            path
            for path in files_below(folder, hidden_folders=True)
            if path.name.lower().endswith(_ENDINGS) or path.name == _SCRIPT
            if not resolved(path).is_relative_to(inside) and not asv.is_companion(path)
        ]


def read_file(file: InputFile) -> Iterable[ImportedRun]:
    """The file's runs, which can be iterated over more than once. With no results, it is an empty list."""
    path = file.path
    with explaining_os_errors("read", path), reraising(UnreadableInput, BenchError, f"{path}: "):
        runs = _read(decoded(read_content(path, MAX_BYTES)), file)
    return [run for run in runs if run.results] if isinstance(runs, list) else runs


def _read(text: str, file: InputFile) -> Iterable[ImportedRun]:
    start = text[:START_CHARACTERS]
    if start.strip() and not json_documents.is_json(start):
        return _read_sheet(text, file)
    documents = list(json_documents.documents(text, file))
    entries = [entry for each in documents for entry in (each if isinstance(each, list) else [each])]
    if pytorch_v3.fits(entries):
        return pytorch_v3.read(entries, file)
    return [run for each in documents if each for run in _read_document(each, file)]


def _read_sheet(text: str, file: InputFile) -> Iterable[ImportedRun]:
    sheets = possible_sheets(text)
    for fits, read in _SHEETS:
        if sheet := next((sheet for sheet in sheets if fits(sheet, file)), None):
            return read(sheet, file)
    raise UnreadableInput(
        "its format is unknown: it is not JSON, and no line of it names the columns commit, date, name and "
        "value (commit or date may be left out), a commit or date beside a column for each benchmark, or the "
        "columns of operator_benchmark or Google Benchmark. For Triton's perf_report, give --unit"
    )


def _read_document(document: Any, file: InputFile) -> list[ImportedRun]:
    for fits, read in _DOCUMENTS.values():
        if fits(document):
            return read(document, file)
    if asv.is_companion(file.path):
        raise UnreadableInput("it describes asv's results, and holds none; import asv's results folder")
    raise UnreadableInput(
        f"its format is unknown: it is not the JSON of {', '.join(_DOCUMENTS)} or {pytorch_v3.TOOL}"
    )
