"""TorchScript and torch.compile in real workers."""

import os
import subprocess
import sys
from contextlib import closing

from bench.records import Settings
from bench.runner.processes.worker import Launch, Worker

SCRIPTED = ["script", "trace", "freeze", "save_load", "reload", "optimize"]
BLOCK = {"input": [1, 8, 12, 12], "out_channels": 8, "kernel_size": 3}


def test_freezing_really_folds_the_batch_norm_and_preparing_is_kept_apart(measure):
    eager, frozen = measure(
        [{"name": "b", "op": "conv_bn_relu", "params": BLOCK, "mode": ["eager", "freeze"]}]
    )
    assert "aten::batch_norm" in eager.evidence.kernels
    assert "aten::batch_norm" not in frozen.evidence.kernels
    assert any("conv" in name for name in frozen.evidence.kernels)
    assert frozen.evidence.prepare_ns > 0


def test_a_sparse_weight_goes_through_every_mode_and_the_product_is_not_folded_away(measure):
    params = {"input": {"shape": [16, 16], "density": 0.3}, "columns": 4}
    results = measure(
        [{"name": "b", "op": "spmm", "params": params, "backend": ["coo", "csr"], "mode": SCRIPTED}]
    )
    for result in results:
        assert result.status == "ok", result.reason
        assert any("mm" in name or "matmul" in name for name in result.evidence.kernels)


def test_custom_ops_take_every_mode_with_their_plain_arguments(measure):
    results = measure(
        [
            {
                "name": "b",
                "op": "custom",
                "call": "kernels.py:kernel",
                "mode": SCRIPTED,
                "args": [{"shape": [9]}, "up", 2],
            }
        ],
        """
        def kernel(x: torch.Tensor, way: str, times: int, bias: torch.Tensor | None = None):
            return [x * times if way == "up" else x / times, x.exp()]
        """,
    )
    assert [result.reason for result in results] == [None] * len(SCRIPTED)


def test_a_trace_that_bakes_a_value_in_is_wrong(custom):
    result = custom("def kernel(x): return x / x.max().item()", mode="trace")
    assert (result.status, result.reason[:30]) == ("wrong", "on new values after the timing")


def test_compile_is_timed_only_when_it_compiled(measure):
    whole, broken, disabled = measure(
        """
        - {name: b, op: custom, call: $impl, args: [{shape: 99}], mode: compile,
           matrix: {impl: ["kernels.py:whole", "kernels.py:broken", "kernels.py:disabled"]}}
        """,
        """
        def whole(x): return x.sin() * 2
        def broken(x):
            print("a graph break")
            return x.sin() * 2
        disabled = torch.compiler.disable(whole)
        """,
    )
    assert whole.time_ns, whole.reason
    assert "aten::sin" not in whole.evidence.kernels
    assert [(result.status, result.time_ns) for result in (broken, disabled)] == [("error", None)] * 2


def test_what_a_worker_does_before_it_forks_starts_no_gpu_driver():
    script = """
import os, pkgutil, torch._inductor.compile_fx  # which a CPU build cannot import as a CUDA one
from bench.catalog.modes import MODES
torch.version.cuda, torch._C._has_cuda, torch._C._cuda_getDeviceCount = "13.0", True, lambda: os._exit(3)
for found in map(pkgutil.resolve_name, MODES["compile"].preload):
    callable(found) and found()
"""
    ran = subprocess.run([sys.executable, "-c", script], env=os.environ | {"CUDA_HOME": "/"}, check=False)
    assert ran.returncode == 0


def test_a_build_without_torchscript_or_with_compile_turned_off_gives_no_time(measure, workspace):
    launch = Launch(env={"PYTORCH_JIT": "0", "TORCHDYNAMO_DISABLE": "1"})
    with closing(Worker(launch, workspace)) as bare:
        benchmark = {"name": "b", "op": "relu", "params": {"input": [64]}, "mode": ["script", "compile"]}
        scripted, compiled = measure([benchmark], on=bare)
    assert (scripted.status, scripted.reason) == ("unsupported", "this build has no TorchScript")
    assert (compiled.status, "would run eagerly" in compiled.reason) == ("error", True)


def test_running_statistics_are_checked_in_a_loaded_module_too(measure):
    benchmark = {"name": "b", "op": "batch_norm", "params": {"input": [4, 3, 5, 5], "training": True}}
    (result,) = measure([benchmark | {"mode": "reload"}], settings=Settings(rounds=2, visit_ms=1))
    assert (result.status, len(result.samples_ns)) == ("ok", 2)
