import json

from bench.store.reader import open_store
from bench.suite.load.loader import load_cases
from tests.jobs.dask_cluster import dask_cluster


def test_shards_of_a_comparison_on_a_cluster_read_as_one_and_reach_the_job_summary(
    bench, write_suite, tmp_path, monkeypatch
):
    code = {"call": "kernels.py:kernel", "reference": "kernels.py:reference", "args": [{"shape": ["$n"]}]}
    kernels = "reference = torch.neg\nkernel = "
    (tmp_path / "old").mkdir()
    benchmarks = [{"name": "b", "op": "custom", **code, "matrix": {"n": [4, 5, 6, 7]}}]
    write_suite(benchmarks, kernels + "torch.neg")
    (tmp_path / "kernels.py").rename(tmp_path / "old" / "kernels.py")
    suite = write_suite(benchmarks, kernels + "torch.exp")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    command = "compare", suite, "--base-root", "old", "--group", "g", "--json", "--shard"
    with dask_cluster(tmp_path, [""], "--no-nanny") as address:
        done = [bench(*command, "1/2", "--cluster", address), bench(*command, "2/2")]
    assert [each.returncode for each in done] == [1, 1], done
    (stored,) = open_store(tmp_path / "results").runs
    results = stored.read().results
    assert [r.public() for r in results] == [r for each in done for r in json.loads(each.stdout)["results"]]
    assert sorted((r.case.id, r.verdict.verdict) for r in results) == sorted(
        (case.id, "broken") for case in load_cases([suite])
    )
    assert (tmp_path / "summary.md").read_text().count("**broken**") == 4
