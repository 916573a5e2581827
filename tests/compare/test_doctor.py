import json

import pytest

from bench.runner.hardware.noise_advice import settings_advice
from bench.stats.stopping_rules import resolvable

CPU = "sys/devices/system/cpu"


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({f"{CPU}/cpu0/cpufreq/scaling_governor": "powersave"}, "governor is powersave"),
        ({f"{CPU}/cpu0/cpufreq/scaling_governor": "performance", f"{CPU}/smt/active": "0"}, None),
        ({f"{CPU}/smt/active": "1"}, "SMT is on"),
        ({f"{CPU}/intel_pstate/no_turbo": "0"}, "Turbo is on"),
        ({"sys/fs/cgroup/cpu.max": "150000 100000"}, "allows 1.5 of the 4 cores"),
        ({"sys/fs/cgroup/cpu.max": "max 100000"}, None),
        (
            {"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "50000", "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000"},
            "0.5 of",
        ),
        ({"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1", "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_advice_follows_the_systems_settings(tmp_path, files, advice):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert [advice in line for line in settings_advice(4, tmp_path)] == ([True] if advice else [])


def test_the_resolution_that_it_promises_is_met_by_most_cases(fake_sides, compare_on):
    threshold = 100 * resolvable(0.015, 0.0, 12)
    results, _ = compare_on(fake_sides([1.0] * 100, seed=0), threshold)
    settled = [r for r in results if r.verdict.verdict == "same" and len(r.verdict.replica_ratios) <= 12]
    assert len(settled) >= 60
    assert resolvable(0.015, 0.0, 3) is None
    assert resolvable(0.015, 0.04, 12) > 2 * threshold / 100


def test_it_measures_a_build_against_itself_and_stores_nothing(bench, tmp_path):
    done = bench("doctor", "-k", "compute", "--budget", 1, "--json")
    (noise,) = json.loads(done.stdout)["noise"]
    checks = [each for each in json.loads(done.stdout)["self_test"] if each["device"] == "cpu"]
    # A busy machine may spoil the wait's time, and nothing else.
    assert [each["passed"] for each in checks[1:]] == [True] * 3 and checks[0]["found"].endswith(" ms")
    assert done.returncode == (not all(each["passed"] for each in json.loads(done.stdout)["self_test"]))
    assert noise["replicas"] >= 4
    assert noise["paired"] > 0
    assert noise["ratio_low"] < noise["ratio"] < noise["ratio_high"]
    assert list(noise["resolves"]) == ["1", "3", "10"]
    assert not list(tmp_path.iterdir())
