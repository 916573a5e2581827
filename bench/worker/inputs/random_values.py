"""Seeded values. Only `torch.rand`, `randint` and single IEEE operations are used: `randn` differs by ISA."""

import math
from collections.abc import Callable
from functools import cache
from statistics import NormalDist

import torch

from bench.catalog.tensor_specs import TensorSpec
from bench.serialisation import digest

QUANTILES = 1024  # straight segments of the normal's inverse distribution; the tails end near 3.5 sigma
GRID = 2**-16  # quantiles are rounded to this, so that the last bit of the C library's log does not count
CHUNK = 2**16  # elements worked on at a time, which stay in the cache


# For a check that the case's own inputs make vacuous: from uniform and normal numbers to other values.
OTHER_VALUES: dict[str, Callable[[torch.Tensor, torch.Tensor], torch.Tensor]] = {
    "normally distributed values": lambda uniform, normal: normal,
    "values between 0 and 1": lambda uniform, normal: 0.05 + 0.9 * uniform,
    "large values": lambda uniform, normal: 1000 * normal,
    "zeros and ones": lambda uniform, normal: uniform.round(),
    "zeros": lambda uniform, normal: torch.zeros_like(uniform),
    "values with NaN and Inf": lambda uniform, normal: (
        normal * (1 / (uniform * 3).floor()) * (normal.abs() > 0.5)
    ),
}


def other_values(kind: str, like: torch.Tensor, name: str) -> torch.Tensor:
    """Values of one of these kinds, in a tensor like this. Integers may be indices, and stay as they are."""
    if like.is_sparse:
        values = other_values(kind, like.values(), name)
        return torch.sparse_coo_tensor(like.indices(), values, like.shape, is_coalesced=True)
    source = generator(kind, name)
    uniform = torch.rand(like.numel(), generator=source)
    values = OTHER_VALUES[kind](uniform, normal(like.numel(), torch.float32, source)).view(like.shape)
    if like.dtype == torch.bool:
        return values > 0.5
    return values.to(like.dtype) if like.is_floating_point() or like.is_complex() else like


def seed_kernels(draw: int) -> None:
    """Seeds the generator that ops such as dropout use on the CPU, alike for a kernel and its reference."""
    torch.default_generator.manual_seed(draw)


def generator(*seed: object) -> torch.Generator:
    return torch.Generator().manual_seed(int(digest(seed, 15), 16))


@cache
def _segments(dtype: torch.dtype) -> tuple[torch.Tensor, torch.Tensor]:
    inverse = NormalDist().inv_cdf
    knots = [round(inverse((i + 0.25) / (QUANTILES + 0.5)) / GRID) * GRID for i in range(QUANTILES + 1)]
    table = torch.tensor(knots, dtype=dtype)
    return table[:-1], table.diff()


def normal(count: int, dtype: torch.dtype, source: torch.Generator) -> torch.Tensor:
    starts, slopes = _segments(dtype)
    values = torch.rand(count, dtype=dtype, generator=source)
    for chunk in values.split(CHUNK):
        segment = chunk.mul_(QUANTILES).to(torch.int32)
        chunk.frac_().mul_(slopes.index_select(0, segment)).add_(starts.index_select(0, segment))
    return values


def fill(spec: TensorSpec, count: int, dtype: torch.dtype, source: torch.Generator) -> torch.Tensor:
    """`count` values before scale and offset, in a type at least as wide as `dtype`."""
    if spec.fill == "integers":
        drawn = torch.randint(2 if dtype == torch.bool else spec.high, (count,), generator=source)
        return drawn.double() if dtype.is_floating_point else drawn
    wide = torch.float64 if dtype == torch.float64 else torch.float32
    if spec.fill == "normal":
        return normal(count, wide, source)
    if spec.fill == "uniform":
        # Rounding to a narrow type must not reach 1.
        below_one = 1 - torch.finfo(dtype if dtype.is_floating_point else wide).eps / 2
        return torch.rand(count, dtype=wide, generator=source).clamp_(max=below_one)
    return torch.full((count,), float(spec.fill == "ones"), dtype=torch.float64)


def sprinkle(values: torch.Tensor, kind: str) -> None:
    """Puts special values into a flat tensor. NaN and Inf are few, since each spoils any sum that has it."""
    if kind == "subnormal":
        values[::3] = values[::3].sign() * (torch.finfo(values.dtype).tiny / 4)
        return
    # One in the body of a vectorised loop, and one in its tail.
    values[len(values) // 3] = math.nan if kind == "nan" else -math.inf
    values[-1] = math.nan if kind == "nan" else math.inf
