"""`--thorough`: each kernel here passes the ordinary gate."""

import ctypes
import itertools
import os
import subprocess
import sys
from dataclasses import replace

import pytest
import torch

import bench
from bench.catalog.variations import FAMILIES, FAMILY_OF
from bench.commands.timing.repro import repro
from bench.errors import BenchError
from bench.plans.gating import check_case
from bench.report.text.markdown import as_markdown
from bench.suite.load.loader import load_cases

KERNELS = """
import ctypes
calls = iter(range(10**9))
def dense(x): return x.as_strided(x.shape, torch.empty(x.shape).stride())
def softmax(x): return x.softmax(-1)
def online(x):
    top, total = torch.full_like(x[:, :1], -torch.inf), 0
    for block in x.chunk(2, -1):
        new = top.maximum(block.amax(-1, True))
        top, total = new, total * (top - new).exp() + (block - new).exp().sum(-1, True)
    return (x - top).exp() / total
def reads(x, at): ctypes.string_at(x.data_ptr() + 4 * at, 4)
def writes_on(x):
    y = torch.empty_like(x).copy_(-x)
    ctypes.memset(y.data_ptr() + y.nbytes, 0, 4 * (y.numel() % 2))
    return y
def function(backward, saved=lambda x: x):
    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(saved(x))
            return x**3
    Cube.backward = staticmethod(backward)
    return Cube.apply
def cube(x): return x**3
def registered(name, body, fake):
    op = torch.library.custom_op(f"thorough::{name}", body, mutates_args=(), schema="(Tensor x) -> Tensor")
    if fake: op.register_fake(fake)
    return lambda x: op(x)
"""
# By the variation that finds it: the reference, and the kernel's body.
FLAWS = {
    "other_sizes": ("torch.neg", "-x.squeeze()"),
    "empty": ("torch.neg", "-x if len(x) else os.abort()"),
    "guard_after": ("torch.neg", "(reads(x, x.numel()), -x)[1]"),
    "guard_before": ("torch.neg", "(reads(x, -1), -x)[1]"),
    "gaps": ("torch.neg", "-dense(x)"),
    "padded_rows": ("torch.neg", "-dense(x) if x.stride(1) == 1 else -x"),
    "transposed": ("torch.neg", "-dense(x) if x.t().is_contiguous() else -x"),
    "unaligned": ("torch.neg", "-x.as_strided(x.shape, x.stride(), 0)"),
    "expanded_rows": ("torch.neg", "-x * (x.stride(0) > 0)"),
    "zero_row": ("lambda x: F.normalize(x)", "x / x.norm(dim=1, keepdim=True)"),
    "masked": ("softmax", "online(x)"),
    "masked_row": (
        "lambda x: x.logsumexp(-1)",
        "(x - (m := x.amax(-1, True))).exp().sum(-1).log() + m[:, 0]",
    ),
    "outliers": ("softmax", "x.exp() / x.exp().sum(-1, True)"),
    "offset": ("lambda x: x.var(-1, correction=0)", "(x * x).mean(-1) - x.mean(-1) ** 2"),
    "negative_offset": ("lambda x: x.amax(-1)", "x.amax(-1).clamp(min=-100)"),
    "ties": ("lambda x: x.amax(-1)", "(x * (x == x.amax(-1, True))).sum(-1)"),
    "nan": ("torch.relu", "x.where(x > 0, 0)"),
    "inf": ("torch.relu", "x.relu().clamp(max=1e30)"),
    "subnormal": ("torch.sign", "(x * x.abs().reciprocal()).where(x.abs() < 1e-30, x.sign())"),
    "repeats": ("torch.neg", "-x * (1 + (torch.get_num_threads() == 3 and next(calls) == 2))"),
}


@pytest.fixture
def check(write_suite, worker):
    """With only one family or variation, unless none is named."""

    numbers = itertools.count()

    def run(reference, body, only=None, **keys):
        own = f"reference{next(numbers)}"  # references are cached by their names
        names = {"call": "kernels.py:kernel", "reference": f"kernels.py:{own}"}
        kept = FAMILIES.get(only, [only]) if only else FAMILY_OF
        skipped = [name for name in FAMILY_OF if name not in kept]
        benchmark = {"name": "b", "op": "custom", "args": [{"shape": [6, 20]}], "skip_variations": skipped}
        kernel = f"kernel = {body}" if keys.pop("as_is", False) else f"def kernel(x, y=None): return {body}"
        (case,) = load_cases(
            [write_suite([benchmark | names | keys], f"{KERNELS}{own} = {reference}\n{kernel}")]
        )
        return check_case(worker, case, thorough=True)

    return run


