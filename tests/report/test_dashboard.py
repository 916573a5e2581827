"""The dashboard in real Chromium, from file://."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from bench.commands.stored.report import report
from bench.errors import BenchError
from bench.records import Figure, Verdict
from bench.report.site import run_pages
from tests.history.nights import against, evidenced, timed, write
from tests.history.year import commit, write_year
from tests.report.phone import assert_fits_a_phone
from tests.report.stores import HOSTILE, MACHINE, manifest, result, store, sweep

REPO = "https://example.org/team/kernels"


def compared(name, verdict, ratio=None, status="ok", **more):
    ends = (ratio, ratio * 0.98, ratio * 1.02) if ratio else (None,) * 3
    made = result("dense", ratio and ratio * 1e6, status, None if ratio else "3 elements fail", name=name)
    made = evidenced(made, kernels=("aten::conv", "aten::slow"), peak_bytes=2**21, bound_used=0.4)
    return replace(made, verdict=Verdict(verdict, *ends, base_status="ok", base_time_ns=1e6, **more))


def store_comparison(folder, day, text="torch differs", **more):
    why = {"base_kernels": ("aten::conv", text), "base_peak_bytes": 2**20, "base_bound_used": 0.1}
    results = [
        compared("steady", "same", 1.0),
        compared("little", "slower", 1.1, replica_ratios=(1.09, 1.1, 1.11)),
        compared("gain", "faster", 0.7, "unchecked"),
        compared("much", "slower", 3.0, **why),
        compared("unsure", "inconclusive", 1.04, explanation=text),
        compared("fault", "broken", status="wrong"),
    ]
    groups = [{"label": text, "ids": ["a"], "ratio": 1.2, "ratio_low": None, "ratio_high": None}]
    details = {"threshold": 5, "across": None, "identical": False, "differences": [text], "groups": groups}
    return store(folder, results, day, details=details, **against("base"), **more)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboard")
    write_year(folder / "results", nights=40, cases=120)
    store_comparison(folder / "results", 20, label="trial", series="trials")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run_pages, "FULL_RESULTS", 200)
        report(folder / "results", folder / "out", repo=REPO)
    return folder


@pytest.fixture
def go(page, folder):
    return lambda address: page.goto(f"{(folder / 'out').as_uri()}/{address}")


def test_the_overview_leads_from_an_event_to_its_commits_and_cases(page, go):
    go("index.html")
    expect(page.locator("h1")).to_contain_text("2 failing")
    expect(page.locator("#open .event").first).to_contain_text("now wrong")
    event = page.locator("#open .event", has_text="all 6 mkldnn conv2d with groups")
    expect(event.locator("code a")).to_have_attribute("href", f"{REPO}/compare/{commit(31)}...{commit(32)}")
    expect(page.locator("#past")).to_contain_text("channels_last max_pool2d")
    expect(page.locator(".trend")).to_have_count(16)
    event.locator("summary").press("Enter")
    event.get_by_role("link", name="List all its cases").click()
    expect(page.locator(".list tbody th")).to_contain_text(["grouped"] * 6)
    expect(page.locator("#count")).to_contain_text("6 of 120")


def test_each_tile_counts_the_cases_of_its_list_and_an_event_lists_its_own_changes(page, go):
    for number in (1, 3):
        go("index.html")
        tile = page.locator(".tile").nth(number)
        cases = int(tile.locator("b").inner_text().split()[0])
        tile.click()
        expect(page.locator(".list tbody tr")).to_have_count(cases)
        assert cases
    go("index.html")
    # Two of this event's cases broke later, which is their most urgent change.
    go(page.locator("#past .event", has_text="slower").locator("a[href*='event=']").get_attribute("href"))
    expect(page.locator(".list td.change b")).to_have_text([re.compile("slower$")] * 6)


def test_back_returns_to_the_same_rows_in_the_same_order_and_place(page, go):
    go("cases.html")
    page.get_by_role("button", name="Latest").click()
    page.get_by_role("button", name="Status").click()
    page.get_by_role("button", name="Show more").click()
    links = page.locator(".list tbody a")
    order = links.all_text_contents()
    links.last.click()
    page.locator("#history").wait_for()
    page.go_back()
    expect(links).to_have_text(order)
    expect(links.last).to_be_in_viewport()


def test_commits_of_one_date_have_a_point_each_and_an_old_site_says_so(browser, tmp_path):
    page = browser.new_page()  # a clock cannot be set free again
    runs = write(tmp_path, range(6), lambda n: [timed(n)], commit_date="2026-01-01T00:00:00+00:00")
    page.clock.set_fixed_time("2026-01-07T00:00:00Z")
    page.goto(report(tmp_path, tmp_path / "out").index.as_uri())
    expect(page.locator(".notice")).to_be_hidden()
    page.clock.set_fixed_time("2026-01-16T12:00:00Z")
    page.reload()
    expect(page.locator(".notice")).to_contain_text("The latest run is 10 days old")
    page.goto(f"{(tmp_path / 'out').as_uri()}/case.html#id={runs[0].results[0].case.id}")
    dots = page.locator("#history .drawing .dots").get_attribute("d")
    assert len(set(re.findall(r"M([\d.]+),", dots))) == len(runs)
    page.locator("#history .drawing").press("ArrowLeft")
    expect(page.locator("#history .readout code")).to_have_text(runs[-2].manifest.commit[:10])
    page.close()


def test_search_filters_and_sorting_work_by_keyboard_and_survive_a_reload(page, go):
    go("cases.html")
    rows = page.locator(".list tbody tr")
    expect(rows).to_have_count(100)
    page.get_by_role("button", name="Show more").press("Enter")
    expect(rows).to_have_count(120)
    page.keyboard.press("/")
    page.keyboard.type("GROUPED 1x64")
    expect(rows).to_have_count(8)
    page.locator("select[name=backend]").select_option("mkldnn")
    page.get_by_role("button", name="Latest").press("Enter")
    page.keyboard.press("Enter")
    page.reload()
    expect(rows.locator("a")).to_have_text([re.compile("mkldnn 4 threads$"), re.compile("mkldnn$")])
    expect(page.locator("[aria-sort=ascending]")).to_have_text("Latest")
    expect(page.get_by_role("searchbox")).to_have_value("GROUPED 1x64")
    go("cases.html#status=wrong&change=open")
    expect(rows).to_have_count(2)


def test_a_case_shows_its_history_backends_samples_and_command(page, go):
    go("cases.html#status=wrong")
    page.locator(".list a").first.click()
    history = page.locator("#history")
    expect(history.locator(".legend li")).to_have_text(
        ["noise", "run", "level", "failed or not run", "new build"]
    )
    expect(history.locator(".step text")).to_contain_text(["▲ +", "▼ −"])
    expect(page.locator("#backends .legend li")).to_have_count(4)
    expect(page.locator("#samples .xtick")).to_have_count(3)
    expect(page.locator("header pre")).to_contain_text("exceed their bound")
    expect(page.locator(".command").first).to_contain_text(
        re.compile(r"bench run pooling -k \w{16} .*--threads 4")
    )
    expect(page.get_by_text("aten::max_pool2d")).to_be_visible()
    page.get_by_text("40 runs as a table").click()
    expect(page.locator("details code a").first).to_have_attribute("href", f"{REPO}/commit/{commit(39)}")
    page.get_by_role("link", name="dense", exact=True).click()
    expect(page.locator("h1")).to_contain_text("dense")
    go("case.html#id=gone")
    expect(page.locator("h1")).to_have_text("No such case in this report")


def test_a_comparison_is_a_forest_plot_with_the_worst_first_and_why(page, go):
    go("runs.html")
    page.get_by_role("link", name="trial", exact=True).click()
    rows = page.locator(".forest").last.locator("tbody")
    expect(rows.locator("th a")).to_have_text(["fault", "much", "little", "gain", "unsure", "steady"])
    for words in ("+ aten::slow", "− torch differs", "1.00 MiB → 2.00 MiB", "10.0% → 40.0% of its bound"):
        expect(rows.nth(1)).to_contain_text(words)
    expect(rows.locator(".figure b")).to_have_text(["3.00×", "1.10×", "0.70×", "1.04×", "1.00×"])
    expect(page.locator(".forest thead").last).to_contain_text("95% interval")
    expect(rows.nth(2)).to_contain_text("3 replicas")
    expect(rows.nth(3)).to_contain_text("? unchecked1000 µs → 700 µs")
    much, little, gain, unsure, steady = (mark.bounding_box()["x"] for mark in rows.locator(".plot b").all())
    assert much > little > unsure > steady > gain
    rows.nth(1).get_by_role("link").click()
    expect(page.locator(".facts")).to_contain_text("3.000× base")


def test_an_old_run_has_a_brief_page_that_leads_to_all_its_results(page, go):
    go("runs.html")
    page.locator("tbody tr", has_text=commit(32)[:12]).get_by_role("link").click()
    page.get_by_role("link", name="All its results").click()
    expect(page.locator("#count")).to_contain_text("120 cases")
    page.get_by_role("searchbox").fill("grouped mkldnn")
    expect(page.locator(".list b.worse")).to_have_count(6)
    page.locator("select[name=b]").select_option(f"20260109-020000-{commit(39)[-6:]}")
    page.get_by_role("searchbox").fill("")
    expect(page.locator(".list tbody tr").first).to_contain_text("broken")


def test_backends_have_a_heat_map_and_thread_scaling(page, go):
    go("backends.html")
    expect(page.locator(".heat")).to_have_count(4)
    expect(page.locator(".heat .failure")).to_have_count(2)
    page.locator("#threads .chart").first.scroll_into_view_if_needed()
    expect(page.locator("#threads .chart").first.locator(".legendtext")).to_have_count(5)


def test_no_page_hides_a_cell_in_a_narrow_dark_window(page, go):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    comparison = f"runs/{manifest(20).id}.html"
    for address in ("index.html", "runs.html", comparison, "side-by-side.html", "cases.html"):
        go(address)
        page.locator("tbody tr").first.wait_for(state="attached")
        assert_fits_a_phone(page)
    page.locator(".list a").first.click()
    page.locator("#samples .xtick").first.wait_for()
    assert_fits_a_phone(page)


def test_times_from_different_machines_get_no_ratio(page, tmp_path):
    store(tmp_path, [timed(0)], 0)
    store(tmp_path, [timed(0, steps=[(0, 2)])], 1, machine=replace(MACHINE, cores=2))
    page.goto((report(tmp_path, tmp_path / "out").index.parent / "side-by-side.html").as_uri())
    expect(page.locator(".notice")).to_contain_text("different kinds of machine")
    expect(page.locator(".list td.size")).to_be_empty()


def test_a_single_file_needs_no_other(page, tmp_path):
    figure = replace(result("", None, "unchecked", name="rate"), figure=Figure(1234.0, "ops/s"))
    store(tmp_path / "results", [*sweep(), figure], 0, label="sparse")
    store_comparison(tmp_path / "results", 1)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    run = report(tmp_path / "results", tmp_path / "out/a-->b.html", "sparse", single_file=True).index
    comparison = report(tmp_path / "results", tmp_path / "out", single_file=True).index
    page.goto(run.as_uri())
    page.locator(".chart").scroll_into_view_if_needed()
    expect(page.locator(".legendtext")).to_have_count(2)
    expect(page.get_by_text("1234 ops/s")).to_be_visible()
    assert page.evaluate("document.compatMode") == "CSS1Compat"
    page.goto(comparison.as_uri())
    expect(page.locator(".plot.slower")).to_have_count(2)
    expect(page.locator("a[href*='.html']")).to_have_count(0)
    assert (len(requests), set((tmp_path / "out").iterdir())) == (2, {run, comparison})
    comparison.write_text("mine")
    with pytest.raises(BenchError, match="was not written by"):
        report(tmp_path / "results", comparison, single_file=True)


def test_users_text_stays_text_on_every_page_and_names_no_file(page, tmp_path):
    results = tmp_path / "results"
    case = {"suite": HOSTILE, "label": HOSTILE}
    write(
        results,
        range(10),
        lambda n: [timed(n, HOSTILE, [(5, 2)], b, **case) for b in ("dense", HOSTILE)],
        label=HOSTILE,
        series=HOSTILE,
        commit=HOSTILE,
    )
    store_comparison(results, 0.5, HOSTILE, series=HOSTILE)
    out = report(results, tmp_path / "out", repo=REPO).index.parent
    assert all(re.fullmatch(r"[\w.-]+", path.name) for path in out.rglob("*"))
    comparison = min(out.glob("runs/*-150000-*"))
    for path in (
        comparison,
        *(out / name for name in ("index.html", "backends.html", "side-by-side.html", "cases.html")),
    ):
        page.goto(path.as_uri())
        expect(page.locator("main")).to_contain_text(HOSTILE)
        expect(page.locator("img, a[href=x]")).to_have_count(0)
    page.locator(".list a", has_text=HOSTILE).first.click()
    expect(page.locator("#backends .legend li")).to_have_text(["dense", HOSTILE])
    expect(page.locator("img, svg a, a[href=x]")).to_have_count(0)


def test_a_repository_must_be_a_web_address(folder):
    with pytest.raises(BenchError, match="--repo is a web address"):
        report(folder / "results", folder / "other", repo="javascript:void(0)")


def test_a_first_comparison_that_is_slower_has_an_overview(page, tmp_path):
    store_comparison(tmp_path / "results", 0)
    report(tmp_path / "results", out=tmp_path / "site")
    page.goto((tmp_path / "site/overview.html").as_uri())
    expect(page.locator("#open")).to_contain_text("slower")
