"""The mobile Metal rewrite: runs torch's passes one by one, and counts what each leaves in the graph."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch

from bench.catalog.modes import METAL_REWRITE
from bench.records import CaseFailure, Code
from bench.worker.placement.modes.mode import Mode, ModeInput, NeededOps, freeze_module, saved_and_loaded

STAND_IN = Path(__file__).with_name("metal_stand_in.cpp")
STAND_IN_NOTE = "Metal's ops were a CPU stand-in: this checks the rewrite, and says nothing of speed"
# It is never timed, and compiles sooner without optimisation.
_STAND_IN_CODE = Code(str(STAND_IN.parent), sources=(STAND_IN.name,), cflags=("-O0",))
_OPS = NeededOps(_STAND_IN_CODE, "metal_prepack", "conv2d_run")


class Nodes(NamedTuple):
    layers: int
    prepacks: int
    runs: int
    activations: int

    def __str__(self) -> str:
        return (
            f"{self.layers} conv2d or linear, {self.prepacks} prepack, {self.runs} run "
            f"and {self.activations} activation nodes"
        )


_KINDS = (
    r"aten::(conv2d|linear)",
    r"metal_prepack::\w+_prepack",
    r"metal_prepack::\w+_run",
    r"aten::(relu|hardtanh)_?",
)


class MetalRewrite(Mode):
    def prepare(self, given: ModeInput) -> Any:
        return given.module  # `stages` rewrites it

    def load_ops(self, load: Callable[[Code], object]) -> list[str]:
        if not hasattr(getattr(torch.ops, _OPS.namespace), _OPS.name):
            load(_STAND_IN_CODE)
        add_cpu_kernels()
        return [STAND_IN_NOTE]

    def stages(self, prepared: Any, whole_model: bool) -> Iterator[tuple[str, Any]]:
        return _stages(prepared, whole_model)


def add_cpu_kernels() -> None:
    """For the ops that run a layer. Where a build defines those, it has kernels only for iOS's Metal."""

    def run(tensor: torch.Tensor, context: Any) -> torch.Tensor:
        weight, bias, *window, low, high = context._get_method("__getstate__")()
        if window:
            output = torch.conv2d(tensor, weight, bias, *window)
        else:  # a loaded context holds the weight as that of a 1x1 convolution
            output = torch.nn.functional.linear(tensor, weight.flatten(1), bias)
        return output if low is None and high is None else output.clamp(low, high)

    for name in ("metal_prepack::conv2d_run", "metal_prepack::linear_run"):
        if not torch._C._dispatch_has_kernel_for_dispatch_key(name, "CPU"):
            torch.library.impl(name, "CPU", run)


def rewrite_in_one_pass(scripted: Any) -> Any:
    passes: Any = torch._C
    return torch.jit._recursive.wrap_cpp_module(passes._jit_pass_metal_optimize_for_mobile(scripted._c, []))


def rewrite_module(given: ModeInput) -> Any:
    add_cpu_kernels()
    return rewrite_in_one_pass(freeze_module(given))


MODE = MetalRewrite(METAL_REWRITE, rewrite_module, _OPS)


def _stages(module: Any, model: bool) -> Iterator[tuple[str, Any]]:
    """Each stage's name, with a saved and loaded copy of the module as that stage leaves it.

    The passes change a class that modules share, and skip a module whose graph was read: hence the copies.
    A whole `model` may keep layers that the passes do not take, and activations that follow no layer.
    """
    scripted = torch.jit.script(module)
    # Batch norm must be folded into the weights while they are still those of an aten::conv2d.
    frozen = model or "aten::batch_norm" in _kinds(saved_and_loaded(scripted).inlined_graph)
    if frozen:
        scripted = torch.jit.freeze(scripted)
    current, whole = saved_and_loaded(scripted), saved_and_loaded(scripted)
    layers, _, _, activations = _count(saved_and_loaded(scripted))
    if model and not layers:
        raise CaseFailure("unsupported", "the model has no conv2d or linear for the Metal rewrite to take")
    if not layers:
        raise CaseFailure("wrong", "the scripted module holds no conv2d or linear node to rewrite")

    def checked(stage: str, rewritten: Any, prepacks: int, fused: bool) -> tuple[str, Any]:
        copy = saved_and_loaded(rewritten)
        found, wanted = _count(copy), Nodes(0, prepacks, layers, 0 if fused else activations)
        if model:
            kept = min(found.layers, layers - 1)
            unfused = min(found.activations, activations) if fused else activations
            # Loading a frozen copy folds the prepack op of a linear layer into a constant.
            wanted = Nodes(kept, min(found.prepacks, prepacks), layers - kept, unfused)
        if found != wanted:
            raise CaseFailure("wrong", f"after {stage}, the graph has {found}, and should have {wanted}")
        return stage, copy

    passes: Any = torch._C
    yield "scripting", saved_and_loaded(scripted)
    passes._jit_pass_metal_insert_prepacked_ops(current._c)
    yield checked("inserting the prepack ops", current, layers, fused=False)
    if not frozen:
        current = torch.jit.freeze(current)
        yield checked("freezing", current, layers, fused=False)
    passes._jit_pass_metal_fuse_clamp_w_prepacked_conv(current._c)
    yield checked("fusing the clamps", current, layers, fused=True)
    passes._jit_pass_metal_fold_prepacking_ops(current._c)
    yield checked("folding the prepack ops", current, 0, fused=True)
    yield checked("the whole rewrite in one pass", rewrite_in_one_pass(whole), 0, fused=True)


def _kinds(block: Any) -> Iterator[str]:
    for node in block.nodes():
        yield node.kind()
        for inner in node.blocks():
            yield from _kinds(inner)


def _count(module: Any) -> Nodes:
    kinds = list(_kinds(module.inlined_graph))
    return Nodes(*(sum(bool(re.fullmatch(pattern, kind)) for kind in kinds) for pattern in _KINDS))
