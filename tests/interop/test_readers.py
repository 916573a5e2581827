import json

import pytest

from bench.commands.stored.importing import import_results
from bench.errors import BenchError
from bench.records import Figure
from bench.store.reader import open_store


def outcomes(run):
    return {
        f"{r.case.name} {r.case.label}".strip(): r.time_ns or r.figure or (r.status, r.reason)
        for r in run.results
    }


def pytest_file(median=2e-3, when="2026-03-02T10:00:00", **stats):
    return {
        "machine_info": {"node": when, "machine": "arm64", "system": "Darwin", "cpu": {"brand_raw": "M2"}},
        "commit_info": {"id": "abc", "time": "2026-03-01T09:00:00+09:00"},
        "datetime": when,
        "benchmarks": [
            {"name": "t[1]", "fullname": "a.py::t[1]", "stats": {"min": 1e-3, "median": median, **stats}},
            {"name": "t[1]", "fullname": "b.py::t[1]", "stats": {"min": 1.0, "median": 1.0}},
        ],
    }


def test_pytest_benchmark_gives_its_median_commit_date_and_machine(imported):
    (run,) = imported(pytest_file(rounds=3, iterations=7, data=[1e-3, 2e-3, 4e-3]))
    first, second = run.results
    assert (first.time_ns, first.spread, first.samples_ns, first.calls) == (2e6, 1, ((1e6, 2e6, 4e6),), (7,))
    assert (first.case.suite, second.case.suite, second.time_ns) == ("a.py", "b.py", 1e9)
    manifest = run.manifest
    assert (manifest.commit, manifest.commit_date) == ("abc", "2026-03-01T00:00:00+00:00")
    assert (manifest.time[:16], manifest.machine.cpu) == ("2026-03-02T10:00", "M2")


def test_samples_that_were_cut_short_are_left_out(imported):
    (run,) = imported(pytest_file(rounds=900, data=[1e-3, "and so on"]))
    assert (run.results[0].time_ns, run.results[0].samples_ns) == (2e6, ())


def test_a_folder_gives_a_whole_run_for_each_file_and_gives_it_once(tmp_path, results):
    saved = tmp_path / ".benchmarks" / "Darwin-CPython"
    saved.mkdir(parents=True)
    (saved / "0001.json").write_text(json.dumps(pytest_file()))
    (saved / "0002.json").write_text(json.dumps(pytest_file(median=3e-3)))
    (saved / "0003.json").write_text(json.dumps(pytest_file(when="2026-03-03T10:00:00")))
    (saved / "0004.json").write_text(json.dumps({**pytest_file(), "benchmarks": []}))
    assert import_results(saved.parent, results=results).known == 0
    assert import_results(tmp_path, results=results).runs == ()
    runs = [stored.read() for stored in open_store(results).runs]
    assert [[r.time_ns for r in run.results] for run in runs] == [[2e6, 1e9], [3e6, 1e9], [2e6, 1e9]]
    assert len({(run.manifest.machine.key, run.results[0].case.id) for run in runs}) == 1


def test_google_benchmark_statistics_are_never_samples_and_failures_have_no_time(imported):
    def row(name, time, statistic=None, **more):
        kind = (
            {"run_type": "aggregate", "aggregate_name": statistic} if statistic else {"run_type": "iteration"}
        )
        full = f"{name}_{statistic}" if statistic else name
        return {"name": full, "run_name": name, "real_time": time, "time_unit": "us", **kind, **more}

    rows = [
        *(row("repeated", time) for time in (5, 3, 4)),
        row("repeated", 0.5, "stddev"),
        row("summary", 8, "mean"),
        row("summary", 7, "median"),
        row("summary", 0.1, "cv", aggregate_unit="percentage"),
        row("share", 0.25, "cv", aggregate_unit="percentage"),
        row("failed", 0, error_occurred=True, error_message="no disk"),
        row("skipped", 0, skipped=True, skip_message="no GPU"),
        row("nan", float("nan")),
        {"name": "fit_BigO", "run_type": "aggregate", "aggregate_name": "BigO", "real_coefficient": 2},
        *({"name": f"old{end}", "real_time": time} for end, time in (("_mean", 6), ("_stddev", 1))),
        {"name": "take_mean", "real_time": 2, "time_unit": "s"},
    ]
    (run,) = imported({"context": {"date": "2026-03-01 10:00:00"}, "benchmarks": rows}, commit="abc")
    assert outcomes(run) == {
        "repeated": 4000,
        "summary": 7000,
        "share cv": Figure(0.25, "fraction"),
        "failed": ("error", "no disk"),
        "skipped": ("unsupported", "no GPU"),
        "nan": ("error", "the file holds nan ns for it"),
        "old": 6,
        "take_mean": 2e9,
    }
    assert (run.results[0].samples_ns, run.manifest.commit) == (((5000, 3000, 4000),), "abc")


def test_github_action_entries_are_times_only_in_units_of_time(imported):
    entries = [
        {"name": "a", "unit": "ms/iter", "value": 2, "range": 0.1},
        {"name": "b", "unit": "Megabytes", "value": 0},
        {"name": "c", "unit": "ns", "value": None},
    ]
    (run,) = imported(entries, unit="s")
    assert outcomes(run) == {
        "a": 2e6,
        "b": Figure(0, "Megabytes"),
        "c": ("error", "the file holds no value for it"),
    }
    assert len(imported(entries)) == 1
    assert len(imported(entries, commit="next")) == 2


