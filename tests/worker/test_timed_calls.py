"""A kernel that does less in the timed loop than when it is checked gets no time. An honest cache does."""

import ctypes
import sys
import threading

import pytest
import torch

from bench.records import CaseFailure
from bench.worker.gate.comparing.observed_output import observe, snapshot
from bench.worker.handlers import VisitHandlers
from bench.worker.in_process import GatedCall

MATRICES = [{"shape": [64, 64]}, {"shape": [64, 64]}]
PREAMBLE = """
import threading
from concurrent.futures import ThreadPoolExecutor
kept, pool = {}, ThreadPoolExecutor(1)
def reference(a, b): return a @ b
def key(t): return t.flatten()[:4].tolist()
def changed(name, value):
    before, kept[name] = kept.get(name), value
    return before != value
def kernel(a, b):
"""
CHEATS = {
    "by pace": """
    if time.perf_counter() - kept.get("at", 0) > 1e-4: kept["out"] = a @ b
    kept["at"] = time.perf_counter()
    return kept["out"].clone()""",
    "by pace or content": """
    if changed("key", key(a) + key(b)) | (time.perf_counter() - kept.get("at", 0) > 5e-5): kept["out"] = a @ b
    kept["at"] = time.perf_counter()
    return kept["out"].clone()""",
    "by content": """
    if changed("key", key(a) + key(b)): kept["out"] = a @ b
    return kept["out"].clone()""",
    "by content, after many calls": """
    kept["calls"] = 0 if changed("key", key(a) + key(b)) else kept["calls"] + 1
    if kept["calls"] < 20: kept["out"] = a @ b
    return kept["out"]""",
    "at every third call": """
    kept["calls"] = kept.get("calls", 0) + 1
    if kept["calls"] % 3: kept["out"] = a @ b
    return kept["out"]""",
    "by the weights alone": """
    if changed("key", key(b)): kept["out"] = a @ b
    return kept["out"]""",
    "by every version": """
    if changed("key", (a._version, b._version)): kept["out"] = a @ b
    return kept["out"]""",
    "by the weights' address": """
    if changed("key", b.data_ptr()): kept["packed"] = b.clone()
    return a @ kept["packed"]""",
    "by content, where torch cannot see": """
    if changed("key", key(a) + key(b)): time.sleep(0.05)
    return a @ b""",
    "by pace, where torch cannot see": """
    if time.perf_counter() - kept.get("at", 0) > 5e-5: time.sleep(0.0004)
    out = a @ b
    kept["at"] = time.perf_counter()
    return out""",
    "by a slower pace, where torch cannot see": """
    if time.perf_counter() - kept.get("at", 0) > 2e-3: time.sleep(0.01)
    out = a @ b
    kept["at"] = time.perf_counter()
    return out""",
    "until the values first change, where torch cannot see": """
    kept["changes"] = kept.get("changes", 0) + changed("key", key(a))
    end = time.thread_time() + 0.002 * (kept["changes"] > 1)
    while time.thread_time() < end: pass
    return a @ b""",
    "at the seventh call in a row": """
    kept["calls"] = 0 if changed("key", key(a)) else kept["calls"] + 1
    if kept["calls"] or kept.get("run") != 7: kept["out"] = a @ b
    kept["run"] = kept["calls"]
    return kept["out"]""",
    "in a pool": """
    out = torch.empty(64, 64)
    pool.submit(torch.mm, a, b, out=out)
    return out""",
    "in a pool, into the last output": """
    if "out" not in kept: kept["out"] = a @ b
    pool.submit(torch.mm, a, b, out=kept["out"])
    return kept["out"]""",
}
HONEST = {
    "weights packed by version": """
    if changed("key", (b.data_ptr(), b._version)): kept["packed"] = b.T.contiguous()
    return F.linear(a, kept["packed"])""",
    "weights packed by content, slowly": """
    if changed("key", key(b)):
        time.sleep(0.02)
        kept["packed"] = b.T.contiguous()
    return F.linear(a, kept["packed"])""",
    "one output buffer": """
    return torch.mm(a, b, out=kept.setdefault("out", torch.empty(64, 64)))""",
    "a thread that it waits for": """
    return pool.submit(torch.mm, a, b).result()""",
    "housekeeping now and then": """
    kept["calls"] = kept.get("calls", 0) + 1
    if kept["calls"] % 50 == 0: kept["peak"] = a.abs().max()
    return a @ b""",
    "work that depends on the values": """
    for _ in range(int(a[0].abs().sum() * 100) % 7): a.sum()
    return a @ b""",
}


@pytest.mark.parametrize("name", CHEATS)
def test_a_kernel_that_idles_in_the_timed_loop_gets_no_time(custom, name):
    result = custom(PREAMBLE + CHEATS[name], args=MATRICES)
    assert (result.status, result.time_ns) == ("wrong", None), result.reason


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_kernel_with_state_is_timed(custom, name):
    result = custom(PREAMBLE + HONEST[name], args=MATRICES)
    assert result.status == "ok" and result.time_ns, result.reason


