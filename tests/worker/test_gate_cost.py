"""The gate derives no more than a verdict needs, works in slices where that is exact, and judges the same."""

import json
import multiprocessing
import random
import sys
from contextlib import closing
from functools import partial
from itertools import pairwise

import pytest
import torch
import torch.nn.functional as F
from torch.utils._python_dispatch import TorchDispatchMode

from bench.catalog.ops import OPS
from bench.records import CaseFailure, Settings, Tolerance
from bench.runner.processes.worker import Launch, Worker
from bench.suite.load.loader import load_cases
from bench.worker.gate.answers import slices, spare_hardware
from bench.worker.gate.derived import exact_run, operator_call
from bench.worker.gate.derived.derivation import DerivedSolver
from bench.worker.gate.derived.operator_call import Watcher
from bench.worker.handlers import VisitHandlers
from bench.worker.in_process import GatedCall
from bench.worker.inputs.disk_cache import Cache
from bench.worker.inputs.input_values import Inputs
from bench.worker.kernels.programs import program_for
from bench.worker.measure.call_cost import count_cost
from bench.worker.variations.torch_operators import GuardedOperators
from tests.benchmarks import large_kernels
from tests.benchmarks.mutation import BUILT_IN, TRANSFORMER

ROWS, COLUMNS = 2051, 520  # with its output, just enough to be sliced, and no multiple of anything
TABLE = torch.linspace(0, 1, 4096)


def normal(*shape, dtype=torch.float32, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed)).to(dtype)


def solver_of(function):
    return DerivedSolver(lambda tensors: function(*tensors.values()), lambda _: (), own=False)


def gate(kernel, reference, *args, tolerance=None):
    call = GatedCall(kernel, args, {}, reference)
    call.tolerance = tolerance
    try:
        call.run(call.on_original_inputs)
    except CaseFailure as failure:
        return f"{failure.status}: {failure.reason}", call
    return "ok", call


def counted(function):
    """It records the dtype of each call, and the share of a large case's elements."""

    def reference(x, *rest):
        reference.calls.append((x.dtype, x.numel() / (ROWS * COLUMNS)))
        return function(x, *rest)

    reference.calls = []
    return reference


def with_element(function, index, change=1.0):
    def kernel(*args):
        output = function(*args)
        output[index] += change
        return output

    return kernel


FUNCTIONS = {
    "smooth": lambda x: x.softmax(-1),
    "cancelling": lambda x: (x + 100).var(-1),
    "pole": lambda x: 1 / (x - 0.3),
    "constant between jumps": lambda x: (x * 3).floor(),
    "gated by a step": lambda x: x.where(x > 0, x * 0.1),
    "quantiser": large_kernels.quantise,
    "masked": lambda x: (x * x).masked_fill(x > 0, -1e4),
    "upcast": lambda x: x.float().exp(),
    "complex": lambda x: torch.fft.fft(x.float()),
    "factors": lambda x: torch.linalg.qr(x.float()),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64])
def test_no_floor_is_wider_than_the_bound_that_would_be_derived(dtype):
    for name, function in FUNCTIONS.items():
        derivation = solver_of(function).solve({"x": normal(24, 40, dtype=dtype)})
        first, full = derivation.first(), derivation.full()
        assert first.provisional and not full.provisional
        for floor, derived in zip(first.outputs.values(), full.outputs.values(), strict=True):
            assert (floor.allowed <= derived.bound * (1 + 1e-12)).all(), name


def test_a_kernel_within_the_floor_costs_one_float64_run_for_each_draw():
    reference = counted(torch.tanh)
    call = GatedCall(torch.tanh, [normal(32, 48)], {}, reference)
    VisitHandlers(call).open()
    assert [dtype for dtype, _ in reference.calls] == [torch.float32, torch.float64]


