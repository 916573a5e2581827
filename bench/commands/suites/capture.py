"""`bench capture`: records a model's ops or reads a trace's, and writes them as a suite."""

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
from bench.catalog.dtypes import FLOATING, parse_case_dtype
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
from bench.suite.load.loader import SUFFIXES, parse_shrink
from bench.suite.load.referenced_files import ReferencedFiles
from bench.suite.load.yaml_document import MAX_BYTES
from bench.suite.traces.call_trees import Trace
from bench.suite.write import captured_suite
from bench.suite.write.captured_suite import LayerShare, LeftOut, write_data
from bench.suite.write.yaml_writer import suite_text

MODEL_TIMEOUT_S = 600  # for loading a whole model, which on a new machine is a download
MAX_LAYERS_SHOWN = 8  # in the list of what takes the time; `--json` has them all
TRACE_SUFFIXES = ".json", ".gz", ".txt"  # with one of these, a name that is no file is a missing trace

Sections = dict[str, list[Json]]


@dataclass(frozen=True)
class Captured:
    path: Path
    calls: int  # that were selected, whether or not they became benchmarks
    benchmarks: int  # of the model's own layers
    pruned: int  # benchmarks of weights as pruning leaves them
    left_out: tuple[LeftOut, ...]
    notes: tuple[str, ...]
    layers: tuple[LayerShare, ...]  # the costliest first
    changed: tuple[LeftOut, ...] = ()  # the calls that were kept with a guess or a change
    share_of: str = "time spent in ops"  # what each share is of


@as_bench_errors()
def capture(
    model: Annotated[
        Location, Argument("file.py:factory, package.module:factory, timm:NAME, hf:NAME, or a trace's file.")
    ],
    inputs: Annotated[
        Sequence[captured_suite.Input],
        Option("An input of the model, as in 1,3,224,224 or input_ids=1,128:int64.", "SHAPE", flag="--input"),
    ] = (),
    out: Annotated[
        Location | None, Option("The suite to write. For a trace, NAME.yaml by default.", "FILE")
    ] = None,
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
    shrink: Annotated[
        str | int | None, Option("Scale each call down until no tensor has over N elements.", "N")
    ] = None,
    dtype: Annotated[str | None, Option("Give the floating tensors this dtype.", "DTYPE")] = None,
    python: options.Python = None,
    _on: tuple[Worker, Workspace] | None = None,
) -> Captured:
    """Writes the ops of a model's step, or of a trace, to `out`. The arguments are `bench capture`'s."""
    model = str(model)
    source = with_home(model) if _is_trace(model) else None
    path = _suite_path(out, source)
    if block and not sparsify:
        raise BenchError("--block is the shape that --sparsify prunes by, and there is no --sparsify")
    if shrink is not None and (whole or sparsify):
        raise BenchError("--whole and --sparsify use the model's own weights, which --shrink cannot shrink")
    with reraising(Invalid, BenchError):
        asked_dtype = parse_case_dtype(dtype) if dtype else ""
        request: Json = {
            "only": _patterns(only),
            "skip": _patterns(skip),
            "shrink": None if shrink is None else parse_shrink(shrink)[0],
        }
        if source:
            if inputs or whole or sparsify or step_params(step, optimizer):
                raise Invalid(f"--input, --step, --whole and --sparsify need a model, and {model} is a trace")
            from bench.suite.traces.trace_files import read_trace  # a model needs no parser

            trace = read_trace(source)
            case = Case("", "", "trace", "custom", dtype=asked_dtype, params={"args": [], "kwargs": {}})
        else:
            case = _case_of(model, inputs, step_params(step, optimizer), asked_dtype)
            if case.params.get("step") == "train" and (whole or sparsify):
                raise Invalid("--whole and --sparsify time inference, so they do not go with --step train")
            request |= {
                "whole": _patterns(whole),
                "sparsify": [captured_suite.parse_sparsify(each) for each in _listed(sparsify)],
                "block": captured_suite.parse_block(block or [1]),
                "folder": re.sub(r"^[$~]", "_", f"{path.stem}.weights"),
            }
    with nullcontext(_on) if _on else worker_for([], python) as (worker, workspace):
        stage_data([case], workspace)
        try:
            if source:
                found = _found_in_trace(worker, case, trace, request)
            else:
                with worker.hold(case) as holder:
                    found = holder.start("capture", **request)
        except CaseFailure as failure:
            reason = failure.reason.removeprefix("in reading its names, ")
            raise BenchError(f"cannot capture {model}: {reason}") from None
        left_out, changed = (
            tuple(sorted((LeftOut(**each) for each in found[key]), key=lambda each: -each.share))
            for key in ("left_out", "changed")
        )
        if not found["layers"]:
            why = "".join(f"; {each}" for each in left_out[:3])
            raise BenchError(f"{model} makes no call {'there ' * bool(only or skip)}to benchmark{why}")
        notes = [] if source else [*found["notes"], *_import_notes(case, path, found)]
        counts = found["calls"], len(found["layers"]), len(found.get("pruned", ()))
        share_of = trace.share_of if source else Captured.share_of
        done = Captured(
            path, *counts, left_out, (*notes, *found.get("hints", ())), _shares(found), changed, share_of
        )
        head, sections = _trace_suite(source, found, request) if source else _model_suite(case, path, found)
        defaults = {"defaults": {"dtype": found["dtype"]}} if found["dtype"] != "float32" else {}
        remarks = [*_omissions(done), *(f"Note: {note}" for note in notes)]
        text = suite_text({"suite": path.stem, **head, **defaults}, sections, remarks)
        _write(path, text, found.get("files", {}), workspace.data)
    return done


