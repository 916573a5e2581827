"""Real workers and real samples. Planted changes are huge, so that no load can hide their cause."""

import json
import platform
import sys

import pytest

from bench.commands.comparing.explain import explain
from bench.worker.measure.call_profiler import CannotSample, Sampler

KERNELS = """
HEAD = os.environ.get("SIDE") == "head"
def plain(x): return x * 2
def copies(x):
    for _ in range(100 * HEAD): x.clone()
    return x * 2
def python(x):
    for _ in range(20_000 * HEAD): pass
    return x * 2
def function(x):
    if HEAD: x.double().lgamma()
    return x * 2
def wrong(x): return x * 3
"""
# As a container's profile does, this makes perf_event_open fail with EPERM. It is classic BPF for seccomp.
FORBIDS_SAMPLING = """
import ctypes, struct
_steps = (0x20, 0, 0, 0), (0x15, 0, 1, 298), (0x06, 0, 0, 0x50001), (0x06, 0, 0, 0x7FFF0000)
_filter = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in _steps))
_libc = ctypes.CDLL(None)
assert _libc.prctl(38, 1, 0, 0, 0) == 0
assert _libc.prctl(22, 2, struct.pack("HP", len(_steps), ctypes.addressof(_filter)), 0, 0) == 0
"""


def can_sample():
    try:
        Sampler(0).close()
    except CannotSample:
        return False
    return True


needs_sampling = pytest.mark.skipif(not can_sample(), reason="this system forbids sampling")


def custom(name, **keys):
    base = {"name": name, "op": "custom", "call": f"kernels.py:{name}", "reference": "kernels.py:plain"}
    return base | {"args": [{"shape": [128, 256]}]} | keys


@needs_sampling
def test_each_planted_cause_is_named_and_an_unchanged_case_gets_none(bench, write_suite):
    suite = write_suite(list(map(custom, ("plain", "copies", "python", "function", "wrong"))), KERNELS)
    done = bench("explain", suite, "--head-env", "SIDE=head", "--threshold", 150, "--budget", 600, "--json")
    found = {result["name"]: result for result in json.loads(done.stdout)["results"]}
    assert done.returncode == 1
    assert [found[name]["cause"] for name in ("plain", "copies", "python")] == [
        None,
        "more copies",
        "more time in Python",
    ]
    assert (
        found["function"]["cause"].startswith("an extra function") and "gamma" in found["function"]["cause"]
    )
    assert (found["wrong"]["status"], found["wrong"]["functions"]) == ("wrong", [])
    assert [found["copies"][side]["copies"] for side in ("base_call", "head_call")] == [1, 101]
    first, *others = found["python"]["functions"]
    assert (set(first), first["library"]) == ({"name", "library", "base_ns", "head_ns"}, "python")
    changes = [abs(each["head_ns"] - each["base_ns"]) for each in (first, *others) if each["library"]]
    assert changes == sorted(changes, reverse=True)
    assert found["plain"]["head_call"]["time_ns"] == pytest.approx(found["plain"]["time_ns"])


@needs_sampling
def test_one_build_shows_its_own_library_its_other_threads_and_onednn(bench, write_suite, tmp_path):
    kernels = """
    import ctypes, subprocess
    SOURCE = b'''#include <omp.h>
    namespace mine {
    template <int n> __attribute__((noinline)) void spin() { for (volatile int i = 0; i < n; i = i + 1); }
    }
    extern "C" void work() {
    #pragma omp parallel num_threads(2)
      if (omp_get_thread_num() == 1) mine::spin<300000>();
    }'''
    LIBRARY = os.path.join(os.path.dirname(__file__), "libmine.so")
    if not os.path.exists(LIBRARY):
        subprocess.run([*"c++ -xc++ - -O1 -fopenmp -shared -fPIC -o".split(), LIBRARY], input=SOURCE)
    work = ctypes.CDLL(LIBRARY).work
    def plain(x): return x * 2
    def native(x):
        work()
        return x * 2
    """
    conv = {"name": "conv", "op": "conv2d", "backend": "mkldnn"}
    conv["params"] = {"input": [1, 16, 14, 14], "out_channels": 16, "kernel_size": 3}
    native, layer = explain(write_suite([custom("native", threads=2), conv], kernels)).results
    assert ("mine::spin", "libmine") in [(each.name, each.library) for each in native.profile.functions[:3]]
    assert {each.base_ns for each in native.profile.functions} == {None}
    assert [each.split()[0] for each in layer.profile.head_call.onednn] == ["convolution"]
    assert layer.profile.head_call.reorders > 0 and layer.profile.head_call.allocations > 0


@pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="a system call's number"
)
def test_where_sampling_is_forbidden_it_says_so_and_shows_operators(bench, write_suite):
    suite = write_suite([custom("plain")], KERNELS + FORBIDS_SAMPLING)
    done = bench("explain", suite)
    assert done.returncode == 0, done.stderr
    assert "the system forbids sampling (Operation not permitted)" in done.stdout
    assert "aten::mul" in done.stdout and "torch operator" in done.stdout and "libtorch" not in done.stdout
