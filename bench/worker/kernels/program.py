"""A case as something to run: its call, the variables that the call reads, and its reference."""

from collections.abc import Callable
from typing import Any, Protocol

import torch

from bench.worker.gate.answers.shared_references import Solver
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels.call_source import Call


class Program(Protocol):
    call: Call
    variables: dict[str, str]  # the call's name for each operand
    packing: dict[str, Call]  # by operand: what gives it the form that the kernel wants
    origin: str  # where the reference comes from, as in `Evidence.reference`

    @property
    def canonical(self) -> Callable[[Any], Any] | None:
        """The user's function that is applied to a result before it is compared, once it is loaded."""

    def load(self) -> Callable[..., Any]:
        """What `call.function` names. No code of the user's is loaded before this."""

    def run_reference(self, tensors: Tensors) -> Any:
        """The forward result by a route that autograd can follow."""

    def check_form(self, output: Any, inputs: Tensors) -> None:
        """Raises `wrong` for a fault that values do not show, such as a conversion that was not made."""

    def kinks(self, values: Tensors) -> torch.Tensor | None:
        """The elements of the output through which more than one gradient is right."""

    @property
    def solver(self) -> Solver:
        """For the case's pass, once it is loaded. A backward one is given the incoming gradients too."""


def setup_arguments(setup: Callable[..., Any], args: Any) -> tuple[Any, ...]:
    """The call's arguments, from a `setup` that returns several of them or just one."""
    result = setup(*args)
    return tuple(result) if isinstance(result, tuple | list) else (result,)