def test_the_share_of_the_bound_rises_steadily_past_the_floor():
    x, shares, derived = normal(32, 48).abs() + 1, [], []
    for error in torch.linspace(1e-5, 8e-5, 8).tolist():
        status, call = gate(lambda x, error=error: x**3 * (1 + error), lambda x: x**3, x)
        shares.append(call.judge.evidence.bound_used)
        derived.append(call.judge.has_derived)
        assert (status == "ok") == (shares[-1] <= 1)
    assert shares[0] < 0.5 and shares[-1] > 1 and any(derived)
    assert all(0 < after - before < 0.2 for before, after in pairwise(shares))


def test_a_remembered_answer_is_not_excused_by_a_bound_that_only_new_values_needed():
    def reference(x):
        return (x + 2**13) - 2**13

    first = normal(32, 48).half()
    assert gate(lambda x: first.clone(), reference, first.clone())[0].startswith("wrong")


BY_ROWS = {
    "elementwise": (lambda x, w: F.gelu(x) * w, {"x": 0}),
    "a product": (lambda x, w: x @ w.outer(w), {"x": 0}),
    "a sum of each column": (lambda x, w: x.sum(0) * w, {"x": 1, "w": 0}),
    "indices": (lambda x, w: x.topk(3), {"x": 0}),
    "in place": (lambda x, w: x.mul_(w), {"x": 0}),
}
NOT_BY_ROWS = {
    "a maximum that most rows share": lambda x, w: x / x.abs().max().clamp(max=1),
    "a branch on the size": lambda x, w: x * (2 if x.numel() > 500_000 else 3),
    "a factor from the size": lambda x, w: x / x.numel(),
    "a far row and column": lambda x, w: (
        x * (torch.arange(len(x)) < 2000)[:, None] * (torch.arange(len(w)) < 500)
    ),
    "a table by position": lambda x, w: x * (TABLE[: len(x), None] < 0.4) * (TABLE[: len(w)] < 0.1),
    "a wide band": lambda x, w: x.triu(-1000),
    "the first rows and columns": lambda x, w: x[:2000, :500] * 2,
    "a sum that is cut off": lambda x, w: (x * 2, x.abs().sum().clamp(max=500_000)),
    "a mean": lambda x, w: (x * 2, x.mean()),
    "a sum that the rows then meet": lambda x, w: x + x.sum() * 0,
    "rare terms of running sums": lambda x, w: x + (x - 4.9).relu().cumsum(0).cumsum(1),
    "running sums": lambda x, w: x.cumsum(0).cumsum(1),
    "mirrored": lambda x, w: x.flip(0, 1),
    "a value that Python reads": lambda x, w: x * (2 if x.max() > 4.5 else 3),
    "random": lambda x, w: F.dropout(x),
    "NumPy": lambda x, w: torch.from_numpy(x.numpy() / max(x.numpy().max(), 4.5)),
    "a value from NumPy": lambda x, w: x * max(float(x.numpy().max()), 4.5),
    "a rare write": lambda x, w: x.clamp_(max=4.8) * 2,
}


@pytest.mark.parametrize("name", BY_ROWS)
def test_a_trial_finds_the_axis_along_which_rows_are_independent(name):
    function, axes = BY_ROWS[name]
    values = {"x": normal(ROWS, COLUMNS), "w": normal(COLUMNS)}
    slicing = solver_of(function).slicing(values)
    assert slicing.inputs == axes

    def run(tensors):
        return function(*tensors.values())

    assert count_cost(run, values, slicing=slicing) == count_cost(run, values)


