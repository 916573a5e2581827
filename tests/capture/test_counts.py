"""Counts and FQNs, from a suite to the model's view and a comparison's effect on the model."""

from dataclasses import replace

import pytest

from bench.records import Verdict
from bench.report.site.treemap import treemap
from bench.report.views.comparison import effect_text
from bench.report.views.run import RunView
from bench.stats.model_effect import effects_of
from bench.suite.load.loader import load_cases
from tests.report.stores import result


def test_counts_and_fqns_reach_the_cases_and_are_no_part_of_an_id(write_suite):
    relu = {"name": "relu", "op": "relu", "params": {"input": [4]}}
    [plain], [named], [counted] = (
        load_cases([write_suite([relu | keys])]) for keys in ({}, {"fqns": ["a", "1.0"]}, {"count": 7})
    )
    assert [(case.count, case.fqns) for case in (plain, named, counted)] == [
        (None, ()),
        (2, ("a", "1.0")),
        (7, ()),
    ]
    assert plain.id == named.id == counted.id


@pytest.mark.parametrize(
    ("suite", "op", "calls"),
    [("resnet50", "conv2d", 53), ("mobilenet", "conv2d", 52), ("bert", "linear", 73)],
)
def test_the_built_in_models_count_all_their_layers_and_need_no_download(suite, op, calls):
    cases = load_cases([suite], "backend=dense")
    assert sum(case.count for case in cases if case.op == op) == calls
    assert all((case.code.call or "torch.").startswith("torch.") for case in cases)


def test_models_has_a_thousand_distinct_calls_of_every_kind_and_needs_only_torch():
    cases = load_cases(["models"], "backend=dense")
    assert len({repr((case.op, case.code.call, case.params)) for case in cases}) == len(cases) >= 1000
    kinds, models, steps, _ = map(set, zip(*(case.name.split("/") for case in cases), strict=True))
    assert (kinds, len(models)) == ({"vision", "text", "speech", "decoder"}, 12)
    assert steps == {"forward", "prefill", "decode", "train"}
    assert all(case.code.is_torchs and case.dtype == "float32" for case in cases)


def relu(backend, time_ns, size, fqns, **more):
    params = {"input": [size], "inplace": False}
    return result(
        backend, time_ns, name=fqns[0], op="relu", params=params, count=len(fqns), fqns=fqns, **more
    )


def conversions(size, time_ns):
    return [
        result("mkldnn", time_ns, op="convert", params={"input": [size], "direction": way}, count=0)
        for way in ("to", "from")
    ]


def pruned(name, times_ns):
    """Dense takes 100 ns at each of the densities 50%, 10% and 1%."""
    return [
        result(
            backend,
            time,
            name=name,
            op="linear",
            params={"weight": density},
            density=density,
            count=0,
            fqns=("a",),
        )
        for density, sparse in zip((0.5, 0.1, 0.01), times_ns, strict=True)
        for backend, time in (("dense", 100.0), ("sparse_csr", sparse))
    ]


def test_the_fastest_backend_must_be_right_and_has_its_conversions_beside_it():
    [view] = RunView(
        [
            *(relu(b, t, 1, ("a.0", "a.1", "a.1")) for b, t in (("dense", 100.0), ("mkldnn", 40.0))),
            *(relu(b, t, 2, ("b",)) for b, t in (("dense", 50.0), ("mkldnn", 10.0))),
            *(relu(b, t, 3, ("(root)",)) for b, t in (("dense", 30.0), ("mkldnn", 1.0))),
            relu("dense", 20.0, 4, ("c",)),
            relu("mkldnn", 1.0, 4, ("c",), status="unchecked"),
            relu("dense", None, 5, ("d",), status="wrong"),
            *conversions(1, 10.0),
            *conversions(2, 25.0),
            *conversions(4, 1.0),
            *pruned("w", [1.0, 1.0, 1.0]),
            result("dense", 500.0, name="model", op="model"),
        ]
    ).models
    assert [(layer.fastest, layer.saving_ns, layer.net_saving_ns) for layer in view.layers] == [
        (["mkldnn"], 3 * (100 - 40), 3 * (100 - 40 - 2 * 10)),
        (["mkldnn"], 40, 0),
        (["mkldnn"], 29, 0),
        ([], 0, 0),
    ]
    assert (view.calls, view.total_ns, view.wholes[0].layers_ns) == (6, 400, 400)
    assert view.sentences() == [
        "On dense, its 6 calls add up to 400 ns.",
        "That leaves out 1 layer with no checked time there: d.",
        "The sum is 80% of the whole model's 500 ns.",
        "The other 100 ns goes on Python between the calls, calls with no time here, and cache misses that "
        "a layer alone does not have.",
        "Each layer's fastest backend would save 249 ns, or 62%, before converting. It gains most in "
        "a.0 (180 ns on mkldnn), b (40.0 ns on mkldnn), (root) (29.0 ns on mkldnn).",
        "If every call converts its tensors, 120 ns, or 30%, remains.",
        "Converting was not timed for 1 layer that would gain.",
    ]
    [trace] = treemap("net", view.layers).figure["data"]
    areas = dict(zip(trace["labels"], trace["values"], strict=True))
    assert areas == {"net": 0, "a": 0, "0": 100, "1": 200, "b": 50, "relu()": 30, "c": 20}


