"""Real workers. Planted changes are huge and the threshold is wide, so that no load can turn a verdict."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from itertools import product

import psutil
import pytest

from bench.commands.comparing.compare import compare
from bench.commands.comparing.pairing import describe_rivals, pair_builds, pair_rivals
from bench.errors import BenchError
from bench.store.reader import open_store
from bench.suite.load.loader import load_cases

KERNELS = """
HEAD = os.environ.get("SIDE") == "head"
def plain(x): return x * 2
def heavy(x):
    for _ in range(200): torch.cat([x, x]).sin()
    return x * 2
steady = plain
slowed = heavy if HEAD else plain
sped = plain if HEAD else heavy
def spoiled(x): return x * (3 if HEAD else 2)
def mended(x): return x * (2 if HEAD else 3)
def hopeless(x): return x * 3
def dies(x): return os.abort() if HEAD else x * 2
def in_place(x): return x.neg_()
"""
WIDE = "--threshold", 150, "--budget", 600


def custom(name, **keys):
    base = {"name": name, "op": "custom", "call": f"kernels.py:{name}", "reference": "kernels.py:plain"}
    return base | {"args": [{"shape": [32, 32]}]} | keys


def test_every_verdict_is_reached_stored_and_shown_again(bench, write_suite, tmp_path):
    names = "steady", "slowed", "sped", "spoiled", "mended", "hopeless", "dies"
    suite = write_suite([*map(custom, names), custom("in_place", reference="kernels.py:in_place")], KERNELS)
    sides = "--head-env", "SIDE=head", "--head-env", "API_TOKEN=hush"
    done = bench("compare", suite, *sides, *WIDE, "--json", "--markdown", "out/c.md")
    document = json.loads(done.stdout)
    found = {result["name"]: result for result in document["results"]}
    assert done.returncode == 1
    assert {name: result["verdict"] for name, result in found.items()} == {
        "steady": "same",
        "slowed": "slower",
        "sped": "faster",
        "spoiled": "broken",
        "mended": "fixed",
        "hopeless": "skipped",
        "dies": "broken",
        "in_place": "same",
    }
    slowed = found["slowed"]
    assert 2.5 < slowed["ratio_low"] < slowed["ratio"] < slowed["ratio_high"]
    assert slowed["time_ns"] / slowed["base_time_ns"] == pytest.approx(slowed["ratio"])
    assert [name for name, result in found.items() if result["cause"]] == ["slowed"] and slowed["functions"]
    assert "SIGABRT" in found["dies"]["explanation"]
    assert all(found[name]["time_ns"] is found[name]["ratio"] is None for name in names[3:])
    assert document["differences"] == [
        "API_TOKEN is set differently.",
        "SIDE is set differently.",
    ]
    assert not document["identical"]
    assert len(document["groups"][0]["ids"]) == 4
    assert "**slower** | slowed" in (tmp_path / "out/c.md").read_text()

    assert json.loads(bench("show", "--json").stdout) == document
    table = [line.split()[0] for line in bench("show").stdout.split("\n\n")[1].splitlines()]
    assert table == ["verdict", "broken", "skipped", "broken", "slower", "faster", "fixed", "same", "same"]


@pytest.mark.parametrize(("budget", "least"), [(600, 600), (None, 30)])
@pytest.mark.new_processes
def test_the_manifest_has_the_budget_and_the_seeds_that_the_interpreters_had(
    write_suite, tmp_path, budget, least
):
    seen = tmp_path / "seen"
    kernels = (
        f"print(os.environ['PYTHONHASHSEED'], file=open({str(seen)!r}, 'a'))\ndef plain(x): return x * 2"
    )
    compare(
        write_suite([custom("plain")], kernels), threshold=150, budget=budget, results=tmp_path / "results"
    )
    details = open_store(tmp_path / "results").find().manifest.details
    stored = [each["hash_seed"] for each in details["seeds"]["interpreters"]]
    assert len(stored) >= 2 and stored == list(dict.fromkeys(map(int, seen.read_text().split())))
    assert least <= details["budget"] <= 600 and isinstance(details["seeds"]["seed"], int)


def test_each_root_has_its_own_kernels_and_bases_reference_judges_both(write_suite, tmp_path):
    source = "def plain(x): return x * {}\ndef edited(x): return x * {}\ndef mended(x): return x * {}\n"
    suite = write_suite([custom("edited"), custom("mended")], source.format(2, 2, "None"))
    (tmp_path / "new").mkdir()
    (tmp_path / "new/kernels.py").write_text(source.format(3, 3, 2))
    run = compare(suite, head_root=tmp_path / "new", results=tmp_path / "results")
    assert [(r.verdict.verdict, r.status) for r in run.results] == [("broken", "wrong"), ("fixed", "ok")]
    assert "they differ in kernels.py" in run.manifest.details["differences"][0]


def test_a_large_head_gets_bounds_that_base_never_needed_unless_it_changed_the_reference(
    write_suite, tmp_path
):
    source = "def plain(x): return x.tanh() * {}\nother = torch.tanh\ndef edited(x): return x.tanh() * {}\n"
    source += "def rough(x):\n    y = x.tanh()\n    y[900, 5] *= {}\n    return y\n"
    large = {"args": [{"shape": [2048, 520], "fill": "uniform"}]}
    benchmarks = [custom("edited") | large, custom("rough") | large | {"reference": "kernels.py:other"}]
    suite = write_suite(benchmarks, source.format(1, 1, 1))
    (tmp_path / "new").mkdir()
    (tmp_path / "new/kernels.py").write_text("import torch\n" + source.format(1.01, 1.01, 1.00007))
    run = compare(suite, head_root=tmp_path / "new", threshold=150, results=tmp_path / "results")
    assert [result.status for result in run.results] == ["wrong", "ok"], run.results[1].reason
    assert run.results[1].evidence.bound_used > 0.5


def test_cpp_is_built_from_each_root_and_a_wrong_edit_is_broken(write_suite, tmp_path):
    source = """
    #include <ATen/core/Tensor.h>
    #include <torch/library.h>
    TORCH_LIBRARY(edited, library) {
      library.def("steady(Tensor x) -> Tensor", [](const at::Tensor& x) { return x.mul(2); });
      library.def("spoiled(Tensor x) -> Tensor", [](const at::Tensor& x) { return x.mul(FACTOR); });
    }
    """
    names = "steady", "spoiled"
    suite = write_suite(
        [custom(name, call=f"torch.ops.edited.{name}", sources="ops.cpp", cflags="-O0") for name in names],
        KERNELS,
    )
    (tmp_path / "new").mkdir()
    shutil.copy(tmp_path / "kernels.py", tmp_path / "new")
    (tmp_path / "ops.cpp").write_text(source.replace("FACTOR", "2"))
    (tmp_path / "new/ops.cpp").write_text(source.replace("FACTOR", "3"))
    run = compare(suite, head_root=tmp_path / "new", threshold=150, budget=600, results=tmp_path / "results")
    assert [(r.verdict.verdict, r.status) for r in run.results] == [("same", "ok"), ("broken", "wrong")]
    assert "they differ in ops.cpp" in run.manifest.details["differences"][0]


def test_rivals_are_set_against_the_first_at_two_threads_in_a_reused_worker(write_suite, tmp_path):
    impls = [f"kernels.py:{name}" for name in ("plain", "heavy", "hopeless")]
    suite = write_suite([custom("b", call="$impl", matrix={"impl": impls}, threads=2)], KERNELS)
    run = compare(
        suite, across="impl", threshold=150, budget=600, isolation="spawn", results=tmp_path / "results"
    )
    assert [r.verdict.verdict for r in run.results] == ["slower", "broken"]
    assert {r.verdict.base_id for r in run.results} == {load_cases([suite])[0].id}
    assert not run.manifest.details["identical"]


def test_rivals_share_everything_but_the_key(write_suite):
    linear = {
        "name": "l",
        "op": "linear",
        "backend": ["mkldnn", "dense", "native"],
        "params": {"input": [2, 4]},
    }
    cases = load_cases([write_suite([linear | {"matrix": {"out_features": [3, 5]}}])])
    assert [
        (p.base.backend, p.head.backend, p.base.params == p.head.params)
        for p in pair_rivals(cases, "backend")
    ] == [
        ("mkldnn", "dense", True),
        ("mkldnn", "native", True),
    ] * 2
    by_size = pair_rivals(cases, "out_features")
    assert [(p.base.matrix, p.head.matrix, p.base.backend == p.head.backend) for p in by_size] == [
        ({"out_features": 3}, {"out_features": 5}, True)
    ] * 3
    with pytest.raises(BenchError, match="did you mean 'backend'"):
        pair_rivals(cases, "backends")
    with pytest.raises(BenchError, match="no selected benchmark has two values"):
        pair_rivals(cases, "dtype")


def test_across_compares_or_names_every_rival_and_takes_several_keys(write_suite):
    linear = {"name": "l", "op": "linear", "params": {"input": [2, 4], "out_features": 3}}
    axes = {"backend": ["dense", "mkldnn"], "mode": ["eager", "script", "compile"]}
    kept = ("dense", "eager"), ("mkldnn", "script"), ("dense", "compile")
    exclude = [dict(zip(axes, each, strict=True)) for each in product(*axes.values()) if each not in kept]
    cases = load_cases([write_suite([linear | axes | {"exclude": exclude}])])

    def compared(across):
        pairs = pair_rivals(cases, across)
        assert {(pair.base.backend, pair.base.mode) for pair in pairs} == {kept[0]}
        return [(p.head.backend, p.head.mode) for p in pairs], list(describe_rivals(cases, pairs, across))

    heads, (_, also, left) = compared("backend")
    assert heads == [kept[1]]
    assert "also has another mode for l 2x4 → 3 script mkldnn" in also
    assert "Not compared" in left and "compile dense" in left and "--across backend,mode" in left
    assert compared("backend, mode") == (
        [*kept[1:]],
        ["Base is the first backend and mode of each benchmark: dense eager."],
    )


def test_a_root_must_hold_the_suites_files(write_suite, tmp_path):
    cases = load_cases([write_suite([custom("plain")], KERNELS)])
    with pytest.raises(BenchError, match="the head's root: there is no folder"):
        pair_builds(cases, None, tmp_path / "absent")
    (tmp_path / "empty").mkdir()
    with pytest.raises(BenchError, match=r"the base's root: cannot read .*kernels\.py"):
        pair_builds(cases, tmp_path / "empty", None)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"base": "/no/such/python"}, "base: no Python interpreter at /no/such/python"),
        ({"threshold": float("nan")}, "a percentage above 0"),
        ({"budget": 0}, "seconds above 0"),
        ({"head_env": {"A": 1}}, "cannot be an environment variable"),
        ({"across": "backend", "base_env": {"A": "1"}}, "within one build"),
    ],
)
def test_bad_options_are_named_and_store_nothing(tmp_path, options, cause):
    with pytest.raises(BenchError, match=cause):
        compare("smoke", results=tmp_path / "results", **options)
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("raise ModuleNotFoundError(\"No module named 'torch'\")", "has no torch"),
        ("import os; os.abort()", "SIGABRT"),
    ],
)
def test_a_side_that_cannot_import_torch_is_bad_input(bench, tmp_path, source, cause):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/torch.py").write_text(source)
    done = bench("compare", "smoke", "--base-env", f"PYTHONPATH={tmp_path / 'site'}")
    assert done.returncode == 2
    assert done.stderr.startswith("error: base: ")
    assert cause in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_the_idle_side_is_stopped_and_kill_9_leaves_no_process(bench, write_suite, tmp_path):
    conv = {"input": [1, 32, 56, 56], "out_channels": 32, "kernel_size": 3}
    suite = write_suite([{"name": "c", "op": "conv2d", "params": conv, "threads": 2}])
    command = [sys.executable, "-m", "bench", "compare", suite, "--threshold", "0.01"]
    with psutil.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as controller:
        assert controller.stderr.readline().startswith("Both sides are the same binaries")
        stopped = False
        while not stopped:
            assert controller.poll() is None
            # A worker's copies are no descendants of it, but they are in its folder.
            family = [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(tmp_path)]
            with contextlib.suppress(psutil.Error):
                stopped = any(member.status() == psutil.STATUS_STOPPED for member in family)
        controller.kill()

    def lingers(member):
        with contextlib.suppress(psutil.Error):
            return member.is_running() and member.status() != psutil.STATUS_ZOMBIE

    for _ in range(600):
        if not any(map(lingers, family)):
            break
        time.sleep(0.1)
    assert not any(map(lingers, family))
    shown = json.loads(bench("show", "--json").stdout)
    assert (shown["finished"], shown["identical"]) == (False, True)
    assert [result["verdict"] for result in shown["results"]] == ["inconclusive"]