@pytest.mark.parametrize("name", NOT_BY_ROWS)
def test_a_reference_that_slices_might_change_is_run_whole(name):
    assert not solver_of(NOT_BY_ROWS[name]).slicing({"x": normal(ROWS, COLUMNS), "w": normal(COLUMNS)})


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_a_trial_gives_no_operator_sizes_that_it_would_read_or_write_past():
    aten, x, v = torch.ops.aten, normal(16, 16, 16, 16), normal(16).abs()
    pool = [[3, 3], [1, 1], [1, 1], [1, 1], False]
    _, indices = aten.max_pool2d_with_indices(x, *pool)
    convolution = [16], [1, 1], [0, 0], [1, 1], False, [0, 0], 1, [True] * 3
    calls = [
        (lambda *a: aten.native_batch_norm(*a, True, 0.1, 1e-5), [x, v, v, v, v]),
        (lambda *a: aten.native_batch_norm_backward(*a, True, 1e-5, [True] * 3), [x, x, v, v, v, v, v]),
        (lambda g, x, i: aten.max_pool2d_with_indices_backward(g, x, *pool, i), [x, x, indices]),
        (lambda *a: aten.convolution_backward(*a, *convolution), [x, x, normal(16, 16, 1, 1)]),
        (F.scaled_dot_product_attention, [x, x, x]),
        (lambda *a: torch._weight_norm(*a, 0), [x, v.view(16, 1, 1, 1)]),
    ]

    def try_every_axis():
        torch.set_num_threads(1)
        for function, args in calls:
            with GuardedOperators(print):  # which crashes at the first byte out of bounds
                solver = solver_of(lambda *a, function=function: (function(*a), a[0].mean()))
                assert not solver.slicing({str(at): each for at, each in enumerate(args)})

    (process := multiprocessing.get_context("fork").Process(target=try_every_axis)).start()
    process.join()
    assert process.exitcode == 0


WITH_BATCHES = [
    ("conv2d", {"shape": [9, 3, 8, 8]}, {"out_channels": 9, "kernel_size": 3}),
    ("attention", {"shape": [1, 8, 8, 8]}, {"is_causal": True}),
    ("attention", {"shape": [1, 8, 8, 8]}, {"kv_heads": 2}),
]


def test_a_built_in_op_has_the_same_values_and_bounds_in_slices(tmp_path, monkeypatch):
    monkeypatch.setattr(slices, "SLICE_ELEMENTS", 2**12)
    benchmarks = [
        {"name": f"b{number}", "op": op, "params": params | ({"input": spec} if spec else {}), "pass": pass_}
        for number, (op, spec, params) in enumerate([*BUILT_IN, *TRANSFORMER, *WITH_BATCHES])
        for pass_ in ("forward", "backward")
    ]
    (suite := tmp_path / "suite.yaml").write_text(json.dumps({"benchmarks": benchmarks}))
    sliced = set()
    for case in load_cases([suite]):
        workload = OPS[case.op].workload(case.params)
        values = Inputs(workload, case.dtype, Cache(None), tmp_path).draw().values
        values |= {"seed0": normal(*workload.output)} if case.pass_ == "backward" else {}
        solver = program_for(case, workload, print).solver
        if not (slicing := solver.slicing(values)):
            continue
        sliced.add(case.op)
        whole = (solution := solver.solve(values)).first()
        for rows in slicing.slices():
            part = solution.on(slicing.inputs_at(values, rows))
            for axis, *both in zip(
                slicing.outputs, part.outputs.values(), whole.outputs.values(), strict=True
            ):
                for own, wanted in ((e.value for e in both), (e.bound.expand(e.value.shape) for e in both)):
                    assert slices.agree(own, slices.rows_of(wanted, axis, rows)), case
    assert sliced >= {"linear", "matmul", "conv2d", "relu", "softmax", "layer_norm", "attention"}


@pytest.mark.parametrize("index", [(0, 0), (1025, 7), (ROWS - 1, COLUMNS - 1)])
def test_one_bad_element_is_found_in_any_slice_and_named_by_its_place_in_the_whole(index):
    reference = counted(torch.tanh)
    status, _ = gate(with_element(torch.tanh, index, 1e-3), reference, normal(ROWS, COLUMNS))
    assert (
        status.startswith(f"wrong: output{list(index)} is") and "; 1 of 1,066,520 elements failed" in status
    )
    assert reference.calls.count((torch.float64, 1)) == 1  # the dry run, which computes nothing


