"""The model's view in real Chromium."""

from playwright.sync_api import expect

from bench.commands.stored.report import report
from tests.capture.test_counts import conversions, pruned, relu
from tests.report.stores import HOSTILE, result, store


def test_the_treemap_is_drawn_by_fqn_and_names_stay_text(page, tmp_path):
    results = [
        relu("dense", 4e6, 1, ("body.first", "body.second")),
        relu("mkldnn", 1e6, 1, ("body.first", "body.second")),
        relu("dense", 2e6, 2, (HOSTILE,)),
        *conversions(1, 5e5),
        *pruned("head.weight", [900.0, 200.0, 50.0]),
        result("dense", 8e6, name="model", op="model"),
    ]
    store(tmp_path / "results", results)
    page.goto(report(tmp_path / "results", tmp_path / "out").index.as_uri())
    section = page.locator("#model")
    section.locator(".chart").scroll_into_view_if_needed()
    expect(section.locator("text.slicetext", has_text="second")).to_contain_text("4.00 ms, 40%")
    for text in (
        "add up to 10.0 ms",
        "would save 6.00 ms",
        "4.00 ms, or 40%, remains",
        "125%",
        "about 97%",
        HOSTILE,
    ):
        expect(section).to_contain_text(text)
    expect(section.locator(".legend")).to_have_text("relu 100%")
    way_back = section.get_by_role("button", name="Show the whole model")
    expect(way_back).to_be_hidden()
    section.locator("g.slice", has_text="second").click()
    expect(section.locator(".pathbar", has_text="body")).to_be_visible()
    way_back.click()
    expect(section.locator(".pathbar")).to_have_count(0)
    section.get_by_role("searchbox").fill("Body.Second")
    expect(section.locator(".layers tbody th:visible")).to_contain_text(["body.first"])
    expect(section.locator(".layers tbody th:visible")).to_have_count(1)
    assert section.locator("img, a").count() == 0
