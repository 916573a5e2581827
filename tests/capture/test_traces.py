"""`bench capture FILE`, on real profiles and on calls as GPUs and older releases make them."""

import json
import math
from collections import Counter
from pathlib import Path

import pytest
import torch
from torch.profiler import ExecutionTraceObserver, profile
from torch.utils._pytree import tree_leaves

from bench.catalog.ops import OPS
from bench.commands.suites.capture import capture
from bench.errors import BenchError
from bench.plans.gating import check_case
from bench.suite.load.loader import load_cases
from bench.suite.traces.trace_files import read_trace
from bench.worker.capture.resizing import in_dtype, shrunk
from bench.worker.capture.traced_calls import recorded
from bench.worker.capture.translation import NotBenchmarkable, translate


@pytest.fixture
def captured(worker, workspace):
    def run(source, inputs=(), **options):
        done = capture(source, inputs, "job.yaml", **options, _on=(worker, workspace))
        return done, load_cases(["job.yaml"])

    return run


def log(**calls):
    lines = (
        f"Operator: aten.{name.replace('__', '.')}\ncnt: 2, (({args},), {{}})\n"
        for name, args in calls.items()
    )
    Path("job.txt").write_text("".join(lines))
    return "job.txt"


def call_of(**calls):
    return recorded(read_trace(Path(log(**calls))).operators[0])


def T(*shape, dtype="f16", stride=None):
    return f"T({list(shape)}, {dtype}{f', stride={stride}' if stride else ''})"


def profiled(step):
    observer = ExecutionTraceObserver().register_callback("nodes.json")
    with profile(record_shapes=True, execution_trace_observer=observer) as profiler:
        step()
    observer.unregister_callback()
    profiler.export_chrome_trace("chrome.json.gz")


def test_both_profiles_of_a_training_step_give_its_calls_and_they_pass_the_gate(captured, measure):
    nn = torch.nn
    layers = nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.GELU("tanh"), nn.MaxPool2d(2), nn.Flatten()
    model, images, classes = (
        nn.Sequential(*layers, nn.Linear(16, 5)),
        torch.randn(3, 2, 6, 6),
        torch.arange(3),
    )
    profiled(lambda: nn.functional.cross_entropy(model(images), classes).backward())
    (chrome, by_time), (nodes, by_node) = captured("chrome.json.gz"), captured("nodes.json")
    assert Counter((c.name, c.count) for c in by_time) == Counter((c.name, c.count) for c in by_node)
    ops = {case.name: case.op for case in by_node}
    assert (ops["conv2d"], ops["linear"], ops["cross_entropy_loss"]) == ("conv2d", "linear", "cross_entropy")
    assert "native_batch_norm_backward" in ops and not {"convolution", "addmm", "empty"} & ops.keys()
    assert (
        not chrome.left_out
        and not nodes.left_out
        and sum(each.share for each in chrome.layers) == pytest.approx(1)
    )
    assert [c.params["approximate"] for c in (*by_time, *by_node) if c.op == "gelu"] == ["none", "tanh"]
    assert any("`approximate` is taken to be 'none'" in each.reason for each in chrome.changed)
    text = Path("job.yaml").read_text().partition("benchmarks:\n")[2]
    assert [(each.case.name, each.reason) for each in measure(text) if each.status != "ok"] == []


def test_inner_calls_stand_for_autocast_and_for_an_operator_whose_text_is_lost(captured):
    x = torch.randn(4, 4)

    def step():
        with torch.autocast("cpu"):
            torch.nn.functional.linear(x, x)
        torch.nn.functional.pad(x, (1, 1), "reflect")

    profiled(step)
    found = {(case.name, case.dtype, case.count) for case in captured("chrome.json.gz")[1]}
    assert found == {("to", "float32", 2), ("linear", "bfloat16", 1), ("reflection_pad1d", "float32", 1)}


