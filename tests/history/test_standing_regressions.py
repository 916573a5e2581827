"""A regression stays open until it is fixed or accepted, whatever happens beside it."""

import json
import random
import shutil
from dataclasses import replace
from datetime import datetime, timezone
from itertools import pairwise
from math import log1p, prod
from pathlib import Path

import numpy as np
import pytest

from bench.commands.stored.regressions import regressions
from bench.history.detect.alerts import find_shifts
from tests.history import varied
from tests.history.nights import against, commit, evidenced, judged, timed, with_canaries, write
from tests.report.stores import MACHINE, manifest, result, store

RESULTS, FILE = Path("results"), Path("bench-accepted.yaml")
FIVE = log1p(0.05)
# So many nights before the first of `write`, that every run is old enough to prune.
LONG_AGO = min((datetime.now(timezone.utc) - datetime.fromisoformat(manifest().time)).days - 200, 0)


def slower(nights, *steps, **more):
    write(RESULTS, nights, lambda n: [timed(n, steps=steps)], **more)


def rises(**options):
    return [(c["commit"], c["state"]) for c in regressions(**options).public()["changes"] if c["ratio"] > 1]


@pytest.mark.parametrize("apart", [1, 2, 3, 4])
@pytest.mark.parametrize("factors", [(2.5, 2), (2, 1.2), (1.2, 3), (1.3, 1.3), (1.1, 1.15)])
def test_two_steps_are_two_and_no_other_run_is_named_on_any_night(apart, factors):
    for seed in range(3):
        values = np.random.default_rng(seed).normal(0, 0.005, 32)
        values[20:] += np.log(factors[0])
        values[20 + apart :] += np.log(factors[1])
        for count in range(21, len(values) + 1):
            shifts = find_shifts(values[:count], FIVE).shifts
            assert {shift.place.at for shift in shifts} <= {20, 20 + apart}
            assert all(
                a.place.latest < b.place.at and a.place.at < b.place.earliest for a, b in pairwise(shifts)
            )
            opened = [shift.place.at for shift in shifts if shift.is_regression and not shift.undone]
            assert set(opened) >= {at for at in (20, 20 + apart) if count - at >= 4}
        assert np.exp([shift.size for shift in shifts]) == pytest.approx(factors, rel=0.02)


def test_two_steps_are_two_events(run):
    slower(range(10, 40), (20, 2.5), (22, 2))
    assert [event.run.manifest.commit for event in regressions().events] == [commit(20), commit(22)]


def test_two_steps_in_noise_are_not_both_put_at_the_commit_between_them(run):
    noise = np.exp(np.random.default_rng(28).normal(0, 0.03, 14))
    write(RESULTS, range(14), lambda n: [result("dense", 1e6 * noise[n] * (1, 2, 2.3)[(n >= 8) + (n >= 10)])])
    assert rises() == [(commit(8), "open"), (commit(10), "open")]


@pytest.mark.parametrize("series", ["", "series: default, "])
@pytest.mark.parametrize(
    "later", [[(22, 2)], [(21, 2)], [(21, 0.4), (22, 2.5)], [(23, 0.4), (25, 2.5)], [(22, 2), (26, 0.4)]]
)
def test_an_accepted_step_covers_no_other_commits(run, series, later):
    def nights(*numbers):
        write(RESULTS, range(*numbers), lambda n: [with_canaries(timed(n, steps=[(20, 2.5), *later]))])

    nights(12, 21)
    case = timed(0).case.id
    FILE.write_text(f"accepted:\n- {{commit: {commit(20)}, {series}reason: r, up_to: 2.7, cases: [{case}]}}")
    assert run("regressions").status == 0
    [guilty] = [night for night, factor in later if factor > 1]
    nights(21, guilty)
    for night in range(guilty, 27):
        nights(night, night + 1)
        assert [at for at, state in rises() if state == "open"] == [commit(guilty)]


