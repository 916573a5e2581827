"""Writes github-action-benchmark's custom JSON."""

import json
from collections.abc import Iterator

from bench.interop import direction
from bench.interop.readers.github_action import TOOL
from bench.interop.writers import case_names
from bench.metrics import EVIDENCE_METRICS, measurements
from bench.records import Result, Run
from bench.serialisation import Json


def can_hold(result: Result) -> bool:
    return any(_entries(result))


def write(run: Run) -> str:
    return json.dumps([entry for result in run.results for entry in _entries(result)], indent=1) + "\n"


def _entries(result: Result) -> Iterator[Json]:
    """One file has one direction, and an export is for `customSmallerIsBetter`."""
    name = case_names.full_title(result.case, TOOL)
    for metric, value in measurements(result).items():
        primary, unit = metric not in EVIDENCE_METRICS, metric.unit or ""
        if not metric.higher_is_better:
            yield {
                "name": name if primary else f"{name} {metric.export_name}",
                "unit": unit,
                "value": value,
                **({"range": f"+{result.spread:.1%}"} if primary and result.spread is not None else {}),
                "extra": f"status: {result.status}{direction.note(unit, False)}",
            }
