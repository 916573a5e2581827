"""Reads the Bencher Metric Format: a value for each benchmark and measure.

In version 1, a benchmark has a list of variants, and a measure may have any statistics.
A measure's name stands for its unit.
"""

import json
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from bench.interop import direction
from bench.interop.imported_results import ImportedResult, ImportedRun, InputFile
from bench.interop.json_documents import MeasuredValue, any_has, validated
from bench.metrics import TIME
from bench.serialisation import Json

TOOL = "Bencher"
SUITE = "bencher"
_CENTRES = "value", "typical", "median", "p50", "mean"  # the first that a measure has is imported
_BOUNDS = "lower_value", "upper_value"

_Measures = dict[str, dict[str, MeasuredValue]]  # by measure, then by statistic


class _BencherMetric(BaseModel):
    value: MeasuredValue


class _Variant(BaseModel):
    parameters: dict[str, bool | int | float | str] = {}
    measures: _Measures


def fits(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    filled = [each for each in document.values() if each not in ({}, [])]
    version_0 = (isinstance(each, dict) and any_has(list(each.values()), "value") for each in filled)
    version_1 = (isinstance(each, list) and any_has(each, "measures") for each in filled)
    return bool(filled) and (all(version_0) or all(version_1))


def read(document: Any, file: InputFile) -> list[ImportedRun]:
    results = []
    for name, variants in _variants(document).items():
        if not any(variant.measures for variant in variants):
            file.skip(name, "no results")
        for label, variant in _merged(variants).items():
            for measure, values in variant.measures.items():
                place = f"{name} {label}".strip()
                chosen = next((each for each in _CENTRES if each in values), None)
                if others := [each for each in values if each not in (chosen, *_BOUNDS)]:
                    file.skip(place, f"the {', '.join(others)} of {measure}")
                elif not chosen:
                    file.skip(place, f"no value of {measure}")
                if chosen:
                    result = _result(name, measure, values[chosen])
                    results.append(replace(result, label=label, params=variant.parameters))
    return ImportedRun(TOOL).with_results(results)


def _variants(document: Json) -> dict[str, list[_Variant]]:
    if any(isinstance(each, list) for each in document.values()):
        return validated(dict[str, list[_Variant]], document)
    return {
        name: [_Variant(measures={measure: {"value": each.value} for measure, each in measures.items()})]
        for name, measures in validated(dict[str, dict[str, _BencherMetric]], document).items()
    }


def _merged(variants: list[_Variant]) -> dict[str, _Variant]:
    """By label. As in Bencher, entries with equal parameters are one variant, and the last value counts."""
    merged: dict[str, _Variant] = {}
    for variant in variants:
        parameters = {
            name: int(value) if isinstance(value, float) and value.is_integer() else value
            for name, value in sorted(variant.parameters.items())
        }
        label = " ".join(
            f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in parameters.items()
        )
        measures = merged.setdefault(label, _Variant(parameters=parameters, measures={})).measures
        for measure, values in variant.measures.items():
            measures[measure] = measures.get(measure, {}) | values
    return merged


def _result(name: str, measure: str, value: float) -> ImportedResult:
    if measure.casefold() == TIME.export_name:
        return ImportedResult.from_samples(SUITE, name, [value], "ns")
    return ImportedResult.from_samples(SUITE, name, [value], *direction.split_note(measure))
