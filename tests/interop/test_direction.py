"""Whether higher is better: in every reader, with --higher-is-better, and through the exports."""

import json
import re
import shlex
import shutil
import textwrap
from pathlib import Path

import pytest

from bench import regressions
from bench.commands.stored.export import export
from bench.commands.stored.importing import import_results
from bench.errors import BenchError
from bench.records import Figure

ROOT = Path(__file__).parents[2]
HEADER = "commit,date,name,value,unit,higher_is_better\n"
BATTERY = Figure(8, "h", True)
# The formats in which a value has any unit, each with a duration of 8 h.
ANY_UNIT = {
    "history": HEADER + "a,2026-03-01,battery,8,h,",
    "github-action-benchmark": [{"name": "battery", "unit": "h", "value": 8}],
    "bencher": {"battery": {"h": {"value": 8}}},
    "pytorch-v3": [{"benchmark": {}, "metric": {"name": "battery", "unit": "h", "benchmark_values": [8]}}],
}
FIGURES = [
    BATTERY,
    Figure(0, "min", True),
    Figure(91, "%", True),
    Figure(9, "%", False),
    Figure(3, "errors/s", False),
    Figure(880, "ops/s", True),
    Figure(12, "MB", False),
]


def exported_figures(folder, format_, figures=FIGURES):
    rows = [f"a,2026-03-01,n{at},{f.value},{f.unit},{f.higher_is_better}\n" for at, f in enumerate(figures)]
    (folder / "figures.csv").write_text(HEADER + "".join(rows))
    import_results(folder / "figures.csv", results=folder / "first")
    return export(format=format_, results=folder / "first").text


@pytest.mark.parametrize("format_", ANY_UNIT)
def test_the_flag_applies_to_a_file_of_durations(imported, format_):
    (run,) = imported(ANY_UNIT[format_], higher_is_better=True)
    assert [(r.time_ns, r.figure) for r in run.results] == [(None, BATTERY)]


@pytest.mark.parametrize("format_", ANY_UNIT)
@pytest.mark.parametrize("first", [False, True])
def test_a_duration_is_not_stored_in_both_directions(imported, format_, first):
    imported(ANY_UNIT[format_], higher_is_better=first)
    with pytest.raises(BenchError, match=r"as better when (low|high)er before"):
        imported(ANY_UNIT[format_], higher_is_better=not first)


@pytest.mark.parametrize("flag", [False, True])
def test_a_column_decides_for_units_of_time_too(imported, flag):
    (run,) = imported(
        HEADER + "a,2026-03-01,battery,8,h,yes\na,2026-03-01,load,2,ms,no", higher_is_better=flag
    )
    assert [(r.time_ns, r.figure) for r in run.results] == [(None, BATTERY), (2e6, None)]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "a,2026-03-01,load,2,ms,\na,2026-03-01,hits,91,%,",
        json.dumps({"benchmarks": [{"name": "load", "real_time": 2}]}),
        json.dumps({"benchmarks": [{"name": "load", "stats": {"min": 2, "median": 2}}]}),
        json.dumps({"load": {"latency": {"value": 2}}}),
        "Case Name,Execution Time\nload,2",
    ],
    ids=["history", "google", "pytest", "bencher", "operator_benchmark"],
)
def test_the_command_says_when_the_flag_leaves_times_alone(bench, tmp_path, text):
    (tmp_path / "given.txt").write_text(text)
    assert "was not applied to 1 time," in bench("import", "given.txt", "--higher-is-better").stderr


def test_benchers_own_measures_of_throughput_are_better_when_higher(imported):
    (run,) = imported({"a": {name: {"value": 1} for name in ("throughput", "bytes-throughput", "file-size")}})
    assert [result.figure.higher_is_better for result in run.results] == [True, True, False]


@pytest.mark.parametrize("format_", ["csv", "bencher", "bencher-v1", "pytorch-v3", "github-action-benchmark"])
def test_a_figure_comes_back_from_an_export_with_its_direction(tmp_path, imported, format_):
    held = [f for f in FIGURES if not (f.higher_is_better and format_ == "github-action-benchmark")]
    (run,) = imported(exported_figures(tmp_path, format_))
    assert [result.figure for result in run.results] == held


