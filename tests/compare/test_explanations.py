from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from bench.commands.comparing.side_differences import between_builds
from bench.records import (
    Build,
    Case,
    Evidence,
    GateResult,
    Machine,
    Manifest,
    Result,
    Run,
    Timing,
    Verdict,
)
from bench.report.text.markdown import comparison_markdown
from bench.report.views.comparison import ComparedCase
from bench.stats.geometric_means import groups_of
from bench.stats.status_verdicts import by_status

CONFIG = """PyTorch built with:
  - GCC 13.3
  - Intel(R) MKL-DNN v3.12.0 (Git Hash 1)
  - Build settings: BLAS_INFO=mkl, CXX_FLAGS= -O2 -DA=1 -fPIC, TORCH_VERSION=2.13.0, USE_MKL=ON, 
"""  # noqa: W291
BUILD = Build("2.13.0", "abc", "3.11.0", CONFIG, "AVX2", "f")


def judged(name, outcome, ratio, op="conv2d", backend="dense", kernels=("old",)):
    verdict = Verdict(outcome, ratio, ratio / 1.02, ratio * 1.02, base_time_ns=1000, base_kernels=("old",))
    case = Case(name, "s", name, op, backend)
    return Result(case, "ok", None, Evidence(kernels=kernels), Timing(1000 * ratio), verdict=verdict)


def comparison(results):
    details = {
        "threshold": 5,
        "across": None,
        "identical": True,
        "differences": [],
        "groups": groups_of(results),
    }
    return Run(
        Manifest("r", "", BUILD, Machine("cpu", "", (), 1, ""), base=BUILD, details=details), tuple(results)
    )


def test_changes_are_grouped_by_what_they_share():
    results = [
        judged("a", "slower", 2, kernels=("new",)),
        judged("b", "slower", 8, backend="mkldnn", kernels=("new",)),
        judged("c", "slower", 2, op="linear"),
        judged("d", "same", 1),
        judged("e", "faster", 0.5),
    ]
    everything, *groups = groups_of(results)
    assert everything["ratio"] == pytest.approx(16**0.2)
    assert [(group["label"], group["ids"]) for group in groups] == [
        ("slower: op conv2d, kernel new", ["a", "b"]),
        ("slower: backend dense", ["a", "c"]),
    ]
    assert 4 / 1.02 < groups[0]["ratio_low"] < groups[0]["ratio"] == pytest.approx(4)


def test_a_geometric_means_interval_covers_the_truth(fake_sides, compare_on):
    means = [groups_of(compare_on(fake_sides([1.0, 1.21] * 3, seed), 5)[0])[0] for seed in range(40)]
    assert sum(mean["ratio_low"] <= 1.1 <= mean["ratio_high"] for mean in means) >= 38


def test_causes_name_the_kernels_memory_and_accuracy():
    result = judged("a", "slower", 2)
    result = replace(result, evidence=Evidence(kernels=("new",), peak_bytes=4096, bound_used=0.5))
    result = replace(result, verdict=replace(result.verdict, base_peak_bytes=1024, base_bound_used=0.1))
    assert ComparedCase(result, None).explanations() == [
        "kernels: only base ran old; only head ran new",
        "peak memory: 1.00 KiB to 4.00 KiB",
        "largest error: 10.0% to 50.0% of its bound",
    ]


def test_what_differs_between_builds_is_said():
    config = CONFIG.replace("v3.12.0", "v3.13.1").replace("-O2", "-O3").replace("MKL=ON", "MKL=OFF")
    assert list(between_builds(BUILD, replace(BUILD, fingerprint="g", config=config))) == [
        "torch has the same version and commit on both sides, but the binaries that it loads differ.",
        "oneDNN is v3.12.0 in base and v3.13.1 in head.",
        "CXX_FLAGS: head adds -O3, and drops -O2.",
        "USE_MKL is ON in base and OFF in head.",
    ]
    assert not list(between_builds(BUILD, BUILD))


@pytest.mark.parametrize(
    ("base", "head", "builds", "rivals"),
    [
        ("ok", "timeout", "broken", "broken"),
        ("ok", "unsupported", "broken", "skipped"),
        ("unsupported", "ok", "fixed", "skipped"),
        ("wrong", "ok", "fixed", "fixed"),
        ("wrong", "crashed", "skipped", "skipped"),
        ("unchecked", "unchecked", "skipped", "skipped"),
    ],
)
def test_statuses_give_verdicts(base, head, builds, rivals):
    sides = GateResult(base), GateResult(head)
    assert (by_status(*sides)[0], by_status(*sides, rivals=True)[0]) == (builds, rivals)


@pytest.mark.parametrize("limit", [10, 1500, 65_000])
def test_markdown_keeps_the_worst_within_its_limit(limit):
    results = [judged(f"µ{n}", "same", 1) for n in range(3000)] + [judged("worst", "slower", 3)]
    text = comparison_markdown(comparison(results), limit)
    assert limit * 0.9 < len(text.encode()) <= limit
    if limit > 10:
        assert "| **slower** | worst | 1.00 µs | 3.00 µs | 3.00x |" in text
        assert f"{3000 - text.count('| same |'):,} more cases did not fit" in text
        assert text.count("<details>") == text.count("</details>")


def test_names_stay_text_in_markdown():
    name = "a|b <img src=x> *c* `d` [e](f) \\ @team #12 https://example.com"
    html = (
        MarkdownIt("commonmark")
        .enable("table")
        .render(comparison_markdown(comparison([judged(name, "slower", 2)])))
    )
    assert f"<td>{name.replace('<', '&lt;').replace('>', '&gt;')}</td>" in html.replace("\u2060", "")
    assert not any(live in html for live in ("@team", "#12", "https://"))
