"""Writes records of PyTorch's benchmark database, version 3."""

import json
from datetime import datetime

from bench.catalog.backends import backend_named
from bench.interop.readers.pytorch_v3 import DIRECTION_KEY
from bench.interop.writers import case_names
from bench.metrics import TIME, Metric, measurements
from bench.records import Result, Run
from bench.serialisation import Json

_WRITTEN_UNITS = {TIME: ("us", 1e3)}  # as PyTorch's own operator benchmark writes times


def write(run: Run) -> str:
    records = [_record(run, result, *each) for result in run.results for each in measurements(result).items()]
    return json.dumps(records, indent=1) + "\n"


def _record(run: Run, result: Result, metric: Metric, value: float) -> Json:
    """The database has no column for a unit or a direction, so they go in `extra_info`, as text."""
    case, manifest = result.case, run.manifest
    unit, size = _WRITTEN_UNITS.get(metric, (metric.unit or "", 1))
    machine = manifest.machine_of(result.evidence.machine, result.evidence.device)
    extra = {"status": result.status, "id": case.id, "torch": manifest.build.torch}
    if case.op:
        extra |= {
            "device": backend_named(case.backend).device,
            "arch": result.evidence.device or machine.arch,
            "operator_name": case.op,
            "use_compile": str(case.mode == "compile"),
        }
    return {
        "timestamp": int(datetime.fromisoformat(manifest.time).timestamp()),
        "schema_version": "v3",
        **({"head_sha": manifest.commit} if manifest.commit else {}),
        "runners": [{"cpu_info": machine.cpu, "cpu_count": machine.cores}],
        "benchmark": {
            "name": case.suite,
            "mode": {"forward": "inference", "backward": "training"}.get(case.pass_, ""),
            "dtype": case.dtype,
            "extra_info": extra,
        },
        "model": {
            "name": case_names.title(case),
            "type": "micro-benchmark",
            "backend": case.backend,
            "origins": ["pytorch"],
        },
        "metric": {
            "name": metric.export_name,
            "unit": unit,
            "benchmark_values": [value / size],
            "extra_info": {"unit": unit, DIRECTION_KEY: str(metric.higher_is_better)},
        },
    }
