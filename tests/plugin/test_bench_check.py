"""--bench-check on tests that were written for pytest-benchmark alone."""

import json
from types import SimpleNamespace

import pytest

from bench.store.reader import open_store
from tests.plugin.test_plugin import run_pytest

TESTS = """
    import ctypes, functools, itertools, random
    import numpy as np, pytest, torch
    import torch.nn.functional as F
    from torch import nn, randn

    torch.manual_seed(0)
    CALLS = 0

    def test_partial(benchmark):
        benchmark(functools.partial(F.softmax, randn(8, 8), dim=-1))
        assert benchmark.extra_info == {}

    def test_extension(benchmark):
        is_alias = torch._C._is_alias_of  # a function of pybind11's
        benchmark(lambda x: x * is_alias(x, x), randn(8))

    def test_in_place(benchmark):
        x = torch.arange(8.0)
        assert benchmark.pedantic(torch.Tensor.mul_, (x, 3), rounds=2) is x and x[1] == 9

    def test_out(benchmark):
        benchmark(lambda x, out: out.copy_(x.exp()) is None or None, randn(8), torch.zeros(8))

    def test_setup(benchmark):
        made = []
        benchmark.pedantic(torch.sort, setup=lambda: made.append(1) or ((randn(8),), {}), rounds=3)
        assert len(made) == 3

    def test_training(benchmark):
        x, layer, twin = randn(16, 8), nn.BatchNorm1d(8), nn.BatchNorm1d(8)
        state = torch.get_rng_state()
        assert benchmark.pedantic(layer, (x,)).equal(twin(x)) and torch.get_rng_state().equal(state)
        assert layer.num_batches_tracked == 1 and layer.running_var.equal(twin.running_var)

    def test_every_kind_of_state(benchmark, capsys, tmp_path):
        class Tally:
            __slots__ = ("own",)
            shared = 0
        layer, tally, array, seen, last = nn.Linear(8, 8), Tally(), np.zeros(1), [], None
        def call(x):
            global CALLS
            nonlocal last
            CALLS, last, tally.own, Tally.shared = CALLS + 1, x, x, Tally.shared + 1
            seen.append(print("called"))
            array[0] += 1
            torch.save(x, tmp_path / "x")
            return layer.to(x.dtype)(x)
        benchmark.pedantic(call, (x := randn(4, 8),))
        assert (CALLS, Tally.shared, len(seen), array[0]) == (1, 1, 1, 1) and last is tally.own is x
        assert layer.weight.dtype == torch.float32 and capsys.readouterr().out == "called\\n"
        assert torch.load(tmp_path / "x").equal(x)

    def test_closure(benchmark):
        x = randn(8)
        benchmark(lambda: x * 2)

    def test_saves(benchmark, tmp_path):
        benchmark(torch.save, randn(8), tmp_path / "x")

    def test_dropout(benchmark):
        benchmark(nn.Dropout(), randn(8))

    def test_coin(benchmark):
        benchmark(lambda x: -x if random.random() < 0.5 else x, randn(8))

    def test_step(benchmark):
        weight, velocity = torch.ones(8, requires_grad=True), torch.zeros(8)
        def step(x):
            (loss := (weight * x).sum()).backward()
            weight.data -= velocity.add_(weight.grad)
            return loss
        benchmark.pedantic(step, (torch.ones(8),), rounds=2)
        assert (weight.grad[0], velocity[0], weight[0]) == (2, 3, -3)

    def test_counter(benchmark):
        counter = itertools.count()
        benchmark.pedantic(lambda x: x + next(counter), (randn(8),))
        assert next(counter) == 1

    def test_appends(benchmark):
        benchmark.pedantic(lambda x, past: past.append(x) or sum(past), (randn(8), []))

    def test_cache(benchmark):
        benchmark(functools.cache(torch.neg), randn(8))

    def test_asserts(benchmark):
        benchmark(lambda x: -x if x.dtype == torch.float32 else pytest.fail("no"), randn(8))

    def test_raw(benchmark):
        def call(x):
            return torch.tensor((ctypes.c_float * 8).from_address(x.data_ptr()), dtype=x.dtype)
        benchmark(call, randn(8))

    def test_garbage(benchmark):
        benchmark(F.layer_norm, randn(4, 8) * 1e30, [8])

    def test_overflows(benchmark):
        benchmark(lambda x: x.exp() - x.exp() / 2, randn(64) * 90)

    def test_cdist(benchmark):
        benchmark(torch.cdist, x := randn(64, 16), x)

    def test_quantised(benchmark):
        benchmark(torch.quantize_per_tensor, randn(8), 0.1, 0, torch.qint8)

    def test_device(benchmark):
        benchmark(torch.relu, randn(8, device="meta"))

    def test_teardown(benchmark):
        benchmark.pedantic(torch.neg, (randn(8),), teardown=id)

    @pytest.mark.skip_bench_check
    def test_marked(benchmark):
        benchmark(lambda x: x * x.itemsize, randn(8))

    def test_raises(benchmark):
        with pytest.raises(RuntimeError):
            benchmark(torch.mm, randn(2, 3), randn(2, 3))

    def test_reference(checked_benchmark):
        checked_benchmark(torch.neg, randn(8), reference=lambda x: 0 - x)

    def test_ties(benchmark):
        benchmark(lambda x: (x / 10 + 1000).unique(), randn(500))

    def test_equal(benchmark):
        benchmark(lambda x: (x + 1) - 1 == x, randn(500))

    def test_fast_path(benchmark):
        benchmark(lambda x: x * (2.01 if x.dtype == torch.float32 else 2), randn(8))

    def test_unstable(benchmark):
        benchmark.pedantic(lambda x: x.exp() / x.exp().sum(), setup=lambda: ((randn(64) * 90,), {}))
"""
CHECKED = "partial", "extension", "in_place", "out", "setup", "training", "every_kind_of_state"
WRONG = "fast_path", "unstable"
UNCHECKED = {
    "closure": "passed no tensor",
    "saves": "returns no tensor",
    "dropout": "random numbers",
    "coin": "random numbers",
    "step": "changes from call to call",
    "counter": "holds a `count`",
    "appends": "changes a list",
    "cache": "keeps a state",
    "asserts": "raised Failed: no",
    "raw": "how its numbers are stored",
    "garbage": "extreme values",
    "overflows": "too large for its dtype",
    "ties": "rounding may decide",
    "equal": "rounding may decide",
    "cdist": "may be approximate",
    "quantised": "cannot be its own reference",
    "device": "on meta",
    "teardown": "teardown",
    "marked": "skip_bench_check",
}


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("session")
    options = "--bench-check --benchmark-max-time=0.001 --benchmark-json=out.json --bench-store=store"
    output = run_pytest(folder, {"test_t.py": TESTS}, *options.split()).stdout
    own, _, unchecked = output.partition("Only their own")[2].partition("could not be checked")
    unchecked, _, failed = unchecked.partition("short test summary")
    return SimpleNamespace(
        output=output,
        lists=[{w.partition("::test_")[2] for w in text.split()} - {""} for text in (own, unchecked, failed)],
        timed={each["name"][5:] for each in json.loads((folder / "out.json").read_text())["benchmarks"]},
        stored={each.case.name[5:]: each for each in open_store(folder / "store").find().read().results},
    )


def test_only_wrong_calls_fail_and_the_summary_lists_what_the_others_show(session):
    assert session.lists == [{*CHECKED}, {*UNCHECKED}, {*WRONG}], session.output


def test_only_wrong_calls_lose_their_times(session):
    assert session.timed == {*CHECKED, *UNCHECKED, "reference"}
    statuses = [{session.stored[name].status for name in names} for names in (CHECKED, UNCHECKED, WRONG)]
    assert statuses == [{"ok"}, {"unchecked"}, {"wrong"}]


@pytest.mark.parametrize("name", UNCHECKED)
def test_an_unchecked_call_has_its_reason_in_the_summary_and_the_store(session, name):
    stored = session.stored[name]
    assert UNCHECKED[name] in stored.reason and stored.reason in session.output and stored.time_ns