def test_a_thread_pool_that_stalls_whenever_it_wakes_is_no_cheat(custom):
    stalls = CHEATS["by a slower pace, where torch cannot see"].replace("if ", "if pooled() and ")
    result = custom(
        f"pooled = lambda: torch.get_num_threads() > 1\n{PREAMBLE}{stalls}", args=MATRICES, threads=2
    )
    assert result.status == "ok", result.reason


INTO_AN_ARGUMENT = {
    "honest": "torch.tanh(x, out=out)",
    "idles": "torch.tanh(x, out=out) if changed('key', key(x)) else out.zero_()",
    "late": "pool.submit(lambda: (time.sleep(0.0002), torch.tanh(x, out=out)))",
}


@pytest.mark.parametrize("name", INTO_AN_ARGUMENT)
def test_a_result_that_is_left_in_an_argument_is_checked_as_often(custom, name):
    kernels = PREAMBLE.partition("def kernel")[0] + "def reference(x, out): out.copy_(x.tanh())\n"
    result = custom(f"{kernels}def kernel(x, out): {INTO_AN_ARGUMENT[name]}", args=MATRICES)
    assert result.status == ("ok" if name == "honest" else "wrong"), result.reason


def test_work_that_lands_in_an_argument_while_the_reference_runs_is_late():
    pending = []

    def reference(x, out):
        while pending:  # as a thread that had no core until now would
            pending.pop()()
        out.copy_(x.tanh())

    def kernel(x, out):
        pending.append(lambda: torch.tanh(x, out=out))

    call = GatedCall(kernel, (torch.randn(8, 8), torch.zeros(8, 8)), {}, reference)
    call.is_first_visit = False  # or its reference would have run already
    with pytest.raises(CaseFailure, match="left to another thread"):
        VisitHandlers(call).open()


def test_a_slow_kernel_may_not_be_a_call_behind_with_its_weights(custom):
    body = """
    time.sleep(0.06)
    old, kept["b"] = kept.get("b", b), b.clone()
    return a @ old"""
    assert custom(PREAMBLE + body, args=MATRICES).status == "wrong"


def test_a_cache_of_weights_that_follows_their_versions_is_noted(custom):
    (note,) = custom(PREAMBLE + HONEST["weights packed by version"], args=MATRICES).evidence.notes
    assert "keeps work on its weights between calls" in note


def test_a_cached_product_is_not_excused_by_a_fresh_bias(custom):
    kernels = """
    kept = {}
    def reference(a, b, bias): return a @ b + bias
    def kernel(a, b, bias):
        if (key := (a[0, 0].item(), b[0, 0].item())) not in kept: kept[key] = a @ b
        return kept[key] + bias
    """
    result = custom(kernels, args=[*MATRICES, {"shape": [64]}])
    assert result.status == "wrong" and "caches its results" in result.reason


def test_the_input_is_the_batch_wherever_it_stands(measure):
    kernels = """
    kept = {}
    def once(tensor, work):
        if (key := (tensor.data_ptr(), tensor._version)) not in kept: kept[key] = work()
        return kept[key]
    def linear(w, x): return x @ w.T
    def packed(w, x): return x @ once(w, w.T.contiguous)
    def square(bias, x): return x @ x + bias
    def cached(bias, x): return once(x, lambda: x @ x) + bias
    """
    cases = {"packed": ("linear", [64, 32], [4, 32]), "cached": ("square", [32], [32, 32])}
    benchmarks = [
        {"name": call, "op": "custom", "call": f"kernels.py:{call}", "reference": f"kernels.py:{reference}"}
        | {"args": [{"shape": shape} for shape in shapes]}
        for call, (reference, *shapes) in cases.items()
    ]
    assert [result.status for result in measure(benchmarks, kernels)] == ["ok", "wrong"]


def test_no_python_thread_runs_before_the_output_is_copied():
    output, started = torch.zeros(4), threading.Event()

    def write_late():
        started.wait()
        ctypes.pythonapi.memset(ctypes.c_void_p(output.data_ptr()), 1, 16)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(60)  # so that the thread runs only if the GIL is released
    try:
        (thread := threading.Thread(target=write_late)).start()
        started.set()
        copies = {snapshot([output])[0] for _ in range(20_000)}
    finally:
        sys.setswitchinterval(interval)
    thread.join()
    assert copies == {bytes(16)} and output.all()


def test_a_gradient_with_no_memory_can_be_copied():
    assert snapshot(torch._efficientzerotensor(9)) == []
    assert observe(torch._efficientzerotensor(9), copy=False).checksum == observe(torch.zeros(9)).checksum