def test_each_point_of_a_matrix_is_a_model_of_its_own():
    layers = [
        relu("dense", 10.0 * n, (size, n), ("a",), matrix={"batch": n}) for n in (1, 8) for size in (1, 2)
    ]
    assert [(m.title, m.total_ns) for m in RunView(layers).models] == [
        ("layers batch=1", 20),
        ("layers batch=8", 160),
    ]


def test_warm_and_cold_layers_add_up_unless_they_are_the_same_layers():
    small, large = relu("dense", 10.0, 1, ("a",)), relu("dense", 90.0, 2, ("b",), cold=True)
    again = relu("dense", 20.0, 1, ("a",), cold=True)
    for layers, sums in (
        ([large, small], {"layers": 100}),
        ([small, again], {"layers": 10, "layers cold": 20}),
    ):
        assert {model.title: model.total_ns for model in RunView(layers).models} == sums
        assert [each.base_ns for each in effects_of([compared(e, 1.0) for e in layers])] == [*sums.values()]


def test_a_break_even_point_lies_within_what_was_measured():
    sweeps = [*pruned("a", [900.0, 200.0, 50.0]), *pruned("b", [90.0, 9.0, 1.0]), *pruned("c", [900.0] * 3)]
    [view] = RunView([*sweeps, *pruned("d", [99.0, 99.0, 50.0]), *pruned("e", [99.0] * 3)]).models
    assert [each.words for each in view.break_evens] == [
        "about 97%",
        "50% or less",
        "not by 99%",
        "about 99%",
        "not by 99%",
    ]


def compared(layer, ratio, word="same"):
    verdict = Verdict(word, ratio, ratio / 1.02, ratio * 1.02, base_time_ns=layer.time_ns)
    return replace(layer, verdict=verdict)


def test_a_comparison_weights_each_layer_by_its_count_and_time():
    results = [
        compared(relu("dense", 100.0, 1, ("a", "b", "c")), 1.5, "slower"),
        compared(relu("dense", 700.0, 2, ("d",)), 1.0),
        compared(relu("mkldnn", 700.0, 2, ("d",)), 0.5, "faster"),
        replace(relu("dense", None, 3, ("e",), status="wrong"), verdict=Verdict("broken")),
        *(compared(each, 9.0, "slower") for each in (*conversions(1, 1e6), result(time_ns=1e6))),
    ]
    dense, mkldnn = effects_of(results)
    assert (dense.ratio, dense.base_ns, dense.calls, dense.all_calls) == (1.15, 1000, 4, 5)
    assert 1.15 / 1.02 < dense.ratio_low < 1.15 < dense.ratio_high < 1.15 * 1.02
    assert [(each["name"], each["change_ns"]) for each in dense.layers] == [("a", 150)]
    assert effect_text(dense).endswith("1.00 µs to 1.15 µs over 4 of 5 calls; most from a +150 ns")
    assert (mkldnn.ratio, mkldnn.calls) == (0.5, 1)
    assert effects_of(results, paired=False)[0].ratio_high == pytest.approx(1.15 * 1.02)
