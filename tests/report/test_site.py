import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from bench.commands.app import app
from bench.commands.stored.report import report
from bench.errors import BenchError
from bench.records import KnownFault, Timing
from bench.report.site import processes
from tests.history.nights import timed, write
from tests.report.stores import result, store

ONE = [result(time_ns=1e3)]


@pytest.fixture
def results(tmp_path):
    return tmp_path / "results"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "reports"


def test_the_index_shows_the_only_run_or_the_one_named_and_otherwise_the_overview(results, out):
    store(results, ONE, 0, label="older")
    assert "<h1>older</h1>" in report(results, out).index.read_text("utf-8")
    store(results, ONE, 1, label="newer")
    assert "<h1>No open regressions</h1>" in report(results, out).index.read_text("utf-8")
    assert "<h1>older</h1>" in report(results, out, "older").index.read_text("utf-8")
    assert len(list(out.glob("runs/*.html"))) == 2


def test_an_empty_store_is_an_error_and_writes_nothing(results, out):
    with pytest.raises(BenchError, match="no runs in"):
        report(results, out)
    assert not out.exists()


@pytest.mark.parametrize("file", ["results.parquet", "manifest.json"])
def test_a_damaged_run_is_named_and_the_one_before_it_does_not_pass_for_it(results, out, file):
    store(results, ONE, 0, label="sound")
    broken = store(results, ONE, 1)
    (broken.folder / file).write_text("{")
    written = report(results, out)
    [message] = written.damaged
    page = written.index.read_text("utf-8")
    assert broken.manifest.id in message
    assert broken.manifest.id in page
    assert "No verdict on the latest run</h1>" in page
    with pytest.raises(BenchError, match="is damaged"):
        report(results, out, single_file=True)


@pytest.mark.parametrize("run", [None, "only"])
def test_a_damaged_run_is_an_error_when_it_is_asked_for_or_all_there_is(results, out, run):
    (store(results, ONE, label="only").folder / "results.parquet").write_text("")
    with pytest.raises(BenchError, match="is damaged"):
        report(results, out, run)


@pytest.mark.parametrize(("visited", "heading"), [(0, "Nothing was checked"), (1, "No failures")])
def test_an_unfinished_run_says_how_much_is_missing(results, out, visited, heading):
    store(results, [result(name=name, time_ns=1e3) for name in "abc"], visited=visited)
    page = report(results, out).index.read_text("utf-8")
    assert f"It has not reached {3 - visited} cases." in page
    assert heading in page


@pytest.mark.parametrize("name", ["index.html", "assets/report.css"])
def test_somebody_elses_file_stops_the_report_before_it_writes(results, out, name):
    store(results, ONE)
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("mine")
    with pytest.raises(BenchError, match="was not written by `bench report`"):
        report(results, out)
    assert [path.read_text() for path in out.rglob("*") if path.is_file()] == ["mine"]


def test_stale_pages_go_and_other_files_and_copies_stay(results, out):
    old, new = store(results, ONE, 0), store(results, ONE, 1)
    report(results, out)
    (out / "README.md").write_text("mine")
    shutil.copy(out / "runs" / f"{old.manifest.id}.html", out / "runs" / "kept.html")
    shutil.rmtree(old.folder)
    report(results, out)
    assert {path.stem for path in (out / "runs").iterdir()} == {new.manifest.id, "kept"}
    assert (out / "README.md").read_text() == "mine"


def test_a_site_keeps_single_files_even_of_an_earlier_version(results, out):
    store(results, ONE)
    single = report(results, out, single_file=True).index
    earlier = out / "ticket.html"
    earlier.write_text("<!-- ticket.html, written by bench report, which will replace it -->\n")
    report(results, out)
    assert single.exists() and earlier.exists()
    assert "<h1>" in report(results, earlier, single_file=True).index.read_text("utf-8")
    report(results, out / "index.html", single_file=True)
    with pytest.raises(BenchError, match="as part of a site"):
        report(results, out)


def test_the_overview_of_a_series_that_is_gone_goes_too(results, out):
    store(results, ONE, 0)
    other = store(results, ONE, 1, series="other")
    report(results, out)
    shutil.rmtree(other.folder)
    report(results, out)
    assert [path.name for path in out.glob("overview*")] == ["overview.html"]


