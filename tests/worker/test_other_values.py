"""Other signs, scales and weights show faults that a case's own values hide, and refuse no honest kernel."""

import copy
import functools

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import bench
from bench.suite.load.loader import load_cases
from tests.benchmarks.ordinary_values import HONEST, WRONG, gate


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def timed(kernels, *args, **options):
    with torch.no_grad():
        return bench.time(kernels, *args, rounds=1, visit_ms=1, **options).results


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_kernel_by_another_algorithm_passes(name):
    assert gate(*HONEST[name]) == ("ok", "")


@pytest.mark.parametrize("name", WRONG)
def test_a_fault_that_the_own_values_hide_is_found_even_in_bfloat16(name):
    assert gate(*WRONG[name], dtype=torch.bfloat16)[0] == "wrong"


def test_values_can_be_the_whole_domain(measure, write_suite):
    copied = {"name": "a", "op": "custom", "call": "torch.clone", "reference": "torch.relu"}
    copied["args"] = [{"shape": [16, 64], "fill": "uniform"}]
    declared = copied | {"whole_domain": True}
    refused, passed = measure([copied, declared | {"name": "b"}])
    assert (refused.status, passed.status) == ("wrong", "ok") and "set `whole_domain`" in refused.reason
    assert len({load_cases([write_suite([each])])[0].id for each in (copied, declared)}) == 1
    assert gate(*WRONG["relu as a copy"], whole_domain=True) == ("ok", "")
    results = timed([torch.relu, torch.clone], torch.rand(16, 64), whole_domain=True)
    assert [r.status for r in results] == ["ok", "ok"]


def test_a_kernel_that_raises_for_other_signs_gets_a_note():
    def checked(x):
        if x.min() < 0:
            raise ValueError("no negative numbers")
        return x.clone()

    result = timed([torch.relu, checked], torch.rand(16, 64))[1]
    assert result.status == "ok" and "no negative numbers" in result.evidence.notes[0]


def test_values_on_which_the_reference_itself_overflows_are_not_used():
    def softmax(x):
        return x.exp() / x.exp().sum(1, True)

    results = timed([softmax, lambda x: softmax(x)], torch.randn(16, 64).half())
    assert [r.status for r in results] == ["ok", "ok"]


CONSTANT = {
    "ones": lambda x: x[:, :1].softmax(1),
    "rounded ones": lambda x: x.softmax(1).sum(1),
    "a table": lambda x: x - x + torch.arange(64),
    "lengths": lambda x: F.normalize(x).norm(dim=1),
    "indices": lambda x: (x * 0 + torch.arange(64)).argmax(1),
}


@pytest.mark.parametrize("name", CONSTANT)
def test_a_result_that_does_not_depend_on_the_inputs_is_unchecked(name):
    (result,) = timed(CONSTANT[name], torch.randn(16, 64))
    assert (result.status, result.time_ns) == ("unchecked", None) and "does not depend" in result.reason


def test_a_result_that_only_zeros_move_is_checked_on_them():
    results = timed([torch.count_nonzero, lambda x: torch.tensor(x.numel())], torch.randn(16, 64))
    assert [r.status for r in results] == ["ok", "wrong"]


def test_a_result_that_depends_only_on_weights_is_unchecked():
    class Bias(nn.LayerNorm):
        def forward(self, x):
            return x.softmax(1).sum(1, True) * self.weight

    assert timed(Bias(8), torch.randn(16, 64))[0].status == "unchecked"
    assert timed(Bias(8), torch.randn(16, 64), allow_unchecked=True)[0].time_ns


class Norm(nn.Module):
    """A layer norm under other names, which `forward` may use or not."""

    def __init__(self, forward):
        super().__init__()
        self.gamma, self.beta = nn.Parameter(torch.ones(1, 64)), nn.Parameter(torch.zeros(64))
        self.finish, self.folded = forward, None

    def forward(self, x):
        return self.finish(self, F.layer_norm(x, [64]))


def folding(module, y):
    module.folded = module.gamma.clone() if module.folded is None else module.folded
    return y * module.folded + module.beta


def test_a_rival_that_ignores_a_constant_weight_is_wrong():
    norm = nn.LayerNorm(64)
    rivals = {
        "torch": norm,
        "copy": copy.deepcopy(norm),
        "renamed": Norm(lambda m, y: y * m.gamma + m.beta),
        "closure": lambda x: F.layer_norm(x, [64], norm.weight, norm.bias),
        "folded": Norm(folding),
        "no bias": Norm(lambda m, y: y * m.gamma),
        "no weights": lambda x: F.layer_norm(x, [64]),
    }
    results = timed(rivals, torch.randn(16, 64))
    assert [r.status for r in results] == ["ok"] * 5 + ["wrong"] * 2, [r.reason for r in results]
    assert [r.case.rival for r in results if "cannot be matched" in str(r.evidence.notes)] == ["folded"]
    assert "other weights in weight, bias" in results[-1].reason
    assert (norm.weight == 1).all() and not norm.bias.any() and (rivals["no bias"].gamma == 1).all()


PROBLEM = """
import torch
from torch import nn
import torch.nn.functional as F
class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8)
        self.train(TRAINING)
    def forward(self, x): return self.norm(self.conv(x))
def get_inputs(): return [torch.rand(4, 3, 8, 8)]
def get_init_inputs(): return []
"""
SOLUTIONS = {
    "same": "self.norm(self.conv(x))",
    "no_weight": "F.batch_norm(self.conv(x), n.running_mean, n.running_var, None, n.bias, n.training)",
    "no_statistics": "F.batch_norm(self.conv(x), n.bias * 0, n.bias * 0 + 1, n.weight, n.bias, n.training)",
}


