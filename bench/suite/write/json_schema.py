"""A JSON Schema of suite files, for editors. It has only the canonical spellings."""

from collections.abc import Iterable

from bench.catalog.axes import PASSES
from bench.catalog.backends import BACKENDS
from bench.catalog.dtypes import FLOATING, TENSOR_DTYPES
from bench.catalog.modes import MODES
from bench.catalog.ops import OP_NAMES, OPS
from bench.catalog.parameters import Param
from bench.catalog.tensor_specs import FILLS, LAYOUTS, PATTERNS, SPEC_KEYS, SPRINKLES
from bench.serialisation import Json
from bench.suite.load.suite_keys import Suite

_VARIABLE = {"type": "string", "pattern": r"^\$"}


def _words(names: Iterable[str]) -> Json:
    return {"anyOf": [{"enum": list(names)}, _VARIABLE]}


def _one_or_many(item: Json) -> Json:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def _param(param: Param) -> Json:
    if param.parse is None:
        return {"anyOf": [{"type": ["array", "string", "integer"]}, {"$ref": "#/$defs/Tensor"}]}
    return {"default": param.default} if isinstance(param.default, bool | int | float | str | list) else {}


def suite_schema() -> Json:
    schema = Suite.model_json_schema()
    axes = {
        "backend": {"anyOf": [_words(BACKENDS), {"type": "string", "pattern": "@"}]},
        "mode": _words(MODES),
        "dtype": _words(FLOATING),
        "pass": _words(PASSES),
        "threads": {"anyOf": [{"type": "integer", "minimum": 1}, _VARIABLE]},
    }
    for section in (schema, *(schema["$defs"][name] for name in ("Defaults", "Benchmark", "RivalSection"))):
        for name, field in section["properties"].items():
            if name in axes:
                field |= _one_or_many(axes[name])
            elif field.get("type") == "array" and name != "benchmarks":
                field |= _one_or_many(field.pop("items"))
                del field["type"]
    benchmark = schema["$defs"]["Benchmark"]
    benchmark["properties"]["op"] = {"enum": list(OP_NAMES)}
    for section, grid in (("Benchmark", "matrix"), ("Benchmark", "tune"), ("RivalSection", "tune")):
        schema["$defs"][section]["properties"][grid]["additionalProperties"] = True
    rivals = benchmark["properties"]["rivals"]
    rivals["additionalProperties"] = {"anyOf": [{"type": ["string", "null"]}, rivals["additionalProperties"]]}
    rivals |= {"type": ["object", "array"], "items": {"type": "string"}}
    benchmark["allOf"] = [
        {
            "if": {"properties": {"op": {"const": op.name}}, "required": ["op"]},
            "then": {
                "properties": {
                    "params": {
                        "properties": {name: _param(param) for name, param in op.params.items()},
                        "additionalProperties": False,
                    }
                }
            },
        }
        for op in OPS.values()
        if op.built_in
    ]
    words = {
        "fill": FILLS,
        "pattern": PATTERNS,
        "sprinkle": SPRINKLES,
        "layout": [*LAYOUTS, "backend"],
        "dtype": TENSOR_DTYPES,
    }
    schema["$defs"]["Tensor"] = {
        "type": "object",
        "properties": {name: _words(words[name]) if name in words else {} for name in SPEC_KEYS},
        "additionalProperties": False,
    }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