@pytest.fixture
def again(tmp_path, worker):
    """The result of a result's counterexample, which is checked as any suite is."""

    def run(result):
        (tmp_path / "again.yaml").write_text(result.evidence.counterexample)
        return check_case(worker, load_cases([tmp_path / "again.yaml"])[-1])

    return run


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_that_ordinary_inputs_miss_is_found_and_its_suite_repeats_it(check, again, flaw):
    result = check(*FLAWS[flaw], only=flaw)
    assert result.status == ("crashed" if flaw in ("empty", "guard_after", "guard_before") else "wrong")
    assert result.reason.startswith("with ")
    assert again(result).status == result.status


def test_a_counterexample_is_the_smallest_and_plainest_whatever_the_cases_size(check):
    body = "x[:, : x.shape[1] // 128 * 128 or None].sum(1)"
    result = check("lambda x: x.sum(1)", body, "sizes", args=[{"shape": [64, 4096]}])
    assert "args: [{shape: [1, 129], fill: ones}]" in result.evidence.counterexample


def test_cases_share_the_variations_that_they_have_in_common_and_no_others(write_suite, worker, tmp_path):
    kernels = f"""
def kernel(x):
    with open({str(tmp_path / "calls")!r}, "a") as calls: print(x.dtype, *x.shape, file=calls)
    return -x * (x.shape[1] != 769 and (x.dtype != torch.float16 or len(x) != 3))
"""
    keys = {"name": "b", "op": "custom", "call": "kernels.py:kernel", "reference": "torch.neg"}
    keys |= {"skip_variations": [*FAMILIES.keys() - {"sizes"}]}
    points = ([96, 1024], "float32"), ([160, 640], "float32"), ([96, 768], "float32"), ([96, 512], "float16")
    suite = write_suite(
        [keys | {"args": [{"shape": shape}], "dtype": dtype} for shape, dtype in points], kernels
    )
    statuses = [check_case(worker, case, thorough=True).status for case in load_cases([suite])]
    assert statuses == ["ok", "ok", "wrong", "wrong"]
    assert (tmp_path / "calls").read_text().splitlines().count("torch.float32 3 64") == 1


def test_a_fault_that_needs_earlier_calls_is_found_in_each_case(write_suite, worker):
    kernels = "seen = set()\ndef kernel(x): return -x * (seen.add(x.shape) or len(seen) < 12)"
    keys = {"name": "b", "op": "custom", "call": "kernels.py:kernel", "reference": "torch.neg"}
    keys |= {"args": [{"shape": ["$n", 128]}], "matrix": {"n": [96, 160]}}
    for case in load_cases([write_suite([keys | {"skip_variations": ["values", "threads"]}], kernels)]):
        assert check_case(worker, case, thorough=True).reason.startswith("after calls on other inputs")


def test_sizes_that_must_agree_change_together_and_others_apart(check):
    specs = [{"shape": [1, 8, 8]}, {"shape": [1, 8, 8]}]
    assert "(2x1x1" in check("torch.bmm", "x @ y[:1]", "sizes", args=specs).reason
    assert check("torch.bmm", "(x @ y)[..., : x.shape[1]]", "sizes", args=specs).status == "wrong"
    # A kernel need not broadcast where the case does not, and a size that is twice another stays so.
    halves = [{"shape": [4, 16]}, {"shape": [4, 8]}]
    body = "(x.view(len(y), 2, -1).sum(1) + y) if x.shape == (len(y), 2 * y.shape[1]) else os.abort()"
    assert check("lambda x, y: sum(x.chunk(2, 1)) + y", body, "sizes", args=halves).status == "ok"


def test_a_table_that_the_reference_cuts_to_size_stays_long_enough(check):
    specs, body = (
        [{"shape": [8, 4]}, {"shape": [32, 4]}],
        "x * y[: len(x)] if len(y) >= len(x) else os.abort()",
    )
    assert check("lambda x, y: x * y[: len(x)]", body, "sizes", args=specs).reason is None


def test_indices_and_lengths_stay_in_range(check):
    specs = [{"shape": [12, 4]}, {"shape": [9], "dtype": "int64", "high": 12}]
    # Its reference would take any index, as it would a length.
    body = "x[y] if all(y < len(x)) else os.abort()"
    assert check("lambda x, y: x[y.clamp(max=len(x) - 1)]", body, args=specs).status == "ok"
    hashed = check(
        "lambda x, y: x[y * 31 % len(x)]", "x[(y.int() * 31 % len(x)).long()]", "values", args=specs
    )
    assert hashed.reason.startswith("with large integers in args[1]")


