"""What is particular to each tool that keeps a history, and to tables with a column for each benchmark."""

import gzip
import json
import math

import pytest

import bench
from bench.errors import BenchError
from bench.records import Figure
from tests.interop import sample_files
from tests.interop.test_readers import outcomes, pytest_file

NEW_YEAR_MS = 1767225600000


def action_run(commit, day, tool, *entries):
    benches = [dict(zip(("name", "value", "unit"), entry, strict=True)) for entry in entries]
    made = {"id": commit, "timestamp": f"2026-01-0{day}T09:00:00+09:00"}
    return {"commit": made, "date": NEW_YEAR_MS + day * 86_400_000, "tool": tool, "benches": benches}


@pytest.mark.parametrize(
    ("column", "cells", "commits"),
    [("date", ("2026-01-01", "2026-01-02"), [None, None]), ("sha", ("a", "b"), ["a", "b"])],
)
def test_a_row_for_each_measurement_needs_only_a_date_or_a_commit(imported, column, cells, commits):
    runs = imported("{},name,value,unit\n{},x,1,us\n{},x,2,us".format(column, *cells))
    assert [(run.manifest.commit, outcomes(run)) for run in runs] == [
        (commits[0], {"x": 1000}),
        (commits[1], {"x": 2000}),
    ]


def test_data_js_gives_a_run_for_each_entry_and_only_the_new_ones_later(imported):
    def script(**entries):
        return f"window.BENCHMARK_DATA = {json.dumps({'lastUpdate': 0, 'entries': entries})};\n"

    first = action_run("a", 1, "go", ("axpy", 120, "ns/op\t  16 B/op"), ("rate", 5, "iter/sec"))
    second = action_run("b", 2, "go", ("axpy", 150, "ns/op"))
    imported(script(Go=[first]))
    runs = imported(
        script(Go=[first, second], Scores=[action_run("b", 3, "customBiggerIsBetter", ("axpy", 9, "%"))])
    )
    assert [(run.manifest.commit, run.results[0].case.suite, outcomes(run)) for run in runs] == [
        ("a", "Go", {"axpy": 120, "rate": Figure(5, "iter/sec", True)}),
        ("b", "Go", {"axpy": 150}),
        ("b", "Scores", {"axpy": Figure(9, "%", True)}),
    ]
    assert runs[0].manifest.commit_date == "2026-01-01T00:00:00+00:00"


def test_the_actions_default_suite_continues_with_its_custom_json(imported):
    run = action_run("a", 1, "customSmallerIsBetter", ("axpy", 120, "ns"))
    imported({"entries": {"Benchmark": [run]}})
    assert len({run.results[0].case.id for run in imported(run["benches"])}) == 1


def asv_file(results, **more):
    columns = ["result", "params", "version", "stats_number", "samples"]
    return {"commit_hash": "a", "date": NEW_YEAR_MS, "result_columns": columns, "results": results, **more}


def test_asv_gives_a_result_for_each_combination_in_the_unit_of_its_kind(tmp_path, results):
    found = {
        "m.S.time_a": [[2e-3, 4e-3, math.nan, None], [["1", "2"], ["'x'", "'y'"]], "v", [7], [[1e-3, 3e-3]]],
        "m.time_failed": [None, [["1", "2"]]],
        "m.peakmem_a": [[4096]],
        "m.track_a": [[5], []],
        "m.track_wait": [[5], []],
        "m.track_plain": [[5], []],
    }
    described = {
        "m.S.time_a": {"unit": "seconds", "param_names": ["n", "kind"]},
        "m.track_a": {"unit": "GB/s"},
        "m.track_wait": {"unit": "ms"},
        "m.track_plain": {"unit": "unit"},
    }
    files = {"benchmarks.json": {**described, "version": 2}, "box/a-py.json": asv_file(found)}
    sample_files.write(sample_files.Sample({k: json.dumps(v) for k, v in files.items()}), tmp_path / "asv")
    (run,) = bench.import_results(tmp_path / "asv", results=results, lower="").runs
    failed = "error", "it failed under asv"
    assert outcomes(run) == {
        "m.S.time_a 1, 'x'": 2e6,
        "m.S.time_a 1, 'y'": 4e6,
        "m.S.time_a 2, 'x'": ("unsupported", "it skipped itself under asv"),
        "m.S.time_a 2, 'y'": failed,
        "m.time_failed 1": failed,
        "m.time_failed 2": failed,
        "m.peakmem_a": Figure(4096, "bytes"),
        "m.track_a": Figure(5, "GB/s", True),
        "m.track_wait": 5e6,
        "m.track_plain": Figure(5),
    }
    first = run.results[0]
    assert (first.case.params, first.samples_ns, first.calls) == (
        {"n": "1", "kind": "'x'"},
        ((1e6, 3e6),),
        (7,),
    )
    assert (run.manifest.commit, run.manifest.commit_date) == ("a", "2026-01-01T00:00:00+00:00")
    with pytest.raises(BenchError, match="import asv's results folder"):
        bench.import_results(tmp_path / "asv" / "benchmarks.json", results=results)


