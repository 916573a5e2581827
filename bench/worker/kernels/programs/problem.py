"""A problem in KernelBench's form. Its `Model`, in float64, judges itself or a solution's `ModelNew`."""

import ast
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

from bench import wording
from bench.catalog.backends import backend_of
from bench.catalog.memory_cost import require_memory
from bench.records import Case, CaseFailure, resolve_path
from bench.serialisation import Json
from bench.worker.gate.bounds.other_algorithms import cudnn_layers
from bench.worker.gate.reference import Mismatch
from bench.worker.inputs.disk_cache import Cache, this_side
from bench.worker.inputs.input_values import Tensors
from bench.worker.inputs.problem_inputs import ProblemInputs
from bench.worker.kernels.models.loading import attribute_tensors, seed_everything, weights_checksum
from bench.worker.kernels.programs.model import Model
from bench.worker.kernels.programs.problem_sizes import MemoryGuard, shrunk, stated_sizes
from bench.worker.kernels.user_code import assigned_names, load_function
from bench.worker.placement.layouts import LAYOUTS
from bench.worker.process.error_messages import describe

MODEL_COPIES = 4  # of its weights: the problem's, the solution's, and one in float64
_OTHER_WEIGHTS = "its weights are not the model's, so see that it makes its layers in the same order"


def _problem_file(case: Case) -> str:
    return str(case.code.reference).rpartition(":")[0]


def _seeded_call(
    case: Case, name: str, *args: Any, seed: int = 0, guard: AbstractContextManager[Any] | None = None
) -> Any:
    """Loads the function first, since a file may draw random numbers as it is imported."""
    # KernelBench runs a solution among the problem's names, so some solutions lean on its imports.
    problem = _problem_file(case)
    names_from = None if name.rpartition(":")[0] == problem else problem
    function = load_function(name, case.code.root, case.params["sizes"], names_from)
    seed_everything(seed)
    try:
        with guard or nullcontext():
            return function(*args)
    except CaseFailure:
        raise
    except Exception as error:
        raise CaseFailure("error", f"{name} raised {describe(error)}") from error


def with_final_sizes(case: Case, cache: Cache) -> tuple[Case, list[str]]:
    """With the sizes that `--shrink` chooses, and a note that says what they are."""
    file, given, limit = _problem_file(case), case.params["sizes"], case.params.get("shrink")
    path = resolve_path(case.code.root, file)
    known = assigned_names(path) if given or limit else []
    for name in (name for name in given if name not in known):
        raise CaseFailure(
            "error", f"{file} assigns no {name!r} at its top level{wording.suggestion(name, known)}"
        )
    if not limit:
        return case, []
    stated = {name: value for name, value in stated_sizes(path).items() if name not in given}

    def run(sizes: Json) -> None:
        # With a further constant the file is imported anew, so no meta tensor stays in the real module.
        model, get_init_inputs, get_inputs = (
            load_function(f"{file}:{name}", case.code.root, given | sizes | {"": "meta"})
            for name in ("Model", "get_init_inputs", "get_inputs")
        )
        inputs = get_inputs()
        with torch.no_grad():
            model(*get_init_inputs())(*inputs)

    facts, _ = cache.fetch(["sizes", str(path), case.params], lambda: (repr(shrunk(stated, run, limit)), {}))
    changed, largest = ast.literal_eval(facts)
    changes = ", ".join(f"{name} from {stated[name]} to {value}" for name, value in changed.items())
    notes = [f"--shrink changed {changes}"] * bool(changed)
    if largest > limit:
        notes.append(
            f"a tensor still has {largest:,} elements, since no size that {file} states can be halved"
        )
    return replace(case, params=case.params | {"sizes": given | changed}), notes


def problem_inputs(case: Case, cache: Cache, free_bytes: int) -> ProblemInputs:
    file = _problem_file(case)

    def require(total: int, largest: int) -> None:
        require_memory(case, 2 * total + largest, free_bytes)  # as drawn and as placed, and an output

    def get_inputs(seed: int) -> Any:
        with torch.random.fork_rng(devices=[]):
            return _seeded_call(case, f"{file}:get_inputs", seed=seed, guard=MemoryGuard(require))

    key = [case.code.root, file, case.params["sizes"], this_side()]
    return ProblemInputs(get_inputs, case, cache, key)


class Problem(Model):
    """As in KernelBench, a model is left in the mode that its constructor gives it, which is training."""

    def load_reference(self) -> None:
        code, self._dtype = self.case.code, getattr(torch, self.case.dtype)
        self._backend = backend_of(self.case)
        self.origin = "self" if code.call == code.reference else "suite"
        # A later visit seldom needs the problem's own model.
        self.weights = self._cache.fetch(
            ["weights", *self._key], lambda: (weights_checksum(self._module), {})
        )[0]

    def load(self) -> Callable[..., Any]:
        self.load_reference()
        # A solution compiles its kernels as it is imported.
        self._step("building its model", may_be_slow=True)
        self._converted = self._built(str(self.case.code.call), self._backend.device)
        return LAYOUTS[self._backend.layout].convert_model(self._converted, self._dtype)

    @cached_property
    def _module(self) -> torch.nn.Module:
        def require(total: int, largest: int) -> None:
            require_memory(self.case, MODEL_COPIES * total, self.free_bytes)

        with torch.random.fork_rng(devices=[]), _disable_current_modes():
            return self._built(str(self.case.code.reference), "cpu", MemoryGuard(require))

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

    def _built(self, name: str, device: str, guard: MemoryGuard | None = None) -> torch.nn.Module:
        """Converted in place, since a model that holds a compiled extension cannot be copied."""

        def moved(tensor: torch.Tensor) -> torch.Tensor:
            return tensor.to(device, self._dtype if tensor.dtype == torch.float32 else tensor.dtype)

        arguments = _seeded_call(self.case, f"{_problem_file(self.case)}:get_init_inputs")
        if not isinstance(arguments, list | tuple):
            raise CaseFailure(
                "error", f"get_init_inputs gave a {type(arguments).__name__}, and should give a list"
            )
        model = _seeded_call(self.case, name, *arguments, guard=guard)
        if not isinstance(model, torch.nn.Module):
            raise CaseFailure(
                "error", f"{name} gave a {type(model).__name__}, and should be a torch.nn.Module"
            )
        for module, attribute, tensor in attribute_tensors(model._apply(moved)):
            setattr(module, attribute, moved(tensor.detach()))
        return model
