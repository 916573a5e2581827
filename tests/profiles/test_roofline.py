"""Limits from made-up peaks, and from this machine's. No test needs a time to be of some size."""

import json
import os
import sys
from dataclasses import replace

import pytest

from bench.plans.roofline import memory_ns, seem_too_low, with_limit
from bench.records import MemoryLevel, Peaks
from bench.runner.hardware.peaks import arithmetic_peaks, cache_sizes, highest
from bench.suite.load.loader import load_cases
from tests.history.nights import evidenced
from tests.report.stores import MACHINE, result

LEVELS = MemoryLevel("L1", 10**4, 200), MemoryLevel("L2", 10**6, 100), MemoryLevel("DRAM", None, 10)
PEAKS = Peaks(MACHINE.key, 1, {"float32": 100, "float64": 50}, LEVELS)
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="peaks are measured on Linux")


@pytest.fixture
def costing(write_suite):
    def make(time_ns, flops, moved, **keys):
        benchmark = {"name": "b", "op": "custom", "call": "torch.exp", "args": [{"shape": [8]}]}
        (case,) = load_cases([write_suite([benchmark | keys])])
        return replace(result(time_ns=time_ns), case=replace(case, flops=flops, bytes=moved))

    return make


@pytest.mark.parametrize(
    ("time_ns", "flops", "moved", "keys", "limit_ns", "bound_by"),
    [
        (2e6, 1e8, 1e4, {}, 1e6, "arithmetic"),
        (4e6, 1e8, 1e4, {"dtype": "float64"}, 2e6, "arithmetic"),
        (2e6, 1e6, 11_010_000, {}, 50 + 1e4 + 1e6, "memory"),
        (2e6, None, 11_010_000, {}, 50 + 1e4 + 1e6, "memory"),
        (3e3, 100, 400, {}, 2, "overhead"),
        (1e6, 1e5, 400, {}, 1e3, "arithmetic"),  # a slow kernel: its dispatch does not explain it
    ],
)
def test_a_case_is_set_against_the_resource_that_takes_longest(
    costing, time_ns, flops, moved, keys, limit_ns, bound_by
):
    found = with_limit(costing(time_ns, flops, moved, **keys), 1, PEAKS).evidence
    assert (found.limit_ns, found.limit_share) == pytest.approx((limit_ns, limit_ns / time_ns))
    assert (found.bound_by, found.beats_limit, found.notes) == (bound_by, False, ())


def test_a_cold_case_has_a_longer_limit_than_a_warm_one(costing):
    warm, cold = (with_limit(costing(1e6, None, 5e5, cache=each), 1, PEAKS) for each in ("warm", "cold"))
    assert warm.evidence.limit_ns == memory_ns(5e5, PEAKS) == pytest.approx(50 + 4900)
    assert 4 * warm.evidence.limit_ns < cold.evidence.limit_ns < 5e5 / 10


def test_only_a_time_beyond_the_error_of_the_peaks_is_flagged(costing):
    near, far = (with_limit(costing(time_ns, 1e8, 400), 1, PEAKS) for time_ns in (0.95e6, 0.4e6))
    assert (near.evidence.beats_limit, far.evidence.beats_limit, far.status) == (False, True, "ok")
    assert "its arithmetic takes at least 1.00 ms" in far.evidence.notes[0]
    assert [seem_too_low(PEAKS, [each]) for each in (near, far, costing(2e6, 1e8, 400))] == [
        True,
        False,
        False,
    ]


def test_a_case_that_the_peaks_do_not_cover_gets_no_limit(costing):
    usual = costing(1e3, 1e8, 400)
    uncovered = (
        costing(1e3, 1e8, 400, dtype="bfloat16"),
        costing(1e3, None, None),
        evidenced(usual, device="A GPU"),
        evidenced(usual, kernels=("aten::_int_mm",)),
    )
    assert [with_limit(each, 1, PEAKS) for each in uncovered] == list(uncovered)
    assert with_limit(usual, 1, Peaks(MACHINE.key, 1, why_none="no compiler")) == usual


def test_a_narrow_dtype_has_a_peak_only_if_its_fastest_instructions_were_measured():
    rates = {"float32": 100, "float64": 50, "avx512_bf16": 200}
    assert arithmetic_peaks(rates, ["avx2"])["bfloat16"] == 100
    assert arithmetic_peaks(rates, ["avx512_bf16"])["bfloat16"] == 200
    assert set(arithmetic_peaks(rates, ["avx512_bf16", "amx_bf16"])) == {"float32", "float64", "float16"}
    assert arithmetic_peaks(rates, ["sve"]) == {}


def test_the_higher_of_each_peak_is_kept():
    other = replace(
        PEAKS, gflops={"float32": 90, "float64": 60}, memory=(*LEVELS[:2], MemoryLevel("DRAM", None, 12))
    )
    assert highest([PEAKS, other]) == replace(other, gflops={"float32": 100, "float64": 60})


def test_a_cache_that_cores_share_counts_once(tmp_path):
    for core in range(2):
        caches = (1, "Data", "32K", core), (1, "Instruction", "32K", core), (3, "Unified", "1024K", "0-1")
        for index, values in enumerate(caches):
            (folder := tmp_path / f"cpu{core}/cache/index{index}").mkdir(parents=True)
            for name, value in zip(("level", "type", "size", "shared_cpu_list"), values, strict=True):
                (folder / name).write_text(f"{value}\n")
    assert cache_sizes([0], tmp_path) == {"L1": 2**15, "L3": 2**20}
    assert cache_sizes([0, 1], tmp_path) == {"L1": 2**16, "L3": 2**20}


HONEST = {"name": "honest", "op": "matmul", "params": {"input": [64, 64], "other": [64, 64]}}


@needs_linux
def test_a_run_stores_the_peaks_and_flags_an_overstated_cost(bench, write_suite, tmp_path):
    suite = write_suite([HONEST, HONEST | {"name": "overstated", "flops": 10**15}])
    run = json.loads(bench("run", suite, "--rounds", 1, "--json").stdout)
    assert [each["beats_limit"] for each in run["results"]] == [False, True]
    (manifest,) = tmp_path.rglob("manifest.json")
    (peaks,) = json.loads(manifest.read_text())["details"]["peaks"]
    assert run["results"][1]["limit_ns"] == pytest.approx(10**15 / peaks["gflops"]["float32"])
    assert [peaks["memory"][at]["name"] for at in (0, -1)] == ["L1", "DRAM"]
    assert "it beats this machine's limit" in " ".join(bench("show").stdout.split())


@needs_linux
def test_without_a_compiler_a_run_says_why_it_has_no_limits(bench, write_suite, tmp_path):
    env = os.environ | {"CC": "no-such-cc", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    done = bench("run", write_suite([HONEST]), "--rounds", 1, env=env)
    assert (done.returncode, "needs a C compiler" in " ".join(done.stdout.split())) == (0, True)
