"""Says where a result's wrong elements lie, and whether it is the reference scaled, shifted or transposed."""

import itertools
import math
from collections.abc import Iterator

import torch
from torch import Tensor

from bench import wording
from bench.worker.gate.reference import is_float8

NEARLY = 0.1  # a relation holds if it leaves under this share of the error
MAX_SHIFT = 8  # places along an axis that are tried
SAMPLE = 2**20  # elements: the relations of a larger result are sought in its first rows
MIN_REPEATS = 3  # of a stride, before it counts as a pattern
FILLED = 0.5  # of a region's elements must be wrong: the rest may be right by chance


def diagnose(got: Tensor, value: Tensor, wrong: Tensor, in_whole: Tensor | None = None) -> list[str]:
    """Clauses for a refusal. `wrong` marks the elements that are beyond their bounds.

    If these are some rows of a result, `in_whole` marks them in all of it.
    """
    place = _place(wrong if in_whole is None else in_whole)
    return [clause for clause in (place, relation(got, value, wrong)) if clause]


def _place(wrong: Tensor) -> str | None:
    count = int(wrong.count_nonzero())
    if count == 1:
        return None
    if count >= 0.9 * wrong.numel():
        return f"{'' if count == wrong.numel() else 'nearly '}all of them are wrong"
    if triangle := _triangle(wrong, count):
        return triangle
    hit = [
        wrong.movedim(axis, 0).reshape(size, -1).any(1).nonzero()[:, 0]
        for axis, size in enumerate(wrong.shape)
    ]
    partial = [axis for axis, indices in enumerate(hit) if len(indices) < wrong.shape[axis]]
    fills_region = count >= max(MIN_REPEATS, FILLED * math.prod(map(len, hit)))
    is_range = [int(indices[-1] - indices[0]) + 1 == len(indices) for indices in hit]
    if (
        fills_region
        and len(partial) > 1
        and all(is_range)
        and sum(len(hit[axis]) > 1 for axis in partial) > 1
    ):
        ranges = ", ".join(f"{int(indices[0])}:{int(indices[-1]) + 1}" for indices in hit)
        return f"they lie in one tile of {wording.shape([len(indices) for indices in hit])}, at [{ranges}]"
    parts = [_along(hit[axis], axis, wrong.shape) for axis in partial]
    # With few wrong elements, an axis has untouched indices by chance.
    if parts and all(parts) and (fills_region or count > 4 * max(map(len, hit))):
        return f"they lie in {' and '.join(map(str, parts))}"
    if flat := _along(wrong.flatten().nonzero()[:, 0], 0, torch.Size([wrong.numel()])):
        return f"in row-major order, they are {flat}"
    return "they are scattered" if count >= MIN_REPEATS else None


def _triangle(wrong: Tensor, count: int) -> str | None:
    if wrong.dim() < 2 or min(wrong.shape[-2:]) <= 2:
        return None
    for name, triangle in ("upper", torch.triu), ("lower", torch.tril):
        if triangle(wrong).equal(wrong) and count > FILLED * triangle(torch.ones_like(wrong)).sum():
            return f"they lie in the {name} triangle"
    return None


def _along(indices: Tensor, axis: int, shape: torch.Size) -> str | None:
    """These indices of an axis in words, if they form a range or have a constant stride."""
    first, last, count, size = int(indices[0]), int(indices[-1]), len(indices), shape[axis]
    names = {len(shape) - 1: "column", len(shape) - 2: "row"} if len(shape) > 1 else {0: "element"}
    noun, where = (names[axis], "") if axis in names else ("slice", f" of axis {axis}")
    if last - first + 1 == count:
        amount = noun if count == 1 else wording.count(count, noun)
        if first == 0 or last == size - 1:
            return f"the {'last' if first else 'first'} {amount}{where}"
        return f"{noun} {first}{where}" if count == 1 else f"{noun}s {first} to {last}{where}"
    stride = math.gcd(*indices.diff().unique().tolist())
    if stride > 1 and count >= max(MIN_REPEATS, FILLED * size / stride):
        return f"every {_ordinal(stride)} {noun}{where}, from {first % stride}"
    return None


def _ordinal(number: int) -> str:
    endings = {} if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"


def relation(got: Tensor, value: Tensor, wrong: Tensor) -> str | None:
    bad = got[wrong] if not is_float8(got.dtype) else got.float()[wrong]
    for word, marks in ("NaN", bad.isnan()), ("infinite", bad.isinf()):  # which bear no relation to a number
        if count := int(marks.count_nonzero()):
            words = f"they are all {word}" if count == len(bad) else f"{count:,} of them are {word}"
            return words if count > 1 else None
    if len(bad) > 1 and not bad.any():
        return "they are all 0"
    while got.numel() > SAMPLE and got.dim() > 2:
        got, value, wrong = got[0], value[0], wrong[0]
    if got.numel() > SAMPLE:  # a corner, which a transposition leaves in its place
        corner = (slice(math.isqrt(SAMPLE)),) * 2 if got.dim() == 2 else (slice(SAMPLE),)
        got, value, wrong = got[corner], value[corner], wrong[corner]
    got, value = got.double().nan_to_num(0, 0, 0), value.double().nan_to_num(0, 0, 0)
    if wrong.sum() < 4 or not (error := float((got - value)[wrong].norm())):
        return None
    subject = "the result is" if wrong.sum() >= FILLED * wrong.numel() else "there the result is"
    for words, candidate, counted in _candidates(got, value, wrong):
        if counted.sum() >= FILLED * wrong.sum() and (got - candidate)[counted].norm() < NEARLY * error:
            return f"{subject} nearly the reference {words}"
    return None


def _candidates(got: Tensor, value: Tensor, wrong: Tensor) -> Iterator[tuple[str, Tensor, Tensor]]:
    """Each relation's words, the result that it would give, and the wrong elements that it speaks of."""
    if signal := float(value[wrong].square().sum()):
        factor = float((got * value)[wrong].sum()) / signal
        yield f"times {factor:.{_digits(factor)}g}", value * factor, wrong
    offset = float((got - value)[wrong].mean())
    yield f"shifted by a constant, {offset:+.4g}", value + offset, wrong
    for first, second in reversed(list(itertools.combinations(range(value.dim()), 2))):
        axes = "" if value.dim() == 2 else f" in axes {first} and {second}"
        yield f"transposed{axes}", value.transpose(first, second).reshape(value.shape), wrong
    for places in (sign * distance for distance in range(1, MAX_SHIFT + 1) for sign in (1, -1)):
        for axis, size in enumerate(value.shape):
            if size >= 2 * abs(places):
                counted = wrong.clone()  # what comes in at the edge may be anything
                counted.narrow(axis, 0 if places > 0 else size + places, abs(places)).fill_(False)
                yield f"shifted by {places} along axis {axis}", value.roll(places, axis), counted


def _digits(factor: float) -> int:
    """Enough to show how a factor near 1 differs from it."""
    return 3 + max(0, -math.floor(math.log10(abs(factor - 1) or 1)))
