"""A slower case's cause and profile, from the store to each output."""

from dataclasses import replace

from playwright.sync_api import expect

import bench
from bench.commands.stored.report import report
from bench.records import CallFacts, PlaceTime, Profile, Verdict
from bench.stats.geometric_means import groups_of
from bench.store.reader import open_store
from tests.report.stores import BUILD, HOSTILE, result, store


def slower(name, cause):
    functions = PlaceTime(HOSTILE, "libm", 0, 3e6), PlaceTime("fast_exp", "mine", 15e5, 0.5e6)
    calls = CallFacts(15e5, copies=1), CallFacts(35e5, copies=3)
    verdict = Verdict("slower", 2.3, 2.2, 2.4, base_status="ok", base_time_ns=15e5, cause=cause)
    return replace(result(time_ns=35e5, name=name), verdict=verdict, profile=Profile(functions, (), *calls))


def test_cases_with_one_cause_form_a_group_and_the_page_draws_their_profiles(page, tmp_path):
    causes = "more copies", "more copies", "not found", "not found"
    results = [slower(f"case{n}", cause) for n, cause in enumerate(causes)]
    groups = groups_of(results)
    assert [(each["label"], len(each["ids"])) for each in groups if "cause" in each["label"]] == [
        ("slower: cause: more copies", 2)
    ]
    details = {"threshold": 5, "across": None, "identical": False, "differences": [], "groups": groups}
    store(tmp_path, results, kind="compare", base=BUILD, details=details, label="c")
    assert [each.profile for each in open_store(tmp_path).runs[0].read().results] == [
        r.profile for r in results
    ]
    assert "and 1 more: more copies" in bench.export("c", "markdown", results=tmp_path).text
    assert "cause: more copies" in bench.export("c", "junit", results=tmp_path).text
    page.goto(report(tmp_path, tmp_path / "out", "c").index.as_uri())
    expect(page.locator(".cause")).to_have_text([f"Cause: {cause}" for cause in causes])
    expect(page.locator(".profile[open]")).to_have_count(2)
    first = page.locator(".profile").first
    expect(first.locator("li code")).to_have_text([HOSTILE, "fast_exp"])
    expect(first.locator("li b")).to_have_text(["+3.00 ms", "-1.00 ms"])
    lost, won = (first.locator(f".bars .{kind}").bounding_box()["width"] for kind in ("lost", "won"))
    assert round(lost / won) == 3
    expect(first.locator("dl")).to_contain_text("1 → 3")
