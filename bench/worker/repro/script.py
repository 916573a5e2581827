"""Writes the script's text. Nothing here loads or runs the case's own code, which may be what is broken."""

import inspect
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from string import Template
from typing import Any

import torch

from bench.catalog.backends import backend_named, backend_of
from bench.catalog.op import Workload
from bench.catalog.support import held_operands, layout_of
from bench.catalog.variations import GRADIENT, Variation
from bench.records import Case, Code
from bench.worker.inputs.input_values import Draw
from bench.worker.kernels.call_source import Call, Name, source
from bench.worker.kernels.compiler_flags import compiler_flags, has_cuda, openmp_runtime, quoted
from bench.worker.kernels.program import Program
from bench.worker.placement.layouts import place
from bench.worker.placement.modes import mode_for
from bench.worker.placement.modes.mode import PROFILING_CALLS
from bench.worker.placement.module_wrapper import module_source
from bench.worker.placement.switches import set_switches
from bench.worker.variations.contract import RegisteredOps
from bench.worker.variations.guard_pages import Guards

COPIED = "repro_setup"  # the module beside the script that holds copies of the worker's functions
WATCHER = "repro_watcher"  # likewise, for the mode that a variation runs a call under
_WATCHERS: dict[str, type] = {"bounds": Guards, "contract": RegisteredOps}
_WATCHED_CALL = """\
with watcher:
    results = tensors(call())
if fault := watcher.fault():
    sys.exit(f"WRONG: {fault}")"""
_COPIED_HEADER = """\
# How the case was prepared when it ran.
from __future__ import annotations

import io
from operator import attrgetter

import torch
"""
_AGAIN = """\
if saved and saved["again"]:
    check("after the timing", tensors(call()), saved["again"])"""
_RENEWED = """
    for tensor, name in [{pairs}]:
        tensor.data.copy_(saved["new values"][name])
    check("on new values in the same buffers", tensors(call()), saved["renewed"])"""


def write_script(
    path: Path,
    case: Case,
    workload: Workload,
    program: Program,
    draw: Draw,
    heading: Sequence[str],
    env: Mapping[str, str],
) -> None:
    backend = backend_named(case.backend)
    layouts = {name: layout_of(operand, case) for name, operand in workload.operands.items()}
    storable = {name: "strided" if layout == "mkldnn" else layout for name, layout in layouts.items()}
    values = {
        name: draw.arranged(name, place(draw.values[name], operand.spec, storable[name], "cpu"))
        for name, operand in workload.operands.items()
    }
    torch.save(values, path.with_name("inputs.pt"))
    if sources := [text for function in _copied_functions(case) for text in _definitions(function).values()]:
        path.with_name(f"{COPIED}.py").write_text("\n\n".join([_COPIED_HEADER, *sources]), encoding="utf-8")
    if cpp := mode_for(case).cpp:
        for name in cpp.code.sources:
            shutil.copy(Path(cpp.code.root, name), path.with_name(name))

    variation, lines = Variation.parse(case.variation), list[str]()
    if watcher := _WATCHERS.get(variation.family):
        shutil.copy(inspect.getfile(watcher), path.with_name(f"{WATCHER}.py"))
        lines += _watching(variation, watcher, workload)
    lines += _operands(case, workload, program, layouts)
    statement = _forward(case, workload, program, layouts, lines)
    if case.pass_ == "backward":
        statement = _backward(statement, variation, workload, program, lines)
    if mode_for(case).spec.replays_graph:
        statement = _replay(statement, program, lines)
    wait = f"torch.{backend.device.partition(':')[0]}.synchronize()"
    watched = watched_operands(case, workload)
    pairs = ", ".join(f"({program.variables[name]}, {name!r})" for name in watched)
    renewable = (
        watched
        and not case.variation
        and all(
            layouts[n] in ("strided", "channels_last") and not workload.operands[n].spec.strides
            for n in watched
        )
    )
    text = Template(Path(__file__).with_name("script.template").read_text()).substitute(
        heading="\n".join(f"# {line}" for text in heading for line in text.replace("\0", "").splitlines()),
        environment="\n".join(f"os.environ.setdefault({name!r}, {value!r})" for name, value in env.items()),
        threads=case.threads,
        settings="\n".join(_settings(case)),
        operands="\n".join(lines),
        statement=statement,
        first_call=_WATCHED_CALL if watcher else "results = tensors(call())",
        watched=", ".join(program.variables[name] for name in watched),
        timed="call" if backend.device == "cpu" else f"lambda: (call(), {wait})",
        again=_AGAIN + (_RENEWED.format(pairs=pairs) if renewable else ""),
    )
    path.write_text(text, encoding="utf-8")