def test_database_records_come_in_lists_and_lines_and_need_a_unit_to_be_times(imported):
    def record(metric, extra=(), **more):
        benchmark = {"name": "ops", "extra_info": dict(extra)}
        return {"benchmark": benchmark, "model": {"name": "add"}, "metric": metric, "head_sha": "abc", **more}

    latency = {"name": "latency", "unit": "us", "benchmark_values": [3, 1, 2]}
    lines = [
        record({"name": "instructions", "benchmark_values": [7]}, timestamp=1772359200),
        [record(latency, {"size": size}, timestamp=1772359201) for size in (1, 2)],
        record({"name": "tokens_per_sec", "benchmark_values": [9]}, timestamp=1772359202),
        record({"name": "first token (ms)", "benchmark_values": [4]}, timestamp=1772359203),
        record(None),
    ]
    (run,) = imported("\n".join(map(json.dumps, lines)))
    assert outcomes(run) == {
        "add instructions": Figure(7),
        "add latency size=1": 2000,
        "add latency size=2": 2000,
        "add tokens_per_sec": Figure(9, "", True),
        "add first token (ms)": 4e6,
    }
    assert outcomes(imported(lines[0], unit="ms", series="other")[1]) == {"add instructions": Figure(7)}
    assert (run.manifest.commit, run.manifest.time[:19]) == ("abc", "2026-03-01T10:00:00")


def test_operator_benchmark_reruns_become_runs_of_the_same_cases(imported):
    first, second = imported(
        "Benchmarking Framework,Case Name,tag,run_backward,Execution Time,Peak Memory (KB)\n"
        'PyTorch,"cat_(1,2)_biasFALSE",short,FALSE,2.5,4\n'
        "PyTorch,add_BACKWARD,short,True,10,\n"
        'PyTorch,"cat_(1,2)_biasFalse",short,False,3,4\n'
    )
    assert outcomes(first) == {"cat_(1,2)_biasFALSE": 2500, "add_BACKWARD": 10000}
    assert [result.case.params["backward"] for result in first.results] == [False, True]
    assert first.results[0].evidence.peak_bytes == 4096
    assert [(r.case.id, r.time_ns) for r in second.results] == [(first.results[0].case.id, 3000)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no results"),
        ([], "holds no results"),
        ('{"benchmarks":\n[', "line 2: it is not valid JSON"),
        ("[" + '{"a":' * 100_000, "nested too deeply"),
        ('[{"name": "\\ud800", "value": 1}]', "half of a character"),
        ({"some": "thing"}, "not the JSON of pytest-benchmark"),
        ("Case Name,Execution Time\nadd,slow", "line 2: 'slow' is not a number"),
        ("a,b\n1,2", "names the columns commit, date"),
        (pytest_file(median="slow"), r"at benchmarks\[0\].stats.median: input should be a valid number"),
        (pytest_file(median=-1), "must be above zero"),
        ({"context": {"json_schema_version": 2}, "benchmarks": []}, "json_schema_version"),
        ([{"name": "a", "value": 1}, {"name": "b"}], r"at \[1\].value: field required"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_whole_and_by_cause(imported, results, content, message):
    with pytest.raises(BenchError, match=f"given.txt.*{message}"):
        imported(content)
    assert not results.exists()


@pytest.mark.parametrize(
    "content",
    [
        {"a": {"latency": {"value": None}}},
        [{"benchmark": {}, "metric": {"name": "latency", "unit": "us", "benchmark_values": [None]}}],
        {"benchmarks": [{"name": "a", "real_time": None}]},
        {"benchmarks": [{"name": "a", "stats": {"min": None, "median": None}}]},
        "Case Name,Execution Time\na,nan\n",
    ],
)
def test_a_time_that_was_not_taken_is_an_error_with_no_time(imported, content):
    (run,) = imported(content)
    assert [(r.status, r.time_ns) for r in run.results] == [("error", None)]


def test_a_unit_of_time_is_given_only_to_metrics_that_are_times(imported):
    names = "latency(min)", "compile_time", "duration", "compression_ratio", "token/s", "loss", "time_ratio"
    records = [{"benchmark": {}, "metric": {"name": name, "benchmark_values": [2]}} for name in names]
    (run,) = imported(records, unit="ms", lower=["compression_ratio", "loss", "time_ratio"])
    assert [r.time_ns for r in run.results] == [2e6] * 3 + [None] * 4
    assert [r.figure.higher_is_better for r in run.results[3:]] == [False, True, False, False]


def test_benchers_variants_are_cases_and_equal_parameters_are_one_variant(imported):
    variants = [
        {"parameters": {"n": 16, "op": "read"}, "measures": {"latency": {"p99": 9, "value": 1}}},
        {"parameters": {"op": "read", "n": 16.0}, "measures": {"latency": {"value": 2}}},
        {"parameters": {"n": 32, "op": "read"}, "measures": {"latency": {"mean": 4, "median": 3}}},
        {"measures": {"latency": {"p99": 5}, "throughput": {"value": 6}}},
    ]
    (run,) = imported({"io": variants})
    assert [(r.case.label, r.time_ns or r.figure.value) for r in run.results] == [
        ('n=16 op="read"', 2),
        ('n=32 op="read"', 3),
        ("", 6),
    ]
    assert run.results[0].case.params == {"n": 16, "op": "read"}
