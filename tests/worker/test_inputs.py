import random
import subprocess
import sys
import textwrap
from contextlib import closing

import pytest
import torch

from bench.catalog.op import Operand, Workload
from bench.catalog.tensor_specs import PATTERNS, SPARSE_LAYOUTS, TensorSpec
from bench.runner.processes.worker import Launch, Worker
from bench.worker.inputs import random_values, sparsity_patterns
from bench.worker.inputs.disk_cache import Cache
from bench.worker.inputs.input_values import Inputs
from bench.worker.placement.layouts import place


@pytest.fixture
def inputs(tmp_path):
    def make(*specs, dtype="float32"):
        workload = Workload({str(position): Operand(spec) for position, spec in enumerate(specs)}, None)
        return Inputs(workload, dtype, Cache(tmp_path / "cache", most_bytes=0), tmp_path)

    return make


def test_values_follow_the_spec_and_position_but_not_the_layout(inputs):
    spec = TensorSpec((4, 3, 5, 5))
    first, second = inputs(spec, spec).draw().values.values()
    assert not torch.equal(first, second)
    assert torch.equal(inputs(TensorSpec((4, 3, 5, 5), layout="mkldnn")).draw().values["0"], first)


def test_values_are_the_same_bits_on_every_instruction_set():
    script = (
        "import torch, zlib\nfrom bench.worker.inputs import random_values as fills\n"
        "from bench.worker.inputs.disk_cache import memory_of\n"
        "for t in (fills.normal(100_003, d, fills.generator(1)) for d in (torch.float32, torch.float64)):\n"
        "    print(zlib.crc32(memory_of(t)))"
    )
    plain = subprocess.check_output([sys.executable, "-c", script], env={"ATEN_CPU_CAPABILITY": "default"})
    assert plain == subprocess.check_output([sys.executable, "-c", script])


def test_fills_have_their_distributions(inputs):
    size = (200_000,)
    specs = (
        TensorSpec(size, scale=2, offset=10),
        TensorSpec(size, fill="uniform", dtype="bfloat16"),
        TensorSpec(size, fill="integers", high=5, dtype="int64"),
        TensorSpec(size, fill="ones", scale=3),
    )
    normal, uniform, integers, threes = inputs(*specs).draw().values.values()
    assert (normal.mean().item(), normal.std().item()) == pytest.approx((10, 2), abs=0.02)
    assert ((normal - 10).abs() > 4).float().mean().item() == pytest.approx(0.0455, abs=0.002)
    assert 0 <= uniform.min() < uniform.max() < 1
    assert integers.unique().tolist() == [0, 1, 2, 3, 4]
    assert threes.unique().tolist() == [3]


def test_a_later_draw_changes_values_and_keeps_the_pattern(inputs):
    both = inputs(TensorSpec((30, 30), density=0.1), TensorSpec((4,), fill="ones"))
    first, second = both.draw().values, both.draw(1, ["0", "1"]).values
    assert torch.equal(first["0"].indices(), second["0"].indices())
    assert not torch.equal(first["0"].values(), second["0"].values())
    assert torch.equal(first["1"], second["1"])
    only_constant = inputs(TensorSpec((4,), fill="ones"))
    assert not torch.equal(only_constant.draw(1, ["0"]).values["0"], torch.ones(4))


@pytest.mark.parametrize("pattern", PATTERNS)
def test_every_pattern_has_exactly_its_entries_in_every_layout(pattern, inputs):
    draw = random.Random(pattern)
    for _ in range(25):
        shape = draw.choice([1, 2, 4]) * draw.randint(1, 30), draw.choice([1, 2, 4]) * draw.randint(1, 30)
        spec = TensorSpec(shape, density=draw.choice([0.001, 0.05, 0.3, 0.9, 1]), pattern=pattern)
        flat = sparsity_patterns.positions(spec, random_values.generator(shape))
        assert len(flat) == spec.stored
        assert (flat.diff() > 0).all()
        assert 0 <= flat[0] <= flat[-1] < spec.size
        values = inputs(spec).draw().values["0"]
        with torch.sparse.check_sparse_tensor_invariants():
            for layout in SPARSE_LAYOUTS:
                placed = place(values, spec, layout, "cpu")
                assert placed.layout == getattr(torch, layout)
                assert torch.equal(placed.to_dense(), values.to_dense())


def test_patterns_look_like_their_names(inputs):
    def mask(pattern):
        return (
            inputs(TensorSpec((256, 256), density=0.05, pattern=pattern)).draw().values["0"].to_dense() != 0
        )

    row, column = mask("banded").nonzero().T
    assert (row - column).abs().max() <= 13
    assert set(mask("block").view(16, 16, 16, 16).sum((1, 3)).unique().tolist()) == {0, 256}
    lengths = mask("power_law").sum(1)
    assert lengths.max() == 256
    assert lengths.median() <= 6


def test_the_cache_stays_within_its_bound_and_gives_back_what_it_was_given(tmp_path):
    cache = Cache(tmp_path, most_bytes=2**20)
    for number in range(40):
        tensors = {"a": torch.full((3, 2**13), float(number)), "none": torch.empty(0, 2, dtype=torch.int8)}
        cache.fetch(number, lambda number=number, tensors=tensors: ([number], tensors))
        facts, again = cache.fetch(number, lambda: pytest.fail("it was not kept"))
        assert facts == [number]
        assert all(torch.equal(again[name], tensors[name]) for name in tensors)
        assert sum(path.stat().st_size for path in tmp_path.glob("*.entry")) <= 2**20


def test_files_are_found_with_either_slash_and_under_a_tilde(measure, tmp_path, monkeypatch, workspace):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/m.mtx").write_text("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 3.5\n")
    (tmp_path / "data/first.py").write_text("import builtins; builtins.FACTOR = 2")
    monkeypatch.setenv("HOME", str(tmp_path))
    suite = """
    - {name: b, op: custom, call: "kernels.py:kernel", args: [{file: data\\m.mtx}]}
    """
    suite = textwrap.dedent(suite) + "imports: ~/data/first.py\n"
    with closing(Worker(Launch(), workspace)) as at_home:
        (result,) = measure(suite, "def kernel(x): return x * FACTOR", on=at_home)
    assert (result.status, result.reason) == ("ok", None)
