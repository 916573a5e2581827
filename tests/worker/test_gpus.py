"""The CUDA and MPS paths, through torch's own Python layer, on simulated devices with simulated time."""

import ast
import json
import os
import shutil
import subprocess
import sys
import textwrap
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import torch

from bench.commands.comparing.self_test import judged, self_test_groups
from bench.plans.each_device import OnEachDevice
from bench.plans.gating import check_case
from bench.records import Settings
from bench.runner.processes.worker import Launch, Worker
from bench.runner.scheduler import Plan, schedule
from bench.runner.visits.gate_visit import gate_case
from bench.suite.load.loader import load_cases
from tests.conftest import timed

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or torch.backends.cuda.is_built(), reason="the simulation replaces CUDA and MPS"
)

FAKE = Path(__file__).with_name("fake_gpu.py")
LAUNCH_NS, WARM_NS, COLD_NS = 40_000, 12_288, 49_152  # of one op on the kernels' input, as simulated
# With the signatures that NVIDIA's own bindings call. The second GPU is hot, and idle at times.
NVML = """
#include <string.h>
int nvmlInit_v2(void) { return 0; }
int nvmlDeviceGetHandleByUUID(const char *uuid, void **device) {
  *device = (void *)0x7f0000000001;
  return strcmp(uuid, "GPU-1f2e3d4c-0000-0000-0000-000000000001") ? 6 : 0;
}
int nvmlDeviceGetClockInfo(void *device, int type, unsigned *mhz) {
  static int calls;
  *mhz = type == 2 ? 2619 : calls++ == 1 ? 1410 : 1980;
  return device == (void *)0x7f0000000001 ? 0 : 2;
}
int nvmlDeviceGetCurrentClocksThrottleReasons(void *device, unsigned long long *reasons) {
  *reasons = 0x21;
  return 0;
}
"""
KERNELS = """
import ctypes, pathlib, sys, types, torch
ctypes.CDLL(str(pathlib.Path(__file__).with_name("nvml.so")))
side, kept = torch.cuda.Stream(), {}

def double(x): return x * 2
def in_place(x): return x.mul_(-1)
def on_current_device(x): return x * torch.full(x.shape, 2.0, device="cuda")
def reads_back(x): return x * 2 if x.sum().item() else x

def on_side_stream(x):
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        torch.empty(2**24, device=x.device).zero_()
        return x * 2

def on_default_stream(x):
    output = torch.empty_like(x)
    with torch.cuda.stream(torch.cuda.Stream(stream_id=0, device_index=0, device_type=1)):
        return torch.mul(x, 2, out=output)

def remembers(x):
    if id(x) not in kept:
        kept[id(x)] = x * 2
    return kept[id(x)]

class Autotuner:  # the parts of Triton's that are followed
    base_fn, configs = double, [1, 2, 4]
    def _bench(self, *args, config, **meta):
        if len(args[0]) < config:
            raise ValueError("the block is too large")
        torch.empty(2**24, device="cuda").zero_()
    def run(self, *args, **kwargs):
        while self.configs:
            self._bench(*args, config=self.configs.pop(), **kwargs)
        return double(*args)
sys.modules["triton.runtime.autotuner"] = types.SimpleNamespace(Autotuner=Autotuner)
def tuned(x): return Autotuner().run(x)

def padded(x): return torch.cat([x, torch.zeros_like(x[:1])])
def padding_unwritten(x):
    output = torch.empty(len(x) + 1, x.shape[1], device=x.device)
    output[:-1].copy_(x)
    return output
"""
SPY = """
import pathlib, torch
log = pathlib.Path(__file__).with_name("allocated")
torch._C._mps_emptyCache = lambda: log.write_text(str(torch.cuda.memory_allocated(0)))  # one count for both
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("gpus")
    (made / "kernels.py").write_text(KERNELS)
    command = [
        "cc",
        "-shared",
        "-fPIC",
        "-Wl,-soname,libnvidia-ml.so.1",
        "-x",
        "c",
        "-",
        "-o",
        made / "nvml.so",
    ]
    subprocess.run(command, input=NVML, text=True, check=True)
    return made


@pytest.fixture
def on_gpu(folder, worker):
    def run(call, reference="double", backend="cuda", **keys):
        code = {"call": f"kernels.py:{call}", "reference": f"kernels.py:{reference}"}
        benchmark = {"name": "b", "op": "custom", **code, "args": [{"shape": [32, 48]}], "backend": backend}
        (folder / "s.yaml").write_text(json.dumps({"imports": [str(FAKE)], "benchmarks": [benchmark | keys]}))
        (case,) = load_cases([folder / "s.yaml"])
        return timed([case], worker)[0]

    return run


def test_the_simulation_has_the_functions_and_arguments_of_torchs_own_stubs():
    stubs = ast.parse(Path(torch.__file__).with_name("_C").joinpath("__init__.pyi").read_text("utf-8"))
    fake = ast.parse(FAKE.read_text())

    def signatures(tree):
        members = [(f"{c.name}.", f) for c in tree.body if isinstance(c, ast.ClassDef) for f in c.body]
        functions = [*members, *(("", each) for each in tree.body)]
        return {owner + f.name: f.args.args for owner, f in functions if isinstance(f, ast.FunctionDef)}

    real, own = signatures(stubs), signatures(fake)
    table = next(each.value for each in fake.body if ast.unparse(each).startswith("FUNCTIONS"))
    faked = {name: args for name, args in own.items() if name.startswith("_") and "__" not in name}
    for key, value in zip(table.keys, table.values, strict=True):
        faked[key.value] = value.args.args if isinstance(value, ast.Lambda) else own[value.id]
    assert len(faked) > 15
    assert {name: len(args) for name, args in faked.items()} == {name: len(real[name]) for name in faked}


def test_large_float64_products_of_a_reference_run_on_the_gpu_unless_the_case_is_in_float64():
    script = f"""
    import runpy, torch
    from bench.worker.gate.answers import spare_hardware
    from bench.worker.gate.bounds.builtin_bounds import Precision
    from bench.worker.gate.bounds.builtin_products import product
    left, right = torch.randn(2, 400, 400, dtype=torch.float64)
    expected, gpu = left @ right, runpy.run_path({str(FAKE)!r})["Gpu"]
    with spare_hardware.checking("cuda", may_use_cores=False):
        with spare_hardware.withheld():
            product(left, right, Precision(torch.float64))
        assert gpu.peak == 0
        value = product(left, right, Precision(torch.float32)).value
    assert gpu.peak and value.is_cpu and value.allclose(expected)
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(script)], check=True)


