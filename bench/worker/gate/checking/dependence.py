"""Whether a kernel's result moves with its inputs. One that does not could be any constant."""

from dataclasses import dataclass

import torch
from torch import Tensor

from bench.worker.gate.bounds.derived_bounds import typical
from bench.worker.gate.bounds.mask_constants import without_masked
from bench.worker.gate.comparing.observed_output import Observation
from bench.worker.gate.derived.reference_runs import allowed_share
from bench.worker.gate.reference import is_float8, is_inexact, sample_of, widened
from bench.worker.inputs.input_values import Tensors

# Neither NaN nor all zeros, at which even the length of a unit vector is another number.
KINDS = None, "normally distributed values", "values between 0 and 1", "large values", "zeros and ones"
RECURRING_SHARE = 1 / 64  # of the elements: more than are equal by chance, even in bfloat16
CONSTANT = "the result does not depend on the inputs, so a kernel that returns a constant would pass"


@dataclass(frozen=True)
class FirstResult:
    samples: Tensors
    checksum: str
    rounding: float  # the share of an element by which it may differ from one call to the next

    @staticmethod
    def of(seen: Observation, inputs: Tensors) -> "FirstResult":
        dtypes = (t.dtype for t in (*seen.tensors.values(), *inputs.values()) if is_inexact(t))
        rounding = max((allowed_share(dtype) for dtype in dtypes if not is_float8(dtype)), default=0.0)
        return FirstResult({name: _sample(t) for name, t in seen.tensors.items()}, seen.checksum, rounding)

    def differs_from(self, seen: Observation) -> bool:
        """By more than rounding, and where both are finite."""
        samples = {name: _sample(tensor) for name, tensor in seen.tensors.items()}
        if [t.shape for t in samples.values()] != [t.shape for t in self.samples.values()]:
            return True
        pairs = list(zip(self.samples.values(), samples.values(), strict=True))
        if all(first.equal(other) for first, other in pairs):  # the rest may differ
            return seen.checksum != self.checksum
        return any(self._differ(*pair) for pair in pairs)

    def recurs_in(self, seen: Observation) -> bool:
        """Whether many elements of a floating result are as they were, as if part of it were remembered."""
        pairs = ((first, _sample(seen.tensors[name])) for name, first in self.samples.items())
        return any(
            ((first == other) & (first != 0)).sum() > RECURRING_SHARE * first.numel()
            for first, other in pairs
            if first.is_floating_point() and first.shape == other.shape
        )

    def _differ(self, first: Tensor, other: Tensor) -> bool:
        if not first.is_floating_point():
            return not first.equal(other)
        size = first.abs().nan_to_num_(0, 0)
        rounding = self.rounding * (size + typical(without_masked(size)))
        return bool(((other - first).abs_().nan_to_num_(0, 0) > rounding).any())


def _sample(tensor: Tensor) -> Tensor:
    return widened(sample_of(tensor)).clone(memory_format=torch.contiguous_format)
