"""The terminal, JSON, Markdown, a notebook and every section of a page say the same of each row."""

import io
import json
import math
import random
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from rich.cells import cell_len
from rich.console import Console

from bench import wording
from bench.commands.stored.report import report
from bench.commands.suites.capture import capture
from bench.grouping import group_by
from bench.live.timing import PrintedRun
from bench.records import Blocks, Evidence, GateResult, Run, Tolerance, Verdict, Visit
from bench.report.site import run_pages
from bench.report.text.comparison_table import print_comparison
from bench.report.text.json_documents import comparison_json, run_json
from bench.report.text.markdown import as_markdown
from bench.report.text.run_table import print_results, print_run
from bench.serialisation import to_json
from bench.stats.summary import summarise_all
from bench.suite.load.loader import load_cases
from tests.history.nights import evidenced
from tests.profiles.test_roofline import PEAKS
from tests.report.stores import BUILD, in_turns, manifest, result, store, sweep

CELLS = "rows => rows.map(row => [...row.querySelectorAll('th, td')].map(cell => cell.innerText.trim()))"


@pytest.fixture(scope="module")
def captured(tmp_path_factory, worker, workspace):
    folder = tmp_path_factory.mktemp("captured")
    source = shutil.copy(Path(__file__).parents[1] / "capture" / "nets.py", folder)
    capture(f"{source}:Nested", ["1,3,8,8"], folder / "net.yaml", _on=(worker, workspace))
    return load_cases([folder / "net.yaml"])


def measured(cases, seed):
    """Through the real estimator. Some backends tie, some are far apart, and some are very noisy."""
    rng, visits = random.Random(seed), {}
    for case in cases:
        usual = rng.choice([1, 1, 1.02, 0.4, 2.5]) * (2e4 if case.op == "convert" else 1e5)
        noise = rng.choice([0.01, 0.01, 0.01, 0.4])
        evidence = Evidence(
            prepare_ns=None if case.backend == "dense" else 3e5, limit_ns=1e3, bound_by="memory"
        )
        gate = GateResult("ok", evidence=replace(evidence, limit_share=1e3 / usual))
        times = [(usual * math.exp(rng.gauss(0, noise)),) * 3 for _ in range(5)]
        visits[case.id] = [Visit(case.id, n, gate, Blocks(own, 1, (1,), own)) for n, own in enumerate(times)]
    return summarise_all(cases, visits)


def cells(page, selector):
    rows = page.locator(selector).evaluate_all(CELLS)
    return [[" ".join(cell.replace("×", "x").replace("−", "-").split()) for cell in row] for row in rows]


def markdown_rows(run):
    lines = as_markdown(run).replace("\\", "").replace("**", "").splitlines()
    return [line[2:-2].split(" | ") for line in lines if line.startswith("| ")][2:]


