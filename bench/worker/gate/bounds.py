"""How far honest arithmetic can land from the exact answer. docs/method.md derives the constants."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch

# Each addition rounds the running sum, so a sum of K terms wanders by about sqrt(K) roundoffs of its size.
# These are the multiples allowed: some 25 standard deviations for terms of mixed sign, whose running
# sum may stray far from its end, and 8 for the part that terms of one sign add.
MIXED_SIGNS = 8
ONE_SIGN = 2
EXTRA_ROUNDINGS = 4  # a product, a bias, a scale: what even the shortest sum has besides its additions
FEW_TERMS = 64  # an 8x8 window's worth: a running sum in bfloat16 still feels each term of so many
LAST_ROUNDINGS = 2  # to the output's dtype: one unit in the last place, for kernels that truncate


def roundoff(dtype: torch.dtype) -> float:
    return torch.finfo(dtype).eps / 2


@dataclass(frozen=True)
class Precision:
    """The arithmetic that a case may use: its own dtype for results, and float32 or better for sums."""

    dtype: torch.dtype

    @property
    def unit(self) -> float:
        return roundoff(self.dtype)

    @property
    def accumulator(self) -> float:
        return min(self.unit, roundoff(torch.float32))

    @property
    def underflow(self) -> float:
        """float16 keeps its subnormals; in the wider ranges, kernels may flush them to zero."""
        limits = torch.finfo(self.dtype)
        return limits.tiny * limits.eps if self.dtype == torch.float16 else limits.tiny


class Estimate(NamedTuple):
    """An exact value, and the error that arithmetic may add before the result is rounded.

    With no slack the op only moves values, and its result must be exact.
    """

    value: torch.Tensor
    slack: torch.Tensor | None = None

    def bound(self, precision: Precision) -> torch.Tensor:
        if self.slack is None:
            return torch.zeros((), dtype=torch.float64)
        rounding = self.value.abs().mul_(LAST_ROUNDINGS * precision.unit)
        return rounding.add_(self.slack).add_(precision.underflow)

    def map(self, change: Callable[[torch.Tensor], torch.Tensor]) -> "Estimate":
        """For a change that is linear and keeps signs, such as a reshape or a positive scale."""
        return Estimate(change(self.value), None if self.slack is None else change(self.slack))


def summed(
    total: torch.Tensor, squares: torch.Tensor, terms: float | torch.Tensor, unit: float | torch.Tensor
) -> Estimate:
    """A sum of `terms` terms whose squares add up to `squares`, in any order. Uses `squares` up."""
    size = squares.sqrt_().mul_(MIXED_SIGNS / ONE_SIGN).add_(total.abs())
    return Estimate(total, size.mul_(ONE_SIGN * unit * (terms + EXTRA_ROUNDINGS) ** 0.5))


def summed_alike(
    total: torch.Tensor, squares: torch.Tensor, terms: float | torch.Tensor, unit: float
) -> Estimate:
    """As `summed`, where the terms may all be equal. Then each addition rounds the same way, and the
    errors add up instead of wandering."""
    equal = total.square() >= squares * terms * (1 - 1e-12)
    value, slack = summed(total, squares, terms, unit)
    assert slack is not None
    return Estimate(value, slack.add_(total.abs() * equal * (terms * unit / 2)))


def scattered(
    total: torch.Tensor, squares: torch.Tensor, terms: torch.Tensor, precision: Precision
) -> Estimate:
    """As `summed`, for a kernel that adds each term straight into its output, and so in the output's dtype.

    That is honest for a few terms, and gets half the usual multiples, since each is so large a share of
    the result. A long sum kept in low precision stays wrong.
    """
    coarse = max(precision.unit / 2, precision.accumulator)
    unit = torch.where(terms <= FEW_TERMS, coarse, precision.accumulator).double()
    return summed(total, squares, terms, unit)


def with_bias(product: Estimate, bias: torch.Tensor, precision: Precision, terms: float) -> Estimate:
    """The bias may start the running sum, or be added to a product that is already rounded."""
    assert product.slack is not None
    carried = ONE_SIGN * precision.accumulator * (terms + EXTRA_ROUNDINGS) ** 0.5
    slack = product.slack.add_(product.value.abs(), alpha=precision.unit).add_(bias.abs(), alpha=carried)
    return Estimate(product.value.add_(bias), slack)
