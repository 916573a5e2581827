"""Sweeps: which cases form one, and what is said of it."""

import io
from dataclasses import replace

import pytest
from playwright.sync_api import expect
from rich.console import Console

from bench.commands.stored.report import report
from bench.commands.timing.run import run
from bench.records import Ranking, Result, Timing
from bench.report.text.run_table import print_results
from bench.report.views.run import RunView
from bench.report.views.sweeps import crossings
from bench.suite.load.loader import load_cases
from tests.report.stores import HOSTILE, result, store

SIZES = 64, 256, 1024, 4096


def row(n, speedup, width=1.05, mine="mine", **case):
    """A baseline, and a rival that is wrong if it has no speed-up."""
    matrix = {"n": n, **case.pop("matrix", {})}
    params = {**matrix, "label": case.get("label")}
    case = {"name": "swish", "params": params, "matrix": matrix, "flops": 1e3 * abs(n), **case}
    first = result("dense", 1e3 * abs(n), rival="torch", **case)
    first = replace(first, ranking=Ranking(1, baseline_id=first.case.id))
    if speedup is None:
        return [first, result("dense", None, "wrong", "3 of 9 elements fail", rival=mine, **case)]
    ranking = Ranking(1, speedup, speedup / width, speedup * width, first.case.id)
    return [first, replace(result("dense", 1e3 * abs(n) / speedup, rival=mine, **case), ranking=ranking)]


def rows(speedups, sizes=SIZES, **options):
    return [each for n, speedup in zip(sizes, speedups, strict=True) for each in row(n, speedup, **options)]


def sweeps(results):
    return RunView(list(results)).sweeps


@pytest.mark.parametrize(
    ("speedups", "said"),
    [
        ((1.0, 1.02, 1.4, 2.1), "is faster from n = 1024, up to 2.10x"),
        ((0.5, 1, 1.2, 1.1), "is faster from n = 1024, up to 1.20x, and slower at n = 64, down to 0.50x"),
        ((12, 3, 2, 2), "is faster at every value of n, up to 12.0x"),
        ((2, 2, 2, 1), "is faster for n = 64 to 1024, up to 2.00x"),
        ((2, 1, 2, 1), "is faster at n = 64, 1024, up to 2.00x"),
        ((1.04, 0.96, 1, 1), "ties at every value of n"),  # each interval holds 1
        ((1, 2, None, 2), "is faster at n = 256, 4096, up to 2.00x; it was not compared at n = 1024"),
    ],
)
def test_only_a_clear_lead_is_claimed_and_only_where_it_was_measured(speedups, said):
    [sweep] = sweeps(rows(speedups)[::-1])
    assert sweep.sentences() == [f"mine {said}"]


def test_a_crossover_lies_between_clear_leads_of_opposite_sides():
    def found(speedups, sizes=SIZES):
        return [each.size for each in crossings(sweeps(rows(speedups, sizes))[0].speedups["mine"])]

    assert found((0.5, 2, 2, 0.5)) == pytest.approx([128, 2048])
    assert found((0.5, 1, 1, 2)) == [512]  # amid the ties
    assert found((0.99, 1.01, 0.99, 2)) == []
    assert found((0.5, 2), (-1, 3)) == [1]


def test_other_keys_axes_and_namesakes_get_sweeps_of_their_own():
    results = [
        *(each for batch in (1, 8) for each in rows((1, 1, 2, 2), matrix={"batch": batch})),
        *rows((2, 2, 2, 2), dtype="bfloat16"),
        *rows((3, 3, 3, 3), dtype="bfloat16", label="another benchmark of this name"),
    ]
    assert [(sweep.key, sweep.fixed, len(sweep.results)) for sweep in sweeps(results)] == [
        ("n", ["batch=1"], 8),
        ("n", ["batch=8"], 8),
        *[("n", ["bfloat16"], 8)] * 2,
    ]