def test_asvs_first_format_is_read_and_edited_code_starts_a_new_history(imported):
    old = {"time_a": 0.002, "time_b": {"result": [1.0, 2.0], "params": [["1", "2"]]}}
    (run,) = imported(asv_file(old, version=1, benchmark_version={"time_a": "v1"}))
    assert outcomes(run) == {"time_a": 2e6, "time_b 1": 1e9, "time_b 2": 2e9}
    imported(asv_file({"time_a": [[0.002], [], "v1"]}, commit_hash="b"))
    ids = [
        run.results[0].case.id for run in imported(asv_file({"time_a": [[0.002], [], "v2"]}, commit_hash="c"))
    ]
    assert ids[0] == ids[1] != ids[2]


def test_pyperf_gives_the_median_of_all_processes_without_warm_ups(tmp_path, results):
    runs = [{"warmups": [[1, 9.0]]}, {"values": [0.001, 0.003], "warmups": [[8, 9.0]]}, {"values": [0.002]}]
    benchmarks = [
        {"metadata": {"name": "axpy", "loops": 8, "inner_loops": 2}, "runs": runs},
        {"metadata": {"name": "memory", "unit": "byte"}, "runs": [{"values": [4096]}]},
        {"metadata": {"name": "cut short"}, "runs": runs[:1]},
    ]
    metadata = {
        "commit_id": "abc",
        "commit_date": "2026-01-01T00:00:00Z",
        "python_version": "3.12.1 (64-bit)",
    }
    document = json.dumps({"version": "1.0", "metadata": metadata, "benchmarks": benchmarks})
    (tmp_path / "a.json.gz").write_bytes(packed := gzip.compress(document.encode()))
    (run,) = bench.import_results(tmp_path, results=results).runs
    assert outcomes(run) == {
        "axpy": 2e6,
        "memory": Figure(4096, "bytes"),
        "cut short": ("error", "the file holds no value for it"),
    }
    assert (run.results[0].calls, run.manifest.commit, run.manifest.build.python) == ((16,), "abc", "3.12.1")
    (tmp_path / "a.json.gz").write_bytes(packed[:-9])
    with pytest.raises(BenchError, match="cannot be unpacked"):
        bench.import_results(tmp_path, results=results)


def test_nvbench_gives_each_state_on_its_own_device(imported):
    def state(name, device, tag):
        summaries = [{"tag": tag, "data": [{"name": "value", "type": "float64", "value": "0.002"}]}]
        return {"name": name, "device": device, "summaries": summaries}

    states = [
        state("Device=0", 0, "nv/cold/time/gpu/mean"),
        state("Device=1", 1, "nv/batch/time/gpu/mean"),
        state("Host", None, "nv/cpu_only/time/cpu/mean"),
        {
            "name": "Device=0 T=I8",
            "device": 0,
            "summaries": None,
            "is_skipped": True,
            "skip_reason": "no int8",
        },
    ]
    early = {
        "Device=0": {"device": 0, "summaries": {"Average GPU Time (Cold)": {"value": {"value": "0.003"}}}}
    }
    benchmarks = [{"name": "axpy", "states": states}, {"name": "early", "states": early}]
    (run,) = imported(
        {"devices": [{"id": 0, "name": "A100"}, {"id": 1, "name": "T4"}], "benchmarks": benchmarks}
    )
    assert outcomes(run) == {
        "axpy Device=0": 2e6,
        "axpy Device=1 batch": 2e6,
        "axpy Host": 2e6,
        "axpy Device=0 T=I8": ("unsupported", "no int8"),
        "early Device=0": 3e6,
    }
    assert [result.evidence.device for result in run.results[:3]] == ["A100", "T4", None]


