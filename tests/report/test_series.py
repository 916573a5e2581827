"""One site of unlike series, in real Chromium: several machines, rates, counts, and a night that was cut."""

import json
import random
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from bench import metrics, wording
from bench.commands.stored.report import report
from bench.records import Figure, Invocation, Settings, Verdict
from bench.report.site.links import series_page
from bench.serialisation import to_json
from tests.history.nights import against, commit, evidenced, timed, write
from tests.report.phone import assert_fits_a_phone
from tests.report.stores import MACHINE, manifest, result, store

LONG = "BM_" + "Tiled_Gemm_" * 9 + "f32"  # 105 characters, with nowhere to break
OTHER = replace(MACHINE, cpu="Second CPU")
COUNTED = Settings(count=True)
EVENTS = 34  # more than have a card
RATES = {"large": (1866900, 1878400, "ops/s"), "small": (1.5e-5, 1.6e-5, "MB"), "size": (900, 900, "MB")}


def on_two_backends(night):
    names = {LONG: [(4, 3)], "steady": []}
    return [timed(night, name, own, b) for name, own in names.items() for b in ("dense", "mkldnn")]


def figures(night):
    made = {name: Figure(ends[night % 2], unit, "/" in unit) for name, (*ends, unit) in RATES.items()}
    made["stalled"] = Figure(50.0 * (night < 5), "ops/s", True)
    return [replace(result("", None, "unchecked", name=n, suite=n), figure=f) for n, f in made.items()]


def counted(made, count):
    return evidenced(made, instructions=count, count_source="valgrind-3.19.0 AVX2")


def counts(night):
    return [counted(result(name="counted"), 318_000 if night < 4 else 477_000)]


def count_ratios(night):
    verdict = Verdict("slower" if night >= 4 else "same", base_status="ok", base_instructions=318_000)
    return [replace(each, verdict=replace(verdict, base_id=each.case.id)) for each in counts(night)]


def breaking(night):
    """Each night one more case breaks for good, and another breaks or is mended."""
    statuses = [*(night > n for n in range(EVENTS)), night > 1 and night % 2 == 0]
    return [result(name=f"n{n}", status="wrong" if fails else "ok") for n, fails in enumerate(statuses)]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, hours = tmp_path_factory.mktemp("series"), iter(range(24))

    def series(name, nights, results_of, **more):
        hour, more["invocation"] = next(hours), Invocation("", ("layers.yaml",), {})
        for n in range(nights):
            dated = {key: getattr(manifest(n + hour / 24), key) for key in ("id", "time")}
            write(folder, [n], results_of, series=name, commit_date=manifest(n).time, **dated, **more)

    series("x86", 8, on_two_backends)
    series("x86", 8, on_two_backends, machine=OTHER)
    series("arm", 2, lambda n: [timed(n, "neon", backend=b) for b in ("dense", "native")])
    series("rates", 8, figures, kind="import")
    series("counts", 6, counts, settings=Settings(1, 0, count=True))
    series("count ratios", 6, count_ratios, details={"threshold": 5}, settings=COUNTED, **against("base"))
    series("both", 6, lambda n: [counted(timed(n), counts(n)[0].evidence.instructions)], settings=COUNTED)
    series("many", EVENTS + 1, breaking)
    series("cut", 2, lambda n: [timed(n)])
    store(folder, [timed(2)], 2.9, visited=0, series="cut")
    accepted = folder / ".accepted.yaml"
    entry = {"commit": commit(1), "reason": "not written yet", "cases": [breaking(0)[0].case.id]}
    accepted.write_text(json.dumps({"accepted": [entry]}))
    return report(folder, folder / ".site", series="x86", accepted=accepted).index.parent


@pytest.fixture
def go(page, site):
    return lambda address: page.goto(f"{site.as_uri()}/{address}")


def overview(name):
    return series_page("overview", name)


