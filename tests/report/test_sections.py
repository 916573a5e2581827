"""Thread scaling and payback."""

import pytest

from bench.report.views.run import RunView
from bench.report.views.sweeps import scalings_of
from tests.history.nights import evidenced
from tests.report.stores import in_turns, result

INPUT, OUTPUT = [1, 8, 8, 8], [1, 8, 1, 1]
LAYER = {"op": "adaptive_avg_pool2d", "params": {"input": INPUT, "output_size": [1, 1]}, "count": 1}


def convert(time_ns, direction="to", shape=INPUT, **case):
    made = {
        "name": "convert",
        "op": "convert",
        "params": {"input": shape, "direction": direction},
        "count": 0,
    }
    return result("mkldnn", time_ns, **made | case)


@pytest.mark.parametrize(("there", "calls"), [(1000.0, 4), (100.0, 1)])
def test_a_conversion_pays_in_one_call_just_where_the_model_keeps_a_net_saving(there, calls):
    work = [result("dense", 1000.0, **LAYER), evidenced(result("mkldnn", 700.0, **LAYER), prepare_ns=9e6)]
    strangers = [
        convert(1.0, dtype="bfloat16"),
        convert(2.0, shape=[9]),
        convert(3.0, status="unchecked"),
        convert(900.0, "from"),
    ]
    run = RunView([*work, convert(there), convert(50.0, "from", OUTPUT), *strangers])
    [payback], [view] = run.paybacks, run.models
    assert (payback.calls, payback.conversion, payback.standing.side) == (calls, (there, 50), 1)
    [layer] = view.layers
    assert (layer.fastest, layer.best, bool(layer.net)) == (["mkldnn"], payback, calls == 1)


def test_a_net_saving_must_hold_at_the_worse_end_of_its_interval():
    def layer(*others):
        row = [(result(backend, 1.0, **LAYER), *figures) for backend, *figures in others]
        conversions = convert(100.0), convert(100.0, "from", OUTPUT)
        [view] = RunView([*in_turns((result("dense", 1000.0, **LAYER), 3), *row), *conversions]).models
        [only] = view.layers
        return only.fastest, only.net and only.net.case.backend

    assert layer(("mkldnn", 1, 1.9, 2.1)) == (["mkldnn"], "mkldnn")
    assert layer(("mkldnn", 1, 1.1, 3.6)) == (["mkldnn"], None)
    assert layer(("mkldnn", 1, 1.9, 2.1), ("native", 2, 1.4, 1.6)) == (["mkldnn"], "native")
    assert layer(("native", 3, 0.9, 1.3), ("channels_last", 1, 2, 3)) == (["channels_last"], None)


def test_a_payback_also_has_its_calls_at_the_worse_end_of_the_interval():
    row = in_turns((result("dense", 1000.0, **LAYER), 2), (result("mkldnn", 1.0, **LAYER), 1, 1.1, 3.6))
    [payback] = RunView([*row, convert(100.0), convert(100.0, "from", OUTPUT)]).paybacks
    assert (payback.calls, payback.most_calls) == (1, 3)


def test_a_mode_pays_by_its_preparation_and_a_slower_one_never_does():
    times = {"script": 1001.0, "compile": 900.0}
    modes = [evidenced(result("dense", time, mode=mode), prepare_ns=1e6) for mode, time in times.items()]
    found = RunView([result("dense", 1000.0), *modes]).paybacks
    assert [(p.case.mode, p.calls, p.standing.as_baseline) for p in found] == [
        ("compile", 10_000, False),
        ("script", None, True),
    ]


def test_without_a_checked_dense_time_nothing_pays():
    rival = evidenced(result("mkldnn", 1.0), prepare_ns=1e6)
    assert RunView([result("dense", 9.0, "unchecked"), rival]).paybacks == []


def test_scaling_is_against_the_fewest_threads_and_leaves_out_what_was_not_checked():
    times = {("a", 2): 80.0, ("a", 8): 20.0, ("b", 2): 50.0, ("b", 8): 50.0, ("c", 2): 9.0}
    cases = [result("dense", time, name=name, threads=n) for (name, n), time in times.items()]
    [scaling] = scalings_of([*cases, result("dense", 1.0, "unchecked", name="c", threads=8)])
    assert (scaling.threads, scaling.means) == ((2, 8), {"dense": [1, pytest.approx(2)]})
    assert [result.case.name for result, _ in scaling.cases] == ["b", "a"]


def test_a_cold_case_has_a_row_of_its_own():
    [table] = RunView([result("dense", 1.0), result("mkldnn", 2.0, cold=True)]).tables
    assert [(row.details, list(row.cells)) for row in table.lines] == [
        ((), ["dense"]),
        (("cold cache",), ["mkldnn"]),
    ]
