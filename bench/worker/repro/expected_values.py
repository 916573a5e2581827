"""What the script checks against: the gate's own references and bounds, as plain tensors."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from bench.catalog.variations import GRADIENT
from bench.worker.gate.answers.right_answers import picked_keys
from bench.worker.gate.reference import Expected, Reference, widened
from bench.worker.inputs.input_values import Draw


class NotInScript(Exception):
    """The gate's check of this case is more than the script can repeat."""


def save_expected(
    folder: Path,
    reference_for: Callable[[Draw], Reference],
    first: Draw,
    renewed: Draw,
    watched: Sequence[str],
    operands: Sequence[str],
) -> None:
    reference = reference_for(first)
    outputs = _listed(reference)
    exact = torch.zeros((), dtype=torch.float64)
    inputs = [
        _plain(f"{name} after the call", replace(reference.inputs[name], dtype=None))
        if name in reference.inputs
        else _plain(
            f"{name}, which the call should leave alone,",
            Expected(widened(first.values[name].to_dense()), exact, None),
        )
        for name in watched
    ]
    saved = {
        "first": outputs + inputs,
        # An in-place op, or the generator of a random one, has moved on by then.
        "again": [] if reference.inputs or reference.generator_state is not None else outputs,
        "new values": {name: renewed.values[name].to_dense() for name in watched},
        "renewed": _listed(reference_for(renewed)) if watched else [],
    }
    seeds = [
        first.arranged(GRADIENT, seed.clone()) for name, seed in first.values.items() if name not in operands
    ]
    torch.save(_owned(saved, {}) | {"seeds": seeds}, folder / "expected.pt")


def _listed(reference: Reference) -> list[tuple[Any, ...]]:
    if reference.factors or any(each.free_axis is not None for each in reference.outputs.values()):
        raise NotInScript("its results are right in more than one order or basis")
    return [_plain(name, expected) for name, expected in reference.outputs.items()]


def _plain(name: str, expected: Expected) -> tuple[Any, ...]:
    """A name, a value, a bound that spans the right answers, a dtype, what indices pick, and NaN's rules."""
    value, bound = expected.value, expected.allowed
    rules = expected.nan_is_open, expected.nan_may_spread
    if choice := expected.choice:
        key, bound = picked_keys(choice, value)
        return name, key, 2 * bound, expected.dtype, (choice.keys, choice.slots // choice.picks), rules
    if jumps := expected.jumps:
        bound = bound.maximum((jumps.centre - value.double()).abs() + jumps.radius)
    if expected.sign_groups is not None:
        bound = bound + 2 * value.abs() * (expected.sign_groups > 0)
    if expected.at_nan is not None:
        bound = torch.where(expected.at_nan, torch.inf, bound)
    return name, value, bound, expected.dtype, None, rules


def _owned(value: Any, copies: dict[int, torch.Tensor]) -> Any:
    """A copy in which each tensor owns its memory: those from the cache are views of one mapped file."""
    if isinstance(value, torch.Tensor):
        if id(value) not in copies:
            copies[id(value)] = value.clone()
        return copies[id(value)]
    if isinstance(value, dict):
        return {name: _owned(item, copies) for name, item in value.items()}
    return [_owned(item, copies) for item in value] if isinstance(value, list | tuple) else value