def test_cuda_is_timed_by_events_and_its_kernels_and_memory_are_recorded(on_gpu):
    result = on_gpu("double", cache="cold")
    # One call at a time, after a flush: the host's clock would add the wait for the device.
    assert result.time_ns == pytest.approx(LAUNCH_NS + COLD_NS, abs=10), result.reason
    assert result.evidence.peak_bytes == 32 * 48 * 4
    assert result.evidence.kernels[-1] == "mul_kernel<float>()"
    assert "cudaLaunchKernel" not in result.evidence.kernels
    assert (result.evidence.gpu_clock_mhz, result.evidence.notes) == (None, ())


@pytest.mark.parametrize("cache", ["warm", "cold"])
def test_work_left_on_another_stream_is_inside_the_time(on_gpu, cache):
    result = on_gpu("on_side_stream", cache=cache)
    assert result.time_ns == pytest.approx(2**26 / 16, rel=0.04), result.reason


def test_the_second_gpu_is_made_current_and_its_clocks_are_recorded(on_gpu):
    result = on_gpu("on_current_device", backend="dense@cuda:1")
    evidence = result.evidence
    assert (result.status, evidence.device) == ("ok", "Fake 1"), result.reason
    assert (evidence.gpu_clock_mhz, evidence.gpu_memory_clock_mhz) == (1410, 2619)
    assert evidence.throttling == ("temperature",)
    assert "throttled" in evidence.notes[0]


