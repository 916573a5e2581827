import csv
import io
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from bench.commands.stored.export import FORMATS, export
from bench.commands.terminal import stored_runs
from bench.errors import BenchError, NothingToMeasure
from bench.interop.writers.case_names import title
from bench.records import Run, Timing, Verdict
from bench.report.text.markdown import literal, run_markdown
from bench.store import writer
from bench.store.reader import open_store
from bench.suite.load.loader import load_cases

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "store-format-1"
SEALED = open_store(FORMAT_1).find("sealed").read()
TIMES = sorted(result.time_ns for result in SEALED.results if result.time_ns)
ODD = '=1+1 <b>&amp;"x", | *y* [a](b) `c` @all https://example.com \\'


@pytest.fixture
def exported(tmp_path):
    """Stores a run of these results, and gives it in this format."""

    def as_text(format_, results):
        writer.add_finished(tmp_path, [Run(SEALED.manifest, tuple(results))])
        return export(format=format_, results=tmp_path).text

    return as_text


def oddly_named():
    (wrong,) = (result for result in SEALED.results if result.status == "wrong")
    return replace(wrong, case=replace(wrong.case, name=ODD, expect=None), reason=f"{ODD}\n\x1b[0m\x00")


@pytest.mark.parametrize("format_", sorted(set(FORMATS) - {"junit", "markdown"}))
def test_an_export_imports_with_the_same_times_and_no_others(imported, format_):
    assert len(TIMES) < len(SEALED.results)
    (run,) = imported(export("sealed", format_, results=FORMAT_1).text)
    assert sorted(r.time_ns for r in run.results if r.time_ns) == pytest.approx(TIMES, rel=1e-15)
    assert len({result.case.id for result in run.results}) == len(run.results)
    assert "ok" not in {result.status for result in run.results}


@pytest.mark.parametrize("format_", FORMATS)
def test_a_failed_case_never_leaves_as_a_time_even_if_it_has_one(exported, format_):
    text = exported(format_, [SEALED.results[0], replace(oddly_named(), timing=Timing(777.0))])
    assert "777" not in text.replace(SEALED.results[0].case.id, "").replace(repr(TIMES[0]), "")


def test_pytest_benchmark_compares_an_export(tmp_path):
    done = export("sealed", "pytest-benchmark", tmp_path / "0001_run.json", FORMAT_1)
    command = [sys.executable, "-m", "pytest_benchmark", "compare", "0001_run.json", "--csv", "table"]
    shown = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    names = [entry["name"] for entry in json.loads(done.text)["benchmarks"]]
    assert len(names) == len(TIMES) and all(name in shown for name in names)
    rows = csv.DictReader((tmp_path / "table.csv").read_text().splitlines())
    assert sorted(float(row["min"]) * 1e9 for row in rows) == pytest.approx(TIMES)


def test_text_is_no_formula_in_a_spreadsheet_and_comes_back_as_it_was(exported, imported):
    text = exported("csv", [replace(oddly_named(), reason="-1, and\nmore")])
    (row,) = csv.DictReader(io.StringIO(text))
    assert (row["name"], row["reason"], row["time_ns"]) == (f"'{ODD}", "'-1, and\nmore", "")
    (result,) = imported(text)[0].results
    assert (result.case.name, result.status, result.reason) == (ODD, "wrong", "-1, and\nmore")


def test_junit_marks_findings_and_keeps_text_as_text(exported):
    right = SEALED.results[0]
    slower = replace(right, case=replace(right.case, id="other"), verdict=Verdict("slower", 1.5))
    others = [r for r in SEALED.results if r.status in ("crashed", "unsupported")]
    root = ElementTree.fromstring(exported("junit", [right, slower, oddly_named(), *others]))
    tests = list(root.iter("testcase"))
    marks = [[child.tag for child in test if child.tag != "system-out"] for test in tests]
    assert marks == [[], ["failure"], ["failure"], *(["error" if r.failed else "skipped"] for r in others)]
    assert float(tests[0].get("time")) == pytest.approx(right.time_ns / 1e9)
    assert tests[2].get("name").startswith(ODD)
    assert tests[2][0].text == tests[2][0].get("message") == f"wrong: {ODD}\n\\x1b[0m\\x00"
    assert len({test.get("name") for test in tests}) == len(tests)


def test_markdown_shows_text_as_it_was_typed(exported):
    page = MarkdownIt("commonmark").enable("table").render(exported("markdown", [oddly_named()]))
    cells = list(ElementTree.fromstring(f"<body>{page}</body>").iter("td"))
    assert [len(cell) for cell in cells] == [0] * 4
    shown = [cell.text.replace("\N{WORD JOINER}", "") for cell in cells]
    assert ODD in shown[0] and shown[3].startswith(ODD)
    assert "@all" not in page and "https://" not in page


def test_markdown_breaks_an_emoji_and_leaves_a_kernels_name_to_be_copied():
    assert literal("aten::conv2d, a.py:f :plus_sign:") == r"aten::conv2d, a.py:f :&#8288;plus\_sign:"


def test_a_cold_case_is_called_so_once(write_suite):
    (case,) = load_cases([write_suite("- {name: r, op: relu, params: {input: 8}, cache: cold}")])
    assert title(case) == f"r[8 cold dense {case.id[:8]}]"


def test_a_job_summary_keeps_to_its_limit_and_keeps_the_findings(tmp_path, monkeypatch, capsys):
    path = tmp_path / "summary.md"
    path.write_text("earlier\n" * 100_000)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(path))
    run = replace(SEALED, results=(*[SEALED.results[0]] * 9000, oddly_named()))
    for _ in range(6):  # the last few hundred bytes may still hold a note of what did not fit
        stored_runs.write_job_summary(run)
    text = path.read_text()
    assert 990_000 < path.stat().st_size <= 2**20
    assert text.startswith("earlier\n" * 100_000) and "| wrong |" in text
    assert f"{9000 - text.count('| ok |'):,} more cases did not fit" in text
    assert "summary is full" in capsys.readouterr().err
    assert run_markdown(run).count("| ok |") == 9000


def test_an_export_needs_a_format_and_something_to_hold(exported):
    with pytest.raises(BenchError, match="did you mean 'junit'"):
        export(format="junitxml", results=FORMAT_1)
    with pytest.raises(NothingToMeasure):
        exported("github-action-benchmark", [oddly_named()])


def test_the_command_says_what_a_format_leaves_out(bench):
    done = bench("export", "sealed", "--format", "bencher", "--results", FORMAT_1)
    assert sorted(each["latency"]["value"] for each in json.loads(done.stdout).values()) == TIMES
    assert "1 wrong" in done.stderr


def test_benchers_version_1_has_a_list_of_variants_for_each_name():
    old, new = (
        json.loads(export("sealed", name, results=FORMAT_1).text) for name in ("bencher", "bencher-v1")
    )
    assert old and new == {name: [{"measures": measures}] for name, measures in old.items()}


def test_a_job_summary_that_does_not_fit_on_its_disk_is_taken_back(tmp_path, monkeypatch):
    resource = pytest.importorskip("resource")
    run, said = export("sealed", "csv", results=FORMAT_1).run, []
    (path := tmp_path / "summary.md").write_text("earlier")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(path))
    monkeypatch.setattr(stored_runs.output, "say", said.append)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        stored_runs.write_job_summary(run)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_text() == "earlier" and "no room" in said[0]