@pytest.mark.parametrize("seed", range(2))
def test_every_view_agrees_on_each_row_of_a_captured_model(captured, seed, page, tmp_path, capsys):
    run = store(tmp_path, measured(captured, seed), details={"peaks": [to_json(PEAKS)]}).read()
    document = json.loads(json.dumps(run_json(run)))
    print_run(run)
    printed = capsys.readouterr().out
    page.goto(report(tmp_path, tmp_path / "out").index.as_uri())
    rows = list(group_by(document["results"], lambda each: each["baseline_id"]).values())
    in_terminal = iter(line for line in printed.splitlines() if re.search(r"\w  +ok  ", line))
    in_markdown = iter(markdown_rows(run))
    in_notebook = iter(
        re.findall(
            r"<td>(=?\d*)</td>\s*<td>(?:([\d.]+)×)?</td>\s*<td>[\d.–]*</td>\s*<td style",
            PrintedRun(**vars(run))._repr_html_(),
        )
    )
    [backends], table = cells(page, ".results thead tr"), cells(page, ".results tbody tr")
    heat, paybacks = iter(cells(page, ".heat tbody tr")), cells(page, "#payback tbody tr")
    for row, on_page in zip(rows, table, strict=True):
        shaded = next(heat) if len(row) > 1 else None
        for each in row:
            line, written, column = next(in_terminal), next(in_markdown), backends.index(each["backend"])
            time, noted = wording.duration(each["time_ns"]), next(in_notebook)
            assert time in line and written[3] == time and on_page[column].startswith(time)
            if not shaded:
                continue
            rank, speedup = each["rank"], wording.factor(each["speedup"])
            tied = sum(other["rank"] == rank for other in row) > 1
            assert f" {'=' * tied}{rank} " in line and f" {speedup}" in line
            assert (written[5], noted) == (f"{rank}{' (tied)' * tied}", (f"{'=' * tied}{rank}", speedup[:-1]))
            assert ("fastest" in line) == (("☆" if tied else "★") in on_page[column]) == (rank == 1)
            if each["id"] != each["baseline_id"]:
                low, high = (wording.factor(each[end])[:-1] for end in ("speedup_low", "speedup_high"))
                assert f" {low}-{high}" in line and written[6] == f"{speedup} ({low} to {high})"
                assert f" {shaded[column]} {low}–{high}" in on_page[column] and shaded[column].endswith(
                    speedup
                )

    [model] = document["models"]
    by_id, to_win = {row[0]["baseline_id"]: row for row in rows}, cells(page, "#roofline tbody tr")
    assert any(layer["cost_ns"] for layer in model["layers"])
    assert len(to_win) == len(model["layers"])  # and so no `convert`, which the model never calls
    for layer, on_page in zip(model["layers"], cells(page, ".layers tbody tr"), strict=True):
        row, name, fastest = by_id[layer["id"]], layer["name"], layer["fastest"]
        assert set(fastest) == {each["backend"] for each in row if each["rank"] == 1 and len(row) > 1}
        assert re.findall("dense|mkldnn|channels_last", on_page[4]) == fastest
        line = next(line for line in printed.splitlines() if line.startswith(f"{name} "))
        share = wording.share(layer["total_ns"] / model["total_ns"])
        figures = [str(layer["calls"]), wording.duration(layer["total_ns"]), share]
        assert re.split("  +", line)[1:5] == figures + fastest[:1]
        assert all(cell.startswith(text) for cell, text in zip(on_page[1:4], figures, strict=True))
        [win] = [each for each in to_win if each[0].split()[1] == name]
        if not layer["saving_ns"]:
            assert win[4] == on_page[5] == "–"
            continue
        saving, calls = wording.duration(layer["saving_ns"]), wording.count(layer["pays_after"], "call")
        cost = wording.duration(layer["cost_ns"])
        [payback] = [each for each in paybacks if each[0].split()[0] == name and each[1] == fastest[0]]
        assert saving in line and on_page[5].startswith(saving) and win[4] == saving and fastest[0] in win[0]
        assert cost in line and on_page[6].startswith(cost) and payback[2].startswith(cost)
        assert line.endswith(calls) and on_page[6].endswith(calls) and payback[4].startswith(calls)
    summary = page.locator("#model article > p").first.inner_text()
    assert max(model["layers"], key=lambda layer: layer["saving_ns"])["name"] in summary
    for text in (printed, as_markdown(run).replace("\\", ""), page.locator("#summary").inner_text()):
        assert summary in text


def test_no_case_is_fastest_that_is_the_slowest_of_its_row_unless_all_tie(captured):
    for seed in range(40):
        for row in group_by(measured(captured, seed), lambda each: each.case.row).values():
            assert min(each.rank for each in row) == 1
            for slowest in max(row, key=lambda r: r.time_ns), min(row, key=lambda r: r.speedup):
                assert slowest.rank == max(each.rank for each in row)


def test_the_ranks_of_an_earlier_release_are_put_in_order_when_they_are_read(tmp_path):
    others = (result("mkldnn", 50.0), 1, 1.9, 2.1), (result("native", 130.0), 1, 0.2, 3.0)
    run = store(tmp_path, in_turns((result("dense", 100.0), 2), *others)).read()
    assert [each.rank for each in run.results] == [2, 1, 2]


@pytest.mark.parametrize("width", [60, 80, 120])
def test_a_table_fits_the_terminal_and_loses_no_name_status_time_or_caveat(captured, width):
    long = result(time_ns=1.0, name="寬" * 50, label="1x2x3, " * 30, tolerance=Tolerance(sqnr_db=35))
    results = [*measured(captured, 0), long, result("mkldnn", status="wrong", name="w", reason="no")]
    print_results(results, Console(file=(out := io.StringIO()), width=width))
    lines = out.getvalue().splitlines()
    assert max(cell_len(line) for line in lines if not line.startswith("wrong: ")) <= width
    text = "".join(out.getvalue().split())
    for each in results[:-1]:
        for words in (
            each.case.name,
            each.case.label,
            f"{each.case.backend}ok{wording.duration(each.time_ns)}",
        ):
            assert "".join(words.split()) in text
    assert "tolerancesqnr_db=35" in text
    assert re.search(r"^layer +calls +total +share", out.getvalue().partition("status")[0], re.MULTILINE)
    assert lines[-2] == "Failed: w on mkldnn." and "add up to" in " ".join(lines[-12:])


