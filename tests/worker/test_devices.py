"""The device code, on a fake asynchronous device."""

import json
from pathlib import Path

import pytest
import torch

import bench
from bench.catalog.backends import backend_named
from bench.worker.measure import clocks, timed_loop
from bench.worker.placement.switches import switched

WORK_NS = 5e6  # what the fake device sleeps for each op, so no reading can honestly be lower


def test_a_devices_queued_work_is_inside_the_time_and_the_device_is_in_the_machine_key(tmp_path):
    benchmark = {"name": "b", "op": "relu", "params": {"input": [8]}, "backend": ["dense", "dense@fake"]}
    imports = [str(Path(__file__).with_name("fake_device.py"))]
    (tmp_path / "s.yaml").write_text(json.dumps({"imports": imports, "benchmarks": [benchmark]}))
    on_cpu, on_device = bench.run(tmp_path / "s.yaml", results=tmp_path, rounds=1).results
    assert on_device.status == "ok", on_device.reason
    assert on_device.time_ns >= WORK_NS
    assert (on_cpu.evidence.device, on_device.evidence.device) == (None, "Fake 1000")
    assert bench.load(tmp_path).machine.nunique() == 2


def test_the_device_is_waited_for_at_both_ends_of_a_block(monkeypatch):
    events = []
    monkeypatch.setattr(clocks, "perf_counter_ns", lambda: events.append("clock") or 0)
    loop = timed_loop.compile_loop("kernel()", [], clocks.Clock(lambda: events.append("wait")))
    loop(lambda: events.append("call"), [{}], 2)
    assert events == ["wait", "clock", "call", "call", "wait", "clock"]


def test_tf32_is_off_unless_the_backend_names_it():
    for name, allowed in (("cuda", False), ("sparse_csr@cuda", False), ("cuda_tf32", True)):
        with switched(backend_named(name).switches):
            assert torch.backends.cudnn.allow_tf32 == torch.backends.cuda.matmul.allow_tf32 == allowed


@pytest.mark.skipif(not hasattr(torch.backends, "fp32_precision"), reason="this torch has one kind of flag")
@pytest.mark.parametrize(
    "setting",
    [
        "torch.backends.fp32_precision = 'tf32'",
        "torch.backends.cudnn.conv.fp32_precision = 'ieee'",
        "torch.backends.cuda.matmul.fp32_precision = 'tf32'",
        "torch.set_float32_matmul_precision('high')",
    ],
)
def test_a_kernel_file_may_set_the_precision_in_either_way(custom, setting):
    result = custom(f"""
        {setting}
        def kernel(x):
            assert not (torch.backends.cudnn.allow_tf32 or torch.backends.cuda.matmul.allow_tf32)
            assert torch.get_float32_matmul_precision() == "highest"
            assert torch.backends.cudnn.conv.fp32_precision == "ieee"
            return x * 2
        """)
    assert result.status == "ok", result.reason


def test_off_glibc_an_element_that_is_never_written_is_caught_in_the_first_call(custom):
    result = custom("""
        sys.platform = "darwin"
        def reference(x): return torch.cat([x, x.new_zeros(7, 48)])
        def kernel(x):
            output = torch.empty(len(x) + 7, 48)
            output[: len(x)] = x
            return output
        """)
    assert result.reason.startswith("output[32, 0] is nan")