def test_an_acceptance_is_for_one_series_and_an_entry_that_names_none_is_for_all(run):
    slower(range(16), (10, 1.5), series="x86")
    for night in range(16):
        store(RESULTS, [timed(night, steps=[(10, 1.5)])], night + 0.5, commit=commit(night), series="arm")
    assert run("accept", commit(10), "--series", "x86", "--reason", "r").status == 0
    assert [run("regressions", *more).status for more in (["--series", "x86"], ["--series", "arm"], [])] == [
        0,
        1,
        1,
    ]
    FILE.write_text(FILE.read_text().replace('    series: "x86"\n', ""))
    assert run("regressions").status == 0


def test_accepting_all_says_which_series_stay_open(run):
    slower(range(12), (6, 1.5), series="x86")
    for night in range(12):
        store(RESULTS, [timed(night, steps=[(6, 1.5)])], night + 0.5, commit=commit(night), series="arm")
    first, second = (run("accept", "--all", "--reason", "r") for _ in range(2))
    assert "Series x86 still has 1 open regression" in first.out and "still has" not in second.out


@pytest.mark.parametrize(("night", "state"), [(8, "accepted"), (12, "accepted"), (13, "open")])
def test_an_entry_that_names_no_series_allows_its_step_to_move_by_two_runs(run, night, state):
    slower(range(16), (10, 1.5))
    FILE.write_text(f"accepted:\n- {{commit: {commit(night)}, reason: r, cases: [{timed(0).case.id}]}}")
    assert rises() == [(commit(10), state)]


def test_an_acceptance_covers_no_other_commit_and_no_larger_step_on_another_machine(run):
    def nights(numbers, steps, **more):
        for night in numbers:
            results = [timed(night, name, own) for name, own in steps.items()]
            store(RESULTS, results, night + len(more) / 2, commit=commit(night), **more)

    nights(range(4, 18), {"a": [(10, 1.2)], "b": [(10, 3)]})
    assert run("accept", "--all", "--reason", "r").status == 0
    nights(range(4, 18), {"a": [(10, 2)], "b": [(12, 2)]}, machine=replace(MACHINE, cpu="Another"))
    assert [at for at, state in rises() if state == "open"] == [commit(10), commit(12)]


@pytest.mark.parametrize("later", [[(16, 1.4)], [(14, 1 / 1.5), (19, 1.4)]])
def test_each_step_in_the_reruns_of_one_commit_is_accepted_by_itself(run, later):
    def nights(*numbers):
        for night in range(*numbers):
            store(RESULTS, [timed(night, steps=[(8, 1.5), *later])], night, commit=commit(min(night, 8)))

    for numbers in (0, 13), (13, 24):
        nights(*numbers)
        assert run("regressions").status == 1
        assert run("accept", commit(8), "--reason", "r").status == run("regressions").status == 0
    for more in "series: default", f"cases: [{timed(0).case.id}]":
        FILE.write_text(f"accepted:\n- {{commit: {commit(8)}, reason: r, {more}}}")
        assert run("regressions").status == 0


@pytest.mark.parametrize("seed", range(3))
def test_each_nights_exit_status_is_the_truth(run, seed):
    """Large steps are open from their first run. Small ones have four runs to open, and four to close."""
    rng, names = random.Random(seed), ("x86", "arm")
    standing = {name: {} for name in names}  # each regression's factor, by its night
    accepted, unsettled, seen = {name: set() for name in names}, dict.fromkeys(names, 0), set()
    for night in range(LONG_AGO, LONG_AGO + 22):
        step = rng.choice([1.15, 1.9, 2.4, 3.1]) if night > LONG_AGO + 7 and rng.random() < 0.4 else None
        for number, name in enumerate(names):
            own, moved = standing[name], None
            if step and step not in own.values() and rng.random() < 0.8:
                moved = own[night] = step
            elif (old := [at for at in own if night - at >= 4]) and rng.random() < 0.3:
                moved = own.pop(rng.choice(old))
            unsettled[name] = 4 if moved == 1.15 else unsettled[name]
            for rerun in range(1 + (rng.random() < 0.15)):
                made = with_canaries(result("dense", 1e6 * prod(own.values()) * rng.gauss(1, 0.005)))
                store(RESULTS, [made], night + number / 4 + rerun / 8, commit=commit(night), series=name)
                unsettled[name] = max(unsettled[name] - 1, 0)
        if rng.random() < 0.15:
            assert run("prune", "--keep-days", "0", "--yes").status == 0
        for name in names:
            ran = run("regressions", "--series", name, "--json")
            changes = json.loads(ran.out)["changes"]
            named = {c["commit"] for c in changes if c["state"] == "open" and c["ratio"] > 1}
            truth = {at for at in standing[name] if at not in accepted[name]}
            assert named >= {commit(at) for at in truth if standing[name][at] > 1.15}
            if not unsettled[name]:
                assert (ran.status, named) == (int(bool(truth)), set(map(commit, truth)))
                seen.add(ran.status)
                if truth and rng.random() < 0.4:
                    accepted[name].add(chosen := rng.choice(sorted(truth)))
                    assert run("accept", commit(chosen), "--series", name, "--reason", "r").status == 0
    assert seen == {0, 1}