def test_a_large_quantiser_has_its_jumps_derived_only_in_the_rows_that_need_them():
    x, reference = normal(ROWS, COLUMNS), counted(large_kernels.quantise)
    x[::100, 0] = x[::100].abs().amax(1) * (10.5 / 127)  # within rounding of a jump
    status, call = gate(large_kernels.quantise_by_reciprocal, reference, x)
    assert status == "ok" and call.judge.has_derived
    assert sum(share for dtype, share in reference.calls if dtype == torch.float64) < 6
    one_level = float(x[77].abs().max()) / 127
    wrong = with_element(large_kernels.quantise_by_reciprocal, (77, int(x[77].abs().argmax())), one_level)
    assert "; 1 of 1,066,520 elements failed" in gate(wrong, large_kernels.quantise, x)[0]


@pytest.mark.parametrize("function", [torch.tanh, lambda x: x - x.mean()], ids=["in slices", "whole"])
def test_a_kernel_that_is_wrong_nearly_everywhere_is_refused_without_a_whole_derivation(function):
    reference = counted(function)
    status, _ = gate(lambda x: function(x) * 1.1, reference, normal(ROWS, COLUMNS))
    assert "nearly the reference times 1.1" in status
    assert sum(share for dtype, share in reference.calls if dtype == torch.float64) < 5


def test_a_large_kernel_is_held_to_its_inputs_its_shape_and_a_tolerance_on_the_whole():
    x, w = normal(ROWS, COLUMNS), normal(COLUMNS)

    def writes(place, index):
        def kernel(*args):
            output = torch.mul(*args)
            args[place][index] = 9
            return output

        return kernel

    assert (
        "changed its input: args[0][2000, 3] is 9" in gate(writes(0, (2000, 3)), torch.mul, x.clone(), w)[0]
    )
    assert "changed its input: args[1][3] is 9" in gate(writes(1, 3), torch.mul, x, w.clone())[0]
    assert "has shape 2052x520" in gate(lambda x, w: F.pad(x * w, (0, 0, 0, 1)), torch.mul, x, w)[0]
    assert gate(torch.Tensor.mul_, torch.Tensor.mul_, x.clone(), w)[0] == "ok"
    assert "after the call, args[0]" in gate(torch.mul, torch.Tensor.mul_, x, w)[0]
    rough = with_element(torch.mul, (2000, 3), 10.0)  # which alone leaves some 40 dB, and its slice less
    assert gate(rough, torch.mul, x, w, tolerance=Tolerance(sqnr_db=30))[0] == "ok"
    assert "below 45 dB" in gate(rough, torch.mul, x, w, tolerance=Tolerance(sqnr_db=45))[0]


def test_a_sum_over_all_rows_is_added_up_from_the_slices():
    def gradients(x, w):
        x, w = x.detach().requires_grad_(), w.detach().requires_grad_()
        return torch.autograd.grad(F.layer_norm(x, w.shape, w) * x, [x, w], x.detach().cos())

    def spoilt(x, w):
        of_input, of_weight = gradients(x, w)
        return of_input, of_weight - (F.layer_norm(x[-1], w.shape) * x[-1] * x[-1].cos())

    x, w, reference = normal(ROWS, COLUMNS), normal(COLUMNS), counted(gradients)
    assert gate(gradients, reference, x, w)[0] == "ok"
    assert reference.calls.count((torch.float64, 1)) == 1  # the dry run
    assert gate(spoilt, gradients, x, w)[0].startswith("wrong: output[1][")


@pytest.mark.parametrize("first_idle", [1, 2])
def test_a_reference_is_repeatable_though_the_idle_cores_change(monkeypatch, first_idle):
    def centred(x):
        seen.append(x.dtype == torch.float64 and not x.is_meta)
        return torch.stack([x.square().sum(), (x - x.mean()).sum()])

    seen = []
    monkeypatch.setattr(spare_hardware, "idle_cores", lambda: 3 - first_idle if any(seen) else first_idle)
    assert "wrong: output[0]" in gate(lambda x: centred(x) * 2, centred, normal(2**18))[0]


