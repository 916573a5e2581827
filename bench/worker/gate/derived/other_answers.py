"""The other answers that are right: on the far side of a jump, with other signs, or at a NaN."""

import math
from collections.abc import Collection

import torch
from torch import Tensor

from bench.worker.gate.bounds.builtin_bounds import roundoff
from bench.worker.gate.bounds.derived_bounds import typical
from bench.worker.gate.derived.disturbed_runs import JumpRun, NanConventionRun, Noise, SignRun
from bench.worker.gate.derived.exact_run import ExactRun
from bench.worker.gate.derived.reference_runs import ReferenceRuns, allowed_share
from bench.worker.gate.reference import Jumps
from bench.worker.inputs import random_values
from bench.worker.inputs.input_values import Tensors

# The noise is some five times an honest kernel's error in half precision, and far more in float32. With
# so many mirrored pairs, under one in a million of the jumps that such a kernel makes goes unseen.
JUMP_AMPLITUDE = 2.0
HALF_PRECISION_PAIRS, FULL_PRECISION_PAIRS = 12, 5
PLAIN_JUMP = 3  # times an element's bound: a movement that smooth error does not reach under that noise
REPEATED_JUMPS = 4  # pairs beyond the bound, which smooth error is in only one pair of a hundred
NEARLY_ALL = 0.75  # of a result's elements
SEVERAL_JUMPS_FACTOR = 2  # times the largest movement seen, since several jumps may have cancelled
NAN_STAND_INS = (-1e4, 1e-3, 1e4)  # below, between and above the limits that an activation may have


def jumps(
    runs: ReferenceRuns, exact: ExactRun, results: Tensors, bounds: Tensors, summed: Collection[str]
) -> tuple[dict[str, Jumps], dict[str, int]]:
    """The range that each element of these results jumped to under noise, and how far their sizes moved.

    In the `summed` results, an element may add up the effects of many jumps.
    """
    pairs = HALF_PRECISION_PAIRS if roundoff(runs.dtype) > roundoff(torch.float32) else FULL_PRECISION_PAIRS
    seen = {name: _SeenJumps(value, bounds[name], name in summed) for name, value in results.items()}
    for pair in range(pairs):
        by_value = bool(summed) and pair % 2 == 1  # in a count, equal terms cross a jump together
        noises = (
            Noise(random_values.generator("jumps", pair), sign * JUMP_AMPLITUDE, by_value) for sign in (1, -1)
        )
        up, down = (runs.attempt(runs.noisy_inputs(noise), JumpRun(exact, noise)) for noise in noises)
        for name, value in results.items():
            seen[name].add(up.get(name, value), down.get(name, value))
    ranges = {name: each.range(allowed_share(runs.dtype)) for name, each in seen.items()}
    return (
        {name: each for name, each in ranges.items() if (each.radius >= 0).any()},
        {name: each.size_spread for name, each in seen.items()},
    )


