"""Writes suites/models.yaml from captures of public models: `make models`.

It downloads the models, and needs an interpreter that has transformers.
"""

import argparse
import json
import math
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory

from ruamel.yaml import YAML

from bench import wording
from bench.catalog.ops import OPS
from bench.catalog.ops.custom import map_specs
from bench.commands.suites.capture import capture
from bench.grouping import group_by
from bench.suite.write.yaml_writer import suite_text

SUITE = Path(__file__).parents[2] / "suites" / "models.yaml"
# So that a case is checked and compared in under a second. They leave out the products with a vocabulary.
MAX_ELEMENTS = 3_000_000  # of a call's inputs together, and of its output
MAX_FLOPS = 1e9
MAX_ALIKE = 12  # calls of one op in one step: the sums and updates of every weight would swamp the rest

IMAGE, TOKENS, SENTENCES = ["1,3,224,224"], ["1,128"], ["2,64", "attention_mask=2,64"]
TRANSLATION = [*TOKENS, "decoder_input_ids=1,32"]
SPEECH = ["1,80,3000", "decoder_input_ids=1,32"]
SECOND = ["1,16000"]  # of sound

# By short name: the kind, the checkpoint, and the inputs of each step. Vision models train with SGD.
MODELS = {
    "resnet50": ("vision", "microsoft/resnet-50", {"forward": IMAGE, "train": ["2,3,128,128"]}),
    "swin": ("vision", "microsoft/swin-tiny-patch4-window7-224", {"forward": IMAGE, "train": IMAGE}),
    "vit": ("vision", "google/vit-base-patch16-224", {"forward": IMAGE}),
    "dinov2": ("vision", "facebook/dinov2-small", {"forward": IMAGE, "train": ["2,3,112,112"]}),
    "minilm": ("text", "sentence-transformers/all-MiniLM-L6-v2", {"forward": SENTENCES, "train": TOKENS}),
    "distilbert": (
        "text",
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        {"forward": SENTENCES, "train": [*SENTENCES, "labels=2"]},
    ),
    "bert_ner": ("text", "dslim/bert-base-NER", {"forward": TOKENS}),
    "t5": ("text", "google-t5/t5-small", dict.fromkeys(("prefill", "decode", "train"), TRANSLATION)),
    "whisper": ("speech", "openai/whisper-tiny", dict.fromkeys(("prefill", "decode"), SPEECH)),
    "wav2vec2": ("speech", "facebook/wav2vec2-base-960h", {"forward": SECOND, "train": SECOND}),
    "gpt2": ("decoder", "distilbert/distilgpt2", {"prefill": TOKENS, "decode": ["2,128"], "train": TOKENS}),
    "smollm2": (
        "decoder",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        dict.fromkeys(("prefill", "decode", "train"), TOKENS),
    ),
}


def captured(name, step, folder, python):
    """The layers of one step. A capture that is in the folder already is used again."""
    kind, checkpoint, steps = MODELS[name]
    if not (path := folder / f"{name}-{step}.yaml").exists():
        optimizer = "sgd" if (kind, step) == ("vision", "train") else None
        options = {"step": step, "optimizer": optimizer, "only": ["*"], "python": python}
        capture(f"hf:{checkpoint}", steps[step], path, **options)
    return [each for each in YAML(typ="safe").load(path)["benchmarks"] if each.get("count")]


def parameters(layer):
    given = layer.get("params") or {key: layer[key] for key in ("args", "kwargs") if key in layer}
    return OPS[layer["op"]].parse(given)


def identity(layer):
    return json.dumps([layer["op"], layer.get("call"), parameters(layer), layer.get("dtype")])


def is_modest(layer):
    workload = OPS[layer["op"]].workload(parameters(layer))
    read = sum(operand.spec.size for operand in workload.operands.values())
    return max(read, math.prod(workload.output or ())) <= MAX_ELEMENTS and (workload.flops or 0) <= MAX_FLOPS


def as_benchmark(layer, prefix):
    """Without what belongs to one model. A shape is one word, which halves the time to read the file."""

    def short(spec, _):
        return spec | {"shape": wording.shape(spec["shape"])} if len(spec["shape"]) > 1 else spec

    keys = {key: layer[key] for key in ("op", "call", "params", "args", "kwargs", "dtype") if key in layer}
    keys |= map_specs({key: keys[key] for key in ("args", "kwargs") if key in keys}, short)
    backends = {"backend": layer["backend"]} if layer["backend"] != ["dense"] else {}
    return {"name": f"{prefix}/{layer.get('call', layer['op']).rpartition('.')[2]}", **keys, **backends}


def spread(layers):
    """At most `MAX_ALIKE` of them, at even steps from the first to the last."""
    if len(layers) <= MAX_ALIKE:
        return layers
    return [layers[step * (len(layers) - 1) // (MAX_ALIKE - 1)] for step in range(MAX_ALIKE)]


def text(folder, python):
    sections, seen = {}, set()
    for name, (kind, checkpoint, steps) in MODELS.items():
        for step, inputs in steps.items():
            every = {identity(layer): layer for layer in captured(name, step, folder, python)}
            new = [layer for call, layer in every.items() if call not in seen and is_modest(layer)]
            benchmarks = [as_benchmark(layer, f"{kind}/{name}/{step}") for layer in new]
            kept = [
                each for alike in group_by(benchmarks, itemgetter("name")).values() for each in spread(alike)
            ]
            sections[f"{checkpoint}, {step}, on {' and '.join(inputs)}"] = kept
            seen.update(every)
            print(f"{name} {step}: {len(kept)} new calls", flush=True)
    calls = f"{sum(map(len, sections.values())):,} of the {len(seen):,} distinct calls"
    head = {"suite": "models", "description": f"{calls} of {len(MODELS)} models, in inference and training."}
    return f"# Written by `make models`.\n{suite_text(head, sections, [])}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", help="the interpreter that has transformers")
    parser.add_argument("--captures", type=Path, help="a folder in which to keep each capture")
    options = parser.parse_args()
    with TemporaryDirectory() as temporary:
        SUITE.write_text(text(options.captures or Path(temporary), options.python))
