"""Where several answers are right, picks the one that is nearest to the kernel's."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from bench.worker.gate.reference import Choice, Expected, Mismatch, widened
from bench.worker.inputs.input_values import Tensors


def nearest_right_answers(got: Tensors, expected: dict[str, Expected]) -> tuple[Tensors, dict[str, Expected]]:
    """The kernel's results in the reference's order, and one value and bound for each of their elements."""
    got = _reordered(got, expected)
    signs = _signs(got, expected)
    nearest = {}
    for name, each in expected.items():
        if each.sign_groups is not None:
            each = replace(each, value=each.value * signs[each.sign_groups])
        if each.choice:
            each = replace(each, value=got[name].where(_valid_picks(name, got[name], each), each.value))
        if each.jumps:
            each = _across_jumps(widened(got[name]), each)
        if each.at_nan is not None:
            each = _with_own_nan_convention(name, widened(got[name]), each, each.at_nan)
        nearest[name] = each
    return got, nearest


def differs_in_selection(got: Tensors, expected: dict[str, Expected]) -> str | None:
    """Names a result of uncertain size, if the kernel's has nearly the reference's size and values."""
    for name, each in expected.items():
        if each.size_spread and name in got and got[name].numel() and each.value.numel():
            ours, order = each.value.double().flatten().sort()
            theirs, bound = (
                widened(got[name]).double().flatten(),
                each.bound.expand(each.value.shape).flatten(),
            )
            after = torch.searchsorted(ours, theirs)
            neighbours = torch.stack([after - 1, after]).clamp(0, len(ours) - 1)
            found = ((ours[neighbours] - theirs).abs() <= bound[order][neighbours]).any(0)
            if max(abs(len(theirs) - len(ours)), int((~found).sum())) <= 2 * each.size_spread:
                return name
    return None


def picked_keys(choice: Choice, indices: Tensor) -> tuple[Tensor, Tensor]:
    """The value that each index picks, and the bound of its rounding error."""
    rows, columns = choice.slots // choice.picks, indices.long().clamp(0, choice.keys.shape[1] - 1)
    return choice.keys[rows, columns], choice.key_bounds[rows, columns]


def _valid_picks(name: str, indices: Tensor, expected: Expected) -> Tensor:
    """Whether each index picks a value that ties with the right one, exactly or within rounding."""
    choice = expected.choice
    assert choice
    (key, bound), (wanted, wanted_bound) = picked_keys(choice, indices), picked_keys(choice, expected.value)
    width = choice.keys.shape[1]
    ties = (
        (key == wanted) | (key.isnan() & wanted.isnan()) | ((key - wanted).abs() <= bound.hypot(wanted_bound))
    )
    valid = ties & (indices >= 0) & (indices < width)
    if choice.picks > 1:  # an output may hold one pick several times, but two picks must differ
        picks = (choice.slots * width + indices)[valid].unique()
        places, counts = (picks // width // choice.picks * width + picks % width).unique(return_counts=True)
        if len(repeated := places[counts > 1]):
            row, index = divmod(int(repeated[0]), width)
            raise Mismatch(f"{name} picks the index {index} more than once in row {row}")
    return valid


def _across_jumps(got: Tensor, expected: Expected) -> Expected:
    jumps, value = expected.jumps, expected.value
    assert jumps
    error = (got.double() - value.double()).abs()
    # Exactly at its jump a function may have the mean of its two sides, as `sign` has.
    middle = (jumps.centre + value.double()) / 2
    centre = middle.where((got.double() - middle).abs() < (got.double() - jumps.centre).abs(), jumps.centre)
    distance = (got.double() - centre).abs()
    distance.masked_fill_(got == centre, 0)  # as at an infinity
    across = (distance <= jumps.radius) & ~(error * jumps.radius < distance * expected.bound) & (got != value)
    value = centre.to(value.dtype).where(across, value)
    return replace(expected, value=value, bound=jumps.radius.where(across, expected.bound))


def _with_own_nan_convention(name: str, got: Tensor, expected: Expected, at_nan: Tensor) -> Expected:
    kinds = {"0" if value == 0 else "NaN" if math.isnan(value) else "not 0" for value in got[at_nan].tolist()}
    if expected.same_at_each_nan and len(kinds) > 1:
        raise Mismatch(
            f"{name} depends on where a NaN lies: it is {' at one and '.join(sorted(kinds))} at another"
        )
    return replace(expected, value=got.where(at_nan, expected.value))


def _signs(got: Tensors, expected: dict[str, Expected]) -> Tensor:
    """For each sign group, the sign that brings the reference nearest to the kernel's results."""
    groups = {name: each.sign_groups for name, each in expected.items() if each.sign_groups is not None}
    overlaps = torch.zeros(max((int(g.max()) for g in groups.values()), default=0) + 1, dtype=torch.float64)
    for name, group in groups.items():
        overlaps.index_add_(0, group.flatten(), (widened(got[name]) * expected[name].value).flatten())
    overlaps[0] = 1  # the elements that are in no group
    return torch.where(overlaps < 0, -1.0, 1.0)


def _reordered(got: Tensors, expected: dict[str, Expected]) -> Tensors:
    """Results that may come in any order are matched by rank. Values move together with their indices."""
    unordered = {name: each for name, each in expected.items() if each.free_axis is not None}
    got, original = dict(got), got
    for name, each in unordered.items():
        partners = (
            n for n, other in unordered.items() if other.choice and other.value.shape == each.value.shape
        )
        leader, axis = next(partners, name), each.free_axis or 0
        ours, theirs = expected[leader].value, original[leader]
        if choice := expected[leader].choice:
            ours, theirs = picked_keys(choice, ours)[0], picked_keys(choice, theirs)[0]
        ranks = ours.argsort(dim=axis, stable=True).argsort(dim=axis)
        got[name] = original[name].gather(axis, theirs.argsort(dim=axis, stable=True).gather(axis, ranks))
    return got