@pytest.mark.parametrize(("cache", "kernel_ns"), [("warm", WARM_NS), ("cold", COLD_NS)])
def test_a_graph_shows_a_short_kernel_without_its_launch(on_gpu, cache, kernel_ns):
    result = on_gpu("double", mode="cuda_graph", cache=cache)
    assert result.time_ns == pytest.approx(kernel_ns, rel=0.02), result.reason
    assert result.evidence.peak_bytes == 32 * 48 * 4


@pytest.mark.parametrize(
    ("call", "reference", "status", "reason"),
    [
        ("in_place", "in_place", "ok", ""),
        ("remembers", "double", "wrong", "on new values"),
        ("padding_unwritten", "padded", "wrong", "output[32, 0] is nan"),
        (
            "reads_back",
            "double",
            "error",
            "cannot be captured in a graph: RuntimeError: CUDA error: operation",
        ),
        ("on_default_stream", "double", "error", "getCurrentCUDAStream"),
    ],
)
def test_a_graphs_replays_are_what_the_gate_checks(on_gpu, call, reference, status, reason):
    result = on_gpu(call, reference, mode="cuda_graph")
    assert (result.status, reason in (result.reason or "")) == (status, True), result.reason


def test_a_devices_fresh_output_is_poisoned_whatever_its_size(on_gpu):
    result = on_gpu("padding_unwritten", "padded")
    assert (result.status, "output[32, 0] is nan" in result.reason) == ("wrong", True), result.reason


def test_blocks_on_mps_are_long_beside_its_synchronisation(on_gpu):
    result = on_gpu("double", backend="metal", **{"pass": "backward"})
    assert result.time_ns == pytest.approx(LAUNCH_NS, rel=0.012), result.reason
    assert result.evidence.peak_bytes is None


@pytest.mark.new_processes
def test_on_macos_mps_has_a_new_interpreter_which_frees_its_memory_for_the_next_case(
    worker, tmp_path, monkeypatch
):
    monkeypatch.setattr("bench.runner.processes.worker.sys", SimpleNamespace(platform="darwin"))
    (tmp_path / "spy.py").write_text(SPY)
    benchmark = {"name": "b", "op": "relu", "params": {"input": 8}, "backend": "metal"}
    (tmp_path / "s.yaml").write_text(
        json.dumps({"imports": [str(FAKE), "spy.py"], "benchmarks": [benchmark]})
    )
    (case,) = load_cases([tmp_path / "s.yaml"])
    with closing(Worker(Launch(), worker._workspace, worker)) as spare:
        with spare.hold(case) as held:
            assert held.open() and psutil.Process(held.pid).ppid() == os.getpid()
        assert (tmp_path / "allocated").read_text() == "0"
        assert timed([case], spare)[0].time_ns
        with spare.hold(case) as again:
            assert again.pid == held.pid


def test_the_metal_suites_shader_is_checked_and_a_fault_in_it_is_caught(worker, tmp_path):
    kernels = shutil.copytree(Path(__file__).parents[2] / "suites" / "kernels", tmp_path / "kernels")
    shader, source = kernels / "swish.metal", (kernels / "swish.metal").read_text()
    benchmark = {"name": "b", "op": "custom", "args": [{"shape": 24}, 1.5], "backend": ["metal", "dense"]}
    code = load_cases(["metal"], "swish_shader")[-1].code
    benchmark |= {"call": code.call, "reference": code.reference, "sources": code.sources}
    (tmp_path / "s.yaml").write_text(json.dumps({"imports": [str(FAKE)], "benchmarks": [benchmark]}))
    on_metal, on_cpu = load_cases([tmp_path / "s.yaml"])
    assert gate_case(worker, on_cpu).reason == "a Metal shader needs the backend metal"
    assert gate_case(worker, on_metal).reason is None
    shader.write_text(source.replace("-beta * x", "-x"))
    assert gate_case(worker, on_metal).status == "wrong"
    shader.write_text(source.replace("-beta", "-alpha"))
    assert gate_case(worker, on_metal).reason.startswith("cannot build kernels/swish.metal: SyntaxError")


