"""Every call has a rate: its operations and bytes are declared, stated by the suite, or counted."""

import pytest
import torch
import torch.nn.functional as F

from bench.catalog.memory_cost import moved_bytes
from bench.catalog.ops import OPS
from bench.errors import BenchError
from bench.suite.load.loader import load_cases
from bench.worker.inputs.disk_cache import Cache
from bench.worker.inputs.input_values import Inputs
from bench.worker.kernels.call_source import source
from bench.worker.kernels.ops import DEFINITIONS
from bench.worker.measure.call_cost import count_cost

X, TABLE = torch.ones(8, 16), torch.ones(100, 16)


def only_in_float64(x):
    assert x.dtype == torch.float64
    return x * 2


@pytest.mark.parametrize(
    ("function", "flops", "elements_moved"),
    [
        (torch.tanh, 128, 256),
        (lambda x: x * x.sigmoid() + x, 3 * 128, 256),
        (lambda x: x * torch.rsqrt(x.square().mean(-1, True) + 1e-6), 3 * 128 + 2 * 8, 256),
        (lambda x: (x @ TABLE.T).relu(), 2 * 8 * 16 * 100 + 800, 128 + 1600 + 800),
        (lambda x: x[:, :4].sum(), 32, 33),
        (lambda x: x[:1].expand(8, 16) + 1, 128, 16 + 128),
        (lambda x: x.mul_(2).add_(1), 256, 256),
        (lambda x: x + TABLE[torch.arange(8)], 128, 3 * 128),
        (lambda x: torch.cat([x, x]), None, 3 * 128),
        (lambda x: F.avg_pool2d(x[None], 3, 1), 9 * 6 * 14, 128 + 6 * 14),
        (lambda x: x.topk(2).values * 2, 128 + 16, 128 + 16),
        (lambda x: x.T, None, None),
        (lambda x: torch.fft.rfft(x).abs(), None, 128 + 72),
        (lambda x: torch.from_numpy(x.numpy() * 2) + 1, None, 256),
        (only_in_float64, 128, 256),
        (lambda x: 1 / 0, None, None),
    ],
)
def test_intermediates_are_free_and_unknown_arithmetic_is_not_guessed(function, flops, elements_moved):
    assert count_cost(lambda given: function(given["x"]), {"x": X}) == (
        flops,
        elements_moved and 4 * elements_moved,
    )
    assert X.eq(1).all()


@pytest.mark.parametrize(
    "name", ["conv2d", "conv_transpose2d", "matmul", "attention", "linear_int8", "softmax"]
)
def test_the_count_of_torchs_call_agrees_with_the_ops_declared_cost(tmp_path, name):
    params = OPS[name].parse(OPS[name].examples[0])
    workload, call = OPS[name].workload(params), source(DEFINITIONS[name].call(params))
    values = Inputs(workload, "float32", Cache(tmp_path), tmp_path).draw().values
    counted = count_cost(lambda given: eval(call, {"torch": torch}, given), values)
    assert counted.bytes == moved_bytes(workload, "float32")
    assert counted.flops == (workload.flops or 5 * workload.first.size)


def test_the_products_inside_torchs_fused_layers_are_counted():
    attention = torch.nn.MultiheadAttention(16, 2, batch_first=True).eval()
    projections, scores, gates = 4 * 2 * 8 * 16 * 16, 2 * 2 * 8 * 8 * 16, 2 * 8 * (16 + 32) * 4 * 32
    for layer, products in (
        (lambda x: attention(x, x, x, need_weights=False), projections + scores),
        (torch.nn.LSTM(16, 32), gates),
    ):
        with torch.no_grad():
            counted = count_cost(lambda given, layer=layer: layer(given["x"]), {"x": X[None]})
        assert products <= counted.flops < 1.1 * products
    assert torch.backends.mha.get_fastpath_enabled()


def test_each_gradient_of_a_grouped_convolution_costs_one_forward_call():
    values = {"x": torch.ones(1, 8, 6, 6), "w": torch.ones(8, 2, 3, 3)}
    forward, one, both = (
        count_cost(lambda given: F.conv2d(given["x"], given["w"], groups=4), values, wanted).flops
        for wanted in ([], ["w"], ["x", "w"])
    )
    assert (forward, one, both) == (2 * 8 * 16 * 18, forward, 2 * forward)


def test_results_have_the_references_cost_unless_the_suite_states_one(measure):
    results = measure(
        """
        - {name: a, op: custom, args: [{shape: [8, 16]}, {shape: [16, 4]}], dtype: bf16,
           rivals: [torch.mm, "kernels.py:wasteful"]}
        - {name: b, op: custom, call: torch.tanh, args: [{shape: [$n]}], matrix: {n: 10}, flops: 20 * $n ** 2}
        - {name: c, op: linear, params: {input: [8, 16], out_features: 4, bias: false}, pass: backward}
        - {name: d, op: model, call: "kernels.py:model", args: [{shape: [8, 16]}]}
        - {name: e, op: custom, call: torch.mm, args: [{shape: [8, 16], density: 10%}, {shape: [16, 4]}]}
        """,
        """
        def wasteful(a, b): return (a @ b + a @ b) / 2
        def model(): return torch.nn.Linear(16, 4)
        """,
    )
    moved = 128 + 64 + 32
    assert [(result.public()["flops"], result.public()["bytes"]) for result in results] == [
        *[(1024, 2 * moved)] * 2,
        (2000, 80),
        (2048, 4 * (moved + 128 + 64)),
        (1024, 4 * (moved + 4)),
        (None, None),
    ]


def test_a_stated_cost_replaces_a_built_in_ops_and_knows_the_size_of_an_element(write_suite):
    suite = write_suite(
        "- {name: b, op: relu, params: {input: 8}, dtype: [f32, f16], bytes: 8*$itemsize, flops: 1e3}"
    )
    assert [(case.flops, case.bytes) for case in load_cases([suite])] == [(1000, 32), (1000, 16)]


@pytest.mark.parametrize(
    "stated", ["-1", "2 * $m", "n ** 2", "9 ** 9 ** 9", "1 / 0", "len('a')", "$shape * 2", "2 *"]
)
def test_a_cost_that_is_no_number_is_refused_at_its_line(write_suite, stated):
    keys = "name: b", "op: relu", "params: {input: $shape}", "matrix: {shape: [[2, 3]]}", f'flops: "{stated}"'
    with pytest.raises(BenchError, match=r"suite.yaml:6: (flops: expected a number|\$m is not a key)"):
        load_cases([write_suite("- " + "\n  ".join(keys))])
