"""Built-in ops in real workers: torch's own kernels pass, and planted faults do not."""

import re

import pytest
import torch

from bench.catalog.ops import OPS
from bench.suite.load.loader import built_in_names, load_cases
from bench.worker.kernels.call_source import Name, source
from bench.worker.kernels.ops import DEFINITIONS
from tests.benchmarks import mutation

DTYPES = ["float32", "float64", "bfloat16", "float16"]
IMAGES = [2, 8, 11, 9]
CONV = {"input": IMAGES, "out_channels": 8, "kernel_size": 3}
POOL = {"input": IMAGES, "kernel_size": 3, "stride": 2, "padding": 1}
HONEST = [
    ("conv2d", CONV | {"stride": [2, 1], "padding": [2, 0], "dilation": [1, 2], "groups": 2}),
    ("conv2d", CONV | {"groups": 8, "bias": False, "padding": "same"}),
    ("conv2d", CONV | {"kernel_size": [2, 4], "padding": "same", "padding_mode": "circular"}),
    ("max_pool2d", POOL | {"ceil_mode": True}),
    ("avg_pool2d", POOL | {"count_include_pad": False, "ceil_mode": True}),
    ("adaptive_avg_pool2d", {"input": [2, 4, 12, 9], "output_size": [4, None]}),
    ("batch_norm", {"input": IMAGES}),
    ("batch_norm", {"input": IMAGES, "training": True}),
    ("linear", {"input": [3, 5, 70], "out_features": 9}),
    ("sparse_matmul", {"input": {"shape": [32, 48], "density": 0.2}, "columns": 5}),
]


@pytest.mark.parametrize(("op", "params"), HONEST)
def test_torch_passes_on_every_backend_and_dtype_that_is_declared(measure, op, params):
    sparse = ["sparse_coo", "sparse_csr", "sparse_csc", "sparse_bsr"]
    backends = ["dense", *(sparse if op == "sparse_matmul" else ["native", "channels_last", "mkldnn"])]
    results = measure([{"name": "b", "op": op, "params": params, "backend": backends, "dtype": DTYPES}])
    assert [r.reason for r in results if r.status not in ("ok", "unsupported")] == []
    assert all(r.status == "ok" and r.time_ns for r in results if r.case.backend == "dense")


def test_a_mean_loss_in_bfloat16_shows_which_targets_were_read(measure):
    results = measure(
        """
        - {name: b, op: cross_entropy, params: {input: [256, 512]}, dtype: bf16,
           rivals: {torch: null, shifted: "kernels.py:shifted"}}
        """,
        "def shifted(x, target, **options): return torch.nn.functional.cross_entropy(x, target.roll(1))",
    )
    assert [result.status for result in results] == ["ok", "wrong"]


def test_a_softmax_may_flush_probabilities_just_above_the_subnormals(measure):
    wide = {"input": {"shape": [64, 400], "scale": 30}}
    (result,) = measure([{"name": "b", "op": "softmax", "params": wide, "backend": "mkldnn"}])
    assert result.status in ("ok", "unsupported"), result.reason


FAULTS = [
    ("conv2d", CONV, "def kernel(x, w, b, *a): return F.conv2d(x, w, None, *a)"),
    ("conv2d", CONV, "def kernel(x, w, *a): return F.conv2d(x, w.flip(-1), *a)"),
    ("conv2d", CONV, "def kernel(x, w, *a): return F.conv2d(x.half().float(), w, *a)"),
    ("max_pool2d", POOL, "def kernel(x, k, s, p, *a): return F.max_pool2d(F.pad(x - 9, p * 2), k, s) + 9"),
    ("avg_pool2d", POOL, "def kernel(x, k, s, p, *a): return F.avg_pool2d(x, k, s, p, False, False)"),
    (
        "adaptive_avg_pool2d",
        {"input": IMAGES, "output_size": 2},
        "kernel = lambda x, s: F.avg_pool2d(x, (5, 4))",
    ),
    ("batch_norm", {"input": IMAGES}, "def kernel(*a): return F.batch_norm(*a[:-1], 1e-3)"),
    (
        "linear",
        {"input": [4, 64], "out_features": 8},
        "kernel = lambda x, w, b: F.linear(x[:, 1:], w[:, 1:], b)",
    ),
    ("sparse_matmul", HONEST[-1][1], "def kernel(s, d): return s.abs() @ d"),
]


@pytest.mark.parametrize(("op", "params", "kernel"), FAULTS)
def test_a_wrong_kernel_gets_no_time_and_its_worst_element_is_named(measure, op, params, kernel):
    (result,) = measure([{"name": "b", "op": op, "params": params, "call": "kernels.py:kernel"}], kernel)
    assert (result.status, result.time_ns) == ("wrong", None)
    assert re.fullmatch(
        r"output\[[\d, ]+\] is \S+, expected \S+ within a bound of \S+; "
        r"[\d,]+ of [\d,]+ elements failed(; .+)?",
        result.reason,
    )