def test_a_large_kernel_may_be_its_own_reference_though_it_keeps_its_output_buffer():
    buffers = {}

    def kernel(x):
        return torch.tanh(x, out=buffers.setdefault(x.dtype, torch.empty(ROWS, COLUMNS, dtype=x.dtype)))

    assert gate(kernel, None, normal(ROWS, COLUMNS))[0] == "ok"


def test_the_operators_that_are_not_probed_are_what_probes_find(monkeypatch):
    def layers(x):
        x = x.requires_grad_()
        image, matrix, vector = x.view(2, 4, 8, 8), x.view(16, 32), x[:32]
        batch = x.view(2, 16, 16)
        outputs = [
            *(matrix @ matrix.T, F.linear(matrix, matrix, x[:16]), matrix @ vector, batch @ batch),
            *(
                torch.addmv(x[:16], matrix, vector),
                batch.baddbmm(batch, batch),
                batch[0].addbmm(batch, batch),
            ),
            *(F.conv2d(image, image[..., :3, :3]), F.avg_pool2d(image, 2), F.avg_pool3d(image, 2)),
            *(matrix.sum(0), matrix.mean(0), matrix.var(0), *torch.var_mean(matrix, 0), matrix.cumsum(0)),
            *(matrix.softmax(0), matrix.log_softmax(0), F.layer_norm(matrix, [32]), F.group_norm(image, 2)),
            *(
                F.batch_norm(image, None, None, training=True),
                F.scaled_dot_product_attention(image, image, image),
            ),
            F.scaled_dot_product_attention(batch, batch, batch),
        ]
        return torch.autograd.grad(outputs, x, [each.detach().cos() for each in outputs])

    found = {}

    def as_step(run, call, outputs, lineage, probe=exact_run.ExactRun._as_step):
        step = probe(run, call, outputs, lineage)
        found.setdefault(call.name, not step and run._sums(call, outputs))
        return step

    monkeypatch.setattr(exact_run.ExactRun, "_as_step", as_step)
    solver_of(layers).solve({"x": normal(512)})
    assert [name for name in exact_run.SMOOTH_SUMS if not found.get(name)] == []


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_no_large_product_runs_in_half_precision_to_be_watched(dtype):
    class Products(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            ran.extend([args[0].dtype] * (func is torch.ops.aten.mm.default))
            return func(*args, **kwargs or {})

    ran, matrix = [], normal(256, 256, dtype=dtype)
    with Products(), Watcher():
        assert (matrix @ matrix).dtype == dtype
    assert ran == [torch.float32]


def test_a_float64_convolution_is_the_same_in_bands(monkeypatch):
    monkeypatch.setattr(operator_call, "LARGE_OPERAND", 0)
    source = random.Random(0)
    for _ in range(200):
        monkeypatch.setattr(operator_call, "WINDOW_ELEMENTS", source.choice([1, 300, 3000]))
        axes, groups = source.randint(1, 3), source.randint(1, 2)
        sizes, kernel, stride, padding, dilation = (
            [source.randint(*limits) for _ in range(axes)]
            for limits in ((7, 9), (1, 3), (1, 3), (0, 3), (1, 3))
        )
        tensors = (
            normal(*shape).double()
            for shape in ((source.randint(1, 5), 2 * groups, *sizes), (4, 2, *kernel), (4,))
        )
        convolve = partial(getattr(F, f"conv{axes}d"), *tensors, stride, padding, dilation, groups)
        with Watcher():
            in_bands = convolve()
        assert slices.agree(in_bands, convolve())


def test_only_a_first_visit_takes_other_cores_and_it_gives_them_back():
    before, during = torch.get_num_threads(), []
    for is_first in True, False:
        with spare_hardware.checking("cpu", may_use_cores=is_first):
            spare_hardware.take_cores(2**20, lambda: 3)
            during.append(torch.get_num_threads())
    assert (during, torch.get_num_threads()) == ([3, 1], before)


def test_rivals_share_a_reference_and_equal_outputs_a_verdict(measure, tmp_path, worker):
    kernels = f"""
    def reference(x):
        if x.dtype == torch.float64:
            with open({str(tmp_path / "log")!r}, "a") as log: print(len(x), file=log)
        return x.tanh()
    first, same = torch.tanh, lambda x: x.tanh()
    def other(x): return x.double().tanh().float()
    """
    benchmark = {"op": "custom", "reference": "kernels.py:reference", "args": [{"shape": [ROWS, COLUMNS]}]}
    counts = []
    for name in "first", "same":
        (result,) = measure([benchmark | {"name": name, "call": f"kernels.py:{name}"}], kernels)
        assert result.status == "ok" and result.evidence.bound_used and result.evidence.sqnr_db
        counts.append(len((tmp_path / "log").read_text().split()))
    assert counts[0] == counts[1]
    (tmp_path / "log").unlink()
    small = benchmark | {"name": "b", "args": [{"shape": [8, 8]}]}
    results = measure([small | {"call": f"kernels.py:{name}"} for name in ("first", "other")], kernels)
    assert [result.status for result in results] == ["ok", "ok"]
    assert (tmp_path / "log").read_text().split() == ["8", "8"]  # one run for each of two draws


def test_running_out_of_memory_in_the_reference_is_reported_as_that(custom):
    result = custom("def kernel(x): return x + (torch.zeros(2**50)[0] if x.dtype == torch.float64 else 0)")
    assert result.status == "error" and result.reason.startswith("in the reference, out of memory")


def test_a_case_that_fits_only_in_slices_is_refused_if_it_has_none(measure, workspace):
    benchmark = {"op": "custom", "args": [{"shape": [4096, 2048]}]}
    calls = {"rows": "torch.tanh", "whole": "kernels.py:centred"}
    benchmarks = [benchmark | {"name": name, "call": call} for name, call in calls.items()]
    with closing(Worker(Launch(memory_bytes=2**29), workspace)) as small:
        rows, whole = measure(benchmarks, "def centred(x): return x - x.mean()", on=small)
    assert (rows.status, whole.status) == ("ok", "error"), rows.reason
    assert "too large for this machine's memory" in whole.reason


def test_only_a_first_visit_loads_a_model_unless_its_factory_patches_a_class(measure, tmp_path):
    kernels = f"""
    class Layer(torch.nn.Linear): pass
    def plain():
        with open({str(tmp_path / "log")!r}, "a") as log: print("loaded", file=log)
        return torch.nn.Sequential(torch.nn.ReLU(), Layer(8, 8))
    def patched():
        Layer.forward = lambda self, x: F.linear(x, self.weight)
        return plain()
    """
    loads = []
    for name in "plain", "patched":
        benchmark = {"name": name, "op": "model", "call": f"kernels.py:{name}", "module": "1"}
        (result,) = measure(
            [benchmark | {"args": [{"shape": [2, 8]}]}], kernels, Settings(rounds=3, visit_ms=1)
        )
        assert result.status == "ok", result.reason
        loads.append(len((tmp_path / "log").read_text().split()) - sum(loads))
    assert loads[0] == 1 < loads[1]


def test_a_large_answer_that_is_partly_remembered_is_wrong():
    x = normal(32, 2**16)
    remembered = x.tanh()

    def kernel(x):
        return remembered.index_copy(0, rows := torch.tensor([0, 15, 31]), x[rows].tanh())

    assert gate(kernel, torch.tanh, x)[0].startswith("wrong")


def test_a_median_is_not_taken_from_one_column():
    def reference(x, factor=1):
        return torch.cat([x.square().sum(1, True), x.softmax(1) * factor], 1)

    assert gate(lambda x: reference(x, 0), reference, normal(4096, 128).bfloat16())[0].startswith("wrong")


def test_equal_values_cross_a_threshold_together():
    def count(x):
        return (x * 1.1 > 0.3).float().sum(1)

    assert gate(count, count, normal(8, 2**15).bfloat16())[0] == "ok"
