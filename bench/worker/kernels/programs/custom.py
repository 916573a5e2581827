"""Any callable, judged by the suite's reference or by itself in float64."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch

from bench import wording
from bench.catalog.backends import backend_named
from bench.catalog.op import Workload
from bench.catalog.ops.custom import map_specs, operand_name
from bench.records import Case
from bench.serialisation import Json
from bench.worker.gate.derived.derivation import DerivedSolver, product_dtype
from bench.worker.gate.reference import Mismatch, Reference
from bench.worker.inputs.input_values import Tensors
from bench.worker.inputs.operator_arguments import with_constants, with_input_dtype
from bench.worker.kernels.call_source import Call, Name
from bench.worker.kernels.program import setup_arguments
from bench.worker.kernels.user_code import load_function
from bench.worker.placement.backward_pass import floating_outputs, gradient_name


class DerivedProgram(ABC):
    """A program whose arithmetic is unknown, so that its bounds come from running its reference."""

    origin: str
    canonical: Callable[[Any], Any] | None = None

    def __init__(self, case: Case, workload: Workload) -> None:
        self.case, self.workload = case, workload
        self.packing: dict[str, Call] = {}
        self.differentiable = [name for name, operand in workload.operands.items() if operand.differentiable]
        self.constant = [name for name, o in workload.operands.items() if not (o.spec.random or o.spec.file)]

    @abstractmethod
    def run_reference(self, tensors: Tensors) -> Any: ...

    def check_form(self, output: Any, inputs: Tensors) -> None:  # noqa: B027
        """Nothing is known of the form beyond what the reference gives."""

    def kinks(self, values: Tensors) -> None:  # noqa: B027
        """None is known. The bound widens where noise on the inputs crosses a kink."""

    @cached_property
    def solver(self) -> DerivedSolver:
        forward = self.forward_solver()
        if self.case.pass_ != "backward":
            return forward
        # The gradients at each NaN are compared with each other, wherever they lie.
        has_nan = any(operand.spec.sprinkle == "nan" for operand in self.workload.operands.values())
        return replace(
            forward, run=self._gradients, canonical=None, finish=self._as_gradients, may_slice=not has_nan
        )

    def forward_solver(self) -> DerivedSolver:
        is_own = self.origin == "self"
        return DerivedSolver(
            self.run_reference, lambda _: self.constant, is_own, self._product_dtype, self.canonical
        )

    def _product_dtype(self, values: Tensors) -> torch.dtype | None:
        return product_dtype(backend_named(self.case.backend))

    def _as_gradients(self, found: Reference) -> Reference:
        one_function = len(self.workload.operands) == 1 and found.generator_state is None
        gradients = {
            gradient_name(name): replace(each, same_at_each_nan=one_function and not each.sums)
            for name, each in zip(self.differentiable, found.outputs.values(), strict=True)
        }
        return replace(found, structure="gradients", outputs=gradients, inputs={}, generator_state=None)

    def _gradients(self, tensors: Tensors) -> tuple[torch.Tensor, ...]:
        leaves = {name: tensors[name].detach().requires_grad_() for name in self.differentiable}
        result = self.run_reference(tensors | leaves)
        result = self.canonical(result) if self.canonical else result
        outputs = [output.to_dense() for output in floating_outputs(result)]
        seeds = [tensor for name, tensor in tensors.items() if name not in self.workload.operands]
        got, wanted = (" and ".join(wording.shape(t.shape) for t in group) for group in (seeds, outputs))
        if got != wanted:
            raise Mismatch(f"the forward call gave {got}, and the reference {wanted or 'no floating tensor'}")
        pairs = [
            (out, seed.to(out.dtype)) for out, seed in zip(outputs, seeds, strict=True) if out.requires_grad
        ]
        outputs, seeds = ([pair[side] for pair in pairs] for side in (0, 1))
        return torch.autograd.grad(outputs, list(leaves.values()), seeds, materialize_grads=True)


class CustomOp(DerivedProgram):
    def __init__(self, case: Case, workload: Workload, step: Callable[..., None]) -> None:
        super().__init__(case, workload)
        self._step = step
        self.origin = "suite" if case.code.reference else "self"
        self.variables = {name: f"tensor{position}" for position, name in enumerate(workload.operands)}
        operator = "" if case.raises else str(case.code.judge)  # such a case is meant to be invalid
        self._params = with_input_dtype(operator, case.params, case.dtype)
        self._arguments = map_specs(self._params, lambda _, path: Name(self.variables[operand_name(path)]))
        self.call = self.call_with(case.code.kwargs)

    def call_with(self, keywords: Json) -> Call:
        args, kwargs = self._arguments["args"], self._arguments.get("kwargs", {}) | keywords
        return Call("kernel", tuple(with_constants(args, Name)), with_constants(kwargs, Name))

    def load(self) -> Callable[..., Any]:
        function = load_function(str(self.case.code.call), self.case.code.root)
        self.load_reference()
        return function

    def load_reference(self) -> None:
        """All that `solver` needs."""
        code = self.case.code
        self._reference = load_function(str(code.reference or code.call), code.root)
        self._setup = load_function(code.setup, code.root) if code.setup and not code.reference else None
        self.canonical = load_function(code.canonical, code.root) if code.canonical else None

    def run_reference(self, tensors: Tensors) -> Any:
        self._step("the reference")
        given = map_specs(self._params, lambda _, path: tensors[operand_name(path)])
        given["kwargs"] |= self.case.code.kwargs_of_reference
        given = with_constants(given)
        args = setup_arguments(self._setup, given["args"]) if self._setup else given["args"]
        return self._reference(*args, **given["kwargs"])
