"""A run's page in real Chromium, from file://."""

import pytest
from playwright.sync_api import expect

from bench.commands.stored.report import report
from bench.records import KnownFault, Tolerance
from tests.report.phone import assert_fits_a_phone
from tests.report.stores import HOSTILE, result, store, sweep


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    lenient = {"tolerance": Tolerance(rtol=0.01), "reference": "self", "notes": ("a view",)}
    latest = [
        result("dense", 2e6, flops=1e8),
        result("mkldnn", 1e6, flops=1e8),
        result("native", 1e3, "unchecked", "no reference"),
        result("dense", 1e3, name="pool", expect=KnownFault("wrong", "old bug"), **lenient),
        result("mkldnn", None, "wrong", "3 of 9 elements fail", name="pool"),
        result("native", None, "crashed", "SIGSEGV", name="pool", expect=KnownFault("crashed", "padding")),
        result("cuda", None, "unsupported", "no device", name="pool"),
        *sweep(**lenient),
    ]
    store(folder / "results", sweep(), 0, label="earlier")
    store(folder / "results", latest, 1, label="nightly")
    return report(folder / "results", folder / "out", "nightly").index.as_uri()


def drawn_chart(page):
    chart = page.locator(".chart")
    chart.scroll_into_view_if_needed()
    chart.locator(".legendtext").first.wait_for()
    return chart


def test_failures_come_first_apart_from_known_and_vanished_faults(page, site):
    page.goto(site)
    expect(page.locator("h2")).to_contain_text(
        ["1 failure", "layers", "sparse", "Heat map", "Sparse against dense"]
    )
    expect(page.locator(".unexpected li")).to_contain_text("3 of 9 elements fail")
    expect(page.locator(".expected li")).to_contain_text("padding")
    expect(page.locator(".gone li")).to_contain_text("old bug")
    expect(page.locator("header .badge.bad")).to_have_text(["✕ 1 wrong"])
    page.locator(".unexpected a").click()
    expect(page.locator("tr:target")).to_contain_text("pool")


def test_the_fastest_checked_cell_has_a_star_and_its_figures(page, site):
    page.goto(site)
    row = page.locator("tbody tr").first
    starred = row.locator("td", has=page.get_by_role("img", name="fastest"))
    assert starred.inner_text().split() == ["1.00", "ms", "+2%", "★", "2.00×", "100", "GFLOP/s"]
    expect(row.locator("td", has_text="1.00 µs")).to_contain_text("unchecked")


def test_what_weakens_a_check_shows_in_findings_cells_and_charts(page, site):
    page.goto(site)
    for place in (".gone li", "#suite-1-row-2 td >> nth=0", "figcaption"):
        for words in ("tolerance rtol=0.01", "own reference", "a view"):
            expect(page.locator(place)).to_contain_text(words)


def test_a_cells_reason_opens_by_keyboard(page, site):
    page.goto(site)
    expect(page.get_by_text("no device")).to_be_hidden()
    page.locator("summary", has_text="unsupported").press("Enter")
    expect(page.get_by_text("no device")).to_be_visible()


def test_the_crossover_is_drawn_and_stated_and_follows_the_theme(page, site):
    page.goto(site)
    chart = drawn_chart(page)
    expect(chart.locator(".annotation-text")).to_have_text("5%")
    expect(page.locator("figcaption")).to_contain_text(
        "sparse_csr is faster than dense below about 5% density"
    )
    page.emulate_media(color_scheme="dark")
    card = page.locator("figure").evaluate("figure => getComputedStyle(figure).backgroundColor")
    assert card != "rgb(255, 255, 255)"
    expect(chart.locator(".main-svg").first).to_have_css("background-color", card)


def test_a_narrow_window_has_every_cell_in_view(page, site):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(site)
    drawn_chart(page)
    assert_fits_a_phone(page)


def test_an_earlier_run_is_two_clicks_away(page, site):
    page.goto(site)
    page.get_by_role("link", name="Runs").click()
    page.get_by_role("link", name="earlier").click()
    expect(page.locator("h1")).to_have_text("earlier")
    expect(drawn_chart(page).locator(".legendtext")).to_have_text(["dense", "sparse_csr"])


def test_hostile_text_stays_text_in_pages_and_charts(page, tmp_path):
    texts = {"suite": HOSTILE, "name": HOSTILE, "label": HOSTILE, "notes": (HOSTILE,)}
    wrong = result(HOSTILE, None, "wrong", HOSTILE, expect=KnownFault("error", HOSTILE), **texts)
    store(tmp_path / "results", [wrong, *sweep(HOSTILE, **texts)], label=HOSTILE, commit=HOSTILE)
    page.goto(report(tmp_path / "results", tmp_path / "out").index.as_uri())
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator(".unexpected pre")).to_have_text(HOSTILE)
    expect(drawn_chart(page).locator(".legendtext")).to_have_text(["dense", HOSTILE])
    expect(page.locator("img, svg a, a[href=x]")).to_have_count(0)
    page.get_by_role("link", name="Runs").click()
    expect(page.locator("tbody a")).to_have_text(HOSTILE)