def test_a_gpus_calls_and_an_old_releases_run_on_the_cpu(captured, measure):
    images, channels, heads = T(64, 8, 56, 56), T(8, dtype="f32"), T(64, 4, 100, 16)
    seed, sums = T(dtype="u64"), T(64, 4, 128, dtype="f32")
    source = log(
        sum__SymInt=f"{T(8192, 64)}, [0], True",
        cudnn_batch_norm_backward=", ".join([images, images, *[channels] * 5, "1e-5", T(0, dtype="u8")]),
        _scaled_dot_product_flash_attention=f"{heads}, {heads}, {heads}, 0.0, True",
        _scaled_dot_product_efficient_attention_backward=(
            f"{', '.join([heads] * 4)}, None, {heads}, {sums}, {seed}, {seed}, 0.1, [True, True, True, False]"
        ),
        upsample_nearest2d_backward__vec=f"{images}, None, [64, 8, 28, 28], [2.0, 2.0]",
        _softmax=f"{T(512, 64)}, 1, True",
        _embedding_bag=f"{T(99, 8)}, {T(41, dtype='i64')}, {T(8, dtype='i64')}, False, 0, True, {T(41)}",
        _fused_rms_norm_backward=f"{T(4, 8)}, {T(4, 8)}, [8], {T(4, 1)}, None, [True, False]",
    )
    done, cases = captured(source, shrink="4k", dtype="bf16")
    assert [(each.op, each.share) for each in done.left_out] == [("_fused_rms_norm_backward", 1 / 8)]
    assert {case.op for case in cases} == {"sum", "attention", "softmax", "custom"}
    assert max(o.spec.size for c in cases for o in OPS[c.op].workload(c.params).operands.values()) <= 4000
    text = Path("job.yaml").read_text()
    assert "# Shrunk from 8192x64." in text and "without dropout" in " ".join(text.replace("#", "").split())
    results = measure(
        text.partition("benchmarks:\n")[2].replace("    count:", "    dtype: bfloat16\n    count:")
    )
    assert [(each.case.name, each.reason) for each in results if each.status != "ok"] == []


def test_a_call_is_kept_if_the_gate_can_check_it_on_any_values(captured, worker):
    source = log(
        isnan=T(300, 200),
        any=T(64, dtype="b8"),
        unsqueeze_=f"{T(4, 8)}, 1",
        native_dropout=f"{T(300, 200, stride=(1, 300))}, 0.5, True",
        rsqrt=T(300, 200, stride=(1, 300)),
        pow=f"{T(300, 200, stride=(1, 300))}, {T(300, 200)}",
        mul=f"{T(8)}, 0",
    )
    done, cases = captured(source)
    assert [each.op for each in done.left_out] == ["mul"]
    assert [check_case(worker, case).status for case in cases] == ["ok"] * 6
    assert cases[-1].params["args"][0]["strides"] == [1, 300]


def test_a_trace_cannot_name_a_file_or_anything_but_an_aten_operator(captured):
    source = log(
        relu=T(4),
        from_file="'made', True, 4",
        from_file__out=f"'made', True, 4, {T(4)}",
        save=f"{T(4)}, 'made'",
        _assert_async__msg=f"{T(1)}, 'made'",
        gelu=f"{T(4)}, '/made'",
        _dir=T(4),
    )
    Path(source).write_text(
        Path(source).read_text() + f"Operator: c10d.allreduce_\ncnt: 1, (([{T(4)}],), {{}})"
    )
    done, cases = captured(source)
    assert [case.name for case in cases] == ["relu"] and sum(each.count for each in done.left_out) == 13
    assert not Path("made").exists() and "made" not in Path("job.yaml").read_text()


def test_an_operator_that_crashes_its_dry_run_is_left_out(captured):
    arguments = ", ".join([*[T(2, 2, 0, 4)] * 5, T(2, 2, 0), "0.0, True"])
    source = log(
        _scaled_dot_product_flash_attention_for_cpu_backward=arguments,
        relu=T(4),
    )
    done, cases = captured(source)
    assert [case.name for case in cases] == ["relu"] and "in a dry run, " in done.left_out[0].reason