def test_a_backend_has_one_style_in_every_chart(page, tmp_path):
    threaded = [
        result(backend, 1e3 / n, threads=n, name="t") for backend in ("mkldnn", "sparse_csr") for n in (1, 2)
    ]
    store(tmp_path, [*threaded, *sweep("sparse_coo"), *sweep(pattern="block")])
    page.goto(report(tmp_path, tmp_path / "out").index.as_uri())
    figures = map(json.loads, page.locator(".chart + script").all_text_contents())
    traces = [trace for figure in figures for trace in figure["data"] if trace["mode"] == "lines+markers"]
    styles = {(trace["name"], trace["line"]["color"]) for trace in traces}
    assert len(traces) > len(styles) == len(dict(styles)) == len({colour for _, colour in styles}) == 4


def compared(name, outcome, ratio=None, status="ok", **verdict):
    ends = (ratio / 1.02, ratio * 1.02) if ratio else (None, None)
    made = result(time_ns=ratio and 1e3 * ratio, name=name, status=status)
    return replace(made, verdict=Verdict(outcome, ratio, *ends, base_time_ns=ratio and 1e3, **verdict))


def comparison(worst):
    results = [
        compared("steady", "same", 1.001),
        compared("unsure", "inconclusive", 1.04),
        compared("gain", "faster", 0.7),
        evidenced(compared("counted", "slower", base_instructions=2e6), instructions=2.4e6),
        compared("much", "slower", worst),
        compared("both", "skipped", status="wrong", base_status="wrong", explanation="both are wrong"),
    ]
    details = {"threshold": 5, "across": None, "identical": False, "differences": [], "groups": []}
    return results, {"kind": "compare", "base": BUILD, "details": details}


@pytest.mark.parametrize(("worst", "counted"), [(1.5, "+20.0%"), (3.0, "1.20x")])
def test_every_view_agrees_on_each_verdict_of_a_comparison(worst, counted, page, tmp_path, capsys):
    results, facts = comparison(worst)
    run = store(tmp_path, results, **facts).read()
    print_comparison(run)
    lines = capsys.readouterr().out.splitlines()[2:8]
    page.goto(report(tmp_path, tmp_path / "out").index.as_uri())
    written = [row for row in markdown_rows(run) if row[0] not in ("Verdict", "---")]
    verdicts = {each["name"]: each["verdict"] for each in comparison_json(run)["results"]}
    order = "both", "much", "counted", "gain", "unsure", "steady"
    drawn = cells(page, ".forest tbody tr:first-child")
    for name, line, row, on_page in zip(order, lines, written, drawn, strict=True):
        outcome, title, base, head, change, interval = row
        assert (outcome, title.split()[0], on_page[0].split()[0]) == (verdicts[name], name, name)
        assert line.split() == " ".join(row).split()
        assert on_page[2] == f"{change} {interval}".strip() and outcome in on_page[3]
        assert (f"{base} → {head}" if change else head) in on_page[3]
    assert written[2][2:5] == ["2 M", "2.4 M", f"{counted} instructions"]


def test_a_long_comparison_fits_and_ends_with_its_findings(capsys, monkeypatch):
    results, facts = comparison(1.5)
    results += [compared(f"a.layer.with.a.long.name.{n}", "same", 1.0) for n in range(200)]
    monkeypatch.setenv("COLUMNS", "80")
    print_comparison(Run(manifest(**facts), tuple(results)))
    lines = capsys.readouterr().out.splitlines()
    assert max(map(len, lines)) <= 80
    ending = "\n".join(lines[-12:]).partition("the worst")[2]
    assert re.findall(r"^(\w+) 1x8x8x8", ending, re.MULTILINE) == ["both", "much", "counted"]


def test_a_brief_page_has_what_fails_on_both_sides_first_and_says_nothing_of_turns(tmp_path, monkeypatch):
    results, facts = comparison(1.5)
    row = in_turns((result("dense", 100.0), 2), (result("mkldnn", 50.0), 1, 1.9, 2.1))
    old = [store(tmp_path, results, 0, **facts), store(tmp_path, row, 1)]
    store(tmp_path, results, 2, **facts), store(tmp_path, row, 3)
    monkeypatch.setattr(run_pages, "FULL_RESULTS", 0)
    report(tmp_path, tmp_path / "out")
    compared, timed = ((tmp_path / "out/runs" / f"{run.manifest.id}.html").read_text("utf-8") for run in old)
    assert re.findall(r">(\w+)</a> <code>", compared) == ["both", "much", "counted", "gain"]
    assert "This run is old" in timed and "in turns" not in timed
