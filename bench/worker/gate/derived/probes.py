"""Finds out what kind of function an operator is by calling it, and not from its name."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from bench.worker.gate.bounds.mask_constants import without_masked
from bench.worker.gate.reference import in_float64, is_inexact, widened
from bench.worker.inputs import random_values

Function = Callable[[Sequence[Tensor]], list[Tensor]]

SEARCH_WIDTH = 2.0**-4  # of a value's size, on each side: more than rounding moves a value
UNEVEN = 1.1307  # times as far on one side, so that no halving lands on a value that lies exactly at a jump
SLOPE_STEP = 2.0**-10  # of a distance: so short that a jump is unlikely to lie inside it
SEARCH_STEP = 2.0**-16  # likewise, of the stretch that is searched, yet long beside float32's rounding
HALVINGS = 14  # of the stretch around a suspected jump, after which any steep slope has shown as one
COPY_SAMPLES = 8  # outputs that must all be found among the operands, for an operator to count as a copy


def linear_change(function: Function, start: Sequence[Tensor], end: Sequence[Tensor]) -> list[Tensor]:
    """How the outputs would change from `start` to `end` without their jumps."""
    first, second, third = (
        map(in_float64, function(_between(start, end, n * SLOPE_STEP))) for n in (1, 2, 3)
    )
    changes = []
    for a, b, c in zip(first, second, third, strict=True):
        if is_inexact(a):  # at most one of the two differences holds a jump
            early, late = b - a, c - b
            changes.append((early.where(early.abs() < late.abs(), late) / SLOPE_STEP).nan_to_num(0, 0, 0))
        else:
            changes.append(torch.zeros_like(a))
    return changes


def has_jump(function: Function, operands: Sequence[Tensor]) -> bool:
    """Whether a floating output is discontinuous near these operands. A kink or a pole is no jump."""
    source = random_values.generator("search")
    widths = [_search_width(operand, source) for operand in operands]
    start, end = ([x + sign * w for x, w in zip(operands, widths, strict=True)] for sign in (-1, UNEVEN))

    def value_and_slope(at: float, step: float) -> tuple[Tensor, Tensor]:
        here, further = (_flat(function(_between(start, end, t))) for t in (at, at + step))
        return here, (further - here) / step

    try:
        low, high = 0.0, 1.0
        left, right = value_and_slope(low, SEARCH_STEP), value_and_slope(high, -SEARCH_STEP)
        excess = _unexplained(left, right, 1.0)
        # Most operators end here: their slopes account for nearly all of each change.
        if not len(excess) or excess.max() <= (right[0] - left[0]).abs().nan_to_num(0, 0, 0).mean() / 8:
            return False
        # The median suspect, since the largest may be at a pole and the smallest may be rounding.
        suspects = (excess > excess.max() / 4).nonzero()[:, 0]
        element = suspects[excess[suspects].argsort()[len(suspects) // 2]]
        left, right, sizes = (left[0][element], left[1][element]), (right[0][element], right[1][element]), []
        for _ in range(HALVINGS):
            half = (high - low) / 2
            value, slope = value_and_slope(low + half, half * SEARCH_STEP)
            middle = value[element], slope[element]
            before, after = _unexplained(left, middle, half), _unexplained(middle, right, half)
            low, high, left, right = (
                (low, low + half, left, middle) if before > after else (low + half, high, middle, right)
            )
            sizes.append(float(max(before, after)))
            if sizes[-1] <= 0:
                return False
    except Exception:  # the search left the operator's domain, or changed an output's shape
        return False
    return sizes[-1] < 2 * sizes[-5]  # at a pole, the change grows as the stretch shrinks


def is_elementwise(function: Function, operands: Sequence[Tensor], outputs: Sequence[Tensor]) -> bool:
    """Whether a change to some elements of the operands leaves the output's other elements alone."""
    shape = outputs[0].shape
    if any(output.shape != shape and output.numel() for output in outputs):
        return False
    changed = torch.rand(shape, generator=random_values.generator("elements")) < 0.5
    try:
        if torch.broadcast_tensors(*operands)[0].shape != shape:
            return False
        after = function([x.where(~changed, x * 0.75) if x.shape == shape else x for x in operands])[0]
        same = (after == outputs[0]) | after.isnan()
        return bool((same | changed).all() and not same.all())
    except Exception:
        return False


def only_copies(operands: Sequence[Tensor], output: Tensor) -> bool:
    """Whether the output's values come from the operands unchanged, as in a gather or a maximum."""
    values = widened(output).flatten()
    values = values[:: len(values) // (64 * COPY_SAMPLES) | 1]
    values = values[values.isfinite() & (values != 0)]
    samples = values[:: len(values) // COPY_SAMPLES | 1]
    return bool(len(samples)) and all(any((widened(x) == v).any() for x in operands) for v in samples)


def _between(start: Sequence[Tensor], end: Sequence[Tensor], share: float) -> list[Tensor]:
    return [a + share * (b - a).nan_to_num(0, 0, 0) for a, b in zip(start, end, strict=True)]


def _search_width(operand: Tensor, source: torch.Generator) -> Tensor:
    size = operand.abs().nan_to_num(0, 0, 0)
    signs = torch.rand(operand.shape, generator=source).double().sub_(0.5)
    width = (size + without_masked(size).mean()) * (signs + signs.sign() / 2) * SEARCH_WIDTH
    return width * (1 + 0.7j) if operand.is_complex() else width


def _flat(outputs: Sequence[Tensor]) -> Tensor:
    return torch.cat([widened(output).flatten() for output in outputs if is_inexact(output)])


def _unexplained(left: tuple[Tensor, Tensor], right: tuple[Tensor, Tensor], length: float) -> Tensor:
    """By how much the change between two points, each a value and a slope, exceeds what the slopes allow."""
    change, slopes = right[0] - left[0], torch.stack([left[1], right[1]]) * length
    outside = (change - slopes.amax(0)).maximum(slopes.amin(0) - change)
    margin = slopes.abs().amax(0) / 4 + left[0].abs() * 2.0**-36
    return (outside - margin).nan_to_num(0, 0, 0)
