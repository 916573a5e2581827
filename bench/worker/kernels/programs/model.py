"""A whole module, judged by a float64 copy of itself."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from bench.catalog.backends import backend_named
from bench.catalog.modes import MODES
from bench.catalog.op import Workload
from bench.catalog.ops.custom import map_specs, operand_name
from bench.records import Case, CaseFailure
from bench.worker.gate.checking.first_wrong_layer import first_wrong_layer, raised_in
from bench.worker.gate.checking.other_weights import OtherWeights
from bench.worker.gate.derived.derivation import DerivedSolver
from bench.worker.gate.reference import Mismatch
from bench.worker.inputs.disk_cache import Cache, this_side
from bench.worker.inputs.input_values import Inputs, Tensors
from bench.worker.kernels.models.loading import cast, converted, kept, last_loaded, part_of
from bench.worker.kernels.models.module_call import ModuleCall, module_solver
from bench.worker.kernels.models.steps import as_step, model_of, updating
from bench.worker.kernels.programs.custom import CustomOp
from bench.worker.process.error_messages import describe


class Model(CustomOp):
    weights = 0  # their checksum, once it is loaded

    def __init__(
        self,
        case: Case,
        workload: Workload,
        step: Callable[..., None],
        cache: Cache,
        free_bytes: int,
        data: Path,
    ) -> None:
        super().__init__(case, workload, step)
        self._cache, self._key, self.free_bytes = cache, [case.id, case.code.root, this_side()], free_bytes
        self._data = data

    def load(self) -> Callable[..., Any]:
        code, self._dtype = self.case.code, getattr(torch, self.case.dtype)
        self._backend = backend_named(self.case.backend)

        def load_part() -> torch.nn.Module:
            part = part_of(last_loaded(str(code.call), code.root), self.case.params.get("module", ""))
            if any(map(torch.nn.parameter.is_lazy, part.parameters())):
                raise CaseFailure(
                    "error",
                    "the model has lazy layers with no weights yet: call the model once in its factory",
                )
            return as_step(cast(part, self._dtype), self.case.params, example)

        def example() -> Any:
            values = Inputs(self.workload, self.case.dtype, self._cache, self._data).draw().values
            return map_specs(self.case.params, lambda _, path: values[operand_name(path)])

        self._part, self.weights = kept(load_part, str(code.call), code.root, self._cache, self._key)
        self._converted = updating(converted(self._module, self._backend, self._dtype), self.case.params)
        return self._converted

    @cached_property
    def _module(self) -> torch.nn.Module:
        """Dense, on the CPU and in the case's dtype."""
        return self._part

    def run_reference(self, tensors: Tensors) -> Any:
        return self._whole(tensors).run(self._module)

    @cached_property
    def solver(self) -> DerivedSolver:
        def run(module: Any, tensors: Tensors) -> Any:
            return self._whole(tensors).run(module)

        return module_solver(lambda: self._module, run, self._dtype, self._product_dtype, self.constant)

    def other_weights(self) -> OtherWeights:
        """TorchScript and mkldnn copy the weights when they convert a model, which is too slow to repeat."""
        mode = MODES[self.case.mode]
        is_copied = self._backend.layout == "mkldnn" or (mode.module and not mode.compiles)
        return OtherWeights(lambda: [self._module], [self._converted], fixed=is_copied)

    @contextmanager
    def locating_failure(self, values: Tensors) -> Iterator[None]:
        """Adds to a failure on these values the FQN at which it arises."""
        try:
            yield
        except Mismatch as mismatch:
            if "step" in self.case.params:  # its layers cannot run apart from their cache or their graph
                raise
            self._step("the search for the layer that is wrong", may_be_slow=True)
            torch.set_num_threads(self.case.threads)  # a fault may need them
            fqn = first_wrong_layer(self._whole(values), self.case).fqn
            where = f"at {fqn}" if fqn else "in the model's own forward (each submodule is right on its own)"
            reason = f"the model first goes wrong {where}; in the model's result, {mismatch.reason}"
            raise Mismatch(reason, mismatch.bound_used) from mismatch
        except CaseFailure:
            raise
        except Exception as error:
            if (running := raised_in(model_of(self._converted), error)) is None:
                raise
            raise CaseFailure("error", f"in {running}, {describe(error)}") from error

    def _whole(self, values: Tensors) -> ModuleCall:
        tensors = {variable: values[name].to_dense() for name, variable in self.variables.items()}
        return ModuleCall("", self._module, self.call_with(self.case.code.kwargs_of_reference), tensors)