@pytest.mark.parametrize("name", [name for name, op in OPS.items() if op.built_in])
def test_no_op_has_a_bound_that_lets_an_error_of_a_thousandth_through(measure, name):
    """Both kernels make torch's own call. One scales its output, and with it each gradient."""
    op, definition = OPS[name], DEFINITIONS[name]
    params = op.parse(op.examples[0])
    call = definition.call(params)
    given = definition.users_call(params) if definition.users_call else call
    positional = [each.name if isinstance(each, Name) else f"_{at}" for at, each in enumerate(given.args)]
    named = [each.name for each in given.kwargs.values() if isinstance(each, Name)]
    # torch's quantised products have no backward.
    body = f"PLAIN['{name}']({', '.join(positional)})" if name.startswith("linear_int") else source(call)
    kernels = f"""
        import runpy
        PLAIN = runpy.run_path({str(mutation.TRANSFORMER_FILE)!r}) if {"PLAIN" in body} else None
        def right({", ".join(positional + named)}, **_): return {body}
        def scaled(*args, **kwargs): return right(*args, **kwargs) * 1.001
    """
    benchmark = {"name": "b", "op": name, "params": op.examples[0], "pass": ["forward", "backward"]}
    if name == "convert":  # it has nothing to do on dense tensors
        benchmark |= {"backend": "sparse_coo", "params": op.examples[1]}
    results = measure([benchmark | {"call": f"kernels.py:{each}"} for each in ("right", "scaled")], kernels)
    assert [r.status for r in results] == ["ok", "ok", "wrong", "wrong"], [r.reason for r in results]


def test_the_reason_gives_the_one_bad_element(measure):
    (result,) = measure(
        """
        - {name: b, op: max_pool2d, call: "kernels.py:kernel",
           params: {input: {shape: [2, 40, 64, 64], fill: ones}, kernel_size: 2}}
        """,
        """
        def kernel(*args):
            out = F.max_pool2d(*args)
            out[1, 39, 2, 5] = 1.5
            return out
        """,
    )
    assert (
        result.reason
        == "output[1, 39, 2, 5] is 1.5, expected 1 within a bound of 0; 1 of 81,920 elements failed"
    )


def test_a_float32_kernel_does_not_pass_for_a_float64_one(measure):
    (result,) = measure(
        "- {name: b, op: linear, params: {input: [4, 64], out_features: 8}, dtype: f64,"
        " call: 'kernels.py:k'}",
        "def k(*args): return F.linear(*(a.float() for a in args)).double()",
    )
    assert result.status == "wrong"


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("return F.batch_norm(x, None, None, *rest)", "running_mean"),
        (
            "out = F.batch_norm(x, mean, var, *rest); var -= 0.1 * x.var((0, 2, 3)) / 198; return out",
            "running_var",
        ),
    ],
)
def test_running_statistics_are_checked(measure, body, named):
    benchmark = {"name": "b", "op": "batch_norm", "params": HONEST[7][1], "call": "kernels.py:kernel"}
    (result,) = measure([benchmark], f"def kernel(x, mean, var, *rest): {body}")
    assert result.status == "wrong"
    assert result.reason.startswith(f"after the call, {named}[")


def test_a_users_kernel_gets_the_backends_layout_and_is_free_of_torchs_limits(measure):
    (result,) = measure(
        """
        - {name: b, op: sparse_matmul, params: {input: {shape: [16, 16], density: 0.3}, columns: 4},
           backend: csr, dtype: bf16, call: "kernels.py:kernel"}
        """,
        """
        def kernel(s, d):
            assert s.layout == torch.sparse_csr
            return s.to_dense() @ d
        """,
    )
    assert result.status == "ok", result.reason


def test_sums_of_one_sign_and_of_equal_terms_pass(measure):
    results = measure("""
    - name: b
      op: adaptive_avg_pool2d
      params: {input: {shape: [1, 16, 112, 112], fill: $fill, scale: 0.1}, output_size: 1}
      matrix: {fill: [uniform, ones]}
      backend: [dense, channels_last, mkldnn]
    """)
    assert {result.status for result in results} == {"ok"}


def test_the_mkldnn_ceil_mode_verdict_agrees_with_a_direct_check(measure):
    pooled = torch.nn.functional.avg_pool2d(torch.ones(2, 8, 7, 7).to_mkldnn(), 2, 2, ceil_mode=True)
    dense, mkldnn = measure("""
    - {name: b, op: avg_pool2d, params: {input: 2x8x7x7, kernel_size: 2, ceil_mode: true},
       backend: [dense, mkldnn]}
    """)
    assert dense.time_ns
    assert mkldnn.status == ("ok" if (pooled.to_dense() == 1).all() else "wrong")


def test_a_matrix_from_a_file_reaches_the_kernel_as_it_is_written(measure, tmp_path):
    (tmp_path / "m.mtx").write_text(
        "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n2 1 -3\n2 2 0.5\n"
    )
    results = measure(
        """
        - {name: b, op: sparse_matmul, params: {input: {file: m.mtx}, columns: 3}, call: "kernels.py:kernel",
           backend: [dense, coo, bsr]}
        """,
        "def kernel(s, d): return torch.tensor([[0, -3], [-3, 0.5]]) @ d",
    )
    assert [result.status for result in results] == ["ok"] * 3


def test_a_vast_sparse_matrix_is_never_made_dense(measure):
    dense, sparse = measure("""
    - {name: b, op: sparse_matmul, params: {input: {shape: [500000, 500000], density: 1e-7}, columns: 2},
       backend: [dense, csr]}
    """)
    assert "too large" in dense.reason
    assert sparse.status == "ok", sparse.reason


def test_the_built_in_suites_are_valid_and_resnet50_has_its_23_convolutions():
    assert {"smoke", "resnet50", "conv2d", "pooling", "batchnorm", "linear", "sparse"} <= set(
        built_in_names()
    )
    names = set(built_in_names()) - {"models"}  # which has a test of its own
    assert {case.suite for case in load_cases(names)} == names
    assert len({case.label for case in load_cases(["resnet50"], "op=conv2d")}) == 23
