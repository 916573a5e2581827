"""`bench.time`, on real tensors in this process."""

import json
import os
import random
import subprocess
import sys
import threading
import warnings
from functools import partial
from html import escape

import numpy as np
import psutil
import pytest
import torch
import torch.nn.functional as F

import bench
from bench.live import local_worker
from bench.worker.placement.shared_memory import overlapping

quick = partial(bench.time, rounds=1, visit_ms=1)
HOSTILE = "<img src=x onerror=alert(1)>\x1b[2J[bold]"


@pytest.fixture
def x():
    return torch.randn(32, 48, generator=torch.Generator().manual_seed(3))


def statuses(run):
    return [result.status for result in run.results]


def process_state():
    cores = [os.sched_getaffinity(t.id) for t in psutil.Process().threads()[:1] if psutil.LINUX]
    generators = torch.get_rng_state().tolist(), random.getstate(), repr(np.random.get_state())
    settings = torch.get_num_threads(), torch.is_grad_enabled(), torch.get_default_dtype()
    return generators, settings, cores, dict(os.environ)


def test_rivals_are_gated_timed_and_ranked_in_the_order_given(x, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    weight, remembered = torch.rand(48) + 0.5, []

    def norm(x, eps=1e-6):
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + eps) * weight

    def memoised(x):
        remembered[:] = remembered or [norm(x)]
        return remembered[0]

    rivals = {
        "torch": lambda x: F.rms_norm(x, (48,), weight, 1e-6),
        HOSTILE: partial(norm, eps=1e-3),
        "wasteful": lambda x: [norm(x) for _ in range(50)][-1],
        "memoised": memoised,
        "raises": lambda x: x.missing,
    }
    before = process_state()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        run = bench.time(rivals, x, visit_ms=2)
    assert isinstance(run, bench.Run) and process_state() == before
    assert [result.case.rival for result in run.results] == list(rivals)
    assert statuses(run) == ["ok", "wrong", "ok", "wrong", "error"]
    first, wrong, wasteful, _, raises = run.results
    assert (wrong.time_ns, wrong.rank, wrong.speedup) == (None, None, None)
    assert (first.rank, first.speedup, wasteful.ranking.baseline_id) == (1, 1, first.case.id)
    assert len(first.samples_ns) >= 3 and first.time_ns == min(first.all_samples_ns)
    assert first.bytes == 4 * (2 * x.numel() + 48) and "test_time.py:" in raises.reason
    assert str(run).count("ok covers only these shapes") == 1 and "thorough=True" in str(run)
    assert "5 cases: 2 ok, 2 wrong, 1 error" in str(run) == repr(run) and "\x1b" not in str(run)
    html = run._repr_html_()
    assert html.count("<tr>") == 6 and escape(HOSTILE) in html and "<img" not in html
    assert html.count("ok covers only these shapes") == 1
    assert (list(tmp_path.iterdir()), capfd.readouterr().out) == ([], "")
    json.dumps([result.public() for result in run.results], allow_nan=False)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("function", [lambda x: F.layer_norm(x, (48,)), lambda x: x.argmax(-1), torch.sign])
def test_a_remembered_answer_is_wrong_even_where_scale_does_not_matter(x, function, dtype):
    answer = function(x := x.to(dtype))
    assert statuses(quick([function, lambda x: answer], x)) == ["ok", "wrong"]


def test_float8_tensors_are_checked_as_exact_values(x):
    kernels = {"plain": lambda x: x.float() * 3, "off": lambda x: x.float() * 3.01}
    results = bench.time(kernels, x.to(torch.float8_e4m3fn)).results
    assert [result.status for result in results] == ["ok", "wrong"], results[0].reason


@pytest.mark.parametrize("ones", [torch.ones(8, 8), torch.zeros(8, 8), torch.ones(8).bfloat16().expand(8, 8)])
def test_a_constant_input_is_also_tried_with_uneven_values(ones):
    kernels = [lambda x: x.softmax(1), lambda x: x.exp() / x.exp().sum(1, True), lambda x: x * 0 + 1 / 8]
    run = quick(kernels, ones)
    assert statuses(run) == ["ok", "ok", "wrong"] and "holds one value" not in str(run)


