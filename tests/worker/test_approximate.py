"""Kernels that are meant to differ: tolerances on a whole result, other algorithms, and helpful refusals."""

import math
from pathlib import Path

import pytest
import torch

from bench.worker.gate.bounds.other_algorithms import CudnnLayers, cudnn_layers
from bench.worker.gate.comparing.accuracy import Accuracy

MUTANTS = Path(__file__).parents[1] / "benchmarks" / "mutants.py"
QUANTISED = """
def reference(x): return x.tanh()
def kernel(x): return (x.tanh() * {0}).round() / {0}
"""


def test_an_sqnr_decides_and_the_result_says_so(custom):
    fine, coarse = (custom(QUANTISED.format(levels), tolerance={"sqnr_db": 40}) for levels in (127, 7))
    assert fine.status == "ok" and 46 < fine.evidence.sqnr_db < 51
    assert fine.evidence.notes[0].startswith("it passed by the tolerance that was set for it (sqnr_db=40)")
    assert fine.public()["tolerance"] == {"sqnr_db": 40}
    assert coarse.status == "wrong" and "dB, below 40 dB" in coarse.reason
    assert coarse.evidence.max_error == pytest.approx(1 / 14, rel=0.01)


def test_a_cosine_decides_and_a_wrong_scale_is_noted(custom):
    statuses = [custom(QUANTISED.format(levels), tolerance={"cosine": 0.999}).status for levels in (127, 2)]
    assert statuses == ["ok", "wrong"]
    doubled = custom(
        "def kernel(x): return x.tanh() * 2\ndef reference(x): return x.tanh()", tolerance={"cosine": 0.999}
    )
    assert "output is 2 times as large" in " ".join(doubled.evidence.notes), doubled.reason


@pytest.mark.parametrize(
    "body", ["x.where(x < 2.5, torch.nan), x.argmax(-1)", "x * 1, x.argmin(-1)", "x.double(), x.argmax(-1)"]
)
@pytest.mark.parametrize("tolerance", [{"sqnr_db": 3}, {"cosine": 0.5}])
def test_a_tolerance_on_the_whole_excuses_no_nan_index_or_dtype(custom, body, tolerance):
    kernels = f"def kernel(x): return {body}\ndef reference(x): return x * 1, x.argmax(-1)"
    assert custom(kernels, tolerance=tolerance).status == "wrong"


def test_every_case_reports_its_accuracy(measure, custom):
    (result,) = measure([{"name": "b", "op": "add", "params": {"input": [64, 64]}, "dtype": "bfloat16"}])
    assert result.evidence.max_ulps == 0.5 and 50 < result.evidence.sqnr_db < 60
    assert 0 < result.public()["max_error"] <= 2**-6
    exact = custom("def kernel(x): return -x").evidence
    assert (exact.sqnr_db, exact.max_error, exact.max_ulps) == (None, 0, 0)


@pytest.mark.parametrize("seed", range(5))
def test_the_measures_agree_with_their_definitions(seed):
    source = torch.Generator().manual_seed(seed)
    value = torch.randn(70_000, generator=source, dtype=torch.float64) * 10.0**seed
    got = (value * (1.5 + torch.randn(70_000, generator=source) / 9)).float()
    accuracy, error = Accuracy.of(got, value), (got - value).abs()
    assert accuracy.sqnr_db == pytest.approx(20 * math.log10(value.norm() / error.norm()))
    assert accuracy.cosine == pytest.approx(torch.cosine_similarity(got.double(), value, 0).item())
    spacing = torch.ldexp(torch.ones(()), torch.frexp(value).exponent - 24)
    assert [accuracy.max_error, accuracy.max_ulps] == pytest.approx(
        [float(each.max()) for each in (error, error / spacing)]
    )


def linear(call, dtype, inner=4096):
    params = {"input": [32, inner], "out_features": 64}
    return {"name": call, "op": "linear", "call": f"{MUTANTS}:{call}", "params": params, "dtype": dtype}


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_split_k_passes_with_a_note_and_a_whole_sum_in_half_precision_does_not(measure, dtype):
    split, running = measure([linear("split_k_linear", dtype), linear("half_sum_linear", dtype)])
    assert split.status == "ok" and "split-K" in split.evidence.notes[0], split.reason
    assert running.status == "wrong"


def test_split_k_is_allowed_only_where_it_can_occur(measure):
    (short,) = measure([linear("split_k_linear", "float16", inner=96)])
    assert short.status == "wrong"
    switch = "torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False\n"
    kernels = f"import runpy\n{switch}f = runpy.run_path({str(MUTANTS)!r})['split_k_linear']"
    (forbidden,) = measure([linear("f", "float16") | {"call": "kernels.py:f"}], kernels)
    assert forbidden.status == "wrong"