GOOGLE_CSV = """2026-03-01T10:00:00+00:00
Running ./a.out
Run on (2 X 2593.9 MHz CPU s)
CPU Caches:
  L1 Data 48 KiB (x2)
Load Average: 0.72, 0.84, 1.36
name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,error_occurred,error_message,"n"
"axpy/64",1000,120,119,ns,,,,,,3
"summary_mean",2,8,8,us,,,,,,3
"summary_median",2,7,7,us,,,,,,3
"summary_stddev",2,1,1,us,,,,,,0
"summary_cv",2,0.1,0.1,,,,,,,0
"axpy_BigO",,21.4,21.4,N,,,,,,
"axpy_RMS",,3.9e-10,3.9e-10,,,,,,,
"failed",,,,,,,,true,"no ""disk"" here"
"skipped",,,,,,,,false,"no GPU"
"""


def test_google_benchmarks_csv_continues_the_history_of_its_json(imported):
    (run,) = imported(GOOGLE_CSV)
    assert outcomes(run) == {
        "axpy/64": 120,
        "summary": 7000,
        "failed": ("error", 'no "disk" here'),
        "skipped": ("unsupported", "no GPU"),
    }
    context = {"num_cpus": 2, "caches": [{"level": 1, "size": 48 * 1024}]}
    runs = imported({"context": context, "benchmarks": [{"name": "axpy/64", "real_time": 130}]})
    assert len({(each.manifest.machine.key, each.results[0].case.id) for each in runs}) == 1
    assert run.manifest.time.startswith("2026-03-01T10:00")


@pytest.mark.parametrize(
    ("text", "options", "found"),
    [
        ("N,Mine,Torch\n64.0,1.5,2.5", {"unit": "ms"}, {"Mine N=64": 1.5e6, "Torch N=64": 2.5e6}),
        ("M,N,Mine\n64.0,8.0,2.0", {"unit": "ms"}, {"Mine M=64 N=8": 2e6}),
        ("N,A (jit),B\n64,1.5,2.5", {"unit": "ms"}, {"A (jit) N=64": 1.5e6, "B N=64": 2.5e6}),
        ("N,A (jit) (),B ()\n64,1,2", {"unit": "ms"}, {"A (jit) N=64": 1e6, "B N=64": 2e6}),
        ("B,dtype,A (Time (us))\n1,fp16,3.0", {"unit": "ms"}, {"A B=1 dtype=fp16": 3000}),
        ("N,p,A (GB/s)\n1.0,0.5,3.0", {}, {"A N=1 p=0.5": Figure(3, "GB/s", True)}),
        ("N,A (ms),B (us),Remarks\n1,2,3,checked", {}, {"A N=1": 2e6, "B N=1": 3e3}),
        ("kind,p,A\nx,0.5,3.0", {"unit": "ms", "x_names": "kind,p"}, {"A kind=x p=0.5": 3e6}),
        ("N,A (ms),B (ms)\n1,,2", {}, {"A N=1": ("error", "the file holds no value for it"), "B N=1": 2e6}),
    ],
)
def test_a_triton_table_has_a_result_for_each_line_and_size(imported, text, options, found):
    assert list(map(outcomes, imported(text, **options))) == [found]


def test_whole_numbers_under_a_kernels_name_may_be_sizes(imported):
    text = "N,Mine,Torch\n64.0,2.0,2.5"
    with pytest.raises(BenchError, match="--x-names N or --x-names N,Mine"):
        imported(text, unit="ms")
    assert outcomes(imported(text, unit="ms", x_names=["N"])[0]) == {"Mine N=64": 2e6, "Torch N=64": 2.5e6}


