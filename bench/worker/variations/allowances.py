"""What a right kernel may do on a variation's values, beyond what it may on ordinary ones."""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch

from bench.catalog.variations import Variation
from bench.records import Tolerance
from bench.worker.gate.bounds.builtin_bounds import roundoff
from bench.worker.gate.bounds.mask_constants import without_masked
from bench.worker.gate.derived.reference_runs import allowed_share
from bench.worker.gate.reference import Expected, Reference
from bench.worker.variations.tensors import MASKING, RESCALING

# Both are shares of a result's largest element. The error of an FFT, of Strassen's product or of tanh by
# way of exp follows the largest values, and what overflows or cancels is wrong by far more.
RESCALED_SHARE = 0.01
APPROXIMATE_SHARE = 0.25  # a tolerance was chosen for other sizes, and says little about these
# Of float32, for each step along the longest axis. A stride of 0 makes a sum's terms equal, so
# that their errors add up. A coordinate that a kernel computes is off by as much.
AXIS_ROUNDINGS = 4
UNSTABLE_SHARE = 0.05  # an offset makes a matrix nearly singular, and past this a linear bound does not hold
POLE_SIZE = 1e12  # whole numbers may lie on poles, where each precision gives another huge number
MIN_APPROXIMATE = 16  # elements: the largest of fewer may be near zero by chance


def widened_for(
    variation: Variation,
    tolerance: Tolerance | None,
    terms: int,
    ordinary: Sequence[Reference],
    reference: Reference,
) -> Reference:
    """`terms` is its longest axis. `ordinary` has the references for the variation's `STAND_INS`."""
    name, results = variation.name, reference.outputs | reference.inputs
    is_special = name in ("nan", "inf")
    inf_spreads = variation.family == "values" and (name not in MASKING or tolerance is not None)
    spreads = is_special or any(_is_undefined(each, inf_spreads) for each in results.values())
    # Several gradients are right at a kink, and these values lie exactly on the usual ones.
    at_kinks = reference.structure == "gradients" and name in ("zero_row", "ties")

    def widened(label: str, each: Expected) -> Expected:
        value, is_float = each.value, each.value.is_floating_point()
        sizes = value.double().abs().nan_to_num(0, 0)
        at_poles = (sizes > POLE_SIZE) & (is_float and name in ("ties", "outliers", "zero_row"))
        sizes = without_masked(sizes).masked_fill(at_poles, 0)
        largest, dtype = float(sizes.max()) if value.numel() else 0.0, getattr(torch, each.dtype or "float32")
        wide, extra = torch.promote_types(dtype, torch.float32), torch.zeros((), dtype=torch.float64)
        if at_kinks or (is_special and not is_float):  # a NaN has no integer, and no place in an order
            extra += math.inf
        elif tolerance:
            is_judged = name not in RESCALING and value.numel() >= MIN_APPROXIMATE
            extra = (
                tolerance.atol
                + tolerance.rtol * sizes
                + (APPROXIMATE_SHARE * largest if is_judged else math.inf)
            )
        elif is_float:
            extra += AXIS_ROUNDINGS * terms * roundoff(wide.to_real()) * largest
            extra += max(RESCALED_SHARE, allowed_share(dtype)) * largest * (name in RESCALING)
            extra += torch.finfo(dtype).tiny * (name == "subnormal")  # a kernel may flush its result
            extra += allowed_share(wide) * (name == "ties")  # whole numbers are often a function's zeros
        bound = (each.allowed + extra).nan_to_num(math.inf, math.inf)  # an Inf among the terms leaves none
        is_unstable = (each.bound > UNSTABLE_SHARE * sizes) & name.endswith("offset")
        bound = torch.where(at_poles | is_unstable, math.inf, bound)
        others = [(other.outputs | other.inputs).get(label, each).value for other in ordinary]
        is_comparable = bool(others) and all(other.shape == value.shape for other in others)
        if is_comparable and name == "subnormal":  # a kernel may read them as zero, and then divide by that
            bound = bound + (others[0].double() - value.double()).abs().nan_to_num(math.inf, math.inf)
        elif is_comparable and is_float:
            # Here the reference has only spread the NaN itself, as through a product with a mask's zero.
            spread = value.isnan() & (torch.stack(others) == others[0]).all(0)
            value, bound = others[0].where(spread, value), torch.where(spread, math.inf, bound)
        is_open, sums = each.nan_is_open or name != "nan", each.sums and name not in MASKING
        return replace(each, value=value, bound=bound, nan_is_open=is_open, sums=sums, nan_may_spread=spreads)

    outputs, inputs = (
        {n: widened(n, e) for n, e in group.items()} for group in (reference.outputs, reference.inputs)
    )
    return replace(reference, outputs=outputs, inputs=inputs)


def _is_undefined(expected: Expected, or_infinite: bool) -> bool:
    """Whether it has NaN, or a number that its dtype cannot hold."""
    dtype, value = getattr(torch, expected.dtype or "float32"), expected.value
    if not (value.is_floating_point() and dtype.is_floating_point):
        return value.is_floating_point() and bool(value.isnan().any())
    return not ((value.abs() <= torch.finfo(dtype).max) | (value.isinf() & (not or_infinite))).all()
