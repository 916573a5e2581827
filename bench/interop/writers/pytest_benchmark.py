"""Writes pytest-benchmark's JSON."""

import json

from bench.interop.readers.pytest_benchmark import BENCH_TIME_KEY
from bench.interop.writers import case_names
from bench.metrics import EVIDENCE_METRICS, TIME, measurements
from bench.records import Result, Run
from bench.serialisation import Json

WRITTEN_AS = "5.0.0"  # the version whose keys an export has


def can_hold(result: Result) -> bool:
    return TIME in measurements(result)


def write(run: Run) -> str:
    manifest, machine = run.manifest, run.manifest.machine
    document = {
        "machine_info": {
            "node": machine.key,
            "processor": machine.cpu,
            "machine": machine.arch,
            "python_compiler": "",
            "python_implementation": "CPython",
            "python_implementation_version": manifest.build.python,
            "python_version": manifest.build.python,
            "python_build": ["", ""],
            "release": machine.os_version,
            "system": machine.os,
            "cpu": {"brand_raw": machine.cpu, "count": machine.cores, "flags": machine.isa},
            "torch": manifest.build.torch,
        },
        "commit_info": {
            "id": manifest.commit or "unversioned",
            "time": manifest.commit_date,
            "author_time": manifest.commit_date,
            "dirty": False,
            "project": manifest.series,
            "branch": "(unknown)",
        },
        "benchmarks": [_entry(run, result) for result in run.results],
        "datetime": manifest.time,
        "version": WRITTEN_AS,
    }
    return json.dumps(document, indent=1) + "\n"


def _entry(run: Run, result: Result) -> Json:
    from pytest_benchmark.stats import Stats  # here, since it imports pytest, which no other format needs

    case, stats = result.case, Stats()
    assert result.time_ns
    for sample in result.all_samples_ns or [result.time_ns]:
        stats.update(sample / 1e9)
    title = case_names.title(case)
    # Strict JSON has no Infinity, which a custom op's argument may be.
    params = json.loads(
        json.dumps({**case.matrix, **(case.axes if case.op else case.params)}), parse_constant=str
    )
    return {
        "group": case_names.group(case) if case.op else None,
        "name": title,
        "fullname": case_names.full_title(case),
        "params": params or None,
        "param": title.removeprefix(case.name)[1:-1] or None,
        "extra_info": {
            "id": case.id,
            "status": result.status,
            "machine": run.manifest.machine_key(result.evidence),
            BENCH_TIME_KEY: result.time_ns,
            **{m.export_name: value for m, value in measurements(result).items() if m in EVIDENCE_METRICS},
        },
        "options": {
            "disable_gc": True,
            "timer": "perf_counter",
            "min_rounds": run.manifest.settings.rounds,
            "max_time": run.manifest.settings.rounds * run.manifest.settings.visit_ms / 1e3,
            "min_time": 0.0,
            "warmup": False,
        },
        "stats": {**stats.as_dict(), "data": stats.data, "iterations": min(result.calls, default=1)},
    }
