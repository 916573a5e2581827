"""Reads github-action-benchmark's custom JSON, and the history that it keeps as `data.js` or as JSON."""

from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from bench.interop import direction
from bench.interop.dates_and_numbers import from_milliseconds, parse_date
from bench.interop.imported_results import ImportedResult, ImportedRun, ImportOptions, InputFile
from bench.interop.json_documents import any_has, at_place, validated

TOOL = "github-action-benchmark"

DEFAULT_SUITE = "Benchmark"  # the action's `name`, where a workflow gives none
_HIGHER_IS_BETTER = {"customBiggerIsBetter": True, "customSmallerIsBetter": False}  # else the unit tells


class ActionEntry(BaseModel):
    name: str
    unit: str = ""
    value: float | None
    range: str | float | None = None
    extra: str | float | None = None

    def result(self, suite: str, options: ImportOptions, higher: bool | None = None) -> ImportedResult:
        # For Go, the action puts the rest of the line, with its other measurements, after the unit.
        unit = self.unit.partition("\t")[0] or options.unit or ""
        higher = direction.split_note(str(self.extra))[1] if higher is None else higher
        values = [] if self.value is None else [self.value]
        found = ImportedResult.from_samples(suite, self.name, values, unit, higher)
        return replace(found, params=self.model_dump(include={"range", "extra"}, exclude_none=True))


def fits(document: Any) -> bool:
    return isinstance(document, list) and any(any_has(document, "name", key) for key in ("value", "unit"))


def read(document: Any, file: InputFile) -> list[ImportedRun]:
    entries = validated(list[ActionEntry], document)
    return ImportedRun(TOOL).with_results(entry.result(TOOL, file.options) for entry in entries)


class _Commit(BaseModel):
    id: str
    timestamp: str | None = None


class _ActionRun(BaseModel):
    commit: _Commit
    date: float  # of the run
    tool: str = ""
    benches: list[ActionEntry]


class _ActionHistory(BaseModel):
    entries: dict[str, list[_ActionRun]]


def fits_history(document: Any) -> bool:
    if not isinstance(document, dict) or not isinstance(entries := document.get("entries"), dict):
        return False
    runs = (run for each in entries.values() if isinstance(each, list) for run in each)
    return "lastUpdate" in document or any(isinstance(run, dict) and "benches" in run for run in runs)


def read_history(document: Any, file: InputFile) -> list[ImportedRun]:
    runs = []
    for name, listed in validated(_ActionHistory, document).entries.items():
        # The default suite continues with the custom JSON that the same workflow writes.
        suite = TOOL if name == DEFAULT_SUITE else name
        for index, run in enumerate(listed):
            if not run.benches:
                file.skip(f"entries.{name}[{index}]", "no results")
            with at_place(f"entries.{name}[{index}]"):
                commit, higher = run.commit, _HIGHER_IS_BETTER.get(run.tool)
                committed = parse_date(commit.timestamp) if commit.timestamp else None
                empty = ImportedRun(TOOL, (), from_milliseconds(run.date), commit.id, committed, grows=True)
                runs += empty.with_results(each.result(suite, file.options, higher) for each in run.benches)
    return runs
