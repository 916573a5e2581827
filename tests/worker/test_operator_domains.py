"""Calls of torch's operators get valid inputs from their shapes alone."""

import pytest
import torch
import torch.nn.functional as F

from bench.catalog.ops import OPS
from bench.records import CaseFailure
from bench.worker.inputs.disk_cache import Cache
from bench.worker.inputs.input_values import Inputs
from bench.worker.inputs.operator_domains import Domain


def T(*shape, dtype=None, **more):
    return {"shape": list(shape), **({"dtype": dtype} if dtype else {}), **more}


def I(*shape, **more):  # noqa: E743
    return T(*shape, dtype="int64", **more)


IMAGES, HEADS, ALL = T(2, 4, 6, 6), T(2, 2, 8, 4), [True] * 3
CALLS = {
    "native_layer_norm_backward": [T(3, 8), T(3, 8), [8], T(3, 1), T(3, 1), T(8), T(8), ALL],
    "native_batch_norm_backward": [IMAGES, IMAGES, *[T(4)] * 5, True, 1e-5, ALL],
    "native_group_norm_backward": [IMAGES, IMAGES, T(2, 2), T(2, 2), T(4), 2, 4, 36, 2, ALL],
    "native_batch_norm": [IMAGES, *[T(4)] * 4, False, 0.1, 1e-5],
    "max_pool2d_with_indices_backward": [
        *(T(2, 4, 3, 3), IMAGES, [2, 2], [2, 2], [0, 0], [1, 1], False, I(2, 4, 3, 3))
    ],
    "_log_softmax_backward_data": [T(3, 8), T(3, 8), 1, "torch.float32"],
    "nll_loss_backward": [T(), T(40, 3), I(40), None, 1, -100, T()],
    "_scaled_dot_product_flash_attention_for_cpu_backward": [*[HEADS] * 5, T(2, 2, 8), 0.0, True],
    "embedding_dense_backward": [T(40, 4), I(40), 3, -1, True],
    "_embedding_bag": [T(3, 4), I(40), I(5), False, 1],
    "_embedding_bag_backward": [T(5, 4), I(40), I(5), I(40), I(5), I(5), 3, False, 1, False, None],
    "index": [T(3, 500), [None, I(40)]],
    "index_put": [T(6, 7, 2), [T(6, 7, dtype="bool")], T(5, 2)],
    "scatter": [T(3, 9), 1, I(3, 9), T(3, 9)],
    "_foreach_sqrt": [[T(5), T(3, 4, strides=[1, 3])]],
    "_fused_adam_": [[T(40)], [T(40)], [T(40)], [T(40)], [], [T(dtype="float32")]],
    "_to_copy": [IMAGES],
}
ADAM = {"lr": 0.1, "beta1": 0.9, "beta2": 0.99, "weight_decay": 0.0, "eps": 1e-8}
KWARGS = {
    "_fused_adam_": ADAM | {"amsgrad": False, "maximize": False},
    "_to_copy": {
        "dtype": "torch.bfloat16",
        "layout": "torch.strided",
        "device": "cpu",
        "memory_format": "torch.channels_last",
    },
}


def drawn(name, args=None, dtype="float32", number=0):
    params = OPS["custom"].parse({"args": args or CALLS[name], "kwargs": KWARGS.get(name, {})})
    workload, domain = OPS["custom"].workload(params), Domain(f"torch.ops.aten.{name}", params)
    values = Inputs(workload, dtype, Cache(None), None, domain).draw(number, workload.operands).values
    return domain, values


def benchmarks(*names, **keys):
    return [
        {"name": n, "op": "custom", "call": f"torch.ops.aten.{n}", "args": CALLS[n], **keys}
        | {"kwargs": KWARGS.get(n, {})}
        for n in names
    ]


@pytest.mark.parametrize("number", [0, 1])
def test_saved_statistics_give_the_gradient_that_autograd_gives(number):
    seed, x, mean, rstd, weight, bias = drawn("native_layer_norm_backward", number=number)[1].values()
    got = torch.ops.aten.native_layer_norm_backward(seed, x, [8], mean, rstd, weight, bias, ALL)[0]
    leaf = x.clone().requires_grad_()
    assert torch.allclose(got, torch.autograd.grad(torch.layer_norm(leaf, [8], weight, bias), leaf, seed)[0])


def test_saved_tensors_follow_other_values_of_the_input():
    domain, values = drawn("max_pool2d_with_indices_backward")
    _, x, indices = domain.refitted(values, {"args[1]": -values["args[1]"], "args[7]": None}).values()
    assert x.equal(-values["args[1]"]) and indices.equal(F.max_pool2d(x, 2, return_indices=True)[1])