def test_a_solution_must_use_the_statistics_that_its_problem_uses(measure, tmp_path):
    (tmp_path / "p.py").write_text(f"TRAINING = 0{PROBLEM}".replace("(TRAINING)", "(bool(TRAINING))"))
    for name, body in SOLUTIONS.items():
        source = (
            f"class ModelNew(Model):\n    def forward(self, x):\n        n = self.norm\n        return {body}"
        )
        (tmp_path / f"{name}.py").write_text(source)
    problem = {"name": "b", "op": "problem", "problem": "p.py", "solution": [f"{n}.py" for n in SOLUTIONS]}
    results = measure([problem | {"matrix": {"TRAINING": [0, 1]}}])
    assert [r.status for r in results] == ["ok", "ok", "wrong", "wrong", "ok", "ok", "wrong", "ok"]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_only_a_nan_that_was_never_written_is_called_so(dtype):
    def unwritten(x):
        out = torch.empty_like(x)
        out[1:] = x[1:].abs()
        return out

    kernels = [torch.abs, unwritten, lambda x: x.sqrt().square(), lambda x: x.sqrt() * 2]
    _, *reasons = (r.reason for r in timed(kernels, torch.randn(16, 64).to(dtype)))
    assert ["never written" in reason for reason in reasons] == [True, False, False]
    assert "they are all NaN" in reasons[1] and "of them are NaN" in reasons[2]
    assert not any("nearly the reference" in reason for reason in reasons)


def test_a_model_whose_conversion_copies_its_weights_gets_a_note(measure):
    model = {"name": "b", "op": "model", "call": "kernels.py:norm", "args": [{"shape": [8, 16]}]}
    results = measure([model | {"mode": ["eager", "trace"]}], "def norm(): return torch.nn.LayerNorm(16)")
    assert [r.status for r in results] == ["ok", "ok"]
    assert ["no others were tried" in str(r.evidence.notes) for r in results] == [False, True]


def boxes(x, score=torch.sigmoid):
    return torch.cat([x[:, :4].sigmoid() * 640, score(x[:, 4:])], 1)


@pytest.mark.parametrize(
    ("dtype", "off"), [(torch.bfloat16, 0.85), (torch.float16, 0.95), (torch.float32, 0.999)]
)
def test_a_small_part_of_a_result_is_checked_at_its_own_scale(dtype, off):
    scores = lambda x: 1 / (1 + (-x).exp()), lambda x: 1 - x.sigmoid(), lambda x: off * x.sigmoid()
    kernels = [boxes, *(functools.partial(boxes, score=each) for each in scores)]
    assert [r.status for r in timed(kernels, torch.randn(200, 5).to(dtype))] == ["ok", "ok", "wrong", "wrong"]


def test_a_part_in_a_tail_may_err_by_a_share_of_one_and_not_of_the_rest():
    scores = torch.sigmoid, lambda x: 0.5 + 0.5 * (x / 2).tanh(), lambda x: x.sigmoid() + 0.25
    x = torch.randn(200, 5) - torch.tensor([0, 0, 0, 0, 6])
    results = timed([functools.partial(boxes, score=each) for each in scores], x.bfloat16())
    assert [r.status for r in results] == ["ok", "ok", "wrong"]


@pytest.mark.parametrize(("dtype", "off"), [("bfloat16", 0.5), ("float32", 0.995)])
def test_so_is_a_small_part_of_a_gradient(measure, dtype, off):
    kernels = f"""
def reference(x, score=1): return torch.cat([x[:, :4].sigmoid() * 640, score * x[:, 4:].sigmoid()], 1)
def honest(x): return torch.tensor([640] * 4 + [1], dtype=x.dtype) / (1 + (-x).exp())
def off(x): return reference(x, {off})
"""
    keys = {"reference": "kernels.py:reference", "rivals": ["kernels.py:honest", "kernels.py:off"]}
    keys |= {"args": [{"shape": [200, 5]}], "dtype": dtype, "pass": "backward"}
    assert [r.status for r in measure([{"name": "b", "op": "custom", **keys}], kernels)] == ["ok", "wrong"]


def test_the_fft_may_spread_the_error_of_the_whole_to_a_small_part():
    def by_fft(x, w):
        return torch.fft.irfft(torch.fft.rfft(x, 512) * torch.fft.rfft(w.flip(0), 512))[:, 4:256]

    x = torch.randn(64, 256) * torch.ones(256).index_fill_(0, torch.arange(32), 1e-6)
    kernels = [lambda x, w: x.unfold(1, 5, 1) @ w, by_fft]
    assert [r.status for r in timed(kernels, x, torch.randn(5))] == ["ok", "ok"]


@pytest.mark.parametrize(
    ("rows", "shape"), [(64, (256,)), (64, (64, 1)), (4096, (4096, 1))]
)  # then in slices
def test_a_part_in_the_tail_of_gelu_may_have_the_error_of_the_rest(rows, shape):
    x, bias = torch.randn(rows, 256).half(), 3 * torch.randn(shape).half()
    kernels = [lambda x, b: F.gelu(x + b), lambda x, b: 0.5 * (x + b) * (1 + torch.erf((x + b) / 2**0.5))]
    assert [r.status for r in timed(kernels, x, bias)] == ["ok", "ok"]


def test_the_rows_of_a_sample_do_not_set_the_floor_of_smaller_rows():
    x, scale = torch.randn(32, 2**16), torch.ones(32, 1).index_fill_(0, torch.tensor([0, 31]), 1e6)
    kernels = [torch.mul, lambda x, s: s * x, lambda x, s: (x * s).index_fill_(0, torch.arange(1, 15), 0)]
    results = timed(kernels, x, scale, whole_domain=True)
    assert [r.status for r in results] == ["ok", "ok", "wrong"]
