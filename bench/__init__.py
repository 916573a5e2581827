"""Correctness-gated benchmarks for PyTorch operators. docs/reference/api.md names what is public."""

import random
from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that the command starts at once and the worker needs none of their libraries.
_EXPORTS = {
    "BenchError": "bench.errors",
    "Result": "bench.records",
    "Run": "bench.records",
    "capture": "bench.commands.suites.capture",
    "check": "bench.commands.timing.check",
    "compare": "bench.commands.comparing.compare",
    "export": "bench.commands.stored.export",
    "import_results": "bench.commands.stored.importing",
    "regressions": "bench.commands.stored.regressions",
    "load": "bench.commands.stored.load",
    "run": "bench.commands.timing.run",
    "time": "bench.live.timing",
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
