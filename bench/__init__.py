"""Correctness-gated benchmarks for PyTorch operators. docs/api.md names what is public."""

import random
from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that the command starts at once and the worker needs none of their libraries.
_EXPORTS = {
    "BenchError": "bench.errors",
    "Result": "bench.records",
    "Run": "bench.records",
    "capture": "bench.jobs.capture",
    "check": "bench.jobs.check",
    "compare": "bench.jobs.compare",
    "export": "bench.jobs.export",
    "import_results": "bench.jobs.importing",
    "regressions": "bench.jobs.regressions",
    "load": "bench.jobs.load",
    "run": "bench.jobs.run",
    "time": "bench.interactive.timing",
}


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'bench' has no attribute {name!r}")
    state = random.getstate()  # the caller's, from which rich draws as it is imported
    module = import_module(_EXPORTS[name])
    random.setstate(state)
    return getattr(module, name)


def __dir__() -> list[str]:
    return sorted(_EXPORTS)