def command(job: Annotated[partial[Captured], capture], as_json: options.AsJson = False) -> None:
    done = job()
    if as_json:
        output.print_json(to_json(done) | {"path": str(done.path)})
        return
    pruned = f", and {wording.count(done.pruned, 'pruned weight')}" if done.pruned else ""
    kept = sum(layer.count for layer in done.layers)
    made = f"{wording.count(kept, 'call')} as {wording.count(done.benchmarks, 'benchmark')}{pruned}"
    lines = [f"Wrote {done.path}: {made}."]
    lines.append("What is called most:" if done.share_of == Trace.share_of else "What takes the time:")
    for layer in done.layers[:MAX_LAYERS_SHOWN]:
        lines.append(f"  {layer.share:6.1%}  {layer}")
    if rest := [layer.share for layer in done.layers[MAX_LAYERS_SHOWN:]]:
        lines.append(f"  {sum(rest):6.1%}  {wording.count(len(rest), 'other benchmark')}")
    lines += _omissions(done)
    print(wording.printable("\n".join(lines)))
    for note in done.notes:
        output.say(f"note: {note}")
    python = job.keywords["python"]
    words = ["bench", "run", str(done.path), *(["--python", python] if python else [])]
    print(wording.printable(f"Run it with: {shlex.join(words)}"))


def _omissions(done: Captured) -> list[str]:
    """What was left out, guessed or changed."""
    lines = []
    if left := done.left_out:
        calls = f"{sum(each.count for each in left):,} of {wording.count(done.calls, 'call')}"
        lines = [f"Left out ({calls}, {sum(each.share for each in left):.2%} of the {done.share_of}):"]
        lines += [f"  {each}" for each in left]
    if done.changed:
        lines.append(f"Guessed or changed, with each one's share of the {done.share_of}:")
    return lines + [f"  {each}" for each in done.changed]


def _is_trace(name: str) -> bool:
    path = with_home(name)
    is_file = os.path.isfile(path) and path.suffix.lower() != ".py"  # noqa: PTH113  (a name may be too long)
    return is_file or (path.suffix.lower() in TRACE_SUFFIXES and not name.startswith(("hf:", "timm:")))


def _suite_path(out: Location | None, trace: Path | None) -> Path:
    if out is None and trace is None:
        raise BenchError("name the suite to write, as in --out model.yaml")
    path = (
        with_home(out) if out is not None else Path(f"{trace and trace.name.lstrip('.').split('.')[0]}.yaml")
    )
    if out is None and path.exists():
        raise BenchError(f"{path} exists; to replace it, add --out {shlex.quote(str(path))}")
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        raise BenchError(f"--out names the suite's file, which ends in .yaml, not {path}")
    return path


def _found_in_trace(worker: Worker, case: Case, trace: Trace, request: Json) -> Json:
    """An operator that brings its dry run down is left out, and the others are tried again."""
    calls = {"operators": trace.operators, "calls": trace.calls, "outermost": [*trace.outermost.items()]}
    crashed: dict[str, str] = {}
    while True:
        try:
            with worker.hold(case) as holder:
                return dict(holder.start("capture_trace", **calls, **request, crashed=crashed))
        except CaseFailure as failure:
            culprit = re.match(r"in a dry run of (\w+), (.*)", failure.reason)
            if failure.status != "crashed" or not culprit or culprit[1] in crashed:
                raise
            crashed[culprit[1]] = culprit[2]


def _trace_suite(source: Path, found: Json, request: Json) -> tuple[Json, Sections]:
    limit = f", with no tensor of over {request['shrink']:,} elements" if request["shrink"] else ""
    description = wording.printable(f"The ops of {source.name}{limit}, as torch {found['torch']} has them.")
    return {"description": description}, {"Each distinct call.": found["layers"]}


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


def _case_of(model: str, inputs: Sequence[captured_suite.Input], step: Json, asked_dtype: str) -> Case:
    files = ReferencedFiles(Path.cwd())
    name, file = parse_model(model)
    if file:
        files.find(file)
    if not inputs:
        raise Invalid("give the shape of each of the model's inputs, as in --input 1,3,224,224")
    params = captured_suite.parse_inputs(_listed(inputs), files.describe) | step
    dtypes = (spec.get("dtype") for spec in (*params["args"], *params["kwargs"].values()))
    dtype = asked_dtype or next((each for each in dtypes if each in FLOATING), "")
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


def _model_suite(case: Case, path: Path, found: Json) -> tuple[Json, Sections]:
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
        "description": f"The ops of {step}{source}, from torch {found['torch']}.",
        **({"imports": [place]} if own_ops and place != "hf" else {}),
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
    return head, sections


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
