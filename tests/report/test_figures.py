"""Imported figures on the pages, in real Chromium."""

import pytest
from playwright.sync_api import expect

from bench.commands.stored.report import report
from bench.store.reader import open_store
from tests.history.figures import import_steps

CHANGES = {
    "load": "▲ 2.0× slower",
    "requests": "▼ 50.0% slower",
    "heap": "▲ 50.0% worse",
    "hits": "▼ 20.0% worse",
    "waste": "▼ 30.0% better",
    "score": "▲ 25.0% better",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("figures")
    report(import_steps(folder), folder / "out")
    return folder


@pytest.fixture
def go(page, folder):
    return lambda address: page.goto(f"{(folder / 'out').as_uri()}/{address}")


def test_an_event_has_an_arrow_that_follows_each_value(page, go):
    go("index.html")
    expect(page.locator(".event h3")).to_have_text([f"{words} {name}" for name, words in CHANGES.items()])


def test_each_metric_has_a_trend_of_its_own(page, go):
    go("index.html")
    expect(page.locator(".trend b.worse")).to_have_text(["2.0×", "−50.0%", "+50.0%", "−20.0%"])
    expect(page.locator(".trend b.better")).to_have_text(["−30.0%", "+25.0%"])


@pytest.mark.parametrize(
    ("name", "latest", "mark"), [("requests", "40 ops/s", "▼ −50.0%"), ("score", "100 ratio", "▲ +25.0%")]
)
def test_a_case_has_its_own_unit_and_arrow_in_the_list_and_on_its_page(page, go, name, latest, mark):
    go(f"cases.html#q={name}")
    for words in (latest, CHANGES[name]):
        expect(page.locator(".list tbody")).to_contain_text(words)
    page.locator(".list a").click()
    expect(page.locator("#history .step text")).to_have_text(mark)
    expect(page.locator("#history .unit")).to_have_text(latest.split()[1])
    expect(page.locator(".facts")).to_contain_text(latest)


def test_two_runs_side_by_side_and_a_runs_page_use_each_metrics_words(page, go, folder):
    first, *_, last = (run.manifest.id for run in open_store(folder / "results").runs)
    go(f"side-by-side.html#a={first}&b={last}")
    expect(page.locator("#count")).to_have_text("6 cases ? 6 unchecked")
    expect(page.locator(".list tr", has_text="requests").locator(".size")).to_have_text(
        "−50.0%higher is better"
    )
    go(f"runs/{last}.html")
    expect(page.locator("tr", has_text="score")).to_contain_text("100 ratio")
