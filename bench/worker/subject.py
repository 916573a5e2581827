"""The very thing that is timed: one loop around one call, with the buffers that it is handed."""

from dataclasses import replace
from typing import Any

import torch

from bench.catalog.backends import backend_named
from bench.catalog.op import Plan
from bench.catalog.support import layout_of
from bench.records import Case
from bench.worker import clock
from bench.worker.backends import place
from bench.worker.backends.buffers import refill
from bench.worker.backends.devices import synchroniser
from bench.worker.code import load_function
from bench.worker.expression import Call, Name, source
from bench.worker.gate.judge import holds
from bench.worker.inputs.draws import Draw, Tensors
from bench.worker.program import Program, prepared


class Subject:
    def __init__(self, case: Case, plan: Plan, program: Program, draw: Draw) -> None:
        self._case, self._plan, self._program = case, plan, program
        self._device = backend_named(case.backend).device
        self._setup = load_function(case.code.setup, case.code.root) if case.code.setup else None
        self.draw = draw
        call, self._variables, self._watched = self._arrange(draw)
        self._variables["kernel"] = program.function
        statement = source(replace(call, function="kernel"))
        self._loop = clock.compile_loop(statement, self._variables, synchroniser(self._device))

    def run(self, calls: int) -> tuple[int, Any]:
        """The nanoseconds that so many calls take, and the last one's output."""
        return self._loop(calls, **self._variables)

    @property
    def inputs(self) -> Tensors:
        """The operands that the call is handed as they are, by name."""
        return {name: self._variables[variable] for name, variable in self._watched.items()}

    def load(self, draw: Draw) -> None:
        """Puts other values in the same buffers."""
        self.draw = draw
        for variable, value in self._arrange(draw)[1].items():
            self._variables[variable] = refill(self._variables[variable], value)

    def restore(self, names: list[str]) -> None:
        """Undoes what the call did to these inputs."""
        fresh = self._arrange(self.draw)[1] if names else {}
        for variable in map(self._watched.__getitem__, names):
            self._variables[variable] = refill(self._variables[variable], fresh[variable])

    def _placed(self, name: str, draw: Draw) -> torch.Tensor:
        operand = self._plan.operands[name]
        return place(draw.values[name], operand.spec, layout_of(operand, self._case), self._device)

    def _arrange(self, draw: Draw) -> tuple[Call, dict[str, Any], dict[str, str]]:
        """The call, its variables, and the variable that holds each operand."""
        program = self._program
        placed = program.pack({name: self._placed(name, draw) for name in draw.values})
        variables: dict[str, Any] = {program.variables[name]: tensor for name, tensor in placed.items()}
        if not self._setup:
            return program.call, variables, program.variables
        args = prepared(self._setup, eval(source(program.call.args), {"torch": torch}, variables))
        handed = {f"argument{position}": value for position, value in enumerate(args)}
        watched = {
            name: variable
            for name, tensor in placed.items()
            for variable, value in handed.items()
            if value is tensor and holds(tensor, draw.values[name])
        }
        return replace(program.call, args=tuple(map(Name, handed))), variables | handed, watched
