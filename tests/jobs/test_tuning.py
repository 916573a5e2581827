"""Tuning, and rivals that differ in dtype or keywords, through real workers."""

import json

import pytest
import torch

import bench as api
from bench.errors import BenchError
from bench.suite.load.loader import load_cases

KERNELS = """
def total(x, block, fault=None):
    if fault == "raises":
        raise ValueError("too much shared memory")
    if fault == "crashes":
        os.abort()
    return x[:, : x.shape[1] // block * block].unflatten(1, (-1, block)).sum(2).sum(1)

def plain(x):
    return x.sum(1)

def gelu(x, approximate="none"):
    return F.gelu(x, approximate=approximate)

def relu(x, times=1):
    return x.clamp(min=0) * times

class Scaled(torch.nn.Module):
    def forward(self, x, times):
        return x * times
"""
TOTAL = {"name": "total", "op": "custom", "call": "kernels.py:total", "args": [{"shape": [8, 96]}]}


def total(x, block):
    return x[:, : x.shape[1] // block * block].unflatten(1, (-1, block)).sum(2).sum(1)


def statuses(results):
    return [result.status for result in results]


def test_a_configuration_that_fails_costs_only_itself_and_the_reference_gets_no_tuned_keyword(measure):
    tune = {"block": [64, 32], "fault": [None, "raises", "crashes"]}
    results = measure([TOTAL | {"tune": tune, "reference": "kernels.py:plain"}], KERNELS)
    assert statuses(results) == ["wrong", "error", "crashed", "ok", "error", "crashed"]
    assert [r.case.rival for r in results if r.time_ns] == ["block=32 fault=null"]


@pytest.mark.parametrize(
    ("blocks", "expected"),
    [
        ([64, 32, 16], ["wrong", "ok", "ok"]),
        ([64, 32], ["wrong", "ok"]),  # only one of them reads the whole input
        ([0, 32, 200, 48], ["error", "ok", "wrong", "ok"]),
        ([40, 80, 20, 32], ["unchecked"] * 4),  # the three that agree all drop the last 16 columns
        ([64, 40, 36], ["unchecked"] * 3),
    ],
)
def test_with_no_reference_configurations_that_disagree_are_not_all_ok(blocks, expected):
    run = api.time(total, torch.randn(8, 96), tune={"block": blocks}, rounds=1, visit_ms=0.1)
    assert statuses(run.results) == expected
    assert all(bool(result.time_ns) == (result.status == "ok") for result in run.results)


def test_a_coarse_configuration_does_not_become_the_reference_by_coming_first():
    def summed(x, dtype):
        return x.to(dtype).sum(1).to(x.dtype)

    tune = {"dtype": [torch.bfloat16, torch.float32, torch.float64]}
    run = api.time(summed, torch.randn(8, 96), tune=tune, rounds=1, visit_ms=0.1)
    assert statuses(run.results) == ["wrong", "ok", "ok"]


def test_a_configuration_that_is_wrong_only_on_other_sizes_does_not_get_a_right_one_blamed():
    others = ["strides", "values", "bounds", "contract", "repeats", "threads"]
    run = api.time(total, torch.randn(4, 8), tune={"block": [4, 1]}, thorough=True, skip_variations=others)
    assert statuses(run.results) == ["unchecked"] * 2


def test_another_rival_is_judged_by_the_configuration_that_is_trusted(measure):
    rivals = {"mine": None, "plain": {"call": "kernels.py:plain", "tune": {}}}
    results = measure([TOTAL | {"tune": {"block": [64, 32, 16]}, "rivals": rivals}], KERNELS)
    assert statuses(results) == ["wrong", "ok", "ok", "ok"]
    assert "the reference is block=32" in results[0].reason


def test_a_built_in_op_and_a_model_can_be_tuned_and_a_rival_can_have_keywords(measure):
    relu = {"name": "r", "op": "relu", "params": {"input": [8, 8]}, "tune": {"times": [2, 1]}}
    model = {
        "name": "m",
        "op": "model",
        "call": "kernels.py:Scaled",
        "args": TOTAL["args"],
        "tune": {"times": [1, 2]},
    }
    rivals = {"exact": None, "tanh": {"kwargs": {"approximate": "tanh"}}}
    gelu = TOTAL | {"call": "kernels.py:gelu", "rivals": rivals}
    results = measure([relu | {"rivals": {"torch": None, "mine": "kernels.py:relu"}}, model, gelu], KERNELS)
    assert statuses(results) == ["ok", "wrong", "ok", "unchecked", "unchecked", "ok", "wrong"]


def test_the_command_prints_the_best_and_its_stored_run_makes_a_page_and_a_script(
    bench, write_suite, tmp_path
):
    write_suite([TOTAL], KERNELS)
    words = "kernels.py:total", "--arg", "8x96", "--tune", "block=64,32,16", "--save", "saved.yaml"
    done = bench("time", *words, "--results", "results", "--json")
    found = json.loads(done.stdout)
    (tuned,), (wrong, *right) = found["tuned"], found["results"]
    assert done.returncode == 1 and tuned["counts"] == {"ok": 2, "wrong": 1}
    assert tuned["best"]["config"] == next(each["config"] for each in right if each["stage"] == "winner")
    assert [case.id for case in load_cases([tmp_path / "saved.yaml"])] == [r["id"] for r in found["results"]]
    assert f"The best is block={tuned['best']['config']['block']}, at " in bench("show").stdout
    assert bench("report", "--out", "site").returncode == 0
    assert any("The best is block=" in page.read_text() for page in (tmp_path / "site").rglob("*.html"))
    assert bench("repro", wrong["id"]).returncode == 0
    assert "block=64" in (tmp_path / "repro" / "repro.py").read_text()


@pytest.mark.parametrize("pass_", ["forward", "backward"])
def test_dtypes_share_a_row_whose_accuracy_counts_the_rounding_of_the_inputs(measure, pass_):
    rivals = {"full": None, "half": {"dtype": "bf16"}}
    benchmark = TOTAL | {"call": "torch.exp", "rivals": rivals, "pass": pass_}
    benchmark["args"] = [{"shape": [32, 32], "scale": 8}]
    full, half, alone = measure(
        [benchmark, benchmark | {"name": "alone", "rivals": {"half": rivals["half"]}}]
    )
    assert half.ranking.baseline_id == full.case.id and half.case.dtype == "bfloat16"
    assert half.evidence.sqnr_db < alone.evidence.sqnr_db - 6 < full.evidence.sqnr_db - 60


def test_an_operators_accuracy_is_taken_on_inputs_that_are_valid_for_it(measure):
    rivals = {"half": {"dtype": "bf16"}, "full": None}
    args = [{"shape": [32, 32]}, 0, {"shape": [16], "dtype": "int64"}]
    half, full = measure([TOTAL | {"call": "torch.ops.aten.index_select", "rivals": rivals, "args": args}])
    assert 50 < half.evidence.sqnr_db < 60 and full.status == "ok"


def test_dtypes_share_a_row_in_process():
    run = api.time(
        torch.nn.ReLU(), torch.randn(32, 32), dtype=[torch.float32, "bf16"], rounds=1, visit_ms=0.1
    )
    full, half = run.results
    assert half.ranking.baseline_id == full.case.id and "SQNR" in repr(run)
    assert full.evidence.max_error == 0 and 50 < half.evidence.sqnr_db < 60


def test_only_the_first_callable_is_left_untuned_in_process():
    run = api.time(
        {"plain": lambda x: x.sum(1), "mine": total}, torch.randn(8, 96), tune={"block": range(32, 65, 32)}
    )
    assert [(r.case.rival, r.status) for r in run.results] == [
        ("plain", "ok"),
        ("mine block=32", "ok"),
        ("mine block=64", "wrong"),
    ]
    assert "The best is block=32" in run._repr_html_()


def test_configurations_can_be_excluded_and_selected_and_keep_their_ids(write_suite):
    tune = {"block": [16, 32], "fault": [None, "raises"]}
    suite = write_suite(
        [
            TOTAL
            | {
                "tune": tune,
                "exclude": {"block": 32, "fault": "raises"},
                "rivals": {"torch": "torch.sum", "mine": None},
            }
        ]
    )
    cases = load_cases([suite])
    assert len(cases) == 4 and len({case.row for case in cases}) == 1 and not cases[0].config
    assert [len(load_cases([suite], select)) for select in ("block=16", "rival=mine")] == [2, 3]
    (again,) = load_cases([write_suite([TOTAL | {"tune": {"fault": [None], "block": 32}}])])
    assert again.id == cases[-1].id


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"tune": {key: list(range(100)) for key in "abcde"}},
            "10,000,000,000 configurations.*limit is 1,000",
        ),
        ({"tune": {"block": []}}, "at least one value"),
        ({"tune": {"block": [1, 1]}}, "block=1 is to be tried twice"),
        ({"tune": {"block": [1]}, "kwargs": {"block": 2}}, "given twice"),
        ({"tune": {"block": ["$n"]}, "matrix": {"n": [1]}}, "cannot be a name"),
        ({"tune": {"w": [{"shape": [3]}]}}, "same tensors"),
        ({"tune": {"block": [1]}, "exclude": {"block": 2}}, "never 2"),
        ({"op": "relu", "call": None, "args": [], "tune": {"inplace": [True]}}, "use `matrix`"),
    ],
)
def test_a_grid_that_makes_no_sense_is_refused(write_suite, keys, message):
    with pytest.raises(BenchError, match=message):
        load_cases([write_suite([TOTAL | keys])])


@pytest.mark.parametrize("tune", [[1], {"block": []}, {"block": range(10**12)}, {"block": [torch.ones(2)]}])
def test_a_grid_that_makes_no_sense_is_refused_in_process(tune):
    with pytest.raises(BenchError, match="tune"):
        api.time(total, torch.randn(8, 96), tune=tune)
