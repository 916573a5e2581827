"""One call of a model or of a module inside it, and the answer that it should give."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

from bench.worker.gate.checking.other_weights import as_one_module
from bench.worker.gate.derived.derivation import DerivedSolver
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels.call_source import Call, source
from bench.worker.kernels.models.loading import cast

# Every layer rounds its output, and the layers after it carry that on. So the noise by which the gate
# measures sensitivity goes on those outputs too, through factors that it takes for one more input.
FACTORS = "factors"
FACTOR_COUNT = 4099  # a prime, so that their repeats line up with no axis


@dataclass(frozen=True)
class ModuleCall:
    fqn: str
    module: torch.nn.Module  # dense, eager, on the CPU and in the case's dtype
    call: Call  # of `kernel`
    tensors: Tensors  # by the call's names for them

    def run(self, module: Any, tensors: Tensors | None = None) -> Any:
        return eval(source(self.call), {"torch": torch}, {**(tensors or self.tensors), "kernel": module})


def module_solver(
    module: Callable[[], torch.nn.Module],
    call: Callable[[Any, Tensors], Any],
    dtype: torch.dtype,
    least: Callable[[Tensors], torch.dtype | None],
    constant: Collection[str] = (),
) -> DerivedSolver:
    """Its references come from a float64 copy of the module, with the same rounded weights."""

    @cache
    def wide() -> torch.nn.Module:
        with _disable_current_modes():  # the copy is no step of the function
            return cast(module(), torch.float64)

    def run(tensors: Tensors) -> Any:
        factors = tensors[FACTORS]
        if factors.dtype != torch.float64:
            return call(module(), tensors)
        with _in_float64(wide(), factors):
            return call(wide(), tensors)

    extra = {FACTORS: torch.ones(FACTOR_COUNT, dtype=dtype)}
    return DerivedSolver(
        run,
        lambda _: constant,
        own=True,
        least=least,
        extra=extra,
        modules=lambda: [as_one_module([each]) for each in (module(), wide())],
    )


def hookable(model: torch.nn.Module) -> Iterator[tuple[str, torch.nn.Module]]:
    """The model's named modules, without scripted ones, which take no hooks."""
    return (
        (fqn, module)
        for fqn, module in model.named_modules()
        if not isinstance(module, torch.jit.ScriptModule)
    )


@contextmanager
def _in_float64(model: torch.nn.Module, factors: torch.Tensor) -> Iterator[None]:
    def perturb(module: Any, args: Any, output: Any) -> Any:
        if not (isinstance(output, torch.Tensor) and output.is_floating_point()):
            return None
        tiled = factors.repeat(output.numel() // FACTOR_COUNT + 1)[: output.numel()]
        return output.clone().mul_(tiled.view(output.shape))

    with ExitStack() as stack:
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float64)  # for the tensors that `forward` makes itself
        # Through Python's numbers, since the gate would hold a comparison of tensors at its first answer.
        for _, module in hookable(model) if set(factors.tolist()) != {1} else ():
            if list(module.parameters(recurse=False)):
                stack.enter_context(module.register_forward_hook(perturb))
        yield
