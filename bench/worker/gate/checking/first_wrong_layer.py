"""Finds the layer at which a model goes wrong.

A frozen or compiled model has no layers left to watch. So each module is converted and prepared on its own,
as the whole was, and gated on the inputs that it gets in the model. The search goes down into the first
that fails, and so ends at a layer, or at the container whose layers are wrong only together.
"""

import traceback
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from bench.catalog.backends import backend_named
from bench.catalog.ops.model import ROOT
from bench.records import Case
from bench.worker.gate.answers.shared_references import SharedReferences
from bench.worker.gate.comparing.judge import Judge
from bench.worker.gate.comparing.observed_output import observe
from bench.worker.gate.derived.derivation import product_dtype
from bench.worker.gate.reference import Mismatch
from bench.worker.inputs.disk_cache import Cache
from bench.worker.inputs.input_values import Draw, Tensors
from bench.worker.kernels.call_source import Call, Name
from bench.worker.kernels.models.loading import converted
from bench.worker.kernels.models.module_call import ModuleCall, hookable, module_solver
from bench.worker.placement.layouts import LAYOUTS
from bench.worker.placement.modes import mode_for
from bench.worker.placement.modes.mode import ModeInput
from bench.worker.placement.module_wrapper import build_module


def first_wrong_layer(whole: ModuleCall, case: Case) -> ModuleCall:
    """`whole` itself, if none of the modules that it calls is wrong alone."""
    wrong = next((part for part in _parts_of(whole) if _is_wrong(part, case)), None)
    return first_wrong_layer(wrong, case) if wrong else whole


def raised_in(model: torch.nn.Module, error: BaseException) -> str | None:
    """The FQN of the innermost of the model's modules that was running."""
    fqns = {id(module): fqn or ROOT for fqn, module in model.named_modules()}
    running = (id(frame.f_locals.get("self")) for frame, _ in traceback.walk_tb(error.__traceback__))
    return next((fqns[each] for each in reversed(list(running)) if each in fqns), None)


def _parts_of(whole: ModuleCall) -> list[ModuleCall]:
    """The calls that it makes itself to modules inside it, in order."""
    parts, depth = [], 0

    def enter(fqn: str, module: torch.nn.Module, args: Any, kwargs: Any) -> None:
        nonlocal depth
        tensors: Tensors = {}

        def named(tensor: torch.Tensor) -> Name:
            tensors[name := f"tensor{len(tensors)}"] = tensor.detach().clone()
            return Name(name)

        if (depth := depth + 1) == 1:
            call = Call("kernel", *tree_map_only(torch.Tensor, named, (args, kwargs)))
            parts.append(ModuleCall(f"{whole.fqn}.{fqn}".lstrip("."), module, call, tensors))

    def leave(*_: Any) -> None:
        nonlocal depth
        depth -= 1

    with ExitStack() as hooks:
        for fqn, module in hookable(whole.module):
            if fqn:
                hooks.enter_context(module.register_forward_pre_hook(partial(enter, fqn), with_kwargs=True))
                hooks.enter_context(module.register_forward_hook(leave, always_call=True))
        whole.run(whole.module, {name: tensor.clone() for name, tensor in whole.tensors.items()})
    return parts


def _is_wrong(part: ModuleCall, case: Case) -> bool:
    backend, mode, dtype = backend_named(case.backend), mode_for(case), getattr(torch, case.dtype)

    def placed() -> list[torch.Tensor]:
        convert = LAYOUTS[backend.layout].convert_tensor
        return [convert(tensor.to(backend.device, copy=True)) for tensor in part.tensors.values()]

    try:
        solver = module_solver(lambda: part.module, part.run, dtype, lambda values: product_dtype(backend))
        references = SharedReferences(solver, Cache(None), None)
        judge = Judge("self", references, case.tolerance)
        model = converted(part.module, backend, dtype)
        module = build_module(part.call, model, list(part.tensors), {"kernel": model})
        prepared = mode.prepare(ModeInput(module, tuple(placed()), lambda loaded: None, notes=[]))
        mode.warm_up(lambda: prepared(*placed()))
        for _, kernel in mode.stages(prepared, whole_model=True):
            judge.judge(observe(kernel(*placed())), {}, Draw(part.tensors, {}))
    except Mismatch:
        return True
    except Exception:  # it cannot run apart from its model, which is no evidence against it
        return False
    return False
