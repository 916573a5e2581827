"""Finds the parts of a result that are far smaller than the rest, as scores are beside boxes."""

import torch
from torch import Tensor

PART_ELEMENTS = 8  # that are not zero, at one index of an axis: so many are not all small by chance
PART_SHARE = 1 / 4  # of the usual size: those whose largest is below this are a small part
ZERO_SHARE = 1e-12  # of the usual size: less is what float64 leaves of terms that cancel
FIRST_LOOK = 64  # elements along the longest axis, which usually show that no part is small
# Where these are far below 1, an honest kernel may still err by a share of 1, as 1 + erf does for gelu.
SATURATING = {"gelu", "silu", "mish", "elu", "softplus", "sigmoid", "tanh", "erf", "erfc", "expm1", "log1p"}
SATURATING |= {"log_sigmoid", "_log_softmax", "glu", "hardsigmoid", "hardswish", "celu", "sin", "sinh"}


def saturates(operator: str) -> bool:
    """Or whether it is the gradient of one that does."""
    return operator.rstrip("_").removesuffix("_forward").removesuffix("_backward") in SATURATING


def part_shares(value: Tensor, usual: float, moved: Tensor | None = None) -> Tensor:
    """For each element, the largest size in its part as a share of the usual one, or 1 if it is in none.

    `moved` is its movement under noise as a share of the usual one, which is large where terms cancel.
    """
    shares = torch.ones((), dtype=torch.float64)
    for axis, count in enumerate(value.shape):
        if not (usual and value.numel() >= PART_ELEMENTS * count > 0):
            continue
        others = [other for other in range(value.dim()) if other != axis]
        longest = max(others, key=lambda other: value.shape[other])
        ends = ({axis: None, longest: FIRST_LOOK}.get(each, 2) for each in range(value.dim()))
        if value[tuple(map(slice, ends))].abs().amax(others).min() >= PART_SHARE * usual:
            continue
        size = value.abs()
        share = size.amax(others, keepdim=True) / usual
        share = share if moved is None else share.maximum(moved.amax(others, keepdim=True))
        if (is_small := share < PART_SHARE).any():
            is_small &= (size > ZERO_SHARE * usual).sum(others, keepdim=True) >= PART_ELEMENTS
            shares = shares.minimum(share.where(is_small, 1))
    return shares
