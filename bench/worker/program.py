"""A case as something to run: its call, the variables that the call reads, and its reference."""

import pkgutil
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

import torch

from bench.catalog.op import Plan
from bench.catalog.ops.custom import map_specs, operand_name
from bench.catalog.support import layout_of
from bench.records import Case
from bench.worker.code import load_function
from bench.worker.expression import Call, Name
from bench.worker.gate import unknown
from bench.worker.gate.bounds import Precision
from bench.worker.gate.reference import Expected, Reference, widened
from bench.worker.inputs.draws import Tensors
from bench.worker.ops import RECIPES


class Program(Protocol):
    call: Call
    variables: dict[str, str]  # the call's name for each operand
    function: Callable[..., Any]  # what `call.function` names
    origin: str  # of the reference

    def pack(self, placed: Tensors) -> Tensors:
        """The operands as the kernel wants them."""

    def reference(self, values: Tensors) -> Reference: ...


class BuiltIn:
    origin = "builtin"

    def __init__(self, case: Case, plan: Plan) -> None:
        self._case, self._plan, self._recipe = case, plan, RECIPES[case.op]
        self.variables = {name: name for name in plan.operands}
        self.call = self._recipe.call(case.params)
        if case.code.call:
            self.call = replace(self.call, function="kernel")
            self.function = load_function(case.code.call, case.code.root)
        else:
            self.function = pkgutil.resolve_name(self.call.function)

    def pack(self, placed: Tensors) -> Tensors:
        pack = self._recipe.pack.get(layout_of(next(iter(self._plan.operands.values())), self._case))
        return pack(self._case.params, placed) if pack else placed

    def reference(self, values: Tensors) -> Reference:
        precision = Precision(getattr(torch, self._case.dtype))
        operands = {
            name: widened(tensor if self._plan.operands[name].sparse_reference else tensor.to_dense())
            for name, tensor in values.items()
        }
        estimates = self._recipe.forward(self._case.params, operands, precision)
        expected = {
            name: Expected(estimate.value, estimate.bound(precision), self._case.dtype)
            for name, estimate in estimates.items()
        }
        return Reference("tensor", {"output": expected.pop("output")}, expected)


class Custom:
    def __init__(self, case: Case, plan: Plan, step: Callable[[str], None]) -> None:
        self._case, self._plan, self._step = case, plan, step
        code = case.code
        self.origin = "suite" if code.reference else "self"
        self.variables = {name: f"tensor{position}" for position, name in enumerate(plan.operands)}
        arguments = map_specs(case.params, lambda _, path: Name(self.variables[operand_name(path)]))
        self.call = Call("kernel", tuple(arguments["args"]), arguments["kwargs"])
        self.function = load_function(str(code.call), code.root)
        self._reference = load_function(code.reference, code.root) if code.reference else self.function
        self._setup = load_function(code.setup, code.root) if code.setup and not code.reference else None

    def pack(self, placed: Tensors) -> Tensors:
        return placed

    def reference(self, values: Tensors) -> Reference:
        def run(tensors: Tensors) -> Any:
            self._step("the reference")
            given = map_specs(self._case.params, lambda _, path: tensors[operand_name(path)])
            args = prepared(self._setup, given["args"]) if self._setup else given["args"]
            return self._reference(*args, **given["kwargs"])

        constant = [name for name, o in self._plan.operands.items() if not (o.spec.random or o.spec.file)]
        return unknown.derive(run, values, constant, own=self.origin == "self")


def prepared(setup: Callable[..., Any], args: Any) -> tuple[Any, ...]:
    """The call's arguments, from a `setup` that returns several of them or just one."""
    result = setup(*args)
    return tuple(result) if isinstance(result, tuple | list) else (result,)