class _SeenJumps:
    """The lowest and the highest jump of each element, told apart from its smooth error."""

    def __init__(self, value: Tensor, bound: Tensor, summed: bool) -> None:
        self._value, self._bound, self._summed = value.double(), bound, summed
        self._is_floating = value.is_floating_point()
        self.lowest = torch.full(value.shape, math.inf, dtype=torch.float64)
        self.highest = -self.lowest
        self._times_beyond = torch.zeros(value.shape, dtype=torch.uint8)
        self._across_infinity = torch.full(value.shape, math.nan, dtype=torch.float64)  # a value seen there
        self.size_spread = 0

    def add(self, *mirrored: Tensor) -> None:
        self.size_spread = max(self.size_spread, *(abs(r.numel() - self._value.numel()) for r in mirrored))
        mirrored = tuple(result if result.shape == self._value.shape else self._value for result in mirrored)
        for result in mirrored:
            self._across_infinity = result.double().where(
                result.isinf() != self._value.isinf(), self._across_infinity
            )
        up, down = ((result.double() - self._value).nan_to_num_(0, 0, 0) for result in mirrored)
        # Smooth error changes sign with the noise. A jump happens on one side only, unless the value lies
        # exactly at it, and then it happens nearly every time.
        one_sided = (up + down).abs_() > self._bound / (4 if self._summed else 2)
        self._times_beyond += up.abs().minimum(down.abs()) > self._bound
        for shift, other in (up, down), (down, up):
            size = shift.abs()
            jumped = (size > PLAIN_JUMP * self._bound) | (one_sided & (size >= other.abs()))
            jumped |= (self._times_beyond >= REPEATED_JUMPS) & (size > self._bound)
            self.lowest = self.lowest.minimum(shift.where(jumped, math.inf))
            self.highest = self.highest.maximum(shift.where(jumped, -math.inf))

    def range(self, share: float) -> Jumps:
        """An element that always jumped to one place is right there too, and nowhere in between."""
        value, bound, lowest, highest = self._value, self._bound, self.lowest, self.highest
        jumped, size = lowest.isfinite(), value.abs()
        middle, half_width = (highest + lowest).where(jumped, 0) / 2, (highest - lowest).where(jumped, 0) / 2
        # The other value may be much the larger, and then has a larger error than this element's bound.
        relative = min(typical((bound / size).nan_to_num(0, 0)) or share, 4 * share) * self._is_floating
        tolerance = bound + relative * ((value + middle).abs() - size).clamp(min=0)
        one_place = (half_width <= tolerance) & (lowest * highest > 0) & (not self._summed)
        several = SEVERAL_JUMPS_FACTOR * (middle.abs() + half_width) + bound
        radius = (half_width + tolerance).where(one_place, several).where(jumped, -1.0)
        if self._summed and jumped.double().mean() > NEARLY_ALL:
            # The other sums have terms near a jump too, which these runs happened not to move.
            radius = radius.where(jumped | (value == 0), typical(radius, quantile=0.1))
        other, is_finite = self._across_infinity, self._across_infinity.isnan()
        radius = radius.where(is_finite, bound + 4 * share * other.abs().nan_to_num(0, 0))
        return Jumps((value + middle.where(one_place, 0)).where(is_finite, other), radius)


def sign_groups(runs: ReferenceRuns, exact: ExactRun, results: Tensors) -> Tensors:
    """Numbers each element that changes sign with one column of a factor. Each run finds one bit of that."""
    groups = {name: torch.zeros(tensor.shape, dtype=torch.int64) for name, tensor in results.items()}
    mixed = {name: torch.zeros(tensor.shape, dtype=torch.bool) for name, tensor in results.items()}
    bit, count = 1, 1
    while bit <= count:
        mode = SignRun(exact.setting, lambda numbers, bit=bit: numbers & bit != 0)  # type: ignore[misc]
        for name, tensor in runs.attempt(runs.wide, mode, results).items():
            same, negated = (tensor.isclose(sign * results[name], 1e-9, 0) for sign in (1, -1))
            groups[name] += bit * (negated & ~same)
            mixed[name] |= ~(same | negated)
        bit, count = bit * 2, mode.count
    return {name: group.masked_fill_(mixed[name], 0) for name, group in groups.items() if group.any()}


def decided_by_nan(runs: ReferenceRuns, exact: ExactRun, results: Tensors) -> Tensors:
    """Masks of the elements that depend on which side of a comparison a NaN falls."""
    masks = {name: torch.zeros(tensor.shape, dtype=torch.bool) for name, tensor in results.items()}
    for number in NAN_STAND_INS:
        for name, tensor in runs.attempt(runs.wide, NanConventionRun(exact.setting, number), results).items():
            masks[name] |= ~tensor.isclose(results[name], 1e-9, 0, equal_nan=True)
    return {name: mask for name, mask in masks.items() if mask.any()}
