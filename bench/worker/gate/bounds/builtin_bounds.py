"""Bounds on the rounding error of a correct kernel. docs/method/bounds.md derives the constants."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from bench.catalog.backends import backend_named
from bench.catalog.op import Workload
from bench.catalog.shared_limits import LOW_PRECISION
from bench.catalog.support import layout_of
from bench.catalog.tensor_specs import SPARSE_LAYOUTS
from bench.records import Case

# Each addition rounds the running sum, so the error of a sum of K terms is a random walk of about sqrt(K)
# roundoffs. These are the multiples of that which are allowed: some 25 standard deviations for terms of mixed
# sign, whose running sum may go far from its final value, and 8 for the part that terms of one sign add.
MIXED_SIGN_FACTOR = 8
SAME_SIGN_FACTOR = 2
SCATTER_FACTOR = 4  # as MIXED_SIGN_FACTOR, for a short sum, whose running sum stays near its final value
TERM_FACTOR = 3  # for terms that are each rounded before the sum: 7 standard deviations of their errors
EXTRA_ROUNDINGS = 4  # a product, a bias, a scale: what even the shortest sum has besides its additions
FEW_TERMS = 64  # an 8x8 window: up to so many, each term still changes a running sum in bfloat16
TF32_ROUNDOFF = 2.0**-9  # of a product whose two factors are cut to 10 bits
SCALAR_ROUNDINGS = 2  # of a scalar factor such as alpha: the factor itself, and the product
EXP_ROUNDINGS = 4  # in the accumulator: vector libraries promise an exponential within a few units
SPLIT_K_TERMS = 128  # a shorter sum is not worth splitting
TERMS_PER_SPLIT = 32  # the fewest in one part: a tile's depth
MAX_SPLITS = 32
SPLIT_K_FACTOR = 2  # as SCATTER_FACTOR: 6 standard deviations for a running sum of the parts
# The transforms of F(4x4, 3x3) make a tile's corner 31 times as sensitive to rounding as a direct sum, and
# this allows 5 standard deviations of that. They round about as often as a sum of 16 more terms.
# For cuDNN's F(9x9, 5x5) it is 30,000 to 52,000 times, by its points. Simulations needed up to 101,000.
WINOGRAD_FACTORS, WINOGRAD_ROUNDINGS = {3: 48, 5: 128_000}, 16
OUTPUT_ROUNDINGS = 2  # to the output's dtype: one unit in the last place, for kernels that truncate


def roundoff(dtype: torch.dtype) -> float:
    return torch.finfo(dtype).eps / 2


@dataclass(frozen=True)
class Precision:
    """The arithmetic that a case may use: its own dtype for results, and float32 or better for sums."""

    dtype: torch.dtype
    term: float = 0.0  # the roundoff that each term of a sum has had already, if any is allowed
    scatters: bool = False  # whether a product may add its terms straight into its output
    split_k: bool = False  # whether a long product may be summed in parts that are rounded to the dtype
    winograd: int = 0  # the size of the filters for which a convolution may use Winograd's algorithm

    @staticmethod
    def of(case: Case, workload: Workload) -> "Precision":
        sparse = any(layout_of(operand, case) in SPARSE_LAYOUTS for operand in workload.operands.values())
        term = TF32_ROUNDOFF if backend_named(case.backend).tf32 else 0.0
        return Precision(getattr(torch, case.dtype), term, sparse and case.dtype in LOW_PRECISION)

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


class ExactValue(NamedTuple):
    """An exact value, and the largest error that a kernel may add to it before rounding its output.

    If `error` is None the op only moves values, and its result must be exact.
    """

    value: Tensor
    error: Tensor | None = None

    @property
    def allowed(self) -> Tensor:
        """The error, which is zero for an exact result."""
        return self.value.new_zeros(()) if self.error is None else self.error

    def bound(self, precision: Precision) -> Tensor:
        """The largest allowed difference from `value`, for each element."""
        if self.error is None:
            return torch.zeros((), dtype=torch.float64)
        rounding = self.value.abs().mul_(OUTPUT_ROUNDINGS * precision.unit)
        return rounding.add_(self.error).add_(precision.underflow)

    def widened(self, more: Tensor) -> "ExactValue":
        return ExactValue(self.value, more if self.error is None else self.error + more)

    def map(self, change: Callable[[Tensor], Tensor]) -> "ExactValue":
        """Applies a change that is linear and keeps signs, such as a reshape, to the value and its error."""
        return ExactValue(change(self.value), None if self.error is None else change(self.error))

    def shaped(self, shape: Sequence[int]) -> "ExactValue":
        return self.map(lambda tensor: tensor.reshape(shape))

    def times(self, factor: float, precision: Precision) -> "ExactValue":
        """The product with a scalar, such as `alpha`. Multiplying by 1 adds no error."""
        value = self.value * factor
        error = value.abs() * (SCALAR_ROUNDINGS * precision.unit * (factor != 1))
        return ExactValue(value, error if self.error is None else error + self.error * abs(factor))


def summed(total: Tensor, squares: Tensor, terms: float | Tensor, precision: Precision) -> ExactValue:
    """A sum of `terms` terms whose squares add up to `squares`, in any order. Overwrites `squares`."""
    walk_error = precision.accumulator * (terms + EXTRA_ROUNDINGS) ** 0.5
    error = squares.sqrt_().mul_(MIXED_SIGN_FACTOR * walk_error + TERM_FACTOR * precision.term)
    return ExactValue(total, error.add_(total.abs().mul_(SAME_SIGN_FACTOR * walk_error + precision.term)))


def summed_maybe_equal(
    total: Tensor, squares: Tensor, terms: float | Tensor, precision: Precision
) -> ExactValue:
    """As `summed`, where all terms may be equal. Then additions round the same way, and errors add up."""
    equal = total.square() >= squares * terms * (1 - 1e-12)
    drift = total.abs() * equal * (terms * precision.accumulator / 2)
    return summed(total, squares, terms, precision).widened(drift)


def positive_sum_roundoff(terms: int, equal: Tensor, precision: Precision) -> Tensor:
    """The relative error of a sum of positive terms, so many of which are `equal` and round the same way.

    A running sum drops the terms near zero, so its errors are biased, and need the larger factor.
    """
    walk = MIXED_SIGN_FACTOR * (terms + EXTRA_ROUNDINGS) ** 0.5
    return equal.double().div_(2).add_(walk).mul_(precision.accumulator)


def independent_sum(errors: Tensor) -> Tensor:
    """What these errors, of either sign, add up to along the last axis, which is kept."""
    return errors.sum(-1, keepdim=True).minimum(
        errors.square().sum(-1, keepdim=True).sqrt_().mul_(TERM_FACTOR)
    )


def scatter_error(total: Tensor, squares: Tensor, parts: Tensor, precision: Precision) -> Tensor:
    """The error of a kernel that adds each part of a sum straight into its output, in the output's dtype.

    It is allowed for a few parts only. A long sum kept in low precision is still `wrong`.
    """
    parts = parts.double()
    # However they round, n parts cannot be off by more than n times the sum of their sizes.
    size = squares.sqrt().mul_(parts.clamp(max=SCATTER_FACTOR)).add_(total.abs())
    return size.mul_(precision.unit * parts.sqrt() * (parts <= FEW_TERMS))


def split_k_error(total: Tensor, squares: Tensor, terms: int, precision: Precision) -> Tensor:
    """The error of a sum whose parts are rounded to the dtype, and added up in it."""
    parts = min(terms // TERMS_PER_SPLIT, MAX_SPLITS) if terms >= SPLIT_K_TERMS else 0
    return squares.sqrt().mul_(SPLIT_K_FACTOR).add_(total.abs()).mul_(precision.unit * parts**0.5)


def winograd_error(squares: Tensor, terms: int, precision: Precision) -> Tensor:
    """The error of a sum of so many transformed terms. `squares` is that of a whole tile's direct terms."""
    factor = WINOGRAD_FACTORS[precision.winograd]
    return squares.sqrt().mul_(factor * precision.accumulator * (terms + WINOGRAD_ROUNDINGS) ** 0.5)


def scattered(total: Tensor, squares: Tensor, terms: Tensor, precision: Precision) -> ExactValue:
    """As `summed`, where each term may be added straight into the output."""
    if precision.unit == precision.accumulator:
        return summed(total, squares, terms, precision)
    error = scatter_error(total, squares, terms, precision)
    return summed(total, squares, terms, precision).widened(error)


def with_bias(product: ExactValue, bias: Tensor, precision: Precision, terms: float) -> ExactValue:
    """Adds a bias, in place. A kernel may start its running sum with it, or add it to a rounded product."""
    assert product.error is not None
    carried = SAME_SIGN_FACTOR * precision.accumulator * (terms + EXTRA_ROUNDINGS) ** 0.5
    error = product.error.add_(product.value.abs(), alpha=precision.unit).add_(bias.abs(), alpha=carried)
    return ExactValue(product.value.add_(bias), error)
