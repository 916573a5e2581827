import json
import os
import random
import subprocess
import sys
from dataclasses import replace

import pytest

from bench.commands.comparing.diff import diff
from bench.errors import BenchError
from bench.records import Blocks, Build, Case, GateResult, Machine, Manifest, Run, Visit
from bench.report.views.results import disturbance
from bench.stats.machine_speed import canary_details
from bench.stats.summary import summarise_all
from bench.store import writer
from bench.store.reader import open_store

BUILD = Build("2.13.0", "abc", "3.11.0", "", "AVX2", "f")
MACHINE = Machine("cpu", "x86_64", (), 2, "Linux")


@pytest.fixture
def store(tmp_path):
    """Stores a run from each case's three rounds, or from its status."""

    def add(label, cases, jitter=0.001, canaries=None, **facts):
        visits = {}
        for name, rounds in cases.items():
            visits[name] = [Visit(name, 0, GateResult(rounds, "it is off"))]
            if not isinstance(rounds, str):
                blocks = [(time, time * (1 + jitter), time * (1 + jitter)) for time in rounds]
                beside = (canaries[name] if canaries else 10,)
                visits[name] = [
                    Visit(name, n, GateResult("ok"), Blocks(each, 1, beside, each, interpreter=n))
                    for n, each in enumerate(blocks)
                ]
        results = summarise_all([Case(name, "s", name, "custom") for name in cases], visits)
        manifest = replace(Manifest(label, "2026-01-01T00:00:00+00:00", BUILD, MACHINE), **facts)
        (tmp_path / "results").mkdir(exist_ok=True)
        earlier = [run.manifest for run in open_store(tmp_path / "results").runs]
        manifest = replace(manifest, details={"canaries": canary_details(results, "x", manifest, earlier)})
        writer.add_finished(tmp_path / "results", [Run(manifest, results)])
        return tmp_path / "results"

    return add


def test_verdicts_and_the_cases_that_came_and_went(store, bench):
    steady = [100, 100.2, 100]
    store(
        "a", {"same": steady, "slow": steady, "noisy": steady, "bad": steady, "good": "wrong", "gone": steady}
    )
    later = {"same": steady, "slow": [150] * 3, "noisy": [120, 190, 150], "bad": "wrong", "good": steady}
    store("b", {**later, "new": steady}, build=replace(BUILD, torch="2.14.1"))
    done = bench("diff", "a", "b", "--json")
    document = json.loads(done.stdout)
    assert done.returncode == 1
    assert [r["verdict"] for r in document["results"]] == [
        "same",
        "slower",
        "inconclusive",
        "broken",
        "fixed",
    ]
    assert [[case["name"] for case in document[kind]] for kind in ("added", "removed")] == [["new"], ["gone"]]
    assert document["differences"] == ["torch is 2.13.0 in base and 2.14.1 in head."]
    printed = bench("diff", "a", "b", "-k", "noisy or gone", "--fail-on", "inconclusive")
    assert printed.returncode == 1
    assert "were not paired" in printed.stdout
    assert "Head adds 0 cases, and removes 1." in printed.stdout
    assert "removed: s/gone" in printed.stdout
    assert bench("diff", "a", "b", "-k", "noisy").returncode == 0
    assert bench("diff", "a", "b", "-k", "gone").returncode == 3


def test_runs_from_different_machines_are_refused_unless_allowed(store):
    store("a", {"x": [1, 1, 1]})
    results = store("b", {"x": [1, 1, 1]}, machine=replace(MACHINE, cores=8))
    with pytest.raises(BenchError, match=r"different machines.*2 cores.*8 cores"):
        diff("a", "b", results)
    assert diff("a", "b", results, any_machine=True).run.results[0].verdict.ratio == 1


def test_a_machine_that_flips_between_two_speeds_raises_no_alert_below_their_gap(store):
    rng = random.Random(0)

    def rounds(time):
        return [time * rng.choice([1, 1.6]) * rng.uniform(1, 1.03) for _ in range(3)]

    def store_with_canaries(label, times):
        cases = {name: rounds(time) for name, time in times.items()}
        speeds = {name: 14 if min(cases[name]) > 1.5 * time else 10 for name, time in times.items()}
        return store(label, cases, canaries=speeds)

    store_with_canaries("a", {f"c{n}": 100 for n in range(200)} | {"real": 100})
    results = store_with_canaries("b", {f"c{n}": 100 for n in range(200)} | {"real": 400})
    *unchanged, real = (result.verdict for result in diff("a", "b", results).run.results)
    assert sum(verdict.ratio > 1.4 for verdict in unchanged) > 10
    assert {verdict.verdict for verdict in unchanged} <= {"same", "inconclusive"}
    assert real.verdict == "slower"


