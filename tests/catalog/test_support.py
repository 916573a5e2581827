"""The declared support, tried against torch in both directions."""

import json
from importlib import import_module
from itertools import product
from pkgutil import iter_modules
from random import Random

import pytest

from bench.catalog import ops
from bench.catalog.axes import PASSES
from bench.catalog.backends import BACKENDS
from bench.catalog.ops import OPS
from bench.catalog.support import FEATURES, layout_of, unsupported_reason
from bench.catalog.tensor_specs import cannot_hold
from bench.records import Case, CaseFailure
from bench.suite.edge_cases import draw_params
from bench.suite.load.loader import load_cases
from bench.worker.kernels.ops import DEFINITIONS
from bench.worker.process.build_info import features

BUILT_IN = [name for name, op in OPS.items() if op.built_in]
LAYOUTS = [name for name, backend in BACKENDS.items() if backend.name == backend.layout]


@pytest.fixture(scope="module", autouse=True)
def no_process_is_left_waiting(worker):
    yield
    worker.end_processes(lambda *_: False)


def outcome(worker, case, declared):
    try:
        # What is not declared may harm its process, so it has one of its own.
        with worker.hold(case, "declared" if declared else None) as holder:
            holder.open(declared=declared)
    except CaseFailure as failure:
        return failure.status, failure.reason
    return "ok", None


def disagreements(worker, folder, benchmarks):
    (folder / "s.yaml").write_text(
        json.dumps({"defaults": {"pass": ["forward", "backward"]}, "benchmarks": benchmarks})
    )
    for case in load_cases([folder]):
        layouts = {
            layout_of(operand, case) for operand in OPS[case.op].workload(case.params).operands.values()
        }
        # With no operand in the layout, forcing the case would only run the dense one.
        converts = case.op == "convert" and not cannot_hold(
            case.backend, OPS[case.op].workload(case.params).output
        )
        if case.backend not in ("dense", *layouts) and not converts:
            continue
        why_not = unsupported_reason(case, OPS[case.op].workload(case.params), features())
        status, reason = outcome(worker, case, declared=not why_not)
        if why_not and status == "ok":
            yield case.label, case.axes, f"it works, but: {why_not}"
        elif not why_not and status != "ok":
            yield case.label, case.axes, reason


def declared_to_run(op, all_params):
    """Each backend and pass that runs some of these parameters, by the declarations."""
    cases = (
        Case("", "", "", op.name, backend, pass_=pass_, params=params)
        for params, backend, pass_ in product(all_params, ["dense", *op.layouts], PASSES)
    )
    return {(c.backend, c.pass_) for c in cases if not unsupported_reason(c, op.workload(c.params), FEATURES)}


def test_each_op_is_declared_once_and_has_a_definition_in_the_worker():
    modules = [import_module(f"{ops.__name__}.{module.name}") for module in iter_modules(ops.__path__)]
    assert sorted(op.name for module in modules for op in module.OPS) == sorted(OPS)
    assert set(DEFINITIONS) == set(BUILT_IN)


@pytest.mark.parametrize("name", BUILT_IN)
def test_an_ops_examples_reach_each_of_its_layouts_in_each_pass_that_it_has(name):
    op, source = OPS[name], Random(0)
    reached = declared_to_run(op, map(op.parse, op.examples))
    assert reached >= {(layout, "forward") for layout in op.layouts}
    assert reached >= declared_to_run(op, [draw_params(op, source) for _ in range(50)])


@pytest.mark.parametrize("op", BUILT_IN)
def test_what_is_declared_works_and_what_is_not_does_not(worker, tmp_path, op):
    """The first example is also tried on the layouts that the op does not declare, and in other dtypes."""
    declared = [name for name in LAYOUTS if name in OPS[op].layouts]
    dense = [] if op == "convert" else ["dense"]
    benchmarks = [
        {"name": "layouts", "op": op, "params": params, "backend": dense + (declared if index else LAYOUTS)}
        for index, params in enumerate(OPS[op].examples)
    ]
    others = {
        "backend": dense + [name for name in declared if name != "channels_last"],
        "dtype": ["bf16", "f16", "f64"],
    }
    benchmarks.append({"name": "dtypes", "op": op, "params": OPS[op].examples[0], **others})
    assert list(disagreements(worker, tmp_path, benchmarks)) == []


@pytest.mark.parametrize("op", ["conv2d", "sparse_matmul"])
def test_the_same_holds_for_modes(worker, tmp_path, op):
    backends = ["dense", *(name for name in OPS[op].layouts if name != "channels_last")]
    modes = ["script", "trace", "freeze", "save_load", "reload", "optimize"]
    benchmark = {"name": "modes", "op": op, "params": OPS[op].examples[0], "backend": backends, "mode": modes}
    assert list(disagreements(worker, tmp_path, [benchmark])) == []
