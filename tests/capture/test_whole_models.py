"""`op: model`."""

import sys

import pytest

from bench.errors import BenchError
from bench.plans.gating import check_case
from bench.records import Code
from bench.suite.load.loader import load_cases
from bench.worker.kernels.user_code import importable


def model(name, shape=(2, 3, 8, 8), **keys):
    return [{"name": "m", "op": "model", "call": f"nets.py:{name}", "args": [{"shape": shape}], **keys}]


def test_a_model_is_timed_on_each_backend_and_frozen(measure):
    axes = {"backend": ["dense", "channels_last", "mkldnn"], "mode": ["eager", "freeze", "optimize"]}
    results = measure(model("Nested", **axes))
    assert [(each.status, each.reason) for each in results] == [("ok", None)] * 9
    assert all(each.time_ns and 0 < each.evidence.bound_used < 1 for each in results)
    kernels = {(each.case.backend, each.case.mode): " ".join(each.evidence.kernels) for each in results}
    assert "mkldnn_linear" in kernels["mkldnn", "eager"]
    assert "batch_norm" in kernels["dense", "eager"] and "batch_norm" not in kernels["dense", "freeze"]


def test_a_model_is_gated_in_other_dtypes(measure):
    assert [each.status for each in measure(model("Nested", dtype=["bfloat16", "float64"]))] == ["ok", "ok"]


def test_a_model_is_compiled_whole_and_taken_through_the_metal_rewrite(measure):
    benchmarks = [*model("Nested", mode="compile"), *model("Nested", backend="metal_prepack")]
    compiled, rewritten = measure(benchmarks)
    assert (compiled.status, compiled.reason, rewritten.status, rewritten.reason) == ("ok", None) * 2
    assert compiled.time_ns and "aten::batch_norm" not in compiled.evidence.kernels
    assert rewritten.time_ns is None and 0 < rewritten.evidence.bound_used < 1


def test_a_thorough_check_varies_a_models_input(write_suite, worker):
    kernels = """
    class Naive(torch.nn.Module):
        def forward(self, x): return x.exp() / x.exp().sum(-1, True)
    """
    suite = write_suite([*model("Nested"), model("Nested")[0] | {"call": "kernels.py:Naive"}], kernels)
    sound, naive = (check_case(worker, case, thorough=True) for case in load_cases([suite]))
    assert (sound.status, sound.evidence.notes) == ("ok", ())
    assert naive.status == "wrong" and naive.reason.startswith("with outliers in args[0]")


def test_a_model_that_cannot_be_scripted_is_traced_for_freezing_and_says_so(measure):
    scripted, frozen = measure(model("Unscriptable", mode=["script", "freeze"]))
    assert (scripted.status, frozen.status) == ("error", "ok")
    assert "traced" in frozen.evidence.notes[0]


@pytest.mark.parametrize("mode", ["eager", "freeze"])
def test_a_small_fault_deep_inside_is_named_and_gets_no_time(measure, mode):
    right, wrong = measure(model("skewed", backend=["dense", "channels_last"], mode=mode))
    assert (right.status, wrong.status, wrong.time_ns) == ("ok", "wrong", None)
    assert "the model first goes wrong at 1.1;" in wrong.reason


def test_an_error_names_the_layer_that_raised_it(measure):
    [result] = measure(model("silu", backend="mkldnn"))
    assert result.status == "error" and result.reason.startswith("in 1.0, ")


def test_weights_that_differ_in_each_process_get_a_reference_of_their_own(measure):
    assert [each.status for each in measure(model("unseeded", [4, 8], backend=["dense", "mkldnn"]))] == [
        "ok"
    ] * 2


def test_what_does_not_apply_is_declared(measure):
    cases = model("Nested", backend="sparse_coo") + model("Nested", **{"pass": "backward"})
    cases += model("Nested", backend="mkldnn", mode="compile")
    assert [each.status for each in measure(cases)] == ["unsupported"] * 3


def test_a_suite_may_name_a_hub_and_no_reference(write_suite):
    [case] = load_cases([write_suite(model("Nested", call="HF:some-one/some.model"))])
    assert case.code.call == "hf:some-one/some.model"
    with pytest.raises(BenchError, match="takes no `reference`"):
        load_cases([write_suite(model("Nested", reference="nets.py:Nested"))])


def test_a_hubs_library_is_not_shown_the_suites_own_files(tmp_path):
    for call, shown in (("hf:some/model", False), ("nets.py:Nested", True)):
        with importable(Code(str(tmp_path), call)):
            assert (str(tmp_path) in sys.path) == shown
