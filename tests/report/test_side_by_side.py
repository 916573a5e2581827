"""The page of two runs against `bench diff`, in real Chromium."""

import math
import random
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from bench.commands.comparing.diff import diff
from bench.commands.stored.report import report
from bench.records import Timing
from tests.history.nights import evidenced
from tests.report.stores import manifest, result, store

COUNTS = {
    "more": [(1e6,), (1.09e6,)],
    "fewer": [(1e6, "counters", 5e3), (8e5,)],
    "as_many": [(1e6,), (1.07e6, "counters", 5e3)],
    "otherwise": [(1e6,), (2e6, "valgrind")],
}


def noisy(rng, name, factor, status="ok"):
    made = result(name=name, status=status)
    time = factor * 1e6 * (1 + rng.expovariate(60))
    mean = time * (2 if name == "n0" and factor > 1 else 1)
    timing = Timing(time, 0.01, mean_ns=mean, margin=rng.choice([0.02, 0.02, 0.02, 0.3, None]))
    return replace(made, timing=timing) if status in ("ok", "unchecked") else made


def counted(name, count, source="counters", time_ns=None):
    return evidenced(result(name=name, time_ns=time_ns), instructions=count, count_source=source)


def canaries(time):
    return {"canaries": {"runtime": "torch", "fastest_ns": [time] * 3, "quiet_ns": [1e3] * 3}}


@pytest.mark.parametrize(
    "details", [({}, {}), (canaries(1e3), canaries(1e3)), (canaries(1e3), canaries(1035))]
)
def test_two_runs_get_the_verdicts_of_diff(page, tmp_path, details):
    size = 36
    rng = random.Random(size)
    statuses = {"broke": ("ok", "wrong"), "mended": ("crashed", "ok"), "still": ("error", "error")}
    factors = {f"n{n}": (1, (1, 1, 1.1, 3, 0.3, 0.9)[n % 6]) for n in range(size)}
    factors["n0"] = 1, 1.01  # and slow calls double its mean
    for day in (0, 1):
        results = [noisy(rng, name, own[day]) for name, own in factors.items()]
        results += [noisy(rng, name, 1, own[day]) for name, own in statuses.items()]
        results += [noisy(rng, "unsure", 9**day, "unchecked"), noisy(rng, f"only{day}", 1)]
        results += [counted(name, *own[day]) for name, own in COUNTS.items()]
        store(tmp_path, rng.sample(results, len(results)), day, details=details[day])
    store(tmp_path, [result(time_ns=1.0, name="unrelated")], 2)
    page.goto((report(tmp_path, tmp_path / "out", threshold=8).index.parent / "side-by-side.html").as_uri())
    rows = page.locator(".list tbody tr")
    expect(rows).to_have_count(size + 6 + len(COUNTS))
    names, verdicts = (rows.locator(cell).all_text_contents() for cell in ("th a", ".verdict"))
    shown = {name.split()[0]: verdict.split()[1] for name, verdict in zip(names, verdicts, strict=True)}
    judged = diff(manifest(0).id, manifest(1).id, tmp_path, 8).run.results
    wanted = {each.case.name: each.verdict.verdict for each in judged}
    assert shown == wanted | {"unsure": "unchecked", "only0": "removed", "only1": "added"}
    assert {"slower", "faster", "inconclusive", "broken", "fixed"} <= set(wanted.values())
    assert [wanted.pop(name) for name in COUNTS] == ["slower", "faster", "same", "skipped"]
    assert ("same" in wanted.values()) == bool(details[0])
    assert next(iter(shown)) == "broke"
    page.get_by_role("button", name="Change").click()
    texts = [text.replace("−", "-") for text in rows.locator(".size b").all_text_contents()]
    sizes = [abs(math.log(float(t[:-1]) if t[-1] == "×" else 1 + float(t[:-1]) / 100)) for t in texts]
    assert sizes == pytest.approx(sorted(sizes, reverse=True), abs=0.02) and len(sizes) == size + 3