def test_the_accept_command_has_the_reason_in_its_box_after_going_back(page, go):
    go("index.html")
    page.get_by_label("Why it is accepted").fill("it's safer")
    page.locator(".event tbody a").first.click()
    page.locator("#history").wait_for()
    page.go_back()
    expect(page.get_by_label("Why it is accepted")).to_have_value("it's safer")
    expect(page.locator(".command var")).to_have_text(r"'it'\''s safer'")


def test_an_address_names_its_series_and_the_top_links_stay_in_it(page, go):
    def follow(name):
        page.get_by_role("navigation", name="Report").get_by_role("link", name=name).click()
        expect(page.locator("body > nav:visible small")).to_have_text("series arm")

    for name in ("cases.html", "side-by-side.html", f"case.html#id={timed(0, LONG).case.id}"):
        go(name)
        expect(page).to_have_url(re.compile("series=x86"))
    go("cases.html")
    page.locator("select[name=series]").select_option("arm")
    follow("Runs")
    follow("Side by side")
    expect(page.locator(".list tbody th")).to_contain_text(["neon"] * 2)
    follow("Backends")
    expect(page.locator(".heat tbody th")).to_contain_text(["neon"])
    follow("Cases")
    page.locator(".list a", has_text="neon").first.click()
    follow("Overview")
    expect(page.locator("header")).to_contain_text("2 runs in series arm")
    go("cases.html#series=gone")
    expect(page.locator("#count")).to_contain_text("no results in series gone")


def test_a_case_on_two_machines_counts_once_and_each_of_its_rows_names_one(page, go):
    names = [f"{each.cpu} ({each.key})" for each in (MACHINE, OTHER)]
    go("index.html")
    expect(page.locator("h1")).to_have_text("2 cases regressed")
    expect(page.locator(".event summary")).to_contain_text("2 cases")
    assert sorted(page.locator(".event th small").all_text_contents()) == sorted(names * 2)
    page.get_by_role("link", name="both runs").click()
    expect(page.locator("#count")).to_contain_text("2 slower")
    page.go_back()
    page.locator(".tile", has_text="Open regressions").click()
    expect(page.locator("#count")).to_contain_text("2 of 4 cases, in 4 rows")
    page.locator("select[name=machine]").select_option(label=names[1])
    expect(page.locator(".list tbody th small")).to_contain_text([names[1]] * 2)
    page.locator(".list a").first.click()
    expect(page.locator(".banner")).to_contain_text("with 1 other case")


def test_a_rate_that_fell_to_zero_has_fallen_on_every_page(page, go):
    def falls(sparkline):
        heights = [float(point.split(",")[1]) for point in sparkline.get_attribute("points").split()]
        return heights[-1] > heights[0] + 50

    go(overview("rates"))
    trend = page.locator("figure", has_text="stalled").locator(".trend")
    expect(trend.locator("b.worse")).to_have_text("−100.0%")
    assert falls(trend.locator("polyline")) and falls(page.locator("#open polyline"))
    trend.click()
    expect(page.locator(".list td.change b")).to_contain_text("100.0% slower")
    assert falls(page.locator(".list polyline"))
    page.locator(".list a").click()
    expect(page.locator("#history .step")).to_contain_text("−100.0%")
    go(overview("rates"))
    page.locator("#open").get_by_role("link", name="both runs").click()
    expect(page.locator(".list td.size b").first).to_have_text("−100.0%")


@pytest.mark.parametrize("width", [1280, 360])
def test_a_long_name_pushes_no_figure_out_of_view(page, go, width):
    page.set_viewport_size({"width": width, "height": 800})
    lists = "index.html", "cases.html", "side-by-side.html", series_page("backends", "x86")
    for address in (*lists, f"runs/{manifest().id}.html", f"case.html#id={timed(0, LONG).case.id}"):
        go(address)
        page.get_by_text(LONG).first.wait_for()
        assert_fits_a_phone(page)