def test_a_saved_tensor_has_the_dtype_that_the_forward_operator_gives_it():
    _, query, key, value, out, sums = drawn(
        "_scaled_dot_product_flash_attention_for_cpu_backward", dtype="bfloat16"
    )[1].values()
    assert out.equal(F.scaled_dot_product_attention(query, key, value, is_causal=True))
    assert sums.dtype == torch.float32


def test_an_output_that_is_saved_without_its_input_is_one_that_the_operator_can_give():
    assert torch.allclose(drawn("_log_softmax_backward_data")[1]["args[1]"].exp().sum(1), torch.ones(3))
    assert drawn("tanh_backward", [T(99), T(99)])[1]["args[1]"].abs().max() < 1


def test_indices_cover_their_axis_and_those_that_are_written_to_differ():
    assert set(drawn("nll_loss_backward")[1]["args[2]"].tolist()) == {0, 1, 2}
    assert 400 < drawn("index")[1]["args[1][1]"].max() < 500
    assert drawn("scatter")[1]["args[2]"].sort().values.tolist() == [list(range(9))] * 3
    assert drawn("_embedding_bag")[1]["args[2]"].tolist() == [0, 8, 16, 24, 32]


def test_values_that_a_spec_states_are_kept():
    assert drawn("index", [T(500), [I(40, high=4)]])[1]["args[1][0]"].max() == 3
    assert drawn("sqrt", [T(40, offset=-9)])[1]["args[0]"].max() < 0


def test_sizes_that_do_not_fit_the_forward_operator_never_reach_the_kernel():
    with pytest.raises(CaseFailure, match=r"args\[3\] is 2x1, and the forward operator saves 3x1"):
        drawn("native_layer_norm_backward", [T(3, 8), T(3, 8), [8], T(2, 1), T(3, 1), None, None, ALL])


def test_what_cannot_be_negative_is_not():
    assert (
        drawn("native_batch_norm")[1]["args[4]"].min() >= 0 > drawn("native_batch_norm")[1]["args[3]"].min()
    )
    assert all(each.min() >= 0 for each in drawn("_foreach_sqrt")[1].values())
    *_, second_moment, step = drawn("_fused_adam_")[1].values()
    assert second_moment.min() >= 0 and step == step.round() >= 1


def test_each_call_passes_the_gate(measure):
    results = measure(benchmarks(*CALLS))
    assert [(each.case.name, each.reason) for each in results if each.status != "ok"] == []


def test_a_rival_that_recomputes_the_statistics_is_right_on_all_other_values(write_suite, bench):
    """It would differ from torch's operator wherever the saved ones did not fit the input."""
    kernels = """
        def recomputing(seed, x, shape, mean, rstd, *rest):
            _, mean, rstd = torch.native_layer_norm(x, shape, None, None, 1e-5)
            return torch.ops.aten.native_layer_norm_backward(seed, x, shape, mean, rstd, *rest)
        """
    (benchmark,) = benchmarks("native_layer_norm_backward")
    suite = write_suite(
        [benchmark | {"call": "kernels.py:recomputing", "reference": benchmark["call"]}], kernels
    )
    done = bench("check", suite, "--thorough")
    assert done.returncode == 0, done.stdout


def test_thorough_gives_an_internal_operator_only_what_torch_would(write_suite, bench):
    """This one reads out of bounds if the lengths of its keys and values differ, or if a stride is not 1."""
    suite = write_suite(benchmarks("_scaled_dot_product_flash_attention_for_cpu_backward"))
    done = bench("check", suite, "--thorough")
    assert done.returncode == 0 and "crashes" not in done.stdout + done.stderr, done.stdout


def test_sizes_on_which_the_forward_operator_crashes_are_not_held_against_the_backward(write_suite, bench):
    """With fewer heads of queries than of keys, it divides by zero."""
    (benchmark,) = benchmarks("_scaled_dot_product_flash_attention_for_cpu_backward")
    queries, keys = T(1, 6, 8, 4), T(1, 3, 8, 4)
    args = [queries, queries, keys, keys, queries, T(1, 6, 8), 0.0, True]
    suite = write_suite([benchmark | {"args": args, "skip_variations": ["values", "bounds", "threads"]}])
    done = bench("check", suite, "--thorough")
    assert done.returncode == 0, done.stdout


def test_a_softmaxs_backward_is_told_the_dtype_that_the_case_has(write_suite, bench):
    """Compiled, it casts its result to that dtype. Eager on a CPU, it does not."""
    kernels = """
        def casting(seed, output, dim, dtype):
            return torch.ops.aten._log_softmax_backward_data(seed, output, dim, dtype).to(dtype)
        """
    (benchmark,) = benchmarks("_log_softmax_backward_data")
    suite = write_suite([benchmark | {"call": "kernels.py:casting", "reference": benchmark["call"]}], kernels)
    done = bench("check", suite, "--dtype", "float32,bfloat16")
    assert done.returncode == 0, done.stdout
