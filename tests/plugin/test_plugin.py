"""In subprocesses, since pytest-benchmark times nothing under xdist."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

import bench
from bench.commands.stored.importing import import_results
from bench.store.reader import open_store

TESTS = """
    import time
    import pytest, torch
    import torch.nn.functional as F

    def draw(*shape):
        return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))

    def twice(x):
        return x * 2

    def test_right(checked_benchmark):
        x, w = draw(8, 16), draw(4, 16)
        output = checked_benchmark(F.linear, x, weight=w, reference=lambda x, weight: x @ weight.T)
        assert torch.equal(x, draw(8, 16)) and torch.equal(output, F.linear(x, w))

    @pytest.mark.parametrize("dtype", [torch.bfloat16])
    def test_module(checked_benchmark, dtype):
        checked_benchmark(torch.nn.Conv2d(2, 3, 3, dtype=dtype), draw(1, 2, 6, 6).to(dtype))

    def test_layouts(checked_benchmark):
        sparse, packed = draw(4, 6).relu().to_sparse_csr(), draw(6, 3).to_mkldnn()
        checked_benchmark(lambda pair: pair[0] @ pair[1].to_dense(), [sparse, packed])

    def test_training(checked_benchmark):
        checked_benchmark(torch.nn.TransformerEncoderLayer(16, 2, 32), draw(4, 2, 16))

    def test_computed_weight(checked_benchmark):
        checked_benchmark(torch.nn.utils.weight_norm(torch.nn.Linear(16, 4)), draw(4, 16))

    def test_canonical(checked_benchmark):
        checked_benchmark(lambda x: x.flip(0) * 2, draw(9), reference=twice, canonical=torch.msort)

    def test_approximate(checked_benchmark, benchmark):
        limits = {"reference": twice, "tolerance": {"sqnr_db": 40}}
        checked_benchmark(lambda x: (x * 99).round() / 49.5, draw(99), **limits)
        assert 40 < benchmark.extra_info["sqnr_db"] < 60

    def test_own_keywords(checked_benchmark):
        checked_benchmark(lambda x, tolerance, canonical: x * tolerance, draw(9), tolerance=2, canonical=1)

    def test_random(checked_benchmark):
        state = torch.manual_seed(5).get_state()
        checked_benchmark(F.dropout, draw(99))
        after = torch.get_rng_state()
        torch.set_rng_state(state)
        F.dropout(draw(99))
        assert torch.equal(after, torch.get_rng_state())

    def test_backward(checked_benchmark):
        checked_benchmark(lambda x: torch.autograd.grad(x.sin().sum(), x), draw(9).requires_grad_())

    def test_in_place(checked_benchmark):
        def grow(x):
            assert x.abs().max() < 100
            return x.mul_(3)
        x = draw(16)
        assert checked_benchmark(grow, x) is x and torch.equal(x, draw(16) * 3)

    def test_pedantic(checked_benchmark, benchmark):
        output = checked_benchmark.pedantic(twice, (draw(9),), rounds=12, iterations=3, reference=twice)
        assert torch.equal(output, draw(9) * 2) and benchmark.stats.iterations == 3

    def test_pedantic_setup(checked_benchmark):
        made, ended = [], []
        def setup():
            made.append(torch.randn(9))
            return (made[-1],), {"other": 3}
        more = {"rounds": 12, "warmup_rounds": 2}
        checked_benchmark.pedantic(torch.mul, setup=setup, teardown=lambda x, other: ended.append(x), **more)
        assert len(made) == 15 and sorted(map(id, made)) == sorted(map(id, ended))

    def test_pedantic_refills(checked_benchmark):
        x = draw(9)
        checked_benchmark.pedantic(twice, (x,), setup=lambda: x.normal_() is None, rounds=12)

    def test_pedantic_in_place(checked_benchmark):
        x = draw(9)
        checked_benchmark.pedantic(torch.Tensor.mul_, (x, 1e9), rounds=12)
        assert torch.equal(x, draw(9) * 1e9)

    def test_pedantic_iterates_in_place(checked_benchmark):
        checked_benchmark.pedantic(torch.Tensor.mul_, (draw(9), 2), iterations=2)

    def test_pedantic_idles(checked_benchmark):
        timed = []
        def setup():
            timed.append(True)
            return (draw(9),), {}
        def idles(x):
            return x if len(timed) > 1 and timed.pop() else twice(x)
        checked_benchmark.pedantic(idles, setup=setup, rounds=3, reference=twice)

    def test_off(checked_benchmark):
        checked_benchmark(lambda x: x * 2.01, draw(16), reference=twice)

    def test_remembers(checked_benchmark):
        kept = twice(draw(16))
        checked_benchmark(lambda x: kept, draw(16), reference=twice)

    def test_memoises(checked_benchmark):
        known = {}
        def memoised(x):
            if (key := tuple(x.tolist())) not in known:
                time.sleep(0.02)
                known[key] = twice(x)
            return known[key].clone()
        checked_benchmark(memoised, draw(16), reference=twice)

    def test_takes_threads(checked_benchmark, request):
        before = torch.get_num_threads()
        request.addfinalizer(lambda: torch.set_num_threads(before))
        checked_benchmark(lambda x: torch.set_num_threads(before + 1) or twice(x), draw(16), reference=twice)

    def test_slow(checked_benchmark):
        checked_benchmark(lambda x: time.sleep(0.001) or twice(x), draw(16), reference=twice)

    def test_tires(checked_benchmark):
        factors = iter([2, 2])
        checked_benchmark(lambda x: x * next(factors, 0), draw(16), reference=twice)

    def test_spoils(checked_benchmark):
        checked_benchmark(lambda x: x.mul_(2), draw(16), reference=twice)

    def test_afterwards(checked_benchmark):
        assert checked_benchmark(twice, draw(16)) is None

    def test_raises(checked_benchmark):
        checked_benchmark(lambda x: x[99], draw(16), reference=twice)

    def test_zeros(checked_benchmark):
        checked_benchmark(torch.zeros_like, draw(16))

    def test_tokens(checked_benchmark):
        checked_benchmark(torch.nn.Embedding(9, 4), torch.arange(9))

    @pytest.mark.benchmark(group="marked", min_rounds=13)
    def test_attributes(checked_benchmark, benchmark):
        assert set(dir(benchmark)) <= set(dir(checked_benchmark)) and checked_benchmark.group == "marked"
        checked_benchmark.group, checked_benchmark.extra_info["notes"] = "set", "mine"
        checked_benchmark(twice, draw(9))
        assert checked_benchmark.stats is benchmark.stats and checked_benchmark.stats["rounds"] >= 13
        checked_benchmark.extra_info["later"] = 1

    def test_decorator(checked_benchmark):
        x = draw(9)
        @checked_benchmark
        def output():
            return x * 2
        assert torch.equal(output, x * 2)

    def test_plain(benchmark):
        benchmark(sum, range(9))

    def test_plain_afterwards(benchmark):
        assert benchmark(sum, range(9)) == 0
