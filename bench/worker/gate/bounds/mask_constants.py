"""Finds the elements that hold a mask's constant, such as -1e9, which says nothing of the others' size."""

import torch

MIN_SIZE = 1000  # which leaves out the ones of an identity matrix
SPREAD = 0.9  # of the largest size: a mask that is added to a value is still above this
GAP = 32  # times the largest of the other sizes


def masked(size: torch.Tensor) -> torch.Tensor | None:
    """Marks them, given each element's absolute value, which must be finite."""
    if not size.numel() or (largest := size.max()) < MIN_SIZE:
        return None
    near = size > SPREAD * largest
    return near if 0 < size.masked_fill(near, 0).max() * GAP < largest and near.sum() > 1 else None


def without_masked(size: torch.Tensor) -> torch.Tensor:
    """With zeros in their place."""
    return size if (mask := masked(size)) is None else size.masked_fill(mask, 0)
