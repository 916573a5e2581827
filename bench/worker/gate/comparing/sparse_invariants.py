"""Checks a sparse result's indices. torch accepts any, and `to_dense` writes where they point."""

import math

import torch

from bench.records import CaseFailure
from bench.worker.placement.buffers import index_parts, stored_values


def validated(tensor: torch.Tensor, name: str, notes: list[str]) -> torch.Tensor:
    """The tensor as a dense one. Raises `wrong` if it breaks an invariant of its layout."""
    try:
        if tensor.layout == torch.sparse_coo:
            return _from_coordinates(tensor, name)
        return _from_compressed(tensor, name, notes)
    except (RuntimeError, IndexError) as error:
        if "allocate" in str(error):
            raise
        cause = str(error).partition("\n")[0]
        raise CaseFailure("wrong", f"{name} breaks an invariant of its sparse layout: {cause}") from error


def _from_coordinates(tensor: torch.Tensor, name: str) -> torch.Tensor:
    (indices,), values = index_parts(tensor), stored_values(tensor)
    steps = _positions(indices, tensor.shape[: tensor.sparse_dim()], name).diff()
    if tensor.is_coalesced() and (steps <= 0).any():
        raise CaseFailure("wrong", f"{name} is marked as coalesced, but its indices are repeated or unsorted")
    return torch.sparse_coo_tensor(indices, values, tensor.shape, check_invariants=True).to_dense()


def _from_compressed(tensor: torch.Tensor, name: str, notes: list[str]) -> torch.Tensor:
    (starts, others), values = index_parts(tensor), stored_values(tensor)
    batch_axes, entries = starts.dim() - 1, others.shape[-1]
    blocked = tensor.layout in (torch.sparse_bsr, torch.sparse_bsc)
    block = values.shape[batch_axes + 1 : batch_axes + 3] if blocked else (1, 1)
    grid = [size // side for size, side in zip(tensor.shape[batch_axes:], block, strict=False)]
    sizes = grid if tensor.layout in (torch.sparse_csr, torch.sparse_bsr) else grid[::-1]
    sound = starts.shape[-1] == sizes[0] + 1 and values.shape[: batch_axes + 1] == others.shape
    if not sound or starts[..., 0].any() or (starts[..., -1] != entries).any() or (starts.diff() < 0).any():
        raise CaseFailure("wrong", f"{name} has compressed indices that do not run from 0 to its entries")

    lines = torch.repeat_interleave(starts.diff().flatten().long())  # numbered on through the batch
    line_count = math.prod(starts.shape[:-1]) * sizes[0]
    positions = _positions(torch.stack([lines, others.flatten().long()]), (line_count, sizes[1]), name)
    ordered, order = positions.sort()
    if (ordered.diff() == 0).any():
        raise CaseFailure("wrong", f"{name} has a repeated sparse index, which its layout forbids")
    if not torch.equal(ordered, positions):  # not a fault, since torch's own product of CSR matrices does it
        notes.append(f"{name} has sparse indices that are out of order, which its layout forbids")
    others = others.flatten()[order].view(others.shape)
    values = values.flatten(0, batch_axes)[order].view(values.shape)
    return torch.sparse_compressed_tensor(
        starts.contiguous(), others, values, tensor.shape, layout=tensor.layout, check_invariants=True
    ).to_dense()


def _positions(indices: torch.Tensor, sizes: tuple[int, ...], name: str) -> torch.Tensor:
    """Each entry's place in row-major order."""
    flat = torch.zeros(indices.shape[1], dtype=torch.int64)
    for axis, size in zip(indices, sizes, strict=True):
        if len(outside := axis[(axis < 0) | (axis >= size)]):
            raise CaseFailure(
                "wrong", f"{name} has the sparse index {int(outside[0])} on an axis of size {size}"
            )
        flat = flat * size + axis
    return flat