def test_a_bencher_measure_names_a_direction_only_where_it_must_and_keeps_to_its_limit(tmp_path):
    document = json.loads(exported_figures(tmp_path, "bencher", [*FIGURES[2:], Figure(1, "x" * 64, True)]))
    *usual, long = (measure for measures in document.values() for measure in measures)
    assert usual == [
        "% (higher is better)",
        "% (lower is better)",
        "errors/s (lower is better)",
        "ops/s",
        "MB",
    ]
    assert (len(long), long.endswith(" (higher is better)")) == (64, True)


RATES = "tokens/sec/GPU", "tok/GPU/s", "TOPS", "TFLOP/s", "GiB/s", "Melem/s", "requests per minute", "FPS"
COSTS = "MB", "Megabytes", "B/op", "allocs/op", "ms/token", "cycles/byte", "J/image", "instructions"
UNTOLD = (
    "画像/秒",
    "",
    "%",
    "x",
    "errors/s",
    "$/h",
    "MB/h",
    "ns/day",
    "instructions/cycle",
    "tokens/J",
    "GFLOPs",
    "ops",
)


def history(units):
    return HEADER + "".join(f"a,2026-03-01,n{at},5,{unit},\n" for at, unit in enumerate(units))


def directions(run):
    return [result.figure.higher_is_better for result in run.results]


def test_work_per_time_is_better_when_higher_and_a_cost_when_lower(imported):
    (run,) = imported(history(RATES + COSTS))
    assert directions(run) == [True] * len(RATES) + [False] * len(COSTS)


def test_every_other_unit_is_asked_for_at_once_and_nothing_is_imported(imported, results):
    with pytest.raises(BenchError) as refusal:
        imported(history(RATES + UNTOLD + COSTS))
    offered = [
        shlex.split(option)[0] for option in re.findall("--higher=(.*) or --lower", str(refusal.value))
    ]
    assert (offered, [path for path in results.iterdir() if path.is_dir()]) == (list(UNTOLD), [])


def test_options_give_a_direction_by_name_or_unit_where_the_file_does_not(imported):
    text = history(["%", "%", "", "MB", "h", "ms"]) + "a,2026-03-01,stated,5,%,no"
    (run,) = imported(text, higher=["%", "h"], lower=["n1", ""])
    assert [r.figure and r.figure.higher_is_better for r in run.results] == [
        True,
        False,
        False,
        False,
        True,
        None,
        False,
    ]
    with pytest.raises(BenchError, match="'%' is given to both"):
        imported(text, higher="%", lower="%")


def test_no_falling_rate_is_better(bench, tmp_path):
    rows = [
        f"c{day},2026-03-{day + 1:02},{unit},{(900 if day < 8 else 450) + day % 3},{unit},\n"
        for day in range(14)
        for unit in ("tokens/sec/GPU", "TOPS", "画像/秒", "MB")
    ]
    (tmp_path / "rates.csv").write_text(HEADER + "".join(rows), "utf-8")
    refused = bench("import", "rates.csv")
    assert refused.returncode == 2
    assert (
        bench("import", "rates.csv", *shlex.split(re.search(r"--higher=\S+", refused.stderr)[0])).returncode
        == 0
    )
    changes = [
        change for event in regressions(results=tmp_path / "results").events for change in event.changes
    ]
    assert {change.series.metric.unit for change in changes if change.worse} == {
        "tokens/sec/GPU",
        "TOPS",
        "画像/秒",
    }


def test_the_changelogs_step_mends_a_store_with_a_wrong_direction(tmp_path, monkeypatch):
    """The fixture was written by the first release, from its rates.csv."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "tests/fixtures/store-wrong-direction", "results")
    rates = Path("results/rates.csv")
    assert not regressions().events[0].changes[0].worse
    with pytest.raises(BenchError, match="'gemm' was imported as better when lower before"):
        import_results(rates)
    changelog = (ROOT / "CHANGELOG.md").read_text("utf-8")
    exec(textwrap.dedent(re.search(r"```python\n([^`]*wrong-runs[^`]*)```", changelog)[1]), {})
    assert import_results(rates).added == len(list(Path("wrong-runs").iterdir()))
    assert regressions().events[0].changes[0].worse
