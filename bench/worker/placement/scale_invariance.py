"""Finds the inputs whose scale does not matter, as a normalisation's does not.

Scaling such an input gives the old answer again, so a kernel that had remembered that answer would pass.
"""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any

import torch

from bench.worker.gate.derived.operator_call import LARGE_OPERAND, Watcher
from bench.worker.gate.derived.uncompiled import uncompiled
from bench.worker.gate.observed_output import observe
from bench.worker.gate.reference import in_float64, is_float8, widened
from bench.worker.gate.slices import Slicing
from bench.worker.inputs.input_values import Tensors
from bench.worker.inputs.random_values import seed_kernels

UNMOVED = 1e-3  # of an output's norm: the most that an epsilon inside a normalisation moves it...
UNMOVED_ROUNDINGS = 4  # ...or so many of its dtype's roundings, if that is more


def scaled(values: torch.Tensor, factor: float) -> torch.Tensor:
    """In its own dtype, even if that is float8, in which torch cannot multiply."""
    return (values.float() * factor).to(values.dtype) if is_float8(values.dtype) else values * factor


def rolled(values: torch.Tensor, steps: int) -> torch.Tensor:
    """Along every axis alike, which keeps a matrix symmetric, or positive definite."""
    return values.roll([steps] * values.dim(), list(range(values.dim())))


def inputs_to_roll(
    run: Callable[[Tensors], Any],
    values: Tensors,
    names: Iterable[str],
    factor: float,
    slicing: Slicing | None,
) -> set[str]:
    """Those of `names` that can be scaled by `factor` to no effect, and that can be rolled instead."""

    def outputs(changed: Tensors) -> Tensors | None:
        for convert in torch.clone, lambda tensor: in_float64(tensor).clone():  # it need take only one kind
            try:
                seed_kernels(0)
                inputs = {name: convert(tensor) for name, tensor in (values | changed).items()}
                with Watcher() if has_half else nullcontext():  # which keeps large products quick
                    output = run(inputs)
                return observe(output).tensors
            except Exception:
                continue
        return None

    def needs_rolling(name: str, before: Tensors) -> bool:
        after, dtype = outputs({name: scaled(values[name], factor)}), values[name].dtype
        limit = max(UNMOVED, UNMOVED_ROUNDINGS * torch.finfo(dtype).eps)
        if not (after and _are_close(before, after, limit)):
            return False
        return bool(outputs({name: rolled(values[name], 1)}))

    free = [name for name in names if _has_no_pattern(values[name])]
    values = values | slicing.inputs_at(values, slicing.sample()) if slicing else values
    has_half = any(
        t.dtype in (torch.float16, torch.bfloat16) and t.numel() > LARGE_OPERAND for t in values.values()
    )
    with torch.random.fork_rng(devices=[]), uncompiled():
        first = outputs({}) if free else None
        return {name for name in free if first and needs_rolling(name, first)}


def _has_no_pattern(values: torch.Tensor) -> bool:
    """A triangular matrix, for one, would be outside the kernel's domain once it was rolled."""
    if values.layout != torch.strided or not values.dim():
        return False
    values = values.float() if is_float8(values.dtype) else values
    if not (values.sum().isfinite() or values.isfinite().all()):
        return False
    has_corners = (
        values.dim() > 1 and values.numel() and values[..., 0, -1].any() and values[..., -1, 0].any()
    )
    is_triangular = (
        values.dim() > 1 and not has_corners and not (values.triu(1).any() and values.tril(-1).any())
    )
    return not (is_triangular and min(values.shape[-2:]) > 1)


def _are_close(first: Tensors, second: Tensors, limit: float) -> bool:
    before, after = ([widened(t.to_dense()).double() for t in each.values()] for each in (first, second))
    if [t.shape for t in before] != [t.shape for t in after]:
        return False
    return all((a - b).norm() <= limit * a.norm() for a, b in zip(before, after, strict=True))
