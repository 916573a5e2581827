"""Judges an approximate kernel's output as a whole, by its SQNR or its cosine with the reference."""

import math
from dataclasses import replace

import torch

from bench.records import Tolerance
from bench.worker.gate.bounds.mask_constants import masked
from bench.worker.gate.comparing.accuracy import Accuracy
from bench.worker.gate.reference import Expected, widened

NOTED_SCALE = 1.1  # a result that passed by its cosine gets a note if its length is off by this factor
_QUANTISED = torch.int8, torch.uint8, torch.int16  # wider integers are taken for indices or counts


def is_amount(got: torch.Tensor, expected: Expected) -> bool:
    """Whether it can be judged as a whole."""
    is_numeric = expected.value.is_floating_point() or got.dtype in _QUANTISED
    return is_numeric and bool(expected.value.nan_to_num(0, 0, 0).any())


def set_apart(got: torch.Tensor, expected: Expected, tolerance: Tolerance) -> tuple[Accuracy, Expected]:
    """The sums for the whole, and the bounds that still hold for single elements."""
    wide, value = widened(got).double(), expected.value.double()
    # NaN, Inf and a mask's constant would swamp the sums, so each of those is judged as usual.
    apart = ~(wide.isfinite() & value.isfinite())
    if (mask := masked(value.abs().nan_to_num_(0, 0))) is not None:
        apart |= mask
    accuracy = Accuracy.of(wide.masked_fill(apart, 0), value.masked_fill(apart, 0))
    if tolerance.bounds_elements:
        return accuracy, expected
    return accuracy, replace(expected, bound=expected.allowed.where(apart, math.inf), floor=None)


def judge_whole(name: str, accuracy: Accuracy, tolerance: Tolerance, notes: list[str]) -> tuple[float, str]:
    """The error's size over the largest that the tolerance allows, and any shortfall in words."""
    used, shortfalls = [0.0], []
    if tolerance.sqnr_db is not None:
        used.append(10 ** (min(tolerance.sqnr_db - accuracy.sqnr_db, 1000) / 20))
        if accuracy.sqnr_db < tolerance.sqnr_db:
            shortfalls.append(f"an SQNR of {accuracy.sqnr_db:.1f} dB, below {tolerance.sqnr_db:g} dB")
    if tolerance.cosine is not None:
        used.append(math.sqrt(max(1 - accuracy.cosine, 0) / (1 - tolerance.cosine)))
        if accuracy.cosine < tolerance.cosine:
            shortfalls.append(f"a cosine of {accuracy.cosine:.6f}, below {tolerance.cosine:g}")
        elif not 1 / NOTED_SCALE < accuracy.scale < NOTED_SCALE:
            notes.append(
                f"a cosine ignores scale, and {name} is {accuracy.scale:.2g} times as large as expected"
            )
    return max(used), f"{name} has {' and '.join(shortfalls)}" if shortfalls else ""