"""
SUITE = """
    benchmarks:
      - {name: pool, op: max_pool2d, params: {input: [1, 2, 8, 8], kernel_size: 2},
         backend: [dense, dense@none]}
      - {name: naps, op: custom, call: k.py:naps, reference: torch.neg, args: &args [{shape: [4]}]}
      - {name: dies, op: custom, call: k.py:dies, reference: torch.neg, args: *args}
      - {name: errs, op: custom, call: torch.abs, reference: torch.exp, args: *args}
      - {name: known, op: custom, call: torch.abs, reference: torch.exp, args: *args,
         expect: [{status: wrong, reason: it is abs}]}
"""
KERNELS = """
    import os, time
    def naps(x):
        time.sleep(0.0003)
        return -x
    def dies(x):
        os._exit(1)
"""
RIGHT = ["test_right", "test_module[dtype0]", "test_layouts", "test_backward", "test_in_place", "test_slow"]
RIGHT += ["test_canonical", "test_approximate", "test_own_keywords", "test_random"]
RIGHT += ["test_training", "test_computed_weight", "test_tokens", "test_attributes", "test_decorator"]
RIGHT += ["test_pedantic", "test_pedantic_setup", "test_pedantic_refills", "test_pedantic_in_place"]
FAILED = {
    "test_pedantic_iterates_in_place": ("error", "only with iterations=1"),
    "test_pedantic_idles": ("wrong", "after the timing, output"),
    "test_off": ("wrong", "output["),
    "test_remembers": ("wrong", "on new values after the timing"),
    "test_memoises": ("wrong", "the kernel caches its results"),
    "test_takes_threads": ("wrong", "changed the number of threads"),
    "test_tires": ("wrong", "after the timing, output"),
    "test_spoils": ("wrong", "changed its input: args[0]"),
    "test_afterwards": ("wrong", "assert"),
    "test_raises": ("error", "IndexError"),
    "test_zeros": ("unchecked", "nothing but zeros"),
}


def run_pytest(folder, files, *args):
    for name, text in files.items():
        (folder / name).write_text(textwrap.dedent(text))
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(Path(bench.__file__).parents[1])}
    command = [
        sys.executable,
        "-P",
        "-m",
        "pytest",
        "-p",
        "pytest_benchmark.plugin",
        "-p",
        "pytest_opbench",
        *args,
    ]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("session")
    options = (
        "--benchmark-max-time=0.003 --benchmark-min-rounds=12 --benchmark-json=out.json --junitxml=out.xml"
    )
    files = {"test_ops.py": TESTS, "suite.yaml": SUITE, "k.py": KERNELS}
    done = run_pytest(folder, files, "test_ops.py", "suite.yaml", "--bench-store=store", *options.split())
    assert done.returncode == 1, done.stdout + done.stderr
    tests = ElementTree.parse(folder / "out.xml").iter("testcase")

    def short(name):
        return name if name.startswith("test") else name.partition("[")[0] + "@" * ("@" in name)

    return SimpleNamespace(
        folder=folder,
        output=done.stdout,
        table={short(line.split()[0]) for line in done.stdout.splitlines() if line.count(" (") > 4},
        outcomes={short(test.get("name")): [child.tag for child in test] for test in tests},
        timed={short(b["name"]): b for b in json.loads((folder / "out.json").read_text())["benchmarks"]},
        stored={short(r.case.name): r for r in open_store(folder / "store").find().read().results},
    )


def test_the_summary_says_once_what_ok_covers(session):
    assert session.output.count("--bench-thorough tries other sizes") == 1


def test_the_summary_lists_the_tests_that_were_their_own_reference(session):
    listed = (
        session.output.partition("Only their own reference")[2].partition("short test summary")[0].split()
    )
    assert "test_ops.py::test_layouts" in listed
    assert not {f"test_ops.py::test_{name}" for name in ("right", "afterwards", "plain")} & set(listed)


def test_what_a_test_sets_on_the_fixture_reaches_the_results(session):
    group, info = (session.timed["test_attributes"][key] for key in ("group", "extra_info"))
    assert (group, info["notes"], info["later"], info["reference"]) == ("set", "mine", 1, "self")


@pytest.mark.parametrize("name", [*RIGHT, "pool", "naps"])
def test_a_right_kernel_passes_and_is_timed(session, name):
    stored, stats = session.stored[name], session.timed[name]["stats"]
    assert (session.outcomes[name], stored.status) == ([], "ok")
    assert stored.time_ns == pytest.approx(stats["median"] * 1e9) and stats["rounds"] >= 12
    assert stored.evidence.bound_used <= 1


@pytest.mark.parametrize("name", FAILED)
def test_a_wrong_kernel_fails_its_test_and_leaves_no_time(session, name):
    stored, (status, words) = session.stored[name], FAILED[name]
    assert (session.outcomes[name], stored.status, stored.time_ns) == (["failure"], status, None)
    assert words in stored.reason
    assert name not in session.timed and name not in session.table
    assert "test_right" in session.table and "not used" not in session.output


def test_a_plain_benchmark_is_stored_unchecked_and_without_a_time_if_it_failed(session):
    plain, failed = session.stored["test_plain"], session.stored["test_plain_afterwards"]
    assert (plain.status, plain.time_ns > 0, failed.status, failed.time_ns) == (
        "unchecked",
        True,
        "wrong",
        None,
    )


def test_a_suites_cases_are_tests_and_a_crash_fails_only_its_own(session):
    names = "pool@", "dies", "errs", "known"
    assert [session.outcomes[name] for name in names] == [["skipped"], ["failure"], ["failure"], ["skipped"]]
    assert [session.stored[name].status for name in names] == ["unsupported", "crashed", "wrong", "wrong"]
    assert session.stored["known"].known_fault and not set(names) & set(session.timed)
    # A sleep lasts at least as long as it was asked to, so these are the worker's own times for one call.
    assert session.timed["naps"]["stats"]["min"] >= 0.0003


def test_a_stored_session_continues_the_history_of_imported_files(session, tmp_path):
    (imported,) = import_results(session.folder / "out.json", results=tmp_path).runs
    stored = open_store(session.folder / "store").find().read()
    assert imported.manifest.machine == stored.manifest.machine
    assert {r.case.id for r in imported.results} < {r.case.id for r in stored.results}


def test_unused_it_imports_nothing_and_collects_nothing_even_beside_a_bench_py(tmp_path):
    test = """
        import sys
        def test_quiet(benchmark):
            assert not {"torch", "pandas", "pyarrow", "bench.records"} & set(sys.modules)
            benchmark.pedantic(int)
    """
    files = {"bench.py": test, "suite.yaml": SUITE}
    done = run_pytest(tmp_path, files, "-o", "python_files=bench.py", ".")
    assert "collected 1 item" in done.stdout and done.returncode == 0, done.stdout


def test_bench_check_needs_no_torch_and_its_summary_comes_through_xdist(tmp_path):
    files = {"torch.py": "raise ImportError", "test_t.py": "def test_sum(benchmark): benchmark(sum, [1])"}
    done = run_pytest(tmp_path, files, "--bench-check", "-p", "xdist.plugin", "-n1")
    assert done.returncode == 0 and "passed no tensor\n    test_t.py::test_sum" in done.stdout, done.stdout


def test_a_bad_suite_is_a_collection_error_and_an_empty_session_stores_nothing(tmp_path):
    done = run_pytest(
        tmp_path, {"s.yaml": "benchmarks: [{name: a, op: conv2}]"}, "s.yaml", "--bench-store=store"
    )
    assert "s.yaml:1" in done.stdout and "Traceback" not in done.stdout and done.returncode == 2
    assert "nothing was stored" in done.stdout and not (tmp_path / "store").exists()


def test_bench_thorough_fails_a_test_with_its_counterexample(tmp_path):
    test = """
        import pytest, torch
        @pytest.mark.parametrize("size", [3, -1])
        @pytest.mark.skip_variations("values", "strides", "bounds", "threads")
        def test_rows(checked_benchmark, size):
            checked_benchmark(lambda x: -x * (len(x) != size), torch.randn(8), reference=torch.neg)
    """
    done = run_pytest(tmp_path, {"test_t.py": test}, "--bench-thorough", "--benchmark-max-time=0.001")
    assert "1 failed, 1 passed" in done.stdout and "args[0] = torch.tensor([1.0, 1.0, 1.0]" in done.stdout
