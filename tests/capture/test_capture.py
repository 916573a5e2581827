"""From small models to suites, through a real worker."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import torch

from bench.errors import BenchError
from bench.suite.load.loader import load_cases
from bench.worker.capture import recording
from bench.worker.capture.module_fqns import QualifiedNames

IMAGE = ["1,3,8,8"]


def layers(benchmarks):
    return [(each["op"], each["fqns"]) for each in benchmarks if each.get("count")]


def test_identical_calls_in_nested_containers_become_one_benchmark(captured, failures):
    done, benchmarks = captured("Nested", IMAGE)
    assert layers(benchmarks) == [
        ("conv2d", ["stem"]),
        ("conv2d", ["stages.a.0.0", "stages.a.1.0"]),
        ("batch_norm", ["stages.a.0.1", "stages.a.1.1"]),
        ("relu", ["stages.a.0.2", "stages.a.1.2"]),
        ("add", ["(root)"]),
        ("adaptive_avg_pool2d", ["pool"]),
        ("linear", ["head"]),
    ]
    conv = {"input": [1, 8, 8, 8], "out_channels": 8, "kernel_size": 3, "padding": 1, "bias": False}
    assert (benchmarks[1]["params"], benchmarks[1]["count"]) == (conv, 2)
    assert benchmarks[1]["backend"] == ["dense", "channels_last", "mkldnn"]
    assert done.calls == sum(each.get("count", 0) for each in benchmarks) + done.left_out[0].count == 11
    assert failures() == []


def test_a_reflecting_convolution_is_one_layer_and_wrong_on_mkldnn_at_its_fqn(captured, failures):
    _, benchmarks = captured("reflecting", IMAGE)
    [conv] = [each for each in benchmarks if each["name"] == "stages.a.1.0"]
    assert (conv["params"]["input"], conv["params"]["padding_mode"]) == ([1, 8, 8, 8], "reflect")
    [(name, backend, status, reason)] = failures("op=model")
    assert (name, backend, status) == ("model", "mkldnn", "wrong")
    assert "the model first goes wrong at stages.a.1.0;" in reason


def test_bare_shared_parametrised_and_pruned_weights(captured, failures):
    done, benchmarks = captured("Tangled", ["4x16"], out="deep/net.yaml")
    linears = [each for each in benchmarks if each["op"] == "linear"]
    assert [each["fqns"] for each in linears] == [["(root)"], ["first", "first"], ["normed"], ["thinned"]]
    assert "sparse_csr" in linears[3]["backend"]
    assert scipy.io.mmread(Path("deep", linears[3]["params"]["weight"]["file"])).nnz == 24 * 20 // 4
    assert {"gelu", "layer_norm"} < {each["op"] for each in benchmarks}
    assert done.pruned == 0
    assert failures("not convert", "deep/net.yaml") == []


@pytest.mark.parametrize(
    ("only", "fqns"),
    [
        ("projection", ["(root)"]),
        ("again", ["first"]),
        ("again.weight", ["first"]),
        ("normed.weight", ["normed", "normed.parametrizations.weight.0"]),
        ("thinned.weight_orig", ["thinned"]),
        ("norm,fir*", ["first", "norm"]),
    ],
)
def test_every_kind_of_name_selects(captured, only, fqns):
    _, benchmarks = captured("Tangled", ["4x16"], only=[only])
    assert sorted({fqn for _, made in layers(benchmarks) for fqn in made}) == fqns
    assert "model" not in [each["op"] for each in benchmarks]


def test_a_container_selects_all_that_is_in_it_and_skip_wins(captured):
    _, benchmarks = captured("Nested", IMAGE, only=["stages"], skip=["stages.a.0", "*.2"])
    assert layers(benchmarks) == [("conv2d", ["stages.a.1.0"]), ("batch_norm", ["stages.a.1.1"])]


def test_even_bags_are_built_in_and_ragged_ones_keep_their_offsets(captured, failures):
    _, benchmarks = captured("Bags", ["4,5:int64", "4,16"])
    table = {"num_embeddings": 50, "embedding_dim": 16, "reduce": "sum"}
    assert benchmarks[0]["params"] == {"input": [4, 5], **table}
    assert failures("dense") == []

    np.save("offsets.npy", [0, 1, 7])
    _, benchmarks = captured("Bags", ["20:long:30", "extra=3,16", "offsets=offsets.npy:int64"], "o/net.yaml")
    assert np.load(Path("o", benchmarks[0]["args"][2]["file"])).tolist() == [0, 1, 7]
    assert failures("dense", "o/net.yaml") == []


def test_what_can_be_no_benchmark_is_listed_with_its_share(captured, failures):
    done, benchmarks = captured("Awkward", ["4,6"])
    reasons = {each.op: each.reason for each in done.left_out}
    assert reasons.keys() == {"rand_like", "ones", "t"} and "random" in reasons["rand_like"]
    assert 0 < sum(each.share for each in done.left_out) < 1
    assert "rand_like, 1 call in (root)" in Path("net.yaml").read_text()
    assert {"shape": [6, 4], "strides": [1, 6]} in [each["args"][0] for each in benchmarks if "args" in each]
    assert failures("not op=model") == []


def test_modules_are_kept_whole_by_class_or_fqn(captured, failures):
    done, benchmarks = captured("Decoder", ["4,32"], whole=["RMSNorm,blocks.?"], sparsify=["*.0.up=0.5"])
    assert layers(benchmarks)[:3] == [
        ("model", ["blocks.0", "blocks.1"]),
        ("model", ["norm"]),  # its epsilon differs
        ("model", ["blocks.2.norm"]),  # inside a module that cannot be kept
    ]
    assert [fqns for _, fqns in layers(benchmarks)[3:]] == [["blocks.2.up"], ["blocks.2"], ["blocks.2"]]
    assert done.notes[0].startswith("blocks.2 is not kept whole: a suite cannot pass it") and done.pruned == 1
    assert sum(each.share for each in (*done.layers, *done.left_out)) == pytest.approx(1)
    assert not failures("op=model and dense")
    Path("net.yaml").write_text(Path("net.yaml").read_text().replace("module: norm", "module: nrom"))
    assert failures("name=norm")[0][2:] == ("error", "the model has no module 'nrom'; did you mean 'norm'?")


def test_a_layer_of_many_small_ops_is_pointed_out(captured):
    done, _ = captured("Decoder", ["4,32"], only=["norm"])
    assert done.notes == ("RMSNorm makes several ops; `--whole RMSNorm` keeps it as one benchmark",)
    assert len(done.layers) == 6


def test_a_share_leaves_out_what_only_a_first_call_costs(monkeypatch):
    readings = itertools.accumulate(itertools.chain([0, 900, 0, 50], itertools.cycle([0, 7])))
    monkeypatch.setattr(recording, "perf_counter_ns", readings.__next__)
    model, given = (
        torch.nn.Sequential(torch.nn.Tanh(), torch.nn.ReLU()),
        {"args": [torch.ones(2)], "kwargs": {}},
    )
    calls = recording.record(model, QualifiedNames(model), lambda: given, ())
    assert [call.name for call in calls] == ["tanh", "relu"] and max(call.time_ns for call in calls) <= 7


def test_sparsify_keeps_the_largest_real_weights(captured, failures):
    captured("Nested", IMAGE, only=["head"], sparsify=["head.weight=0.001"])
    whole = scipy.io.mmread("net.weights/head.weight-0.1.mtx").toarray()
    done, benchmarks = captured("Nested", IMAGE, sparsify=["*.weight=0.5,75%"])
    pruned = {each["name"]: each for each in benchmarks if "pruned" in each.get("tags", ())}
    assert {name: each["op"] for name, each in pruned.items()} == {
        "stem.weight": "sparse_matmul",
        "head.weight": "linear",
    }
    assert pruned["stem.weight"]["params"]["columns"] == 64
    left = scipy.io.mmread("net.weights/head.weight-75.mtx").toarray()
    assert np.array_equal(left, whole * (abs(whole) >= np.sort(abs(whole), axis=None)[-8]))
    assert "not eligible" in done.notes[0] and "stages.a.0.0.weight" in done.notes[0]
    assert failures("pruned") == []


def test_blocks_are_pruned_whole_and_sparse_weights_are_left_alone(captured, failures):
    done, _ = captured("Tangled", ["4x16"], sparsify=["again=0.75", "thinned=0.9"], block="4x4")
    blocks = (scipy.io.mmread("net.weights/first.weight-75.mtx").toarray() != 0).reshape(8, 4, 8, 4)
    assert sorted(blocks.sum((1, 3)).ravel()) == [0] * 48 + [16] * 16
    assert done.pruned == 1 and "already sparse, and used as they are: thinned.weight" in done.notes
    assert failures("sparse_bsr") == []


@pytest.mark.parametrize(("model", "shape"), [("Sparse", "12,6"), ("attention", "2,5,16")])
def test_sparse_buffers_and_attention_pass_the_gate(captured, failures, model, shape):
    _, benchmarks = captured(model, [shape], sparsify=["*=0.9"])
    assert any("sparse_csr" in each["backend"] for each in benchmarks)
    assert failures("dense or sparse_csr") == []


def test_a_floating_input_gives_the_suite_its_dtype(captured):
    captured("Nested", ["1x3x8x8:bf16"], only=["head"])
    assert {case.dtype for case in load_cases(["net.yaml"])} == {"bfloat16"}


@pytest.mark.parametrize(
    ("model", "inputs", "options", "message"),
    [
        ("broken", IMAGE, {}, r"ValueError: no such checkpoint \(nets.py:\d+\)"),
        ("dying", IMAGE, {}, "SIGABRT"),
        ("number", IMAGE, {}, "should give a torch.nn.Module"),
        ("Nestd", IMAGE, {}, "did you mean 'Nested'"),
        ("Nested", ["1,5,8,8"], {}, "failed in stem: RuntimeError: .* 3 channels"),
        ("Nested", IMAGE, {"only": ["stages.b.0"]}, "no 'stages.b.0'; the nearest are 'stages.a.0'"),
        ("Nested", IMAGE, {"whole": ["Sequental"]}, "is a 'Sequental'; the nearest are 'Sequential'"),
        ("Nested", IMAGE, {"skip": ["*"]}, "no call there to benchmark"),
        ("Nested", IMAGE, {"sparsify": ["haed.weight=0.5"]}, "the nearest are 'head.weight'"),
        ("Nested", IMAGE, {"sparsify": ["head=90"]}, "between 0 and 1"),
        ("Nested", IMAGE, {"sparsify": ["head"]}, "FQN=SPARSITY"),
        ("Nested", IMAGE, {"sparsify": ["head=0.5"], "block": "0"}, "rows and columns"),
        ("Nested", ["1,3,8,8:flaot32"], {}, "did you mean 'float32'"),
        ("Nested", [], {}, "--input 1,3,224,224"),
    ],
)
def test_a_failure_names_its_cause_and_writes_nothing(captured, tmp_path, model, inputs, options, message):
    Path("net.yaml").write_text("earlier")
    with pytest.raises(BenchError, match=message):
        captured(model, inputs, **options)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["net.yaml", "nets.py"]
    assert Path("net.yaml").read_text() == "earlier"


def test_the_command(bench):
    done = bench("capture", "nets:silu", "--input", "1,3,8,8", "--out", "suites/net.yaml", "--json")
    assert (done.returncode, json.loads(done.stdout)["benchmarks"]) == (0, 2)
    [whole] = load_cases(["suites/net.yaml"], "op=model and dense")
    assert whole.code.call == "../nets.py:silu"
    refused = bench("capture", "nets.py:silu", "--input", "1,3,8,8", "--out", "nets.py")
    assert refused.returncode == 2 and ".yaml" in refused.stderr