def test_a_wide_table_has_a_benchmark_for_each_column_of_numbers(tmp_path, results):
    (tmp_path / "wide.csv").write_text(
        "time,commit,build,load_ms,save_us,conv (3x3),size (MB),tokens_per_s,host,notes\n"
        "2026-01-02,bbbb222,8,13,n/a,,,,x1,3 retries\n"
        "2026-01-01,aaaa111,7,12,30,5,6,7,x1,\n"
    )
    done = bench.import_results(tmp_path / "wide.csv", results=results, unit="s")
    assert [run.manifest.commit for run in done.runs] == ["aaaa111", "bbbb222"]
    figures = {"size": Figure(6, "MB"), "tokens_per_s": Figure(7, "tokens/s", True)}
    assert list(map(outcomes, done.runs)) == [
        {"load_ms": 12e6, "save_us": 30e3, "conv (3x3)": 5e9, **figures},
        {"load_ms": 13e6},
    ]
    columns = [f"the column {name!r}" for name in ("build", "host", "notes")]
    assert [remark.place for remark in done.skipped] == [*columns, "line 2"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("commit,load\nb,1\na,2", [("b", {"load": 1}), ("a", {"load": 2})]),
        ("commit,time\nb,1\na,2", [("b", {"time": 1}), ("a", {"time": 2})]),
        ("date,load\n2026-01-02,1\n2026-01-01,2", [(None, {"load": 2}), (None, {"load": 1})]),
    ],
)
def test_a_wide_table_needs_only_commits_or_dates(imported, text, found):
    assert [(run.manifest.commit, outcomes(run)) for run in imported(text, unit="ns")] == found


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "commit,date,load\na,2026-01-01,1\nb,2026-01-02,2\nc,2026-01-03,1O0",
            "line 4: '1O0' is not a number",
        ),
        ("commit,date,load,load\na,2026-01-01,1,2", "two columns called 'load'"),
        ("commit,date,test,ms\na,2026-01-01,x,1\na,2026-01-01,y,2", "line 3: only the column 'test'"),
        ("commit,date,benchmark,value\na,2026-01-01,x,1", "format is unknown"),
        ("command,mean,stddev\nsleep 1,1.0,0.1", "format is unknown"),
        ({"results": [{"command": "sleep 1", "mean": 1.0}]}, "format is unknown"),
        ({"benchmarks": [{"name": "a", "score": 1}]}, "format is unknown"),
        ({"context": {}, "benchmarks": [{"name": "a", "metrics": {"runs": [1]}}]}, "format is unknown"),
        ([{"name": "a", "version": "1.0"}], "format is unknown"),
        ("[" * 40_000, "nested too deeply"),
        ('// nightly\n[{"name": "a", "value": 1}]', "line 1: .*JSON has no comments"),
        ('\n/* a,\nb */ {"benchmarks": []}', "line 2: .*JSON has no comments"),
        ('[\n# first\n{"name": "a", "value": 1}]', "line 2: .*JSON has no comments"),
        (asv_file({"time_a": [[1.0], [["1", "2"]]]}), "results.time_a: it has 1 values for 2 combinations"),
        (asv_file({}, date=1e18), "is not the date of a run"),
        (asv_file({}, date=NEW_YEAR_MS / 1000), "is not the date of a run"),
        ("N,Mine\n64,1.5\nTotal,1.5", "line 3: 'Total' is not a size"),
        ("Torch,Mine,N\n2.5,1.5,64", "'Torch', may hold results; .* --x-names"),
        ("Torch (ms),Mine (ms),N\n2.5,1.5,64", "may hold results"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_placed_is_refused_by_cause(imported, content, message):
    with pytest.raises(BenchError, match=message):
        imported(content, unit="ms")


def test_a_key_that_hides_another_is_named(tmp_path, results):
    (tmp_path / "a.json").write_text('{"a": {"latency": {"value": 1}}, "a": {"latency": {"value": 2}}}')
    assert [each.place for each in bench.import_results(tmp_path, results=results).skipped] == ["the key 'a'"]


def pytest_run(day, environment, seconds):
    run = pytest_file(seconds, f"2026-03-{day:02}T10:00:0{environment}") | {"commit_info": {"id": f"c{day}"}}
    run["machine_info"]["python_version"] = f"3.{10 + environment}.{day}"
    return run


def asv_run(day, environment, seconds):
    about = {"commit_hash": f"c{day}", "date": NEW_YEAR_MS + day * 10**8, "env_name": f"numpy{environment}"}
    return asv_file({"time_a": [[seconds]]}, **about)


@pytest.mark.parametrize(("run", "named"), [(pytest_run, "Python 3.11"), (asv_run, "numpy1")])
def test_each_python_or_environment_has_its_own_series(tmp_path, results, run, named):
    for day in range(1, 25):
        # One environment is twice as slow, and joins late. Only the other has a regression.
        for environment, seconds in [(1, 0.002 if day < 16 else 0.0024), *[(0, 0.004)] * (day > 8)]:
            (tmp_path / f"{day}-{environment}.json").write_text(json.dumps(run(day, environment, seconds)))
    bench.import_results(tmp_path, results=results)
    (change,) = bench.regressions(results).public()["changes"]
    assert (change["commit"], change["environment"], change["ratio"]) == ("c16", named, pytest.approx(1.2))
    assert change["title"].endswith(f"({named})")
