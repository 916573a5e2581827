"""Writes a file of each format that can be imported, from seeded measurements.

Each writer takes runs of named times, in microseconds, and gives the files by name. The layouts are those of
the tools' own output. With `extras`, it adds parts that hold no result, and counts them.
"""

import csv
import io
import json
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from random import Random

START = datetime(2026, 1, 13, tzinfo=timezone.utc)
ODD_NAMES = ("conv, 3x3", 'the "fast" one', "größe", "a;b|c", "=1+1")


@dataclass
class Sample:
    files: dict[str, str]
    skipped: int = 0


def measurements(seed, runs, names):
    draw = Random(seed)
    listed = [f"{draw.choice(ODD_NAMES) if draw.random() < 0.2 else 'kernel'} {n}x" for n in range(names)]
    return [{name: draw.randrange(100, 10**7) / 100 for name in listed} for _ in range(runs)]


def write(sample, folder):
    for name, text in sample.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def _commit(run):
    return f"c{run:06x}"


def _date(run):
    return START + timedelta(hours=run)


def _table(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _commented(rows, extras):
    """Puts comments and empty rows among the rows below the header."""
    rows, count = list(rows), extras.randrange(3) if extras else 0
    for _ in range(count):
        for row in (["# a new disk"], []):
            rows.insert(extras.randint(1, len(rows)), row)
    return _table(rows), count


def history_csv(runs, extras=None):
    notes = ["", "rerun", "two\nlines, and a comma"] if extras else [""]
    rows = [
        [_commit(at), _date(at).isoformat(), name, time, "us", notes[number % len(notes)]]
        for at, run in enumerate(runs)
        for number, (name, time) in enumerate(run.items())
    ]
    text, skipped = _commented([["commit", "date", "name", "value", "unit", "notes"], *rows], extras)
    return Sample({"history.csv": text}, skipped)


def wide_csv(runs, extras=None):
    rows = [[_date(at).isoformat(), _commit(at), *run.values()] for at, run in enumerate(runs)]
    if extras:
        rows.append([_date(len(runs)).isoformat(), _commit(len(runs))])
    text, skipped = _commented([["time", "commit", *(f"{name} (us)" for name in runs[0])], *rows], extras)
    return Sample({"wide.csv": text}, skipped + bool(extras))


def triton_csv(runs, extras=None):
    rows = [[f"{2.0 * at + 2:f}", *(f"{time:f}" for time in run.values())] for at, run in enumerate(runs)]
    text, skipped = _commented([["N", *(f"{name} (Time (us))" for name in runs[0])], *rows], extras)
    return Sample({"softmax.csv": text}, skipped)


def operator_benchmark(runs, extras=None):
    rows = [["PyTorch", name, time] for run in runs for name, time in run.items()]
    text, skipped = _commented([["Benchmarking Framework", "Case Name", "Execution Time"], *rows], extras)
    return Sample({"operators.csv": text}, skipped)


def results_csv(runs, extras=None):
    rows = [
        [f"run{at}", _date(at).isoformat(), name, "mine", name, "ok", round(time * 1000)]
        for at, run in enumerate(runs)
        for name, time in run.items()
    ]
    header = ["run", "run_time", "id", "suite", "name", "status", "time_ns"]
    text, skipped = _commented([header, *rows], extras)
    return Sample({"export.csv": text}, skipped)


def _google_rows(run, extras):
    """Each row's name, statistic, iterations and time."""
    for name, time in run.items():
        yield name, None, 1000, time
        if extras and extras.random() < 0.5:
            yield name, None, 1000, time
            yield from ((name, statistic, 2, 0.5) for statistic in ("mean", "median", "stddev", "max"))


def google_csv(runs, extras=None):
    sample = Sample({})
    header = "name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label"
    for at, run in enumerate(runs):
        listed = list(_google_rows(run, extras))
        rows = [
            [f"{name}_{statistic}" if statistic else name, count, time, time, "us", *[""] * 5]
            for name, statistic, count, time in listed
        ]
        context = f"{_date(at).isoformat()}\nRunning ./a.out\nRun on (8 X 3000 MHz CPU s)\n"
        sample.files[f"{at}.csv"] = f"{context}{header},error_occurred,error_message\n{_table(rows)}"
        sample.skipped += sum(row[1] is not None for row in listed)
    return sample


def google_json(runs, extras=None):
    sample = Sample({})
    for at, run in enumerate(runs):
        rows = [
            {"name": name, "run_type": "iteration", "real_time": time, "time_unit": "us"}
            | ({"name": f"{name}_{kind}", "run_type": "aggregate", "aggregate_name": kind} if kind else {})
            for name, kind, _, time in _google_rows(run, extras)
        ]
        sample.files[f"{at}.json"] = json.dumps({"context": {"date": str(_date(at))}, "benchmarks": rows})
        sample.skipped += sum("aggregate_name" in row for row in rows)
    return sample


def _entries(run):
    return [{"name": name, "value": time, "unit": "us/iter"} for name, time in run.items()]


def data_js(runs, extras=None):
    listed = [
        {
            "commit": {"id": _commit(at), "timestamp": _date(at).isoformat()},
            "date": _date(at).timestamp() * 1000,
            "tool": "googlecpp",
            "benches": _entries(run),
        }
        for at, run in enumerate([*runs, {}] if extras else runs)
    ]
    document = json.dumps({"lastUpdate": 0, "repoUrl": "", "entries": {"Kernels": listed}}, indent=2)
    return Sample({"data.js": f"window.BENCHMARK_DATA = {document}"}, int(bool(extras)))


def asv(runs, extras=None):
    described = {name: {"unit": "seconds", "param_names": []} for name in runs[0]}
    files = {
        "benchmarks.json": {**described, "version": 2},
        "box/machine.json": {"machine": "box", "version": 1},
    }
    for at, run in enumerate([*runs, {}] if extras else runs):
        files[f"box/{_commit(at)}-py3.12.json"] = {
            "commit_hash": _commit(at),
            "date": _date(at).timestamp() * 1000,
            "env_name": "virtualenv-py3.12",
            "params": {"machine": "box", "cpu": "Xeon", "num_cpu": "8", "os": "Linux 6.1"},
            "result_columns": ["result", "params", "version"],
            "results": {name: [[time / 1e6], [], "5f"] for name, time in run.items()},
            "version": 2,
        }
    return Sample({name: json.dumps(document) for name, document in files.items()}, int(bool(extras)))


def _file_for_each_run(runs, document_of, skipped=0):
    files = {f"{at}.json": json.dumps(document_of(at, run), indent=1) for at, run in enumerate(runs)}
    return Sample(files, skipped * len(runs))


def pyperf(runs, extras=None):
    def document(at, run):
        benchmarks = [
            {
                "metadata": {"name": name},
                "runs": [{"warmups": [[1, 9.0]]}, *[{"values": [time / 1e6] * 3}] * 20],
            }
            for name, time in run.items()
        ]
        return {"version": "1.0", "metadata": {"date": str(_date(at))}, "benchmarks": benchmarks}

    return _file_for_each_run(runs, document)


def nvbench(runs, extras=None):
    def state(time):
        summaries = [
            {"tag": tag, "data": [{"name": "value", "type": "float64", "value": repr(value)}]}
            for tag, value in (("nv/cold/time/cpu/mean", 1.0), ("nv/cold/time/gpu/mean", time / 1e6))
        ]
        return {"name": "Device=0", "device": 0, "axis_values": None, "summaries": summaries}

    def document(_, run):
        benchmarks = [{"name": name, "states": [state(time)]} for name, time in run.items()]
        unused = [{"name": "unused", "states": None}] if extras else []
        return {"devices": [{"id": 0, "name": "A100"}], "benchmarks": benchmarks + unused}

    return _file_for_each_run(runs, document, int(bool(extras)))


def pytest_benchmark(runs, extras=None):
    def document(at, run):
        rows = [
            {"name": name, "stats": {"min": time / 1e6, "median": time / 1e6}} for name, time in run.items()
        ]
        return {"machine_info": {}, "datetime": str(_date(at)), "benchmarks": rows}

    sample = _file_for_each_run([*runs, {}] if extras else runs, document)
    return Sample(sample.files, int(bool(extras)))


def github_action(runs, extras=None):
    return _file_for_each_run(runs, lambda _, run: _entries(run))


def bencher(runs, extras=None):
    def document(_, run):
        measured = {name: {"latency": {"value": time * 1000}} for name, time in run.items()}
        return measured | ({"unused": {}} if extras else {})

    return _file_for_each_run(runs, document, int(bool(extras)))


def bencher_v1(runs, extras=None):
    def document(_, run):
        measured = {name: [{"measures": {"latency": {"value": time * 1000}}}] for name, time in run.items()}
        return measured | ({"unused": []} if extras else {})

    return _file_for_each_run(runs, document, int(bool(extras)))


def pytorch_v3(runs, extras=None):
    def document(at, run):
        metrics = [
            (name, {"name": "latency", "unit": "us", "benchmark_values": [t]}) for name, t in run.items()
        ]
        metrics += [("unused", None)] if extras else []
        return [{"model": {"name": name}, "metric": each, "head_sha": _commit(at)} for name, each in metrics]

    return _file_for_each_run(runs, document, int(bool(extras)))


SHEETS = history_csv, wide_csv, triton_csv, google_csv, operator_benchmark, results_csv
DOCUMENTS = data_js, asv, pyperf, nvbench, google_json, pytest_benchmark, github_action, pytorch_v3
DOCUMENTS += bencher, bencher_v1
