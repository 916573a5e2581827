"""Training steps, prefill and decode, and the head of a transformers model."""

import copy
import sys
from types import SimpleNamespace

import pytest
import torch

from bench.errors import BenchError
from bench.records import CaseFailure
from bench.suite.load.loader import load_cases
from bench.worker.capture import recording
from bench.worker.capture.module_fqns import QualifiedNames
from bench.worker.kernels.models.loading import load_model
from bench.worker.kernels.models.steps import Decode, Training, updating
from tests.capture import nets

PROMPT = ["2,6:int64"]


def by_name(benchmarks):
    return {each["name"]: each for each in benchmarks}


def test_a_decode_step_is_one_token_against_the_cache_of_the_others(captured, failures):
    done, benchmarks = captured("Language", PROMPT, step="decode")
    named = by_name(benchmarks)
    attention = named["scaled_dot_product_attention"]["params"]
    assert (attention["key_length"], attention["kv_heads"], "is_causal" in attention) == (6, 1, False)
    assert named["lm_head"]["params"] == {"input": [2, 1, 16], "out_features": 40, "bias": False}
    assert [named[name]["op"] for name in ("body.norm", "body.table")] == ["rms_norm", "embedding"]
    assert named["model"]["step"] == "decode"
    [clamp] = [each for each in done.left_out if each.op == "clamp"]
    assert "trivial op on integers" in clamp.reason and clamp.share > 0
    assert failures("dense") == []


def test_every_decode_call_gives_what_a_whole_pass_gives_for_the_last_token():
    torch.manual_seed(0)
    model, tokens = nets.Language(), torch.randint(40, (2, 6))
    step = Decode(model, {"args": [tokens], "kwargs": {}})
    for _ in range(3):
        torch.testing.assert_close(step(tokens), model(tokens)["logits"][:, -1:])


def test_a_prefill_reads_every_token_and_gives_logits_for_the_last(captured, failures):
    named = by_name(captured("Language", PROMPT, step="prefill")[1])
    assert named["body.qkv"]["params"]["input"] == [2, 6, 16]
    assert named["scaled_dot_product_attention"]["params"]["is_causal"]
    assert named["lm_head"]["params"]["input"]["shape"] == [2, 1, 16]
    assert failures("op=model") == []


def test_a_training_step_has_its_loss_backward_pass_and_update_by_module(captured, failures):
    done, benchmarks = captured("classifier", ["6,8"], step="train")
    named = by_name(benchmarks)
    assert [named[name]["op"] for name in "012"] == ["linear", "layer_norm", "gelu"]
    assert {
        "(loss):nll_loss_forward",
        "(backward).(loss):nll_loss_backward",
        "(backward).4:mm",
        "(backward).2:gelu_backward",
        "(backward).1:native_layer_norm_backward",
        "(optimizer).0.weight:addcdiv_",
        "(optimizer).4.bias:lerp_",
    } < named.keys()
    assert sum(each.count for each in done.layers if each.op == "addcdiv_") == 6
    assert (named["model"]["step"], named["model"]["backend"]) == ("train", ["dense"])
    assert failures("op=model or backward and not mm or optimizer and 4.weight") == []


def test_a_module_selects_its_backward_pass_and_its_update_too(captured):
    _, benchmarks = captured("classifier", ["6,8"], step="train", optimizer="SGD", only=["4"])
    fqns = {fqn for each in benchmarks for fqn in each.get("fqns", ())}
    assert fqns == {"4", "(backward).4", "(optimizer).4.weight", "(optimizer).4.bias"}
    assert not any("addcdiv" in name for name in by_name(benchmarks))
    _, benchmarks = captured("classifier", ["6,8"], step="train", only=["4"], skip=["(optimizer)"])
    assert {fqn for each in benchmarks for fqn in each.get("fqns", ())} == {"4", "(backward).4"}


@pytest.mark.parametrize("name", ["adamw", "sgd"])
def test_the_update_is_that_of_torchs_optimiser_and_leaves_the_model_as_it_was(name):
    torch.manual_seed(0)
    model, rows = torch.nn.Linear(8, 4), torch.randn(6, 8)
    twin, step = copy.deepcopy(model), updating(Training(model), {"optimizer": name})
    kind, options = (torch.optim.SGD, {"momentum": 0.9}) if name == "sgd" else (torch.optim.AdamW, {})
    optimizer = kind(twin.parameters(), **options)
    torch.nn.functional.cross_entropy(twin(rows), torch.arange(6) % 4).backward()
    for _ in range(3):
        optimizer.step()
        torch.testing.assert_close(step(rows)["gradients"]["weight"], twin.weight.grad)
    assert torch.equal(step.state["weight"][0], twin.weight) and not torch.equal(model.weight, twin.weight)


