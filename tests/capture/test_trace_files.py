"""Reading traces, which needs no worker."""

import gzip
import json
import random
import tracemalloc
from collections import Counter
from pathlib import Path

import pytest

from bench.errors import BenchError
from bench.suite.traces.trace_files import read_trace

LOG = """Operator: aten.addmm.default
cnt: 3, ((T([8], f16), T([4, 6], f16), T([6, 8], f16, stride=(1, 6))), {'alpha': -inf})
Operator: aten._to_copy.default
cnt: 2, ((T([], b8),), {'dtype': f32, 'layout': torch.strided, 'device': 'cuda'})
"""


def event(name, ts, dur, tid=1, cat="cpu_op", **args):
    shapes = {"Input type": ["float"], "Input Dims": [[2, 3]], "Input Strides": [[1, 2]]}
    return {
        "ph": "X",
        "cat": cat,
        "name": name,
        "pid": 1,
        "tid": tid,
        "ts": ts,
        "dur": dur,
        "args": shapes | args,
    }


def read(content, name="trace"):
    Path(name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return read_trace(Path(name))


def outermost(trace, key=None):
    found = Counter()
    for place, count in trace.outermost.items():
        call = trace.calls[place]
        found[trace.operators[call["operator"]]["name"]] += call[key] if key else count
    return found


@pytest.mark.parametrize("seed", range(5))
def test_nested_calls_count_once_in_any_order_and_on_any_thread(seed):
    source, events, nodes, expected = random.Random(seed), [], [], Counter()

    def add(start, end, thread, parent, is_inside):
        while start < end and source.random() < 0.8:
            stop, name = source.randint(start + 1, end), source.choice(["aten::mm", "aten::t", "MmBackward0"])
            if (start, stop) != parent[1:]:
                events.append(event(name, 1.7e15 + start, stop - start, thread))
                inputs = {"values": [], "shapes": [], "types": []}
                nodes.append({"id": len(nodes) + 9, "name": name, "ctrl_deps": parent[0], "inputs": inputs})
                expected[name] += "::" in name and not is_inside
                add(start, stop, thread, (nodes[-1]["id"], start, stop), is_inside or "::" in name)
            start = stop

    for thread in range(8):
        add(0, 1000, thread, (thread,), False)
    source.shuffle(events), source.shuffle(nodes)
    assert outermost(read({"traceEvents": events})) == outermost(read({"nodes": nodes})) == +expected


def test_on_a_gpu_a_call_takes_the_time_of_the_kernels_that_it_launched():
    def linked(number):
        return {"External id": number}

    trace = read(
        [
            event("gemm", 50, 30, 7, "kernel", **linked(2)),
            event("aten::addmm", 1, 3, **linked(2)),
            event("aten::linear", 0, 5, **linked(1)),
            event("aten::t", 6, 40, **linked(3)),
            event("replayed", 90, 10, 7, "kernel", **linked(9)),
        ]
    )
    times = {"aten::linear": 30_000, "aten::t": 0, "GPU kernels outside any operator": 10_000}
    assert (dict(outermost(trace, "time_ns")), trace.share_of) == (times, "GPU's time")


def test_a_log_gives_counts_strides_and_constants():
    trace = read(LOG.encode())
    product, copy = trace.operators
    assert outermost(trace) == {"aten::addmm": 3, "aten::_to_copy": 2}
    assert product["args"][2] == {"shape": [6, 8], "dtype": "float16", "strides": [1, 6]}
    assert product["kwargs"] == {"alpha": float("-inf")}
    assert copy["kwargs"] == {"dtype": "torch.float32", "layout": "torch.strided", "device": "cuda"}


@pytest.mark.parametrize("text", [LOG, json.dumps({"traceEvents": [event("aten::mm", 0, 1)]}, indent=1)])
def test_a_file_is_read_alike_however_it_was_saved(text):
    saved = b"\xef\xbb\xbf\r\n" + text.replace("\n", " \r\n\r\n").encode()
    assert read(saved) == read(gzip.compress(saved)) == read(text.encode())


def test_nothing_in_a_log_is_run():
    trace = read(b"Operator: aten.relu.default\ncnt: 1, ((open('made', 'w'),), {})")
    assert trace.operators[0]["args"] == [{"unknown": True}] and not Path("made").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([event("aten::mm", 0, 1) | {"args": {}}], "record_shapes=True"),
        ([event("gemm", 0, 1, cat="kernel")], "ProfilerActivity.CPU"),
        ([event("aten::mm", 0, 1), event("aten::mm", 0, None)], "event 2 is not as torch writes one"),
        ([event("aten::mm", 0, 1, **{"Input Dims": [[-1]]})], "not the sizes of a tensor"),
        ({"nodes": [{"id": 1, "name": "aten::mm"}]}, "lacks 'inputs'"),
        (b'{"traceEvents": [{"ph": "X"', "cut short"),
        (gzip.compress(LOG.encode())[:-9], "cannot be unpacked"),
        (LOG.encode()[:-9], "line 4: "),
        (LOG.encode() + b"cnt: 1, " + b"[" * 9999, "line 5: "),
        (LOG.encode("utf-16"), "in UTF-8"),
        ({"benchmarks": []}, "it is not torch.profiler's"),
        (b"", "it is not torch.profiler's"),
    ],
    ids=range(12),
)
def test_a_file_that_cannot_be_used_gets_its_cause(content, message):
    with pytest.raises(BenchError, match=f"cannot read trace: .*{message}"):
        read(content)


def test_memory_does_not_grow_with_the_number_of_events():
    def peak(count):
        Path("long").write_text(json.dumps([event("aten::mm", 2 * each, 1) for each in range(count)]))
        tracemalloc.start()
        assert outermost(read_trace(Path("long"))) == {"aten::mm": count}
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(1000) * 1.2 > peak(4000)
