"""How the worker calls a built-in op, and the references that it checks the result against."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import torch

from bench.serialisation import Json
from bench.worker.gate.bounds.builtin_bounds import ExactValue, Precision
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels.call_source import Call, Name

ExactValues = dict[str, ExactValue]


@dataclass(frozen=True)
class OpDefinition:
    """The references are given float64 operands, which they must not write to."""

    # The call to torch. A user's `call:` is given the same arguments.
    call: Callable[[Json], Call]
    # Gives the exact "output", and each operand that the call changes.
    forward: Callable[[Json, Tensors, Precision], ExactValues]
    # Given the output's gradient, gives that of each floating input and weight.
    backward: Callable[[Json, Tensors, torch.Tensor, Precision], ExactValues]
    # Gives a mask of the outputs at a tie or a kink, where several gradients are right.
    kinks: Callable[[Json, Tensors, Precision], torch.Tensor] | None = None
    # Whether no element depends on another, so that no honest kernel turns an Inf into a NaN.
    elementwise: bool = False
    # Whether a kernel may skip masked products, so that a NaN reaches a gradient in only some kernels.
    skips_masked: bool = False
    # By the input's layout: given each operand's layout, gives the untimed calls that prepack operands.
    pack: Mapping[str, Callable[[Json, Mapping[str, str]], dict[str, Call]]] = field(default_factory=dict)
    # Replaces `call` on these layouts.
    call_by_layout: Mapping[str, Callable[[Json], Call]] = field(default_factory=dict)
    # The arguments of a user's `call:`, where torch has no single function for the op.
    users_call: Callable[[Json], Call] | None = None
    # Replaces this definition on other devices than the CPU.
    off_cpu: "OpDefinition | None" = None
    # Given the backend's layout, the output and the inputs, raises `wrong` for a wrong layout or an alias.
    check_form: Callable[[Json, str, torch.Tensor, Tensors], None] | None = None


def optional(name: str, present: bool) -> Name | None:
    return Name(name) if present else None
