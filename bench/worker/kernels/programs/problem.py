"""A problem in KernelBench's form. Its `Model`, in float64, judges itself or a solution's `ModelNew`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from bench import wording
from bench.catalog.backends import backend_of
from bench.records import Case, CaseFailure, resolve_path
from bench.worker.gate.other_algorithms import cudnn_layers
from bench.worker.gate.reference import Mismatch
from bench.worker.inputs.input_values import Tensors
from bench.worker.inputs.problem_inputs import ProblemInputs
from bench.worker.kernels.models.loading import attribute_tensors, seed_everything, weights_checksum
from bench.worker.kernels.programs.model import Model
from bench.worker.kernels.user_code import assigned_names, load_function
from bench.worker.placement.backends import LAYOUTS
from bench.worker.process.error_messages import describe

_OTHER_WEIGHTS = "its weights are not the model's, so see that it makes its layers in the same order"


def _problem_file(case: Case) -> str:
    return str(case.code.reference).rpartition(":")[0]


def _seeded_call(case: Case, name: str, *args: Any, seed: int = 0) -> Any:
    """Loads the function first, since a file may draw random numbers as it is imported."""
    # KernelBench runs a solution among the problem's names, so some solutions lean on its imports.
    problem = _problem_file(case)
    names_from = None if name.rpartition(":")[0] == problem else problem
    function = load_function(name, case.code.root, case.params["sizes"], names_from)
    seed_everything(seed)
    try:
        return function(*args)
    except Exception as error:
        raise CaseFailure("error", f"{name} raised {describe(error)}") from error


def problem_inputs(case: Case) -> ProblemInputs:
    file = _problem_file(case)

    def get_inputs(seed: int) -> Any:
        with torch.random.fork_rng(devices=[]):
            return _seeded_call(case, f"{file}:get_inputs", seed=seed)

    known = assigned_names(resolve_path(case.code.root, file)) if case.params["sizes"] else []
    for name in (name for name in case.params["sizes"] if name not in known):
        raise CaseFailure(
            "error", f"{file} assigns no {name!r} at its top level{wording.suggestion(name, known)}"
        )
    return ProblemInputs(get_inputs, case.dtype)


class Problem(Model):
    """As in KernelBench, a model is left in the mode that its constructor gives it, which is training."""

    def load(self) -> Callable[..., Any]:
        code, self._dtype = self.case.code, getattr(torch, self.case.dtype)
        self._backend = backend_of(self.case)
        self.origin = "self" if code.call == code.reference else "suite"
        self._module = self._built(str(code.reference), "cpu")
        self.weights = weights_checksum(self._module)
        self._step(
            "building its model", may_be_slow=True
        )  # a solution compiles its kernels as it is imported
        self._converted = self._built(str(code.call), self._backend.device)
        return LAYOUTS[self._backend.layout].convert_model(self._converted, self._dtype)

    @contextmanager
    def locating_failure(self, values: Tensors) -> Iterator[None]:
        try:
            yield
        except Mismatch as mismatch:
            own, wanted = (dict(model.named_parameters()) for model in (self._converted, self._module))
            if any(not wanted[name].equal(own[name].cpu().to(wanted[name])) for name in own.keys() & wanted):
                raise Mismatch(f"{mismatch.reason}; {_OTHER_WEIGHTS}", mismatch.bound_used) from mismatch
            raise

    def _product_dtype(self, values: Tensors) -> torch.dtype | None:
        has_tf32 = self._backend.cudnn_tf32 and cudnn_layers(self.run_reference, values).found
        return torch.float16 if has_tf32 else super()._product_dtype(values)

    def _built(self, name: str, device: str) -> torch.nn.Module:
        """Converted in place, since a model that holds a compiled extension cannot be copied."""

        def moved(tensor: torch.Tensor) -> torch.Tensor:
            return tensor.to(device, self._dtype if tensor.dtype == torch.float32 else tensor.dtype)

        arguments = _seeded_call(self.case, f"{_problem_file(self.case)}:get_init_inputs")
        if not isinstance(arguments, list | tuple):
            raise CaseFailure(
                "error", f"get_init_inputs gave a {type(arguments).__name__}, and should give a list"
            )
        model = _seeded_call(self.case, name, *arguments)
        if not isinstance(model, torch.nn.Module):
            raise CaseFailure(
                "error", f"{name} gave a {type(model).__name__}, and should be a torch.nn.Module"
            )
        for module, attribute, tensor in attribute_tensors(model._apply(moved)):
            setattr(module, attribute, moved(tensor.detach()))
        return model