def test_a_constant_beside_other_inputs_stays_and_gets_a_note(x):
    run = quick([torch.mul, lambda x, mask: x.where(mask.bool(), 0)], x, torch.ones(48))
    assert statuses(run) == ["ok", "ok"] and "args[1] holds one value" in str(run)


def test_a_triangular_matrix_stays_triangular(x):
    def reads_lower_half(a):
        return F.normalize(a.tril())

    assert statuses(quick([F.normalize, reads_lower_half], x.tril())) == ["ok", "ok"]


def test_each_rival_has_its_own_copies_with_the_callers_strides(x):
    view, original, seen = x.t()[::2], x.clone(), set()

    def honest(a, b):
        if a.dtype == torch.float32:
            seen.add((a.stride(), a is b, a.untyped_storage().data_ptr() == x.untyped_storage().data_ptr()))
        return a * b

    run = quick([torch.mul, lambda a, b: (a * b, a.zero_())[0], honest], view, view)
    assert statuses(run) == ["ok", "wrong", "ok"] and "changed its input" in run.results[1].reason
    assert seen == {(view.stride(), True, False)} and torch.equal(x, original)
    assert statuses(quick([torch.relu_, lambda x: x.clamp_(min=0)], x)) == ["ok", "ok"]
    assert torch.equal(x, original)


def test_modules_gradients_and_calls_with_no_argument(x):
    model = torch.nn.Sequential(torch.nn.Linear(48, 16), torch.nn.GELU())
    with torch.inference_mode():
        run = quick([model, lambda x: model(x), model[0]], x)
    assert statuses(run) == ["ok", "ok", "wrong"] and run.results[1].flops >= 2 * 32 * 48 * 16
    assert model[0].weight.dtype == torch.float32

    gradients = [lambda x: torch.autograd.grad(x.tanh().sum(), x)[0], lambda x: 1 - x.tanh() ** 2]
    assert statuses(quick(gradients, x.clone().requires_grad_())) == ["ok", "ok"]

    run = quick([lambda: x.softmax(-1), lambda: x.softmax(0)])
    assert statuses(run) == ["ok", "wrong"] and "pass its tensors as arguments" in str(run)


def test_a_compiled_reference_does_not_compile_the_gate(x):
    graphs = []
    compiled = torch.compile(lambda x: x.sin() + x, backend=lambda graph, _: graphs.append(graph) or graph)
    assert statuses(quick([compiled, lambda x: x + x.sin(), torch.sin], x)) == ["ok", "ok", "wrong"]
    assert len(graphs) == 1


def test_a_reference_a_tolerance_and_a_store(x, tmp_path):
    options = {"kwargs": {"approximate": "tanh"}, "reference": lambda x, approximate: F.gelu(x)}
    assert statuses(quick(F.gelu, x, **options)) == ["wrong"]
    run = quick(F.gelu, x, **options, tolerance={"atol": 1e-3}, results=tmp_path / "new", label="mine")
    stored = bench.load(tmp_path / "new", "mine")
    assert [*stored.status, *stored.time_ns] == ["ok", run.results[0].time_ns]


def test_a_rival_that_changes_torchs_settings_harms_no_other(x):
    def meddles(x):
        torch.set_num_threads(2)
        torch.set_grad_enabled(False)
        return x.exp()

    before = process_state()
    run = quick([torch.exp, meddles, lambda x: x.exp() * torch.is_grad_enabled()], x)
    assert statuses(run) == ["ok", "wrong", "ok"] and process_state() == before


def test_without_a_working_first_callable_nothing_is_timed(x):
    run = quick([lambda x: x.missing, torch.exp], x)
    assert statuses(run) == ["error", "unchecked"] and run.results[1].time_ns is None
    assert run.results[1].reason.startswith("the first callable, which is the reference")


def test_ctrl_c_reaches_the_caller_and_a_slow_start_is_announced(x, monkeypatch):
    said = local_worker.threading.Event()
    monkeypatch.setattr(local_worker, "SILENT_S", 0)
    monkeypatch.setattr("bench.live.timing.say", lambda text: "mine: compiling" in text and said.set())

    def interrupted(x):
        assert said.wait(60)
        raise KeyboardInterrupt

    before = process_state()
    with pytest.raises(KeyboardInterrupt):
        quick({"mine": interrupted}, x)
    assert process_state() == before


