import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import bench as api
from bench.errors import BenchError
from bench.records import Run, Shard
from bench.runner.shards import take_shard
from bench.store import writer
from bench.store.reader import open_store
from bench.suite.load.loader import load_cases

SEALED = open_store(Path(__file__).parents[1] / "fixtures" / "store-format-1").find("sealed").read()


def shard_of(index, run_id, count=2, **changes):
    shard = Shard(index, count, "night")
    manifest = replace(SEALED.manifest, id=run_id, time=f"2026-01-01T00:00:0{run_id[-1]}+00:00", shard=shard)
    return Run(replace(manifest, **changes), SEALED.results[index - 1 :: count])


@pytest.mark.parametrize("count", [1, 2, 5])
def test_shards_have_each_case_once_keep_backends_together_and_do_not_move(count):
    cases = load_cases(["smoke", "resnet50"])

    def places(some):
        parts = (take_shard(some, f"{index}/{count}", None) for index in range(1, count + 1))
        return [(case.id, part.index) for part, own in parts for case in own]

    place = dict(places(cases))
    assert len(places(cases)) == len(place) == len(cases)
    assert set(place.values()) == set(range(1, count + 1))
    points = [((case.suite, case.name, case.label), place[case.id]) for case in cases]
    assert len(set(points)) == len(dict(points))
    assert dict(places(cases[::-3])).items() <= place.items()


@pytest.mark.parametrize(
    ("shard", "group"), [("0/2", "g"), ("3/2", "g"), ("2", "g"), (None, "g"), ("1/2", "")]
)
def test_a_bad_shard_or_group_is_refused(shard, group):
    with pytest.raises(BenchError, match="shard"):
        take_shard([], shard, group)


def test_shards_copied_into_one_store_read_as_one_run_and_a_missing_one_is_named(
    bench, write_suite, tmp_path, monkeypatch
):
    sizes = {"params": {"input": [2, 8]}, "matrix": {"out_features": [1, 2, 3, 4, 5, 6]}}
    suite = write_suite([{"name": "fc", "op": "linear", **sizes}])
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    options = "--group", "g", "--rounds", "1", "--visit-ms", "1", "--json"
    own = [
        json.loads(bench("run", suite, "--shard", f"{index}/2", "--results", index, *options).stdout)
        for index in (1, 2)
    ]
    assert "shard 1/2 is missing from group 'g'" in bench("show", "--results", 2).stderr
    shutil.copytree(tmp_path / "1", tmp_path / "2", dirs_exist_ok=True)
    shown = bench("show", own[1]["run"], "--results", 2, "--json")
    assert (json.loads(shown.stdout)["results"], shown.stderr) == (own[0]["results"] + own[1]["results"], "")
    frame = api.load(tmp_path / "2")
    assert (sorted(frame.id), set(frame.run)) == (sorted(c.id for c in load_cases([suite])), {own[0]["run"]})
    assert (tmp_path / "summary.md").read_text().count("| ok |") == 6


def test_each_shards_results_keep_its_machine(tmp_path):
    other = replace(SEALED.manifest.machine, cpu="another")
    writer.add_finished(tmp_path, [shard_of(1, "r1"), shard_of(2, "r2", machine=other)])
    stored = open_store(tmp_path).find("night")
    run = stored.read()
    keys = [run.manifest.machine_key(result.evidence) for result in run.results]
    assert keys == stored.table(["machine"])["machine"].to_pylist()
    assert [run.manifest.machine_of(key) for key in (keys[0], keys[-1])] == [SEALED.manifest.machine, other]


def test_a_shard_that_ran_again_replaces_its_first_try_and_another_commit_stays_apart(tmp_path):
    tries = [shard_of(1, "r1"), shard_of(2, "r2"), shard_of(2, "r3"), shard_of(1, "r4", commit="next")]
    writer.add_finished(tmp_path, tries)
    runs = open_store(tmp_path).runs
    assert [[part.manifest.id for part in run.parts] for run in runs] == [["r1", "r3"], ["r2"], ["r4"]]
    assert [run.read().missing_shards for run in runs] == [(), (1,), (2,)]
