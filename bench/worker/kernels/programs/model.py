"""A whole module, judged by a float64 copy of itself."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import torch

from bench.catalog.backends import backend_named
from bench.records import CaseFailure
from bench.worker.gate.derived.derivation import product_dtype
from bench.worker.gate.first_wrong_layer import first_wrong_layer, raised_in
from bench.worker.gate.reference import Mismatch, Reference
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels.models.conversion import cast, converted
from bench.worker.kernels.models.loading import load_model, part_of, weights_checksum
from bench.worker.kernels.models.module_call import ModuleCall
from bench.worker.kernels.programs.custom import CustomOp
from bench.worker.process.error_messages import describe


class Model(CustomOp):
    weights = 0  # their checksum, once it is loaded

    def load(self) -> Callable[..., Any]:
        code, self._dtype = self.case.code, getattr(torch, self.case.dtype)
        self._backend = backend_named(self.case.backend)
        model = load_model(str(code.call), code.root)
        self._module = cast(part_of(model, self.case.params.get("module", "")), self._dtype)
        if any(map(torch.nn.parameter.is_lazy, self._module.parameters())):
            raise CaseFailure(
                "error", "the model has lazy layers with no weights yet: call the model once in its factory"
            )
        self.weights = weights_checksum(self._module)
        self._converted = converted(self._module, self._backend, self._dtype)
        return self._converted

    def run_reference(self, tensors: Tensors) -> Any:
        whole = self._whole(tensors)
        return whole.run(whole.module, whole.tensors)

    def reference(self, values: Tensors) -> Reference:
        constant = [self.variables[name] for name in self.constant]
        found = self._whole(values).reference(self._dtype, self._product_dtype(values), constant)
        changed = {name: found.inputs[var] for name, var in self.variables.items() if var in found.inputs}
        return replace(found, inputs=changed)

    @contextmanager
    def locating_failure(self, values: Tensors) -> Iterator[None]:
        """Adds to a failure on these values the FQN at which it arises."""
        try:
            yield
        except Mismatch as mismatch:
            self._step("the search for the layer that is wrong", may_be_slow=True)
            torch.set_num_threads(self.case.threads)  # a fault may need them
            fqn = first_wrong_layer(self._whole(values), self.case).fqn
            where = f"at {fqn}" if fqn else "in the model's own forward (each submodule is right on its own)"
            reason = f"the model first goes wrong {where}; in the model's result, {mismatch.reason}"
            raise Mismatch(reason, mismatch.bound_used) from mismatch
        except CaseFailure:
            raise
        except Exception as error:
            if (running := raised_in(self._converted, error)) is None:
                raise
            raise CaseFailure("error", f"in {running}, {describe(error)}") from error

    def _product_dtype(self, values: Tensors) -> torch.dtype | None:
        return product_dtype(self._backend)

    def _whole(self, values: Tensors) -> ModuleCall:
        tensors = {variable: values[name].to_dense() for name, variable in self.variables.items()}
        return ModuleCall("", self._module, self.call, tensors)