def test_a_benchmark_whose_values_are_its_whole_domain_gets_no_others(check):
    assert check(*FLAWS["nan"], "values", whole_domain=True).status == "ok"


def test_an_index_that_the_reference_ignores_is_tried(check):
    specs = [{"shape": [9, 12]}, {"shape": [9], "dtype": "int64", "high": 12}]
    body = "F.cross_entropy(x, y, reduction='sum') / len(y)"
    assert "indices of -100" in check("F.cross_entropy", body, "ignored_indices", args=specs).reason


def test_a_table_that_a_batch_shares_is_also_given_to_each_sample(check):
    specs = [{"shape": [2, 3, 4]}, {"shape": [1, 3, 4]}]
    assert check("torch.mul", "x * y[:1]", "other_sizes", args=specs).status == "wrong"


def test_a_crash_costs_only_its_variation(check):
    result = check("torch.relu", "(reads(x, x.numel()), x.where(x > 0, 0))[1]")
    assert result.status == "crashed" and "it reads or writes out of bounds" in result.reason
    assert any(note.startswith("also wrong with NaN in args[0]") for note in result.evidence.notes)


def test_a_write_past_an_output_is_found_where_no_page_ends(check):
    result = check("torch.neg", "writes_on(x)", "bounds")
    assert "4 bytes past the end of a tensor that it allocated" in result.reason


def test_the_incoming_gradient_has_other_strides(check, again):
    body = "function(lambda ctx, g: 3 * ctx.saved_tensors[0] ** 2 * g * (0 not in g.stride()))(x)"
    result = check("cube", body, "strides", **{"pass": "backward"})
    assert "of the gradient" in result.reason and again(result).status == "wrong"


def test_a_second_derivative_may_be_missing_and_may_not_be_wrong(check):
    def second(function):
        return check("cube", f"{function}(x)", "derivatives", **{"pass": "backward"})

    once = "torch.autograd.function.once_differentiable(lambda ctx, g: 3 * g * ctx.saved_tensors[0] ** 2)"
    for fused in (
        f"function({once})",
        "function(lambda ctx, g: g * ctx.saved_tensors[0], lambda x: 3 * x * x)",
    ):
        result = second(fused)
        assert result.status == "ok" and result.evidence.notes[-1].startswith("it has no second derivative")
    wrong = second("function(lambda ctx, g: 3 * g * ctx.saved_tensors[0].detach() ** 2)")
    assert wrong.reason.startswith("with second derivatives") and "the gradient" in wrong.reason


def test_a_wrong_fake_kernel_is_named_and_a_missing_one_is_a_note(check):
    def with_fake(fake):
        return check("torch.neg", f"registered('neg', torch.neg, {fake})", "opcheck", as_is=True)

    assert "the fake kernel of thorough::neg is wrong" in with_fake("lambda x: x.half()").reason
    missing = with_fake(None)
    assert missing.status == "ok" and "has no fake kernel" in missing.evidence.notes[-1]


def test_a_kernel_that_refuses_an_input_aloud_has_a_note_and_is_still_tried_on_those_that_it_takes(check):
    picky = "(x.relu() if x.shape[1] % 256 == 0 and x.is_contiguous() else 1 / 0)"
    result = check("torch.relu", picky, args=[{"shape": [64, 1024]}])
    assert result.status == "ok"
    assert any("refuses to run with gaps between" in note for note in result.evidence.notes)
    assert check("torch.relu", f"{picky}.nan_to_num()", "nan", args=[{"shape": [64, 1024]}]).status == "wrong"


def test_an_algorithm_may_spread_a_nan_and_need_not_spread_the_references(check):
    fft = "torch.fft.irfft(torch.fft.rfft(x) * torch.fft.rfft(torch.eye(x.shape[1])[1]), x.shape[1])"
    assert check("lambda x: x.roll(1, 1)", fft, "values").status == "ok"
    dense = "lambda x: x @ torch.ones(x.shape[1], x.shape[1], dtype=x.dtype).triu()"
    assert check(dense, "x.cumsum(1)", "values").reason is None


