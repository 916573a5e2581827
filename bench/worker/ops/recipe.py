"""What the worker knows of a built-in op."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from bench.records import Json
from bench.worker.expression import Call, Name
from bench.worker.gate.bounds import Estimate, Precision
from bench.worker.inputs.draws import Tensors

Estimates = dict[str, Estimate]


@dataclass(frozen=True)
class Recipe:
    # The call, with torch's own signature, which a user's `call:` is given too.
    call: Callable[[Json], Call]
    # From float64 operands to "output", and to each operand that the call changes.
    forward: Callable[[Json, Tensors, Precision], Estimates]
    # By the input's layout: what is done to the placed operands once, outside the clock.
    pack: Mapping[str, Callable[[Json, Tensors], Tensors]] = field(default_factory=dict)


def optional(name: str, present: bool) -> Name | None:
    return Name(name) if present else None