def test_a_short_run_that_lay_wholly_in_a_slow_spell_raises_no_alert(store):
    store("a", {"x": [100] * 3})
    results = store("b", {"x": [160] * 3}, jitter=0.04, canaries={"x": 13})
    assert diff("a", "b", results).run.results[0].verdict.verdict == "inconclusive"


def test_canaries_decide_the_quiet_cases_and_leave_the_disturbed_ones_in_doubt(store):
    two_speeds = [100, 160, 160]
    cases = {  # base's rounds, head's, head's canaries, and the verdict
        "steady": ([100] * 3, [100] * 3, 10.2, "same"),
        "uneven": (two_speeds, two_speeds, 10.2, "inconclusive"),
        "one lucky layout": ([100, 120, 120], [120] * 3, 10, "inconclusive"),
        "slower": ([100] * 3, [112] * 3, 10, "slower"),
        "within its own unevenness": (two_speeds, [130] * 3, 10, "inconclusive"),
        "disturbed": ([100] * 3, [150] * 3, 13, "inconclusive"),
        "slower though disturbed": ([100] * 3, [400] * 3, 13, "slower"),
    }
    base, head, canaries, wanted = ({name: case[n] for name, case in cases.items()} for n in range(4))
    store("a", base, canaries=dict.fromkeys(cases, 10))
    judged = {r.case.name: r.verdict for r in diff("a", "b", store("b", head, canaries=canaries)).run.results}
    assert {name: each.verdict for name, each in judged.items()} == wanted
    assert judged["disturbed"].ratio_low < 1


def test_a_run_that_was_disturbed_throughout_says_so_and_is_no_baseline(store, bench):
    store("first", {"x": [160] * 3}, canaries={"x": 14})
    store("quiet", {"x": [100] * 3}, canaries={"x": 10})
    results = store("slow", {"x": [160] * 3}, canaries={"x": 14})
    for base, head in ("first", "quiet"), ("quiet", "slow"):
        assert diff(base, head, results).run.results[0].verdict.verdict == "inconclusive"
    assert disturbance(open_store(results).find("quiet").read()) is None
    assert "disturbed for most of this run: fixed workloads took 40% longer" in bench("show", "slow").stdout


@pytest.mark.parametrize("other", [{"timing_method": 2}, {"kind": "import"}])
def test_runs_that_were_not_timed_alike_show_only_a_large_change(store, other):
    store("a", {"small": [100] * 3, "large": [100] * 3})
    results = store("b", {"small": [130] * 3, "large": [300] * 3}, **other)
    if "kind" in other:  # which has no canaries
        path = results / "b" / "manifest.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | {"details": {"tool": "x"}}))
    assert [r.verdict.verdict for r in diff("a", "b", results).run.results] == ["inconclusive", "slower"]


def test_where_it_cannot_decide_it_gives_the_comparison_that_can(bench, write_suite, tmp_path):
    kernels = "def kernel(x): return x * 2"
    suite = write_suite("- {name: b, op: custom, call: 'kernels.py:kernel', args: [{shape: 9}]}", kernels)
    for label, threads in ("a", "1"), ("b", "2"):
        env = {**os.environ, "MKL_NUM_THREADS": threads}
        assert bench("run", suite, "--rounds", 1, "--label", label, env=env).returncode == 0
    (judged,) = json.loads(bench("diff", "a", "b", "--threshold", 50, "--json").stdout)["results"]
    if judged["verdict"] != "inconclusive":  # one round on a busy machine may differ by any factor
        threshold = 100 * (max(judged["ratio"], 1 / judged["ratio"]) - 1)
        (judged,) = json.loads(bench("diff", "a", "b", "--threshold", threshold, "--json").stdout)["results"]
    command = (
        judged["explanation"].partition("in turns: ")[2].replace("bench ", f"{sys.executable} -m bench ")
    )
    compared = json.loads(
        subprocess.run(f"{command} --json", shell=True, cwd=tmp_path, capture_output=True).stdout
    )
    assert compared["differences"] == ["MKL_NUM_THREADS is '1' in base and '2' in head."]
    assert [each["id"] for each in compared["results"]] == [judged["id"]]
