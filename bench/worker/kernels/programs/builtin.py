"""A built-in op, called and checked as its definition says."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch

from bench.catalog.backends import backend_named
from bench.catalog.op import Workload
from bench.catalog.support import layout_of
from bench.records import Case
from bench.worker.gate.answers.slices import Slicing, Trial, find_slicing
from bench.worker.gate.bounds.builtin_bounds import Precision
from bench.worker.gate.bounds.other_algorithms import SPLIT_K, Algorithm, may_split_k, winograd_algorithms
from bench.worker.gate.reference import Expected, Reference, widened
from bench.worker.inputs.input_values import Tensors
from bench.worker.inputs.operator_arguments import with_constants
from bench.worker.kernels.call_source import Name, source
from bench.worker.kernels.ops import DEFINITIONS
from bench.worker.kernels.user_code import load_function
from bench.worker.placement.backward_pass import gradient_name, seed_name


class BuiltInOp:
    origin = "builtin"
    canonical = None
    own = False
    modules = tuple[torch.nn.Module, ...]

    def __init__(self, case: Case, workload: Workload) -> None:
        self._case, self._workload, self._definition = case, workload, DEFINITIONS[case.op]
        backend = backend_named(case.backend)
        if backend.device != "cpu":
            self._definition = self._definition.off_cpu or self._definition
        self._layout = backend.layout
        self._precision = Precision.of(case, workload)
        self.variables = {name: name for name in workload.operands}
        self.call = self._definition.call_by_layout.get(backend.layout, self._definition.call)(case.params)
        if case.code.call:
            signature = self._definition.users_call(case.params) if self._definition.users_call else self.call
            self.call = replace(
                signature,
                function="kernel",
                kwargs={**signature.kwargs, **with_constants(case.code.kwargs, Name)},
            )
        layouts = {name: layout_of(operand, case) for name, operand in workload.operands.items()}
        pack = self._definition.pack.get(layouts["input"])
        packing = pack(case.params, layouts).items() if pack else ()
        self.packing = {n: c for n, c in packing if not (case.code.call and workload.operands[n].opaque)}

    def load(self) -> Callable[..., Any]:
        code = self._case.code
        return load_function(code.call or self.call.function, code.root)

    def run_reference(self, tensors: Tensors) -> Any:
        return eval(source(self._definition.call(self._case.params)), {"torch": torch}, dict(tensors))

    def check_form(self, output: Any, inputs: Tensors) -> None:
        if self._definition.check_form and isinstance(output, torch.Tensor):
            self._definition.check_form(self._case.params, self._layout, output, inputs)

    def kinks(self, values: Tensors) -> torch.Tensor | None:
        find = self._definition.kinks
        return find(self._case.params, self._widened(values), self._precision) if find else None

    def other_algorithms(self) -> list[Algorithm]:
        where = self._precision.dtype, backend_named(self._case.backend).device, bool(self._case.code.call)
        return [SPLIT_K] * may_split_k(*where) + winograd_algorithms(*where)

    @property
    def solver(self) -> "BuiltInOp":
        return self

    def solve(self, values: Tensors) -> "_Solution":
        return _Solution(self, self._widened(values))

    def slicing(self, values: Tensors) -> Slicing | None:
        def trial(some: Tensors, slicing: Slicing) -> Trial:
            reference = self.reference(some)
            if not reference.inputs.keys() <= slicing.inputs.keys():
                raise ValueError("it writes to an input that every slice reads")
            return Trial([each.value for each in reference.outputs.values()], [])

        return find_slicing(values, trial)

    def reference(self, values: Tensors, algorithm: Algorithm | None = None) -> Reference:
        params, operands, sums = self._case.params, self._widened(values), not self._definition.elementwise
        winograd = algorithm.filter_size if algorithm else 0
        precision = replace(self._precision, split_k=algorithm is SPLIT_K, winograd=winograd)
        if self._case.pass_ == "backward":
            exact_values = self._definition.backward(params, operands, operands.pop(seed_name(0)), precision)
            # Autograd itself gives each gradient the dtype of its operand.
            gradients = {
                gradient_name(n): Expected(
                    e.value, e.bound(precision), None, sums, self._definition.skips_masked
                )
                for n, e in exact_values.items()
            }
            return Reference("gradients", gradients)
        exact_values = self._definition.forward(params, operands, precision)
        expected = {
            name: Expected(e.value, e.bound(precision), self._case.dtype, sums)
            for name, e in exact_values.items()
        }
        return Reference("tensor", {"output": expected.pop("output")}, expected)

    def _widened(self, values: Tensors) -> Tensors:
        sparse = [name for name, operand in self._workload.operands.items() if operand.sparse_reference]
        return {name: widened(t if name in sparse else t.to_dense()) for name, t in values.items()}


@dataclass(frozen=True)
class _Solution:
    """Its bounds come with its values, so there is nothing further to derive."""

    op: BuiltInOp
    values: Tensors

    def on(self, rows: Tensors) -> Reference:
        return self.op.reference(self.values | {name: widened(t).contiguous() for name, t in rows.items()})

    def full(self, like: Reference | None = None) -> Reference:
        return self.on({})

    first = rough = medians = full