@pytest.mark.parametrize("kind", ["run", "compare"])
def test_prune_changes_no_finding_at_any_threshold_now_or_later(run, kind):
    rng, nights = np.random.default_rng(3), 40
    noises = [varied.noise(rng, nights, each) for each in varied.NOISES * 2]
    times = np.exp([each - each[0] + log1p(0.07) * (np.arange(nights) >= 12) for each in noises])

    def results(night):
        for number, own in enumerate(times[:, night - LONG_AGO].tolist()):
            made = evidenced(result("dense", 1e6 * own, name=str(number)), peak_bytes=2**20 + 2**11 * night)
            yield judged(made, own, 1.04) if kind == "compare" else with_canaries(made)

    def add(folder, first, last):
        more = against("base") if kind == "compare" else {}
        for each in write(folder, range(LONG_AGO + first, LONG_AGO + last), results, **more)[::9] * (
            not more
        ):
            confirms = {"id": f"{each.id}-2", "details": {"confirms": each.id}, **against("good")}
            write(folder, [LONG_AGO + first], lambda n: [judged(result(name="0"), 1.2)], **confirms)

    add(RESULTS, 0, nights - 4)
    whole = shutil.copytree(RESULTS, Path("whole"))
    # At this threshold no step is found, so none is given any protection.
    assert run("prune", "--keep-days", "0", "--threshold", "500", "--yes").status == 0
    assert len(list(RESULTS.glob("2*"))) < 12
    for threshold in (5, 2):
        found = regressions(threshold=threshold).public()
        assert len(found["changes"]) > 7
        assert found == regressions(whole, threshold=threshold).public()
    for folder in (RESULTS, whole):
        add(folder, nights - 4, nights)
    assert regressions().public() == regressions(whole).public()
    shutil.copytree(whole, RESULTS, dirs_exist_ok=True)
    assert regressions().public() == regressions(whole).public()


def test_a_regression_stays_open_once_the_only_run_after_the_pruned_ones_is_deleted(run):
    monday = LONG_AGO - (LONG_AGO + 3) % 7
    slower(range(monday - 14, monday + 4), (monday - 6, 1.5))
    store(RESULTS, [timed(0, suite="another")], monday + 2.5)
    assert run("prune", "--keep-days", "0", "--yes").status == 0
    shutil.rmtree(RESULTS / manifest(monday + 3).id)
    assert run("regressions").status == 1
    assert run("report").status == run("accept", "-k", "conv", "--reason", "r").status == 0


def test_prune_keeps_a_label_in_each_series_and_the_site_links_to_no_pruned_run(run):
    monday = LONG_AGO - (LONG_AGO + 3) % 7
    for number, name in enumerate(("x86", "arm")):
        for night in range(4):
            label = "v1" if night == 1 else None
            store(RESULTS, [timed(night)], monday + night + number / 2, series=name, label=label)
    gone = [manifest(monday + day).id for day in (2, 2.5)]
    assert run("prune", "--yes").status == run("report").status == 0
    assert sorted(path.name for path in (RESULTS / "pruned").iterdir()) == gone
    site = "".join(path.read_text("utf-8") for path in Path("reports").rglob("*.*"))
    assert [f"{name}.html" in site for name in (*gone, manifest(monday + 1).id)] == [False, False, True]
    (RESULTS / "pruned" / gone[0] / "results.parquet").write_text("")
    assert run("regressions").status == 2