def watched_operands(case: Case, workload: Workload) -> list[str]:
    """The operands that the script passes straight to the call, and so can check and refill."""
    if case.code.setup or case.pass_ == "backward":
        return []
    if any(operand.opaque for operand in workload.operands.values()) and not case.code.call:
        return []
    return [name for name in workload.operands if name not in held_operands(case, workload)]


def _watching(variation: Variation, watcher: type, workload: Workload) -> Iterator[str]:
    yield "sys.path.insert(0, str(HERE))"
    yield f"from {WATCHER} import {watcher.__name__}"
    if watcher is not Guards:
        yield f"watcher = {watcher.__name__}()"
        return
    yield f"watcher = Guards(after={variation.name == 'guard_after'}, may_crash=True)"
    for name in filter(variation.changes, workload.operands):
        yield f"values[{name!r}] = watcher.guarded({name!r}, values[{name!r}])"


def _settings(case: Case) -> Iterator[str]:
    backend, code = backend_of(case), case.code
    yield f"torch.set_grad_enabled({case.pass_ == 'backward'})"
    kind, _, index = backend.device.partition(":")
    if copied := _copied_functions(case):
        yield "sys.path.insert(0, str(HERE))"
        yield f"from {COPIED} import {', '.join(function.__name__ for function in copied)}"
    if set_switches in copied:
        yield f"set_switches({backend.switches!r})"
    if code.call or code.imports:
        files = [
            name.rpartition(":")[0] or name for name in (code.call or "", code.setup or "", *code.imports)
        ]
        folders = [PurePosixPath(code.root, name).parent for name in files if name.lower().endswith(".py")]
        for folder in dict.fromkeys([PurePosixPath(code.root), *folders]):
            yield f"sys.path.insert(0, str(HERE / {str(folder)!r}))"
    yield from (_module(name) for name in code.imports)
    if index:
        yield f"torch.{kind}.set_device({index})"
    yield from _native(code)
    if cpp := mode_for(case).cpp:
        yield f"if not hasattr(torch.ops.{cpp.namespace}, {cpp.name!r}):"
        yield from (f"    {line}" for line in _native(replace(cpp.code, root=".")))


def _copied_functions(case: Case) -> list[Callable[..., Any]]:
    """The worker's own functions that the script calls."""
    backend, mode = backend_named(case.backend), mode_for(case)
    needs_switches = bool(backend.disabled) or backend.device != "cpu"
    return [set_switches] * needs_switches + [mode.build] * (mode.spec.module and not case.code.setup)


def _definitions(function: Callable[..., Any]) -> dict[str, str]:
    """The source of one of the worker's functions, after that of each one that it calls."""
    found: dict[str, str] = {}
    for called in map(function.__globals__.get, function.__code__.co_names):
        if inspect.isfunction(called) and called.__module__.startswith("bench."):
            found |= _definitions(called)
    return found | {function.__name__: inspect.getsource(function)}


def _native(code: Code) -> Iterator[str]:
    def paths(names: Sequence[str]) -> str:
        return f"[{', '.join(f'str(HERE / {str(PurePosixPath(code.root, name))!r})' for name in names)}]"

    sources = [name for name in code.sources if name not in code.shaders]
    if (sources or code.library) and (runtime := openmp_runtime()):
        path = f'Path(torch.__file__).parent / "lib" / {runtime.name!r}'
        yield f'importlib.import_module("ctypes").CDLL(str({path}), os.RTLD_GLOBAL)'
    for name in code.library:
        yield f"torch.ops.load_library({paths([name])[1:-1]})"
    if sources:
        cxx, nvcc = map(quoted, compiler_flags(code.cflags, has_cuda(sources)))
        yield '(HERE / "build").mkdir(exist_ok=True)'
        yield 'importlib.import_module("torch.utils.cpp_extension").load(  # needs ninja and a C++ compiler'
        yield f'    "ops", {paths(sources)}, extra_include_paths={paths(code.include)},'
        yield f"    extra_cflags={cxx!r}, extra_cuda_cflags={nvcc!r}, extra_ldflags={quoted(code.ldflags)!r},"
        yield '    build_directory=str(HERE / "build"), is_python_module=False,'
        yield ")"


def _module(name: str) -> str:
    return f"importlib.import_module({PurePosixPath(name).stem if name.lower().endswith('.py') else name!r})"


