"""`bench capture`: records a model's ops, and writes them as a suite."""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from bench import wording
from bench.catalog.dtypes import FLOATING
from bench.catalog.ops.custom import map_specs
from bench.catalog.ops.model import hf_parts, step_params
from bench.catalog.parsers import Invalid
from bench.catalog.tensor_specs import TensorSpec
from bench.commands import options
from bench.commands.measuring.measurement import stage_data, worker_for
from bench.commands.options import Argument, Option
from bench.errors import BenchError, as_bench_errors, explaining_os_errors, reraising
from bench.paths import resolved, with_home
from bench.records import Case, CaseFailure, Code, Location
from bench.report.text import output
from bench.runner.processes.worker import Worker
from bench.runner.processes.workspace import Workspace
from bench.serialisation import Json, to_json
from bench.store.run_files import draft_folder, whole_file
from bench.suite.load.code_keys import parse_model
from bench.suite.load.loader import SUFFIXES
from bench.suite.load.referenced_files import ReferencedFiles
from bench.suite.load.yaml_document import MAX_BYTES
from bench.suite.write import captured_suite
from bench.suite.write.captured_suite import LayerShare, LeftOut, write_data
from bench.suite.write.yaml_writer import suite_text

MODEL_TIMEOUT_S = 600  # for loading a whole model, which on a new machine is a download
MAX_LAYERS_SHOWN = 8  # in the list of what takes the time; `--json` has them all


@dataclass(frozen=True)
class Captured:
    path: Path
    calls: int  # that were selected, whether or not they became benchmarks
    benchmarks: int  # of the model's own layers
    pruned: int  # benchmarks of weights as pruning leaves them
    left_out: tuple[LeftOut, ...]
    notes: tuple[str, ...]
    layers: tuple[LayerShare, ...]  # the costliest first


@as_bench_errors()
def capture(
    model: Annotated[str, Argument("file.py:factory, package.module:factory, timm:NAME or hf:NAME.")],
    inputs: Annotated[
        Sequence[captured_suite.Input],
        Option("An input of the model, as in 1,3,224,224 or input_ids=1,128:int64.", "SHAPE", flag="--input"),
    ],
    out: Annotated[Location, Option("The suite to write.", "FILE")],
    *,
    step: Annotated[
        str, Option("What to record: forward, train, or a language model's prefill or decode.", "STEP")
    ] = "forward",
    optimizer: Annotated[str | None, Option("For --step train: adamw (the default) or sgd.", "NAME")] = None,
    only: Annotated[
        Sequence[str], Option("Keep only these modules or weights, by name or glob.", "FQN")
    ] = (),
    skip: Annotated[Sequence[str], Option("Leave out these modules or weights.", "FQN")] = (),
    whole: Annotated[
        Sequence[str], Option("Make one benchmark of each such module, and not of its ops.", "CLASS|FQN")
    ] = (),
    sparsify: Annotated[
        Sequence[str], Option("Prune these weights, as in 'encoder.*.weight=0.5,0.9'.", "FQN=LEVELS")
    ] = (),
    block: Annotated[
        str | list[int] | tuple[int, ...] | None, Option("Prune whole blocks, such as 4x4.", "SHAPE")
    ] = None,
    python: options.Python = None,
    _on: tuple[Worker, Workspace] | None = None,
) -> Captured:
    """Writes the ops of one step of a model to `out`. The arguments are those of `bench capture`."""
    path = with_home(out)
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        raise BenchError(f"--out names the suite's file, which ends in .yaml, not {path}")
    if block and not sparsify:
        raise BenchError("--block is the shape that --sparsify prunes by, and there is no --sparsify")
    with reraising(Invalid, BenchError):
        case = _case_of(model, inputs, step_params(step, optimizer))
        if case.params.get("step") == "train" and (whole or sparsify):
            raise Invalid("--whole and --sparsify time inference, so they do not go with --step train")
        request = {
            "only": _patterns(only),
            "skip": _patterns(skip),
            "whole": _patterns(whole),
            "sparsify": [captured_suite.parse_sparsify(each) for each in _listed(sparsify)],
            "block": captured_suite.parse_block(block or [1]),
            "folder": re.sub(r"^[$~]", "_", f"{path.stem}.weights"),
        }
    with nullcontext(_on) if _on else worker_for([], python) as (worker, workspace):
        stage_data([case], workspace)
        try:
            with worker.hold(case) as holder:
                found = holder.start("capture", **request)
        except CaseFailure as failure:
            reason = failure.reason.removeprefix("in reading its names, ")
            raise BenchError(f"cannot capture {model}: {reason}") from None
        left_out = sorted((LeftOut(**each) for each in found["left_out"]), key=lambda each: -each.share)
        if not found["layers"]:
            why = "".join(f"; {each}" for each in left_out[:3])
            raise BenchError(f"{model} makes no call {'there ' * bool(only or skip)}to benchmark{why}")
        notes = [*found["notes"], *_import_notes(case, path, found)]
        _write(path, _text(case, path, found, left_out, notes), found["files"], workspace.data)
    counts = found["calls"], len(found["layers"]), len(found["pruned"])
    return Captured(path, *counts, tuple(left_out), (*notes, *found["hints"]), _shares(found))