def test_of_two_keys_with_as_many_values_the_first_written_is_swept(tmp_path):
    results = [each for batch in SIZES for each in rows((1, 1, 2, 2), matrix={"batch": batch})]
    assert {sweep.key for sweep in sweeps(store(tmp_path, results).read().results)} == {"n"}


def test_what_is_no_sweep():
    assert sweeps(result("dense", 1.0, params={"n": n}, matrix={"n": n}) for n in (1, 8)) == []
    assert sweeps(result("dense", 1.0, params={"n": n}, matrix={"n": n}) for n in (1, 8, "auto")) == []
    assert (
        sweeps(result("dense", 1.0, params={"d": d}, matrix={"d": d}, density=d) for d in (0.01, 0.1, 0.5))
        == []
    )
    assert sweeps(result("dense", 1.0, "unchecked", params={"n": n}, matrix={"n": n}) for n in SIZES) == []


def test_the_terminal_sums_a_sweep_up_in_a_line():
    print_results(rows((1.0, 1.0, 1.4, 2.1)), Console(file=(out := io.StringIO())))
    assert "\nswish, against torch: mine is faster from n = 1024, up to 2.10x\n" in out.getvalue()


def test_the_report_charts_time_rate_and_speedup(page, tmp_path):
    store(tmp_path / "results", rows((0.5, 2, None, 2.1), mine=HOSTILE), label="swept")
    page.goto(report(tmp_path / "results", tmp_path / "out", "swept").index.as_uri())
    charts = page.locator("#sweeps .chart")
    charts.last.scroll_into_view_if_needed()
    expect(charts.locator(".ytitle")).to_have_text(["time per call", "GFLOP/s", "speed-up"])
    expect(charts.locator(".legendtext")).to_have_text(["torch", HOSTILE] * 3)
    expect(charts.last.locator(".annotation-text")).to_have_text("n ≈ 130")
    expect(charts.last.locator(".errorbar")).to_have_count(3)
    drawn = [chart.evaluate("chart => chart.data[1].y") for chart in charts.all()]
    assert drawn == [[128e3, 128e3, pytest.approx(4096e3 / 2.1)], *[pytest.approx([0.5, 2, 2.1])] * 2]
    expect(page.locator("#sweeps figcaption")).to_contain_text("Not drawn: 1 case")


def test_every_benchmark_of_the_llm_suite_is_charted(page, tmp_path):
    cases = load_cases(["llm"])
    store(tmp_path / "results", [Result(case, "ok", timing=Timing(1e6)) for case in cases], label="llm")
    page.goto(report(tmp_path / "results", tmp_path / "out", "llm").index.as_uri())
    figures = page.locator("#sweeps figure")
    expect(figures).to_contain_text(list(dict.fromkeys(case.name for case in cases)))
    charts = figures.filter(has_text="over cache").locator(".chart")
    charts.last.scroll_into_view_if_needed()
    expect(charts.locator(".xtitle")).to_have_text(["cache"] * 3)
    expect(charts.first.locator(".legendtext")).to_have_text(["sdpa_math", "sdpa_flash"])


def test_a_real_run_of_llm_has_a_chart_of_its_rivals(page, tmp_path):
    select = "name=prefill/rms_norm and not tokens=512"
    done = run("llm", results=tmp_path / "results", select=select, rounds=1, visit_ms=1)
    page.goto(report(tmp_path / "results", tmp_path / "out", done.id).index.as_uri())
    charts = page.locator("#sweeps .chart")
    charts.last.scroll_into_view_if_needed()
    expect(charts.locator(".xtitle")).to_have_text(["tokens"] * 3)
    steps = [each.speedup for each in done.results if each.case.rival == "steps"]
    assert charts.last.evaluate("chart => chart.data[1].y") == steps and len(steps) == 2
    expect(page.locator("#sweeps figcaption")).to_contain_text("Against torch: steps ")