def test_an_old_accepted_event_is_on_the_overview_and_its_list_has_the_reason(page, go):
    go(overview("many"))
    assert page.locator("#past li").count() > 30
    expect(page.locator("#accepted .event")).to_contain_text("Accepted: not written yet")
    for link in page.locator(".lead a").all():  # the oldest open event has no card
        expect(page.locator(link.get_attribute("href"))).to_be_visible()
    go(page.locator("#accepted a[href*='event=']").get_attribute("href"))
    expect(page.locator("#about")).to_contain_text("Accepted: not written yet")
    expect(page.locator(".list td.change").first).to_contain_text("not written yet")


def test_figures_have_one_form_and_sort_within_their_units(page, go):
    go(overview("rates"))
    page.locator(".tile").first.click()
    expect(page.get_by_text("1,878,400 ops/s")).to_be_visible()
    go("cases.html#series=rates&sort=value")
    expect(page.locator(".list td.value")).to_have_text(
        ["0 ops/s", "1,878,400 ops/s", "0.000016 MB", "900 MB"]
    )
    page.locator(".list a", has_text="small").click()
    label, chart = (
        page.locator("#history .ytick", has_text="0.000015").first,
        page.locator("#history .drawing"),
    )
    assert label.bounding_box()["x"] >= chart.bounding_box()["x"]


def test_the_browser_writes_a_number_as_python_does(page, go):
    rng, figure = random.Random(0), metrics.figure_metric("ops/s", True)
    values = [0, 1, 100.5, 9999.96, 10_000, 318_250, *(10 ** rng.uniform(-9, 16) for _ in range(300))]
    go("cases.html")
    for metric in (metrics.TIME, metrics.RATIO, figure, *metrics.EVIDENCE_METRICS):
        shown = page.evaluate("([all, m]) => all.map((v) => bench.format(v, m))", [values, to_json(metric)])
        assert shown == list(map(metric.format, values))
    ratios = [0, 1, *(2 ** rng.uniform(-4, 4) for _ in range(300))]
    assert page.evaluate("(all) => all.map(bench.percent)", ratios) == [*map(wording.percent_change, ratios)]


@pytest.mark.parametrize("address", ["cases.html", "side-by-side.html"])
def test_a_search_with_no_match_says_so(page, go, address):
    go(address)
    expect(page.get_by_text("No case matches")).to_be_hidden()
    page.get_by_role("searchbox").fill("nowhere")
    expect(page.get_by_text("No case matches")).to_be_visible()


@pytest.mark.parametrize(
    ("series", "chart", "option"),
    [
        ("counts", "#history", "--count-only"),
        ("count ratios", "#history", "--count-only"),
        ("both", "#instructions", "--count"),
    ],
)
def test_counts_have_a_trend_a_value_a_chart_and_a_rerun(page, go, series, chart, option):
    go(overview(series))
    trend = page.locator(".trend", has_text="instructions")
    expect(trend.locator("b.worse")).to_have_text("+50.0%")
    trend.click()
    expect(page.locator(".list td.value")).to_contain_text("477 k instructions")
    assert page.locator(".list polyline").get_attribute("points")
    page.locator(".list a").click()
    expect(page.locator(f"{chart} .unit")).to_have_text("k instructions")
    expect(page.locator(f"{chart} .step")).to_have_text("▲ +50.0%")
    words = page.locator(".command code").first.inner_text().split()
    assert [word for word in words if word.startswith(("--count", "--rounds", "--visit"))] == [option]


def test_a_comparison_of_counts_has_their_ratio_and_no_word_of_timing(page, go):
    go(overview("count ratios"))
    page.locator(".tile").first.click()
    expect(page.locator(".forest td.figure").last).to_contain_text("+50.0%")
    expect(page.locator("main")).not_to_contain_text(re.compile("turns|replica|95%|ratio of times"))


def test_every_page_of_a_series_says_that_its_latest_run_is_unfinished(page, go):
    go(overview("cut"))
    expect(page.locator("h1")).to_have_text("No verdict on the latest run")
    for name in ("Cases", "Backends", "Runs", "Side by side"):
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator(".incomplete")).to_be_visible()
    go("cases.html")
    expect(page.locator(".incomplete")).to_be_hidden()
