"""Writes the Bencher Metric Format. It has no field for a unit or a direction, so a measure names both."""

import json
from statistics import median

from bench.interop import direction
from bench.interop.readers.bencher import SUITE
from bench.interop.writers import case_names
from bench.metrics import FIGURE, TIME, Metric, measurements
from bench.records import Run
from bench.serialisation import Json, digest

MAX_NAME_BYTES = 1024  # Bencher's own limits
MAX_MEASURE_BYTES = 64


def write(run: Run, version: int = 0) -> str:
    """A benchmark has the same name in both versions, and no parameters."""
    document: Json = {}
    for result in run.results:
        measures = document.setdefault(_cut(case_names.full_title(result.case, SUITE), MAX_NAME_BYTES), {})
        measures |= {_measure(metric): {"value": value} for metric, value in measurements(result).items()}
        if samples := result.all_samples_ns:
            upper = max(median(samples), result.time_ns or 0)
            measures[TIME.export_name] |= {"lower_value": min(samples), "upper_value": upper}
    if version == 1:
        document = {name: [{"measures": measures}] for name, measures in document.items()}
    return json.dumps(document, indent=1) + "\n"


def _measure(metric: Metric) -> str:
    """A figure is named by its unit. The direction is added where the name does not show it."""
    name = (metric.column == FIGURE.column and metric.unit) or str(metric.export_name)
    note = direction.note(name, metric.higher_is_better)
    return _cut(name, MAX_MEASURE_BYTES - len(note)) + note


def _cut(name: str, max_bytes: int) -> str:
    """A name that is too long is cut, and ends in a digest so that it stays unique."""
    if len(name.encode()) <= max_bytes:
        return name
    end = f"~{digest(name)}"
    return name.encode()[: max_bytes - len(end)].decode(errors="ignore") + end  # which drops half a character
