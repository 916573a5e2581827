"""`shapes:`, from a descriptor list to cases."""

import pytest

from bench.errors import BenchError
from bench.suite.load.loader import load_cases

LIST = """
mb1ic8ih12oc4oh12kh3ph1n"net:conv*2"
mb1ic8ih12oc4oh12kh3ph1n"net:conv*2"
mb1ic8ih12oc4oh14kh3ph0n"net:lopsided"
mb1ic8ih12oh6kh2sh2n"net:pool"
mb3ic16oc5n"net:fc"
"""


def test_a_list_runs_as_it_is_and_what_torch_cannot_express_is_named(measure, tmp_path):
    (tmp_path / "net.txt").write_text(LIST)
    results = measure("- {name: dnn, shapes: net.txt, backend: [dense, mkldnn]}")
    assert [(r.case.name, r.case.op, r.status) for r in results if r.case.backend == "dense"] == [
        ("dnn/net:conv", "conv2d", "ok"),
        ("dnn/net:lopsided", "inexpressible", "unsupported"),
        ("dnn/net:pool", "max_pool2d", "ok"),
        ("dnn/net:fc", "linear", "ok"),
    ]
    assert "padding" in results[2].reason


def test_the_benchmarks_op_and_parameters_apply_where_they_can(write_suite, tmp_path):
    (tmp_path / "net.txt").write_text("ic8ih12oh6kh2sh2")
    suite = write_suite("- {name: dnn, shapes: net.txt, op: avg_pool2d, params: {count_include_pad: false}}")
    (case,) = load_cases([suite])
    assert (case.op, case.label) == ("avg_pool2d", "2x8x12x12 k2 count_include_pad=false")


def test_a_bad_list_gives_both_lines(write_suite, tmp_path):
    (tmp_path / "net.txt").write_text("ic8oc4\nic8zz4\n")
    with pytest.raises(BenchError, match=r"suite.yaml:3: net.txt: line 2"):
        load_cases([write_suite("- name: dnn\n  shapes: net.txt")])


def test_a_layer_that_comes_several_times_in_its_network_counts_so(write_suite, tmp_path):
    (tmp_path / "net").write_text('mb1ic8oc4n"fc1*3" mb1ic4oc2n"fc2"')
    (tmp_path / "plain").write_text('mb1ic8oc4n"fc1"')
    cases = load_cases([write_suite([{"name": name, "shapes": name} for name in ("net", "plain")])])
    assert [case.count for case in cases] == [3, 1, None]
