"""How near a result is to its reference as a whole, in the measures that judge approximate kernels."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

CHUNK = 2**16  # elements worked on at a time, which stay in the cache


@dataclass(frozen=True)
class Accuracy:
    """Sums and maxima over the elements at which both the result and the reference are finite."""

    signal: float = 0.0  # the sum of the reference's squares
    noise: float = 0.0  # the sum of the errors' squares
    overlap: float = 0.0  # the sum of the reference times the error
    max_error: float = 0.0
    max_ulps: float = 0.0

    @staticmethod
    def of(got: Tensor, value: Tensor) -> "Accuracy":
        limits = torch.finfo(got.dtype) if got.is_floating_point() or got.is_complex() else None
        parts = torch.view_as_real(got) if got.is_complex() else got
        signal = noise = overlap = max_error = max_ulps = 0.0
        for part, exact in zip(parts.reshape(-1).split(CHUNK), value.reshape(-1).split(CHUNK), strict=True):
            exact = exact.double()
            error = part.to(torch.float64, copy=True).sub_(exact)
            if not math.isfinite(squares := float(error.dot(error))):
                exact, error = exact[error.isfinite()], error[error.isfinite()]
                squares = float(error.dot(error))
            signal, noise = signal + float(exact.dot(exact)), noise + squares
            if squares:
                overlap += float(exact.dot(error))
                max_error = max(max_error, float(error.abs_().max()))
                ulps = (
                    float(error.div_(_binade(exact).clamp_(min=limits.tiny)).max()) / limits.eps
                    if limits
                    else max_error
                )
                max_ulps = max(max_ulps, ulps)
        return Accuracy(signal, noise, overlap, max_error, max_ulps)

    def __add__(self, other: "Accuracy") -> "Accuracy":
        """Of the elements of both."""
        sums = self.signal + other.signal, self.noise + other.noise, self.overlap + other.overlap
        return Accuracy(*sums, max(self.max_error, other.max_error), max(self.max_ulps, other.max_ulps))

    @property
    def sqnr_db(self) -> float:
        """The signal-to-quantisation-noise ratio. It is infinite for an exact result."""
        if not self.noise or not self.signal:
            return -math.inf if self.noise else math.inf
        return 10 * (math.log10(self.signal) - math.log10(self.noise))

    @property
    def scale(self) -> float:
        """The result's length over the reference's."""
        return math.sqrt(max(self.signal + 2 * self.overlap + self.noise, 0.0) / self.signal)

    @property
    def cosine(self) -> float:
        return (1 + self.overlap / self.signal) / self.scale if self.scale > 1e-7 else 0.0


def _binade(values: Tensor) -> Tensor:
    """The largest power of two that is not above each value's size."""
    return (values.view(torch.int64) & 0x7FF0000000000000).view(torch.float64)