def test_a_kernel_may_lose_the_digits_that_torchs_operator_loses_and_no_more(check):
    sample = "F.grid_sample(x, y.tanh(), align_corners=True)"
    keys = {"args": [{"shape": [1, 1, 1, 1, 3]}, {"shape": [1, 2, 2, 2, 3]}], "dtype": "bfloat16"}
    result = check(f"lambda x, y: {sample}", sample, "other_sizes", **keys)
    assert result.status == "ok" and "grid_sampler_3d loses digits" in str(result.evidence.notes)
    worse = f"{sample} + 50 * (y.shape[1] > 60)"
    assert check(f"lambda x, y: {sample}", worse, "other_sizes", **keys).status == "wrong"
    info, specs = "torch.linalg.lu_factor_ex(x).info + 0 * x.sum((1, 2))", [{"shape": [20000, 2, 2]}]
    result = check(f"lambda x: {info}", info, args=specs, variation="offset")
    assert result.status == "ok" and "linalg_lu_factor_ex loses digits" in str(result.evidence.notes)
    overflows = "x * x.square().mean(1, True).rsqrt()"
    assert check(f"lambda x: {overflows}", overflows, "outliers", dtype="float16").status == "wrong"


@pytest.mark.skipif(sys.platform == "win32", reason="it has no guard pages")
def test_a_matrix_that_a_variation_makes_singular_is_not_held_against_a_kernel(check):
    args = [{"shape": [2048, 2, 2]}]
    result = check("torch.pinverse", "torch.pinverse(2 * x) * 2", "ties", args=args)
    assert result.status == "ok" and "torch's linalg_pinv" in str(result.evidence.notes)
    wrong = check("torch.pinverse", "torch.pinverse(dense(x))", "transposed", args=args)
    assert wrong.status == "wrong"


def test_sizes_that_torchs_operator_takes_unchecked_are_not_held_against_a_kernel(check):
    norm = "torch.native_batch_norm(x, y, None, None, None, True, 0.1, 1e-5)[0]"
    specs, body = [{"shape": [8, 6]}, {"shape": [7]}], f"{norm} if len(y) >= x.shape[1] else os.abort()"
    result = check(f"lambda x, y: {norm}", body, "other_sizes", args=specs)
    assert result.status == "ok" and "in torch's operator native_batch_norm" in str(result.evidence.notes)


@pytest.mark.parametrize("strides", [[6, 6, 1], [0, 6, 1], [4, 1, 0]])
def test_a_tensor_whose_strides_are_equal_or_zero_is_varied_like_any_other(check, strides):
    specs = [{"shape": [1, 1, 6] if all(strides) else [3, 4, 6], "strides": strides}]
    assert check("torch.relu", "x.clamp(min=0)", args=specs, skip_variations=["threads"]).reason is None
    assert "NaN" in check("torch.relu", "x.where(x > 0, 0)", "nan", args=specs).reason


def test_axes_that_share_a_stride_do_not_overlap_when_they_grow(check):
    body = "-x if x.is_contiguous() else x"
    assert check("torch.neg", body, "sizes", args=[{"shape": [1, 1, 6], "strides": [6, 6, 1]}]).reason is None


def test_an_approximate_kernel_is_held_to_gross_faults(check):
    quantised = "(x / (s := x.abs().amax(1, True).clamp(min={}) / 127)).round() * s"
    keys = {"tolerance": {"sqnr_db": 35}}
    assert check("torch.clone", quantised.format(1e-9), **keys).reason is None
    assert "a row of zeros" in check("torch.clone", quantised.format(0), "values", **keys).reason


def test_torchs_dense_kernels_pass(worker):
    for case in load_cases(["smoke"], "dense and (op=addmm or (backward and op=conv2d)) and eager"):
        result = check_case(worker, replace(case, skip_variations=("threads",)), thorough=True)
        assert (result.reason, result.evidence.notes) == (None, ()), case.name


@pytest.mark.parametrize(
    ("reference", "body", "status"),
    [
        ("lambda x: 0.01 / x", "0.01 * x.reciprocal()", "ok"),
        ("lambda x: x.abs().log()", "x.where(x.abs() > 1.2e-38, 0).abs().log()", "ok"),
        ("lambda x: x > 0", "x > 1.2e-38", "ok"),
        ("lambda x: 0.01 / x", "0.01 / x * (1 + (x.abs().min() < 1e-38))", "wrong"),
        ("torch.exp", "x.exp() * (x.abs() > 1e-38)", "wrong"),
    ],
)
def test_a_kernel_may_read_subnormals_as_zero(check, reference, body, status):
    assert check(reference, body, "subnormal").status == status


def test_a_conversion_that_flushes_subnormals_is_no_write_to_an_input(write_suite, worker):
    keys = {"params": {"input": [2, 4, 2, 2], "training": True}, "backend": "mkldnn", "dtype": "bfloat16"}
    (case,) = load_cases([write_suite([{"name": "b", "op": "batch_norm", **keys}])])
    result = check_case(worker, replace(case, variation="subnormal in beta"))
    assert result.status in ("ok", "unsupported"), result.reason