@pytest.mark.parametrize("pass_", ["forward", "backward"])
@pytest.mark.parametrize("spec", [{"shape": [2, 3, 18, 18]}, {"shape": [1, 128, 14, 14], "fill": "uniform"}])
def test_winograd_passes_in_float32(measure, spec, pass_):
    params = {"input": spec, "out_channels": 32, "kernel_size": 3, "padding": 1}
    benchmark = {"op": "conv2d", "params": params, "pass": pass_}
    calls = "winograd_conv2d", "winograd_conv2d__" + ("gradient_" * (pass_ == "backward")) + "lower_precision"
    honest, faulty = measure([benchmark | {"name": call, "call": f"{MUTANTS}:{call}"} for call in calls])
    assert honest.status == "ok", honest.reason
    if pass_ == "forward" and spec["shape"][1] == 3:  # a longer direct sum may err as much
        assert "Winograd" in honest.evidence.notes[0]
    assert faulty.status == "wrong"


def test_winograds_error_is_not_allowed_to_a_convolution_that_it_cannot_compute(measure):
    params = {"input": [2, 3, 18, 18], "out_channels": 32, "kernel_size": 3, "padding": 1}
    kernels = f"""
    import runpy
    winograd = runpy.run_path({str(MUTANTS)!r})["winograd_conv2d"]
    def f(x, w, b, *rest):
        error = winograd(x, w, b) - F.conv2d(x, w, b, padding=1)
        return F.conv2d(x, w, b, *rest) + error[..., 1::2, 1::2]
    """
    (result,) = measure(
        [{"name": "b", "op": "conv2d", "call": "kernels.py:f", "params": params | {"stride": 2}}], kernels
    )
    assert result.status == "wrong"


@pytest.mark.parametrize(("name", "dtype"), [("split_k_linear", "float16"), ("winograd_conv2d", "float32")])
def test_other_algorithms_pass_as_custom_ops_too(measure, name, dtype):
    shapes = (
        ([64, 8192], [256, 8192], [256]) if dtype == "float16" else ([2, 64, 16, 16], [32, 64, 3, 3], [32])
    )
    reference = "torch.nn.functional.linear" if dtype == "float16" else "kernels.py:conv"
    keys = {
        "call": f"{MUTANTS}:{name}",
        "reference": reference,
        "args": [{"shape": shape} for shape in shapes],
    }
    (result,) = measure(
        [{"name": "b", "op": "custom", "dtype": dtype} | keys], "def conv(*t): return F.conv2d(*t, 1, 1)"
    )
    assert result.status == "ok", result.reason


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("y[:, -1] += 1", "they lie in the last column"),
        ("y[-3:] = 0", "they lie in the last 3 rows; they are all 0"),
        ("y[:, 5:9] += x[:, :4]", "they lie in columns 5 to 8"),
        (
            "y[16:32, 32:48] *= 2",
            "one tile of 16x16, at [16:32, 32:48]; there the result is nearly the reference times 2",
        ),
        ("y[:, 15::16] += x[:, :4]", "they lie in every 16th column, from 15"),
        ("y.view(-1)[::7] += 1", "in row-major order, they are every 7th element, from 0"),
        ("y += x.triu(1)", "they lie in the upper triangle"),
        ("y *= 0.125", "all of them are wrong; the result is nearly the reference times 0.125"),
        ("y *= 1.001", "the result is nearly the reference times 1.001"),
        ("y += 3", "the result is nearly the reference shifted by a constant, +3"),
        ("y = y.roll(1, 1)", "the result is nearly the reference shifted by 1 along axis 1"),
        ("y = F.pad(y[2:], (0, 0, 0, 2))", "the result is nearly the reference shifted by -2 along axis 0"),
        ("y = y.T", "the result is nearly the reference transposed"),
        ("y += (x > 2)", "they are scattered"),
    ],
)
def test_a_refusal_says_where_the_fault_lies_and_what_it_looks_like(custom, fault, words):
    kernels = f"def reference(x): return x.exp()\ndef kernel(x):\n    y = x.exp()\n    {fault}\n    return y"
    assert words in custom(kernels, args=[{"shape": [64, 64]}]).reason


def test_a_masks_constant_does_not_count_towards_an_sqnr(custom):
    kernels = "def reference(x): return x.masked_fill(x < 0, -1e9)\ndef kernel(x): return reference(x * {})"
    statuses = [custom(kernels.format(factor), tolerance={"sqnr_db": 30}).status for factor in (1.01, 1.2)]
    assert statuses == ["ok", "wrong"]


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize(
    ("layer", "found", "channels"),
    [
        (torch.nn.Conv2d(6, 4, 5), True, 6),
        (torch.nn.Conv2d(6, 4, 5, stride=2), True, 0),
        (torch.nn.ConvTranspose1d(6, 4, 3), True, 0),
        (torch.nn.GRU(6, 4), True, 0),
        (torch.nn.LSTM(6, 4), True, 0),
        (torch.nn.Linear(6, 4), False, 0),
        (torch.nn.Conv2d(6, 4, 5).bfloat16(), False, 0),
    ],
)
def test_the_layers_that_cudnn_would_compute_are_found(layer, found, channels, mode):
    x = torch.ones(6, 6, 6, dtype=next(layer.parameters()).dtype)
    with mode():
        assert cudnn_layers(lambda tensors: layer(tensors["x"]), {"x": x}) == CudnnLayers(found, channels)
