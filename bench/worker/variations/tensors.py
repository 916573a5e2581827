"""What each variation does to a tensor: to its values, or to their places in memory."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from bench.worker.gate.reference import is_float8
from bench.worker.inputs import random_values

# Its square overflows float16, and its exponential every dtype but the reference's float64. A float64 case
# gets twice as much. As an offset, it would leave 16 bits no digits to tell values apart.
LARGE, HALF_OFFSET = 700, 16
SMALL, FLOAT16_SMALL = 2**-10, 2**-5  # a variance is then near a usual epsilon, and float16 holds a square
LARGE_INTEGERS = {torch.int64: 2**33, torch.int32: 2**26}  # past what 32 bits, or a float32, can hold
SENTINELS = {"ignored_indices": -100, "padding_indices": -1}  # as torch's losses and padded batches have
RESCALING = "outliers", "offset", "negative_offset", "small", "large_integers"
MASKING = "masked", "masked_row"
STAND_INS = {"nan": (0.0, LARGE, -LARGE), "subnormal": (0.0,)}  # the reference is also run on these instead
_BY_ROWS = "zero_row", *MASKING  # which a sparse tensor's stored values do not have


def changed(name: str, values: Tensor, seed: int = 0) -> Tensor | None:
    """A copy with the variation's values; None if it does not apply to such a tensor."""
    if values.is_sparse:
        stored = None if name in _BY_ROWS else changed(name, values.values())
        make = partial(torch.sparse_coo_tensor, values.indices(), size=values.shape, is_coalesced=True)
        return None if stored is None else make(stored)
    if not values.numel() or values.is_complex() or is_float8(values.dtype):
        return None
    new = values.clone(memory_format=torch.contiguous_format)
    rows = new.view(-1, new.shape[-1] if new.dim() else 1)
    change = _floats if new.is_floating_point() else _flags if new.dtype == torch.bool else _integers
    change(name, rows, seed)
    return None if new.equal(values) else new


def replaced(name: str, values: Tensor, number: float) -> Tensor:
    """With a number in place of each NaN, or each subnormal."""
    if name == "nan":
        return values.nan_to_num(number)
    if values.is_sparse:
        return replaced(name, values.to_dense(), number).sparse_mask(values)
    return values.masked_fill(values.abs() < torch.finfo(values.dtype).tiny, number)


def by_position(like: Tensor) -> Tensor:
    """Floats between 0 and 1, of which a larger tensor's leading corner has the same."""
    if like.is_sparse or not like.is_floating_point():
        return like
    angles = torch.ones((), dtype=torch.float64)
    for size in like.shape:
        angles = angles[..., None] * 1.7 + torch.arange(size)
    return angles.sin().mul(0.4).add(0.5).to(like.dtype)


def _floats(name: str, rows: Tensor, seed: int) -> None:
    flat, large = rows.view(-1), LARGE * (2 if rows.dtype == torch.float64 else 1)
    match name:
        case "zero_row":
            rows[0] = 0
        case "masked":
            rows[:, :-1] = -math.inf
        case "masked_row":
            rows[0] = -math.inf
        case "outliers":  # one in the body of a vectorised loop, and one in its tail
            flat[len(flat) // 3], flat[-1] = -large, large
            flat[0] = large
        case "offset" | "negative_offset":
            offset = (HALF_OFFSET if rows.itemsize == 2 else large) * float(
                flat.double().square().mean().sqrt()
            )
            flat += offset if name == "offset" else -offset
        case "small":
            flat *= FLOAT16_SMALL if rows.dtype == torch.float16 else SMALL
        case "ties":
            flat.round_()
        case "nan" | "inf" | "subnormal":
            random_values.sprinkle(flat, name)


def _flags(name: str, rows: Tensor, seed: int) -> None:
    if name in ("zero_row", "true_row"):
        rows[0] = name == "true_row"
    elif name == "masked":
        rows[:, :-1], rows[:, -1] = False, True


def _integers(name: str, rows: Tensor, seed: int) -> None:
    flat = rows.view(-1)
    if name == "extreme_indices":
        flat[::2], flat[1::2] = int(flat.long().min()), int(flat.long().max())
    elif name in SENTINELS and rows.dtype in LARGE_INTEGERS:
        flat[1::3] = SENTINELS[name] - seed
    elif name == "large_integers":
        limits, least = torch.iinfo(rows.dtype), LARGE_INTEGERS.get(rows.dtype)
        low, high = (least, 2 * least) if least else (limits.min, min(limits.max, 2**32 - 1))
        flat.copy_(torch.randint(low, high, flat.shape, generator=random_values.generator(name, seed)))
        flat[0], flat[-1] = low, high


def _stored_as(order: Callable[[int], list[int]], tensor: Tensor) -> Tensor:
    """`order` gives the axes of a tensor of so many, from the outermost in memory."""
    axes = order(tensor.dim())
    return tensor.permute(axes).contiguous().permute([axes.index(axis) for axis in range(len(axes))])


def _within(tensor: Tensor, width: int, columns: slice) -> Tensor:
    """As some columns of a wider tensor. A kernel that reads the others gets NaN, or a wrong integer."""
    wider = tensor.new_empty(*tensor.shape[:-1], width)
    wider.view(torch.uint8).fill_(0xFF if tensor.is_floating_point() else 1)
    return wider[..., columns].copy_(tensor)


# With the fewest axes that each needs.
STRIDES: dict[str, tuple[int, Callable[[Tensor], Tensor]]] = {
    "gaps": (1, lambda t: _within(t, 2 * t.shape[-1], slice(None, None, 2))),
    "padded_rows": (2, lambda t: _within(t, 2 * t.shape[-1], slice(t.shape[-1]))),
    "transposed": (2, partial(_stored_as, lambda rank: list(range(rank))[::-1])),
    "permuted": (3, partial(_stored_as, lambda rank: [0, 2, 1, *range(3, rank)])),
    "unaligned": (1, lambda t: _within(t.flatten(), t.numel() + 1, slice(1, None)).view(t.shape)),
    "expanded_rows": (2, lambda t: t[:1].clone().expand(t.shape)),
    "expanded": (1, lambda t: t.flatten()[0].clone().expand(t.shape)),
}


def strided(name: str, tensor: Tensor) -> Tensor:
    least_rank, place = STRIDES[name]
    return place(tensor) if tensor.dim() >= least_rank and tensor.numel() else tensor