def test_a_problem_varies_the_sizes_that_its_file_states(tmp_path, worker, again):
    model = "import torch\nclass {}(torch.nn.Module):\n    def forward(self, x): return {}\n"
    sizes = (
        "batch, width = 16, 4096\nget_init_inputs = list\nget_inputs = lambda: [torch.randn(batch, width)]"
    )
    (tmp_path / "sum.py").write_text(model.format("Model", "x.sum(1)") + sizes)
    (tmp_path / "mine.py").write_text(model.format("ModelNew", "x[:, : x.shape[1] // 2 * 2].sum(1)"))
    (tmp_path / "s.yaml").write_text(
        "benchmarks: [{name: p, op: problem, problem: sum.py, solution: mine.py}]"
    )
    own, solution = (check_case(worker, case, thorough=True) for case in load_cases([tmp_path / "s.yaml"]))
    assert own.status == "ok" and "batch=1 width=1" in solution.reason
    assert again(solution).status == "wrong"


def test_a_comparisons_comment_has_the_counterexample_as_code(write_suite, tmp_path):
    benchmark = {"name": "b", "op": "custom", "call": "kernels.py:f", "reference": "torch.neg"}
    benchmark |= {"args": [{"shape": [6, 20]}], "skip_variations": [*FAMILIES.keys() - {"sizes"}]}
    suite = write_suite([benchmark], "def f(x): return -x.squeeze()")
    (base := tmp_path / "base").mkdir()
    (base / "kernels.py").write_text("def f(x): return -x")
    run = bench.compare(suite, base_root=base, results=tmp_path / "results", thorough=True)
    assert "\n\n        # This suite repeats it:\n        benchmarks:\n          - name" in as_markdown(run)


def test_an_unknown_variation_is_an_error_that_offers_the_nearest(write_suite):
    with pytest.raises(BenchError, match=r"unknown variation 'stride'.*strides"):
        load_cases([write_suite("- {name: b, op: relu, params: {input: 8}, skip_variations: stride}")])


def test_a_run_times_no_kernel_that_fails_and_repro_writes_its_counterexample(write_suite, tmp_path):
    kernels = "def gaps(x): return -dense(x)\ndef over(x): return writes_on(x)\n"
    shared = {"op": "custom", "reference": "torch.neg", "args": [{"shape": [6, 20]}]}
    skipped = {"gaps": ["bounds"], "over": ["strides"]}
    benchmarks = [
        shared | {"name": n, "call": f"kernels.py:{n}", "skip_variations": [*s, "sizes", "values", "threads"]}
        for n, s in skipped.items()
    ]
    suite, results = write_suite(benchmarks, KERNELS + kernels), tmp_path / "results"
    run = bench.run(suite, results=results, thorough=True, rounds=1, visit_ms=1)
    for result, words in zip(run.results, ("WRONG at the first call", "writes out of bounds"), strict=True):
        assert (result.status, result.time_ns) == ("wrong", None)
        script, _ = repro(result.case.id, tmp_path / result.case.name, results, None, None)
        assert words in subprocess.run([sys.executable, script], capture_output=True, text=True).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the caller's process has no guard pages")
def test_bench_time_varies_the_callers_tensors_and_survives_a_crash():
    def reads_on(x, w):
        ctypes.string_at(w.data_ptr() + w.nbytes, 4)
        return x * w

    kernels = {"torch": torch.mul, "tail": lambda x, w: x * w * (len(x) != 3), "reads_on": reads_on}
    options = {"thorough": True, "skip_variations": ["values", "threads"], "rounds": 1, "visit_ms": 1}
    right, tail, over = bench.time(kernels, torch.randn(8, 16), torch.randn(16), **options).results
    assert right.time_ns and (tail.status, tail.time_ns, over.status) == ("wrong", None, "crashed")
    assert "a guard page after args[1]" in over.reason
    assert "args[0] = torch.tensor([1.0, 1.0, 1.0]" in tail.evidence.counterexample


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a crash would end the caller's process")
def test_bench_time_does_not_blame_a_kernel_for_a_crash_of_its_reference():
    options = {"thorough": True, "skip_variations": ["values", "threads"], "rounds": 1, "visit_ms": 1}
    run = bench.time(torch.neg, torch.randn(4), reference=lambda x: -x if len(x) else os._exit(1), **options)
    assert run.results[0].status == "ok"