def test_generators_and_a_modules_statistics_are_left_as_they_were(x):
    norm = torch.nn.BatchNorm1d(48)

    def draws(x):
        random.random(), np.random.rand()
        return norm(x)

    before = process_state()
    assert statuses(quick([norm, draws], x)) == ["ok", "ok"]
    assert process_state() == before and not norm.running_mean.any() and norm.num_batches_tracked == 0


def test_the_first_use_in_a_process_leaves_no_trace():
    script = """if True:
        import os, random, torch, bench
        before = random.getstate(), dict(os.environ)
        repr(bench.time(torch.exp, torch.randn(8, 8), rounds=1, visit_ms=1))
        assert (random.getstate(), dict(os.environ)) == before
    """
    env = {name: value for name, value in os.environ.items() if name != "KINETO_LOG_LEVEL"}
    done = subprocess.run(
        [sys.executable, "-c", script], env=env, capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")


VIEWS = {
    "same": lambda x: (x, x.view(x.shape)),
    "shifted": lambda x: (x[1:], x[:-1]),
    "transposed": lambda x: (x[:, :32], x[:, :32].T),
    "broadcast": lambda x: (x, x[3].expand(x.shape)),
    "interleaved": lambda x: x.chunk(2, -1),
    "numpy": lambda x: (torch.from_numpy(x.numpy()[1:]), torch.from_numpy(x.numpy()[:-1])),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("views", VIEWS)
def test_a_write_to_one_argument_reaches_those_that_share_its_memory(x, views, dtype):
    def writes_first(a, b):
        return a.tanh_() + b

    def reads_first(a, b):
        return b.clone() + a.tanh_()

    original = (x := x.to(dtype)).clone()
    run = quick([writes_first, lambda a, b: torch.add(torch.tanh_(a), b), reads_first], *VIEWS[views](x))
    assert statuses(run) == ["ok", "ok", "ok" if views == "interleaved" else "wrong"], str(run)
    assert torch.equal(x, original)


def test_memory_that_is_read_as_two_types_can_be_read_and_not_written(x):
    assert statuses(quick(lambda a, bits: a * (bits < 0), x, x.view(torch.int32))) == ["ok"]
    (result,) = quick(lambda a, bits: a.neg_() * (bits < 0), x, x.view(torch.int32)).results
    assert result.status == "unchecked" and "args[0] and args[1] read as different types" in result.reason


def test_overlap_is_found_exactly():
    source = random.Random(0)
    for _ in range(300):
        numbered = torch.arange(60).view(6, 10)
        slices = [[slice(source.randrange(n), None, source.randint(1, 3)) for n in (6, 10)] for _ in "ab"]
        a, b = (numbered[tuple(each)] for each in slices)
        assert bool(overlapping({"a": a, "b": b.T})) == bool(
            {*a.flatten().tolist()} & {*b.flatten().tolist()}
        )


class Locked(torch.nn.Identity):
    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()


@pytest.mark.parametrize(
    ("kernels", "options", "message"),
    [
        (torch.ones(2), {}, r"cannot time a Tensor.*bench.time\(f, x\)"),
        ({}, {}, "no callable"),
        (torch.exp, {"reference": torch.ones(2)}, "reference must be a function"),
        (torch.exp, {"tolerance": 1e-3}, "tolerance takes atol"),
        (torch.exp, {"tolerance": {"atoll": 1}}, "tolerance takes atol"),
        (torch.exp, {"kwargs": {"out": torch.empty(2, device="meta")}}, "meta device"),
        (torch.nn.Linear(48, 2, device="meta"), {}, "the module Linear on the meta device"),
        (torch.exp, {"reference": torch.nn.Linear(48, 2, device="meta").forward}, "meta device"),
        (Locked(), {}, "the module Locked cannot be copied.*name a `reference`"),
        (torch.exp, {"threads": 0}, "threads must be"),
        (torch.exp, {"rounds": 0}, "at least one round"),
        (torch.exp, {"label": "a"}, "needs results"),
    ],
)
def test_bad_arguments_are_named(x, kernels, options, message):
    with pytest.raises(bench.BenchError, match=message):
        bench.time(kernels, x, **options)
