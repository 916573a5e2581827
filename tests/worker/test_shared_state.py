"""A reference shares tables, caches and memory with kernels, and serves both sides of a comparison."""

import functools
import json

import pytest
import torch

from tests.worker.test_other_values import timed

TABLES = """
import numpy
drawn, table = torch.from_numpy(numpy.random.rand(1024)).float(), torch.linspace(1, 2, 1024)
def reference(x): return x * table * drawn
def honest(x): return drawn * table * x
def also_honest(x): return table * drawn * x
def folds(x, done=[]):
    done or done.append(table.mul_(2))
    return reference(x)
"""


def test_a_kernel_that_changes_a_table_of_the_reference_gets_no_time_and_spoils_no_rival(measure):
    rivals = [f"kernels.py:{name}" for name in ("folds", "honest", "also_honest")]
    benchmark = {"name": "b", "op": "custom", "reference": "kernels.py:reference", "rivals": rivals}
    results = measure([benchmark | {"args": [{"shape": [8, 1024]}]}], TABLES)
    assert [r.status for r in results] == ["unchecked", "ok", "ok"], [r.reason for r in results]
    assert "a table that a kernel writes to" in results[0].reason


@pytest.mark.parametrize("rows", [8, 2048])
def test_nor_does_one_that_changes_it_in_a_backward_case(measure, rows):
    benchmark = {"name": "b", "op": "custom", "reference": "kernels.py:reference", "call": "kernels.py:folds"}
    (result,) = measure([benchmark | {"args": [{"shape": [rows, 1024]}], "pass": "backward"}], TABLES)
    assert result.status == "unchecked" and "a table that a kernel writes to" in result.reason


def test_nor_does_one_whose_own_file_changes_it_as_it_is_imported(measure, tmp_path):
    (tmp_path / "tables.py").write_text("import torch\ngain = torch.ones(16)")
    (tmp_path / "folds.py").write_text("from tables import gain\ngain *= 2\ndef kernel(x): return x * gain")
    kernels = "from tables import gain\ndef reference(x): return x * gain\ndef honest(x): return gain * x"
    benchmark = {
        "name": "b",
        "op": "custom",
        "reference": "kernels.py:reference",
        "args": [{"shape": [8, 16]}],
    }
    results = measure([benchmark | {"rivals": ["folds.py:kernel", "kernels.py:honest"]}], kernels)
    assert [r.status for r in results] == ["unchecked", "ok"], [r.reason for r in results]


def test_nor_does_a_solution_that_changes_its_problem_as_it_is_imported(measure, tmp_path):
    (tmp_path / "p.py").write_text(
        "import torch\ngain = torch.ones(16)\n"
        "get_inputs, get_init_inputs = lambda: [torch.randn(8, 16)], list\n"
        "class Model(torch.nn.Module):\n    def forward(self, x): return x * gain"
    )
    (tmp_path / "s.py").write_text("gain *= 2\nclass ModelNew(Model): ...")
    results = measure([{"name": "b", "op": "problem", "problem": "p.py", "solution": "s.py"}])
    assert (results[-1].status, results[-1].time_ns) == ("unchecked", None)


@pytest.mark.parametrize("rows", [8, 1024, 2048])  # whole, large by its output, and large by its input
def test_nor_does_one_that_changes_it_in_the_users_own_process(rows):
    factor = [1.0]

    def kernel(x):
        factor[0] = 2.0
        return x * factor[0]

    (result,) = timed(kernel, torch.randn(rows, 1024), reference=lambda x: x * factor[0])
    assert (result.status, result.time_ns) == ("unchecked", None)


def test_a_reference_may_keep_a_table_for_each_size():
    gain = functools.cache(lambda shape, dtype: torch.full(shape, 2.0, dtype=dtype))

    def reference(x):
        return x * gain(x.shape, x.dtype), (x > 30).to(x.dtype)

    (result,) = timed(lambda x: (x * 2, (x > 30).float()), torch.randn(1024, 1024), reference=reference)
    assert result.status == "ok", result.reason


def into(x, out):
    out.copy_(y := x.tanh())
    return y


@pytest.mark.parametrize(
    ("reference", "kernel", "status"),
    [
        (lambda x, _: x.clone(), lambda x, _: x, "wrong"),
        (lambda x, _: x.t().contiguous(), lambda x, _: x.t(), "wrong"),
        (lambda x, _: x.t(), lambda x, _: x.t().contiguous(), "ok"),
        (lambda x, _: x.double()[1:].to(x.dtype), lambda x, _: x[1:], "ok"),
        (into, lambda x, out: torch.tanh(x, out=out), "ok"),
    ],
)
def test_a_view_does_not_pass_for_a_copy(reference, kernel, status):
    (result,) = timed(kernel, *map(torch.clone, torch.randn(2, 16, 8)), reference=reference)
    assert result.status == status and (status == "ok" or "shares the memory of args[0]" in result.reason)


SIDE = """
import torch
from torch import nn
def reference(x): return x.relu()
def kernel(x):
    assert not (HEAD and x.min() < 0), "no negative numbers"
    return x.relu()
class Model(nn.Module):
    def __init__(self, name="norm", is_right=True):
        super().__init__()
        self.add_module(name, nn.LayerNorm(16))
        self.add_module(name + "2", nn.LayerNorm(16))
        self.is_right = is_right
    def forward(self, x):
        first, second = self.children()
        return second(first(x).tanh()) if self.is_right else second(torch.layer_norm(x, [16]).tanh())
class ModelNew(Model):
    def __init__(self): super().__init__("renamed" if HEAD else "norm")
def drops_weights(): return Model("renamed", False) if HEAD else Model()
def get_inputs(): return [torch.rand(8, 16)]
def get_init_inputs(): return []
"""


def test_a_head_that_refuses_other_values_or_renames_its_weights_is_compared(bench, write_suite, tmp_path):
    args = {"args": [{"shape": [8, 16], "fill": "uniform"}]}
    benchmarks = [
        {"name": "raises", "op": "custom", "call": "k.py:kernel", "reference": "k.py:reference", **args},
        {"name": "solution", "op": "problem", "problem": "k.py", "solution": "s.py"},
        {"name": "drops", "op": "model", "call": "k.py:drops_weights", **args},
    ]
    (tmp_path / "old").mkdir()
    for folder in tmp_path, tmp_path / "old":
        for name in "k.py", "s.py":
            (folder / name).write_text(f"HEAD = {folder == tmp_path}{SIDE}")
    done = bench("compare", write_suite(benchmarks), "--base-root", "old", "--json", "--budget", "1")
    results = json.loads(done.stdout)["results"]
    assert [r["status"] for r in results] == ["ok", "ok", "ok", "wrong"], [r["reason"] for r in results]
    assert "no negative numbers" in str(results[0]["notes"])