@pytest.mark.parametrize(
    ("fault", "devices", "failing"),
    [
        ("", ["cuda", "mps", "cuda:1"], []),
        ("torch._C._mps_deviceSynchronize = lambda: None", ["mps"], ["20 ms of queued work is timed"]),
    ],
)
def test_the_self_test_finds_each_device_and_fails_where_waiting_does_nothing(
    worker, tmp_path, fault, devices, failing
):
    (tmp_path / "fault.py").write_text(f"import torch\n{fault}")
    benchmark = {
        "name": "b",
        "op": "relu",
        "params": {"input": 8},
        "backend": [f"dense@{d}" for d in devices],
    }
    (tmp_path / "s.yaml").write_text(
        json.dumps({"imports": [str(FAKE), "fault.py"], "benchmarks": [benchmark]})
    )
    groups, phase = self_test_groups(load_cases([tmp_path / "s.yaml"])), OnEachDevice(Settings(1, 1))
    plan = Plan(groups[1:], [phase])  # the CPU's time is not simulated
    list(schedule(plan, plan.job_on(SimpleNamespace(workers=[worker]))))
    checks = list(map(judged, phase.results))
    assert list(dict.fromkeys(each.device for each in checks)) == devices
    assert [each.check for each in checks if not each.passed] == failing, checks


def test_each_configuration_of_triton_has_a_step_and_none_is_in_the_time(on_gpu):
    result = on_gpu("tuned")
    assert result.time_ns < 1.02 * LAUNCH_NS, result.reason
    assert result.evidence.notes == ("Triton autotunes double in each round, before the timing",)
    assert on_gpu("tuned", args=[{"shape": 3}]).reason.startswith("in the autotuning of double, ValueError")