def _function(name: str) -> str:
    place, colon, attributes = name.rpartition(":")
    if colon:
        return f"{_module(place)}.{attributes}"
    return name if name.startswith("torch.") else f'importlib.import_module("pkgutil").resolve_name({name!r})'


def _operands(case: Case, workload: Workload, program: Program, layouts: Mapping[str, str]) -> Iterator[str]:
    device = backend_named(case.backend).device
    for name, variable in program.variables.items():
        moved = "" if device == "cpu" else f".to({device!r})"
        yield f"{variable} = values[{name!r}]{'.to_mkldnn()' if layouts[name] == 'mkldnn' else moved}"
    for name, call in program.packing.items():
        yield f"{name} = {source(call)}"
    for name, operand in workload.operands.items():
        if case.pass_ == "backward" and operand.differentiable:
            yield f"{program.variables[name]}.requires_grad_()"
    if case.code.call:
        yield f"kernel = {_function(case.code.call)}"


def _forward(
    case: Case, workload: Workload, program: Program, layouts: Mapping[str, str], lines: list[str]
) -> str:
    """The statement that makes the forward call, after the lines that this adds."""
    call, mode = program.call, mode_for(case)
    if case.code.setup:
        lines.append(f"arguments = {source(Call(_function(case.code.setup), call.args))}")
        lines.append("arguments = arguments if isinstance(arguments, (list, tuple)) else [arguments]")
        return source(replace(call, args=(Name("*arguments"),)))  # eagerly: its arguments are not known here
    if not mode.spec.module:
        return source(call)
    # An mkldnn weight is an argument here, since as an attribute it needs code to be saved and reordered.
    held = {program.variables[n]: n for n in held_operands(case, workload) if layouts[n] != "mkldnn"}
    arguments = [variable for variable in program.variables.values() if variable not in held]
    trained = [v for v, n in held.items() if case.pass_ == "backward" and workload.operands[n].differentiable]
    handed = ", ".join(arguments)
    if case.code.call:
        lines.append('kernel = getattr(getattr(kernel, "_opoverload", None), "overloadpacket", kernel)')
    lines += [
        "\n\n" + module_source(call, arguments, dict.fromkeys(held, False)),
        f"\ndef example():\n    return tuple(tensor.clone() for tensor in [{handed}])",
        "\n\nmodule = Op().eval()",
        *(f"module.register_buffer({variable!r}, {variable})" for variable in held),
        "given = types.SimpleNamespace(module=module, example=example(), repack=lambda _: None, notes=None)",
        f"module = {mode.build.__name__}(given)",
        *(f"{variable} = module.{variable}.requires_grad_()" for variable in trained),
        f"for _ in range({PROFILING_CALLS}):  # the first calls are not yet optimised",
        "    module(*example())",
    ]
    return f"module({handed})"


def _replay(forward: str, program: Program, lines: list[str]) -> str:
    lines += [
        f"kept = [(tensor, tensor.clone()) for tensor in [{', '.join(program.variables.values())}]]",
        f"{forward}  # libraries set themselves up in a first call, as they may not in a capture",
        "for tensor, before in kept:",
        "    tensor.copy_(before)",
        "with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):",
        f"    captured = {forward}",
    ]
    return "(graph.replay(), captured)[1]"


def _backward(
    forward: str, variation: Variation, workload: Workload, program: Program, lines: list[str]
) -> str:
    leaves = ", ".join(program.variables[name] for name, o in workload.operands.items() if o.differentiable)
    if variation.family == "derivatives":
        loss = f"sum(o.abs().square().sum() / 2 for o in tensors({forward}))"
        forward = f"torch.autograd.grad({loss}, [{leaves}], create_graph=True, materialize_grads=True)"
    lines += [
        "with watcher:\n    " * (variation.family in _WATCHERS) + f"outputs = {forward}",
        "outputs = [o for o in tensors(outputs) if o.requires_grad]",
        "is_sparse = [o.layout != torch.strided and not o.is_mkldnn for o in outputs]",
        "outputs = [o.to_dense(masked_grad=False) if sparse else o for o, sparse in zip(outputs, is_sparse)]",
        'seeds = saved["seeds"] if saved else [torch.ones(o.shape, dtype=o.dtype) for o in outputs]',
        "seeds = [s.to_mkldnn() if o.is_mkldnn else s.to(o.device) for o, s in zip(outputs, seeds)]",
        *[f"seeds = [watcher.guarded({GRADIENT!r}, s) for s in seeds]"] * (variation.family == "bounds"),
    ]
    return f"torch.autograd.grad(outputs, [{leaves}], seeds, retain_graph=True, allow_unused=True)"
