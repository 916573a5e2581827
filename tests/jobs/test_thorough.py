"""`check --thorough`: each kernel here passes the ordinary gate."""

import pytest

from bench.plans.check import check_case
from bench.suite.load.loader import load_cases

FLAWS = {
    "NaN in the input": ("torch.relu", "x.where(x > 0, 0)"),
    "Inf in the input": ("torch.relu", "x.relu().clamp(max=1e30)"),
    "subnormal values": ("torch.sign", "(x * x.abs().reciprocal()).where(x.abs() < 1e-30, x.sign())"),
    "an offset of 700": ("lambda x: x.softmax(-1)", "x.exp() / x.exp().sum(-1, True)"),
    "gaps between elements": ("torch.neg", "-x.as_strided(x.shape, (x.shape[1], 1))"),
    "an unaligned input": ("torch.neg", "-x.as_strided(x.shape, x.stride(), 0)"),
    "a size of 1 on axis 0": ("torch.neg", "-x.squeeze()"),
    "an empty input": ("torch.neg", "-x if len(x) else os.abort()"),
    "3 threads": ("torch.neg", "-x * (1 + (torch.get_num_threads() == 3 and next(calls) == 15))"),
}
HALF_DIFFERENTIABLE = """
class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x**3
    @staticmethod
    def backward(ctx, g): return 3 * g * ctx.saved_tensors[0].detach() ** 2
kernel = Cube.apply
def reference(x): return x**3
"""


@pytest.fixture
def check(write_suite, worker):
    def run(kernels, **keys):
        names = {"call": "kernels.py:kernel", "reference": "kernels.py:reference"}
        benchmark = {"name": "b", "op": "custom", "args": [{"shape": [6, 20]}], **names, **keys}
        (case,) = load_cases([write_suite([benchmark], kernels)])
        assert check_case(worker, case, thorough=False).status == "ok"
        return check_case(worker, case, thorough=True)

    return run


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_that_ordinary_inputs_miss_is_found(check, flaw):
    reference, body = FLAWS[flaw]
    result = check(f"calls = iter(range(10**9))\nreference = {reference}\ndef kernel(x): return {body}")
    assert result.failed
    assert any(f"with {flaw}, " in text for text in (result.reason, *result.evidence.notes))


def test_a_wrong_second_derivative_is_found(check):
    assert check(HALF_DIFFERENTIABLE, **{"pass": "backward"}).reason.startswith(
        "with second derivatives, the gradient"
    )


def test_a_kernel_that_refuses_an_input_aloud_passes_with_a_note(check):
    result = check(
        "reference = torch.neg\ndef kernel(x):\n    assert x.is_contiguous(), 'packed only'\n    return -x"
    )
    assert result.status == "ok"
    assert result.evidence.notes[0].startswith(
        "the kernel refuses to run with gaps between elements, AssertionError"
    )


def test_torchs_dense_kernels_pass(worker):
    for case in load_cases(
        ["smoke"], "dense and (op=batch_norm or op=addmm or op=conv_bn_relu or backward) and eager"
    ):
        result = check_case(worker, case, thorough=True)
        assert (result.reason, result.evidence.notes) == (None, ()), case.name


def test_nan_and_inf_are_tried_in_a_backward_pass_and_torchs_gradients_pass(worker, write_suite):
    pool = {"input": [2, 4, 9, 9], "kernel_size": 3, "stride": 2}
    benchmarks = [
        {"name": "pool", "op": "max_pool2d", "params": pool},
        {"name": "abs", "op": "custom", "call": "torch.abs"},
        {"name": "leaks", "op": "custom", "call": "kernels.py:leaks", "reference": "torch.tanh"},
    ]
    customs = [each | {"args": [{"shape": [5, 37]}]} if "call" in each else each for each in benchmarks]
    kernels = "def leaks(x): return x.tanh() * (1 + 0 * x.detach().sum())"
    cases = load_cases([write_suite([each | {"pass": "backward"} for each in customs], kernels)])
    results = [check_case(worker, case, thorough=True) for case in cases]
    assert [result.status for result in results] == ["ok", "ok", "wrong"]
    assert results[2].reason.startswith("with NaN in the input, the gradient")
