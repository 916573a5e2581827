"""A program's gradients as a program of their own, whose backward pass takes its second derivatives."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from bench.catalog.op import Workload
from bench.records import Case, CaseFailure
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels.call_source import Call, Name, source
from bench.worker.kernels.program import Program
from bench.worker.kernels.programs.custom import DerivedProgram
from bench.worker.placement.backward_pass import floating_outputs


class SecondDerivative(DerivedProgram):
    def __init__(self, case: Case, workload: Workload, inner: Program) -> None:
        super().__init__(case, workload)
        self._inner = inner
        self.origin, self.variables = inner.origin, inner.variables
        self.call = Call("kernel", tuple(map(Name, inner.variables.values())))

    def load(self) -> Callable[..., Any]:
        forward = partial(self._call_inner, self._inner.load())

        def gradients(*tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
            found = self._first_order(forward, dict(zip(self.variables, tensors, strict=True)))
            if not all(map(_is_differentiable, found)):
                raise CaseFailure("error", "autograd cannot see through its backward pass")
            return found

        return gradients

    def run_reference(self, tensors: Tensors) -> Any:
        return self._first_order(self._inner.run_reference, tensors)

    def _call_inner(self, kernel: Callable[..., Any], tensors: Tensors) -> Any:
        variables = {variable: tensors[name] for name, variable in self.variables.items()}
        return eval(source(self._inner.call), {"torch": torch, "kernel": kernel}, variables)

    def _first_order(self, forward: Callable[[Tensors], Any], tensors: Tensors) -> tuple[torch.Tensor, ...]:
        """The gradients of half the sum of squares, which depend on the inputs even for a linear op."""
        result = forward(tensors)
        outputs = floating_outputs(self._inner.canonical(result) if self._inner.canonical else result)
        loss = torch.stack([(output * output.conj()).real.sum() / 2 for output in outputs]).sum()
        leaves = [tensors[name] for name in self.differentiable]
        return torch.autograd.grad(loss, leaves, create_graph=True, materialize_grads=True)


def _is_differentiable(gradient: torch.Tensor) -> bool:
    """Not if it comes from a fused kernel, or from what the forward pass computed out of autograd's sight."""
    pending, seen = [gradient.grad_fn], set()
    while node := pending and pending.pop():
        kept = [*getattr(node, "saved_tensors", ()), *getattr(node, "__dict__", {}).values()]
        if re.search("Error|NotImplemented", node.name()) or any(map(_is_constant, kept)):
            return False
        seen.add(node)
        pending += [each for each, _ in node.next_functions if each and each not in seen]
    return bool(seen)


def _is_constant(value: Any) -> bool:
    return torch.is_tensor(value) and value.is_floating_point() and not value.requires_grad