def test_a_training_step_with_a_wrong_gradient_is_refused(captured, failures):
    captured("SkewedBackward", ["2,3,6,6"], step="train")
    [(_, backend, status, reason)] = failures("op=model")
    assert (backend, status) == ("channels_last", "wrong") and "gradients" in reason


@pytest.mark.parametrize("model", ["Transposed", "dropping"])
def test_dropout_passes_the_gate_whatever_its_inputs_layout(captured, failures, model):
    captured(model, ["2,3,8,8"], step="train", optimizer="sgd")
    assert failures("bernoulli") == []


def test_a_step_that_no_seed_repeats_has_only_its_layers(captured):
    done, benchmarks = captured("Moody", ["6,8"], step="train", optimizer="sgd")
    assert "model" not in by_name(benchmarks) and "the whole step is left out" in done.notes[0]


def test_a_training_step_that_is_too_large_to_check_has_only_its_layers(captured):
    done, benchmarks = captured("MostlyUnused", ["6,8"], step="train", optimizer="sgd")
    assert "model" not in by_name(benchmarks) and "checking 30,000,036 gradients" in done.notes[0]


@pytest.mark.parametrize(("cache_bytes", "cold"), [(2**19, ["linear"] * 3), (2**20, [])])
def test_a_call_is_cold_if_the_step_pushes_its_weights_out_of_the_cache(monkeypatch, cache_bytes, cold):
    monkeypatch.setattr(recording, "last_level_cache", lambda device: cache_bytes)
    model = torch.nn.Sequential(*(torch.nn.Linear(256, 256) for _ in range(3)), torch.nn.LayerNorm(256))
    calls = recording.record(
        model, QualifiedNames(model), lambda: {"args": [torch.ones(256)], "kwargs": {}}, ()
    )
    assert [call.name for call in calls if call.cold] == cold


@pytest.mark.parametrize(
    ("model", "inputs", "options", "message"),
    [
        ("classifier", ["6,8"], {"step": "decode"}, "Sequential takes no cache"),
        ("Language", ["2,1:int64"], {"step": "decode"}, "two tokens or more"),
        ("Awkward", ["4,6"], {"step": "train"}, "no weight to train"),
        ("Language", PROMPT, {"step": "decod"}, "did you mean 'decode'"),
        ("Language", PROMPT, {"optimizer": "sgd"}, "only the step `train` has an optimizer"),
        ("Language", PROMPT, {"step": "train", "whole": ["RMSNorm"]}, "do not go with --step train"),
    ],
)
def test_a_step_that_cannot_be_made_says_why(captured, model, inputs, options, message):
    with pytest.raises(BenchError, match=message):
        captured(model, inputs, **options)


def whole(call, **keys):
    return {
        "name": "model",
        "op": "model",
        "call": call,
        "args": [{"shape": [1, 8], "dtype": "int64"}],
        **keys,
    }


def test_a_name_below_the_head_may_leave_out_the_base_models_prefix(captured, measure):
    assert [each.name for each in captured("Language", PROMPT, only=["qkv.weight"])[0].layers] == ["body.qkv"]
    assert [each.status for each in measure([whole("nets.py:Language", module="table")])] == ["ok"]


def test_hf_loads_the_class_that_saved_the_checkpoint_unless_another_is_named(monkeypatch):
    def loader(make):
        return SimpleNamespace(from_pretrained=lambda name, *, trust_remote_code: make(name))

    def configured(model):
        model.config = SimpleNamespace()
        return model

    library = SimpleNamespace(
        AutoConfig=loader(lambda name: SimpleNamespace(architectures={"a/b": ["WithHead"]}[name])),
        AutoModel=loader(lambda name: configured(nets.Language().body)),
        WithHead=loader(lambda name: configured(nets.Language())),
    )
    monkeypatch.setitem(sys.modules, "transformers", library)
    assert [hasattr(load_model(name, "."), "lm_head") for name in ("hf:a/b", "hf:a/b:AutoModel")] == [
        True,
        False,
    ]
    with pytest.raises(CaseFailure, match="transformers has no class Other"):
        load_model("hf:a/b:Other", ".")


def test_an_id_that_was_stored_stays_with_the_same_work(write_suite):
    def id_of(*given, **keys):
        return load_cases([write_suite([whole(*given, **keys)])])[0].id

    headless, part = "471d0aa54ef61901", "1ee9445542f4909e"  # what hf:a/b gave when it dropped the head
    assert (
        id_of("hf:a/b:AutoModel") == id_of("hf:a/b:AutoModel", step="forward") == headless != id_of("hf:a/b")
    )
    assert id_of("hf:a/b", module="layers.0") == part
    assert len({id_of("hf:a/b", step=step) for step in ("forward", "prefill", "decode", "train")}) == 4
