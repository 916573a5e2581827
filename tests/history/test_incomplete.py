"""A damaged or unfinished latest run is no good news to any command of a nightly job."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from bench.records import Invocation, Shard
from tests.history.nights import against, commit, timed, write
from tests.report.stores import MACHINE, manifest, store

RESULTS = Path("results")
NIGHT = {"series": "nightly", "commit": commit(3)}
CONFIRM = "confirm", "--series", "nightly", "--base-root", "."


def night(day=3, **more):
    return store(RESULTS, [timed(3)], day, **NIGHT | more).folder


FAULTS = {
    "unfinished": lambda: night(visited=1),
    "results cut short": lambda: (night() / "results.parquet").write_text("PAR1"),
    "results lost": lambda: (night() / "results.parquet").unlink(),
    "manifest cut short": lambda: (night() / "manifest.json").write_text("{"),
    "manifest lost": lambda: (night() / "manifest.json").unlink(),
    "a shard lost": lambda: night(shard=Shard(1, 2, "tonight", "whole")),
    "on another machine": lambda: (night(visited=1, machine=replace(MACHINE, cores=2)), night(3.1)),
    "of another suite": lambda: (night(visited=1, invocation=Invocation("", ("b",), {})), night(3.1)),
}


@pytest.fixture(autouse=True)
def good_nights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(RESULTS, range(3), lambda n: [timed(n)], series="nightly")
    store(RESULTS, [timed(0)], -1)  # the series that is shown if none has a fault


@pytest.mark.parametrize("fault", FAULTS)
def test_no_command_says_that_all_is_well(bench, fault):
    FAULTS[fault]()
    name = manifest(3).id
    for words in (CONFIRM, ["regressions"], ["accept", "--all", "--reason", "r"]):
        ran = bench(*words)
        assert (ran.returncode, name in ran.stderr, "No open" in ran.stdout) == (2, True, False), words
    assert name in json.loads(bench("regressions", "--series", "nightly", "--json").stdout)["incomplete"][0]
    assert (bench("prune", "--yes").returncode, bench("report").returncode, (RESULTS / name).exists()) == (
        0,
        0,
        True,
    )
    assert "No verdict on the latest run</h1>" in Path("reports/index.html").read_text("utf-8")
    shutil.rmtree(RESULTS / name)
    assert (bench(*CONFIRM).returncode, bench("regressions").returncode) == (0, 0)


@pytest.mark.parametrize("again", [{}, {"commit": commit(4)}, {"commit": None}])
def test_a_later_whole_run_ends_it(bench, again):
    night(visited=1)
    night(4, **again)
    assert (bench(*CONFIRM).returncode, bench("regressions").returncode) == (0, 0)


def test_a_confirmation_that_was_cut_short_fails_the_night_and_may_be_made_again(bench):
    night(3.1, visited=0, details={"confirms": night().name}, **against("good"))
    assert (bench("regressions").returncode, bench(*CONFIRM).returncode) == (2, 0)
    night(4)
    assert bench("regressions").returncode == 0
