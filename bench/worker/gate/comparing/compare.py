"""Compares a call's observed output with its reference, element by element."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch

from bench import wording
from bench.worker.gate.answers.right_answers import nearest_right_answers
from bench.worker.gate.comparing.accuracy import CHUNK
from bench.worker.gate.comparing.diagnosis import diagnose
from bench.worker.gate.comparing.observed_output import Observation
from bench.worker.gate.derived.factorisations import canonical_form
from bench.worker.gate.reference import Expected, Mismatch, Reference, dtype_name, widened
from bench.worker.inputs.input_values import Tensors

MIN_BOUND = 1e-300  # stands for a bound of zero when dividing by it
FLOOR_USED = 0.5  # what an error at its floor counts as: the floor is about half of a well-conditioned bound
MAX_STRUCTURE_LENGTH = 200  # characters of one that a reason quotes


@dataclass(frozen=True)
class Rows:
    """Where some rows stand in a whole result, and which of its elements are wrong."""

    axis: int
    numbers: torch.Tensor
    wrong: torch.Tensor
    is_certain: bool  # or some of those have only failed their floors


def require_same_structure(seen: Observation, reference: Reference) -> None:
    if seen.structure != reference.structure:
        given, wanted = (each.structure[:MAX_STRUCTURE_LENGTH] for each in (seen, reference))
        raise Mismatch(f"the call returned {given}, and the reference {wanted}")


def paired(seen: Observation, reference: Reference) -> tuple[Tensors, dict[str, Expected]]:
    """Each output, and the right answer that is nearest to it. Raises Mismatch if their forms differ."""
    require_same_structure(seen, reference)
    got, expected = canonical_form(seen.tensors, reference.factors), dict(reference.outputs)
    for name, each in reference.outputs.items():
        require_same_form(name, got[name], each)
        if name in seen.absent and (each.value.abs() > each.allowed).any():
            raise Mismatch(f"{name} is None, and the reference's is not zero")
        if name in seen.may_be_omitted:
            expected[name] = replace(each, value=each.value.masked_fill(seen.may_be_omitted[name], 0))
    return nearest_right_answers(got, expected)


def require_same_form(name: str, got: torch.Tensor, expected: Expected) -> None:
    if expected.dtype and (dtype := dtype_name(got.dtype)) != expected.dtype:
        raise Mismatch(f"{name} has dtype {dtype}, where the reference gives {expected.dtype}")
    if (shape := (*got.shape, *[2] * got.is_complex())) != expected.value.shape:
        shapes = wording.shape(shape), wording.shape(expected.value.shape)
        raise Mismatch(f"{name} has shape {shapes[0]}, where the reference gives {shapes[1]}")


def bound_used(got: torch.Tensor, expected: Expected) -> float:
    """The largest share of its bound that any element used. Past 1 it is wrong."""
    return max((float(used.max()) for used in _fractions(got, expected)), default=0.0)


def failures(got: torch.Tensor, expected: Expected) -> torch.Tensor:
    """Marks the elements that are beyond their bounds."""
    marks = [used > 1 for used in _fractions(got, expected)]
    return torch.cat(marks).view(expected.value.shape) if marks else expected.value.bool()


def refusal(name: str, got: torch.Tensor, expected: Expected, rows: Rows | None = None) -> Mismatch:
    """Names the worst element of a result that is wrong."""
    got, worst, at = as_pairs(got), (0.0, 0.0), 0
    chunks = zip(_fractions(got, expected), _chunks(got, expected), strict=True)
    for number, (used, (part, value, _)) in enumerate(chunks):
        if (most := float(used.max())) >= worst[0]:
            # Where the bound is zero, every failure is infinitely far out: the largest error is the worst.
            errors = (part.double() - value.double()).abs_().nan_to_num_(math.inf, math.inf)
            error, place = errors.masked_fill_(used < most, -1).max(0)
            if (most, float(error)) > worst:
                worst, at = (most, float(error)), number * CHUNK + int(place)
    index = [at // math.prod(got.shape[axis + 1 :]) % size for axis, size in enumerate(got.shape)]
    actual, wanted, allowed = (
        t.expand(got.shape)[tuple(index)] for t in (got, expected.value, expected.bound)
    )
    allowed = replace(expected, value=wanted, bound=allowed).allowed
    wrong = in_whole = failures(got, expected)
    if rows:
        index[rows.axis], in_whole = int(rows.numbers[index[rows.axis]]), rows.wrong
    digits = 17 if got.dtype == torch.float64 or not got.is_floating_point() else 9
    within = f" within a bound of {allowed.item():.3g}" if math.isfinite(wanted.item()) else ""
    count = f"{'up to ' if rows and not rows.is_certain else ''}{int(in_whole.count_nonzero()):,}"
    clauses = [
        f"{name}{index or ''} is {actual.item():.{digits}g}, expected {wanted.item():.{digits}g}{within}",
        f"{count} of {wording.count(in_whole.numel(), 'element')} failed",
        *diagnose(got, expected.value, wrong, in_whole),
    ]
    return Mismatch("; ".join(clauses), worst[0] if worst[0] < 1 / MIN_BOUND**0.5 else None)


def as_pairs(tensor: torch.Tensor) -> torch.Tensor:
    """A complex tensor as pairs of real numbers, as its reference is."""
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def _chunks(got: torch.Tensor, expected: Expected) -> Iterator[tuple[torch.Tensor, ...]]:
    tensors = (got, expected.value, expected.bound) if got.numel() else ()
    return zip(*(t.expand(got.shape).reshape(-1).split(CHUNK) for t in tensors), strict=True)


def _fractions(got: torch.Tensor, expected: Expected) -> Iterator[torch.Tensor]:
    """The share of its bound that each element used, a chunk at a time."""
    for part, value, bound in _chunks(as_pairs(got), expected):
        yield _fraction_of_bound(part, value, bound, expected)


def _fraction_of_bound(
    got: torch.Tensor, value: torch.Tensor, bound: torch.Tensor, expected: Expected
) -> torch.Tensor:
    """An error within its floor counts the same whether or not the rest of its bound has been derived."""
    error = got.to(torch.float64, copy=True).sub_(value.double()).abs_()
    if not expected.floor:
        used = error.div_(bound.clamp(min=MIN_BOUND))
    else:
        least = replace(expected.floor, underflow=max(expected.floor.underflow, MIN_BOUND)).of(value)
        if (used := error / least).max() <= 1:
            return used.mul_(FLOOR_USED)
        bound = bound.maximum(least)
        beyond = (error - least).div_(bound - least).mul_(1 - FLOOR_USED).add_(FLOOR_USED)
        used = torch.where(used <= 1, used * FLOOR_USED, beyond.where(error <= bound, error / bound))
    if not value.is_floating_point():  # float64 cannot tell the largest integers apart
        return used.masked_fill_((used == 0) & (got != value) & (bound == 0), math.inf)
    if used.max() <= 1 or error.sum().isfinite():
        return used
    # Only now is it worth looking at the values that are not finite.
    wide = widened(got)
    largest = torch.finfo(got.dtype).max if got.is_floating_point() else math.inf
    overflows = wide.isinf() & (wide.sign() == value.sign()) & (value.abs() + bound >= largest)
    right = (wide == value) | (value.isnan() & (wide.isnan() | expected.nan_is_open)) | overflows
    if expected.nan_is_open and expected.sums:  # a sum with an Inf in it may have computed Inf - Inf
        right |= value.isinf() & wide.isnan() & (bound != 0)
    if expected.nan_may_spread:
        right |= ~wide.isfinite()
    return used.masked_fill_(used.isnan(), math.inf).masked_fill_(right, 0)
