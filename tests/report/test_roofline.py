"""The roofline section of a run's page."""

import re

from playwright.sync_api import expect

from bench.commands.stored.report import report
from bench.serialisation import to_json
from tests.history.nights import evidenced
from tests.profiles.test_roofline import PEAKS
from tests.report.phone import assert_fits_a_phone
from tests.report.stores import HOSTILE, result, store


def limited(name, backend, time_ns, **case):
    made, share = result(backend, time_ns, name=name, flops=1e8, bytes=1e6, **case), 1e6 / time_ns
    return evidenced(made, limit_ns=1e6, limit_share=share, bound_by="arithmetic", beats_limit=share > 1.1)


def test_the_page_draws_the_cases_under_the_peaks_and_lists_the_time_to_win(page, tmp_path):
    results = [
        limited("near", "dense", 9e6),
        limited("near", "mkldnn", 1.25e6),
        limited(HOSTILE, "dense", 4e6),
        limited("never called", "dense", 99e6, count=0),
        limited("overstated", "dense", 0.5e6),
    ]
    store(tmp_path, results, details={"peaks": [to_json(PEAKS)]}, label="r")
    page.goto(report(tmp_path, tmp_path / "out", "r").index.as_uri())
    section = page.locator("section", has=page.locator("h2", has_text="Roofline"))
    expect(section.locator("tbody b")).to_have_text(["8.00 ms", "3.00 ms"])
    expect(section.locator("tbody tr").first).to_contain_text(
        re.compile(r"1. near.*mkldnn.*7.75 ms.*250 µs", re.S)
    )
    expect(section.locator("tbody th").last).to_contain_text(HOSTILE)
    expect(section.locator(".notice li")).to_contain_text(["overstated"])
    section.locator(".chart").scroll_into_view_if_needed()
    expect(section.locator(".scatterlayer .point")).to_have_count(5)
    expect(section.locator(".annotation-text")).to_have_text(["1", "2"])
    expect(section.locator(".chart")).to_contain_text("DRAM")
    page.set_viewport_size({"width": 390, "height": 800})
    page.reload()
    assert_fits_a_phone(page)
