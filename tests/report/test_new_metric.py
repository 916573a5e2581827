"""A declaration is all that a stored column needs to become a metric everywhere."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.history.nights import evidenced, timed, write

EXPORTS = {
    "bencher": '"preparation (lower is better)": {"value": 5100.0}',
    "github-action-benchmark": ' preparation", "unit": "ns", "value": 5100.0',
    "pytorch-v3": '"name": "preparation", "unit": "ns", "benchmark_values": [5100.0]',
    "pytest-benchmark": '"preparation": 5100.0',
    "csv": ",5100.0",
    "junit": "preparation 5.10 µs",
    "markdown": "preparation 5.10 µs",
}
ACCEPT = "accept --all --reason r"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A history in which the new metric rises by 2%: past its own threshold, and under --threshold."""
    folder = tmp_path_factory.mktemp("metric")
    write(folder / "results", range(12), lambda n: [evidenced(timed(n), prepare_ns=5e3 if n < 6 else 5.1e3)])
    return folder


@pytest.fixture(scope="module")
def ran(folder):
    """Each command's exit status and output. They run in this order, in one new process."""
    lines = [*(f"export --format {name}" for name in EXPORTS), "show", "report"]
    lines += ["regressions --json", ACCEPT, "regressions"]
    command = [sys.executable, "-m", "tests.report.new_metric", folder, *lines]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2])
    return dict(zip(lines, json.loads(printed), strict=True))


def test_it_raises_an_alert_that_can_be_accepted(ran, folder):
    status, text = ran["regressions --json"]
    [change] = json.loads(text)["others"]
    assert (status, change["metric"], change["direction"]) == (1, "preparation", "longer to prepare")
    assert "5.00 µs  5.10 µs" in ran[ACCEPT][1]
    assert "metric: preparation" in (folder / "bench-accepted.yaml").read_text()
    assert ran["regressions"][0] == 0


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_holds_it(ran, name):
    _, text = ran[f"export --format {name}"]
    assert EXPORTS[name] in (json.dumps(json.loads(text)) if text[0] in "[{" else text)


def test_the_terminal_and_the_pages_show_it(ran, page, folder):
    assert "preparation 5.10 µs" in ran["show"][1]
    page.goto((folder / ran["report"][1].strip()).as_uri())
    expect(page.locator(".event h3")).to_contain_text("▲ 2.0% longer to prepare")
    page.locator(".tile").first.click()
    expect(page.locator(".results td")).to_contain_text("preparation 5.10 µs")
    page.locator(".results td a").click()
    expect(page.locator(".facts div", has_text="Preparation")).to_contain_text("5.10 µs")
    expect(page.locator("#preparation .unit")).to_have_text("µs")