def test_what_a_killed_report_left_is_removed_and_a_running_ones_is_not(results, out):
    store(results, ONE)
    out.mkdir()
    killed = "import os, sys, pathlib, bench.store.run_files as f\n"
    killed += "with f.whole_file(pathlib.Path(sys.argv[1])): os._exit(9)"
    subprocess.run([sys.executable, "-c", killed, out / "index.html"])
    [left] = out.iterdir()
    kept = {out / f".index.html.{os.getppid()}", out / f".notes{left.suffix}"}
    for path in kept:
        path.touch()
    report(results, out)
    assert set(out.glob(".*")) == kept


def test_with_no_series_named_the_site_opens_on_one_that_has_regressed(results, out):
    write(results, range(10), lambda n: [timed(n, steps=[(5, 2)])], series="nightly")
    store(results, ONE, 11)
    assert ">1 case regressed</h1>" in report(results, out).index.read_text("utf-8")
    assert "No open regressions in this series" in (out / "overview.html").read_text("utf-8")


def test_backends_has_each_suite_from_its_latest_run_that_was_not_narrowed(results, out):
    def row(suite, time_ns):
        return [result("dense", 1e3, suite=suite), result("mkldnn", time_ns, suite=suite)]

    known = result("native", None, "wrong", suite="b", expect=KnownFault("wrong", "old bug"))
    store(results, [*row("a", 500.0), *row("b", 250.0), known], 0)
    store(results, row("a", 125.0), 1)
    store(results, row("b", 1.0)[:1], 2)
    store(results, ONE, 3)
    page = (report(results, out).index.parent / "backends.html").read_text("utf-8")
    assert re.findall(r">([\d.]+×|known fault|✕[^<]*)</td>", page) == ["8.00×", "4.00×", "known fault"]


@pytest.mark.parametrize(("slow", "marks"), [(1, 1), (2, 0)])
def test_a_disturbed_case_is_marked_and_a_disturbed_run_says_so_once(results, out, slow, marks):
    timings = [Timing(1e3, canaries_ns=(150.0 if n < slow else 100.0,)) for n in range(3)]
    cases = [replace(result(name=str(n)), timing=timing) for n, timing in enumerate(timings)]
    store(
        results, cases, details={"canaries": {"runtime": "torch", "fastest_ns": [100.0], "quiet_ns": [100.0]}}
    )
    page = report(results, out).index.read_text("utf-8")
    assert (page.count(">disturbed<"), page.count("took 50% longer")) == (marks, 1 - marks)


def test_other_processes_write_the_same_site_and_report_a_damaged_run(results, out, monkeypatch):
    write(results, range(3), lambda n: [timed(n, name) for name in "ab"])
    unfinished = store(results, ONE, 4, visited=1)
    (unfinished.folder / "visits.jsonl").write_text("{\n")
    monkeypatch.setattr(processes, "PARALLEL_FROM_RUNS", 0)
    sites = []
    for parallel in (False, True):
        [message] = report(results, out, _parallel=parallel).damaged
        sites.append((message, {path: hash(path.read_bytes()) for path in out.rglob("*.*")}))
        shutil.rmtree(out)
    assert sites[0] == sites[1]


def test_a_run_id_cannot_choose_where_its_page_goes(results, out, tmp_path):
    path = store(results, ONE).folder / "manifest.json"
    path.write_text(path.read_text().replace(path.parent.name, "../../escaped"))
    report(results, out)
    assert list(tmp_path.rglob("*escaped*")) == []
    assert len(list(out.glob("runs/*.html"))) == 1


def test_an_output_folder_that_cannot_be_made_is_an_error(results, out):
    store(results, ONE)
    out.write_text("a file")
    with pytest.raises(BenchError, match="cannot write to"):
        report(results, out)


def test_the_command_prints_the_path_alone_on_stdout(results, out):
    store(results, ONE, 0)
    (store(results, ONE, 1).folder / "results.parquet").write_text("")
    ran = CliRunner().invoke(app, ["report", "--results", str(results), "--out", str(out)])
    assert (ran.exit_code, ran.stdout) == (0, f"{out / 'index.html'}\n")
    assert "is damaged" in ran.stderr


def test_a_command_does_not_import_pandas_and_leaves_it_usable(tmp_path):
    script = """if True:
        import contextlib, sys, bench, bench.commands.app
        with contextlib.suppress(SystemExit):
            bench.commands.app.main()
        assert "pandas" not in sys.modules and len(bench.load("results")) == 1"""
    (tmp_path / "a.csv").write_text("date,name,value,unit\n2026-01-01,a,1,ms")
    subprocess.run([sys.executable, "-c", script, "import", "a.csv"], cwd=tmp_path, check=True)


def test_declaring_the_command_does_not_import_pandas():
    script = "import sys, bench.commands.stored.report; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