def command(job: Annotated[partial[Captured], capture], as_json: options.AsJson = False) -> None:
    done = job()
    if as_json:
        output.print_json(to_json(done) | {"path": str(done.path)})
        return
    pruned = f", and {wording.count(done.pruned, 'pruned weight')}" if done.pruned else ""
    kept = sum(layer.count for layer in done.layers)
    made = f"{wording.count(kept, 'call')} as {wording.count(done.benchmarks, 'benchmark')}{pruned}"
    lines = [f"Wrote {done.path}: {made}.", "What takes the time:"]
    for layer in done.layers[:MAX_LAYERS_SHOWN]:
        lines.append(f"  {layer.share:6.1%}  {layer.name} ({layer.op}), {wording.count(layer.count, 'call')}")
    if rest := [layer.share for layer in done.layers[MAX_LAYERS_SHOWN:]]:
        lines.append(f"  {sum(rest):6.1%}  {wording.count(len(rest), 'other benchmark')}")
    if done.left_out:
        lines.append(f"Left out ({sum(each.share for each in done.left_out):.2%} of the time spent in ops):")
        lines += [f"  {each}" for each in done.left_out]
    print(wording.printable("\n".join(lines)))
    for note in done.notes:
        output.say(f"note: {note}")
    python = job.keywords["python"]
    words = ["bench", "run", str(done.path), *(["--python", python] if python else [])]
    print(wording.printable(f"Run it with: {shlex.join(words)}"))


def _shares(found: Json) -> tuple[LayerShare, ...]:
    shares = []
    for layer, share in zip(found["layers"], found["shares"], strict=True):
        op = "module" if "module" in layer else layer.get("call", layer["op"]).rpartition(".")[2]
        shares.append(LayerShare(layer["name"], op, layer["count"], share))
    return tuple(sorted(shares, key=lambda each: -each.share))


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str) else list(given)


def _patterns(given: Sequence[str]) -> list[str]:
    """Splits the patterns at commas, except those inside a glob's brackets."""
    return [part.strip() for each in _listed(given) for part in re.split(r",(?![^\[]*\])", each.strip(","))]


def _case_of(model: str, inputs: Sequence[captured_suite.Input], step: Json) -> Case:
    files = ReferencedFiles(Path.cwd())
    name, file = parse_model(model)
    if file:
        files.find(file)
    if not inputs:
        raise Invalid("give the shape of each of the model's inputs, as in --input 1,3,224,224")
    params = captured_suite.parse_inputs(_listed(inputs), files.describe) | step
    dtypes = (spec.get("dtype") for spec in (*params["args"], *params["kwargs"].values()))
    dtype = next((each for each in dtypes if each in FLOATING), "")
    return Case("", "", "model", "model", dtype=dtype, params=params, code=Code(str(files.root), name))


def _relative_to_suite(path: Path, name: str) -> str:
    """A file's name as the suite at `path` must give it."""
    file = resolved(with_home(name))
    try:
        return Path(os.path.relpath(file, path.parent.resolve())).as_posix()
    except ValueError:  # on another drive
        return file.as_posix()