def test_the_plugin_and_bench_time_check_tensors_on_each_device_with_a_suites_switches(tmp_path):
    (tmp_path / "test_it.py").write_text(
        textwrap.dedent(f"""
        import runpy, bench, pytest, torch
        runpy.run_path({str(FAKE)!r})
        torch.set_float32_matmul_precision("high")
        torch.backends.disable_global_flags()  # as torch's own test utilities do

        def kernel(x):
            assert not (torch.backends.cudnn.allow_tf32 or torch.backends.cuda.matmul.allow_tf32)
            return x * 2

        @pytest.mark.parametrize("device", ["mps", "cuda:1"])
        def test_kernel(checked_benchmark, device):
            checked_benchmark(kernel, torch.randn(8, 8).to(device))
            assert torch.backends.cudnn.allow_tf32 and torch.get_float32_matmul_precision() == "high"

        @pytest.mark.parametrize(("device", "backend"), [("mps", "metal"), ("cuda:1", "dense@cuda:1")])
        def test_time(device, backend):
            run = bench.time([kernel, torch.neg], torch.randn(8, 8).to(device), rounds=1, visit_ms=1)
            assert [(r.case.backend, r.status) for r in run.results] == [(backend, "ok"), (backend, "wrong")]

        def test_constant_inputs_on_mps(checked_benchmark):
            checked_benchmark(kernel, torch.ones(8, 8).to("mps"))

        @pytest.mark.parametrize("allowed", [True, False])
        def test_time_leaves_tf32_to_cudnn(allowed):
            def rounded(x, w):
                assert torch.backends.cudnn.allow_tf32 == allowed
                return torch.conv1d(x.half().float(), w)

            args = torch.randn(2, 8, 8).to("cuda:0"), torch.randn(4, 8, 3).to("cuda:0")
            with torch.backends.cudnn.flags(enabled=True, allow_tf32=allowed):
                run = bench.time([torch.conv1d, rounded], *args, rounds=1, visit_ms=1)
            assert [r.status for r in run.results] == ["ok", "ok" if allowed else "wrong"], str(run)
        """)
    )
    command = [sys.executable, "-m", "pytest", "-q", "--benchmark-disable", "-p", "no:cacheprovider"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "7 passed" in done.stdout, done.stdout


CONVOLUTIONS = f"""
import runpy
winograd = runpy.run_path({str(FAKE.parents[1] / "benchmarks" / "mutants.py")!r})["winograd_5x5_conv2d"]
def direct(x, w, b, *_): return F.conv2d(x, w, b, padding=2)
def drops_a_tap(x, w, b, *_):
    w = w.cpu().clone()
    w[..., 4, 4] = 0
    return direct(x.cpu(), w, b.cpu()).to(x.device)
"""


@pytest.fixture
def on_fake(tmp_path, worker):
    def check(benchmarks, files):
        for name, text in files.items():
            (tmp_path / name).write_text("import torch\nimport torch.nn.functional as F\n" + text)
        (tmp_path / "s.yaml").write_text(json.dumps({"imports": [str(FAKE)], "benchmarks": benchmarks}))
        return [check_case(worker, case, thorough=False) for case in load_cases([tmp_path / "s.yaml"])]

    return check


@pytest.mark.parametrize(("op", "channels"), [("conv2d", 3), ("conv2d", 32), ("custom", 32)])
def test_winograds_error_for_5x5_is_allowed_only_with_cudnn(on_fake, op, channels):
    shapes = [2, channels, 20, 20], [8, channels, 5, 5], [8]
    keys = {"params": {"input": shapes[0], "out_channels": 8, "kernel_size": 5, "padding": 2}}
    if op == "custom":
        keys = {"reference": "k.py:direct", "args": [{"shape": shape} for shape in shapes]}
    calls = {"winograd": ["cuda", "native@cuda", "dense"], "drops_a_tap": "cuda"}
    benchmarks = [{"name": c, "op": op, "call": f"k.py:{c}", "backend": on} | keys for c, on in calls.items()]
    results = on_fake(benchmarks, {"k.py": CONVOLUTIONS})
    assert [result.status for result in results] == ["ok", "wrong", "wrong", "wrong"], results[0].reason
    assert "F(9x9, 5x5)" in " ".join(results[0].evidence.notes)


LAYER = """
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.{}
    def forward(self, x): return self.layer(x)
def get_inputs(): return [torch.randn(2, 8, 8)]
def get_init_inputs(): return []
"""
TEN_BITS = """
class ModelNew(Model):
    def forward(self, x):
        assert torch.backends.cudnn.allow_tf32 == {} and not torch.backends.cuda.matmul.allow_tf32
        return self.layer(x.half().float())
"""


def test_a_problem_has_torchs_default_tf32_and_only_a_convolution_gets_its_bound(on_fake):
    files = {"conv.py": LAYER.format("Conv1d(8, 4, 3)"), "linear.py": LAYER.format("Linear(8, 4)")}
    files |= {"on.py": TEN_BITS.format(True), "off.py": TEN_BITS.format(False)}
    files["rough.py"] = TEN_BITS.format(True).replace(".half().float()", " * 1.05")
    keys = [
        ("conv", "on", "cuda"),
        ("conv", "rough", "cuda"),
        ("linear", "on", "cuda"),
        ("conv", "off", "native@cuda"),
    ]
    benchmarks = [
        {"name": f"{p}_{s}", "op": "problem", "problem": f"{p}.py", "solution": f"{s}.py", "backend": backend}
        for p, s, backend in keys
    ]
    results = on_fake(benchmarks, files)
    assert [r.status for r in results] == ["ok", "ok"] + ["ok", "wrong"] * 3, [r.reason for r in results]


def test_torchs_int8_product_is_unsupported_where_it_would_raise(on_fake):
    benchmarks = [
        {
            "name": backend,
            "op": "linear_int8",
            "backend": backend,
            "params": {"input": [2, 64], "out_features": 16},
        }
        for backend in ("metal", "cuda")
    ]
    metal, cuda = on_fake(benchmarks, {})
    assert (metal.status, cuda.status) == ("unsupported", "unsupported")
    assert "multiples of 32" in metal.reason and "no int8 product for CUDA" in cuda.reason
