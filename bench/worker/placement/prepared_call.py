"""A call that is ready to be checked and timed: one statement, and the buffers that it is given."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, Protocol

import torch

from bench.catalog.backends import backend_named
from bench.catalog.op import Workload
from bench.catalog.support import held_operands, layout_of
from bench.records import Case
from bench.worker.gate.comparing.observed_output import Observation, observe_canonical
from bench.worker.inputs.input_values import Draw, Tensors
from bench.worker.kernels.call_source import Call, Name, source
from bench.worker.kernels.program import Program, setup_arguments
from bench.worker.kernels.user_code import load_function
from bench.worker.measure.cold_cache import Variables
from bench.worker.placement.buffers import fits_in, holds, refill
from bench.worker.placement.layouts import place
from bench.worker.placement.modes import mode_for
from bench.worker.placement.modes.mode import ModeInput
from bench.worker.placement.module_wrapper import build_module


class PreparedCall(Protocol):
    statement: str  # calls `kernel`
    kernel: Callable[..., Any]
    variables: Variables  # the rest of the statement's names
    renewable: list[str]  # the operands that can be given new values

    @property
    def draw(self) -> Draw:
        """The values that the variables hold."""

    @property
    def inputs(self) -> Tensors:
        """The operands that the call is handed as they are, by name."""

    def load(self, draw: Draw) -> None:
        """Puts other values in the same buffers."""

    def restore(self, names: list[str], copies: list[Variables]) -> None:
        """Undoes what the call did to these inputs, in each of the copies."""

    def observe(self, output: Any) -> Observation: ...


class Forward:
    """A case's forward call, on inputs in the backend's layout and prepared in the case's mode."""

    def __init__(
        self, case: Case, workload: Workload, program: Program, kernel: Callable[..., Any], draw: Draw
    ) -> None:
        self._case, self._workload, self._program = case, workload, program
        self._device, self._mode = backend_named(case.backend).device, mode_for(case)
        self._setup = load_function(case.code.setup, case.code.root) if case.code.setup else None
        self._placed: Tensors = {}
        self._opaque = [name for name in program.packing if workload.operands[name].opaque]
        self._notes: list[str] = []
        self.draw, self.kernel, self.canonical = draw, kernel, program.canonical
        call, self.variables, self._input_variables = self._place_inputs(draw)
        self.leaves = self._placed  # the operands as they were placed, before any `setup`
        self.renewable = list(workload.operands)
        self.statement = source(replace(call, function="kernel"))
        if self._mode.spec.module:
            self._wrap_in_module(call)

    @property
    def inputs(self) -> Tensors:
        return {name: self.variables[variable] for name, variable in self._input_variables.items()}

    def load(self, draw: Draw) -> None:
        self.draw = draw
        if self._setup and self._case.pass_ == "backward":  # the graph runs through `setup`, from new leaves
            self.variables, self.leaves = self.copy(), self._placed
            return
        fresh = self._sources()
        self.variables = {name: refill(old, fresh[name]) for name, old in self.variables.items()}
        self.leaves = {**self.leaves, **self.inputs}

    def copy(self) -> Variables:
        """The same values in other buffers."""
        return self.copy_with_leaves()[0]

    def copy_with_leaves(self) -> tuple[Variables, Tensors]:
        fresh = self._place_inputs(self.draw)[1]
        leaves = {
            name: (self._placed if name in self.renewable else self.leaves)[name] for name in self.leaves
        }
        return {name: fresh[name] for name in self.variables}, leaves

    def restore(self, names: list[str], copies: list[Variables]) -> None:
        fresh = self._sources() if names else {}
        for variable in map(self._input_variables.__getitem__, names):
            for copy in copies:
                copy[variable] = refill(copy[variable], fresh[variable])

    def observe(self, output: Any) -> Observation:
        self._program.check_form(output, self.inputs)
        seen = observe_canonical(output, self.canonical)
        seen.notes += self._notes
        return seen

    def _sources(self) -> Variables:
        """What to refill the variables from: the draw itself, unless its values have to be converted."""
        drawn = {variable: self.draw.values[name] for name, variable in self._input_variables.items()}
        is_plain = drawn.keys() == self.variables.keys() and not (self._setup or self._program.packing)
        fit = is_plain and all(fits_in(old, drawn[name]) for name, old in self.variables.items())
        return drawn if fit else self.copy()

    def _packed(self, placed: Tensors, skipped: Collection[str] = ()) -> Tensors:
        calls = ((name, call) for name, call in self._program.packing.items() if name not in skipped)
        return placed | {name: eval(source(call), {"torch": torch}, dict(placed)) for name, call in calls}

    def _place_inputs(self, draw: Draw) -> tuple[Call, Variables, dict[str, str]]:
        """The call, its variables, and the variable that holds each operand."""
        program, operands = self._program, self._workload.operands
        self._placed = placed = self._packed(
            {
                name: draw.arranged(
                    name, place(draw.values[name], operand.spec, layout_of(operand, self._case), self._device)
                )
                for name, operand in operands.items()
            }
        )
        for name in placed if self._case.pass_ == "backward" else ():
            placed[name].requires_grad_(operands[name].differentiable)
        variables: Variables = {program.variables[name]: tensor for name, tensor in placed.items()}
        if not self._setup:
            return (
                program.call,
                variables,
                {n: v for n, v in program.variables.items() if n not in self._opaque},
            )
        args = setup_arguments(self._setup, eval(source(program.call.args), {"torch": torch}, variables))
        handed = {f"argument{position}": value for position, value in enumerate(args)}
        input_variables = {
            name: variable
            for name, tensor in placed.items()
            for variable, value in handed.items()
            if value is tensor and holds(tensor, draw.values[name])
        }
        call = replace(program.call, args=tuple(map(Name, handed)))
        return (
            call,
            {name: value for name, value in (variables | handed).items() if call.reads(name)},
            input_variables,
        )

    def _wrap_in_module(self, call: Call) -> None:
        program = self._program
        weights = {name: program.variables[name] for name in held_operands(self._case, self._workload)}
        if self._setup:  # which of its results are weights is unknown
            weights = {}
        # Only tensors can be arguments of `forward`.
        held = {
            name: value
            for name, value in self.variables.items()
            if name in weights.values() or not isinstance(value, torch.Tensor)
        }
        self.variables = {name: value for name, value in self.variables.items() if name not in held}
        self._input_variables = {
            name: var for name, var in self._input_variables.items() if var in self.variables
        }
        self.renewable = [name for name in self.renewable if name not in weights]
        self.statement = f"kernel({', '.join(self.variables)})"
        if whole := self._case.op == "model":  # as a submodule, so that its weights are frozen and saved
            held["kernel"] = self.kernel
        module = build_module(call, self.kernel, list(self.variables), held)

        def repack(loaded: Any) -> None:
            saved = {name: getattr(loaded, variable) for name, variable in weights.items()}
            packed = self._packed(self.leaves | saved, self._opaque)
            for name, variable in weights.items():
                setattr(loaded, variable, packed[name])

        given = ModeInput(module, tuple(self.copy().values()), repack, self._notes if whole else None)
        self.kernel = self._mode.prepare(given)
        if self._case.pass_ == "backward":  # a loaded module has weights of its own
            for name, variable in weights.items():
                wanted = self._workload.operands[name].differentiable
                self.leaves[name] = (
                    getattr(self.kernel, variable).requires_grad_() if wanted else self.leaves[name]
                )
        self._mode.warm_up(lambda: self.kernel(*self.copy().values()))