def _source(case: Case, path: Path) -> tuple[str, str]:
    """The file, module or hub that holds the model, as the suite must name it, and the rest of its name."""
    name = str(case.code.call)
    place, _, rest = (
        name.partition(":") if name.startswith("hf:") else name.rpartition(":" if ":" in name else ".")
    )
    if place == "hf" and Path(folder := hf_parts(rest)[0]).is_dir():
        return place, _relative_to_suite(path, folder) + rest.removeprefix(folder)
    if place.lower().endswith(".py"):
        return _relative_to_suite(path, place), rest
    return (_relative_to_suite(path, f"{place}.py") if Path(f"{place}.py").is_file() else place), rest


def _import_notes(case: Case, path: Path, found: Json) -> list[str]:
    package = _source(case, path)[0].partition(".")[0]
    needs_model = found["whole"] or any("module" in layer for layer in found["layers"])
    if needs_model and package and Path(package).is_dir() and not (path.parent / package).is_dir():
        return [f"the suite imports {package} from its own folder: to run it there, put . on PYTHONPATH"]
    return []


def _text(case: Case, path: Path, found: Json, left_out: list[LeftOut], notes: list[str]) -> str:
    def as_typed(spec: Json, _: object) -> Json:
        if "file" in spec:
            return {"file": _relative_to_suite(path, spec["file"])} | {
                k: spec[k] for k in spec.keys() & {"dtype"}
            }
        return spec

    place, rest = _source(case, path)
    inputs = {key: value for key, value in map_specs(found["inputs"], as_typed).items() if value}
    shapes = [wording.shape(s["shape"]) for s in (*case.params["args"], *case.params["kwargs"].values())]
    calls = [each.get("call", "") for each in found["layers"]]
    own_ops = any(call.startswith("torch.ops.") and not call.startswith("torch.ops.aten.") for call in calls)
    step = f"the {inputs['step']} step of " if "step" in inputs else ""
    source = f"{place}:{rest} on {' and '.join(shapes)}"
    head = {
        "suite": path.stem,
        "description": f"The ops of {step}{source}, from torch {found['torch']}.",
        **({"imports": [place]} if own_ops and place != "hf" else {}),
        **({"defaults": {"dtype": found["dtype"]}} if found["dtype"] != "float32" else {}),
    }
    model, timeout = {"op": "model", "call": f"{place}:{rest}"}, {"timeout": MODEL_TIMEOUT_S}
    whole = {"name": "model", **model, **inputs, "backend": found["whole"], **timeout}
    layers = [
        {"name": each["name"], **model, **each, **timeout} if "module" in each else each
        for each in found["layers"]
    ]
    sections = {
        "Each distinct call, named after the first module that makes it.": layers,
        "Real weights as pruning leaves them. A count of 0 keeps them out of the sum.": found["pruned"],
        "What it costs to take one layer into another layout and back.": found["conversions"],
        "The whole step." if step else "The whole model. Try `mode: [eager, freeze, optimize, compile]`.": (
            [whole] * bool(found["whole"])
        ),
    }
    heading = ["Left out, with each one's share of the time in ops:"] if left_out else []
    return suite_text(head, sections, [*heading, *map(str, left_out), *(f"Note: {note}" for note in notes)])


def _write(path: Path, text: str, files: Json, raw: Path) -> None:
    """Writes the suite and its data files under temporary names, and renames them once all are written."""
    if len(content := text.encode()) > MAX_BYTES:
        raise BenchError(
            f"the suite would pass the limit of {wording.memory(MAX_BYTES)}; capture parts with --only"
        )
    with explaining_os_errors("write", path), draft_folder(path.with_suffix(".weights")) as drafts:
        for name, spec in files.items():
            write_data(drafts / Path(name).name, TensorSpec.of(spec), raw)
        with whole_file(path) as file:
            file.write(content)
            for name in files:
                (path.parent / name).parent.mkdir(exist_ok=True)
                (drafts / Path(name).name).replace(path.parent / name)