CONVOLVED = "[0], [2, 2], [0, 0], [1, 1], False, [0, 0], 4, [True, True, False]"
LARGE = {
    "convolution_backward": f"{T(128, 128, 74, 74)}, {T(128, 32, 149, 149)}, {T(128, 8, 3, 3)}, {CONVOLVED}",
    "convolution": f"{T(16, 256, 32, 32)}, {T(256, 128, 4, 4)}, {T(128)}, [2], [1], [1], True, [0], 1",
    "native_group_norm": f"{T(32, 64, 56, 56)}, {T(64)}, {T(64)}, 32, 64, 3136, 8, 1e-5",
    "native_batch_norm": f"{T(64, 64, 64, 64)}, {', '.join([T(64)] * 4)}, True, 0.1, 1e-5",
    "addmm": f"{T(30522)}, {T(8192, 768)}, {T(768, 30522, stride=(1, 768))}",
    "view": f"{T(128, 197, 768)}, [25216, 768]",
    "split_with_sizes": f"{T(64, 512, 2304)}, [768, 768, 768], 2",
    "cat": f"[{T(64, 32, 56, 56)}, {T(64, 96, 56, 56)}], 1",
    "slice_backward": f"{T(12, 3, 256, 256)}, [12, 3, 256, 513], 3, 257, 9223372036854775807, 1",
    "div": f"{T(128, 512, 7, 7, stride=(512, 1, 0, 0))}, 49",
    "expand": f"{T(1, 64)}, [4096, 64]",
    "_foreach_add": f"[{T(999, 768)}, {T(7)}], [{T(999, 768)}, {T(7)}]",
}


@pytest.mark.parametrize("name", LARGE)
@pytest.mark.parametrize("limit", [5000, 70_000])
def test_a_shrunk_call_is_one_that_torch_takes_and_no_tensor_passes_the_limit(name, limit):
    call = shrunk(in_dtype(call_of(**{name: LARGE[name]}), "float32"), limit)

    def real(value):
        if isinstance(value, list):
            return list(map(real, value))
        if not hasattr(value, "strides"):
            return value
        return (
            torch.empty_strided(value.shape, value.strides).zero_()
            if value.strides
            else torch.ones(value.shape)
        )

    sizes = [t.numel() for t in tree_leaves(call.op(*map(real, call.args), **call.kwargs)) if t is not None]
    assert limit / 8 < max(*sizes, *(math.prod(each.shape) for each in call.tensors)) <= limit


def test_channels_kernels_and_strides_are_kept_where_they_can_be():
    call = shrunk(call_of(convolution_backward=LARGE["convolution_backward"]), 70_000)
    gradient, images, weight = (each.shape for each in call.tensors)
    assert (gradient[:2], images[:2], weight) == ((2, 128), (2, 32), (128, 8, 3, 3))
    assert call.changes == ("it is shrunk, with its channels and features kept",)
    assert shrunk(call_of(div=LARGE["div"]), 70_000).tensors[0].strides == (512, 1, 0, 0)
    product = shrunk(call_of(addmm=LARGE["addmm"]), 70_000)
    assert translate(product, "float16").op == "linear" and "features too" in product.changes[0]
    with pytest.raises(NotBenchmarkable, match="no sizes were found"):
        shrunk(call, 20)


def test_another_dtype_keeps_the_float32_of_mixed_precision():
    call = call_of(mul=f"{T(4)}, {T(4, dtype='f32')}")
    assert [each.dtype for each in in_dtype(call, "bfloat16").tensors] == ["bfloat16", "float32"]
    assert [each.dtype for each in in_dtype(call, "float64").tensors] == ["float64", "float64"]


def test_a_model_is_shrunk_and_converted_too(captured):
    done, cases = captured("nets.py:Nested", ["8,3,32,32"], shrink=2000, dtype="bf16")
    assert {case.dtype for case in cases} == {"bfloat16"} and "model" not in {case.op for case in cases}
    assert max(o.spec.size for c in cases for o in OPS[c.op].workload(c.params).operands.values()) <= 2000
    assert done.changed[0].fqns


def test_the_command_names_the_suite_after_the_trace_and_replaces_none_unasked(bench):
    done = bench("capture", log(relu=T(4), empty_like=T(4), tanh=T(4)), "--skip", "tan*", "--json")
    found = json.loads(done.stdout)
    assert (found["path"], found["calls"], found["left_out"][0]["share"]) == ("job.yaml", 4, 1 / 3)
    assert "job.yaml exists" in bench("capture", "job.txt").stderr


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("lost.json", {}, "lost.json: No such file"),
        ("job.txt", {"inputs": ["1,3"]}, "job.txt is a trace"),
        ("job.txt", {"only": ["aten::rellu"]}, "no outermost call of 'rellu'; did you mean 'relu'"),
        ("job.txt", {"shrink": "big"}, "--shrink takes a number"),
        ("job.txt", {"dtype": "flaot32"}, "did you mean 'float32'"),
    ],
)
def test_a_mistake_is_named(captured, source, options, message):
    log(relu=T(4))
    with pytest.raises(BenchError, match=message):
        captured(source, **options)
