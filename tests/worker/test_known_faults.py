"""The gate's verdict on each known fault against a direct check, so that these hold on any torch."""

import runpy
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
import torch.utils.mkldnn

from bench.plans.gating import check_case
from bench.suite.load.loader import load_cases

AUDIT = runpy.run_path(str(Path(__file__).parents[2] / "docs/audit/wrong_results.py"))
CRASH = """
import torch
x = torch.randn(2, 2, 13, 1).to(memory_format=torch.channels_last)
w = torch.randn(24, 2, 1, 1).to(memory_format=torch.channels_last)
torch.set_num_threads(1)
torch.nn.functional.conv2d(x, w, torch.randn(24), 3, (0, 2), (2, 6))
"""
NAN_MATRIX = "import torch; torch.linalg.eigvals(torch.tensor([[1, torch.nan], [1, torch.nan]]))"


def with_nan():
    return torch.tensor([[[[1.0, torch.nan], [2.0, 3.0]]]]).to_mkldnn()


def coo_running_sum():
    ones = torch.ones(1, 4096, dtype=torch.bfloat16)
    return (ones.to_sparse() @ ones.T).item() != 4096


def converted_padding():
    layer, images = torch.nn.Conv2d(1, 1, 3, padding=1, padding_mode="reflect").eval(), torch.ones(1, 1, 4, 4)
    wanted = layer(images)
    return not torch.allclose(
        torch.utils.mkldnn.to_mkldnn(layer)(images.to_mkldnn()).to_dense(), wanted, atol=1e-4
    )


def compiled_avg_pool_gradient():
    images = torch.randn(2, 8, 8, 8, requires_grad=True)
    torch.compile(lambda x: F.avg_pool2d(x, 3, 2, ceil_mode=True))(images).sum().backward()
    return images.grad[0, 0, -1, -1].item() != pytest.approx(1 / 4)


def batch_norm_vectors():
    images, zeros, ones = (
        torch.ones(2, 8, 4, 4).bfloat16(),
        torch.zeros(8).bfloat16(),
        torch.ones(8).bfloat16(),
    )
    if not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        pytest.skip("oneDNN has no bfloat16 arithmetic on this CPU")
    gamma = torch.arange(8).bfloat16()
    return not torch.allclose(
        F.batch_norm(images.to_mkldnn(), zeros, ones, gamma, zeros).to_dense()[0, :, 0, 0], gamma
    )


def hardtanh_gradient_at_nan():
    values = torch.full([37], torch.nan, requires_grad=True)
    F.hardtanh(values).sum().backward()
    return len(values.grad.unique()) > 1


def native_conv_input_gradient():
    images = torch.ones(1, 1, 48, 48).bfloat16().requires_grad_()
    with torch.backends.mkldnn.flags(enabled=False):
        F.conv2d(images, torch.ones(1, 1, 24, 24).bfloat16()).sum().backward()
    return images.grad.max() != 24 * 24


def max_pool_gradient():
    images = F.pad(torch.ones(1, 1, 1, 1), [23] * 4).bfloat16().requires_grad_()
    F.max_pool2d(images, 24, 1).sum().backward()
    return images.grad.max() != 24 * 24


def grid_sample_coordinates():
    stripes, grid = (torch.arange(1024.0) % 2).expand(1, 1, 2, -1), torch.full([1, 1, 1, 2], 0.25)
    half, full = (
        torch.grid_sampler_2d(stripes.to(d), grid.to(d), 0, 0, True) for d in (torch.half, torch.float)
    )
    return (half - full).abs().item() > 0.05


def smoothed_loss_overflow():
    return F.cross_entropy(torch.zeros(2, 16384).half(), torch.zeros(2).long(), label_smoothing=0.1).isinf()


def addbmm_running_sum():
    ones = torch.ones(1024, 1, 1, dtype=torch.bfloat16)
    return torch.addbmm(ones[0], ones, ones, beta=0).item() != 1024


def soft_margin_overflow():
    return F.soft_margin_loss(torch.tensor([-100.0]), torch.ones(1)).isinf()


def reads_gaps(product, scales):
    gapped = torch.stack([scales, torch.zeros_like(scales)], -1)[..., 0]
    try:
        return not product(gapped).equal(product(scales))
    except RuntimeError:
        return False


def int8_strided_scales():
    weight = torch.ones(16, 32, dtype=torch.int8)
    return reads_gaps(lambda s: torch._weight_int8pack_mm(torch.ones(1, 32), weight, s), torch.ones(16))


