"""`op: model`."""

import pytest

from bench.errors import BenchError
from bench.suite.loader import load_cases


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


def test_a_model_that_cannot_be_scripted_is_traced_for_freezing_and_says_so(measure):
    scripted, frozen = measure(model("Unscriptable", mode=["script", "freeze"]))
    assert (scripted.status, frozen.status) == ("error", "ok")
    assert "traced" in frozen.evidence.notes[0]


@pytest.mark.parametrize("mode", ["eager", "freeze"])
def test_a_small_fault_deep_inside_is_named_and_gets_no_time(measure, mode):
    right, wrong = measure(model("skewed", backend=["dense", "channels_last"], mode=mode))
    assert (right.status, wrong.status, wrong.time_ns) == ("ok", "wrong", None)
    assert "departs from the reference at 1.1:" in wrong.reason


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
