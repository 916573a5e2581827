"""`check --explore`."""

import json
from random import Random

import pytest

from bench.catalog.ops import OPS
from bench.plans.gating import check_case
from bench.suite.derived_cases import as_yaml, revised
from bench.suite.edge_cases import draw_params
from bench.suite.load.loader import load_cases
from bench.suite.shrinking import shrink

BUILT_IN = [name for name, op in OPS.items() if op.built_in]


@pytest.mark.parametrize("op", BUILT_IN)
def test_drawn_cases_pass_on_torchs_native_kernels_and_read_back_from_their_yaml(worker, tmp_path, op):
    source = Random(op)
    template = load_cases(["smoke"], f"op={op}", {"backend": "mkldnn" if op == "convert" else "native"})[0]
    for pass_ in ("forward", "backward") * 3:
        dtype = source.choice(["float32", "float64", "bfloat16", "float16"])
        case = revised(template, draw_params(OPS[op], source), dtype=dtype, pass_=pass_, mode="eager")
        result = check_case(worker, case, thorough=False)
        assert not result.failed, (as_yaml(case), result.reason)
        (tmp_path / "smoke.yaml").write_text(as_yaml(case))
        assert load_cases([tmp_path])[0].id == case.id


def test_shrinking_ends_at_the_smallest_case_that_fails():
    op, source = OPS["conv2d"], Random(3)

    def fails(params):
        return params["groups"] > 1 and params["stride"][1] > 1

    for params in filter(fails, (draw_params(op, source) for _ in range(30))):
        smallest = op.non_defaults(shrink(op, params, fails))
        assert smallest["input"][-3:] == [2, 1, 1]
        assert {k: v for k, v in smallest.items() if k != "input"} == {
            "out_channels": 2,
            "kernel_size": [1, 1],
            "stride": [1, 2],
            "groups": 2,
        }


def test_failures_with_one_cause_are_one_fault_whose_yaml_fails_again(bench, write_suite, tmp_path):
    suite = write_suite(
        "- {name: mine, op: max_pool2d, call: 'kernels.py:kernel'}",
        "def kernel(*args): return F.max_pool2d(*args[:-1])  # without ceil_mode",
    )
    done = bench("check", suite, "--explore", "40", "--json")
    explored = json.loads(done.stdout)
    failed = [result["id"] for result in explored["results"] if result["status"] == "wrong"]
    assert (done.returncode, len(explored["results"])) == (1, 40)
    assert len(failed) > len(explored["faults"]) >= 1
    fault = explored["faults"][0]
    assert fault["smallest"]["params"]["ceil_mode"] is True
    assert max(fault["smallest"]["params"]["input"]) <= 5
    (tmp_path / "smallest.yaml").write_text(fault["yaml"])
    assert fault["smallest"]["reason"] in bench("check", "smallest.yaml").stdout
