"""Finds the results whose check would let a plainly wrong answer through."""

import math
import sys
from dataclasses import dataclass, replace
from typing import Literal

import torch
from torch import Tensor

from bench.records import Tolerance
from bench.worker.gate.bounds.mask_constants import without_masked
from bench.worker.gate.reference import Expected, Reference, sample_of
from bench.worker.inputs.input_values import Tensors
from bench.worker.inputs.random_values import OTHER_VALUES

SAMPLE = 2**14  # elements, evenly spaced, that usually show at once that a check can fail
ALL = sys.maxsize
# An answer that is zero wherever the bound allows it is plainly wrong if it has lost this much of its energy.
PLAIN_LOSS = 0.5
PLAIN_SCALE = 0.5  # and so is one that is too large by this share
NEGLIGIBLE = 2.0**-20  # of its bound: a value below this is zero but for float64's own rounding

# "constant": the right answer is all zeros, NaN, Inf or true. "wide": the bound hides the answer.
Weakness = Literal["constant", "wide"]


def weakness(expected: Expected) -> Weakness | None:
    """Why this result's check cannot tell a right answer from a plainly wrong one, if it cannot."""
    if not expected.value.numel():
        return "constant"
    if expected.value.dtype == torch.bool:
        return "constant" if expected.value.all() or not expected.value.any() else _weakness(expected, ALL)
    return _weakness(expected, SAMPLE) and _weakness(expected, ALL)


def _weakness(expected: Expected, elements: int) -> Weakness | None:
    def sample(tensor: Tensor) -> Tensor:
        return sample_of(tensor.expand(expected.value.shape), elements)

    value = sample(expected.value).double()
    bound = replace(expected, value=value, bound=sample(expected.bound)).allowed
    if jumps := expected.jumps:  # the range on the other side of a jump counts if it joins this one
        radius = sample(jumps.radius)
        bound = bound.maximum(radius.where((sample(jumps.centre) - value).abs() < radius, 0))
    dtype = getattr(torch, expected.dtype or "float64")
    largest = torch.finfo(dtype).max if dtype.is_floating_point else math.inf
    size = value.abs()
    size = without_masked(size.where(size < largest, 0))
    # float64's rounding is not negligible beside the bound of a float64 case.
    if not (size > bound * (1 / 64 if dtype == torch.float64 else NEGLIGIBLE)).any():
        return "constant"
    if not (size * PLAIN_SCALE > bound).any():
        return "wide"
    energy = (size / size.max()).square_()
    return "wide" if energy[~(size > bound)].sum() > PLAIN_LOSS * energy.sum() else None


@dataclass(frozen=True)
class Attempt:
    """Other input values to try."""

    number: int
    kind: str | None  # one of `OTHER_VALUES`, or None for more values like the case's own

    @property
    def words(self) -> str:
        return self.kind or "other values like them"


class Search:
    """Looks for input values on which each weak check of a reference can fail."""

    def __init__(self, reference: Reference, inputs: Tensors, tolerance: Tolerance | None) -> None:
        self._structure, self.notes = reference.structure, list[str]()
        every = reference.outputs | reference.inputs
        # Whether a result is empty may depend on the values, as nonzero's does.
        self._expected = {name: each for name, each in every.items() if each.value.numel()} or every
        self._weak = {name: cause for name, each in self._expected.items() if (cause := weakness(each))}
        if any(tensor.is_sparse and not tensor._nnz() for tensor in inputs.values()):
            # With an empty matrix, zero is the one right answer on any values, and the case asks for that.
            self._weak = {name: cause for name, cause in self._weak.items() if cause != "constant"}
        if tolerance and "wide" in self._weak.values():  # the user has chosen the bound
            self._weak = {name: cause for name, cause in self._weak.items() if cause != "wide"}
            if tolerance.bounds_elements and not tolerance.bounds_whole:
                self.notes.append("the tolerance is so wide that an output of zeros would pass")
        self._attempts = [Attempt(n, None) for n in (1, 2)] + [Attempt(1, kind) for kind in OTHER_VALUES]
        self.has_tried = False

    def next_values(self) -> Attempt | None:
        """A wide bound can be bad luck in a small result. But other kinds of values would hide its cause."""
        while self._attempts and self._weak:
            attempt = self._attempts.pop(0)
            if self._wanted(attempt):
                self.has_tried = True
                return attempt
        return None

    def made_checkable(self, attempt: Attempt, reference: Reference) -> list[str]:
        """The weak results whose check can fail on the attempt's values, which have this reference."""
        others = reference.outputs | reference.inputs

        def can_fail(name: str) -> bool:
            own, other = self._expected[name].value, others[name]
            # An answer that is all true on these values and all false on those is no constant.
            return not weakness(other) or (own.dtype == torch.bool and not own.equal(other.value))

        return [name for name in self._wanted(attempt) if name in others and can_fail(name)]

    def accept(self, attempt: Attempt, names: list[str]) -> None:
        """Records that these results, which the attempt made checkable, have passed."""
        self._weak = {name: cause for name, cause in self._weak.items() if name not in names}
        listed = ", ".join(names)
        self.notes.append(
            f"its own inputs cannot show a fault in {listed}, so it was also checked on {attempt.words}"
        )

    def reason(self) -> str | None:
        """Why the case is `unchecked`, if it is."""
        if len(self._weak) == len(self._expected) and not any(
            e.value.numel() for e in self._expected.values()
        ):
            lack = "only empty tensors" if self._expected else "no tensor or number"
            return f"the call returns {self._structure}, with {lack} to check"
        if wide := [name for name, cause in self._weak.items() if cause == "wide"]:
            return f"in this dtype the rounding error is as large as much of {wide[0]}, so zeros would pass"
        # A result that is zero whatever the inputs, such as an unused gradient, is still checked for that.
        if len(self._weak) == len(self._expected):
            return (
                "the reference holds nothing but zeros, NaN, Inf or true on any values, so it proves nothing"
            )
        return None

    def _wanted(self, attempt: Attempt) -> list[str]:
        return [name for name, cause in self._weak.items() if cause == "constant" or attempt.kind is None]