def int4_strided_scales():
    if not hasattr(torch, "_weight_int4pack_mm_for_cpu"):
        pytest.skip("this torch has no int4 product of that name")
    weight = torch._convert_weight_to_int4pack_for_cpu(torch.ones(16, 32, dtype=torch.int32), 1)
    return reads_gaps(
        lambda s: torch._weight_int4pack_mm_for_cpu(torch.ones(1, 32), weight, 32, s), torch.ones(1, 16, 2)
    )


def softmax_nan():
    return not with_nan().softmax(-1).to_dense()[0, 0, 0].isnan().all()


def embedding_bag_nan():
    return not F.embedding_bag(torch.tensor([[0, 1]]), torch.tensor([[1], [torch.nan]]), mode="max").isnan()


def group_norm_offset():
    images = torch.randn(2, 4, 6, 6, generator=torch.Generator().manual_seed(0)) + 700
    return not F.group_norm(images.to(memory_format=torch.channels_last), 2).allclose(
        F.group_norm(images, 2), atol=2e-3
    )


def batch_norm_strided_weight():
    images = torch.ones(2, 4, 3, 3).to(memory_format=torch.channels_last).requires_grad_()

    def gradient(weight):
        normed = F.batch_norm(images, torch.zeros(4), torch.ones(4), weight)
        return torch.autograd.grad(normed, images, torch.ones_like(images))[0]

    return reads_gaps(gradient, torch.ones(4))


def group_norm_strided_weight():
    images, weight = torch.arange(12.0).view(1, 4, 3), torch.arange(8.0)[::2]
    normed = torch.native_group_norm(images, weight, torch.zeros(4), 1, 4, 3, 2, 1e-5)[0]
    return not normed.allclose(F.group_norm(images, 2, weight))


def differs(fault):
    got, right = AUDIT["run"](fault)
    return got != pytest.approx(right, abs=0.05, nan_ok=True)


PRESENT = {
    **{fault.__name__: partial(differs, fault) for fault in AUDIT["FAULTS"]},
    "avg_pool_overhang": lambda: (
        F.avg_pool2d(torch.ones(1, 8, 7, 7).to_mkldnn(), 2, ceil_mode=True).to_dense().min() < 1
    ),
    "channels_last_crash": lambda: subprocess.run([sys.executable, "-c", CRASH], check=False).returncode < 0,
    "matrix_exp_half": lambda: (
        not torch.eye(5).repeat(5, 1, 1).bfloat16().matrix_exp()[:, 0, 0].sub(2.72).abs().max() < 0.1
    ),
    "bessel_overflow": lambda: torch.special.i1(torch.tensor(90.0)).isinf(),
    "eigenvalues_of_nan": lambda: (
        subprocess.run([sys.executable, "-c", NAN_MATRIX], check=False).returncode < 0
    ),
    "fmod_overflow": lambda: torch.full([64], 8.0).fmod(torch.full([64], 2.0**-128)).isnan().any(),
    "remainder_overflow": lambda: (torch.full([64], 8.0) % torch.full([64], 2.0**-128)).isnan().any(),
    "gelu_at_inf": lambda: F.gelu(torch.full([64], torch.inf)).isnan().any(),
    **{
        check.__name__: check
        for check in (
            coo_running_sum,
            embedding_bag_nan,
            converted_padding,
            compiled_avg_pool_gradient,
            batch_norm_vectors,
            batch_norm_strided_weight,
            hardtanh_gradient_at_nan,
            native_conv_input_gradient,
            max_pool_gradient,
            grid_sample_coordinates,
            smoothed_loss_overflow,
            addbmm_running_sum,
            soft_margin_overflow,
            softmax_nan,
            group_norm_offset,
            group_norm_strided_weight,
            int8_strided_scales,
            int4_strided_scales,
        )
    },
}
CASES = load_cases(["known_faults"])


@pytest.mark.parametrize("name", dict.fromkeys(case.name for case in CASES))
def test_the_gate_agrees_with_a_direct_check_and_passes_the_twin(worker, name):
    present = PRESENT[name]()
    results = [check_case(worker, case, thorough=False) for case in CASES if case.name == name]
    assert {bool(result.case.expect) for result in results} == {True, False}
    for result in results:
        assert result.case.tolerance is None
        assert result.status == (result.case.expect.status if result.case.expect and present else "ok"), (
            result.reason
        )


def test_every_wrong_result_of_the_audit_is_in_the_suite():
    assert {fault.__name__ for fault in AUDIT["FAULTS"]} <= {case.name for case in CASES}
